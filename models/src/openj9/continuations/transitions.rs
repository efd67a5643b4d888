//! Mounting and unmounting.
//!
//! A virtual thread's transition is Java code around the native exchange of stacks, so it has polls
//! before and after that exchange. The parts beyond those polls are steps of their own wherever
//! they change something: for an inspector, or in the ring of live virtual threads.

use vmrace_sim::{Actor, StepResult, Tx, note, say};

use super::{Life, Mount};
use crate::openj9::Collector;
use crate::openj9::heap::Heap;
use crate::openj9::roster::{ContinuationId, Mutator, StackId, VmThreadId};
use crate::openj9::vm::Vm;
use crate::scheduler::{Leaving, Task};

impl Vm {
    /// Mounts any runnable continuation. Answers `None` once all have ended.
    pub async fn mount_next(
        &self,
        me: &mut Actor,
        carrier: VmThreadId,
    ) -> Option<Task<ContinuationId>> {
        let take = me.atomic("takes a virtual thread", |tx| {
            self.access.poll(tx)?;
            let Some(task) = self.scheduler.take(tx)? else {
                say!(tx, "finds that all virtual threads have ended");
                return Ok(None);
            };
            say!(tx, "takes {} from the run queue", task.continuation);
            let is_first = self.continuations.state(tx, task.continuation).life == Life::New;
            if is_first {
                self.create(tx, task.continuation);
            }
            // Under gencon, collections may also find a new continuation before its first mount.
            let in_one_step = self.inspection.is_none()
                && !self.gc.may_scan_concurrently(tx)
                && !(is_first && self.gc.collector == Collector::Gencon && tx.maybe());
            if in_one_step {
                self.enter_at_once(tx, carrier, task.continuation)?;
            } else if is_first {
                note!(tx, "its new Continuation is in {carrier}'s buffer, and on no list yet");
            }
            Ok(Some((task, is_first, in_one_step)))
        });
        let (task, is_first, in_one_step) = take.await?;
        let continuation = task.continuation;
        let mutator = Mutator { thread: self.roster.thread_of(continuation), vm_thread: carrier };
        if !in_one_step {
            self.begin_mount(me, mutator, continuation).await;
            me.call(async |me| self.enter(me, mutator, continuation).await).await;
        }
        if is_first {
            self.join_live_list(me, mutator, continuation).await;
        }
        self.end_mount(me, mutator, continuation).await;
        Some(task)
    }

    pub async fn unmount(
        &self,
        me: &mut Actor,
        mutator: Mutator,
        continuation: ContinuationId,
        leaving: Leaving,
    ) {
        self.begin_unmount(me, mutator, continuation).await;
        if leaving == Leaving::Ends {
            self.leave_live_list(me, mutator, continuation).await;
        }
        let hands_back_later = self.inspector_of(continuation).is_some();
        let complete = |tx: &mut Tx| {
            self.free_or_post_unmount(tx, continuation, leaving);
            if !hands_back_later {
                self.scheduler.put_back(tx, continuation, leaving);
            }
        };
        me.call(async |me| {
            let swap = self.step(me, mutator, "unmounts", |tx| {
                let is_watched = self.gc.may_scan_concurrently(tx);
                if is_watched {
                    self.access.hold(tx);
                }
                self.swap_out(tx, mutator.vm_thread, continuation, leaving);
                if !is_watched {
                    let state = self.continuations.states.at(continuation);
                    tx.modify(state, |state| state.mount = Mount::Unmounted);
                    complete(tx);
                }
                Ok(is_watched)
            });
            if swap.await {
                self.yield_stepwise(me, continuation, leaving, complete).await;
            }
        })
        .await;
        self.end_unmount(me, mutator, continuation, leaving).await;
    }

    /// A thread is created just before it first runs. Until then it has no frames to lose.
    fn create(&self, tx: &mut Tx, continuation: ContinuationId) {
        self.heap.place(tx, Heap::object_of(continuation));
        self.continuations.lists.add(tx, continuation);
        let stack = StackId::of(self.roster.thread_of(continuation));
        self.continuations.create_native(tx, continuation, stack);
    }

    /// `enterContinuation`, which has no poll.
    async fn enter(&self, me: &mut Actor, mutator: Mutator, continuation: ContinuationId) {
        let carrier = mutator.vm_thread;
        let begin = self.step(me, mutator, "enters a continuation", |tx| {
            if !self.gc.may_scan_concurrently(tx) {
                return self.enter_at_once(tx, carrier, continuation).map(|()| false);
            }
            say!(tx, "enters {continuation}, holding VM access");
            self.access.hold(tx);
            self.read_barrier(tx, continuation);
            Ok(true)
        });
        if !begin.await {
            return;
        }
        let defers_barrier = self.continuations.handshake.has_pending_bit();
        if !defers_barrier {
            self.pre_mount_scavenge(me, continuation).await;
        }
        me.call(async |me| self.synchronize_with_scans(me, carrier, continuation).await).await;
        if defers_barrier {
            self.pre_mount_scavenge(me, continuation).await;
        }
        me.atomic("mounts", |tx| {
            self.swap_in(tx, carrier, continuation);
            self.access.let_go(tx);
            Ok(())
        })
        .await;
    }

    /// With no concurrent collector, nobody can see the handshake.
    fn enter_at_once(
        &self,
        tx: &mut Tx,
        carrier: VmThreadId,
        continuation: ContinuationId,
    ) -> StepResult {
        self.pre_mount_snapshot(tx, continuation)?;
        self.swap_in(tx, carrier, continuation);
        Ok(())
    }

    /// The rest of `yieldContinuation`, as a concurrent collector sees it.
    async fn yield_stepwise(
        &self,
        me: &mut Actor,
        continuation: ContinuationId,
        leaving: Leaving,
        complete: impl Fn(&mut Tx) + Sync,
    ) {
        // No CAS: upstream relies on nobody else changing the word while it is fully mounted.
        let state = self.continuations.states.at(continuation);
        me.call(async |me| {
            let seen = state.load(me).await;
            state.store(me, seen.with_mount(Mount::Unmounted)).await;
        })
        .await;
        me.atomic("completes an unmount", |tx| {
            match leaving {
                Leaving::Ends => say!(tx, "frees the J9VMContinuation of {continuation}"),
                _ => say!(tx, "runs the post-unmount barrier on {continuation}"),
            }
            complete(tx);
            self.access.let_go(tx);
            Ok(())
        })
        .await;
    }

    fn swap_in(&self, tx: &mut Tx, carrier: VmThreadId, continuation: ContinuationId) {
        say!(tx, "mounts {continuation}, which now holds {carrier}'s stack");
        self.swap_stacks(tx, carrier, continuation);
        tx.set(self.continuations.current.at(carrier), Some(continuation));
        tx.modify(self.continuations.states.at(continuation), |state| {
            *state = (state.with_life(Life::Started)).with_mount(Mount::Mounted(carrier));
        });
    }

    fn swap_out(
        &self,
        tx: &mut Tx,
        carrier: VmThreadId,
        continuation: ContinuationId,
        leaving: Leaving,
    ) {
        if leaving == Leaving::Ends {
            say!(tx, "unmounts {continuation}, which has ended");
            let state = self.continuations.states.at(continuation);
            tx.modify(state, |state| state.life = Life::Finished);
        } else {
            say!(tx, "unmounts {continuation}, which takes its frames along");
        }
        tx.set(self.continuations.current.at(carrier), None);
        self.swap_stacks(tx, carrier, continuation);
    }

    fn free_or_post_unmount(&self, tx: &mut Tx, continuation: ContinuationId, leaving: Leaving) {
        if leaving != Leaving::Ends {
            return self.post_unmount(tx, continuation);
        }
        self.forget_walk_flag(tx, continuation);
        self.continuations.free_native(tx, continuation);
        // A collection of one pause does the same with a finished continuation as without it.
        // Sweeping it now saves the states that differ only in its age and its link.
        if self.gc.collector != Collector::Metronome && !self.gc.may_scan_concurrently(tx) {
            self.continuations.lists.remove(tx, continuation);
            tx.set(self.heap.spaces.at(Heap::object_of(continuation)), None);
        }
    }

    /// `JVM_VirtualThreadMountEnd`, after the exchange of stacks.
    async fn join_live_list(&self, me: &mut Actor, mutator: Mutator, continuation: ContinuationId) {
        if self.keeps_live(continuation) {
            self.step(me, mutator, "ends a first mount", |tx| {
                say!(tx, "adds {continuation} to liveVirtualThreadList");
                tx.set(self.continuations.lists.is_live.at(continuation), true);
                Ok(())
            })
            .await;
        }
    }

    /// `JVM_VirtualThreadUnmountBegin`, before the exchange of stacks.
    async fn leave_live_list(
        &self,
        me: &mut Actor,
        mutator: Mutator,
        continuation: ContinuationId,
    ) {
        if self.keeps_live(continuation) {
            self.step(me, mutator, "begins a last unmount", |tx| {
                say!(tx, "takes {continuation} off liveVirtualThreadList");
                tx.set(self.continuations.lists.is_live.at(continuation), false);
                Ok(())
            })
            .await;
        }
    }

    fn keeps_live(&self, continuation: ContinuationId) -> bool {
        self.reclaimer.needs_live_list && self.roster.has_virtual_thread(continuation)
    }
}
