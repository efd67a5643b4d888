//! Carriers: mounting a virtual thread, running it, and unmounting it.

use super::stacks::Running;
use super::transitions::Transitions;
use super::vm::Vm;
use crate::scheduler::{Leaving, Task};
use crate::workload::ThreadId;
use vmrace_sim::{Actor, Flow, StepResult, Tx, note, say};

impl Vm {
    /// Runs virtual threads until none is left.
    pub async fn serve(&self, me: &mut Actor, carrier: ThreadId) {
        me.repeat((), async |me, ()| {
            let turn = me.call(async |me| self.run_next(me, carrier).await).await;
            let Some((thread, leaving)) = turn else {
                return Flow::Break(());
            };
            self.unmount(me, Running::on(carrier, thread), leaving).await;
            Flow::Continue(())
        })
        .await;
    }

    async fn run_next(&self, me: &mut Actor, carrier: ThreadId) -> Option<(ThreadId, Leaving)> {
        let task = self.mount(me, carrier).await?;
        let on = Running::on(carrier, task.continuation);
        Some((on.thread, self.run_virtual_thread(me, on, task.position).await))
    }

    /// Only heap walks and handshakes can tell the parts of a mount or an unmount apart.
    fn mounts_in_one_step(&self) -> bool {
        self.heap_walks.is_none() && self.handshakes.is_none()
    }

    fn transitions(&self) -> Option<&Transitions> {
        self.heap_walks.as_ref().map(|walks| &walks.transitions)
    }

    async fn mount(&self, me: &mut Actor, carrier: ThreadId) -> Option<Task<ThreadId>> {
        let take = me.atomic("looks for a virtual thread", |tx| {
            let task = self.scheduler.take(tx)?;
            match task {
                Some(task) if self.mounts_in_one_step() => {
                    self.enter_continuation(tx, Running::on(carrier, task.continuation))?;
                }
                Some(task) => say!(tx, "takes {} from the run queue", task.continuation),
                None => say!(tx, "finds no virtual thread left"),
            }
            Ok(task)
        });
        let task = take.await?;
        if !self.mounts_in_one_step() {
            self.mount_stepwise(me, Running::on(carrier, task.continuation)).await;
        }
        Some(task)
    }

    async fn mount_stepwise(&self, me: &mut Actor, on: Running) {
        if let Some(transitions) = self.transitions() {
            transitions.start(me, on.java_thread).await;
            transitions.set_current_thread(me, on.java_thread, Some(on.thread)).await;
        }
        self.run_java(me, on, "enters a continuation", |tx| self.enter_continuation(tx, on)).await;
        if let Some(transitions) = self.transitions() {
            transitions.end(me, on.java_thread).await;
        }
    }

    async fn unmount(&self, me: &mut Actor, on: Running, leaving: Leaving) {
        let leave = |tx: &mut Tx| self.leave_continuation(tx, on);
        let put_back = |tx: &mut Tx| self.put_back(tx, on.thread, leaving);
        if self.mounts_in_one_step() {
            let both = |tx: &mut Tx| leave(tx).and_then(|()| put_back(tx));
            return self.run_java(me, on, "unmounts", both).await;
        }
        if let Some(transitions) = self.transitions() {
            transitions.start(me, on.java_thread).await;
        }
        self.run_java(me, on, "leaves a continuation", leave).await;
        if let Some(transitions) = self.transitions() {
            transitions.set_current_thread(me, on.java_thread, None).await;
            transitions.end(me, on.java_thread).await;
        }
        me.atomic("returns to the scheduler", put_back).await;
    }

    /// `enterSpecial`.
    fn enter_continuation(&self, tx: &mut Tx, on: Running) -> StepResult {
        say!(tx, "mounts {}", on.thread);
        tx.set(self.stacks.entered.at(on.java_thread), Some(on.thread));
        self.thaw(tx, on.thread);
        Ok(())
    }

    /// `doYield`, or the return from `enterSpecial`.
    fn leave_continuation(&self, tx: &mut Tx, on: Running) -> StepResult {
        say!(tx, "unmounts {}", on.thread);
        self.freeze(tx, on.thread);
        tx.set(self.stacks.entered.at(on.java_thread), None);
        Ok(())
    }

    fn put_back(&self, tx: &mut Tx, thread: ThreadId, leaving: Leaving) -> StepResult {
        match leaving {
            Leaving::Yields(_) => note!(tx, "{thread} has yielded"),
            Leaving::Awaits(signal, _) => note!(tx, "{thread} has parked to await {signal}"),
            Leaving::Ends => {
                note!(tx, "{thread} will never run again");
                self.virtual_threads.abandon(tx, thread);
            }
        }
        self.scheduler.put_back(tx, thread, leaving);
        Ok(())
    }
}
