//! Turning seeds into verdicts.

use std::mem::take;

use super::execution::{Plan, execute};
use super::{Sampler, Sampling, Seed, conclude, sample_alone};
use crate::Model;
use crate::engine::budget::Meter;
use crate::engine::fault::contain;
use crate::engine::run::{End, Run};
use crate::engine::{Budget, Decision, Findings, GaveUp, Report, Schedule, Verdict};

/// Runs one seed after another on the calling thread. [`simulate`](super::simulate) is the usual
/// way in; this is for campaigns, which go on after a failure.
pub struct Simulator {
    model: Model,
    sampling: Sampling,
    /// Absent before the first run, and after the model has panicked in it.
    run: Option<Run>,
    /// The length of seed 0 under the random strategy, over which PCT spreads its change points.
    expected_steps: Option<u64>,
    steps: u64,
    /// What the runs reached that are no longer in the machine's own tally.
    findings: Findings,
}

impl Simulator {
    /// Uses the strategy, bound and coverage of `sampling`.
    pub fn new(model: &Model, sampling: &Sampling) -> Self {
        Self {
            model: model.clone(),
            sampling: sampling.clone(),
            run: None,
            expected_steps: None,
            steps: 0,
            findings: Findings::default(),
        }
    }

    /// Runs `seed`, with the sampling's budget afresh. A pass is [`Verdict::NoViolation`].
    pub fn run(&mut self, seed: Seed) -> Verdict {
        self.run_metered(seed, &self.sampling.budget.clone().start())
    }

    /// Like [`simulate`](super::simulate) with one job, on a machine that is set up already.
    pub fn sample(&mut self, first_seed: Seed, runs: u64, budget: Budget) -> Report {
        sample_alone(&Sampling { first_seed, runs, budget, ..self.sampling.clone() }, self)
    }

    /// The decisions that `seed` makes, whether or not it passes.
    ///
    /// # Errors
    /// If the run goes past the sampling's budget or a limit.
    pub fn schedule(&mut self, seed: Seed) -> Result<Schedule, GaveUp> {
        let budget = self.sampling.budget.clone();
        let plan = self.plan(seed, &budget.start())?;
        let decisions = self.decisions(plan, usize::MAX, &budget.start())?;
        Ok(Schedule { decisions, loop_start: None })
    }

    /// The steps of all its runs.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// What its runs have reached since this was last called.
    pub fn take_findings(&mut self) -> Findings {
        self.bank_findings();
        take(&mut self.findings)
    }

    fn bank_findings(&mut self) {
        if let Some(run) = &mut self.run {
            self.findings.merge(run.referee.machine.take_findings());
        }
    }

    fn try_run(&mut self, seed: Seed, meter: &Meter<'_>) -> Result<Verdict, GaveUp> {
        let plan = self.plan(seed, meter)?;
        let (end, steps) = self.execute(plan, meter);
        self.steps += steps;
        if end == End::Passed {
            return Ok(Verdict::NoViolation);
        }
        let (model, bound) = (self.model.clone(), self.sampling.bound);
        conclude(&model, (seed, bound), end, meter, |most| self.decisions(plan, most, meter))
    }

    fn plan(&mut self, seed: Seed, meter: &Meter<'_>) -> Result<Plan, GaveUp> {
        let uses_pct = self.sampling.strategy.uses_pct(seed);
        if uses_pct && self.expected_steps.is_none() {
            // Only its length matters, whatever ends it.
            let (_, steps) = self.rehearse(Plan { seed: Seed(0), pct_steps: None }, meter);
            meter.check()?;
            self.expected_steps = Some(steps.min(self.sampling.bound.steps()));
        }
        Ok(Plan { seed, pct_steps: self.expected_steps.filter(|_| uses_pct) })
    }

    /// Few runs fail, so it is cheaper to run those twice than to keep the decisions of all.
    fn decisions(
        &mut self,
        plan: Plan,
        most: usize,
        meter: &Meter<'_>,
    ) -> Result<Vec<Decision>, GaveUp> {
        contain(|| self.ready_run().most_kept = most)?;
        let (end, _) = self.rehearse(plan, meter);
        let decisions = self.run.as_mut().map(|run| {
            run.most_kept = 0;
            take(&mut run.decisions)
        });
        match end {
            End::GaveUp(reason) => Err(*reason),
            _ => Ok(decisions.unwrap_or_default()),
        }
    }

    /// A run whose findings do not count.
    fn rehearse(&mut self, plan: Plan, meter: &Meter<'_>) -> (End, u64) {
        let findings = self.take_findings();
        let outcome = self.execute(plan, meter);
        self.bank_findings();
        self.findings = findings;
        outcome
    }

    /// Answers how the run ended, and after how many steps.
    fn execute(&mut self, plan: Plan, meter: &Meter<'_>) -> (End, u64) {
        let end = contain(|| {
            let run = self.ready_run();
            run.limit(meter.budget(), meter.started());
            execute(run, plan)
        });
        let steps = self.run.as_ref().map_or(0, |run| run.steps);
        if end.is_err() {
            self.bank_findings();
            self.run = None;
        }
        (end.unwrap_or_else(End::from), steps)
    }

    fn ready_run(&mut self) -> &mut Run {
        self.run.get_or_insert_with(|| Run::new(&self.model, &self.sampling))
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
