//! How large a failure is.

use crate::output::counted;
use crate::recording::Recording;
use indicatif::HumanCount;
use std::fmt;
use vmrace_models::workload::{Statement, ThreadGroup};
use vmrace_sim::engine::Decision;

/// The measures that shrinking lowers. Sizes compare by the first that differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// The threads that the scenario declares.
    pub threads: usize,
    /// The operations in all their scripts, with each `repeat` written out.
    pub operations: usize,
    /// How often a step goes to another thread than the one before.
    pub switches: usize,
    /// The steps up to the violation.
    pub steps: usize,
}

impl Size {
    /// Measures `recording`.
    pub fn of(recording: &Recording) -> Self {
        let (groups, decisions) = (&recording.scenario.threads, &recording.schedule.decisions);
        Self {
            threads: groups.iter().map(|group| group.count).sum(),
            operations: groups.iter().map(|group| group.count * script_length(group)).sum(),
            switches: switches(decisions),
            steps: decisions.len(),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let switches = match self.switches {
            1 => "1 switch".to_owned(),
            many => format!("{} switches", HumanCount(many as u64)),
        };
        let (threads, steps) = (counted(self.threads, "thread"), counted(self.steps, "step"));
        write!(f, "{threads}, {}, {switches}, {steps}", counted(self.operations, "operation"))
    }
}

pub fn switches(decisions: &[Decision]) -> usize {
    decisions.windows(2).filter(|pair| pair[0].actor != pair[1].actor).count()
}

/// What it takes to compile `groups`, whose threads share their scripts.
pub fn operations_in_scripts(groups: &[ThreadGroup]) -> usize {
    groups.iter().map(script_length).sum()
}

fn script_length(group: &ThreadGroup) -> usize {
    // A carrier without a script has `serve`.
    group.run.as_deref().map_or(1, operations)
}

fn operations(script: &[Statement]) -> usize {
    let count = |statement: &Statement| match statement {
        Statement::Operation(_) => 1,
        Statement::Repeat { repeat, run } => repeat * operations(run),
        Statement::Sequence(inner)
        | Statement::Forever { forever: inner }
        | Statement::Any { any: inner } => operations(inner),
    };
    script.iter().map(count).sum()
}
