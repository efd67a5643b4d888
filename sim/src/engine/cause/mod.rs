//! Finding the cause of a failure by experiment: where it became unavoidable (`turn`), who is left
//! waiting for whom (`stuck`, `stranded`, `givers`), and which steps it needs (`needed`).
//!
//! Effort is counted in steps and states, so the result is repeatable unless a budget runs out.

mod bench;
mod diagnosis;
mod escape;
mod givers;
mod needed;
mod stranded;
mod stuck;
mod turn;

pub use diagnosis::{Deed, Diagnosis, Plight, Sleep, Stranded, Stuck, Turn, TurningPoint};

use super::fault::contain;
use super::{Budget, Ending, Schedule, Trace, Violation};
use crate::Model;
use bench::{Bench, Take};

/// A hang is looked into for so many threads. The rest are named, with what they wait for.
const WAITERS_MAX: usize = 12;

/// A [`Diagnosis`], and the executions that bear it out.
#[derive(Clone, Debug)]
pub struct Experiments {
    /// What they show.
    pub diagnosis: Diagnosis,
    /// It begins with just the needed steps, and fails in the same way. For a hang or a loop, the
    /// other threads then catch up, which changes nothing.
    pub failing: Schedule,
    /// It differs from the turning point on, and breaks nothing. It may stop short of an endless
    /// part in which every thread gets on.
    pub passing: Option<Schedule>,
}

/// The execution under study.
struct Failure<'a> {
    model: &'a Model,
    trace: &'a Trace,
    violation: &'a Violation,
    takes: Vec<Take>,
    /// No step breaks the property: the threads are stuck, or go round a loop.
    is_endless: bool,
}

impl Failure<'_> {
    /// Where the loop starts, or else the end.
    fn loop_start(&self) -> usize {
        self.violation.loop_start.unwrap_or(self.takes.len())
    }
}

/// Experiments on the failure that `trace` tells, which is the replay of `schedule` on `model`.
/// There are none if it does not fail.
///
/// It takes a few seconds at most, beside a few replays. The time and the interrupt of `budget`
/// cut it shorter, and the diagnosis then says what is undecided.
pub fn diagnose(
    model: &Model,
    schedule: &Schedule,
    trace: &Trace,
    budget: &Budget,
) -> Option<Experiments> {
    let Ending::Violation(violation) = &trace.ending else {
        return None;
    };
    let meter = budget.start();
    let experiment = || {
        let mut bench = Bench::new(model)?;
        let (takes, is_broken) = bench.record(schedule.decisions.get(..trace.steps.len())?)?;
        let failure = Failure { model, trace, violation, takes, is_endless: !is_broken };
        let (mut stuck, mut stranded) = match failure.is_endless {
            true => (stuck::survey(&failure, &mut bench), stranded::survey(&failure, &mut bench)),
            false => Default::default(),
        };
        let (turn, passing) = turn::find(&failure, &mut bench, &meter);
        givers::find(&failure, &turn, &mut stuck, &mut stranded, &mut bench, &meter);
        let turning_step = turn.point().map(|point| point.step);
        let landmarks = stuck::landmarks(&failure, &stuck, &stranded).chain(turning_step);
        let core = needed::find(&failure, landmarks.collect(), &mut bench, &meter);
        let diagnosis =
            Diagnosis { needed: core.steps, is_minimal: core.is_minimal, turn, stuck, stranded };
        Some(Experiments { diagnosis, failing: core.schedule, passing })
    };
    model.names.in_scope(|| contain(experiment)).ok().flatten()
}
