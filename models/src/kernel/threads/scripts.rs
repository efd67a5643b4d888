//! Following scripts, on a platform thread and on a carrier.

use super::{Leaving, Mounting, Task};
use crate::kernel::{Jvm, Running, Then};
use crate::runtime::Milestone;
use crate::workload::{Next, Position};
use vmrace_sim::{Actor, Flow};

/// The life of a platform or carrier thread.
pub async fn live<J: Jvm>(me: &mut Actor, on: Running<'_, J>) {
    me.repeat(on.script().start(), async |me, position| match advance(me, on, position).await {
        Flow::Continue(next) => Flow::Continue(next),
        Flow::Break(Leaving::Ends) => Flow::Break(()),
        Flow::Break(leaving) => panic!("only a virtual thread can unmount, but got {leaving:?}"),
    })
    .await;
    J::after_script(me, on).await;
}

/// Runs virtual threads until all have ended.
pub async fn serve<J: Jvm>(me: &mut Actor, carrier: Running<'_, J>) {
    let mounting = carrier.vm.get::<dyn Mounting<J>>();
    me.repeat(None, async |me, mounted: Option<Task>| {
        let Some(task) = mounted else {
            let Some(task) = mounting.mount(me, carrier).await else { return Flow::Break(()) };
            me.emit(|| Milestone::Mounted { carrier: carrier.thread, thread: task.thread });
            return Flow::Continue(Some(task));
        };
        let on = carrier.carrying(task.thread);
        match advance(me, on, task.position).await {
            Flow::Continue(position) => Flow::Continue(Some(Task { position, ..task })),
            Flow::Break(leaving) => {
                mounting.unmount(me, on, leaving).await;
                me.emit(|| Milestone::Unmounted {
                    thread: task.thread,
                    instruction: on.script().instruction_at(task.position).cloned(),
                });
                Flow::Continue(None)
            }
        }
    })
    .await;
}

/// Runs the statement at `position`.
async fn advance<J: Jvm>(
    me: &mut Actor,
    on: Running<'_, J>,
    position: Position,
) -> Flow<Position, Leaving> {
    J::before_statement(me, on).await;
    let (op, next) = match on.script().at(position) {
        Next::Run(op, next) => (op, next),
        Next::Choose(alternatives) => {
            let pick = me.ghost(J::PICKS, |tx| {
                tx.choose(alternatives).inspect(|&alternative| J::say_picked(tx, alternative))
            });
            return Flow::Continue(pick.fair().await);
        }
        Next::End => return Flow::Break(Leaving::Ends),
    };
    Flow::Break(match on.vm.handlers[&op.kind].perform(me, on, op).await {
        Then::GoOn => {
            me.emit(|| Milestone::Performed {
                thread: on.thread,
                instruction: on.script().instruction_at(position).expect("it ran").clone(),
            });
            return Flow::Continue(next);
        }
        Then::Yield => Leaving::Yields(next),
        Then::Await(signal) => Leaving::Awaits(signal, next),
        Then::Park => Leaving::Parks(next),
        Then::ParkAndRetry => Leaving::Parks(position),
        Then::End => Leaving::Ends,
    })
}
