//! The concurrent scavenger and the concurrent marker: a first pause, tracing while mutators run,
//! and a final pause that may come at any time and finishes what is left.

use vmrace_sim::{Actor, Cell, Flow, IdSet, Tx, View, note, say};

use super::Tracer;
use super::scan::Scanner;
use crate::openj9::Collector;
use crate::openj9::continuations::{Life, ScanBit};
use crate::openj9::heap::Space;
use crate::openj9::roster::{ContinuationId, Mutator};
use crate::openj9::vm::Vm;

impl Vm {
    /// The roots are scanned only in the first pause. From then on, the barriers must keep every
    /// running stack free of references to the evacuated space.
    pub(super) async fn scavenge_concurrently(&self, me: &mut Actor, mutator: Mutator) {
        let first_pause = self.pause(me, mutator, "starts a concurrent scavenge", |tx| {
            self.gc.wait_for_scavenge(tx)?;
            Ok(self.start_scavenge(tx))
        });
        let lists_had_entries = first_pause.await;
        self.trace_concurrently(me, mutator, ScanBit::Local).await;
        self.pause(me, mutator, "ends the concurrent scavenge", |tx| {
            let tracer = self.concurrent_tracer(tx, ScanBit::Local);
            self.continuations.lists.flush_buffers(tx);
            self.finish_work(tx, tracer, self.gc.to_scavenge);
            tx.set(self.gc.evacuating, None);
            self.end_cycle(tx, tracer, lists_had_entries, false);
            Ok(())
        })
        .await;
    }

    fn start_scavenge(&self, tx: &mut Tx) -> bool {
        let evacuate = tx.get(self.heap.allocate_in);
        let survivor = match evacuate {
            Space::NurseryA => Space::NurseryB,
            _ => Space::NurseryA,
        };
        tx.set(self.heap.allocate_in, survivor);
        tx.set(self.gc.evacuating, Some(evacuate));
        let tracer = Tracer::Scavenge(evacuate);
        let lists_had_entries = self.start_list_processing(tx, tracer);
        if !lists_had_entries {
            note!(tx, "finds every continuation list empty");
        }
        let (young, remembered) =
            (self.unreached_continuations(tx, tracer), self.remembered_continuations(tx));
        let work = young.iter().chain(remembered.iter()).collect();
        tx.set(self.gc.to_scavenge, work);
        self.scan_roots(tx, tracer);
        self.reclaim_after_first_pause(tx);
        lists_had_entries
    }

    /// Incremental update: the final pause scans the roots, the remembered set and the dirty cards
    /// again, but no continuation that is marked and clean.
    pub(super) async fn mark_concurrently(&self, me: &mut Actor, mutator: Mutator) {
        let start = self.pause(me, mutator, "stops the world for a global collection", |tx| {
            self.gc.wait_for_global_cycle(tx)?;
            if self.gc.collector == Collector::Gencon && !tx.maybe() {
                return self.collect_globally(tx).map(|()| false);
            }
            say!(tx, "starts concurrent marking");
            tx.set(self.gc.is_cycle_on, true);
            let work = self.unreached_continuations(tx, Tracer::MarkOld);
            tx.set(self.gc.to_mark, work);
            self.scan_roots(tx, Tracer::MarkOld);
            Ok(true)
        });
        if !start.await {
            return;
        }
        self.trace_concurrently(me, mutator, ScanBit::Global).await;
        self.pause(me, mutator, "ends concurrent marking", |tx| {
            self.gc.wait_for_scavenge(tx)?;
            match tx.get(self.gc.is_cycle_on) {
                true => self.end_concurrent_marking(tx),
                false => say!(tx, "finds that another thread has ended its cycle"),
            }
            Ok(())
        })
        .await;
    }

    pub(super) fn end_concurrent_marking(&self, tx: &mut Tx) {
        tx.set(self.gc.is_cycle_on, false);
        self.finish_work(tx, Tracer::Mark, self.gc.to_mark);
        self.scan_continuations(tx, Tracer::Mark, &self.remembered_continuations(tx));
        self.complete_marking(tx, false);
    }

    /// A collector's threads hold VM access while they work, so no pause interrupts a scan.
    async fn trace_concurrently(&self, me: &mut Actor, mutator: Mutator, bit: ScanBit) {
        let work = match bit {
            ScanBit::Local => self.gc.to_scavenge,
            ScanBit::Global => self.gc.to_mark,
        };
        me.repeat((), async |me, ()| {
            let take = self.step(me, mutator, "takes work", |tx| {
                if tx.peek(work).is_empty() || tx.maybe() {
                    say!(tx, "leaves any remaining work to the final pause");
                    return Ok(None);
                }
                // Taking it out first is also what cleans its card before the scan.
                let continuation = tx.choose_member(work, "work")?;
                say!(tx, "reaches {continuation}'s Continuation, as mutators run");
                tx.remove(work, continuation);
                self.access.hold(tx);
                self.trace_continuation_object(tx, self.concurrent_tracer(tx, bit), continuation);
                Ok(Some(continuation))
            });
            let Some(continuation) = take.fair().await else {
                return Flow::Break(());
            };
            (self.scan_concurrently(me, Scanner::Collector(bit), continuation)).await;
            self.access.release(me).await;
            Flow::Continue(())
        })
        .await;
    }

    pub(super) fn concurrent_tracer(&self, view: &View, bit: ScanBit) -> Tracer {
        match (bit, view.get(self.gc.evacuating)) {
            (ScanBit::Local, Some(evacuate)) => Tracer::Scavenge(evacuate),
            _ => Tracer::MarkOld,
        }
    }

    fn finish_work(&self, tx: &mut Tx, tracer: Tracer, work: Cell<IdSet<ContinuationId>>) {
        for continuation in tx.replace(work, IdSet::new()).iter() {
            if self.continuations.state(tx, continuation).life != Life::Finished {
                self.scan_continuation(tx, tracer, continuation);
            }
        }
    }
}
