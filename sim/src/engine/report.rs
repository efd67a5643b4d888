//! What every engine answers.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Findings, Seed};
use crate::{ActorId, Id};

/// An engine's verdict, and what it saw on the way.
#[derive(Clone, Debug)]
pub struct Report {
    /// The answer.
    pub verdict: Verdict,
    /// Distinct states stored, for the checker.
    pub states: Option<u64>,
    /// Executions run, for the other engines.
    pub executions: Option<u64>,
    /// The steps of all those executions.
    pub steps: Option<u64>,
    /// What was reached. After a violation it is partial.
    pub findings: Findings,
    /// What a user may want to know of how the engine went about it.
    pub remarks: Vec<String>,
}

impl Report {
    /// A report of `verdict` alone.
    pub fn new(verdict: Verdict) -> Self {
        let (findings, remarks) = Default::default();
        Self { verdict, states: None, executions: None, steps: None, findings, remarks }
    }
}

/// Whether the properties hold.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Verdict {
    /// One does not.
    Violation(Counterexample),
    /// They hold in every execution.
    Verified,
    /// They held in the executions that were sampled, or within a bound that was asked for.
    NoViolation,
    /// The engine gave up.
    Incomplete(GaveUp),
}

impl Verdict {
    /// The name of the property that does not hold.
    pub fn broken_property(&self) -> Option<&str> {
        match self {
            Self::Violation(counterexample) => Some(&counterexample.property),
            _ => None,
        }
    }
}

/// Why an engine has no answer.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum GaveUp {
    /// The time budget ran out.
    #[error("the time budget ran out")]
    Time,
    /// The memory budget ran out.
    #[error("the memory budget ran out")]
    Memory,
    /// The budget of states ran out.
    #[error("the budget of states ran out")]
    States,
    /// An execution was still going after this many steps.
    #[error("a run was still going after {0} steps")]
    Steps(u64),
    /// A run was cut off after this many steps, and it is not known whether a thread hangs there.
    #[error("a run was cut off after {0} steps with a thread that did not get on, and may hang")]
    Stalled(u64),
    /// The user interrupted it.
    #[error("it was interrupted")]
    Interrupted,
    /// An execution went past a limit of the model or of the engine.
    #[error("a limit was reached: {0}")]
    Limit(String),
    /// The model panicked, or keeps state outside its cells.
    #[error("the model is faulty: {0}")]
    ModelFault(String),
    /// No property failed, but these things that the case names were never tried.
    #[error("{0}")]
    Vacuous(String),
}

/// An execution that breaks a property. Only [`confirm`](super::confirm) makes one.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Counterexample {
    /// The name of the property.
    pub property: String,
    /// The execution.
    pub schedule: Schedule,
    /// The seed that gives it, if it was sampled.
    pub seed: Option<Seed>,
}

/// Everything that an engine decided in one execution.
#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
pub struct Schedule {
    /// One for each step.
    pub decisions: Vec<Decision>,
    /// For an endless execution: the decisions from this index on repeat for ever.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loop_start: Option<usize>,
}

/// Who takes a step, and how its choices fall.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Decision {
    /// The actor.
    pub actor: ActorId,
    /// The option taken at each choice, counted from 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<u32>,
}

impl Serialize for ActorId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(self.index() as u32)
    }
}

impl<'de> Deserialize<'de> for ActorId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(u32::deserialize(deserializer)? as usize))
    }
}
