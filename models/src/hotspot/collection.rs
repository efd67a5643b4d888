//! Collections that are one pause: young ones, and G1's full one.

use super::code_cache::State;
use super::operations::Op;
use super::revisions::{CodeEpochs, Collector, Unloading};
use super::vm::Vm;
use crate::runtime::Revisions;
use crate::workload::{Collection, CoreOp, ThreadId, Workload};
use std::collections::BTreeSet;
use vmrace_sim::{Actor, ActorId, Cell, IdSet, ModelBuilder, StepResult, Tx, Witness};

pub struct Gc {
    pub collector: Collector,
    pub epochs: CodeEpochs,
    pub unloading: Unloading,
    /// Whether code can be unlinked while threads run.
    pub unloads_concurrently: bool,
    /// Who drives the concurrent cycle that is under way.
    pub cycle: Cell<Option<ActorId>>,
    /// The threads whose chunks the concurrent marker has yet to scan.
    pub unscanned: Cell<IdSet<ThreadId>>,
    pub undone: Witness,
    pub frozen_in_not_entrant: Witness,
    pub thread_collected: Witness,
}

impl Gc {
    pub fn new(workload: &Workload<Op>, revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        let collector = revisions.get();
        let marks =
            |op: &Op| matches!(op, Op::ConcurrentGc | Op::Core(CoreOp::Gc(Collection::Global)));
        Self {
            collector,
            epochs: revisions.get(),
            unloading: revisions.get(),
            unloads_concurrently: collector != Collector::G1 && workload.uses(marks),
            cycle: model.cell("concurrent cycle", None),
            unscanned: model.cell("unscanned", IdSet::new()),
            undone: model.witness("marking-undone"),
            frozen_in_not_entrant: model.witness("frozen-in-not-entrant-code"),
            thread_collected: model.witness("thread-collected"),
        }
    }

    /// Collections take turns.
    pub fn await_turn(&self, tx: &mut Tx) -> StepResult {
        tx.require_free(tx.get(self.cycle), "the concurrent cycle to end")
    }
}

impl Vm {
    pub async fn collect(&self, me: &mut Actor, collection: Collection) {
        match (collection, self.gc.collector) {
            (Collection::Scavenge, _) => {
                self.safepoints.pause(me, "runs a young collection", |tx| self.scavenge(tx)).await;
            }
            (Collection::Global, Collector::G1) => {
                self.safepoints
                    .pause(me, "runs a full collection", |tx| self.collect_fully(tx))
                    .await;
            }
            (Collection::Global, Collector::Zgc | Collector::Shenandoah) => {
                self.collect_concurrently(me).await;
            }
        }
    }

    /// It leaves the epoch and the code alone, and takes embedded constants for roots.
    fn scavenge(&self, tx: &mut Tx) -> StepResult {
        self.gc.await_turn(tx)?;
        let frames = self.stacks.on_thread_stacks(tx);
        tx.count(self.costs.frames, frames.len());
        let mut live: BTreeSet<_> = frames.into_iter().flat_map(|frame| frame.locals).collect();
        for thread in self.find_continuations(tx) {
            for chunk in tx.get(self.continuations.chunks.at(thread)) {
                tx.count(self.costs.frames, chunk.frames.len());
                live.extend(chunk.references());
            }
        }
        let code = self.code.all(tx).into_iter().filter(|(_, it)| it.state != State::Unloading);
        live.extend(code.filter_map(|(_, nmethod)| nmethod.constant));
        tx.count(self.costs.objects, live.len());
        self.heap.free_all_but(tx, &live);
        self.heap.age_all(tx);
        Ok(())
    }

    fn collect_fully(&self, tx: &mut Tx) -> StepResult {
        self.gc.await_turn(tx)?;
        self.open_epoch(tx);
        for thread in self.mark_roots(tx) {
            self.scan_chunks(tx, thread);
        }
        self.finish_marking_and_unload(tx);
        Ok(())
    }

    /// How G1 ends a full collection, and its remark pause.
    pub fn finish_marking_and_unload(&self, tx: &mut Tx) {
        let closes_first = self.gc.epochs == CodeEpochs::CloseBeforeUnloading;
        self.finish_marking(tx);
        if closes_first {
            self.code.advance_epoch(tx);
        }
        for nmethod in self.code.condemn(tx) {
            self.code.unlink(tx, nmethod);
            self.code.purge(tx, nmethod);
        }
        self.clean_metaspaces(tx);
        if !closes_first {
            self.code.advance_epoch(tx);
        }
        // So that use between two markings leaves a stamp too.
        self.code.arm_all(tx);
    }
}
