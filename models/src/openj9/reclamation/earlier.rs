//! The walks that upstream had before today's, and one that it might have next.

use super::Reclamation::{
    self, AlwaysWalkLists, CollectorLists, CurrentContinuations, FlushedLists, LiveList, Split,
};
use super::ReclamationWalk;
use super::today::Today;
use crate::openj9::core::{CycleOutcome, Walk};
use vmrace_sim::note;

pub struct Earlier(pub Reclamation);

impl ReclamationWalk for Earlier {
    fn at_cycle_end(&self, walk: &mut Walk, outcome: CycleOutcome) {
        if self.0 == AlwaysWalkLists {
            return Today.at_cycle_end(walk, outcome);
        }
        walk.walk_threads();
        if self.0 == CurrentContinuations {
            walk_current_continuations(walk);
        }
        if self.0 == FlushedLists {
            walk.flush_buffers();
        }
        match self.0 {
            LiveList | CurrentContinuations => walk_live_list(walk),
            CollectorLists | FlushedLists => walk.walk_lists(),
            _ => {}
        }
        walk.reclaim();
    }

    fn in_clearable_phase(&self, walk: &mut Walk, lists_had_entries: bool) {
        match self.0 {
            Split => Today.in_clearable_phase(walk, lists_had_entries),
            AlwaysWalkLists => walk.walk_lists(),
            _ => {}
        }
    }

    /// Until the split, the trigger was the end of any pause rather than that of a cycle.
    fn after_first_pause(&self, walk: &mut Walk) {
        if !matches!(self.0, Split | AlwaysWalkLists) {
            self.at_cycle_end(walk, CycleOutcome::Completed);
        }
    }

    fn needs_live_list(&self) -> bool {
        matches!(self.0, LiveList | CurrentContinuations)
    }
}

fn walk_current_continuations(walk: &mut Walk) {
    note!(walk.tx, "walks each thread's current continuation");
    for thread in walk.threads() {
        if let Some(mounted) = walk.current_continuation(thread) {
            walk.walk_continuation(mounted);
        }
    }
}

fn walk_live_list(walk: &mut Walk) {
    let live = walk.live_virtual_threads();
    note!(walk.tx, "walks liveVirtualThreadList: {} on it", live.len());
    for continuation in live {
        walk.walk_continuation(continuation);
    }
}
