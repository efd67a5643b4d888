//! The objects of virtual threads. An unmounted thread is no root, so it can be garbage.

use crate::kernel::Op;
use crate::protocol;
use crate::runtime::Chosen;
use crate::workload::{ThreadId, ThreadKind, Workload};
use vmrace_sim::{Cells, ModelBuilder, Tx, View};

protocol! {
    /// Whether the JDK keeps every live virtual thread reachable (`jdk.trackAllThreads`).
    pub enum ThreadTracking for "thread_tracking", default All {
        /// It does not, as in JDK 20: one that has parked for good is garbage.
        Off = "off",
        /// It does.
        All = "all",
    }
}

/// The objects of virtual threads.
pub struct VirtualThreads {
    /// Every one.
    pub all: Vec<ThreadId>,
    tracking: Chosen<ThreadTracking>,
    /// Those that will never run again, so that the program has no reference left to them.
    abandoned: Cells<ThreadId, bool>,
    /// Those that have a `JvmtiThreadState`, whose handle is a root for collectors but not for walks.
    known_to_jvmti: Cells<ThreadId, bool>,
}

impl VirtualThreads {
    pub(super) fn new(
        workload: &Workload<Op>,
        tracking: Chosen<ThreadTracking>,
        model: &mut ModelBuilder,
    ) -> Self {
        Self {
            all: workload.threads_of(ThreadKind::Virtual).map(|it| it.id).collect(),
            tracking,
            abandoned: model.ghost_cells("abandoned", |_| false),
            known_to_jvmti: model.ghost_cells("has a JvmtiThreadState", |_| false),
        }
    }

    /// The program drops its last reference to `thread`.
    pub fn abandon(&self, tx: &mut Tx, thread: ThreadId) {
        tx.set(self.abandoned.at(thread), true);
    }

    /// `JvmtiThreadState::state_for`. It is noted only where it can matter.
    pub fn create_jvmti_state(&self, tx: &mut Tx, thread: ThreadId) {
        if self.tracking.peek() == ThreadTracking::Off && self.all.contains(&thread) {
            tx.set(self.known_to_jvmti.at(thread), true);
        }
    }

    /// Whether a collection keeps the thread's object.
    pub fn is_live(&self, view: &View, thread: ThreadId) -> bool {
        self.is_reachable(view, thread) || view.get(self.known_to_jvmti.at(thread))
    }

    /// Whether a chain of references leads from a root to the thread's object.
    pub fn is_reachable(&self, view: &View, thread: ThreadId) -> bool {
        self.tracking.get(view) == ThreadTracking::All || !view.get(self.abandoned.at(thread))
    }
}
