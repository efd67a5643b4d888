//! Carriers: mounting a virtual thread, running it, and unmounting it.

use super::scheduler::{Leave, Task};
use super::stacks::Running;
use super::transitions::Transitions;
use super::vm::Vm;
use crate::workload::ThreadId;
use vmrace_sim::{Actor, Flow, StepResult, Tx, note};

impl Vm {
    /// Runs virtual threads until none is left.
    pub async fn serve(&self, me: &mut Actor, carrier: ThreadId) {
        me.repeat((), async |me, ()| {
            let turn = me.call(async |me| self.run_next(me, carrier).await).await;
            let Some((task, leave)) = turn else {
                return Flow::Break(());
            };
            self.unmount(me, carrier, task, leave).await;
            Flow::Continue(())
        })
        .await;
    }

    async fn run_next(&self, me: &mut Actor, carrier: ThreadId) -> Option<(Task, Leave)> {
        let task = me.call(async |me| self.mount(me, carrier).await).await?;
        let (leave, position) = self
            .run_virtual_thread(me, task.on(carrier), task.position)
            .await;
        Some((Task { position, ..task }, leave))
    }

    /// Only heap walks and handshakes can tell the parts of a mount or an unmount apart.
    fn mounts_in_one_step(&self) -> bool {
        self.heap_walks.is_none() && self.handshakes.is_none()
    }

    fn transitions(&self) -> Option<&Transitions> {
        self.heap_walks.as_ref().map(|walks| &walks.transitions)
    }

    async fn mount(&self, me: &mut Actor, carrier: ThreadId) -> Option<Task> {
        if self.mounts_in_one_step() {
            let step = me.atomic("looks for a virtual thread", |tx| {
                let task = self.scheduler.take(tx)?;
                task.map(|task| self.enter_continuation(tx, task.on(carrier)))
                    .transpose()?;
                Ok(task)
            });
            return step.await;
        }
        let task = me
            .atomic("looks for a virtual thread", |tx| self.scheduler.take(tx))
            .await?;
        let on = task.on(carrier);
        if let Some(transitions) = self.transitions() {
            transitions.start(me, carrier).await;
            transitions
                .set_current_thread(me, carrier, Some(task.thread))
                .await;
        }
        self.run_java(me, on, "enters a continuation", |tx| {
            self.enter_continuation(tx, on)
        })
        .await;
        if let Some(transitions) = self.transitions() {
            transitions.end(me, carrier).await;
        }
        Some(task)
    }

    async fn unmount(&self, me: &mut Actor, carrier: ThreadId, task: Task, leave: Leave) {
        let on = task.on(carrier);
        let give_back = |tx: &mut Tx| {
            self.scheduler.give_back(tx, task, leave);
            Ok(())
        };
        if self.mounts_in_one_step() {
            let step = |tx: &mut Tx| self.leave_continuation(tx, on, leave).and(give_back(tx));
            return self.run_java(me, on, "unmounts", step).await;
        }
        if let Some(transitions) = self.transitions() {
            transitions.start(me, carrier).await;
        }
        self.run_java(me, on, "leaves a continuation", |tx| {
            self.leave_continuation(tx, on, leave)
        })
        .await;
        if let Some(transitions) = self.transitions() {
            transitions.set_current_thread(me, carrier, None).await;
            transitions.end(me, carrier).await;
        }
        me.atomic("gives the thread back to the scheduler", give_back)
            .await;
    }

    /// `enterSpecial`.
    fn enter_continuation(&self, tx: &mut Tx, on: Running) -> StepResult {
        note!(tx, "mounts {}", on.thread);
        tx.set(self.stacks.entered.at(on.java_thread), Some(on.thread));
        self.thaw(tx, on.thread);
        Ok(())
    }

    /// `doYield`, or the return from `enterSpecial`.
    fn leave_continuation(&self, tx: &mut Tx, on: Running, leave: Leave) -> StepResult {
        note!(tx, "{} {leave}", on.thread);
        self.freeze(tx, on.thread);
        tx.set(self.stacks.entered.at(on.java_thread), None);
        Ok(())
    }
}

impl Task {
    fn on(self, carrier: ThreadId) -> Running {
        Running {
            thread: self.thread,
            java_thread: carrier,
        }
    }
}
