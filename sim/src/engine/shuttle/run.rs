//! One execution, in which shuttle hands out the turns.

use std::time::Instant;

use crate::engine::fault::contain;
use crate::engine::{
    Attempt, Budget, Choices, Decision, Dice, Findings, GaveUp, Machine, Sampling, Seed, StepBound,
    Watch,
};
use crate::{ActorId, CellId, Id, Model, Property};

/// Under PCT an actor that spins would never lose its priority, so it yields after this many steps.
const SLICE: u64 = 1_000;

/// How a run ended: with the property that it broke, if any.
type End = Result<Option<Property>, GaveUp>;

pub(super) struct Run {
    machine: Machine,
    watch: Watch,
    bound: StepBound,
    budget: Budget,
    started: Instant,
    /// For each actor that is known to be blocked, the cells that it read.
    awaited: Vec<Option<Vec<CellId>>>,
    steps: u64,
    log: Option<Vec<Decision>>,
    yielding: bool,
    contested: bool,
    end: Option<End>,
}

impl Run {
    /// `seed` decides the choices within steps. The time budget counts from `started`.
    pub fn new(model: &Model, sampling: &Sampling, seed: Seed, started: Instant) -> Self {
        let mut machine = Machine::new(model);
        machine.load_dice(Dice::new(Dice::new(seed.0).bits()));
        if sampling.coverage {
            machine.collect_coverage();
        }
        let mut run = Self {
            machine,
            watch: Watch::default(),
            bound: sampling.bound,
            budget: sampling.budget.clone(),
            started,
            awaited: vec![None; model.actors().len()],
            steps: 0,
            log: None,
            yielding: false,
            contested: false,
            end: None,
        };
        run.end = match run.watch.start(&run.machine) {
            Some(breach) => Some(Ok(Some(breach.property))),
            None => run.judge(),
        };
        run
    }

    /// The same run, keeping its decisions.
    pub fn logged(mut self) -> Self {
        self.log = Some(Vec::new());
        self
    }

    pub fn actors(&self) -> impl Iterator<Item = ActorId> + use<> {
        self.machine.model().actors()
    }

    /// Whether `actor` has not ended and is not known to be blocked.
    pub fn is_ready(&self, actor: ActorId) -> bool {
        !self.machine.has_ended(actor) && self.awaited[actor.index()].is_none()
    }

    /// Whether the actor of the last turn should make way for the others.
    pub fn is_yielding(&self) -> bool {
        self.yielding
    }

    pub fn is_over(&self) -> bool {
        self.end.is_some()
    }

    /// Lets `actor` step if it can. A panic must not reach shuttle, which would print it.
    pub fn take_turn(&mut self, actor: ActorId) {
        self.end = contain(|| self.step(actor).or_else(|| self.judge()))
            .unwrap_or_else(|fault| Some(Err(fault)));
    }

    fn step(&mut self, actor: ActorId) -> Option<End> {
        self.yielding = false;
        let attempt = if self.steps < self.bound.steps() {
            self.machine.step(actor, Choices::Any)
        } else if self.machine.probe(actor, Choices::Any) == Attempt::Blocked {
            Attempt::Blocked
        } else {
            return Some(self.bound.cut_off().map(|()| None));
        };
        let failed = match attempt {
            Attempt::Taken => None,
            Attempt::Failed(breach) => Some(*breach),
            Attempt::Exceeded(limit) => return Some(Err(GaveUp::Limit(limit.to_owned()))),
            Attempt::Blocked | Attempt::Impossible => {
                self.awaited[actor.index()] = Some(self.machine.reads());
                return None;
            }
        };
        self.steps += 1;
        self.yielding = self.machine.retried() || self.steps.is_multiple_of(SLICE);
        if let Some(log) = &mut self.log {
            log.push(self.machine.decision());
        }
        self.wake_waiters();
        let breach = failed.or_else(|| self.watch.after_step(&self.machine))?;
        Some(Ok(Some(breach.property)))
    }

    fn wake_waiters(&mut self) {
        let writes = self.machine.writes();
        for awaited in &mut self.awaited {
            awaited.take_if(|cells| cells.iter().any(|cell| writes.contains(cell)));
        }
    }

    /// The end, if the budget has run out or no actor can step.
    fn judge(&mut self) -> Option<End> {
        if self.steps.is_multiple_of(SLICE)
            && let Err(reason) = self.budget.since(self.started).check()
        {
            return Some(Err(reason));
        }
        let ready = self.actors().filter(|&actor| self.is_ready(actor));
        let contenders = ready.take(2).count();
        self.contested |= contenders > 1;
        (contenders == 0).then(|| Ok(self.machine.finish().map(|breach| breach.property)))
    }

    /// Whether the scheduler ever had more than one actor to pick from.
    pub fn was_contested(&self) -> bool {
        self.contested
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn take_findings(&mut self) -> Findings {
        self.machine.take_findings()
    }

    pub fn broken_property(&self) -> End {
        self.end.clone().expect("the run is over")
    }

    pub fn into_log(self) -> Vec<Decision> {
        self.log.unwrap_or_default()
    }
}
