//! Stepping the model's own code.

use super::execution::{Halt, Stepper, Turn};
use crate::engine::{Attempt, Breach, Choices, Decision, Dice, GaveUp, Machine, Watch};
use crate::{ActorId, CellId, Model};

/// A machine with its invariants watched.
pub(super) struct Direct {
    pub machine: Machine,
    watch: Watch,
    /// Kept only while present.
    pub decisions: Option<Vec<Decision>>,
}

impl Direct {
    pub fn new(model: &Model, coverage: bool) -> Self {
        let mut machine = Machine::new(model);
        if coverage {
            machine.collect_coverage();
        }
        Self { machine, watch: Watch::default(), decisions: None }
    }
}

fn halt_at(breach: Option<Breach>) -> Result<(), Halt> {
    breach.map_or(Ok(()), |breach| Err(Halt::Broke(breach.property)))
}

impl Stepper for Direct {
    fn restart(&mut self, dice: Dice) -> Result<(), Halt> {
        self.machine.load_dice(dice);
        self.machine.restart();
        halt_at(self.watch.start(&self.machine))
    }

    fn has_ended(&self, actor: ActorId) -> bool {
        self.machine.has_ended(actor)
    }

    #[inline]
    fn step(&mut self, actor: ActorId) -> Result<Turn, Halt> {
        let broken = match self.machine.step(actor, Choices::Any) {
            Attempt::Taken => self.watch.after_step(&self.machine).map(|breach| breach.property),
            Attempt::Failed(breach) => Some(breach.property),
            Attempt::Exceeded(limit) => return Err(GaveUp::Limit(limit.to_owned()).into()),
            Attempt::Blocked | Attempt::Impossible => return Ok(Turn::Blocked),
        };
        if let Some(decisions) = &mut self.decisions {
            decisions.push(self.machine.decision());
        }
        match broken {
            Some(property) => Err(Halt::Broke(property)),
            None if self.machine.has_ended(actor) => Ok(Turn::Ended),
            None => Ok(Turn::Stepped { retried: self.machine.retried() }),
        }
    }

    fn is_blocked(&mut self, actor: ActorId) -> Result<bool, Halt> {
        Ok(self.machine.probe(actor, Choices::Any) == Attempt::Blocked)
    }

    fn each_read(&self, each: impl FnMut(CellId)) {
        self.machine.tx().reads.borrow().iter().copied().for_each(each);
    }

    #[inline]
    fn each_write(&self, each: impl FnMut(CellId)) {
        self.machine.writes().iter().copied().for_each(each);
    }

    fn finish(&mut self) -> Result<(), Halt> {
        halt_at(self.machine.finish())
    }
}
