//! Which steps a story shows.

use super::{Detail, Story};
use crate::output::counted;
use std::collections::BTreeSet;
use vmrace_sim::engine::Violation;

/// Of steps that are not known to be needed, a story shows the last so many.
const CANDIDATES_MAX: usize = 200;

impl Story<'_> {
    pub(super) fn select(&self) -> BTreeSet<usize> {
        let all = 0..self.trace.steps.len();
        let Some(violation) = self.violation.filter(|_| self.detail == Detail::Cause) else {
            return all.collect();
        };
        let candidates: BTreeSet<usize> = match self.diagnosis {
            Some(it) => it.needed.iter().copied().filter(|step| all.contains(step)).collect(),
            None => self.before(violation),
        };
        if self.is_decided() {
            return candidates;
        }
        candidates.into_iter().rev().take(CANDIDATES_MAX).collect()
    }

    fn is_decided(&self) -> bool {
        self.diagnosis.is_some_and(|it| it.is_minimal)
    }

    /// The steps that happen before the violation. Any step may bear on a hang.
    fn before(&self, violation: &Violation) -> BTreeSet<usize> {
        let all = 0..self.trace.steps.len();
        if violation.loop_start.is_some() || !violation.waiters.is_empty() {
            return all.collect();
        }
        let writers = violation.evidence.iter().filter_map(|cell| self.links.final_value(cell).1);
        self.links.past_of(writers.chain(all.last()))
    }

    /// What is left out, and how sure that is.
    pub fn selection_words(&self) -> Option<String> {
        let (told, all) = (self.told.len(), self.trace.steps.len());
        let share = format!("these {told} of {}", counted(all, "step"));
        match (told < all, self.is_decided()) {
            (true, true) => Some(format!("The failure needs {share}; --full shows all.")),
            (true, false) if told == CANDIDATES_MAX => Some(format!(
                "It is undecided which steps the failure needs. These are the last {told} that it \
                 may; --full shows all."
            )),
            (true, false) => Some(format!("The failure may need {share}; --full shows all.")),
            (false, _) => None,
        }
    }
}
