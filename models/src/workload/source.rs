//! A workload as it is written, in a scenario file or in Rust.

use crate::runtime::{InputError, look_up};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use std::fmt;

/// What runs a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum ThreadKind {
    /// A continuation, which runs only while a carrier has it mounted.
    Virtual,
    /// An ordinary thread.
    Platform,
    /// A platform thread that can `serve` virtual threads.
    Carrier,
    /// A bare continuation: carriers run it like a virtual thread, but no thread object owns it.
    /// Only a [`Language`](super::Language) that asks for it has this kind.
    Continuation,
}

impl ThreadKind {
    /// Every kind.
    pub const ALL: &'static [Self] =
        &[Self::Virtual, Self::Platform, Self::Carrier, Self::Continuation];

    /// Whether it runs only while mounted on a carrier.
    pub fn is_carried(self) -> bool {
        matches!(self, Self::Virtual | Self::Continuation)
    }

    /// What a scenario writes after `kind =`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Virtual => "virtual",
            Self::Platform => "platform",
            Self::Carrier => "carrier",
            Self::Continuation => "continuation",
        }
    }
}

impl TryFrom<String> for ThreadKind {
    type Error = InputError;

    fn try_from(name: String) -> Result<Self, InputError> {
        look_up("thread kind", &name, Self::ALL, |kind| kind.name()).copied()
    }
}

/// One `[[threads]]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[threads]] table")]
pub struct ThreadGroup {
    /// What traces and other threads' operations call it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What its threads are.
    pub kind: ThreadKind,
    /// How many threads run the script.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub count: usize,
    /// The script. Only carriers may leave it out; they then `serve`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Vec<Statement>>,
}

fn one() -> usize {
    1
}

fn is_one(count: &usize) -> bool {
    *count == 1
}

impl ThreadGroup {
    /// One thread of `kind` that runs `script`.
    pub fn new(kind: ThreadKind, script: impl IntoIterator<Item: Into<Statement>>) -> Self {
        Self { name: None, kind, count: 1, run: Some(statements(script)) }
    }

    /// One virtual thread that runs `script`.
    pub fn virtual_thread(script: impl IntoIterator<Item: Into<Statement>>) -> Self {
        Self::new(ThreadKind::Virtual, script)
    }

    /// One platform thread that runs `script`.
    pub fn platform(script: impl IntoIterator<Item: Into<Statement>>) -> Self {
        Self::new(ThreadKind::Platform, script)
    }

    /// One carrier that runs `script`, which should have a `serve`.
    pub fn carrier(script: impl IntoIterator<Item: Into<Statement>>) -> Self {
        Self::new(ThreadKind::Carrier, script)
    }

    /// The same script on `count` threads.
    #[must_use]
    pub fn times(self, count: usize) -> Self {
        Self { count, ..self }
    }

    /// The same group under a name.
    #[must_use]
    pub fn named(mut self, name: &str) -> Self {
        self.name = Some(name.to_owned());
        self
    }
}

/// One element of a script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Statement {
    /// `"call A.m"`
    Operation(String),
    /// `["call A.m", "return"]`: several statements as one, for an alternative of `any`.
    Sequence(Vec<Statement>),
    /// `{ repeat = 100, run = [...] }`
    Repeat {
        /// How often.
        repeat: usize,
        /// What.
        run: Vec<Statement>,
    },
    /// `{ forever = [...] }`
    Forever {
        /// What is repeated without end.
        forever: Vec<Statement>,
    },
    /// `{ any = [...] }`: the seed picks one alternative, and the checker tries each.
    Any {
        /// The alternatives.
        any: Vec<Statement>,
    },
}

impl Statement {
    /// Runs `script` `times` times.
    pub fn repeat(times: usize, script: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::Repeat { repeat: times, run: statements(script) }
    }

    /// Runs `script` without end.
    pub fn forever(script: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::Forever { forever: statements(script) }
    }

    /// Runs one of `alternatives`.
    pub fn any(alternatives: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::Any { any: statements(alternatives) }
    }

    /// Whether a thread can stay in this statement for ever.
    pub fn is_endless(&self) -> bool {
        match self {
            Self::Operation(_) => false,
            Self::Forever { .. } => true,
            Self::Sequence(inner) | Self::Repeat { run: inner, .. } | Self::Any { any: inner } => {
                inner.iter().any(Self::is_endless)
            }
        }
    }
}

fn statements(script: impl IntoIterator<Item: Into<Statement>>) -> Vec<Statement> {
    script.into_iter().map(Into::into).collect()
}

impl From<&str> for Statement {
    fn from(operation: &str) -> Self {
        Self::Operation(operation.to_owned())
    }
}

// Not derived: an untagged enum would answer every mistake with "did not match any variant".
impl<'de> Deserialize<'de> for Statement {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StatementVisitor)
    }
}

struct StatementVisitor;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Block {
    repeat: Option<usize>,
    run: Option<Vec<Statement>>,
    forever: Option<Vec<Statement>>,
    any: Option<Vec<Statement>>,
}

const BLOCKS: &str = "`{ repeat = N, run = [...] }`, `{ forever = [...] }` or `{ any = [...] }`";

impl<'de> Visitor<'de> for StatementVisitor {
    type Value = Statement;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an operation in quotes, a list, {BLOCKS}")
    }

    fn visit_str<E: Error>(self, operation: &str) -> Result<Statement, E> {
        Ok(operation.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Statement, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Statement::Sequence)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Statement, A::Error> {
        let block = Block::deserialize(MapAccessDeserializer::new(table))?;
        match (block.repeat, block.run, block.forever, block.any) {
            (Some(repeat), Some(run), None, None) => Ok(Statement::Repeat { repeat, run }),
            (None, None, Some(forever), None) => Ok(Statement::Forever { forever }),
            (None, None, None, Some(any)) => Ok(Statement::Any { any }),
            _ => Err(Error::custom(format!("a table in a script is one of {BLOCKS}"))),
        }
    }
}
