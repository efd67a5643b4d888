//! Following a schedule that may no longer fit.

use super::effort::{self, Effort};
use vmrace_sim::engine::{
    Attempt, Breach, Choices, Counterexample, Decision, Machine, Referee, Schedule, Verdict,
    confirm, contain,
};
use vmrace_sim::{ActorId, Model, Property};

/// How many steps a rehearsal may add to its plan, to see whether the threads get stuck.
const ENCORE_MAX: usize = 1_000;

/// An execution that has broken a property, and that nobody has confirmed yet.
pub struct Performance {
    pub decisions: Vec<Decision>,
    /// Whether the violation is that no thread can step any more.
    pub is_at_rest: bool,
    property: Property,
}

impl Performance {
    pub fn confirmed(self, model: &Model) -> Option<Counterexample> {
        let schedule = Schedule { decisions: self.decisions, loop_start: None };
        match confirm(model, self.property, schedule, None) {
            Verdict::Violation(found) => Some(found),
            _ => None,
        }
    }
}

/// Takes the steps of `plan` that can be taken, with their choices where those fit. Then it lets
/// each thread in turn run for as long as it can.
pub fn rehearse(model: &Model, plan: &[Decision], effort: &mut Effort<'_>) -> Option<Performance> {
    let referee = Referee::new(Machine::new(model));
    let mut stage = Stage { referee, taken: Vec::new(), attempts: 0 };
    // An order that no engine has tried may make a faulty model panic.
    let end = contain(|| match stage.follow(plan).and_then(|()| stage.run_to_rest()) {
        Ok(()) => Some((stage.referee.machine.finish()?, true)),
        Err(Halt::Broken(breach)) => Some((breach, false)),
        Err(Halt::Abandoned) => None,
    });
    effort.spend(effort::NEW_MACHINE * effort::restart(model) + stage.attempts);
    let (Breach { property, .. }, is_at_rest) = end.ok()??;
    Some(Performance { decisions: stage.taken, is_at_rest, property })
}

struct Stage {
    referee: Referee,
    taken: Vec<Decision>,
    attempts: u64,
}

/// Why an execution ends while some thread could still step.
enum Halt {
    Broken(Breach),
    Abandoned,
}

impl Stage {
    fn follow(&mut self, plan: &[Decision]) -> Result<(), Halt> {
        self.referee.start().map_or(Ok(()), |breach| Err(Halt::Broken(breach)))?;
        for Decision { actor, choices } in plan {
            // A step whose choices do not fit has moved its actor on by the time that is known.
            let choices = match self.referee.machine.probe(*actor, Choices::Exactly(choices)) {
                Attempt::Blocked | Attempt::Impossible => Choices::Any,
                _ => Choices::Exactly(choices),
            };
            self.step(*actor, choices)?;
        }
        Ok(())
    }

    fn run_to_rest(&mut self) -> Result<(), Halt> {
        let most = self.taken.len() + ENCORE_MAX;
        loop {
            let before = self.taken.len();
            let last = self.taken.last().map(|decision| decision.actor);
            for actor in last.into_iter().chain(self.referee.machine.model().actors()) {
                while self.step(actor, Choices::Forced)? {
                    if self.taken.len() > most {
                        return Err(Halt::Abandoned);
                    }
                }
            }
            if self.taken.len() == before {
                return Ok(());
            }
        }
    }

    /// Tells whether `actor` could step.
    fn step(&mut self, actor: ActorId, choices: Choices<'_>) -> Result<bool, Halt> {
        self.attempts += 1;
        let failed = match self.referee.step(actor, choices) {
            Attempt::Taken => None,
            Attempt::Failed(breach) => Some(*breach),
            Attempt::Blocked | Attempt::Impossible => return Ok(false),
            Attempt::Exceeded(_) => return Err(Halt::Abandoned),
        };
        self.taken.push(self.referee.machine.decision());
        failed.map_or(Ok(true), |breach| Err(Halt::Broken(breach)))
    }
}
