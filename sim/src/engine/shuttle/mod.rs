//! Sampling with shuttle's random and PCT schedulers, as a second opinion on the simulator's.

mod run;
mod tasks;

use std::mem::take;

use run::Run;
use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler};

use super::budget::Meter;
use super::fault::contain;
use super::simulator::{Sampler, sample};
use super::{Dice, Findings, GaveUp, Report, Sampling, Schedule, Seed, Verdict, confirm};
use crate::Model;

/// Shuttle gives each a stack, and looks at all of them at every step.
const MOST_ACTORS: usize = 1_000;

/// Like [`simulate`](super::simulate), but shuttle decides who steps. A seed names another
/// execution here than it does there.
pub fn simulate_with_shuttle(model: &Model, sampling: &Sampling) -> Report {
    let actors = model.actors().len();
    if actors > MOST_ACTORS {
        return Report::new(Verdict::Incomplete(GaveUp::Limit(format!(
            "shuttle is given at most {MOST_ACTORS} threads, and this model has {actors}"
        ))));
    }
    sample(sampling, || Shuttle { model, sampling, steps: 0, findings: Findings::default() })
}

struct Shuttle<'a> {
    model: &'a Model,
    sampling: &'a Sampling,
    steps: u64,
    findings: Findings,
}

impl Sampler for Shuttle<'_> {
    fn run_metered(&mut self, seed: Seed, meter: &Meter<'_>) -> Verdict {
        contain(|| self.try_run(seed, meter)).flatten().unwrap_or_else(Verdict::Incomplete)
    }

    fn steps(&self) -> u64 {
        self.steps
    }

    fn take_findings(&mut self) -> Findings {
        take(&mut self.findings)
    }
}

impl Shuttle<'_> {
    fn try_run(&mut self, seed: Seed, meter: &Meter<'_>) -> Result<Verdict, GaveUp> {
        let fresh = || Run::new(self.model, self.sampling, seed, meter.started());
        let (mut run, _) = tasks::execute(fresh(), self.scheduler(seed, fresh));
        self.steps += run.steps();
        self.findings.merge(run.take_findings());
        let Some(property) = run.broken_property()? else {
            return Ok(Verdict::NoViolation);
        };
        // Few runs fail, so it is cheaper to run those twice than to keep the decisions of all.
        let (again, _) = tasks::execute(fresh().logged(), self.scheduler(seed, fresh));
        again.broken_property()?;
        let schedule = Schedule { decisions: again.into_log(), loop_start: None };
        Ok(confirm(self.model, property, schedule, Some(seed)))
    }

    /// A scheduler whose next execution depends on `seed` alone.
    fn scheduler(&self, seed: Seed, fresh: impl Fn() -> Run) -> Box<dyn Scheduler> {
        if self.sampling.strategy.uses_pct(seed) {
            let depth = 2 + Dice::new(seed.0).below(3);
            let mut pct = seeded(|| Box::new(PctScheduler::new_from_seed(seed.0, depth, 2)));
            // PCT spends its first execution on measuring the length, and panics after one in which
            // it never had a choice.
            pct.new_execution();
            let (rehearsal, mut pct) = tasks::execute(fresh(), pct);
            if rehearsal.was_contested() {
                pct.new_execution();
                return pct;
            }
        }
        // It is ready as it is. `new_execution` would make it print its seed, or write it to a file.
        seeded(|| Box::new(RandomScheduler::new_from_seed(seed.0, 1)))
    }
}

/// Shuttle prefers a seed from the environment to the one that it is given.
fn seeded(new: impl FnOnce() -> Box<dyn Scheduler>) -> Box<dyn Scheduler> {
    temp_env::with_var_unset("SHUTTLE_RANDOM_SEED", new)
}
