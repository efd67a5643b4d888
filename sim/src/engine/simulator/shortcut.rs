//! When a simulator goes by tables.

use super::execution::{Execution, Halt, Plan};
use super::learned::Learned;
use crate::Model;
use crate::engine::budget::Meter;
use crate::engine::findings::Tally;
use crate::engine::{GaveUp, Machine};

/// Tables over more cells and actors than this would never come to know the model.
const MOST_SLOTS: usize = 1_000;
/// A lesson takes as long as some fifty steps, so tables that never pay cost a tenth.
const STEPS_PER_LESSON: u64 = 500;
/// Setting the tables up takes as long as this many lessons.
const SET_UP: u64 = 50;
/// One in so many of the runs that pass on the tables is repeated on the model's code. It is odd,
/// because even and odd seeds have different strategies.
const AUDIT_EVERY: u64 = 127;

/// Whether the simulator learns the model as tables, as the checker does, and steps those. It
/// changes nothing but the speed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Learning {
    /// Little by little, so that it costs little where it never pays.
    #[default]
    Gradual,
    /// All that each run needs.
    Eager,
    /// Every step runs the model's code.
    Never,
}

/// A simulator's tables, and its reasons to use them or not.
pub(super) struct Shortcut {
    learning: Learning,
    learned: Option<Learned>,
    passes: u64,
}

/// A run that passed on the tables.
pub(super) enum Pass<'a> {
    /// It reached this.
    Trusted(&'a Tally),
    /// It must be repeated on the model's code, and then [audited](Shortcut::audit).
    ToAudit,
}

impl Shortcut {
    pub fn new(model: &Model, learning: Learning) -> Self {
        let is_small = model.cells().len() + model.actors().len() <= MOST_SLOTS;
        let learning = if is_small { learning } else { Learning::Never };
        Self { learning, learned: None, passes: 0 }
    }

    /// Tries `plan` on the tables, in a simulator that has taken `steps` so far.
    pub fn try_run(
        &mut self,
        model: &Model,
        execution: &mut Execution,
        plan: Plan,
        steps: u64,
        meter: &Meter<'_>,
    ) -> Option<Pass<'_>> {
        let most_lessons = match self.learning {
            Learning::Gradual => (steps / STEPS_PER_LESSON).checked_sub(SET_UP)?,
            Learning::Eager => u64::MAX,
            Learning::Never => return None,
        };
        if self.learned.is_none() {
            self.learned = Learned::new(model).inspect_err(|_| self.close()).ok();
        }
        let learned = self.learned.as_mut().filter(|it| it.lessons() <= most_lessons)?;
        if let Err(halt) = learned.run(execution, plan, most_lessons, meter) {
            // A loop that forgets nothing cannot be learned, but the model's code can run it.
            let is_fault =
                matches!(&halt, Halt::GaveUp(it) if matches!(**it, GaveUp::ModelFault(_)));
            if is_fault || learned.is_full() {
                self.close();
            }
            return None;
        }
        self.passes += 1;
        if self.passes % AUDIT_EVERY == 1 {
            return Some(Pass::ToAudit);
        }
        Some(Pass::Trusted(&self.learned.as_ref()?.tally))
    }

    /// Whether `machine` has ended its run as the tables ended theirs. If not, the model has hidden
    /// state, and they are given up.
    pub fn audit(&mut self, machine: &Machine) -> bool {
        let agrees = self.learned.as_ref().is_some_and(|learned| learned.ended_like(machine));
        if !agrees {
            self.close();
        }
        agrees
    }

    fn close(&mut self) {
        (self.learning, self.learned) = (Learning::Never, None);
    }
}
