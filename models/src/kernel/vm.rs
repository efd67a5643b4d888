//! A finished VM, and a thread that runs on it.

use super::hook::AsyncListener;
use super::op::Handler;
use super::parts::Parts;
use super::window::Windows;
use super::{Jvm, Op, Scheduler, Window};
use crate::workload::{Script, ThreadId, Tracked, Workload};
use std::any::TypeId;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use vmrace_sim::{Actor, ActorId, Id, Site, Step, StepResult, Tx, Value};

/// A VM with its modules installed. It dereferences to its core: `vm.heap`.
pub struct Vm<J: Jvm> {
    /// The JVM's data structures.
    pub core: J::Core,
    /// The JVM's events, to fire.
    pub hooks: J::Hooks,
    /// The threads and their scripts.
    pub workload: Arc<Workload<Op>>,
    pub(super) tracked: Tracked,
    pub(super) parts: Parts,
    pub(super) handlers: BTreeMap<TypeId, Box<dyn Handler<J>>>,
    pub(super) services: BTreeMap<ThreadId, Box<dyn AsyncListener<J, ()>>>,
    pub(super) windows: Windows,
    pub(super) actors: Vec<Option<ActorId>>,
}

impl<J: Jvm> Deref for Vm<J> {
    type Target = J::Core;

    fn deref(&self) -> &J::Core {
        &self.core
    }
}

impl<J: Jvm> Vm<J> {
    /// The protocol, or other part, that a module provided: `vm.get::<dyn GcPolicy>()`.
    ///
    /// # Panics
    /// If that module is not installed. [`Spec::needs`](super::Spec::needs) sees that it is.
    #[track_caller]
    pub fn get<T: ?Sized + 'static>(&self) -> &T {
        self.parts.get()
    }

    /// The same, if its module is installed.
    pub fn find<T: ?Sized + 'static>(&self) -> Option<&T> {
        self.parts.find()
    }

    /// The run queue and the signals, of a JVM that has [`Threads`](super::Threads).
    pub fn scheduler(&self) -> &Scheduler {
        self.get()
    }

    /// Whether the stretch must be taken step by step.
    pub fn is_open(&self, window: Window) -> bool {
        self.windows.contains(window)
    }

    /// The actor of a platform or carrier thread.
    pub fn actor_of(&self, thread: ThreadId) -> Option<ActorId> {
        self.actors[thread.index()]
    }

    /// A platform or carrier thread as it runs its own script.
    pub fn own(&self, thread: ThreadId) -> Running<'_, J> {
        Running { vm: self, thread, carrier: thread }
    }

    pub(super) async fn serve_as(&self, me: &mut Actor, thread: ThreadId) {
        let body = self.services.get(&thread).expect("a module says what its thread does");
        body.run(me, self.own(thread), ()).await;
        J::after_script(me, self.own(thread)).await;
    }
}

/// A thread while it runs.
pub struct Running<'a, J: Jvm> {
    /// The VM that it runs on.
    pub vm: &'a Vm<J>,
    /// Whose script it is.
    pub thread: ThreadId,
    /// The platform thread beneath it. As with `Thread.currentCarrierThread`, that is the thread
    /// itself unless it is virtual.
    pub carrier: ThreadId,
}

impl<J: Jvm> Clone for Running<'_, J> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<J: Jvm> Copy for Running<'_, J> {}

impl<'a, J: Jvm> Running<'a, J> {
    /// Whether it is a virtual thread or a bare continuation.
    pub fn is_carried(self) -> bool {
        self.thread != self.carrier
    }

    /// `thread`, on this one's carrier.
    #[must_use]
    pub fn carrying(self, thread: ThreadId) -> Self {
        Self { thread, ..self }
    }

    /// What it follows.
    pub fn script(self) -> &'a Script<Op> {
        &self.vm.workload.group_of(self.thread).script
    }

    /// One stretch of the thread's code, from a [poll](Jvm::poll) to the next. It waits while the
    /// world is stopped or the thread is suspended.
    #[track_caller]
    pub fn step<R: Value>(
        self,
        me: &mut Actor,
        label: &'static str,
        body: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> impl Future<Output = R> {
        let site = Site::here();
        async move {
            J::before_step(me, self).await;
            let step = me.atomic(label, |tx| J::poll(tx, self).and_then(|()| body(tx)));
            let answer = step.at(site).await;
            J::after_step(me, self).await;
            answer
        }
    }

    /// Blocks a step of one's own making as [`Self::step`] would.
    pub fn poll(self, tx: &mut Tx) -> StepResult {
        J::poll(tx, self)
    }

    /// A stop-the-world pause as one step, once every other thread is at a poll. It is strongly
    /// fair, since a real request halts the threads that it waits for.
    #[track_caller]
    pub fn pause<'me, R: Value>(
        self,
        me: &'me mut Actor,
        label: &'static str,
        body: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> Step<'me, impl Fn(&mut Tx) -> StepResult<R> + Sync> {
        me.atomic(label, move |tx| J::stop_world(tx, self).and_then(|()| body(tx))).fair()
    }
}
