//! Recordings that have every decision, but not the steps in words. A replay brings those back.

use super::Recording;
use crate::scenario::{Case, Engine};
use vmrace_sim::Model;
use vmrace_sim::engine::{Counterexample, Ending, Notation, Trace, Violation};

/// A file spells out at most so many steps and cells. A step takes a kilobyte, and its decision a
/// dozen bytes.
const SPELLED_OUT_MAX: usize = 20_000;

impl Recording {
    /// How many steps the execution has.
    pub fn length(&self) -> usize {
        self.schedule.decisions.len()
    }

    /// Whether `trace` lacks the steps, as that of a long recording's file does.
    pub fn is_outline(&self) -> bool {
        lacks_steps(&self.trace)
    }

    pub(super) fn is_long(&self) -> bool {
        self.length() + self.trace.initial.len() > SPELLED_OUT_MAX
    }

    pub(crate) fn outline(&self) -> Self {
        let Self { format, vmrace, case, engine, seed, scenario, trace, schedule } = self;
        Self {
            format: *format,
            vmrace: vmrace.clone(),
            case: case.clone(),
            engine: *engine,
            seed: *seed,
            scenario: scenario.clone(),
            trace: without_steps(trace.actors.clone(), trace.ending.clone()),
            schedule: schedule.clone(),
        }
    }

    /// What is known of `found` without a replay.
    pub(crate) fn untold(
        case: &Case,
        engine: Engine,
        model: &Model,
        found: &Counterexample,
    ) -> Self {
        let ending = Ending::Violation(Violation {
            hung: Vec::new(),
            property: found.property.clone(),
            message: "replay it to learn how".to_owned(),
            evidence: Vec::new(),
            waiters: Vec::new(),
            cycle: Vec::new(),
            loop_start: found.schedule.loop_start,
        });
        let actors = model.actors().map(|actor| model.name(actor).to_owned()).collect();
        Self::of(case, engine, found.seed, found.schedule.clone(), without_steps(actors, ending))
    }
}

pub(super) fn lacks_steps(trace: &Trace) -> bool {
    trace.steps.is_empty() && trace.initial.is_empty()
}

fn without_steps(actors: Vec<String>, ending: Ending) -> Trace {
    let (initial, internal, steps) = Default::default();
    Trace {
        notation: Notation::Readable,
        actors,
        initial,
        internal,
        steps,
        ending,
        diagnosis: None,
    }
}
