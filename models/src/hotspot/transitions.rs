//! Holding other threads still for a heap walk: the mount-transition disabler
//! (`JvmtiVTMSTransitionDisabler`, later `MountUnmountDisabler`) and the escape barrier.
//!
//! Upstream's waits on both sides of the disabler are timed, so that a missed notification only
//! delays them. They are plain waits for their conditions here.

use super::operations::Op;
use super::revisions::TransitionFences;
use crate::runtime::Revisions;
use crate::workload::{ThreadId, ThreadKind, Workload};
use vmrace_sim::sync::Monitor;
use vmrace_sim::{
    Actor, ActorId, Cell, Cells, ModelBuilder, Retry, StepResult, Tx, View, Witness, say,
};

pub struct Transitions {
    pub carriers: Vec<ThreadId>,
    fences: TransitionFences,
    /// The virtual thread that `Thread.currentThread()` answers on a carrier.
    current_thread: Cells<ThreadId, Option<ThreadId>>,
    /// A flag upstream. It names the carrier's actor so that a deadlock can show its cycle.
    in_transition: Cells<ThreadId, Option<ActorId>>,
    /// Written under `lock`, and read without it.
    disable_count: Cell<usize>,
    lock: Monitor,
    backed_off: Witness,
}

impl Transitions {
    pub fn new(workload: &Workload<Op>, revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            carriers: workload.threads_of(ThreadKind::Carrier).map(|it| it.id).collect(),
            fences: revisions.get(),
            current_thread: model.ghost_cells("current thread", |_| None),
            in_transition: model.cells("in transition", |_| None),
            disable_count: model.cell("disable count", 0),
            lock: Monitor::new(model, "transition lock"),
            backed_off: model.witness("transition-backed-off"),
        }
    }

    pub async fn start(&self, me: &mut Actor, carrier: ThreadId) {
        let in_transition = self.in_transition.at(carrier);
        me.retry(async |me| {
            in_transition.store(me, Some(me.id())).await;
            if self.fences != TransitionFences::NoCarrierFence {
                me.fence().await;
            }
            if self.disable_count.load(me).await == 0 {
                return Retry::Done(());
            }
            in_transition.store(me, None).await;
            me.ghost("waits for transitions to be enabled", |tx| {
                tx.reach(self.backed_off);
                tx.require(tx.get(self.disable_count) == 0, "the disablers to finish")
            })
            .await;
            Retry::Again
        })
        .await;
    }

    pub async fn end(&self, me: &mut Actor, carrier: ThreadId) {
        self.in_transition.at(carrier).store_release(me, None).await;
    }

    pub async fn set_current_thread(
        &self,
        me: &mut Actor,
        carrier: ThreadId,
        to: Option<ThreadId>,
    ) {
        self.current_thread.at(carrier).store(me, to).await;
    }

    pub fn current_thread(&self, view: &View, carrier: ThreadId) -> Option<ThreadId> {
        view.get(self.current_thread.at(carrier))
    }

    /// Returns once no carrier is in a transition, and none can start one.
    pub async fn disable_all(&self, me: &mut Actor) {
        me.call(async |me| {
            self.lock.enter(me).await;
            let count = self.disable_count.load(me).await;
            self.disable_count.store(me, count + 1).await;
            if self.fences != TransitionFences::NoDisablerFence {
                me.fence().await;
            }
            self.lock.exit(me).await;
        })
        .await;
        for &carrier in &self.carriers {
            me.ghost("waits for a carrier", |tx| {
                say!(tx, "sees {carrier} outside a transition");
                tx.require_free(tx.get(self.in_transition.at(carrier)), "a transition to end")
            })
            .await;
        }
    }

    pub async fn enable_all(&self, me: &mut Actor) {
        me.call(async |me| {
            self.lock.enter(me).await;
            let count = self.disable_count.load(me).await;
            self.disable_count.store(me, count.saturating_sub(1)).await;
            self.lock.exit(me).await;
        })
        .await;
    }
}

/// Stops every other thread at its next poll, while objects that the compiler had replaced by
/// scalars are put on the heap.
pub struct EscapeBarrier {
    raised_by: Cell<Option<ActorId>>,
}

impl EscapeBarrier {
    pub fn new(model: &mut ModelBuilder) -> Self {
        Self { raised_by: model.cell("escape barrier", None) }
    }

    pub async fn raise(&self, me: &mut Actor) {
        me.atomic("raises the escape barrier", |tx| {
            self.poll(tx)?;
            tx.set(self.raised_by, Some(tx.actor()));
            Ok(())
        })
        .await;
    }

    pub async fn lower(&self, me: &mut Actor) {
        me.atomic("lowers the escape barrier", |tx| {
            tx.set(self.raised_by, None);
            Ok(())
        })
        .await;
    }

    pub fn poll(&self, tx: &mut Tx) -> StepResult {
        tx.require_free(tx.get(self.raised_by), "the escape barrier to be lowered")
    }
}
