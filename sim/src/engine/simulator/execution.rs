//! One seeded execution: who steps when.

use super::StepBound;
use super::sleepers::Sleepers;
use super::strategy::{Pct, Random, Scheduler};
use crate::engine::budget::Meter;
use crate::engine::{Dice, GaveUp, Seed};
use crate::{ActorId, CellId, Id, Model, Property};

/// What an execution steps: the model's own code, or tables learned from it.
pub(super) trait Stepper {
    /// Goes to the initial state, and judges it. `dice` decide the steps' choices.
    fn restart(&mut self, dice: Dice) -> Result<(), Halt>;
    fn has_ended(&self, actor: ActorId) -> bool;
    /// Lets `actor` step if it can, and judges the state after that.
    fn step(&mut self, actor: ActorId) -> Result<Turn, Halt>;
    /// Whether `actor` cannot step. It changes no state.
    fn is_blocked(&mut self, actor: ActorId) -> Result<bool, Halt>;
    /// The cells that the last step read before it blocked.
    fn each_read(&self, each: impl FnMut(CellId));
    /// The cells that the last step wrote, in the order of their first writes.
    fn each_write(&self, each: impl FnMut(CellId));
    /// Judges a state in which no actor can step.
    fn finish(&mut self) -> Result<(), Halt>;
}

/// What came of an actor's turn.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    Blocked,
    /// It took its last step.
    Ended,
    /// It took another, and perhaps went round a retry loop.
    Stepped {
        retried: bool,
    },
}

/// Why an execution did not pass.
pub(super) enum Halt {
    Broke(Property),
    /// Boxed, because every step hands back a result of this size.
    GaveUp(Box<GaveUp>),
    /// The tables cannot tell how it goes on.
    Unlearned,
}

impl From<GaveUp> for Halt {
    fn from(reason: GaveUp) -> Self {
        Self::GaveUp(Box::new(reason))
    }
}

/// All that decides an execution.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub seed: Seed,
    /// Under PCT, the steps over which it spreads its change points.
    pub pct_steps: Option<u64>,
    pub bound: StepBound,
}

/// An execution's own state, kept from one to the next for its memory.
pub(super) struct Execution {
    actors: usize,
    sleepers: Sleepers,
    /// How many the last one took.
    pub steps: u64,
}

impl Execution {
    pub fn new(model: &Model) -> Self {
        let actors = model.actors().len();
        Self { actors, sleepers: Sleepers::among(actors), steps: 0 }
    }

    pub fn run(
        &mut self,
        stepper: &mut impl Stepper,
        plan: Plan,
        meter: &Meter<'_>,
    ) -> Result<(), Halt> {
        self.steps = 0;
        self.sleepers.clear();
        meter.check()?;
        let mut dice = Dice::new(plan.seed.0);
        stepper.restart(Dice::new(dice.bits()))?;
        match plan.pct_steps {
            Some(steps) => {
                self.schedule(stepper, Pct::new(dice, self.actors, steps), plan.bound, meter)
            }
            None => self.schedule(stepper, Random::new(dice), plan.bound, meter),
        }
    }

    fn schedule(
        &mut self,
        stepper: &mut impl Stepper,
        mut scheduler: impl Scheduler,
        bound: StepBound,
        meter: &Meter<'_>,
    ) -> Result<(), Halt> {
        let actors = (0..self.actors).map(ActorId::new);
        actors.filter(|&actor| !stepper.has_ended(actor)).for_each(|actor| scheduler.wake(actor));
        while let Some(actor) = scheduler.pick() {
            let turn = if self.steps < bound.steps() {
                // The step that breaks a property counts.
                let count = |halt: &Halt| self.steps += u64::from(matches!(halt, Halt::Broke(_)));
                stepper.step(actor).inspect_err(count)?
            } else if stepper.is_blocked(actor)? {
                Turn::Blocked
            } else {
                return Ok(bound.cut_off()?);
            };
            match turn {
                Turn::Blocked => {
                    scheduler.park();
                    stepper.each_read(|cell| self.sleepers.add(actor, cell));
                    continue;
                }
                Turn::Ended => scheduler.park(),
                Turn::Stepped { retried } => scheduler.stepped(retried),
            }
            self.steps += 1;
            stepper.each_write(|cell| self.sleepers.wake_from(cell, |actor| scheduler.wake(actor)));
            if self.steps.is_multiple_of(1 << 12) {
                meter.check()?;
            }
        }
        stepper.finish()
    }
}
