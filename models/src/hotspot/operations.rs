//! What a HotSpot script can do beyond the core operations.

use super::heap::ObjectId;
use crate::workload::{CoreOp, FrameUse, Language, MethodId, Operation, ThreadId, ThreadKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Core(CoreOp),
    Use(ObjectId, ObjectUse),
    Embed(ObjectId, MethodId),
    ConcurrentGc,
    Park,
    FollowReferences,
    Handshake(ThreadId),
}

/// What a frame does with an object, which it keeps in a local from then on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectUse {
    Hold,
    Hash,
    Lock,
}

pub fn language() -> Language<Op> {
    let on_object = |syntax, description, usage| {
        Operation::new(syntax, description, move |words| Ok(Op::Use(words.name()?, usage)))
            .frames(FrameUse::NeedsOne)
    };
    Language::core(Op::Core)
        .with(on_object(
            "hold <object>",
            "Keep an object in a local of the top frame, allocating it if it does not exist.",
            ObjectUse::Hold,
        ))
        .with(on_object(
            "hash <object>",
            "Hold an object, and give it an identity hash.",
            ObjectUse::Hash,
        ))
        .with(on_object(
            "lock <object>",
            "Hold an object, and leave its header locked.",
            ObjectUse::Lock,
        ))
        .with(Operation::new(
            "embed <object> in <method>",
            "Recompile a method with an object as a weak constant of its code.",
            |words| Ok(Op::Embed(words.name()?, words.method()?)),
        ))
        .with(Operation::new(
            "gc concurrent",
            "Run a concurrent marking cycle. G1 may undo it after its first pause.",
            |_| Ok(Op::ConcurrentGc),
        ))
        .with(
            Operation::new("park", "Unmount for good, keeping all frames.", |_| Ok(Op::Park))
                .only(&[ThreadKind::Virtual]),
        )
        .with(Operation::new(
            "follow references",
            "Walk the heap from its roots, as JVMTI FollowReferences does.",
            |_| Ok(Op::FollowReferences),
        ))
        .with(Operation::new(
            "handshake <thread>",
            "Walk the stack of a platform or carrier thread in a handshake.",
            |words| {
                let target = words.thread_of(&[ThreadKind::Platform, ThreadKind::Carrier])?;
                Ok(Op::Handshake(target))
            },
        ))
}
