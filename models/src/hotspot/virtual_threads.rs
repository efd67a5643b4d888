//! The objects of virtual threads. An unmounted thread is no root, so it can be garbage.

use super::operations::Op;
use super::revisions::ThreadTracking;
use crate::runtime::Revisions;
use crate::workload::{ThreadId, ThreadKind, Workload};
use vmrace_sim::{Cells, ModelBuilder, Tx, View};

pub struct VirtualThreads {
    pub all: Vec<ThreadId>,
    tracking: ThreadTracking,
    /// Those that will never run again, so that the program has no reference left to them.
    abandoned: Cells<ThreadId, bool>,
}

impl VirtualThreads {
    pub fn new(workload: &Workload<Op>, revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            all: workload.threads_of(ThreadKind::Virtual).map(|it| it.id).collect(),
            tracking: revisions.get(),
            abandoned: model.ghost_cells("abandoned", |_| false),
        }
    }

    pub fn abandon(&self, tx: &mut Tx, thread: ThreadId) {
        tx.set(self.abandoned.at(thread), true);
    }

    /// Whether a chain of references leads from a root to the thread's object.
    pub fn is_reachable(&self, view: &View, thread: ThreadId) -> bool {
        self.tracking == ThreadTracking::All || !view.get(self.abandoned.at(thread))
    }
}
