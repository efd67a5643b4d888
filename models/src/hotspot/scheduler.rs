//! Which virtual threads can run, and where each goes on.

use super::operations::Op;
use super::revisions::ThreadTracking;
use crate::runtime::Revisions;
use crate::workload::{Position, SignalId, ThreadId, ThreadKind, Workload};
use std::fmt::{self, Display};
use vmrace_sim::{Cell, Cells, IdSet, ModelBuilder, StepResult, Tx, View, value};

/// A virtual thread, and where it is in its script.
#[value]
#[derive(Copy)]
pub struct Task {
    pub thread: ThreadId,
    pub position: Position,
}

/// Why a virtual thread leaves its carrier.
#[value]
#[derive(Copy)]
pub enum Leave {
    Yields,
    Awaits(SignalId),
    ParksForGood,
    Ends,
}

pub struct Scheduler {
    pub virtual_threads: Vec<ThreadId>,
    pub signals: Cells<SignalId, bool>,
    tracking: ThreadTracking,
    runnable: Cell<IdSet<ThreadId>>,
    waiting: Cells<SignalId, IdSet<ThreadId>>,
    positions: Cells<ThreadId, Position>,
    /// How many will run again.
    unfinished: Cell<usize>,
    /// Those that have parked for good, so that the program has no reference left to them.
    abandoned: Cells<ThreadId, bool>,
}

impl Scheduler {
    pub fn new(workload: &Workload<Op>, revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        let threads: Vec<_> = workload
            .threads_of(ThreadKind::Virtual)
            .map(|it| it.id)
            .collect();
        let start = |thread| workload.group_of(thread).script.start();
        Self {
            signals: model.ghost_cells("signal", |_| false),
            tracking: revisions.get(),
            runnable: model.ghost_cell("runnable", threads.iter().copied().collect()),
            waiting: model.ghost_cells("waiting for", |_| IdSet::new()),
            positions: model.ghost_cells("position", start),
            unfinished: model.ghost_cell("unfinished", threads.len()),
            abandoned: model.ghost_cells("abandoned", |_| false),
            virtual_threads: threads,
        }
    }

    /// Any runnable thread, or `None` once none will ever be.
    pub fn take(&self, tx: &mut Tx) -> StepResult<Option<Task>> {
        if tx.peek(self.runnable).is_empty() && tx.get(self.unfinished) == 0 {
            return Ok(None);
        }
        let thread = tx.choose_member(self.runnable, "a runnable virtual thread")?;
        tx.modify(self.runnable, |runnable| runnable.remove(thread));
        let position = tx.replace(self.positions.at(thread), Position::END);
        Ok(Some(Task { thread, position }))
    }

    pub fn give_back(&self, tx: &mut Tx, task: Task, leave: Leave) {
        let Task { thread, position } = task;
        tx.set(self.positions.at(thread), position);
        let queue = match leave {
            Leave::Awaits(signal) if !tx.get(self.signals.at(signal)) => self.waiting.at(signal),
            Leave::Awaits(_) | Leave::Yields => self.runnable,
            Leave::ParksForGood | Leave::Ends => {
                tx.set(self.abandoned.at(thread), leave == Leave::ParksForGood);
                return tx.modify(self.unfinished, |unfinished| *unfinished -= 1);
            }
        };
        tx.modify(queue, |queue| queue.insert(thread));
    }

    pub fn signal(&self, tx: &mut Tx, signal: SignalId) {
        tx.set(self.signals.at(signal), true);
        let waiters = tx.replace(self.waiting.at(signal), IdSet::new());
        if !waiters.is_empty() {
            tx.modify(self.runnable, |runnable| {
                for waiter in waiters.iter() {
                    runnable.insert(waiter);
                }
            });
        }
    }

    /// Whether a chain of references leads from a root to the thread's object.
    pub fn is_reachable(&self, view: &View, thread: ThreadId) -> bool {
        self.tracking == ThreadTracking::All || !view.get(self.abandoned.at(thread))
    }
}

impl Display for Leave {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Yields => f.write_str("yields"),
            Self::Awaits(signal) => write!(f, "parks to await {signal}"),
            Self::ParksForGood => f.write_str("parks for good"),
            Self::Ends => f.write_str("ends"),
        }
    }
}
