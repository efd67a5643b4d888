//! What must hold of each thread's frames in every state. These read the frames themselves, and
//! none of the stamps or marks by which the VM finds them.

use super::{Code, ObjectId};
use crate::hotspot::{Plan, Vm};
use crate::runtime::Property;
use crate::workload::{MethodId, ThreadId};
use vmrace_sim::{Piece, View};

/// No frame is in freed code.
pub const NO_FREED_FRAME: Property = Property::new(
    "no-freed-frame",
    "No frame, running or frozen, is in a freed nmethod or a freed class version.",
);
/// No local dangles.
pub const NO_FREED_OBJECT: Property = Property::new(
    "no-freed-object",
    "No local of a frame, running or frozen, refers to a freed object.",
);

/// What gives these properties something to judge.
#[derive(Clone, Copy)]
pub struct Risks {
    pub calls: Piece,
    pub may_free_code: Piece,
    pub holds: Piece,
    pub collects: Piece,
}

impl Risks {
    /// Declares the invariants too.
    pub fn declare(plan: &mut Plan) -> Self {
        let threads = Vec::from_iter(plan.model.ids::<ThreadId>());
        if plan.model.ids::<MethodId>().len() > 0 {
            plan.invariant_for_each(NO_FREED_FRAME, threads.clone(), check_frames);
        }
        if plan.model.ids::<ObjectId>().len() > 0 {
            plan.invariant_for_each(NO_FREED_OBJECT, threads, check_locals);
        }
        let (frames, locals) = (plan.property(NO_FREED_FRAME), plan.property(NO_FREED_OBJECT));
        Self {
            calls: plan.model.risk(frames, "calls a method"),
            may_free_code: plan.model.risk(frames, "has old code or a class version to free"),
            holds: plan.model.risk(locals, "keeps an object in a local"),
            collects: plan.model.risk(locals, "collects while there is an object"),
        }
    }
}

fn check_frames(view: &View, vm: &Vm, thread: ThreadId) -> Result<(), String> {
    for frame in vm.logical_stack(view, thread) {
        if let Code::Compiled(nmethod) = frame.code
            && vm.code.get(view, nmethod).is_none()
        {
            return Err(format!("{thread} has a frame in {nmethod}, which is freed"));
        }
        if !vm.classes.is_allocated(view, frame.method) {
            return Err(format!("{thread} has a frame in {}, which is freed", frame.method));
        }
    }
    Ok(())
}

fn check_locals(view: &View, vm: &Vm, thread: ThreadId) -> Result<(), String> {
    let mut locals = vm.logical_stack(view, thread).flat_map(|frame| &frame.locals);
    match locals.find(|&&object| !vm.heap.exists(view, object)) {
        Some(object) => Err(format!("{thread} holds {object}, which is freed")),
        None => Ok(()),
    }
}
