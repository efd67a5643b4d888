//! Gencon's barriers around a mount. They stand in for those that stack slots do not have.

use vmrace_sim::{Actor, Tx, note};

use super::Tracer;
use super::scan::Scanner;
use crate::openj9::heap::Heap;
use crate::openj9::roster::ContinuationId;
use crate::openj9::vm::Vm;

impl Vm {
    /// A mutator that loads an object which a concurrent scavenge has not copied yet copies it.
    pub fn read_barrier(&self, tx: &mut Tx, continuation: ContinuationId) {
        if let Some(evacuate) = tx.get(self.gc.evacuating) {
            self.trace_continuation_object(tx, Tracer::Scavenge(evacuate), continuation);
        }
    }

    /// `preMountContinuation`: a stack must not run with references to the evacuated space.
    pub async fn pre_mount_scavenge(&self, me: &mut Actor, continuation: ContinuationId) {
        if !self.gc.collector.scavenges_concurrently() {
            return;
        }
        me.call(async |me| {
            if self.gc.evacuating.load(me).await.is_some() {
                (self.scan_concurrently(me, Scanner::Mounter, continuation)).await;
            }
        })
        .await;
    }

    /// `postUnmountContinuation`: any slot of the stack may have changed.
    pub fn post_unmount(&self, tx: &mut Tx, continuation: ContinuationId) {
        if let Some(remembered) = self.gc.remembered
            && (self.heap.find(tx, Heap::object_of(continuation)))
                .is_some_and(|object| !object.space.is_young())
        {
            self.dirty_card(tx, continuation);
            tx.insert(remembered, continuation);
        }
    }

    pub(super) fn dirty_card(&self, tx: &mut Tx, continuation: ContinuationId) {
        if tx.get(self.gc.is_cycle_on) {
            note!(tx, "dirties the card of {continuation}'s Continuation");
            tx.reach(self.gc.seen.card_dirtied);
            tx.insert(self.gc.to_mark, continuation);
        }
    }
}
