//! What came of a case, and whether that is what its scenario expects.

use super::Idle;
use crate::recording::Recording;
use crate::scenario::{Case, Engine, Expectation};
use std::path::PathBuf;
use std::process::ExitCode;
use vmrace_sim::Model;
use vmrace_sim::engine::{Report, Verdict};

/// How a case or a command ended. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Exit status 0.
    AsExpected,
    /// Exit status 3.
    GaveUp,
    /// Exit status 1.
    NotAsExpected,
    /// Exit status 2.
    BadInput,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::AsExpected => 0,
            Status::NotAsExpected => 1,
            Status::BadInput => 2,
            Status::GaveUp => 3,
        })
    }
}

/// A violation, standing for all that have its [`Cause`](crate::recording::Cause).
#[derive(Clone, Debug)]
pub struct Failure {
    /// The one with the earliest seed.
    pub recording: Recording,
    /// How many a campaign met.
    pub count: u64,
    /// Where it has been written.
    pub saved: Option<PathBuf>,
}

impl Failure {
    pub(crate) fn new(recording: Recording) -> Self {
        Self { recording, count: 1, saved: None }
    }
}

/// What came of one case on one engine.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The case.
    pub case: Case,
    /// The engine.
    pub engine: Engine,
    /// The engine's answer.
    pub report: Report,
    /// The verdict's counterexample, if it has one, then the other causes that a campaign found.
    pub failures: Vec<Failure>,
    /// The model's witnesses that no step reached.
    pub unreached: Vec<String>,
    /// What the case names and no execution used, if that alone keeps it from passing.
    pub idle: Vec<Idle>,
    /// Whether no execution could use it, where otherwise none that was sampled did.
    pub is_proved_vacuous: bool,
}

impl Outcome {
    pub(crate) fn new(
        case: &Case,
        engine: Engine,
        model: &Model,
        report: Report,
        failures: Vec<Failure>,
    ) -> Self {
        let mut unreached = model.witnesses().to_vec();
        unreached.retain(|witness| !report.findings.witnesses.contains(witness));
        let (case, idle) = (case.clone(), Vec::new());
        Self { case, engine, report, failures, unreached, idle, is_proved_vacuous: false }
    }

    /// Whether the search ran to its end without a violation.
    pub fn passed(&self) -> bool {
        matches!(self.report.verdict, Verdict::Verified | Verdict::NoViolation)
    }

    /// Whether it passed, as it should.
    pub fn is_expected_pass(&self) -> bool {
        self.passed() && self.status() == Status::AsExpected
    }

    /// The witnesses that `reach` asks for and no step reached.
    pub fn missed_witnesses(&self) -> Vec<&str> {
        let wanted = |witness: &&str| {
            (self.case.reach.iter()).any(|name| name.trim().eq_ignore_ascii_case(witness))
        };
        self.unreached.iter().map(String::as_str).filter(wanted).collect()
    }

    /// Whether the verdict is the one that the case expects.
    pub fn status(&self) -> Status {
        let as_expected = match (&self.report.verdict, &self.case.expect) {
            _ if self.is_proved_vacuous => return Status::BadInput,
            (Verdict::Incomplete(_), _) => return Status::GaveUp,
            (Verdict::Violation(found), expected) => expected.is_violation_of(&found.property),
            (_, Expectation::Violation(_)) => false,
            (_, Expectation::Pass) => self.missed_witnesses().is_empty(),
        };
        if as_expected { Status::AsExpected } else { Status::NotAsExpected }
    }
}
