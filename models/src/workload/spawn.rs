//! Running each thread of a workload as an actor, for models in which a thread is just that.

use super::{Next, Script, Thread, ThreadId, Tracked, Workload};
use std::sync::Arc;
use vmrace_sim::{Actor, ActorId, Flow, ModelBuilder};

impl<Op: Send + Sync + 'static> Workload<Op> {
    /// Makes each thread an actor that follows its script, and has `perform` carry out each
    /// operation. The actors are returned in the order of their threads' ids.
    ///
    /// A VM whose carriers take turns at virtual threads keeps their positions in cells instead.
    pub fn spawn(
        self,
        model: &mut ModelBuilder,
        perform: impl AsyncFn(&mut Actor, ThreadId, &Op) + Send + Sync + 'static,
    ) -> Vec<ActorId> {
        let shared = Arc::new((self.track(model), self, perform));
        let spawn = |thread: Thread<'_, Op>| {
            let (shared, id) = (Arc::clone(&shared), thread.id);
            model.actor(thread.name, async move |me| {
                let (tracked, workload, perform) = &*shared;
                follow(me, id, &workload.group_of(id).script, tracked, perform).await;
            })
        };
        shared.1.threads().map(spawn).collect()
    }
}

async fn follow<Op: Sync>(
    me: &mut Actor,
    thread: ThreadId,
    script: &Script<Op>,
    tracked: &Tracked,
    perform: &(impl AsyncFn(&mut Actor, ThreadId, &Op) + Sync),
) {
    me.repeat(script.start(), async |me, position| match script.at(position) {
        Next::Run(op, then) => {
            me.begins(tracked.at(thread, position));
            perform(me, thread, op).await;
            me.uses(tracked.at(thread, position));
            Flow::Continue(then)
        }
        Next::Choose(alternatives) => {
            let choice = me.ghost("picks what to do next", |tx| tx.choose(alternatives));
            Flow::Continue(choice.fair().await)
        }
        Next::End => Flow::Break(()),
    })
    .await;
}
