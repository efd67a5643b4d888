//! What becomes of a passing case without one of its locks, barriers, waits or stores.

use super::{Outcome, Search};
use crate::scenario::Case;
use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroUsize;
use vmrace_sim::engine::{GaveUp, Sampling, StepBound, Verdict, simulate};
use vmrace_sim::{Model, Protection, ProtectionKind, Purpose};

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
    /// How much it tells of the step.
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

/// The processors on which a barrier is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Processors {
    /// The case passes without it under `tso`.
    ArmAndPower,
    /// It fails under `tso` too.
    All,
}

/// A case without one protection. It prints as what is missing: `the store to flags in "halts"`.
#[derive(Clone, Debug)]
pub struct Mutant {
    /// What it is without.
    pub protection: Protection,
    /// Where the original reached that.
    pub purposes: BTreeSet<Purpose>,
    /// What became of it.
    pub fate: Fate,
    /// For a barrier without which the case fails.
    pub needed_on: Option<Processors>,
}

impl Mutant {
    /// A mutant that met `fate`. If it fails for want of a barrier, `on_x86` is asked for its fate
    /// under `tso`, and answers `None` if the original does not pass there.
    ///
    /// # Errors
    /// Those of `on_x86`.
    pub fn judge<E>(
        protection: Protection,
        purposes: BTreeSet<Purpose>,
        fate: Fate,
        on_x86: impl FnOnce() -> Result<Option<Fate>, E>,
    ) -> Result<Self, E> {
        let fails = |fate: &Fate| matches!(fate, Fate::Caught(_) | Fate::Faults(_));
        let on_x86 = if protection.kind.is_barrier() && fails(&fate) { on_x86()? } else { None };
        let needed_on = match on_x86 {
            None | Some(Fate::Undecided(_)) => None,
            Some(fate) if fails(&fate) => Some(Processors::All),
            Some(_) => Some(Processors::ArmAndPower),
        };
        Ok(Self { protection, purposes, fate, needed_on })
    }

    /// How much it tells of its protection. Of several in different cases, the heaviest counts.
    pub fn weight(&self) -> impl Ord + use<> {
        (self.fate.weight(), self.needed_on)
    }

    /// The labels of the steps that the protection is in.
    pub fn steps(&self) -> BTreeSet<&str> {
        self.purposes.iter().map(|purpose| purpose.step).collect()
    }

    /// The names of the cells that it is on.
    pub fn cells(&self) -> BTreeSet<&str> {
        self.purposes.iter().filter_map(|purpose| purpose.cell.as_deref()).collect()
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, preposition) = match self.protection.kind {
            ProtectionKind::Lock => ("lock", "on"),
            ProtectionKind::Fence => ("fence", "on"),
            ProtectionKind::FullOrdering => ("store-load ordering", "on"),
            ProtectionKind::Acquire => ("acquire", "on"),
            ProtectionKind::Release => ("release", "on"),
            ProtectionKind::Wait => ("wait", "on"),
            ProtectionKind::Store => ("store", "to"),
        };
        write!(f, "the {what}")?;
        let (cells, steps) = (Vec::from_iter(self.cells()), Vec::from_iter(self.steps()));
        if !cells.is_empty() {
            write!(f, " {preposition} {}", cells.join(" or "))?;
        }
        match steps[..] {
            [] => Ok(()),
            [step] => write!(f, " in \"{step}\""),
            [step, ref others @ ..] => write!(f, " in \"{step}\" and {} more", others.len()),
        }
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
