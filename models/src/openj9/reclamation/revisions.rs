//! The walk as upstream has had it, from before virtual threads until today.

use vmrace_sim::note;

use super::{CycleOutcome, ReclamationWalk, Walk};
use crate::protocol;

protocol! {
    /// Which stacks are walked before faint code is freed.
    pub enum Reclamation for "reclamation", today SkipAfterBackout {
        /// Only the stack that each thread is running on (before 97140bc3f1).
        ThreadsOnly = "threads-only",
        /// Also the continuation of each live virtual thread (c011c9031d, never merged; the first
        /// commit of PR 16374 walked the same stacks).
        LiveList = "pr-16403",
        /// Also each thread's current continuation (30cb4d5947).
        CurrentContinuations = "pr-16374",
        /// Threads and the collector's continuation lists (8ca38354d5).
        CollectorLists = "pr-16884",
        /// The same, after flushing the threads' buffers (7873bf827c).
        FlushedLists = "pr-16855",
        /// The collector walks the lists in its clearable phase, and the JIT only the threads
        /// (b2d8b91a11).
        Split = "pr-17527",
        /// The same, but nothing is freed after a scavenge that backed out (acaa7b4303).
        SkipAfterBackout = "pr-19587",
        /// The clearable phase walks the lists even if they were empty when the cycle began.
        AlwaysWalkLists = "proposed-always-walk-lists",
    }
}

impl ReclamationWalk for Reclamation {
    /// `jitReleaseCodeStackWalk`.
    fn at_cycle_end(&self, walk: &mut Walk, outcome: CycleOutcome) {
        if *self >= Self::SkipAfterBackout && outcome == CycleOutcome::BackedOut {
            return;
        }
        walk_threads(walk);
        match self {
            Self::LiveList => walk_live_list(walk),
            Self::CurrentContinuations => {
                walk_current_continuations(walk);
                walk_live_list(walk);
            }
            Self::CollectorLists => walk_collector_lists(walk),
            Self::FlushedLists => {
                walk.flush_buffers();
                walk_collector_lists(walk);
            }
            Self::ThreadsOnly | Self::Split | Self::SkipAfterBackout | Self::AlwaysWalkLists => {}
        }
        walk.reclaim();
    }

    /// `iterateAllContinuationObjects`.
    fn in_clearable_phase(&self, walk: &mut Walk, lists_had_entries: bool) {
        if *self >= Self::Split && lists_had_entries || *self == Self::AlwaysWalkLists {
            walk_collector_lists(walk);
        }
    }

    /// Until the split, the trigger was the end of any pause rather than that of a cycle.
    fn after_first_pause(&self, walk: &mut Walk) {
        if *self < Self::Split {
            self.at_cycle_end(walk, CycleOutcome::Completed);
        }
    }

    fn needs_live_list(&self) -> bool {
        matches!(self, Self::LiveList | Self::CurrentContinuations)
    }
}

fn walk_threads(walk: &mut Walk) {
    note!(walk.tx, "walks the stack that each thread is running on");
    for thread in walk.threads() {
        walk.walk_thread(thread);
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

pub(super) fn walk_collector_lists(walk: &mut Walk) {
    let listed = walk.listed_continuations();
    note!(walk.tx, "walks the continuation lists: {} on them", listed.len());
    for continuation in listed {
        walk.walk_continuation(continuation);
    }
}
