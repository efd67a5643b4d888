//! A concurrent collection. The thread that asks for it takes the collector's steps.

use super::code_cache::NmethodId;
use super::revisions::{CodeEpochs, Collector, Unloading};
use super::vm::Vm;
use vmrace_sim::{Actor, Flow, StepResult, Tx, note, say, value};

/// What G1 decides at the end of its start pause, from the heap's occupancy.
#[value]
#[derive(Copy)]
enum Marking {
    GoesOn,
    Undone,
}

impl Vm {
    pub async fn collect_concurrently(&self, me: &mut Actor) {
        let start =
            self.safepoints.pause(me, "starts a concurrent marking", |tx| self.start_cycle(tx));
        if start.await == Marking::Undone {
            return;
        }
        self.mark_concurrently(me).await;
        if self.gc.collector == Collector::G1 {
            let remark = self.safepoints.pause(me, "runs the remark pause", |tx| {
                self.finish_marking_and_unload(tx);
                self.end_cycle(tx)
            });
            return remark.await;
        }
        me.call(async |me| self.unload_concurrently(me).await).await;
        if self.gc.collector == Collector::Shenandoah {
            self.evacuate_concurrently(me).await;
        }
        self.safepoints
            .pause(me, "ends the cycle", |tx| {
                self.heap.recycle_from_space(tx);
                self.clean_metaspaces(tx);
                self.end_cycle(tx)
            })
            .await;
    }

    fn start_cycle(&self, tx: &mut Tx) -> StepResult<Marking> {
        self.gc.await_turn(tx)?;
        if self.open_epoch(tx) || self.gc.epochs != CodeEpochs::ArmWithEpoch {
            self.code.arm_all(tx);
        }
        let unscanned = self.mark_roots(tx);
        if self.gc.collector == Collector::G1 && tx.maybe() {
            self.undo_marking(tx);
            return Ok(Marking::Undone);
        }
        tx.set(self.gc.unscanned, unscanned.into_iter().collect());
        tx.set(self.gc.cycle, Some(tx.actor()));
        Ok(Marking::GoesOn)
    }

    /// The epoch stays open: no chunk was scanned, so frozen frames would look absent.
    fn undo_marking(&self, tx: &mut Tx) {
        note!(tx, "finds the heap empty enough, and undoes the marking");
        tx.reach(self.gc.undone);
        self.heap.stop_marking(tx);
        if self.gc.epochs == CodeEpochs::CloseOnUndo {
            self.code.advance_epoch(tx);
        }
    }

    fn end_cycle(&self, tx: &mut Tx) -> StepResult {
        tx.set(self.gc.cycle, None);
        Ok(())
    }

    async fn mark_concurrently(&self, me: &mut Actor) {
        let scan_one = |tx: &mut Tx| {
            if !tx.peek(self.gc.unscanned).is_empty() {
                let thread = tx.choose_member(self.gc.unscanned, "a chunk to scan")?;
                tx.remove(self.gc.unscanned, thread);
                self.scan_chunks(tx, thread);
            }
            Ok(tx.peek(self.gc.unscanned).is_empty())
        };
        me.repeat((), async |me, ()| {
            let is_done = me.atomic("marks concurrently", scan_one).await;
            if is_done { Flow::Break(()) } else { Flow::Continue(()) }
        })
        .await;
    }

    async fn unload_concurrently(&self, me: &mut Actor) {
        let mark_end = self.safepoints.pause(me, "ends the marking", |tx| {
            self.finish_marking(tx);
            self.code.advance_epoch(tx);
            Ok(self.code.condemn(tx))
        });
        let condemned = mark_end.await;
        if condemned.is_empty() {
            return;
        }
        for &nmethod in &condemned {
            me.atomic("unlinks an nmethod", |tx| self.unlink_concurrently(tx, nmethod)).await;
        }
        // A thread may still hold a code pointer that it loaded before the unlink.
        if self.gc.unloading != Unloading::NoHandshake {
            me.atomic("handshakes all threads", |tx| self.safepoints.await_polls(tx)).await;
        }
        me.atomic("purges the unlinked nmethods", |tx| {
            condemned.iter().for_each(|&nmethod| self.code.purge(tx, nmethod));
            Ok(())
        })
        .await;
    }

    fn unlink_concurrently(&self, tx: &mut Tx, id: NmethodId) -> StepResult {
        say!(tx, "unlinks {id}");
        if let Some(nmethod) = self.code.get(tx, id) {
            self.classes.read(tx, nmethod.method, "unlink its nmethod")?;
        }
        self.code.unlink(tx, id);
        Ok(())
    }

    async fn evacuate_concurrently(&self, me: &mut Actor) {
        let evacuate_one = |tx: &mut Tx| {
            let objects = self.heap.allocated(tx);
            let next = objects.into_iter().find(|&it| !self.heap.is_forwarded(tx, it));
            Ok(next.inspect(|&object| self.heap.evacuate(tx, object)).is_none())
        };
        me.repeat((), async |me, ()| {
            let is_done = me.atomic("evacuates concurrently", evacuate_one).await;
            if is_done { Flow::Break(()) } else { Flow::Continue(()) }
        })
        .await;
    }
}
