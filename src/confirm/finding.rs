//! What came of trying a counterexample on a JVM.

use super::fact::Facts;
use serde::Serialize;
use std::fmt;
use vmrace_models::runtime::Revisions;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The JVM did what only the faulty revision predicts.
    Confirmed,
    /// It did what only the repaired one predicts.
    Refuted,
    CannotTell,
}

/// How the JVM was run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Forced,
    Load,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub result: Verdict,
    pub reason: String,
    /// Absent if the JVM was not run.
    pub method: Option<Method>,
    /// The revisions in which the two that were compared differ, as `key=revision`.
    pub faulty: Option<String>,
    pub repaired: Option<String>,
    /// The order that was forced.
    pub plan: Vec<String>,
    pub evidence: Option<Evidence>,
}

/// The step that decided, or at which the JVM went a way of its own.
#[derive(Debug, Serialize)]
pub struct Evidence {
    /// Counted from 1.
    pub step: usize,
    pub faulty: Facts,
    /// Absent where one model is held to the JVM.
    pub repaired: Option<Facts>,
    pub jvm: Facts,
}

impl Finding {
    pub fn new(result: Verdict, reason: impl Into<String>) -> Self {
        let (method, faulty, repaired, plan, evidence) = Default::default();
        Self { result, reason: reason.into(), method, faulty, repaired, plan, evidence }
    }

    pub fn cannot_tell(reason: impl Into<String>) -> Self {
        Self::new(Verdict::CannotTell, reason)
    }

    pub(super) fn between(self, faulty: &Revisions, repaired: &Revisions) -> Self {
        let apart = |one: &Revisions, other: &Revisions| {
            let own = one.iter().filter(|&(key, name)| other.name(key) != Some(name));
            Some(own.map(|(key, name)| format!("{key}={name}")).collect::<Vec<_>>().join(", "))
        };
        Self { faulty: apart(faulty, repaired), repaired: apart(repaired, faulty), ..self }
    }

    /// What was compared, and what each side did.
    pub fn details(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let (Some(faulty), Some(repaired)) = (&self.faulty, &self.repaired) {
            lines.push(format!("faulty revision: {faulty}; repaired: {repaired}"));
        }
        let Some(Evidence { step, faulty, repaired, jvm }) = &self.evidence else { return lines };
        let steps = (1..).zip(&self.plan).take(*step).skip(step.saturating_sub(STEPS_SHOWN_MAX));
        lines.extend(steps.map(|(number, action)| format!("{number:>3}  {action}")));
        let sides = match repaired {
            Some(repaired) => vec![("expected", repaired), ("if faulty", faulty), ("actual", jvm)],
            None => vec![("the model", faulty), ("the JVM", jvm)],
        };
        lines.extend(
            sides.iter().map(|(side, facts)| format!("{:>17} {facts}", format!("{side}:"))),
        );
        lines
    }
}

const STEPS_SHOWN_MAX: usize = 30;

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Confirmed => "confirmed",
            Self::Refuted => "refuted",
            Self::CannotTell => "cannot-tell",
        })
    }
}
