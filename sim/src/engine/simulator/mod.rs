//! The seeded simulator: many executions, each decided by its seed alone.

mod execution;
mod seeds;
mod strategy;
mod verdict;

use std::fmt::{self, Display};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

pub use seeds::Simulator;
use serde::{Deserialize, Serialize};
pub use strategy::Strategy;
pub(super) use verdict::conclude;

use super::budget::Meter;
use super::{Budget, Findings, Progress, Report, Verdict};
use crate::Model;

/// Names one execution of a model under one [`Strategy`].
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default, Serialize, Deserialize,
)]
pub struct Seed(pub u64);

impl Display for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How long one execution may go on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum StepBound {
    /// The workload should end sooner. If it does not, the verdict is incomplete.
    Budget(u64),
    /// The workload is endless, and only this much of it is wanted. A run goes on until each thread
    /// has got on once more, to tell whether one hangs.
    Asked(u64),
}

impl StepBound {
    /// The number of steps.
    pub fn steps(self) -> u64 {
        let (Self::Budget(steps) | Self::Asked(steps)) = self;
        steps
    }
}

/// Which executions to sample.
#[derive(Clone)]
pub struct Sampling {
    /// The seed of the first. The others count up from it, wrapping round.
    pub first_seed: Seed,
    /// How many.
    pub runs: u64,
    /// How each is scheduled.
    pub strategy: Strategy,
    /// How long each may be.
    pub bound: StepBound,
    /// Threads to use. It changes nothing but the speed.
    pub jobs: NonZeroUsize,
    /// Collect [`Findings::steps`] and [`Findings::protections`].
    pub coverage: bool,
    /// When to give up.
    pub budget: Budget,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            first_seed: Seed(0),
            runs: 1_000,
            strategy: Strategy::default(),
            bound: StepBound::Budget(10_000_000),
            jobs: NonZeroUsize::MIN,
            coverage: false,
            budget: Budget::default(),
        }
    }
}

/// Samples executions, and reports the first seed that does not pass.
pub fn simulate(model: &Model, sampling: &Sampling) -> Report {
    sample(sampling, || Simulator::new(model, sampling))
}

/// Turns seeds into verdicts, on one thread.
pub(super) trait Sampler {
    fn run_metered(&mut self, seed: Seed, meter: &Meter<'_>) -> Verdict;
    fn steps(&self) -> u64;
    fn take_findings(&mut self) -> Findings;
}

/// Shares the seeds out among samplers, one for each job.
pub(super) fn sample<S: Sampler>(sampling: &Sampling, sampler: impl Fn() -> S + Sync) -> Report {
    let (queue, meter) = (Queue::of(sampling), sampling.budget.start());
    let work = || work(&mut sampler(), sampling, &queue, &meter);
    report(thread::scope(|scope| {
        let jobs = (sampling.jobs.get() as u64).min(sampling.runs);
        let others: Vec<_> = (1..jobs).map(|_| scope.spawn(work)).collect();
        let own = work();
        others
            .into_iter()
            .map(|other| other.join().expect("faults are contained"))
            .chain([own])
            .collect()
    }))
}

fn sample_alone(sampling: &Sampling, sampler: &mut impl Sampler) -> Report {
    report(vec![work(sampler, sampling, &Queue::of(sampling), &sampling.budget.start())])
}

fn report(shares: Vec<Share>) -> Report {
    let mut report = Report::new(Verdict::NoViolation);
    report.executions = Some(shares.iter().map(|share| share.runs).sum());
    report.steps = Some(shares.iter().map(|share| share.steps).sum());
    let mut stops = Vec::new();
    for share in shares {
        report.findings.merge(share.findings);
        stops.extend(share.stopped);
    }
    if let Some((_, verdict)) = stops.into_iter().min_by_key(|&(run, _)| run) {
        report.verdict = verdict;
    }
    report
}

/// The runs that are still to do, counted from the first seed.
struct Queue {
    next: AtomicU64,
    /// Lowered to a run that did not pass: earlier ones still matter, later ones do not.
    end: AtomicU64,
}

impl Queue {
    fn of(sampling: &Sampling) -> Self {
        Self { next: AtomicU64::new(0), end: AtomicU64::new(sampling.runs) }
    }
}

/// What one thread did.
#[derive(Default)]
struct Share {
    runs: u64,
    steps: u64,
    findings: Findings,
    stopped: Option<(u64, Verdict)>,
}

fn work(
    sampler: &mut impl Sampler,
    sampling: &Sampling,
    queue: &Queue,
    meter: &Meter<'_>,
) -> Share {
    // Short runs are taken in batches, or the threads would spend their time on the queue.
    let batch = (sampling.runs / (sampling.jobs.get() as u64 * 16)).clamp(1, 64);
    let (mut share, steps_before) = (Share::default(), sampler.steps());
    'batches: loop {
        let first = queue.next.fetch_add(batch, Relaxed);
        for run in first..first + batch {
            if run >= queue.end.load(Relaxed) {
                break 'batches;
            }
            let verdict = sampler.run_metered(Seed(sampling.first_seed.0.wrapping_add(run)), meter);
            share.runs += 1;
            if verdict != Verdict::NoViolation {
                queue.end.fetch_min(run, Relaxed);
                share.stopped = Some((run, verdict));
                break 'batches;
            }
        }
        meter.report(Progress { executions: first + batch, ..Progress::default() });
    }
    Share { steps: sampler.steps() - steps_before, findings: sampler.take_findings(), ..share }
}
