//! What each `JavaThread` has for handshakes, and the truth that they are judged by.

use super::HANDSHAKE_EXCLUSIVE;
use crate::hotspot::{HandshakeOperation, Vm};
use crate::workload::ThreadId;
use std::collections::VecDeque;
use vmrace_sim::sync::Monitors;
use vmrace_sim::{Cells, ModelBuilder, Property, StepResult, Tx, ensure, value};

/// `JavaThreadState`.
#[value]
#[derive(Copy)]
pub enum ThreadState {
    /// The one safe state here: the stack is walkable and stays as it is.
    InNative,
    /// On its way back, and about to poll.
    NativeTrans,
    /// Past the poll.
    InJava,
}

/// A thread's poll word.
#[value]
#[derive(Copy)]
pub enum Poll {
    /// Polls fall through.
    Disarmed,
    /// The next one takes the slow path.
    Armed,
}

/// The cells that every revision of the protocol works on: `vm.get::<HandshakeState>()`.
#[derive(Clone, Copy)]
pub struct HandshakeState {
    /// Each thread's state.
    pub states: Cells<ThreadId, ThreadState>,
    /// Each thread's poll word.
    pub polls: Cells<ThreadId, Poll>,
    /// The requesters of a target's pending operations, oldest first.
    pub queues: Cells<ThreadId, VecDeque<ThreadId>>,
    /// Whoever runs an operation for a target holds its lock.
    pub locks: Monitors<ThreadId>,
    /// Who is walking a target's stack.
    walkers: Cells<ThreadId, Option<ThreadId>>,
    /// Whether a requester's present operation has run.
    has_run: Cells<ThreadId, bool>,
    exclusive: Property,
}

impl HandshakeState {
    pub(super) fn new(model: &mut ModelBuilder) -> Self {
        Self {
            states: model.cells("thread state", |_| ThreadState::InNative),
            polls: model.cells("poll word", |_| Poll::Disarmed),
            queues: model.cells("handshake queue", |_| VecDeque::new()),
            locks: Monitors::new(model, "handshake lock"),
            walkers: model.ghost_cells("stack walked by", |_| None),
            has_run: model.ghost_cells("operation has run", |_| false),
            exclusive: model.property(HANDSHAKE_EXCLUSIVE.name),
        }
    }

    /// `walker` reads the stack of another thread, `target`, which must now stay still.
    pub fn start_walk(
        self,
        tx: &mut Tx,
        vm: &Vm,
        walker: ThreadId,
        target: ThreadId,
    ) -> StepResult {
        tx.set(self.walkers.at(target), Some(walker));
        let stack = vm.stacks.frames.at(target);
        let is_current = tx.get(stack) == tx.truth(|view| view.get(stack));
        ensure!(
            tx,
            self.exclusive,
            is_current,
            "{walker} walks the stack that {target} had earlier"
        );
        Ok(())
    }

    /// Ends what [`start_walk`](Self::start_walk) began.
    pub fn end_walk(self, tx: &mut Tx, target: ThreadId) {
        tx.set(self.walkers.at(target), None);
    }

    /// Runs the oldest operation of `target`, and takes it off the queue.
    pub fn complete_first(self, tx: &mut Tx, vm: &Vm, target: ThreadId) -> StepResult {
        let first = tx.modify(self.queues.at(target), VecDeque::pop_front);
        let is_new = first.is_some_and(|requester| !tx.replace(self.has_run.at(requester), true));
        ensure!(tx, self.exclusive, is_new, "an operation on {target} has run twice");
        first.into_iter().try_for_each(|requester| {
            vm.hooks.handshake_operation.fire(tx, vm, HandshakeOperation { requester, target })
        })
    }

    /// `requester` takes its operation to be over.
    pub fn ensure_completed(self, tx: &mut Tx, requester: ThreadId) -> StepResult {
        let has_run = tx.replace(self.has_run.at(requester), false);
        ensure!(tx, self.exclusive, has_run, "the operation of {requester} has not run");
        Ok(())
    }

    pub(super) fn ensure_undisturbed(self, tx: &mut Tx, thread: ThreadId) -> StepResult {
        if let Some(walker) = tx.get(self.walkers.at(thread)) {
            let message = format_args!("{thread} runs Java code while {walker} walks its stack");
            tx.fail(self.exclusive, message)?;
        }
        Ok(())
    }
}
