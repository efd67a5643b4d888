//! Frames, and the thread stacks that they are on unless they are frozen.

use super::classes::Method;
use super::code_cache::NmethodId;
use super::heap::ObjectId;
use super::operations::Op;
use crate::workload::{ThreadId, ThreadKind, Workload};
use std::collections::BTreeSet;
use vmrace_sim::{Cells, ModelBuilder, View, value};

#[value]
pub struct Frame {
    pub method: Method,
    pub code: Code,
    pub locals: BTreeSet<ObjectId>,
}

#[value]
#[derive(Copy)]
pub enum Code {
    Compiled(NmethodId),
    /// Methods start compiled, so only deoptimization leads here.
    Interpreted,
}

/// Who performs an operation.
#[derive(Clone, Copy)]
pub struct Running {
    /// The thread whose script it is.
    pub thread: ThreadId,
    /// The `JavaThread` beneath it: its carrier if it is virtual, and otherwise itself.
    pub java_thread: ThreadId,
}

impl Running {
    /// A trace's line starts with the `JavaThread`. This ends it with the virtual thread, if any.
    pub fn suffix(self) -> String {
        if self.thread == self.java_thread {
            String::new()
        } else {
            format!(", for {}", self.thread)
        }
    }

    pub fn on(java_thread: ThreadId, thread: ThreadId) -> Self {
        Self { thread, java_thread }
    }
}

pub struct Stacks {
    /// Oldest first. Those of a virtual thread are its thawed ones, which lie on its carrier's
    /// stack above `enterSpecial`.
    pub frames: Cells<ThreadId, Vec<Frame>>,
    /// The virtual thread whose `enterSpecial` frame is on a carrier's stack.
    pub entered: Cells<ThreadId, Option<ThreadId>>,
    /// The platform and carrier threads.
    pub java_threads: Vec<ThreadId>,
}

impl Stacks {
    pub fn new(workload: &Workload<Op>, model: &mut ModelBuilder) -> Self {
        let java_threads = (workload.threads())
            .filter(|thread| thread.group.kind != ThreadKind::Virtual)
            .map(|thread| thread.id);
        Self {
            frames: model.ghost_cells("stack", |_| Vec::new()),
            entered: model.ghost_cells("continuation entry", |_| None),
            java_threads: java_threads.collect(),
        }
    }

    /// The frames that a scan of every `JavaThread` finds.
    pub fn on_thread_stacks(&self, view: &View) -> Vec<Frame> {
        (self.java_threads.iter())
            .flat_map(|&thread| [view.get(self.entered.at(thread)), Some(thread)])
            .flatten()
            .flat_map(|thread| view.get(self.frames.at(thread)))
            .collect()
    }
}
