//! Turning seeds into verdicts.

use std::mem::take;

use super::direct::Direct;
use super::execution::{Execution, Halt, Plan};
use super::shortcut::{Learning, Pass, Shortcut};
use super::{Sampler, Sampling, Seed, sample_alone};
use crate::engine::budget::Meter;
use crate::engine::fault::contain;
use crate::engine::findings::Tally;
use crate::engine::{Budget, Findings, GaveUp, Report, Schedule, Verdict, confirm};
use crate::{Model, Property};

/// Runs one seed after another on the calling thread. [`simulate`](super::simulate) is the usual
/// way in; this is for campaigns, which go on after a failure.
pub struct Simulator {
    model: Model,
    sampling: Sampling,
    execution: Execution,
    /// Absent before the first run.
    direct: Option<Direct>,
    /// The model has panicked in `direct`, which is good only for its tally.
    has_panicked: bool,
    shortcut: Shortcut,
    /// The length of seed 0 under the random strategy, over which PCT spreads its change points.
    expected_steps: Option<u64>,
    steps: u64,
    steps_by_table: u64,
    tally: Tally,
}

impl Simulator {
    /// Uses the strategy, bound, coverage and learning of `sampling`.
    pub fn new(model: &Model, sampling: &Sampling) -> Self {
        // The tables do not say which lines of the model a step ran.
        let learning = if sampling.coverage { Learning::Never } else { sampling.learning };
        Self {
            model: model.clone(),
            sampling: sampling.clone(),
            execution: Execution::new(model),
            direct: None,
            has_panicked: false,
            shortcut: Shortcut::new(model, learning),
            expected_steps: None,
            steps: 0,
            steps_by_table: 0,
            tally: Tally::new(model),
        }
    }

    /// Runs `seed`, with the sampling's budget afresh. A pass is [`Verdict::NoViolation`].
    pub fn run(&mut self, seed: Seed) -> Verdict {
        self.run_metered(seed, &self.sampling.budget.clone().start())
    }

    /// Like [`simulate`](super::simulate) with one job, but what it learns serves the next call.
    pub fn sample(&mut self, first_seed: Seed, runs: u64, budget: Budget) -> Report {
        sample_alone(&Sampling { first_seed, runs, budget, ..self.sampling.clone() }, self)
    }

    /// The steps of all its runs.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// How many of those did not run the model's code: see [`Learning`].
    pub fn steps_by_table(&self) -> u64 {
        self.steps_by_table
    }

    /// What its runs have reached since this was last called.
    pub fn take_findings(&mut self) -> Findings {
        self.tally.take_findings(&self.model)
    }

    fn try_run(&mut self, seed: Seed, meter: &Meter<'_>) -> Result<Verdict, GaveUp> {
        let uses_pct = self.sampling.strategy.uses_pct(seed);
        let pct_steps = uses_pct.then(|| self.expected_steps(meter)).transpose()?;
        let plan = Plan { seed, pct_steps, bound: self.sampling.bound };
        let end = self.execute(plan, meter);
        self.steps += self.execution.steps;
        let Some(property) = end? else {
            return Ok(Verdict::NoViolation);
        };
        let schedule = self.schedule_of(plan, meter)?;
        Ok(confirm(&self.model, property, schedule, Some(seed)))
    }

    /// Answers the property that the run broke, and tallies what it reached.
    fn execute(&mut self, plan: Plan, meter: &Meter<'_>) -> Result<Option<Property>, GaveUp> {
        let pass = self.shortcut.try_run(&self.model, &mut self.execution, plan, self.steps, meter);
        if let Some(Pass::Trusted(reached)) = pass {
            self.tally.merge(reached);
            self.steps_by_table += self.execution.steps;
            return Ok(None);
        }
        let steps_to_audit = pass.map(|_| self.execution.steps);
        let end = self.execute_directly(plan, meter);
        let Some(Direct { machine, .. }) = &self.direct else {
            return end;
        };
        self.tally.merge(&machine.tally);
        if let (Some(steps), Ok(broken)) = (steps_to_audit, &end)
            && !(self.shortcut.audit(machine) && steps == self.execution.steps)
            && broken.is_none()
        {
            // The runs that have passed on the tables alone prove nothing now.
            let fault = format!("seed {} does not repeat itself: hidden state", plan.seed);
            return Err(GaveUp::ModelFault(fault));
        }
        end
    }

    fn expected_steps(&mut self, meter: &Meter<'_>) -> Result<u64, GaveUp> {
        if self.expected_steps.is_none() {
            let pilot = Plan { seed: Seed(0), pct_steps: None, bound: self.sampling.bound };
            // Only its length matters, whatever ends it.
            _ = self.execute_directly(pilot, meter);
            meter.check()?;
            self.expected_steps = Some(self.execution.steps);
        }
        Ok(self.expected_steps.unwrap_or_default())
    }

    /// Few runs fail, so it is cheaper to run those twice than to keep the decisions of all.
    fn schedule_of(&mut self, plan: Plan, meter: &Meter<'_>) -> Result<Schedule, GaveUp> {
        self.direct.iter_mut().for_each(|direct| direct.decisions = Some(Vec::new()));
        let end = self.execute_directly(plan, meter);
        let decisions = self.direct.as_mut().and_then(|direct| direct.decisions.take());
        end.map(|_| Schedule { decisions: decisions.unwrap_or_default(), loop_start: None })
    }

    fn execute_directly(
        &mut self,
        plan: Plan,
        meter: &Meter<'_>,
    ) -> Result<Option<Property>, GaveUp> {
        self.execution.steps = 0;
        let end = contain(|| {
            if take(&mut self.has_panicked) {
                self.direct = None;
            }
            let direct =
                self.direct.get_or_insert_with(|| Direct::new(&self.model, self.sampling.coverage));
            direct.machine.tally.clear();
            self.execution.run(direct, plan, meter)
        });
        match end.inspect_err(|_| self.has_panicked = true)? {
            Ok(()) => Ok(None),
            Err(Halt::Broke(property)) => Ok(Some(property)),
            Err(Halt::GaveUp(reason)) => Err(*reason),
            Err(Halt::Unlearned) => unreachable!("the model's code needs no tables"),
        }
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
