//! The operations that every VM has.

use super::{
    ClassId, Collection, FrameUse, HandleId, Language, MethodId, Operation, SignalId, ThreadKind,
};

/// An operation that means the same on every VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoreOp {
    /// Push a frame.
    Call(MethodId),
    /// Pop a frame. The compiler adds one for each frame that a script leaves at its end.
    Return,
    /// Unmount. Any carrier may resume the thread.
    Yield,
    /// Run virtual threads until all have ended.
    Serve,
    /// Install a new compiled body.
    Recompile(MethodId),
    /// Collect garbage. A virtual thread stays mounted.
    Gc(Collection),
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
    /// Replace a class's methods.
    Redefine(ClassId),
    /// Set a signal for good.
    Signal(SignalId),
    /// Wait until a signal is set. A virtual thread waits unmounted.
    Await(SignalId),
}

impl<Op: 'static> Language<Op> {
    /// The core operations, which `wrap` puts into the VM's own enum.
    pub fn core(wrap: fn(CoreOp) -> Op) -> Self {
        Self::empty()
            .with_module(wrap, thread_operations())
            .with_module(wrap, vm_operations())
            .with_module(wrap, handle_operations())
    }
}

fn thread_operations() -> [Operation<CoreOp>; 6] {
    [
        Operation::new("call <method>", "Push a frame.", |words| Ok(CoreOp::Call(words.method()?)))
            .frames(FrameUse::Pushes),
        Operation::new("return", "Pop a frame.", |_| Ok(CoreOp::Return)).frames(FrameUse::Pops),
        Operation::new("yield", "Unmount; any carrier may resume the thread.", |_| {
            Ok(CoreOp::Yield)
        })
        .only(&[ThreadKind::Virtual, ThreadKind::Continuation]),
        Operation::new("serve", "Run virtual threads until all have ended.", |_| Ok(CoreOp::Serve))
            .only(&[ThreadKind::Carrier]),
        Operation::new("signal <signal>", "Set a signal. It stays set.", |words| {
            Ok(CoreOp::Signal(words.signal()?))
        }),
        Operation::new(
            "await <signal>",
            "Wait for a signal. A virtual thread waits unmounted.",
            |words| Ok(CoreOp::Await(words.signal()?)),
        ),
    ]
}

fn vm_operations() -> [Operation<CoreOp>; 4] {
    [
        Operation::new(
            "recompile <method>",
            "Install a new compiled body in place of the old one.",
            |words| Ok(CoreOp::Recompile(words.method()?)),
        ),
        Operation::new("gc scavenge", "Collect the young generation.", |_| {
            Ok(CoreOp::Gc(Collection::Scavenge))
        }),
        Operation::new("gc global", "Collect the whole heap.", |_| {
            Ok(CoreOp::Gc(Collection::Global))
        }),
        Operation::new(
            "redefine <class>",
            "Replace a class's methods; the next call of each compiles anew.",
            |words| Ok(CoreOp::Redefine(words.class()?)),
        ),
    ]
}

fn handle_operations() -> [Operation<CoreOp>; 4] {
    [
        Operation::new(
            "resolve <method> as <handle>",
            "Look up a method handle. It is reachable until dropped.",
            |words| {
                let (method, handle) = (words.method()?, words.new_handle()?);
                Ok(CoreOp::Resolve { method, handle })
            },
        ),
        Operation::new("clone <handle> as <handle>", "Copy a handle.", |words| {
            let (original, copy) = (words.handle()?, words.new_handle()?);
            Ok(CoreOp::Clone { original, copy })
        }),
        Operation::new("invoke <handle>", "Call through a handle, and return.", |words| {
            Ok(CoreOp::Invoke(words.handle()?))
        }),
        Operation::new("drop <handle>", "Let go of a handle.", |words| {
            Ok(CoreOp::Drop(words.dropped_handle()?))
        }),
    ]
}
