//! An execution told in the model's words. It is plain data, so a recording can hold it.

use serde::{Deserialize, Serialize};

use super::{Diagnosis, Event, Notation};
use crate::{ActorId, Site, Value};

/// An execution, step by step.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Trace {
    /// How its values are written.
    #[serde(default = "Notation::unnamed")]
    pub notation: Notation,
    /// The name of each actor.
    pub actors: Vec<String>,
    /// What each cell held at the start.
    pub initial: Vec<CellValue>,
    /// The cells that belong to the memory model, as store buffers do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub internal: Vec<String>,
    /// The steps that could be taken.
    pub steps: Vec<TraceStep>,
    /// What they led to.
    pub ending: Ending,
    /// Why, once [`diagnose`](super::diagnose) has been asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
}

/// One step of a [`Trace`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct TraceStep {
    /// Who took it.
    pub actor: ActorId,
    /// What they did.
    pub text: String,
    /// The cell that those words name, for a load, a store, a lock or the like.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Where the model says so.
    pub source: Source,
    /// It only locks, unlocks or flushes a store, which seldom explains anything.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub routine: bool,
    /// The details that the model added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    /// The cells that it read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<String>,
    /// The cells that it wrote, with their new values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<CellValue>,
    /// What it did, for programs to read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
}

impl TraceStep {
    /// The events of type `E` that the model [emitted](crate::Tx::emit) in this step.
    pub fn emitted<E: Value>(&self) -> impl Iterator<Item = &E> {
        self.events.iter().filter_map(Event::emitted)
    }
}

/// A line that a model added to a step.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Note {
    /// The line.
    pub text: String,
    /// Where the model added it.
    pub source: Source,
}

/// A cell and what it holds.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct CellValue {
    /// Its name: `halted`, or `stack[carrier-1]` for one of an array.
    pub cell: String,
    /// Its value.
    pub value: String,
    /// What a step changed in it, if anything: `mount UNMOUNTED → PENDING(carrier-1)`, `+VM_ACCESS`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
}

/// A [`Site`] that can be stored.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Source {
    /// The file.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
}

impl From<Site> for Source {
    fn from(site: Site) -> Self {
        Self { file: site.file().to_owned(), line: site.line() }
    }
}

/// How a replay ended.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// A property was broken, which ends an execution even if the schedule goes on.
    Violation(Violation),
    /// The whole schedule was followed, and nothing was broken.
    NoViolation,
    /// The step after the last one in the trace could not be taken, for this reason.
    Diverged(String),
}

/// A broken property.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Violation {
    /// Its name.
    pub property: String,
    /// What is wrong, in the model's words.
    pub message: String,
    /// The cells that show it: those that the property, or the blocked steps, read.
    pub evidence: Vec<String>,
    /// Who is left waiting, if no actor can step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiters: Vec<Waiter>,
    /// Actors that each wait for the next, and the last for the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cycle: Vec<ActorId>,
    /// The threads that can never again reach their end, or the next round of their `forever`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hung: Vec<String>,
    /// For an endless execution: the steps from this index on repeat for ever.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loop_start: Option<usize>,
}

/// An actor that is blocked for ever.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Waiter {
    /// The actor.
    pub actor: ActorId,
    /// The step that it stands at: "locks exclusiveAccessMutex".
    pub step: String,
    /// Completes "waits for …".
    pub reason: String,
    /// The actor that holds what it needs, where the model says.
    pub holder: Option<ActorId>,
    /// Where the step is.
    pub source: Source,
}
