//! The class library's side of virtual threads, which is the same on every VM: which can run,
//! where each will resume, and the signals that order threads.
//!
//! This is the workload's bookkeeping and no protocol of a VM, so all of it is ghost state.

use crate::kernel::{Leaving, Op, ThreadFields};
use crate::runtime::Milestone;
use crate::workload::{Position, SignalId, ThreadId, Workload};
use vmrace_sim::{Cell, Cells, IdSet, ModelBuilder, Parked, StepResult, Tx, View, value};

/// A thread that a carrier has taken from the run queue.
#[value]
#[derive(Copy)]
pub struct Task {
    /// What the carrier is to run.
    pub thread: ThreadId,
    /// Where its script goes on.
    pub position: Position,
}

/// The run queue and the signals. No step but a signal's costs more among more threads, and that
/// one only in proportion to the waiters that it wakes.
#[derive(Clone, Copy)]
pub struct Scheduler {
    runnable: Cell<IdSet<ThreadId>>,
    /// `END` while a carrier has the task, so that old positions do not tell states apart.
    resume_at: Cells<ThreadId, Position>,
    unfinished: Cell<usize>,
    /// Only an endless workload has it. In any other, a thread that hangs keeps the carriers from
    /// ending, and that is a hang already.
    ended: Option<Cell<IdSet<ThreadId>>>,
    is_set: Cells<SignalId, bool>,
    waiting: Cells<SignalId, IdSet<ThreadId>>,
    parked: Cell<IdSet<ThreadId>>,
    /// Those that were resumed before they had parked.
    permits: Cell<IdSet<ThreadId>>,
    /// Only a workload that parks or locks has them.
    fields: Option<ThreadFields>,
}

impl Scheduler {
    /// The name of the cell that holds the threads which have ended.
    pub const ENDED: &str = "ended threads";

    /// Makes every carried thread runnable, at the start of its script.
    pub(super) fn new(workload: &Workload<Op>, model: &mut ModelBuilder) -> Self {
        let carried = workload.threads().filter(|thread| thread.group.kind.is_carried());
        let carried: IdSet<ThreadId> = carried.map(|thread| thread.id).collect();
        let start = |thread| match workload.group_of(thread) {
            group if group.kind.is_carried() => group.script.start(),
            _ => Position::END,
        };
        let is_endless = (workload.groups().iter())
            .any(|group| group.kind.is_carried() && group.script.most_runs(|_| true).is_none());
        let ended = is_endless.then(|| model.ghost_cell(Self::ENDED, IdSet::new()));
        if let Some(ended) = ended {
            model.tasks(carried.iter(), move |view, thread| view.peek(ended).contains(thread));
        }
        let scheduler = Self {
            unfinished: model.ghost_cell("unfinished threads", carried.len()),
            ended,
            runnable: model.ghost_cell("run queue", carried),
            resume_at: model.ghost_cells("resumes at", start),
            is_set: model.ghost_cells("signal", |_| false),
            waiting: model.ghost_cells("parked for", |_| IdSet::new()),
            parked: model.ghost_cell("off the run queue", IdSet::new()),
            permits: model.ghost_cell("resumed early", IdSet::new()),
            fields: None,
        };
        model.carried(scheduler.runnable, move |view| scheduler.off_their_carriers(view));
        scheduler
    }

    fn off_their_carriers(&self, view: &View) -> Vec<Parked> {
        let all = |set: Cell<IdSet<ThreadId>>, reason| {
            view.peek(set).iter().map(move |it| Parked::new(it, reason))
        };
        let awaiting = self.waiting.ids().flat_map(|signal| {
            all(self.waiting.at(signal), "a signal").map(move |it| it.on(self.is_set.at(signal)))
        });
        let others =
            all(self.parked, "a thread to resume it").chain(all(self.runnable, "a carrier"));
        awaiting.chain(others).collect()
    }

    /// The same, but it keeps each thread's `VirtualThread.state` as it takes and puts back.
    pub(in crate::kernel) fn with_fields(self, fields: ThreadFields) -> Self {
        Self { fields: Some(fields), ..self }
    }

    pub(super) fn fields(&self) -> Option<ThreadFields> {
        self.fields
    }

    /// Whether some carried thread has a `forever`.
    pub(super) fn is_endless(&self) -> bool {
        self.ended.is_some()
    }

    /// Any runnable thread, or `None` once all have ended. In between it blocks. No thread is passed
    /// over for ever.
    pub fn take(&self, tx: &mut Tx) -> StepResult<Option<Task>> {
        if tx.peek(self.runnable).is_empty() && tx.get(self.unfinished) == 0 {
            return Ok(None);
        }
        let thread = tx.choose_member(self.runnable, "a virtual thread to run")?;
        if let Some(fields) = self.fields {
            fields.claim(tx, thread)?;
        }
        tx.fair_way(thread);
        tx.remove(self.runnable, thread);
        tx.emit(|_| Milestone::Takes { thread });
        Ok(Some(Task { thread, position: tx.replace(self.resume_at.at(thread), Position::END) }))
    }

    /// Takes back a thread that has left its carrier.
    pub fn put_back(&self, tx: &mut Tx, thread: ThreadId, leaving: Leaving) {
        if let Some(fields) = self.fields {
            fields.leave(tx, thread, leaving == Leaving::Ends);
        }
        let (queue, position) = match leaving {
            Leaving::Ends => return self.end(tx, thread),
            Leaving::Awaits(signal, then) if !self.is_set(tx, signal) => {
                (self.waiting.at(signal), then)
            }
            Leaving::Parks(then) if !tx.peek(self.permits).contains(thread) => (self.parked, then),
            Leaving::Parks(then) => {
                tx.remove(self.permits, thread);
                (self.runnable, then)
            }
            Leaving::Yields(then) | Leaving::Awaits(_, then) => (self.runnable, then),
        };
        tx.set(self.resume_at.at(thread), position);
        tx.insert(queue, thread);
    }

    fn end(&self, tx: &mut Tx, thread: ThreadId) {
        tx.modify(self.unfinished, |count| *count -= 1);
        if let Some(ended) = self.ended {
            tx.insert(ended, thread);
        }
    }

    /// Makes a thread that [parked](crate::kernel::Then::Park) runnable. If it has yet to leave its
    /// carrier, it becomes runnable as soon as it has.
    pub fn resume(&self, tx: &mut Tx, thread: ThreadId) {
        if !self.submit(tx, thread) {
            tx.insert(self.permits, thread);
        }
    }

    /// Makes a thread runnable if it is off the run queue, and answers whether it was.
    pub(in crate::kernel) fn submit(&self, tx: &mut Tx, thread: ThreadId) -> bool {
        let is_parked = tx.peek(self.parked).contains(thread);
        if is_parked {
            tx.remove(self.parked, thread);
            tx.insert(self.runnable, thread);
        }
        is_parked
    }

    /// Whether some thread has given `signal`.
    pub fn is_set(&self, view: &View, signal: SignalId) -> bool {
        view.get(self.is_set.at(signal))
    }

    /// Sets `signal` for good, and makes its waiters runnable.
    pub fn signal(&self, tx: &mut Tx, signal: SignalId) {
        tx.set(self.is_set.at(signal), true);
        let woken = tx.replace(self.waiting.at(signal), IdSet::new());
        woken.iter().for_each(|thread| tx.insert(self.runnable, thread));
    }
}
