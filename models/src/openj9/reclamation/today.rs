//! The walk as upstream has it now: the collector walks the continuations, and the JIT the threads.

use super::ReclamationWalk;
use crate::openj9::core::{CycleOutcome, Walk};

pub struct Today;

impl ReclamationWalk for Today {
    /// `iterateAllContinuationObjects`.
    fn in_clearable_phase(&self, walk: &mut Walk, lists_had_entries: bool) {
        if lists_had_entries {
            walk.walk_lists();
        }
    }

    /// `jitReleaseCodeStackWalk`.
    fn at_cycle_end(&self, walk: &mut Walk, outcome: CycleOutcome) {
        if outcome == CycleOutcome::Completed {
            walk.walk_threads();
            walk.reclaim();
        }
    }
}
