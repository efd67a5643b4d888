//! Running a recording on today's model, and finding where the two part.

use super::{Recording, portable};
use crate::scenario::Overrides;
use std::collections::{BTreeMap, BTreeSet};
use vmrace_models::kernel::Scheduler;
use vmrace_models::runtime::{Catalog, InputError};
use vmrace_sim::engine::{Ending, Trace, replay, replay_in};
use vmrace_sim::{Id, Model};

/// What a recording's decisions do now.
#[derive(Clone, Debug)]
pub struct Replay {
    /// The steps that the model takes.
    pub trace: Trace,
    /// Absent if they are the recorded ones, and break the recorded property.
    pub divergence: Option<Divergence>,
}

/// The first difference between a recording and its replay.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    /// The step, counted from 1. It is one past the last if only the endings differ.
    pub step: usize,
    /// What the recording has there.
    pub recorded: String,
    /// What happens now.
    pub replayed: String,
}

impl Recording {
    /// Builds its scenario afresh, with `overrides`, and follows its decisions.
    ///
    /// # Errors
    /// If `catalog` cannot build the scenario.
    pub fn replay(&self, catalog: &Catalog, overrides: &Overrides) -> Result<Replay, InputError> {
        let model = self.scenario.cases(catalog, overrides)?[0].build(catalog)?;
        let trace = self.follow(&model);
        let divergence = if trace.notation == self.trace.notation {
            first_difference(&self.trace, &trace)
        } else {
            let alike = replay_in(self.trace.notation, &model, &self.schedule);
            first_difference(&self.trace, &alike)
        };
        Ok(Replay { trace, divergence })
    }

    fn follow(&self, model: &Model) -> Trace {
        let mut schedule = self.schedule.clone();
        let actors = model.actors().len();
        let Some(stranger) = schedule.decisions.iter().position(|it| it.actor.index() >= actors)
        else {
            return portable(replay(model, &schedule));
        };
        schedule.decisions.truncate(stranger);
        schedule.loop_start = None;
        let mut trace = portable(replay(model, &schedule));
        if trace.ending == Ending::NoViolation {
            trace.ending = Ending::Diverged("the model has no such actor".to_owned());
        }
        trace
    }
}

/// Source lines are not compared: they move whenever a model's file is edited.
fn first_difference(recorded: &Trace, replayed: &Trace) -> Option<Divergence> {
    if super::outline::lacks_steps(recorded) {
        let step = replayed.steps.len() + 1;
        let (recorded, replayed) = (describe_ending(recorded), describe_ending(replayed));
        return (recorded != replayed).then_some(Divergence { step, recorded, replayed });
    }
    let mut pairs = describe(recorded).zip(describe(replayed)).enumerate();
    let (index, (recorded, replayed)) = pairs.find(|(_, (old, new))| old != new)?;
    Some(Divergence { step: index + 1, recorded, replayed })
}

/// Each step with what it changes, and then the ending. A step is atomic, so neither the order of
/// its writes nor a write of what a cell held already tells one model from another.
fn describe(trace: &Trace) -> impl Iterator<Item = String> {
    let mut values: BTreeMap<_, _> = trace.initial.iter().map(|it| (&it.cell, &it.value)).collect();
    let steps = trace.steps.iter().map(move |step| {
        let changes: BTreeSet<_> = (step.writes.iter())
            // It follows from the other cells, and format 1 did not have it.
            .filter(|it| it.cell != Scheduler::ENDED)
            .filter(|it| values.insert(&it.cell, &it.value) != Some(&it.value))
            .map(|it| format!("{} = {}", it.cell, it.value))
            .collect();
        let notes = step.notes.iter().map(|note| note.text.clone());
        let headline = format!("{} {}", trace.actors[step.actor.index()], step.text);
        [headline].into_iter().chain(notes).chain(changes).collect::<Vec<_>>().join("; ")
    });
    steps.chain([describe_ending(trace)])
}

fn describe_ending(trace: &Trace) -> String {
    match &trace.ending {
        Ending::Violation(violation) => format!("{} is broken", violation.property),
        Ending::NoViolation => "the decisions end, and nothing is broken".to_owned(),
        Ending::Diverged(reason) => reason.clone(),
    }
}
