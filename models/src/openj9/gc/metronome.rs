//! Metronome: a snapshot-at-the-beginning cycle made of short pauses, between which mutators and
//! compilers run.

use vmrace_sim::{Actor, Flow, StepResult, Tx, note, say};

use super::Tracer;
use crate::openj9::roster::{ContinuationId, Mutator};
use crate::openj9::vm::Vm;
use crate::protocol;

protocol! {
    /// What Metronome's pre-mount barrier does with a stack that is about to run during marking.
    pub enum MetronomePreMount for "metronome_pre_mount", today PauseRule {
        /// Unless tracing is concurrent, it asks under the rule for pauses, which asserts that the
        /// caller is no mounter and skips a continuation that is already marked as mounted.
        PauseRule = "pause-rule",
        /// A mounter always takes the concurrent path, and so scans the stack.
        ScanAsMounter = "proposed-scan-as-mounter",
    }
}

impl Vm {
    pub(super) async fn metronome_cycle(&self, me: &mut Actor, mutator: Mutator) {
        self.pause(me, mutator, "starts a Metronome cycle", |tx| {
            self.gc.wait_for_global_cycle(tx)?;
            tx.set(self.gc.is_cycle_on, true);
            tx.set(self.heap.snapshot_barrier, true);
            self.scan_roots(tx, Tracer::Mark);
            let work = self.unreached_continuations(tx, Tracer::Mark);
            tx.set(self.gc.to_mark, work);
            Ok(())
        })
        .await;
        me.repeat((), async |me, ()| {
            let quantum =
                self.pause(me, mutator, "traces for a quantum", |tx| self.trace_or_sweep(tx));
            match quantum.await {
                true => Flow::Continue(()),
                false => Flow::Break(()),
            }
        })
        .await;
        self.reclaim_incrementally(me, mutator).await;
        self.pause(me, mutator, "ends the Metronome cycle", |tx| {
            tx.set(self.gc.is_cycle_on, false);
            self.access.resume_world(tx);
            Ok(())
        })
        .await;
    }

    /// Answers whether tracing goes on. If not, the world stays stopped for the cycle-end event.
    fn trace_or_sweep(&self, tx: &mut Tx) -> StepResult<bool> {
        let tracer = Tracer::Mark;
        if !tx.peek(self.gc.to_mark).is_empty() {
            let continuation = tx.choose_member(self.gc.to_mark, "work")?;
            say!(tx, "marks {continuation}'s Continuation, and yields");
            tx.remove(self.gc.to_mark, continuation);
            self.scan_continuation(tx, tracer, continuation);
            return Ok(true);
        }
        say!(tx, "ends Metronome's marking, and sweeps");
        // Handles are heap slots, whose barriers this second look stands in for.
        self.scan_class_roots(tx, tracer);
        self.start_list_processing(tx, tracer);
        self.scan_clearable(tx, tracer, false);
        tx.set(self.heap.snapshot_barrier, false);
        self.sweep(tx, tracer);
        self.access.keep_world_stopped(tx);
        Ok(false)
    }

    /// `MM_RealtimeAccessBarrier::preMountContinuation`. Running a stack destroys references that
    /// belong to the snapshot. By now the state word says that the continuation is fully mounted.
    pub fn pre_mount_snapshot(&self, tx: &mut Tx, continuation: ContinuationId) -> StepResult {
        if !tx.get(self.heap.snapshot_barrier)
            || !self.continuations.state(tx, continuation).is_active()
        {
            return Ok(());
        }
        match self.gc.pre_mount {
            MetronomePreMount::PauseRule => tx.fail(
                self.gc.assertions,
                format_args!(
                    "Assert_MM_false(beingMounted) fails in the pre-mount barrier of {continuation}"
                ),
            ),
            MetronomePreMount::ScanAsMounter => {
                if let Some(stack) = self.continuations.saved_stack(tx, continuation) {
                    note!(tx, "scans {stack} in the pre-mount barrier");
                    tx.reach(self.gc.seen.scanned_before_mount);
                    self.scan_stack(tx, Tracer::Mark, stack);
                }
                Ok(())
            }
        }
    }
}
