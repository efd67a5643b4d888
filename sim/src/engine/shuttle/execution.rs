//! One execution, in which shuttle hands out the turns.

use crate::engine::budget::Meter;
use crate::engine::fault::contain;
use crate::engine::run::{End, Run, Turn};
use crate::engine::{Dice, Sampling, Seed};
use crate::{ActorId, Model};

/// Under PCT an actor that spins would never lose its priority, so it yields after this many steps.
const SLICE: u64 = 1_000;

pub(super) struct Execution {
    pub run: Run,
    /// Whether the actor of the last turn should make way for the others.
    pub is_yielding: bool,
    /// Whether the scheduler ever had more than one actor to pick from.
    pub was_contested: bool,
    pub end: Option<End>,
}

impl Execution {
    /// `seed` decides the choices within steps.
    pub fn new(model: &Model, sampling: &Sampling, seed: Seed, meter: &Meter<'_>) -> Self {
        let mut run = Run::new(model, sampling);
        run.limit(meter.budget(), meter.started());
        let end = run.restart(Dice::new(Dice::new(seed.0).bits())).err();
        let mut execution = Self { run, is_yielding: false, was_contested: false, end: None };
        execution.end = end.or_else(|| execution.judge());
        execution
    }

    /// Lets `actor` step if it can. A panic must not reach shuttle, which would print it.
    pub fn take_turn(&mut self, actor: ActorId) {
        self.end = contain(|| self.step(actor).err().or_else(|| self.judge()))
            .unwrap_or_else(|fault| Some(fault.into()));
    }

    fn step(&mut self, actor: ActorId) -> Result<(), End> {
        self.is_yielding = match self.run.turn(actor)? {
            Turn::Parked => false,
            Turn::Stepped { retried } => retried || self.run.steps.is_multiple_of(SLICE),
        };
        self.run.wake(|_| {});
        Ok(())
    }

    /// The end, if no actor can step.
    fn judge(&mut self) -> Option<End> {
        let contenders =
            self.run.actors().filter(|&actor| self.run.is_ready(actor)).take(2).count();
        self.was_contested |= contenders > 1;
        (contenders == 0).then(|| self.run.finish())
    }
}
