//! The turning point in words.

use super::{Story, step_name};
use vmrace_sim::engine::{Deed, Turn, TurningPoint};

const UNDECIDED: &str = "The last chance to avoid this is undecided: the search was too large.";

impl<'a> Story<'a> {
    /// The step at which the failure could last have been avoided, and how.
    pub fn turning_point(&self) -> Option<&'a TurningPoint> {
        self.diagnosis?.turn.point().filter(|point| point.step < self.trace.steps.len())
    }

    /// What is known of that. The steps of a [turning point](Self::turning_point) follow it.
    pub fn turn_words(&self) -> Option<String> {
        let words = match &self.diagnosis?.turn {
            Turn::Last(point) => format!(
                "The last chance to avoid this is at {}. {}",
                step_name(point.step),
                self.alternative(point)?
            ),
            Turn::EachRound(point) => format!(
                "The loop comes nearest to its end at {}. {}",
                step_name(point.step),
                self.alternative(point)?
            ),
            Turn::Inevitable => "No order of the threads avoids a failure.".to_owned(),
            Turn::Undecided { lost_by: None } => UNDECIDED.to_owned(),
            Turn::Undecided { lost_by: Some(step) } => {
                format!("{UNDECIDED} Once {} is taken, it is too late.", step_name(*step))
            }
        };
        Some(words)
    }

    /// Another way through the turning step may differ only in what it leaves undone.
    pub(super) fn not_done_in(&self, deed: &Deed) -> Vec<String> {
        let step = self.turning_point().map(|point| &self.trace.steps[point.step]);
        let same = step.filter(|step| step.actor == deed.actor && step.text == deed.text);
        let notes = same.into_iter().flat_map(|step| &step.notes).map(|note| &note.text);
        notes
            .filter(|note| !deed.notes.contains(note))
            .map(|note| format!("and not: {note}"))
            .collect()
    }

    fn alternative(&self, point: &TurningPoint) -> Option<&'static str> {
        let actor = self.trace.steps.get(point.step)?.actor;
        Some(match &point.instead[..] {
            [own] if own.actor == actor => "It would have had to go this way:",
            [_] => "This would have had to go first:",
            _ => "These would have had to go first:",
        })
    }
}
