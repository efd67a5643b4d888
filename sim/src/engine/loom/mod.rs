//! Every execution, with loom choosing who steps next.
//!
//! It stores no states and never compares two, so it shares none of the checker's assumptions
//! about what an actor may forget.

mod explorer;
mod moves;
mod threads;

use explorer::Explorer;

use super::fault::contain;
use super::{Budget, GaveUp, Report, Verdict};
use crate::Model;

/// How to search with loom.
#[derive(Clone, Default)]
pub struct LoomSearch {
    /// Try only executions that switch at most this often away from an actor that could go on. A
    /// pass is then [`Verdict::NoViolation`].
    pub preemption_bound: Option<usize>,
    /// When to give up. A state counts again for each different way to it.
    pub budget: Budget,
}

impl LoomSearch {
    /// The most actors that loom can schedule. Its main thread takes the last place.
    pub const MOST_ACTORS: usize = loom::MAX_THREADS - 1;
    /// The most steps in one execution. A model that can loop for ever goes past this.
    pub const MOST_STEPS: usize = 2_000;
}

/// Runs every execution of `model`, but for those that only reorder independent steps.
pub fn check_with_loom(model: &Model, search: &LoomSearch) -> Report {
    let actors = model.actors().len();
    let report = if actors > LoomSearch::MOST_ACTORS {
        Err(GaveUp::Limit(format!(
            "loom schedules at most {} threads, and this model has {actors}, counting service \
             threads and store buffers",
            LoomSearch::MOST_ACTORS
        )))
    } else {
        contain(|| threads::explore(Explorer::new(model, search)).into_report())
    };
    report.unwrap_or_else(|reason| Report::new(Verdict::Incomplete(reason)))
}
