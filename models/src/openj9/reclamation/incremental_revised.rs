//! Metronome's walk before today's, its proposed repairs, and the option that switches it off.

use super::IncrementalWalk::{
    self, Disabled, DisabledWalksLists, FlushBeforeReset, LiveList, RevisitThreads,
};
use super::incremental::Incremental;
use super::{IncrementalReclamation, ReclamationWalk};
use crate::kernel::{Running, slot};
use crate::openj9::core::{ContinuationId, CycleOutcome, OpenJ9, Walk};
use crate::runtime::Chosen;
use vmrace_sim::{Actor, Flow, Piece};

pub struct Revised {
    pub today: Incremental,
    pub revision: Chosen<IncrementalWalk>,
    /// The use of the `reclamation` walk.
    pub asked: Piece,
}

#[slot(or = &self.today)]
impl IncrementalReclamation for Revised {
    fn start(&self, walk: &mut Walk) -> bool {
        let is_needed = self.today.start(walk);
        if !matches!(self.revision.peek(), Disabled | DisabledWalksLists) {
            return is_needed;
        }
        let walks_lists = self.revision.get(walk.tx) == DisabledWalksLists;
        if is_needed {
            if walks_lists {
                walk.walk_lists();
            }
            walk.tx.uses(self.asked);
            walk.vm.get::<dyn ReclamationWalk>().at_cycle_end(walk, CycleOutcome::Completed);
        }
        false
    }

    async fn walk_all_stacks(&self, me: &mut Actor, gc: Running<'_, OpenJ9>) {
        let revisits = matches!(self.revision.follow(me), RevisitThreads | FlushBeforeReset);
        self.walk_threads(me, gc).await;
        me.repeat(false, async |me, _: bool| {
            if !self.pass_over_continuations(me, gc).await {
                return Flow::Break(());
            }
            if revisits {
                self.walk_threads(me, gc).await;
            }
            Flow::Continue(true)
        })
        .await;
    }

    fn continuations(&self, walk: &mut Walk) -> Vec<ContinuationId> {
        match self.needs_live_list() {
            true => walk.live_virtual_threads(),
            false => self.today.continuations(walk),
        }
    }

    fn clear_flags(&self, walk: &mut Walk) {
        if self.revision.peek() == FlushBeforeReset {
            walk.flush_buffers();
        }
        self.today.clear_flags(walk);
    }

    fn needs_live_list(&self) -> bool {
        self.revision.peek() == LiveList
    }
}
