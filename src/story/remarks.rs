//! What a story adds to the model's own words for a step.

use super::{Detail, Link, Story, abridged, step_name};
use vmrace_sim::engine::{CellValue, Event, TraceStep};

/// A pause passes over, or changes, a cell for each thread.
const OF_A_KIND_MAX: usize = 3;
const CHANGE_LENGTH_MAX: usize = 100;

impl Story<'_> {
    /// What the step did not do or see, where the failure turns on that.
    pub fn remarks(&self, index: usize) -> Vec<String> {
        let omissions = self.trace.steps[index].events.iter().filter_map(|event| match event {
            Event::Omits { cell, text } if self.focus.contains(cell.as_str()) => Some(text.clone()),
            _ => None,
        });
        let links = self.links.of_step(index);
        let misses = links.filter(|it| it.link == Link::Misses && self.told.contains(&it.on));
        let misses = misses.map(|it| {
            let store = step_name(it.on);
            format!("does not see {store}'s store to {}, which is still buffered", it.cell)
        });
        omissions.take(self.room(OF_A_KIND_MAX)).chain(misses).collect()
    }

    /// What the step changed in the cells that the failure turns on, or in full detail in any.
    pub(super) fn changes(&self, index: usize) -> Vec<String> {
        let step = &self.trace.steps[index];
        let matters = |write: &&CellValue| {
            let is_shown =
                self.detail == Detail::Full || self.followed.contains(write.cell.as_str());
            let is_subject = step.subject.as_ref() == Some(&write.cell);
            !self.is_internal(&write.cell)
                && if is_subject { is_news(step, write) } else { is_shown }
        };
        let words = |write: &CellValue| {
            let change = abridged(write.change.as_ref()?, self.room(CHANGE_LENGTH_MAX));
            Some(format!("{}: {change}", write.cell))
        };
        step.writes
            .iter()
            .filter(matters)
            .filter_map(words)
            .take(self.room(OF_A_KIND_MAX))
            .collect()
    }
}

/// The words of a step on one cell say what becomes of it. Its change adds to them only if it picks
/// a part out of a long value.
fn is_news(step: &TraceStep, write: &CellValue) -> bool {
    let is_locking = |event: &Event| {
        matches!(event, Event::Locks { .. } | Event::Unlocks { .. } | Event::Waits { .. })
    };
    let is_part = write.change.as_ref().is_some_and(|change| change.len() < write.value.len());
    is_part && !step.routine && !step.events.iter().any(is_locking)
}
