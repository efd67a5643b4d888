//! The shipped implementation: its revisions, and which function stands behind each entry point.

use super::{
    Collector, FastAcquire, GcHalts, HandOff, InspectorWait, NativeBarrier, NativeOrdering,
    Shortage, VmAccess,
};
use crate::kernel::slot;
use crate::openj9_access::core::VmThread;
use crate::openj9_access::core::flags::Flag;
use crate::runtime::{Chosen, Revisions};
use vmrace_sim::{Actor, ModelBuilder, Witness};

#[derive(Clone, Copy)]
pub struct Shipped {
    pub native_barrier: Chosen<NativeBarrier>,
    pub native_ordering: Chosen<NativeOrdering>,
    pub hand_off: Chosen<HandOff>,
    pub gc_halts: Chosen<GcHalts>,
    pub fast_acquire: Chosen<FastAcquire>,
    pub inspector_wait: Chosen<InspectorWait>,
    pub witnesses: Witnesses,
}

/// The situations that make a pass worth having.
#[derive(Clone, Copy)]
pub struct Witnesses {
    pub early_response: Witness,
    pub hand_off: Witness,
    pub native_not_counted: Witness,
    pub halted_on_return: Witness,
    pub unsafe_release: Witness,
    pub inspector_waits: Witness,
    pub inspection_cancelled: Witness,
    pub backs_off_while_inspected: Witness,
    pub collects_while_inspected: Witness,
}

impl Shipped {
    pub fn new(revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            native_barrier: revisions.chosen(model),
            native_ordering: revisions.chosen(model),
            hand_off: revisions.chosen(model),
            gc_halts: revisions.chosen(model),
            fast_acquire: revisions.chosen(model),
            inspector_wait: revisions.chosen(model),
            witnesses: Witnesses {
                early_response: model.witness("early-response"),
                hand_off: model.witness("hand-off"),
                native_not_counted: model.witness("native-not-counted"),
                halted_on_return: model.witness("halted-on-return"),
                unsafe_release: model.witness("release-away-from-safe-point"),
                inspector_waits: model.witness("inspector-waits"),
                inspection_cancelled: model.witness("inspection-cancelled"),
                backs_off_while_inspected: model.witness("backs-off-while-inspected"),
                collects_while_inspected: model.witness("collects-while-inspected"),
            },
        }
    }
}

#[slot]
impl VmAccess for Shipped {
    async fn acquire(&self, me: &mut Actor, current: VmThread<'_>) {
        self.internal_acquire(me, current).await;
    }

    async fn acquire_with_mask(&self, me: &mut Actor, current: VmThread<'_>, halts: &[Flag]) {
        self.internal_acquire_with_mask(me, current, halts).await;
    }

    async fn acquire_no_mutex(&self, me: &mut Actor, current: VmThread<'_>, halts: &[Flag]) {
        self.internal_acquire_no_mutex(me, current, halts).await;
    }

    async fn release(&self, me: &mut Actor, current: VmThread<'_>) {
        self.internal_release(me, current).await;
    }

    async fn release_no_mutex(&self, me: &mut Actor, current: VmThread<'_>) {
        self.internal_release_no_mutex(me, current).await;
    }

    async fn poll(&self, me: &mut Actor, current: VmThread<'_>) {
        self.check_async_messages(me, current).await;
    }

    async fn exit_to_native(&self, me: &mut Actor, current: VmThread<'_>) {
        self.exit_vm_to_jni(me, current).await;
    }

    async fn enter_from_native(&self, me: &mut Actor, current: VmThread<'_>) {
        self.enter_vm_from_jni(me, current).await;
    }

    async fn acquire_exclusive(&self, me: &mut Actor, current: VmThread<'_>) {
        self.acquire_exclusive_access(me, current).await;
    }

    async fn release_exclusive(&self, me: &mut Actor, current: VmThread<'_>) {
        self.release_exclusive_access(me, current).await;
    }

    async fn acquire_safe_point(&self, me: &mut Actor, current: VmThread<'_>) {
        self.acquire_safe_point_access(me, current).await;
    }

    async fn release_safe_point(&self, me: &mut Actor, current: VmThread<'_>) {
        self.release_safe_point_access(me, current).await;
    }

    async fn halt_for_inspection(
        &self,
        me: &mut Actor,
        current: VmThread<'_>,
        target: VmThread<'_>,
    ) {
        self.halt_thread(me, current, target).await;
    }

    async fn resume_for_inspection(
        &self,
        me: &mut Actor,
        current: VmThread<'_>,
        target: VmThread<'_>,
    ) {
        self.resume_thread(me, current, target).await;
    }
}

#[slot]
impl Collector for Shipped {
    async fn allocate(&self, me: &mut Actor, current: VmThread<'_>, shortage: Shortage) {
        self.allocate_object(me, current, shortage).await;
    }

    async fn collect(&self, me: &mut Actor, current: VmThread<'_>) {
        self.collect_explicitly(me, current).await;
    }
}
