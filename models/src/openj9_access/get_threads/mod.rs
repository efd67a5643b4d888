//! `Thread.getThreads`, in `runtime/jcl/common/thread.cpp`: lists the threads under exclusive
//! access, and allocates an array for them.

use crate::kernel::{Assembly, Module, Spec};
use crate::openj9_access::OpenJ9Access;
use crate::openj9_access::core::VmThread;
use crate::openj9_access::vm_access::{Collector, Shortage, VmAccess};
use crate::protocol;
use crate::runtime::InputError;
use crate::workload::Operation;

protocol! {
    /// When `Thread.getThreads` allocates its result.
    enum Allocation for "get_threads", today AfterRelease {
        /// While it still has exclusive access, as until October 2022.
        UnderExclusive = "before-pr-16180",
        /// Once it has released exclusive access (2d9d709363).
        AfterRelease = "pr-16180",
    }
}

/// The module behind `get threads`.
pub struct GetThreads;

impl Module<OpenJ9Access> for GetThreads {
    fn describe(&self, spec: &mut Spec<OpenJ9Access>) {
        let description = "List the threads under exclusive access, and allocate in a full heap.";
        spec.operation(Operation::new("get threads", description, |_| Ok(Self)));
        spec.protocol::<Allocation>().sees_inside([]);
        spec.needs::<dyn VmAccess>().needs::<dyn Collector>();
    }

    fn install(&self, vm: &mut Assembly<OpenJ9Access>) -> Result<(), InputError> {
        let allocation = vm.revision::<Allocation>();
        vm.perform(async move |me, on, _: &Self| {
            let (access, gc) = (on.vm.get::<dyn VmAccess>(), on.vm.get::<dyn Collector>());
            let current = VmThread::of(on);
            access.acquire_exclusive(me, current).await;
            if allocation.follow(me) == Allocation::UnderExclusive {
                gc.allocate(me, current, Shortage::Collects).await;
                return access.release_exclusive(me, current).await;
            }
            access.release_exclusive(me, current).await;
            gc.allocate(me, current, Shortage::Collects).await;
        });
        Ok(())
    }
}
