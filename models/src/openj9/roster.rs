//! Which of the VM's structures belong to each thread of the workload. None of this changes.

use vmrace_sim::{ActorId, Id, Member, ModelBuilder, id};

use super::operations::Op;
use crate::workload::{ThreadId, ThreadKind, Workload};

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

/// A thread while it runs.
#[derive(Clone, Copy)]
pub struct Mutator {
    /// Whose script it is.
    pub thread: ThreadId,
    /// The thread itself, or its carrier.
    pub vm_thread: VmThreadId,
}

#[derive(Clone, Copy)]
enum Role {
    VmThread(VmThreadId),
    Continuation(ContinuationId),
}

pub struct Roster {
    roles: Vec<Role>,
    vm_threads: Vec<ThreadId>,
    continuations: Vec<(ThreadId, ThreadKind)>,
}

impl StackId {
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
    /// VM threads are the first actors, in the same order.
    pub(super) fn actor(self) -> ActorId {
        ActorId::new(self.index())
    }
}

impl Roster {
    pub fn new(workload: &Workload<Op>, model: &mut ModelBuilder) -> Self {
        let (mut roles, mut vm_threads, mut continuations) = (Vec::new(), Vec::new(), Vec::new());
        for thread in workload.threads() {
            model.id::<StackId>(format!("{}'s stack", thread.name));
            roles.push(if thread.group.kind.is_carried() {
                continuations.push((thread.id, thread.group.kind));
                model.id::<NativeId>(format!("J9VMContinuation-{}", continuations.len()));
                Role::Continuation(model.id(thread.name))
            } else {
                vm_threads.push(thread.id);
                Role::VmThread(model.id(thread.name))
            });
        }
        Self { roles, vm_threads, continuations }
    }

    pub fn vm_threads(&self) -> impl Iterator<Item = VmThreadId> + use<> {
        (0..self.vm_threads.len()).map(VmThreadId::new)
    }

    pub fn continuations(&self) -> impl ExactSizeIterator<Item = ContinuationId> + use<> {
        (0..self.continuations.len()).map(ContinuationId::new)
    }

    /// `vm_thread` as it runs its own script.
    pub fn mutator(&self, vm_thread: VmThreadId) -> Mutator {
        let thread = self.vm_threads[vm_thread.index()];
        Mutator { thread, vm_thread }
    }

    pub fn thread_of(&self, continuation: ContinuationId) -> ThreadId {
        self.continuations[continuation.index()].0
    }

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

    /// The ids that change places when `thread` does.
    pub fn member(&self, thread: ThreadId) -> Member {
        let member = Member::of(thread).and(StackId::of(thread));
        match self.roles[thread.index()] {
            Role::VmThread(it) => member.and(it).and(it.actor()),
            Role::Continuation(it) => member.and(it).and(NativeId::fresh_for(it)),
        }
    }
}
