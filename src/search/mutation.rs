//! What becomes of a passing case when one of its locks, fences, waits or stores does nothing.

use super::{Outcome, Search};
use crate::scenario::Case;
use std::num::NonZeroUsize;
use vmrace_sim::engine::{GaveUp, Sampling, StepBound, Verdict, simulate};
use vmrace_sim::{Model, Protection};

/// Most mutants fail within a few runs, while their state spaces can be far larger than the
/// original's.
const RUNS: u64 = 100;
const STEPS: u64 = 1_000;

/// What a search makes of a mutant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// This property fails.
    Caught(String),
    /// The model's own code panics, with this message: it relies on the step.
    Faults(String),
    /// Every property still holds, but this witness of `reach` is not reached: the step gets work done.
    Loses(String),
    /// Every property still holds.
    Survives,
    /// The search gave up.
    Undecided(GaveUp),
}

impl Fate {
    /// How much it tells of the step. Of a step's fates in several cases, the heaviest counts.
    pub fn weight(&self) -> impl Ord + use<> {
        match self {
            Self::Caught(_) => 4,
            Self::Faults(_) => 3,
            Self::Loses(_) => 2,
            Self::Undecided(_) => 1,
            Self::Survives => 0,
        }
    }

    /// Whether the case shows that the step is needed.
    pub fn is_caught(&self) -> bool {
        matches!(self, Self::Caught(_) | Self::Faults(_) | Self::Loses(_))
    }
}

impl Search {
    /// Searches `model`, which `case` built, with `protection` switched off.
    pub fn mutate(&self, case: &Case, model: &Model, protection: Protection) -> Fate {
        let mutant = model.without(protection);
        let quick = Sampling {
            runs: RUNS,
            bound: StepBound::Asked(STEPS),
            jobs: NonZeroUsize::MIN,
            ..self.sampling(case)
        };
        if let Verdict::Violation(found) = simulate(&mutant, &quick).verdict {
            return Fate::Caught(found.property);
        }
        let outcome =
            Outcome::new(case, self.engine, &mutant, self.report(case, &mutant), Vec::new());
        let lost = outcome.missed_witnesses().first().map(|&witness| witness.to_owned());
        match outcome.report.verdict {
            Verdict::Violation(found) => Fate::Caught(found.property),
            Verdict::Verified | Verdict::NoViolation => lost.map_or(Fate::Survives, Fate::Loses),
            Verdict::Incomplete(GaveUp::ModelFault(fault)) => Fate::Faults(fault),
            Verdict::Incomplete(reason) => Fate::Undecided(reason),
        }
    }
}
