//! Operations that are written alike on every JVM. Each JVM's modules say what they do.

use super::{ClassId, FrameUse, HandleId, MethodId, Operation};

/// Entering and leaving compiled methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameOp {
    /// Push a frame.
    Call(MethodId),
    /// Pop a frame. The compiler adds one for each frame that a script leaves at its end.
    Return,
}

impl FrameOp {
    /// `call` and `return`.
    pub fn operations() -> [Operation<Self>; 2] {
        [
            Operation::new("call <method>", "Push a frame.", |it| Ok(Self::Call(it.method()?)))
                .frames(FrameUse::Pushes),
            Operation::new("return", "Pop a frame.", |_| Ok(Self::Return)).frames(FrameUse::Pops),
        ]
    }
}

/// Install a new compiled body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recompile(pub MethodId);

impl Recompile {
    /// `recompile`.
    pub fn operation() -> Operation<Self> {
        let description = "Install a new compiled body in place of the old one.";
        Operation::new("recompile <method>", description, |words| Ok(Self(words.method()?)))
    }
}

/// Collect garbage in this much of the heap. A virtual thread stays mounted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// The young generation.
    Scavenge,
    /// All of it.
    Global,
}

impl Collection {
    /// `gc scavenge` and `gc global`.
    pub fn operations() -> [Operation<Self>; 2] {
        [
            Operation::new("gc scavenge", "Collect the young generation.", |_| Ok(Self::Scavenge)),
            Operation::new("gc global", "Collect the whole heap.", |_| Ok(Self::Global)),
        ]
    }
}

/// Replace a class's methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Redefine(pub ClassId);

impl Redefine {
    /// `redefine`.
    pub fn operation() -> Operation<Self> {
        let description = "Replace a class's methods; the next call of each compiles anew.";
        Operation::new("redefine <class>", description, |words| Ok(Self(words.class()?)))
    }
}

/// Working with method handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandleOp {
    /// Look up a method handle. If `handle` already holds one, that one is dropped.
    Resolve {
        /// The target.
        method: MethodId,
        /// Where the result goes.
        handle: HandleId,
    },
    /// Copy a handle. If `copy` already holds one, that one is dropped.
    Clone {
        /// The handle that is copied.
        original: HandleId,
        /// Where the result goes.
        copy: HandleId,
    },
    /// Call through a handle, and return.
    Invoke(HandleId),
    /// Let go of a handle.
    Drop(HandleId),
}

impl HandleOp {
    /// `resolve`, `clone`, `invoke` and `drop`.
    pub fn operations() -> [Operation<Self>; 4] {
        [
            Operation::new(
                "resolve <method> as <handle>",
                "Look up a method handle. It is reachable until dropped.",
                |words| Ok(Self::Resolve { method: words.method()?, handle: words.new_handle()? }),
            ),
            Operation::new("clone <handle> as <handle>", "Copy a handle.", |words| {
                Ok(Self::Clone { original: words.handle()?, copy: words.new_handle()? })
            }),
            Operation::new("invoke <handle>", "Call through a handle, and return.", |words| {
                Ok(Self::Invoke(words.handle()?))
            }),
            Operation::new("drop <handle>", "Let go of a handle.", |words| {
                Ok(Self::Drop(words.dropped_handle()?))
            }),
        ]
    }
}
