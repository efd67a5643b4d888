//! Safepoints in their coarse form: a pause is one step, between any two polls.

use crate::workload::ThreadId;
use std::collections::BTreeSet;
use vmrace_sim::{Actor, Cell, ModelBuilder, StepResult, Tx, Value};

pub struct Safepoints {
    /// The threads that are in a poll-free stretch of several steps.
    between_polls: Cell<BTreeSet<ThreadId>>,
}

impl Safepoints {
    pub fn new(model: &mut ModelBuilder) -> Self {
        Self { between_polls: model.ghost_cell("between polls", BTreeSet::new()) }
    }

    /// Runs a VM operation once every thread has stopped at a poll.
    #[track_caller]
    pub fn pause<R: Value>(
        &self,
        me: &mut Actor,
        label: &'static str,
        operation: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> impl Future<Output = R> {
        me.atomic(label, move |tx| {
            self.await_polls(tx)?;
            operation(tx)
        })
    }

    /// Blocks until every thread is at a poll.
    #[track_caller]
    pub fn await_polls(&self, tx: &mut Tx) -> StepResult {
        tx.require(tx.peek(self.between_polls).is_empty(), "every thread to reach a poll")
    }

    /// The next step of `java_thread` follows without a poll.
    pub fn skip_poll(&self, tx: &mut Tx, java_thread: ThreadId) {
        tx.modify(self.between_polls, |threads| threads.insert(java_thread));
    }

    pub fn reach_poll(&self, tx: &mut Tx, java_thread: ThreadId) {
        tx.modify(self.between_polls, |threads| threads.remove(&java_thread));
    }
}
