//! The bound on shrinking. Its unit is about the work of one simulated step.

use std::sync::atomic::Ordering;
use std::time::Instant;
use vmrace_sim::Model;
use vmrace_sim::engine::Budget;

/// For all smaller workloads together.
pub const WORKLOAD: u64 = 40_000_000;
/// For all tidier schedules together.
pub const SCHEDULE: u64 = 10_000_000;

/// Building a cell, or writing a step into a trace, against taking a step.
pub const NARRATION: u64 = 10;
/// Making a machine, against restarting one.
pub const NEW_MACHINE: u64 = 4;
/// A state of the checker, against taking a step.
pub const STATE: u64 = 20;

pub struct Effort<'a> {
    most: u64,
    spent: u64,
    budget: &'a Budget,
    started: Instant,
}

impl<'a> Effort<'a> {
    pub fn new(most: u64, budget: &'a Budget, started: Instant) -> Self {
        Self { most, spent: 0, budget, started }
    }

    pub fn spend(&mut self, amount: u64) {
        self.spent += amount;
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// For an engine: the time that is left, and the interrupt.
    pub fn budget(&self) -> Budget {
        let time = self.budget.time.map(|time| time.saturating_sub(self.started.elapsed()));
        Budget { time, interrupt: self.budget.interrupt.clone(), ..Budget::default() }
    }

    pub fn is_left(&self) -> bool {
        self.spent < self.most
            && self.budget.time.is_none_or(|time| self.started.elapsed() < time)
            && !self.budget.interrupt.load(Ordering::Relaxed)
    }
}

/// What it costs to set `model` back to its start.
pub fn restart(model: &Model) -> u64 {
    (model.cells().len() + model.actors().len()) as u64
}
