//! What must hold of each thread in every state. These read the frames and handles themselves, and
//! none of the stamps, marks or tables by which the VM finds them.

use super::operations::Op;
use super::properties::{NO_FREED_FRAME, NO_FREED_OBJECT, NO_STALE_MEMBER_NAME};
use super::stacks::Code;
use super::vm::Vm;
use crate::runtime::Property;
use crate::workload::{CoreOp, ThreadId};
use std::sync::Arc;
use vmrace_sim::{ModelBuilder, View};

type Check = fn(&Vm, &View, ThreadId) -> Result<(), String>;

impl Vm {
    pub fn declare_invariants(self: &Arc<Self>, model: &mut ModelBuilder) {
        let calls = |op: &Op| matches!(op, Op::Core(CoreOp::Call(_)));
        let holds = |op: &Op| matches!(op, Op::Use(..));
        let resolves = |op: &Op| matches!(op, Op::Core(CoreOp::Resolve { .. }));
        self.for_threads_that(calls, NO_FREED_FRAME, Self::check_frames, model);
        self.for_threads_that(holds, NO_FREED_OBJECT, Self::check_locals, model);
        self.for_threads_that(resolves, NO_STALE_MEMBER_NAME, Self::check_handles, model);
    }

    fn for_threads_that(
        self: &Arc<Self>,
        concerns: fn(&Op) -> bool,
        property: Property,
        check: Check,
        model: &mut ModelBuilder,
    ) {
        let groups = self.workload.groups().iter();
        let concerned =
            groups.filter(|group| group.script.operations().any(|(op, _)| concerns(op)));
        let threads: Vec<_> = concerned.flat_map(|group| group.threads()).collect();
        if !threads.is_empty() {
            let (vm, property) = (Arc::clone(self), model.property(property.name));
            model.invariant_for_each(property, threads, move |view, thread| {
                check(&vm, view, thread)
            });
        }
    }

    fn check_frames(&self, view: &View, thread: ThreadId) -> Result<(), String> {
        for frame in self.logical_stack(view, thread) {
            if let Code::Compiled(nmethod) = frame.code
                && self.code.get(view, nmethod).is_none()
            {
                return Err(format!("{thread} has a frame in {nmethod}, which is freed"));
            }
            if !self.classes.is_allocated(view, frame.method) {
                return Err(format!("{thread} has a frame in {}, which is freed", frame.method));
            }
        }
        Ok(())
    }

    fn check_locals(&self, view: &View, thread: ThreadId) -> Result<(), String> {
        let mut locals = self.logical_stack(view, thread).flat_map(|frame| &frame.locals);
        match locals.find(|&&object| !self.heap.exists(view, object)) {
            Some(object) => Err(format!("{thread} holds {object}, which is freed")),
            None => Ok(()),
        }
    }

    fn check_handles(&self, view: &View, thread: ThreadId) -> Result<(), String> {
        for (handle, &name) in view.peek(self.method_table.handles.at(thread)) {
            let Some(target) = self.method_table.target(view, name) else {
                return Err(format!(
                    "handle {handle} of {thread} is not in the ResolvedMethodTable"
                ));
            };
            if self.classes.is_old(view, target) {
                return Err(format!("handle {handle} of {thread} leads to {target}, which is old"));
            }
        }
        Ok(())
    }
}
