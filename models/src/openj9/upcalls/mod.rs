//! The stubs through which native code calls Java, and their mutex against exclusive VM access.
//!
//! Upstream: `allocateUpcallThunkMemory` in `runtime/vm/UpcallThunkMem.cpp`, and `freeUpcallStub0`
//! in `runtime/jcl/common/jdk_internal_foreign_abi_UpcallStubs.cpp`.

use crate::kernel::{Assembly, Module, Running, Spec, Window};
use crate::openj9::core::OpenJ9;
use crate::protocol;
use crate::runtime::{Chosen, InputError};
use crate::workload::Operation;
use vmrace_sim::sync::Monitor;
use vmrace_sim::{Actor, Witness};

protocol! {
    /// When the thread that frees an upcall stub enters the VM, to delete its global reference.
    pub enum UpcallCleanup for "upcall_cleanup", today AfterUnlocking {
        /// While it holds `thunkHeapListMutex` (ee06cbfcce).
        UnderMutex = "under-mutex",
        /// Once it has unlocked that (d093d2b510).
        AfterUnlocking = "pr-24511",
    }
}

/// The module behind `upcall stub`.
pub struct Upcalls;

struct UpcallStub;

#[derive(Clone, Copy)]
struct Thunks {
    cleanup: Chosen<UpcallCleanup>,
    mutex: Monitor,
    contended: Witness,
}

impl Module<OpenJ9> for Upcalls {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        let description = "Allocate a stub for calls from native code, and free it again.";
        spec.operation(Operation::new("upcall stub", description, |_| Ok(UpcallStub)));
        // A holder of VM access waits here for a thread that a request for a pause keeps out.
        spec.protocol::<UpcallCleanup>().sees_inside([Window::PAUSE]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let thunks = Thunks {
            cleanup: vm.revision(),
            mutex: Monitor::new(vm.model, "thunkHeapListMutex"),
            contended: vm.model.witness("thunk-mutex-awaited-with-access"),
        };
        vm.perform(async move |me, on, _: &UpcallStub| {
            thunks.allocate(me, on).await;
            thunks.free(me, on).await;
        });
        Ok(())
    }
}

impl Thunks {
    /// Blocking on the mutex does not give up VM access.
    async fn allocate(self, me: &mut Actor, on: Running<'_, OpenJ9>) {
        on.step(me, "asks for an upcall stub, with VM access", |tx| {
            if self.mutex.owner(tx).is_some() {
                tx.reach(self.contended);
            }
            on.vm.access.hold(tx);
            Ok(())
        })
        .await;
        self.mutex.enter(me).await;
        self.mutex.exit(me).await;
        on.release_access(me).await;
    }

    /// It starts in native code.
    async fn free(self, me: &mut Actor, on: Running<'_, OpenJ9>) {
        let cleanup = self.cleanup.follow(me);
        self.mutex.enter(me).await;
        if cleanup == UpcallCleanup::AfterUnlocking {
            self.mutex.exit(me).await;
        }
        on.step(me, "enters the VM to delete the stub's global reference", |_| Ok(())).await;
        if cleanup == UpcallCleanup::UnderMutex {
            self.mutex.exit(me).await;
        }
    }
}
