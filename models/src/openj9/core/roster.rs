//! Which of the VM's structures belong to each thread of the workload. None of this changes.

use super::OpenJ9;
use crate::kernel::Plan;
use crate::workload::{ThreadId, ThreadKind};
use vmrace_sim::{ActorId, Id, id};

id!(
    /// A `J9VMThread`: a platform thread or a carrier.
    pub VmThreadId
);
id!(
    /// A `Continuation` object, named after the thread whose body it runs.
    pub ContinuationId
);
id!(
    /// A native `J9VMContinuation`, which holds the stack of a continuation or of its carrier.
    pub NativeId
);
id!(
    /// A Java stack. It is named after the thread whose frames are on it, but changes hands.
    pub StackId
);

#[derive(Clone, Copy)]
enum Role {
    VmThread(VmThreadId),
    Continuation(ContinuationId),
}

/// Each thread of the workload is a `J9VMThread` or has a continuation.
pub struct Roster {
    roles: Vec<Role>,
    vm_threads: Vec<ThreadId>,
    continuations: Vec<(ThreadId, ThreadKind)>,
}

impl StackId {
    /// The stack with the frames of `thread`, whoever holds it.
    pub fn of(thread: ThreadId) -> Self {
        Self::new(thread.index())
    }
}

impl NativeId {
    /// The memory that `continuation` gets if none can be recycled.
    pub fn fresh_for(continuation: ContinuationId) -> Self {
        Self::new(continuation.index())
    }
}

impl VmThreadId {
    /// Its actor. VM threads are the first actors, in the same order.
    pub fn actor(self) -> ActorId {
        ActorId::new(self.index())
    }
}

impl Roster {
    pub(super) fn reserve(plan: &mut Plan<OpenJ9>) -> Self {
        let (mut roles, mut vm_threads, mut continuations) = (Vec::new(), Vec::new(), Vec::new());
        for thread in plan.workload.threads() {
            let stack: StackId = plan.model.id(format!("{}'s stack", thread.name));
            plan.own(thread.id, stack);
            roles.push(if thread.group.kind.is_carried() {
                continuations.push((thread.id, thread.group.kind));
                let native: NativeId =
                    plan.model.id(format!("J9VMContinuation-{}", continuations.len()));
                let continuation = plan.model.id(thread.name);
                plan.own(thread.id, continuation);
                plan.own(thread.id, native);
                Role::Continuation(continuation)
            } else {
                vm_threads.push(thread.id);
                let vm_thread = plan.model.id(thread.name);
                plan.own(thread.id, vm_thread);
                Role::VmThread(vm_thread)
            });
        }
        Self { roles, vm_threads, continuations }
    }

    /// The ring of `J9VMThread`s.
    pub fn vm_threads(&self) -> impl Iterator<Item = VmThreadId> + use<> {
        (0..self.vm_threads.len()).map(VmThreadId::new)
    }

    /// Every continuation, created or not. The VM itself has no such list: see
    /// [`Lists`](super::Lists).
    pub fn continuations(&self) -> impl ExactSizeIterator<Item = ContinuationId> + use<> {
        (0..self.continuations.len()).map(ContinuationId::new)
    }

    /// The platform thread or carrier that `vm_thread` is.
    pub fn platform_thread(&self, vm_thread: VmThreadId) -> ThreadId {
        self.vm_threads[vm_thread.index()]
    }

    /// The thread whose body `continuation` runs.
    pub fn thread_of(&self, continuation: ContinuationId) -> ThreadId {
        self.continuations[continuation.index()].0
    }

    /// The `J9VMThread` of a platform thread or a carrier.
    pub fn vm_thread_of(&self, thread: ThreadId) -> Option<VmThreadId> {
        match self.roles[thread.index()] {
            Role::VmThread(vm_thread) => Some(vm_thread),
            Role::Continuation(_) => None,
        }
    }

    /// The continuation of a thread that carriers run.
    pub fn continuation_of(&self, thread: ThreadId) -> Option<ContinuationId> {
        match self.roles[thread.index()] {
            Role::Continuation(continuation) => Some(continuation),
            Role::VmThread(_) => None,
        }
    }

    /// Whether a `VirtualThread` owns `continuation`. A bare one sends no mount notifications.
    pub fn has_virtual_thread(&self, continuation: ContinuationId) -> bool {
        self.continuations[continuation.index()].1 == ThreadKind::Virtual
    }
}
