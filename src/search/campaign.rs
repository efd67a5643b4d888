//! Sampling that goes on after a failure, and groups what it finds by cause.

use super::{Failure, Outcome, Search};
use crate::recording::{Cause, Recording};
use crate::scenario::{Case, Engine};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};
use vmrace_sim::Model;
use vmrace_sim::engine::{
    Budget, Counterexample, Findings, GaveUp, Progress, Report, Seed, Simulator, Verdict,
};

/// Writing down so many steps takes little of any budget.
const SHORT_RUN: usize = 20_000;

/// One of several equal parts of a range of seeds, written `2/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// Counted from 0.
    index: u32,
    count: u32,
}

impl Shard {
    /// The whole range.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Narrows `case` to this shard's seeds. It may be left with none.
    pub fn narrow(self, case: &mut Case) {
        let border = |index: u32| {
            let border = u128::from(case.runs) * u128::from(index) / u128::from(self.count);
            u64::try_from(border).expect("a part is no more than the whole")
        };
        let (start, end) = (border(self.index), border(self.index + 1));
        (case.seed, case.runs) = (case.seed.wrapping_add(start), end - start);
    }

    /// Its place among the shards, counted from 0, and how many there are.
    pub fn place(self) -> (u32, u32) {
        (self.index, self.count)
    }

    /// A number of runs of which no shard will ever finish its part.
    pub fn endless_runs(self) -> u64 {
        u64::from(self.count).saturating_mul(1_000_000_000_000)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        match text.split_once('/').map(|(i, n)| (number(i), number(n))) {
            Some((Some(i), Some(count))) if (1..=count).contains(&i) => {
                Ok(Self { index: i - 1, count })
            }
            _ => Err("write I/N, with I from 1 to N"),
        }
    }
}

/// A sampling search that tries all of a case's seeds, or as many as its time allows.
pub struct Campaign<'a> {
    /// A sampling engine.
    pub search: &'a Search,
    /// The case, which gives the seeds.
    pub case: &'a Case,
    /// What the case built.
    pub model: &'a Model,
    /// When to stop. Unlike a budget, this is asked for, so it ends in `no-violation`.
    pub duration: Option<Duration>,
}

/// Runs up to and including the first that did not pass.
struct Stretch {
    /// The last run, counted from the case's first seed.
    last: u64,
    report: Report,
    recording: Option<Recording>,
}

impl Campaign<'_> {
    /// Runs the campaign, and calls `on_new_cause` the moment that it first meets each.
    pub fn run(&self, mut on_new_cause: impl FnMut(&Recording)) -> Outcome {
        let (next, started) = (AtomicU64::new(0), Instant::now());
        let (sender, stretches) = sync_channel(self.search.jobs.get());
        let mut totals = Totals::default();
        thread::scope(|scope| {
            for _ in 0..self.search.jobs.get() {
                let (sender, next) = (sender.clone(), &next);
                scope.spawn(move || self.work(next, started, &sender));
            }
            drop(sender);
            for stretch in stretches {
                totals.add(stretch, &mut on_new_cause);
                if let Some(listener) = &self.search.budget.on_progress {
                    listener(Progress { executions: totals.runs, ..Progress::default() });
                }
            }
        });
        self.conclude(totals)
    }

    fn work(&self, next: &AtomicU64, started: Instant, results: &SyncSender<Stretch>) {
        let batch = (self.case.runs / (self.search.jobs.get() as u64 * 16)).clamp(1, 256);
        // One simulator for all stretches, since it gets faster as it learns the model.
        let mut simulator = (self.search.engine == Engine::Run)
            .then(|| Simulator::new(self.model, &self.search.sampling(self.case)));
        let mut runs = 0..0;
        loop {
            if runs.is_empty() {
                let first = next.fetch_add(batch, Relaxed);
                runs = first..self.case.runs.min(first + batch);
            }
            if runs.is_empty() {
                return;
            }
            let stretch = self.stretch(simulator.as_mut(), runs.clone(), started);
            runs.start = stretch.last + 1;
            let is_over = is_cut_short(&stretch.report.verdict);
            if results.send(stretch).is_err() || is_over {
                return;
            }
        }
    }

    fn stretch(
        &self,
        simulator: Option<&mut Simulator>,
        runs: Range<u64>,
        started: Instant,
    ) -> Stretch {
        let mut search = Search { jobs: NonZeroUsize::MIN, ..self.search.clone() };
        let time = self.duration.into_iter().chain(search.budget.time).min();
        search.budget.time = time.map(|time| time.saturating_sub(started.elapsed()));
        search.budget.on_progress = None;
        let mut part = self.case.clone();
        (part.seed, part.runs) = (self.case.seed.wrapping_add(runs.start), runs.end - runs.start);
        let report = match simulator {
            Some(simulator) => simulator.sample(Seed(part.seed), part.runs, search.budget.clone()),
            None => search.report(&part, self.model),
        };
        let recording = match &report.verdict {
            Verdict::Violation(found) => Some(self.record(found)),
            _ => None,
        };
        let tried = match report.verdict {
            Verdict::NoViolation => part.runs,
            _ => report.executions.unwrap_or(0).clamp(1, part.runs),
        };
        Stretch { last: runs.start + tried - 1, report, recording }
    }

    /// A failure's cause is in its steps, so a short one is told even as the campaign ends.
    fn record(&self, found: &Counterexample) -> Recording {
        let is_short = found.schedule.decisions.len() <= SHORT_RUN;
        let budget = if is_short { &Budget::default() } else { &self.search.budget };
        Recording::within(self.case, self.search.engine, self.model, found, budget)
    }

    fn conclude(&self, totals: Totals) -> Outcome {
        let mut found: Vec<Earliest> = totals.causes.into_values().collect();
        let is_expected =
            |it: &Earliest| self.case.expect.is_violation_of(it.failure.recording.property());
        // A surprise must decide the verdict, even if an expected violation came before it.
        found.sort_by_key(|it| (is_expected(it), it.run));
        let in_time =
            self.duration.is_some_and(|it| self.search.budget.time.is_none_or(|max| it <= max));
        let is_late = totals.timed_out && !(in_time && totals.runs > 0);
        let gave_up = totals.gave_up.map(|(_, reason)| reason).or(is_late.then_some(GaveUp::Time));
        let verdict = match (found.first(), gave_up) {
            (Some(first), _) if !is_expected(first) => first.verdict.clone(),
            // The seeds that were not finished might have held a surprise.
            (_, Some(reason)) => Verdict::Incomplete(reason),
            (Some(first), None) => first.verdict.clone(),
            (None, None) => Verdict::NoViolation,
        };
        let mut report = Report::new(verdict);
        (report.executions, report.steps) = (Some(totals.runs), Some(totals.steps));
        report.findings = totals.findings;
        let failures = found.into_iter().map(|it| it.failure).collect();
        let outcome = Outcome::new(self.case, self.search.engine, self.model, report, failures);
        self.search.refuse_vacuous(outcome, self.model)
    }
}

fn is_cut_short(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Incomplete(GaveUp::Time | GaveUp::Interrupted))
}

/// The first run with some cause. Threads may meet later ones sooner.
struct Earliest {
    run: u64,
    verdict: Verdict,
    failure: Failure,
}

#[derive(Default)]
struct Totals {
    runs: u64,
    steps: u64,
    findings: Findings,
    causes: BTreeMap<Cause, Earliest>,
    timed_out: bool,
    /// The first run that was given up for any other reason.
    gave_up: Option<(u64, GaveUp)>,
}

impl Totals {
    fn add(&mut self, stretch: Stretch, on_new_cause: &mut impl FnMut(&Recording)) {
        let Stretch { last: run, report, recording } = stretch;
        let unfinished = u64::from(is_cut_short(&report.verdict));
        self.runs += report.executions.unwrap_or(0).saturating_sub(unfinished);
        self.steps += report.steps.unwrap_or(0);
        self.findings.merge(report.findings);
        let verdict = report.verdict;
        match &verdict {
            Verdict::Incomplete(GaveUp::Time) => self.timed_out = true,
            Verdict::Incomplete(reason) if self.gave_up.as_ref().is_none_or(|it| run < it.0) => {
                self.gave_up = Some((run, reason.clone()));
            }
            _ => {}
        }
        let Some(recording) = recording else { return };
        match self.causes.entry(recording.cause()) {
            Entry::Vacant(entry) => {
                on_new_cause(&recording);
                entry.insert(Earliest { run, verdict, failure: Failure::new(recording) });
            }
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                known.failure.count += 1;
                if run < known.run {
                    (known.run, known.verdict, known.failure.recording) = (run, verdict, recording);
                }
            }
        }
    }
}
