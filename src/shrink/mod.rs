//! Cutting a failure down to the threads, operations and context switches that it needs.
//!
//! The workload is made smaller one edit at a time, and an edit stays if the same failure can be
//! found again. Then the schedule is tidied in the same way. The result is a local minimum. It
//! depends only on the recording, since effort is counted in steps, unless a time budget runs out.

pub(crate) mod edits;
mod effort;
mod hunt;
mod regression;
mod rehearsal;
mod size;
mod turns;

pub use regression::regression;
pub(crate) use regression::regression_within;
pub use size::Size;

use crate::recording::Recording;
use crate::scenario::{Case, Overrides};
use effort::Effort;
use hunt::{Failure, Hunt};
use std::time::Instant;
use vmrace_models::runtime::{Catalog, InputError};
use vmrace_models::workload::ThreadGroup;
use vmrace_sim::engine::Budget;

/// What has come of shrinking.
#[derive(Clone, Debug)]
pub struct Shrunk {
    /// The smallest failure found. Its `seed` is still the one that found the original.
    pub recording: Recording,
    /// Whether every edit was tried before the effort ran out.
    pub is_finished: bool,
}

/// A failure like `found`, and no larger. The time and the interrupt of `budget` end the work
/// with the best so far.
///
/// # Errors
/// If `catalog` cannot build the scenario of `found`.
pub fn shrink(found: &Recording, catalog: &Catalog, budget: &Budget) -> Result<Shrunk, InputError> {
    let (smaller, is_finished) = try_shrinking(found, catalog, budget)?;
    Ok(Shrunk { recording: smaller.unwrap_or_else(|| found.clone()), is_finished })
}

/// As [`shrink`], but it makes no copy of a long trace: there is a recording only if one is smaller.
pub(crate) fn try_shrinking(
    found: &Recording,
    catalog: &Catalog,
    budget: &Budget,
) -> Result<(Option<Recording>, bool), InputError> {
    let started = Instant::now();
    let case = case_of(found, catalog)?;
    let model = case.build(catalog)?;
    let mut hunt = Hunt { catalog, effort: Effort::new(effort::WORKLOAD, budget, started) };
    let original = Failure { cause: found.cause(), ..hunt.adopt(case, model, found.outline()) };
    let smallest = shrink_workload(original, &mut hunt);
    let mut effort = Effort::new(effort::SCHEDULE, budget, started);
    let mut recording = turns::tidy(smallest, &mut effort).recording;
    recording.seed = found.seed;
    let is_finished = hunt.effort.is_left() && effort.is_left();
    Ok((Some(recording).filter(|it| !it.is_outline()), is_finished))
}

fn shrink_workload(mut best: Failure, hunt: &mut Hunt<'_>) -> Failure {
    let mut refuted: Vec<Vec<ThreadGroup>> = Vec::new();
    'smaller: loop {
        let threads = best.case.threads.clone();
        for candidate in edits::smaller_workloads(&threads) {
            if !hunt.effort.is_left() {
                break;
            }
            if refuted.contains(&candidate) {
                continue;
            }
            if let Some(failure) = hunt.again(&best, &candidate) {
                best = failure;
                continue 'smaller;
            }
            refuted.push(candidate);
        }
        return best;
    }
}

fn case_of(recording: &Recording, catalog: &Catalog) -> Result<Case, InputError> {
    let mut case = recording.scenario.cases(catalog, &Overrides::default())?.swap_remove(0);
    case.name.clone_from(&recording.case);
    Ok(case)
}
