//! Following scripts on a JVM: on a platform thread, and on a carrier.

use super::{Mounting, Task, ThreadOp};
use crate::kernel::{Jvm, Leaving, Op, Running, Then};
use crate::runtime::Milestone;
use crate::workload::{Follower, Position, Script, ThreadId, Tracked};
use vmrace_sim::{Actor, Flow, Tx};

/// The life of a platform or carrier thread.
pub async fn live<J: Jvm>(me: &mut Actor, on: Running<'_, J>) {
    on.follow(me).await;
    J::after_script(me, on).await;
}

/// Runs virtual threads until all have ended.
pub async fn serve<J: Jvm>(me: &mut Actor, carrier: Running<'_, J>) {
    if carrier.vm.scheduler().is_endless() {
        // It may idle for ever. The threads that it carries are tasks, and are judged as such.
        me.as_daemon(async |me| take_turns(me, carrier).await).await;
    } else {
        take_turns(me, carrier).await;
    }
}

async fn take_turns<J: Jvm>(me: &mut Actor, carrier: Running<'_, J>) {
    let mounting = carrier.vm.get::<dyn Mounting<J>>();
    me.repeat(None, async |me, mounted: Option<Task>| {
        let Some(task) = mounted else {
            let Some(task) = mounting.mount(me, carrier).await else { return Flow::Break(()) };
            me.emit(|| Milestone::Mounted { carrier: carrier.thread, thread: task.thread });
            return Flow::Continue(Some(task));
        };
        let on = carrier.carrying(task.thread);
        match on.advance(me, task.position).await {
            Flow::Continue(position) => Flow::Continue(Some(Task { position, ..task })),
            Flow::Break(leaving) => {
                mounting.unmount(me, on, leaving).await;
                me.emit(|| Milestone::Unmounted {
                    thread: task.thread,
                    instruction: on.script().instruction_at(task.position).cloned(),
                });
                if let (Leaving::Parks(_), Some(fields)) = (leaving, on.vm.scheduler().fields()) {
                    fields.after_yield(me, carrier, task.thread).await;
                }
                Flow::Continue(None)
            }
        }
    })
    .await;
}

impl<J: Jvm> Follower for Running<'_, J> {
    type Op = Op;
    const PICKS: &'static str = J::PICKS;

    fn thread(&self) -> ThreadId {
        self.thread
    }

    fn script(&self) -> &Script<Op> {
        Running::script(*self)
    }

    fn tracked(&self) -> &Tracked {
        &self.vm.tracked
    }

    async fn perform(&self, me: &mut Actor, op: &Op, at: Position) -> Then {
        // It need never end, and the operations of the threads that it runs tell how far it got.
        if op.get() == Some(&ThreadOp::Serve) {
            me.uses(self.tracked().at(self.thread, at));
        }
        let then = self.vm.handlers[&op.kind].perform(me, *self, op).await;
        if then == Then::GoOn {
            me.emit(|| Milestone::Performed {
                thread: self.thread,
                instruction: self.script().instruction_at(at).expect("it ran").clone(),
            });
        }
        then
    }

    async fn before_statement(&self, me: &mut Actor) {
        J::before_statement(me, *self).await;
    }

    fn say_picked(tx: &mut Tx, alternative: Position) {
        J::say_picked(tx, alternative);
    }

    fn finish_round(&self, me: &mut Actor) {
        if self.is_carried() { me.progress(self.thread) } else { me.progress(me.id()) }
    }
}
