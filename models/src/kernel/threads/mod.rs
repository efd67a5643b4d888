//! Threads as every JVM has them. Platform threads and carriers are actors; a virtual thread is a
//! script position and a stack, which any carrier may pick up.

mod scheduler;
mod scripts;
mod signals;

pub use scheduler::{Scheduler, Task};
pub(super) use scripts::live;
pub use signals::SignalWords;

use super::{Assembly, Jvm, Leaving, Module, Running, Spec, Then, slot};
use crate::runtime::InputError;
use crate::workload::{Operation, SignalId, ThreadKind};
use vmrace_sim::Actor;

/// How a JVM puts a virtual thread on a carrier, and takes it off again.
#[slot("mounting")]
pub trait Mounting<J: Jvm> {
    /// [Takes](Scheduler::take) any runnable thread, and mounts it on `carrier`. Answers `None`
    /// once all have ended.
    async fn mount(&self, me: &mut Actor, carrier: Running<'_, J>) -> Option<Task>;

    /// Unmounts a thread, and [puts it back](Scheduler::put_back).
    async fn unmount(&self, me: &mut Actor, on: Running<'_, J>, leaving: Leaving);
}

/// The operations of [`Threads`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadOp {
    /// Unmount. Any carrier may resume the thread.
    Yield,
    /// Run virtual threads until all have ended.
    Serve,
    /// Set a signal for good.
    Signal(SignalId),
    /// Wait until a signal is set. A virtual thread waits unmounted.
    Await(SignalId),
}

/// The module behind `yield`, `serve`, `signal` and `await`. It provides the [`Scheduler`], and
/// needs a [`Mounting`].
#[derive(Clone, Copy, Default)]
pub struct Threads {
    /// How this JVM's threads give and test signals.
    pub signals: SignalWords,
}

impl<J: Jvm> Module<J> for Threads {
    fn describe(&self, spec: &mut Spec<J>) {
        spec.operations(ThreadOp::operations()).always().sees_inside([]);
        spec.provides::<Scheduler>().needs::<dyn Mounting<J>>();
    }

    fn install(&self, vm: &mut Assembly<J>) -> Result<(), InputError> {
        let (scheduler, signals) = (Scheduler::new(vm.workload, vm.model), self.signals);
        vm.provide(Box::new(scheduler));
        vm.perform(async move |me, on, op: &ThreadOp| {
            match *op {
                ThreadOp::Yield => return Then::Yield,
                ThreadOp::Await(signal) => return signals.wait_for(me, on, signal).await,
                ThreadOp::Serve => scripts::serve(me, on).await,
                ThreadOp::Signal(signal) => signals.give(me, on, signal).await,
            }
            Then::GoOn
        });
        Ok(())
    }
}

impl ThreadOp {
    /// `yield`, `serve`, `signal` and `await`.
    pub fn operations() -> [Operation<Self>; 4] {
        let plain = |syntax, description, op| Operation::new(syntax, description, move |_| Ok(op));
        [
            plain("yield", "Unmount; any carrier may resume the thread.", ThreadOp::Yield)
                .only(&[ThreadKind::Virtual, ThreadKind::Continuation]),
            plain("serve", "Run virtual threads until all have ended.", ThreadOp::Serve)
                .only(&[ThreadKind::Carrier]),
            Operation::new("signal <signal>", "Set a signal. It stays set.", |words| {
                Ok(ThreadOp::Signal(words.signal()?))
            }),
            Operation::new(
                "await <signal>",
                "Wait for a signal. A virtual thread waits unmounted.",
                |words| Ok(ThreadOp::Await(words.signal()?)),
            ),
        ]
    }
}
