//! Sampling with shuttle's random and PCT schedulers, as a second opinion on the simulator's.

mod execution;
mod tasks;

use std::mem::take;

use execution::Execution;
use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler};

use super::budget::Meter;
use super::fault::contain;
use super::simulator::{Sampler, conclude, sample};
use super::{Dice, Findings, GaveUp, Report, Sampling, Seed, Verdict};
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
        let fresh = || Execution::new(self.model, self.sampling, seed, meter);
        let (Execution { mut run, end, .. }, _) =
            tasks::execute(fresh(), self.scheduler(seed, fresh));
        self.steps += run.steps;
        self.findings.merge(run.referee.machine.take_findings());
        let end = end.expect("the run is over");
        // Few runs fail, so it is cheaper to run those twice than to keep the decisions of all.
        conclude(self.model, (seed, self.sampling.bound), end, meter, |most| {
            let mut again = fresh();
            again.run.most_kept = most;
            let (again, _) = tasks::execute(again, self.scheduler(seed, fresh));
            meter.check().map(|()| again.run.decisions)
        })
    }

    /// A scheduler whose next execution depends on `seed` alone.
    fn scheduler(&self, seed: Seed, fresh: impl Fn() -> Execution) -> Box<dyn Scheduler> {
        if self.sampling.strategy.uses_pct(seed) {
            let depth = 2 + Dice::new(seed.0).below(3);
            let mut pct = seeded(|| Box::new(PctScheduler::new_from_seed(seed.0, depth, 2)));
            // PCT spends its first execution on measuring the length, and panics after one in which
            // it never had a choice.
            pct.new_execution();
            let (rehearsal, mut pct) = tasks::execute(fresh(), pct);
            if rehearsal.was_contested {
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
