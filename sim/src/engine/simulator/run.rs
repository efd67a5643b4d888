//! One seeded execution.

use smallvec::SmallVec;

use super::strategy::{Pct, Random, Scheduler};
use super::{Sampler, Sampling, Seed, StepBound};
use crate::engine::budget::Meter;
use crate::engine::fault::contain;
use crate::engine::{
    Attempt, Choices, Decision, Dice, Findings, GaveUp, Machine, Schedule, Verdict, Watch, confirm,
};
use crate::{ActorId, Id, Model, Property};

/// Runs one seed after another on the calling thread. [`simulate`](super::simulate) is the usual
/// way in; this is for campaigns, which go on after a failure.
pub struct Simulator {
    model: Model,
    sampling: Sampling,
    /// Absent before the first run, and after the model has panicked in it.
    execution: Option<Execution>,
    /// The length of seed 0 under the random strategy, over which PCT spreads its change points.
    expected_steps: Option<u64>,
    steps: u64,
    findings: Findings,
}

/// How a run ended: with the property that it broke, if any.
type End = Result<Option<Property>, GaveUp>;

impl Simulator {
    /// Uses the strategy, bound and coverage of `sampling`, and its budget afresh for each run.
    pub fn new(model: &Model, sampling: &Sampling) -> Self {
        let (model, sampling) = (model.clone(), sampling.clone());
        Self {
            model,
            sampling,
            execution: None,
            expected_steps: None,
            steps: 0,
            findings: Findings::default(),
        }
    }

    /// Runs `seed`. A pass is [`Verdict::NoViolation`].
    pub fn run(&mut self, seed: Seed) -> Verdict {
        self.run_metered(seed, &self.sampling.budget.clone().start())
    }

    /// The steps of all its runs.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// What its runs have reached since this was last called.
    pub fn take_findings(&mut self) -> Findings {
        self.bank_findings();
        std::mem::take(&mut self.findings)
    }

    fn try_run(&mut self, seed: Seed, meter: &Meter<'_>) -> Result<Verdict, GaveUp> {
        let pct = self
            .sampling
            .strategy
            .uses_pct(seed)
            .then(|| self.expected_steps(meter))
            .transpose()?;
        let (end, steps) = self.execute(seed, pct, meter, None);
        self.steps += steps;
        let Some(property) = end? else {
            return Ok(Verdict::NoViolation);
        };
        // Few runs fail, so it is cheaper to run those twice than to keep the decisions of all.
        let mut decisions = Vec::new();
        self.off_the_record(|again| again.execute(seed, pct, meter, Some(&mut decisions))).0?;
        Ok(confirm(&self.model, property, Schedule { decisions, loop_start: None }, Some(seed)))
    }

    fn expected_steps(&mut self, meter: &Meter<'_>) -> Result<u64, GaveUp> {
        if self.expected_steps.is_none() {
            let (_, steps) = self.off_the_record(|pilot| pilot.execute(Seed(0), None, meter, None));
            meter.check()?;
            self.expected_steps = Some(steps);
        }
        Ok(self.expected_steps.unwrap_or_default())
    }

    /// Runs something that must not count towards the findings.
    fn off_the_record<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let findings = self.take_findings();
        let result = work(self);
        self.bank_findings();
        self.findings = findings;
        result
    }

    fn bank_findings(&mut self) {
        if let Some(execution) = &mut self.execution {
            self.findings.merge(execution.machine.take_findings());
        }
    }

    fn execute(
        &mut self,
        seed: Seed,
        pct_steps: Option<u64>,
        meter: &Meter<'_>,
        log: Option<&mut Vec<Decision>>,
    ) -> (End, u64) {
        let end = contain(|| {
            let execution =
                self.execution.get_or_insert_with(|| Execution::new(&self.model, &self.sampling));
            let mut dice = Dice::new(seed.0);
            execution.machine.load_dice(Dice::new(dice.bits()));
            match pct_steps {
                Some(steps) => {
                    execution.run(Pct::new(dice, self.model.actors().len(), steps), meter, log)
                }
                None => execution.run(Random::new(dice), meter, log),
            }
        });
        let steps = self.execution.as_ref().map_or(0, |execution| execution.steps);
        if end.is_err() {
            self.bank_findings();
            self.execution = None;
        }
        (end.flatten(), steps)
    }
}

impl Sampler for Simulator {
    fn run_metered(&mut self, seed: Seed, meter: &Meter<'_>) -> Verdict {
        self.try_run(seed, meter).unwrap_or_else(Verdict::Incomplete)
    }

    fn steps(&self) -> u64 {
        Self::steps(self)
    }

    fn take_findings(&mut self) -> Findings {
        Self::take_findings(self)
    }
}

/// A machine, and an index of who is blocked on what.
struct Execution {
    machine: Machine,
    watch: Watch,
    bound: StepBound,
    /// For each cell, the actors whose step blocked after reading it.
    sleepers: Vec<SmallVec<[ActorId; 2]>>,
    asleep: Vec<bool>,
    steps: u64,
}

impl Execution {
    fn new(model: &Model, sampling: &Sampling) -> Self {
        let mut machine = Machine::new(model);
        if sampling.coverage {
            machine.collect_coverage();
        }
        Self {
            machine,
            watch: Watch::default(),
            bound: sampling.bound,
            sleepers: vec![SmallVec::new(); model.cells().len()],
            asleep: vec![false; model.actors().len()],
            steps: 0,
        }
    }

    fn run(
        &mut self,
        mut scheduler: impl Scheduler,
        meter: &Meter<'_>,
        mut log: Option<&mut Vec<Decision>>,
    ) -> End {
        self.restart(&mut scheduler);
        meter.check()?;
        if let Some(breach) = self.watch.start(&self.machine) {
            return Ok(Some(breach.property));
        }
        while let Some(actor) = scheduler.pick() {
            let attempt = if self.steps < self.bound.steps() {
                self.machine.step(actor, Choices::Any)
            } else if self.machine.probe(actor, Choices::Any) == Attempt::Blocked {
                Attempt::Blocked
            } else {
                return self.bound.cut_off().map(|()| None);
            };
            let failed = match attempt {
                Attempt::Taken => None,
                Attempt::Failed(breach) => Some(breach.property),
                Attempt::Exceeded(limit) => return Err(GaveUp::Limit(limit.to_owned())),
                Attempt::Blocked | Attempt::Impossible => {
                    scheduler.park();
                    self.put_to_sleep(actor);
                    continue;
                }
            };
            self.steps += 1;
            if let Some(log) = &mut log {
                log.push(self.machine.decision());
            }
            if let Some(broken) =
                failed.or_else(|| Some(self.watch.after_step(&self.machine)?.property))
            {
                return Ok(Some(broken));
            }
            self.reschedule(actor, &mut scheduler);
            if self.steps.is_multiple_of(1 << 12) {
                meter.check()?;
            }
        }
        Ok(self.machine.finish().map(|breach| breach.property))
    }

    fn restart(&mut self, scheduler: &mut impl Scheduler) {
        self.steps = 0;
        self.machine.restart();
        self.sleepers.iter_mut().for_each(SmallVec::clear);
        self.asleep.fill(false);
        let actors = self.machine.model().actors();
        actors
            .filter(|&actor| !self.machine.has_ended(actor))
            .for_each(|actor| scheduler.wake(actor));
    }

    fn put_to_sleep(&mut self, actor: ActorId) {
        self.asleep[actor.index()] = true;
        let actors = self.asleep.len();
        for cell in self.machine.tx().reads.borrow().iter() {
            let sleepers = &mut self.sleepers[cell.index()];
            if sleepers.last() != Some(&actor) {
                sleepers.push(actor);
            }
            // An actor woken through another cell leaves its entry here behind.
            if sleepers.len() > 2 * actors {
                sleepers.sort_unstable();
                sleepers.dedup();
            }
        }
    }

    #[inline]
    fn reschedule(&mut self, stepped: ActorId, scheduler: &mut impl Scheduler) {
        if self.machine.has_ended(stepped) {
            scheduler.park();
        } else {
            scheduler.stepped(self.machine.retried());
        }
        for cell in self.machine.writes().iter() {
            while let Some(actor) = self.sleepers[cell.index()].pop() {
                if std::mem::take(&mut self.asleep[actor.index()]) {
                    scheduler.wake(actor);
                }
            }
        }
    }
}
