//! Collections that fit in one pause, and the ends of those that do not.

use vmrace_sim::{Actor, StepResult, Tx, note};

use super::Tracer;
use crate::openj9::CycleOutcome;
use crate::openj9::roster::Mutator;
use crate::openj9::vm::Vm;

impl Vm {
    pub async fn fill_heap(&self, me: &mut Actor, mutator: Mutator) {
        self.step(me, mutator, "fills the heap", |tx| {
            tx.set(self.gc.is_heap_full, true);
            Ok(())
        })
        .await;
    }

    pub(super) fn scavenge(&self, tx: &mut Tx) -> StepResult {
        let tracer = Tracer::Scavenge(tx.get(self.heap.allocate_in));
        let lists_had_entries = self.start_list_processing(tx, tracer);
        if tx.get(self.gc.is_heap_full) && tx.maybe() {
            return self.back_out(tx);
        }
        self.scan_roots(tx, tracer);
        self.scan_continuations(tx, tracer, &self.remembered_continuations(tx));
        self.scan_continuations(tx, tracer, &self.unreached_continuations(tx, tracer));
        self.end_cycle(tx, tracer, lists_had_entries, true);
        Ok(())
    }

    /// A copy found no room. Undoing the others leaves the heap as it was, so none is made here.
    fn back_out(&self, tx: &mut Tx) -> StepResult {
        note!(tx, "runs out of room and backs out, with no clearable phase");
        tx.reach(self.gc.seen.backed_out);
        self.continuations.lists.back_out(tx);
        self.reclaim_at_cycle_end(tx, CycleOutcome::BackedOut);
        note!(tx, "follows with a global collection");
        tx.count(self.gc.collections_forced, 1);
        if tx.get(self.gc.is_cycle_on) {
            tx.reach(self.gc.seen.backout_ended_marking);
            self.end_concurrent_marking(tx);
            return Ok(());
        }
        self.collect_globally(tx)
    }

    /// A whole global collection, for a caller that has stopped the world.
    pub fn collect_globally(&self, tx: &mut Tx) -> StepResult {
        self.gc.wait_until_idle(tx)?;
        self.complete_marking(tx, true);
        Ok(())
    }

    /// Marks whatever is still unmarked, and ends the cycle.
    pub(super) fn complete_marking(&self, tx: &mut Tx, in_one_pause: bool) {
        let tracer = Tracer::Mark;
        let lists_had_entries = self.start_list_processing(tx, tracer);
        self.scan_roots(tx, tracer);
        self.scan_continuations(tx, tracer, &self.unreached_continuations(tx, tracer));
        self.end_cycle(tx, tracer, lists_had_entries, in_one_pause);
    }

    pub(super) fn end_cycle(
        &self,
        tx: &mut Tx,
        tracer: Tracer,
        lists_had_entries: bool,
        in_one_pause: bool,
    ) {
        self.scan_clearable(tx, tracer, in_one_pause);
        self.walk_in_clearable_phase(tx, lists_had_entries);
        self.prune_remembered_set(tx);
        self.sweep(tx, tracer);
        self.reclaim_at_cycle_end(tx, CycleOutcome::Completed);
    }
}
