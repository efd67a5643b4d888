//! An execution as a file that replays without its scenario. `docs/recordings.md` has the format.

mod diagnosis;
mod divergence;
mod file;
mod migration;
mod outline;

pub use divergence::{Divergence, Replay};

use crate::scenario::{Case, Engine, Scenario};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Component, Path};
use vmrace_sim::Model;
use vmrace_sim::engine::{
    Budget, Counterexample, Ending, Event, GaveUp, Schedule, Seed, Source, Trace, Violation,
    replay_within,
};

/// Raised whenever an older vmrace could misread a newer file.
const FORMAT: u32 = 2;

/// One execution, most often one that breaks a property, with all that it takes to run it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    /// The version of the file format.
    pub format: u32,
    /// The version of vmrace that made it.
    pub vmrace: String,
    /// The name of the case that failed, if its scenario has cases.
    pub case: Option<String>,
    /// The engine that found it.
    pub engine: Engine,
    /// The seed that found it, if it was sampled. It may have been shrunk since.
    pub seed: Option<u64>,
    /// The case alone, with every revision pinned.
    pub scenario: Scenario,
    /// The steps in the model's words. A long recording's file has only [how they end](Self::is_outline).
    pub trace: Trace,
    /// The decisions, one for each step.
    pub schedule: Schedule,
}

impl Recording {
    /// Replays a counterexample that `engine` found in `model`, which `case` built.
    pub fn new(case: &Case, engine: Engine, model: &Model, found: &Counterexample) -> Self {
        Self::within(case, engine, model, found, &Budget::default())
    }

    /// As [`Self::new`], but it is an [outline](Self::is_outline) if `budget` runs out.
    pub(crate) fn within(
        case: &Case,
        engine: Engine,
        model: &Model,
        found: &Counterexample,
        budget: &Budget,
    ) -> Self {
        let Ok(trace) = replay_within(model, &found.schedule, budget) else {
            return Self::untold(case, engine, model, found);
        };
        let mut schedule = found.schedule.clone();
        schedule.decisions.truncate(trace.steps.len());
        Self::of(case, engine, found.seed, schedule, portable(trace))
    }

    /// Replays the run of `seed`, which took the decisions of `schedule` and broke nothing.
    ///
    /// # Errors
    /// If `budget` runs out.
    pub fn of_pass(
        case: &Case,
        model: &Model,
        seed: Seed,
        schedule: Schedule,
        budget: &Budget,
    ) -> Result<Self, GaveUp> {
        let trace = portable(replay_within(model, &schedule, budget)?);
        Ok(Self::of(case, Engine::Run, Some(seed), schedule, trace))
    }

    fn of(
        case: &Case,
        engine: Engine,
        seed: Option<Seed>,
        schedule: Schedule,
        trace: Trace,
    ) -> Self {
        let seed = seed.map(|seed| seed.0);
        Self {
            format: FORMAT,
            vmrace: env!("CARGO_PKG_VERSION").to_owned(),
            case: case.name.clone(),
            engine,
            seed,
            // The range of seeds that led here, and what a pass must reach, are no part of the failure.
            scenario: Scenario { seed, runs: None, reach: None, ..case.to_scenario() },
            trace,
            schedule,
        }
    }

    /// What it breaks, unless it passes.
    pub fn broken(&self) -> Option<&Violation> {
        match &self.trace.ending {
            Ending::Violation(violation) => Some(violation),
            Ending::NoViolation | Ending::Diverged(_) => None,
        }
    }

    /// What a counterexample breaks.
    ///
    /// # Panics
    /// If it passes, and so do [`Self::property`] and [`Self::cause`].
    pub fn violation(&self) -> &Violation {
        self.broken().expect("the recording is of a counterexample")
    }

    /// The name of the property that it breaks.
    pub fn property(&self) -> &str {
        &self.violation().property
    }

    /// What it has in common with other runs into the same bug.
    pub fn cause(&self) -> Cause {
        let Violation { property, waiters, loop_start, .. } = self.violation();
        let steps = &self.trace.steps;
        let sources: Vec<&Source> = if waiters.is_empty() {
            let first = loop_start.unwrap_or(steps.len().saturating_sub(1));
            steps.iter().skip(first).map(|step| &step.source).collect()
        } else {
            waiters.iter().map(|waiter| &waiter.source).collect()
        };
        Cause {
            property: property.clone(),
            sites: sources.iter().map(|it| (it.file.clone(), it.line)).collect(),
        }
    }
}

/// A property, and where in the model it breaks: at the last step, where the threads are stuck, or
/// round the loop. Which thread or method it was makes no difference.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cause {
    property: String,
    sites: BTreeSet<(String, u32)>,
}

impl Cause {
    /// Whether it is `other`, but for threads that were stuck elsewhere too.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.property == other.property && self.sites.is_subset(&other.sites)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.property)?;
        for (index, (file, line)) in self.sites.iter().enumerate() {
            write!(f, "{} {file}:{line}", if index == 0 { " at" } else { "," })?;
        }
        Ok(())
    }
}

fn portable(mut trace: Trace) -> Trace {
    let make_portable = |source: &mut Source| source.file = portable_path(&source.file);
    for step in &mut trace.steps {
        make_portable(&mut step.source);
        step.notes.iter_mut().for_each(|note| make_portable(&mut note.source));
        for event in &mut step.events {
            if let Event::Misses(miss) = event {
                make_portable(&mut miss.source);
                miss.lacks.iter_mut().for_each(|lack| make_portable(&mut lack.source));
            }
        }
    }
    if let Ending::Violation(violation) = &mut trace.ending {
        violation.waiters.iter_mut().for_each(|waiter| make_portable(&mut waiter.source));
    }
    trace
}

/// Cargo gives the compiler absolute paths for crates outside the workspace. This keeps such a path
/// from its crate's folder on, so that it says nothing of the machine that built the command.
pub(crate) fn portable_path(file: &str) -> String {
    let path = Path::new(file);
    if path.is_relative() {
        return file.replace('\\', "/");
    }
    let parts: Vec<_> = (path.components())
        .filter(|part| matches!(part, Component::Normal(_)))
        .map(|part| part.as_os_str().to_string_lossy())
        .collect();
    let first = match parts.iter().rposition(|part| part == "src") {
        Some(src) => src.saturating_sub(1),
        None => parts.len().saturating_sub(1),
    };
    parts[first..].join("/")
}

#[cfg(test)]
mod tests {
    use super::portable_path;

    #[test]
    fn source_paths_say_nothing_of_the_machine() {
        assert_eq!(portable_path("models/src/openj9/gc.rs"), "models/src/openj9/gc.rs");
        assert_eq!(
            portable_path("/home/me/.cargo/registry/src/index/vmrace-models-0.1.0/src/gc.rs"),
            "vmrace-models-0.1.0/src/gc.rs"
        );
        assert_eq!(portable_path("/home/me/protocol.rs"), "protocol.rs");
    }
}
