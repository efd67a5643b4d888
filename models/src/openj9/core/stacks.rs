//! Java stacks, their frames, and the stack that each `J9VMThread` runs on.

use super::{CodeAddress, MethodVersion, OpenJ9, Pool, Reference, Roster, StackId, VmThreadId};
use crate::kernel::{Op, Plan};
use crate::runtime::InputError;
use crate::workload::MethodId;
use std::fmt::{self, Display};
use vmrace_sim::{Cells, Counter, ModelBuilder, Tx, View, id, value};

/// The operation `new`, for which each thread has room in [`Stacks::locals`].
#[derive(Clone, Copy, Debug)]
pub struct NewObject;

id!(
    /// A static field through which frames share an object.
    pub StaticId
);

/// An activation of a method.
#[value]
#[derive(Copy)]
pub struct Frame {
    /// What it runs.
    pub method: MethodId,
    /// Where it returns to. It has no body if the method is being interpreted.
    pub body: Option<CodeAddress>,
    /// Its one reference slot. Stack slots have no read or write barrier.
    pub local: Option<Reference>,
    /// The bytecodes that a walk must map: its own, or an inlined method's in its OSR buffer.
    pub bytecodes: Option<MethodVersion>,
}

impl Frame {
    /// Its method, and any that is inlined in it.
    pub fn methods(self) -> impl Iterator<Item = MethodId> {
        [self.method].into_iter().chain(self.bytecodes.map(|bytecodes| bytecodes.method))
    }
}

impl Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.body {
            Some(body) => write!(f, "{} at {body}", self.method),
            None => write!(f, "{} (interpreted)", self.method),
        }
    }
}

/// A stack is a thing of its own, which a thread or a continuation holds.
pub struct Stacks {
    /// Oldest first.
    pub frames: Cells<StackId, Vec<Frame>>,
    /// A carrier's is that of the continuation which it has mounted.
    pub running: Cells<VmThreadId, StackId>,
    /// Bit 0 of `dropFlags`. It is exchanged along with the stack, so it belongs to the stack.
    pub is_walked: Cells<StackId, bool>,
    /// Room for the objects that `new` allocates.
    pub locals: Pool,
    /// The cost of walks.
    pub frames_visited: Counter,
}

impl Stacks {
    pub(super) fn reserve(plan: &mut Plan<OpenJ9>) -> Result<Pool, InputError> {
        // Through a field, every frame can come to hold an object of one thread's making.
        let (workload, fields) = (plan.workload, plan.workload.names().count::<StaticId>());
        let all_slots = (fields > 0).then(|| {
            fields + workload.threads().map(|it| it.group.script.most_frames()).sum::<usize>()
        });
        Pool::reserve(plan, "object", |script| {
            let most_live = all_slots.unwrap_or(script.most_frames());
            Pool::size(script.most_runs(Op::is::<NewObject>), most_live)
        })
    }

    pub(super) fn new(roster: &Roster, locals: Pool, model: &mut ModelBuilder) -> Self {
        Self {
            frames: model.cells("frames", |_| Vec::new()),
            running: model.cells("J9VMThread.stack", |it| StackId::of(roster.platform_thread(it))),
            is_walked: model.cells("dropFlags", |_| false),
            locals,
            frames_visited: model.counter("frames-visited"),
        }
    }

    /// Tells a story which stacks the step passes over: those with a frame that `is_missed`.
    pub fn omit(
        &self,
        tx: &mut Tx,
        is_missed: impl Fn(&View, &Frame) -> bool,
        words: impl Fn(StackId) -> String,
    ) {
        tx.omit(|view| {
            let stacks = self.frames.ids().map(|stack| (self.frames.at(stack), stack));
            let missed =
                stacks.filter(|&(it, _)| view.peek(it).iter().any(|it| is_missed(view, it)));
            missed.map(|(frames, stack)| (frames, words(stack))).collect()
        });
    }
}
