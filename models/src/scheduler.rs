//! The class library's side of virtual threads, which is the same on every VM: which can run,
//! where each will resume, and the signals that order threads.
//!
//! This is the workload's bookkeeping and no protocol of a VM, so all of it is ghost state. `C` is
//! the id by which a VM knows the continuations that carriers run.

use crate::workload::{Position, SignalId};
use vmrace_sim::{Actor, Cell, Cells, Id, IdSet, ModelBuilder, StepResult, Tx, View, value};

/// A continuation that a carrier has taken from the run queue.
#[value]
#[derive(Copy)]
pub struct Task<C> {
    /// What the carrier is to run.
    pub continuation: C,
    /// Where its script goes on.
    pub position: Position,
}

/// Why a continuation leaves its carrier, and where it will resume.
#[value]
#[derive(Copy)]
pub enum Leaving {
    /// It can run again at once.
    Yields(Position),
    /// It can run again once the signal is set.
    Awaits(SignalId, Position),
    /// It will never run again.
    Ends,
}

/// The run queue and the signals. No step but a signal's costs more among more threads, and that
/// one only in proportion to the waiters that it wakes.
pub struct Scheduler<C> {
    runnable: Cell<IdSet<C>>,
    /// `END` while a carrier has the task, so that old positions do not tell states apart.
    resume_at: Cells<C, Position>,
    unfinished: Cell<usize>,
    is_set: Cells<SignalId, bool>,
    waiting: Cells<SignalId, IdSet<C>>,
}

impl<C: Id> Scheduler<C> {
    /// Makes `continuations` runnable, each at the `start` of its script.
    pub fn new(
        continuations: IdSet<C>,
        start: impl FnMut(C) -> Position,
        model: &mut ModelBuilder,
    ) -> Self {
        Self {
            unfinished: model.ghost_cell("unfinished threads", continuations.len()),
            runnable: model.ghost_cell("run queue", continuations),
            resume_at: model.ghost_cells("resumes at", start),
            is_set: model.ghost_cells("signal", |_| false),
            waiting: model.ghost_cells("parked for", |_| IdSet::new()),
        }
    }

    /// Any runnable continuation, or `None` once all have ended. In between it blocks.
    pub fn take(&self, tx: &mut Tx) -> StepResult<Option<Task<C>>> {
        if tx.peek(self.runnable).is_empty() && tx.get(self.unfinished) == 0 {
            return Ok(None);
        }
        let continuation = tx.choose_member(self.runnable, "a virtual thread to run")?;
        tx.remove(self.runnable, continuation);
        Ok(Some(Task {
            continuation,
            position: tx.replace(self.resume_at.at(continuation), Position::END),
        }))
    }

    /// Takes back a continuation that has left its carrier.
    pub fn put_back(&self, tx: &mut Tx, continuation: C, leaving: Leaving) {
        let (queue, position) = match leaving {
            Leaving::Ends => return tx.modify(self.unfinished, |count| *count -= 1),
            Leaving::Awaits(signal, then) if !self.is_set(tx, signal) => {
                (self.waiting.at(signal), then)
            }
            Leaving::Yields(then) | Leaving::Awaits(_, then) => (self.runnable, then),
        };
        tx.set(self.resume_at.at(continuation), position);
        tx.insert(queue, continuation);
    }

    /// Whether some thread has given `signal`.
    pub fn is_set(&self, view: &View, signal: SignalId) -> bool {
        view.get(self.is_set.at(signal))
    }

    /// Sets `signal` for good, and makes its waiters runnable.
    pub fn signal(&self, tx: &mut Tx, signal: SignalId) {
        tx.set(self.is_set.at(signal), true);
        let woken = tx.replace(self.waiting.at(signal), IdSet::new());
        woken.iter().for_each(|continuation| tx.insert(self.runnable, continuation));
    }
}

/// Picks one alternative of an `any`. It is fair, so that a branch within a `forever` counts as
/// taken again and again.
pub async fn branch(me: &mut Actor, branches: &[Position]) -> Position {
    let step = me.ghost("picks its next operation", |tx| tx.choose(branches));
    step.fair().await
}
