//! One sampled execution. The simulator or shuttle says whose turn it is, and the rest is here.

use std::time::Instant;

use rustc_hash::FxHashSet;

use super::sleepers::Sleepers;
use super::{
    Attempt, Breach, Budget, Choices, Decision, Dice, GaveUp, Machine, Referee, Sampling, StepBound,
};
use crate::values::Label;
use crate::{ActorId, Model, Property};

/// The clock is read once in so many steps. One step can take milliseconds.
const CLOCK_EVERY: u64 = 16;
/// Where only optional ways are left, one run in so many ends at each step.
const REST_ONE_IN: usize = 64;
/// A run that is cut off may go on for this many steps, and as many again for every ten threads.
const OVERTIME: u64 = 1_000;

/// How a run ended.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) enum End {
    Passed,
    Broke(Property),
    /// It reached its bound with a thread that was not getting on.
    Stalled,
    /// Boxed, because every step hands back a result of this size.
    GaveUp(Box<GaveUp>),
}

impl From<GaveUp> for End {
    fn from(reason: GaveUp) -> Self {
        Self::GaveUp(Box::new(reason))
    }
}

/// What came of an actor's turn.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    /// It is blocked, or has taken its last step.
    Parked,
    /// It took a step, and perhaps went round a retry loop.
    Stepped { retried: bool },
}

/// It is kept from one execution to the next, for its memory.
pub(super) struct Run {
    pub referee: Referee,
    sleepers: Sleepers,
    bound: StepBound,
    /// The threads that have finished a round of `forever` since the bound.
    getting_on: FxHashSet<Label>,
    budget: Budget,
    started: Instant,
    pub steps: u64,
    /// The first so many decisions are kept.
    pub most_kept: usize,
    pub decisions: Vec<Decision>,
}

impl Run {
    pub fn new(model: &Model, sampling: &Sampling) -> Self {
        let mut machine = Machine::new(model);
        machine.offers_optional_ways = true;
        if sampling.coverage {
            machine.collect_coverage();
        }
        Self {
            referee: Referee::new(machine),
            sleepers: Sleepers::among(model.actors().len()),
            bound: sampling.bound,
            getting_on: FxHashSet::default(),
            budget: Budget::default(),
            started: Instant::now(),
            steps: 0,
            most_kept: 0,
            decisions: Vec::new(),
        }
    }

    /// Holds the following executions to `budget`, whose time counts from `started`.
    pub fn limit(&mut self, budget: &Budget, started: Instant) {
        self.budget.time = budget.time;
        self.budget.interrupt.clone_from(&budget.interrupt);
        self.started = started;
    }

    /// Goes to the initial state, and judges it. `dice` decide the steps' choices.
    pub fn restart(&mut self, dice: Dice) -> Result<(), End> {
        self.steps = 0;
        self.sleepers.clear();
        self.getting_on.clear();
        self.decisions.clear();
        self.budget.since(self.started).check()?;
        self.referee.machine.load_dice(dice);
        self.referee.machine.restart();
        end_at(self.referee.start())
    }

    pub fn actors(&self) -> impl Iterator<Item = ActorId> + use<> {
        self.referee.machine.model().actors()
    }

    /// Whether `actor` has not ended and is not known to be blocked.
    #[inline]
    pub fn is_ready(&self, actor: ActorId) -> bool {
        !self.referee.machine.has_ended(actor) && !self.sleepers.is_asleep(actor)
    }

    /// Lets `actor` step if it can. Once it is off the scheduler's hands, call
    /// [`wake`](Self::wake).
    #[inline]
    pub fn turn(&mut self, actor: ActorId) -> Result<Turn, End> {
        if self.steps < self.bound.steps() {
            return self.step(actor);
        }
        if self.referee.machine.probe(actor, Choices::Forced) == Attempt::Blocked {
            return Ok(self.sleep(actor));
        }
        Err(match self.bound {
            StepBound::Budget(_) => End::Stalled,
            StepBound::Asked(_) => self.overtime().err().unwrap_or(End::Passed),
        })
    }

    /// Hands each actor that the last turn may have unblocked to `wake`.
    #[inline]
    pub fn wake(&mut self, mut wake: impl FnMut(ActorId)) {
        for &cell in self.referee.machine.writes().iter() {
            self.sleepers.wake_from(cell, &mut wake);
        }
    }

    /// Judges a state in which no actor is ready.
    pub fn finish(&mut self) -> End {
        end_at(self.referee.machine.finish()).err().unwrap_or(End::Passed)
    }

    #[inline]
    fn step(&mut self, actor: ActorId) -> Result<Turn, End> {
        let mut attempt = self.referee.step(actor, Choices::Any);
        if matches!(attempt, Attempt::Blocked) && self.referee.machine.stopped_at_optional_way {
            attempt = self.take_optional_way()?;
        }
        match attempt {
            Attempt::Taken => self.count_step(),
            Attempt::Failed(breach) => {
                self.count_step();
                return Err(End::Broke(breach.property));
            }
            Attempt::Exceeded(limit) => return Err(GaveUp::Limit(limit.to_owned()).into()),
            Attempt::Blocked | Attempt::Impossible => return Ok(self.sleep(actor)),
        }
        if self.steps.is_multiple_of(CLOCK_EVERY) {
            self.budget.since(self.started).check()?;
        }
        let machine = &self.referee.machine;
        let retried = machine.retried();
        Ok(if machine.has_ended(actor) { Turn::Parked } else { Turn::Stepped { retried } })
    }

    #[inline]
    fn count_step(&mut self) {
        let machine = &self.referee.machine;
        self.steps += 1;
        if self.decisions.len() < self.most_kept {
            self.decisions.push(machine.decision());
        }
        if self.steps > self.bound.steps() {
            self.getting_on.extend(&machine.tx().headway.rounds);
        }
    }

    fn sleep(&mut self, actor: ActorId) -> Turn {
        let tx = self.referee.machine.tx();
        self.sleepers.put_to_sleep(actor, &tx.reads.borrow());
        Turn::Parked
    }

    /// The way might never be taken, so if nothing else must happen the state is judged as final.
    #[cold]
    fn take_optional_way(&mut self) -> Result<Attempt, End> {
        let Decision { actor, choices } = self.referee.machine.decision();
        let is_final = self.actors().all(|other| {
            !self.is_ready(other)
                || self.referee.machine.probe(other, Choices::Forced) == Attempt::Blocked
        });
        if is_final {
            end_at(self.referee.machine.finish())?;
            if self.referee.machine.roll(REST_ONE_IN) == 0 {
                return Err(End::Passed);
            }
        }
        Ok(self.referee.step(actor, Choices::Exactly(&choices)))
    }

    /// A run that is cut off passes only once every thread has shown that it can still get on. PCT
    /// starves threads on purpose, so they now step at random.
    #[cold]
    fn overtime(&mut self) -> Result<(), End> {
        let mut stalled = self.stalled();
        let allowance = OVERTIME + OVERTIME * stalled.len() as u64 / 10;
        let end = self.steps + allowance.max(self.bound.steps());
        let mut ready = Vec::from_iter(self.actors().filter(|&actor| self.is_ready(actor)));
        // Asking who has ended takes as long as a step for each thread.
        let between_questions = 1 + self.referee.machine.model().goals().count() / 4;
        while !stalled.is_empty() {
            if self.steps >= end {
                return Err(End::Stalled);
            }
            for _ in 0..between_questions {
                if ready.is_empty() {
                    return Err(self.finish());
                }
                let picked = self.referee.machine.roll(ready.len());
                match self.step(ready[picked]) {
                    Ok(Turn::Stepped { .. }) => {}
                    Ok(Turn::Parked) => _ = ready.swap_remove(picked),
                    // It lies past the bound, so it only keeps this run from telling.
                    Err(End::GaveUp(why)) if matches!(*why, GaveUp::Limit(_)) => {
                        return Err(End::Stalled);
                    }
                    Err(end) => return Err(end),
                }
                self.wake(|actor| ready.push(actor));
            }
            stalled = &stalled & &self.stalled();
        }
        Ok(())
    }

    fn stalled(&self) -> FxHashSet<Label> {
        let unfinished = self.referee.machine.unfinished();
        unfinished.filter(|thread| !self.getting_on.contains(thread)).collect()
    }
}

fn end_at(breach: Option<Breach>) -> Result<(), End> {
    breach.map_or(Ok(()), |breach| Err(End::Broke(breach.property)))
}
