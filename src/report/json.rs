//! The line that `--json` prints for a case.

use super::text;
use crate::scenario::Engine;
use crate::search::{Failure, Outcome, Status};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use vmrace_sim::Site;
use vmrace_sim::engine::Verdict;

/// It holds no time of day or duration, so that equal searches print equal lines.
#[derive(Serialize, Default)]
pub struct Line<'a> {
    pub scenario: &'a str,
    pub case: Option<&'a str>,
    pub expected: String,
    pub verdict: &'static str,
    pub property: Option<&'a str>,
    pub seed: Option<u64>,
    pub steps: Option<u64>,
    pub states: Option<u64>,
    pub as_expected: bool,
    pub suspected: bool,
    pub confirmed: bool,
    pub engine: Option<Engine>,
    pub runs: Option<u64>,
    pub reason: Option<String>,
    pub reached: Option<&'a BTreeSet<String>>,
    pub unreached: Option<&'a [String]>,
    pub unreached_steps: Option<Vec<String>>,
    pub counters: Option<&'a BTreeMap<String, u64>>,
    pub failures: Vec<FailureEntry<'a>>,
    pub remarks: &'a [String],
}

#[derive(Serialize)]
pub struct FailureEntry<'a> {
    property: &'a str,
    message: &'a str,
    cause: String,
    seed: Option<u64>,
    steps: usize,
    count: u64,
    recording: Option<String>,
}

impl<'a> Line<'a> {
    pub fn new(scenario: &'a str, outcome: &'a Outcome, missed: Option<&[(Site, &str)]>) -> Self {
        let (case, report) = (&outcome.case, &outcome.report);
        let first = outcome.failures.first().map(|failure| &failure.recording);
        let first = first.filter(|_| report.verdict.broken_property().is_some());
        // What a search has seen by its first violation depends on how its threads raced.
        let findings = first.is_none().then_some(&report.findings);
        let step = |&(site, label): &(Site, &str)| format!("{} {label}", text::site(site));
        Self {
            scenario,
            case: case.name.as_deref(),
            expected: case.expect.to_string(),
            verdict: verdict(&report.verdict),
            property: report.verdict.broken_property(),
            seed: first.and_then(|recording| recording.seed),
            steps: first.map(|it| it.length() as u64).or(report.steps),
            states: report.states,
            as_expected: outcome.status() == Status::AsExpected,
            suspected: case.suspected,
            confirmed: case.confirmed,
            engine: Some(outcome.engine),
            runs: findings.and(report.executions),
            reason: match &report.verdict {
                Verdict::Incomplete(reason) => Some(reason.to_string()),
                _ => None,
            },
            reached: findings.map(|findings| &findings.witnesses),
            unreached: findings.and(Some(&outcome.unreached)),
            unreached_steps: missed.map(|missed| missed.iter().map(step).collect()),
            counters: findings.filter(|_| outcome.engine.samples()).map(|it| &it.counters),
            failures: outcome.failures.iter().map(FailureEntry::new).collect(),
            remarks: &report.remarks,
        }
    }
}

impl<'a> FailureEntry<'a> {
    fn new(failure: &'a Failure) -> Self {
        let recording = &failure.recording;
        Self {
            property: recording.property(),
            message: &recording.violation().message,
            cause: recording.cause().to_string(),
            seed: recording.seed,
            steps: recording.length(),
            count: failure.count,
            recording: failure.saved.as_ref().map(|path| path.display().to_string()),
        }
    }
}

fn verdict(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Violation(_) => "violation",
        Verdict::Verified => "verified",
        Verdict::NoViolation => "no-violation",
        Verdict::Incomplete(_) => "incomplete",
    }
}

/// Prints `value` as one line.
pub fn print(value: &impl Serialize) -> std::io::Result<()> {
    crate::output::say!("{}", serde_json::to_string(value)?)
}
