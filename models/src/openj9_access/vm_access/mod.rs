//! VM access itself: `runtime/vm/VMAccess.cpp` and `runtime/oti/VMAccess.hpp`, and what the
//! collector does with it in `mgcalloc.cpp`, `modronapi.cpp` and `JNICriticalRegion.cpp`.

mod exclusive;
mod gc;
mod inspection;
mod native;
mod ordinary;
mod responses;
mod revisions;
mod safe_point;
mod shipped;

pub use revisions::{FastAcquire, GcHalts, HandOff, InspectorWait, NativeBarrier, NativeOrdering};

use self::shipped::Shipped;
use crate::kernel::{Assembly, Module, Spec, slot};
use crate::openj9_access::OpenJ9Access;
use crate::openj9_access::core::VmThread;
use crate::openj9_access::core::flags::Flag;
use crate::runtime::InputError;
use vmrace_sim::Actor;

/// The entry points of `VMAccess.cpp`. `current` is the calling thread.
///
/// They call each other through this trait, as upstream does through `internalVMFunctions`, so a
/// replacement of one takes effect everywhere.
#[slot("vm_access")]
pub trait VmAccess {
    /// `internalAcquireVMAccess`.
    async fn acquire(&self, me: &mut Actor, current: VmThread<'_>);

    /// `internalAcquireVMAccessWithMask`: waits out only the flags in `halts`.
    async fn acquire_with_mask(&self, me: &mut Actor, current: VmThread<'_>, halts: &[Flag]);

    /// `internalAcquireVMAccessNoMutexWithMask`. The caller holds its own monitor.
    async fn acquire_no_mutex(&self, me: &mut Actor, current: VmThread<'_>, halts: &[Flag]);

    /// `internalReleaseVMAccess`.
    async fn release(&self, me: &mut Actor, current: VmThread<'_>);

    /// `internalReleaseVMAccessNoMutex`. The caller holds its own monitor.
    async fn release_no_mutex(&self, me: &mut Actor, current: VmThread<'_>);

    /// `javaCheckAsyncMessages`, which a stack or loop check calls once a halt has been posted.
    async fn poll(&self, me: &mut Actor, current: VmThread<'_>);

    /// `inlineExitVMToJNI`, and `internalExitVMToJNI` when any flag is up.
    async fn exit_to_native(&self, me: &mut Actor, current: VmThread<'_>);

    /// `inlineEnterVMFromJNI`, and `internalEnterVMFromJNI` when any flag is up.
    async fn enter_from_native(&self, me: &mut Actor, current: VmThread<'_>);

    /// `acquireExclusiveVMAccess`. It returns holding the thread list mutex.
    async fn acquire_exclusive(&self, me: &mut Actor, current: VmThread<'_>);

    /// `releaseExclusiveVMAccess`. The thread keeps ordinary access.
    async fn release_exclusive(&self, me: &mut Actor, current: VmThread<'_>);

    /// `acquireSafePointVMAccess`. It returns holding the thread list mutex.
    async fn acquire_safe_point(&self, me: &mut Actor, current: VmThread<'_>);

    /// `releaseSafePointVMAccess`. The thread keeps ordinary access.
    async fn release_safe_point(&self, me: &mut Actor, current: VmThread<'_>);

    /// `haltThreadForInspection`, of another thread.
    async fn halt_for_inspection(
        &self,
        me: &mut Actor,
        current: VmThread<'_>,
        target: VmThread<'_>,
    );

    /// `resumeThreadForInspection`, of another thread.
    async fn resume_for_inspection(
        &self,
        me: &mut Actor,
        current: VmThread<'_>,
        target: VmThread<'_>,
    );
}

/// What allocation and explicit collection do with VM access.
#[slot("gc_halts")]
pub trait Collector {
    /// `J9AllocateObject`, when the heap is full.
    async fn allocate(&self, me: &mut Actor, current: VmThread<'_>, shortage: Shortage);

    /// `j9gc_modron_global_collect_with_overrides`.
    async fn collect(&self, me: &mut Actor, current: VmThread<'_>);
}

/// How an allocation gets its memory once the heap is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// The thread collects.
    Collects,
    /// Another thread won the right to collect, and this one stands aside.
    BacksOff,
}

/// The module that provides [`VmAccess`] and [`Collector`].
pub struct VmAccessModule;

impl Module<OpenJ9Access> for VmAccessModule {
    fn describe(&self, spec: &mut Spec<OpenJ9Access>) {
        spec.protocol::<NativeBarrier>().protocol::<NativeOrdering>().protocol::<HandOff>();
        spec.protocol::<GcHalts>().protocol::<FastAcquire>().protocol::<InspectorWait>();
        spec.provides::<dyn VmAccess>().provides::<dyn Collector>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9Access>) -> Result<(), InputError> {
        let shipped = Shipped::new(vm.revisions, vm.model);
        vm.provide::<dyn VmAccess>(Box::new(shipped));
        vm.provide::<dyn Collector>(Box::new(shipped));
        Ok(())
    }
}

/// The functions in force, with any replacement.
fn access(current: VmThread<'_>) -> &dyn VmAccess {
    current.vm.get::<dyn VmAccess>()
}
