//! OpenJ9's VM access, step by step: `model = "openj9-access"`.
//!
//! The composed VM stops the world in one step. This model follows `VMAccess.cpp` instead, with its
//! flags, monitors and response counters, and checks the guarantees that the one step takes for
//! granted.
//!
//! Several actions share a step only where all but one of them are on data that a held monitor
//! guards, so that no other thread could tell the difference.
//!
//! To try a change to one function, replace it in [`VmAccess`].

pub mod callers;
pub mod core;
pub mod get_threads;
pub mod vm_access;

pub use self::core::VmThread;
pub use vm_access::{
    FastAcquire, GcHalts, HandOff, InspectorWait, NativeBarrier, NativeOrdering, VmAccess,
};

use self::core::{Core, truth};
use crate::kernel::{Jvm, Modules, Plan, Running, Spec};
use crate::runtime::InputError;
use crate::workload::{Position, ThreadKind};
use vmrace_sim::{Actor, Tx, readable, say};

/// The runtime behind `model = "openj9-access"`.
#[derive(Clone)]
pub struct OpenJ9Access(Modules<Self>);

impl Default for OpenJ9Access {
    fn default() -> Self {
        Self(
            Modules::default()
                .with(vm_access::VmAccessModule)
                .with(callers::Callers)
                .with(get_threads::GetThreads),
        )
    }
}

impl Jvm for OpenJ9Access {
    const NAME: &str = "openj9-access";
    const DESCRIPTION: &str =
        "OpenJ9's VM access step by step: exclusive access, safe points, inspection, native calls.";
    const PICKS: &str = "goes on at";

    type Core = Core;
    type Hooks = ();

    fn modules(&self) -> &Modules<Self> {
        &self.0
    }

    fn modules_mut(&mut self) -> &mut Modules<Self> {
        &mut self.0
    }

    fn describe(spec: &mut Spec<Self>) {
        spec.thread_kinds(&[ThreadKind::Platform]).needs::<dyn VmAccess>();
        truth::PROPERTIES.into_iter().fold(spec, Spec::property);
    }

    fn core(plan: &mut Plan<Self>) -> Result<Core, InputError> {
        let core = Core::new(plan.model);
        // A workload that ends can only keep a request waiting by deadlocking.
        if plan.workload.is_endless() {
            core.truth.expect_grants(plan.model);
        }
        // Requesters go round the ring in its order.
        plan.workload.groups().iter().for_each(|group| plan.tell_apart(group.id));
        Ok(core)
    }

    /// A thread starts with VM access, and runs Java code around each operation.
    async fn before_statement(me: &mut Actor, on: Running<'_, Self>) {
        on.vm.truth.run_java(me, on.thread).await;
    }

    async fn after_script(me: &mut Actor, on: Running<'_, Self>) {
        on.vm.get::<dyn VmAccess>().release(me, VmThread::of(on)).await;
    }

    fn say_picked(tx: &mut Tx, alternative: Position) {
        say!(tx, "{}: {}", Self::PICKS, readable(&alternative));
    }
}
