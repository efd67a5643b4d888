//! The class library's side of virtual threads: which can run, and where each will resume.
//!
//! This is the workload's bookkeeping and no protocol of the VM, so all of it is ghost state.

use vmrace_sim::{Cell, Cells, IdSet, ModelBuilder, StepResult, Tx, View, value};

use super::operations::Op;
use super::roster::{ContinuationId, Roster};
use crate::workload::{Position, SignalId, Workload};

/// A continuation that a carrier has taken from the run queue.
#[value]
#[derive(Copy)]
pub struct Task {
    pub continuation: ContinuationId,
    pub position: Position,
}

/// Why a continuation leaves its carrier.
#[value]
#[derive(Copy)]
pub enum Leaving {
    Yields(Position),
    Awaits(SignalId, Position),
    Ends,
}

pub struct Scheduler {
    runnable: Cell<IdSet<ContinuationId>>,
    /// `END` while a carrier has the task, so that old positions do not tell states apart.
    resume_at: Cells<ContinuationId, Position>,
    unfinished: Cell<usize>,
    is_set: Cells<SignalId, bool>,
    waiting: Cells<SignalId, IdSet<ContinuationId>>,
}

impl Scheduler {
    pub fn new(workload: &Workload<Op>, roster: &Roster, model: &mut ModelBuilder) -> Self {
        let start = |it| workload.group_of(roster.thread_of(it)).script.start();
        Self {
            runnable: model.ghost_cell("run queue", roster.continuations().collect()),
            resume_at: model.ghost_cells("resumes at", start),
            unfinished: model.ghost_cell("unfinished threads", roster.continuations().len()),
            is_set: model.ghost_cells("signal", |_| false),
            waiting: model.ghost_cells("parked for", |_| IdSet::new()),
        }
    }

    /// Any runnable continuation, or none once all have ended.
    pub fn take(&self, tx: &mut Tx) -> StepResult<Option<Task>> {
        if tx.peek(self.runnable).is_empty() && tx.get(self.unfinished) == 0 {
            return Ok(None);
        }
        let continuation = tx.choose_member(self.runnable, "a virtual thread to run")?;
        tx.modify(self.runnable, |queue| queue.remove(continuation));
        Ok(Some(Task {
            continuation,
            position: tx.replace(self.resume_at.at(continuation), Position::END),
        }))
    }

    pub fn put_back(&self, tx: &mut Tx, continuation: ContinuationId, leaving: Leaving) {
        let (queue, position) = match leaving {
            Leaving::Ends => return tx.modify(self.unfinished, |count| *count -= 1),
            Leaving::Awaits(signal, then) if !self.is_set(tx, signal) => {
                (self.waiting.at(signal), then)
            }
            Leaving::Yields(then) | Leaving::Awaits(_, then) => (self.runnable, then),
        };
        tx.set(self.resume_at.at(continuation), position);
        tx.modify(queue, |queue| queue.insert(continuation));
    }

    pub fn is_set(&self, view: &View, signal: SignalId) -> bool {
        view.get(self.is_set.at(signal))
    }

    pub fn signal(&self, tx: &mut Tx, signal: SignalId) {
        tx.set(self.is_set.at(signal), true);
        let woken = tx.replace(self.waiting.at(signal), IdSet::new());
        if !woken.is_empty() {
            tx.modify(self.runnable, |queue| {
                for continuation in woken.iter() {
                    queue.insert(continuation);
                }
            });
        }
    }
}
