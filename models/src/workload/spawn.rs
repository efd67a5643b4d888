//! Running each thread of a workload as an actor, for models in which a thread is just that.

use super::{Follower, Position, Script, Then, Thread, ThreadId, Tracked, Workload};
use std::sync::Arc;
use vmrace_sim::{Actor, ActorId, ModelBuilder};

impl<Op: Send + Sync + 'static> Workload<Op> {
    /// Makes each thread an actor that follows its script, and has `perform` carry out each
    /// operation. The actors are returned in the order of their threads' ids.
    ///
    /// A VM whose carriers take turns at virtual threads is a [`Jvm`](crate::kernel::Jvm) instead.
    pub fn spawn(
        self,
        model: &mut ModelBuilder,
        perform: impl AsyncFn(&mut Actor, ThreadId, &Op) + Send + Sync + 'static,
    ) -> Vec<ActorId> {
        let shared = Arc::new(Shared { tracked: self.track(model), workload: self, perform });
        let spawn = |thread: Thread<'_, Op>| {
            let spawned = Spawned { shared: Arc::clone(&shared), thread: thread.id };
            model.actor(thread.name, async move |me| spawned.follow(me).await)
        };
        shared.workload.threads().map(spawn).collect()
    }
}

struct Shared<Op, F> {
    workload: Workload<Op>,
    tracked: Tracked,
    perform: F,
}

struct Spawned<Op, F> {
    shared: Arc<Shared<Op, F>>,
    thread: ThreadId,
}

impl<Op: Send + Sync, F: AsyncFn(&mut Actor, ThreadId, &Op) + Send + Sync> Follower
    for Spawned<Op, F>
{
    type Op = Op;
    const PICKS: &str = "picks what to do next";

    fn thread(&self) -> ThreadId {
        self.thread
    }

    fn script(&self) -> &Script<Op> {
        &self.shared.workload.group_of(self.thread).script
    }

    fn tracked(&self) -> &Tracked {
        &self.shared.tracked
    }

    async fn perform(&self, me: &mut Actor, op: &Op, _: Position) -> Then {
        (self.shared.perform)(me, self.thread, op).await;
        Then::GoOn
    }
}
