//! Transitions in JDK 25.
//!
//! Upstream's waits on both sides are timed, so that a missed notification only delays them. They
//! are plain waits for their conditions here.

use super::Transitions;
use crate::hotspot::{Assembly, Running};
use crate::kernel::slot;
use crate::workload::{ThreadId, ThreadKind};
use vmrace_sim::sync::Monitor;
use vmrace_sim::{Actor, ActorId, Cell, Cells, ModelBuilder, Retry, View, Witness, say};

/// The cells that every revision of the protocol works on: `vm.get::<Flags>()`.
#[derive(Clone, Copy)]
pub struct Flags {
    /// What a pause finds as a carrier's current thread. It is a ghost, whose stores show at once,
    /// because a carrier fences when it stops for a pause and the model's pauses have no such step.
    pub current_thread: Cells<ThreadId, Option<ThreadId>>,
    /// A flag upstream. It names the carrier's actor so that a deadlock can show its cycle.
    pub in_transition: Cells<ThreadId, Option<ActorId>>,
    /// Written under `lock`, and read without it.
    pub disable_count: Cell<usize>,
    /// `JvmtiVTMSTransition_lock`.
    pub lock: Monitor,
}

impl Flags {
    pub(super) fn new(model: &mut ModelBuilder) -> Self {
        Self {
            current_thread: model.ghost_cells("current thread", |_| None),
            in_transition: model.cells("in transition", |_| None),
            disable_count: model.cell("disable count", 0),
            lock: Monitor::new(model, "transition lock"),
        }
    }
}

pub struct Today {
    flags: Flags,
    carriers: Vec<ThreadId>,
    backed_off: Witness,
}

impl Today {
    pub fn new(flags: Flags, vm: &mut Assembly) -> Self {
        let carriers = vm.workload.threads_of(ThreadKind::Carrier).map(|it| it.id).collect();
        Self { flags, carriers, backed_off: vm.model.witness("transition-backed-off") }
    }
}

#[slot]
impl Transitions for Today {
    async fn start(&self, me: &mut Actor, on: Running<'_>) {
        let (in_transition, count) =
            (self.flags.in_transition.at(on.carrier), self.flags.disable_count);
        me.retry(async |me| {
            in_transition.store(me, Some(me.id())).await;
            on.vm.get::<dyn Transitions>().carrier_fence(me).await;
            if count.load(me).await == 0 {
                return Retry::Done(());
            }
            in_transition.store(me, None).await;
            me.unfenced("waits for transitions to be enabled", |tx| {
                tx.reach(self.backed_off);
                tx.require(tx.get(count) == 0, "the disablers to finish")
            })
            .await;
            Retry::Again
        })
        .await;
    }

    async fn carrier_fence(&self, me: &mut Actor) {
        me.fence().await;
    }

    async fn end(&self, me: &mut Actor, on: Running<'_>) {
        self.flags.in_transition.at(on.carrier).store_release(me, None).await;
    }

    async fn disable_all(&self, me: &mut Actor, on: Running<'_>) {
        let Flags { lock, disable_count, in_transition, .. } = self.flags;
        me.call(async |me| {
            lock.enter(me).await;
            let count = disable_count.load(me).await;
            disable_count.store(me, count + 1).await;
            on.vm.get::<dyn Transitions>().disabler_fence(me).await;
            lock.exit(me).await;
        })
        .await;
        for &carrier in &self.carriers {
            let wait = me.unfenced("waits for a carrier", |tx| {
                say!(tx, "sees {carrier} outside a transition");
                tx.require_free(tx.get(in_transition.at(carrier)), "a transition to end")
            });
            wait.acquire().await;
        }
    }

    async fn disabler_fence(&self, me: &mut Actor) {
        me.fence().await;
    }

    async fn enable_all(&self, me: &mut Actor, _: Running<'_>) {
        let Flags { lock, disable_count, .. } = self.flags;
        me.call(async |me| {
            lock.enter(me).await;
            let count = disable_count.load(me).await;
            disable_count.store(me, count.saturating_sub(1)).await;
            lock.exit(me).await;
        })
        .await;
    }

    fn current_thread(&self, view: &View, carrier: ThreadId) -> Option<ThreadId> {
        view.get(self.flags.current_thread.at(carrier))
    }
}
