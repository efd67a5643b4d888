//! Writing a replay's steps down.

use rustc_hash::FxHashMap;

use super::fault::contain;
use super::replay::distinct;
use super::{CellValue, Choices, Decision, Machine, Note, TraceStep};
use crate::step::Pending;
use crate::values::{AnyValue, Readable};
use crate::{CellId, Model, readable};

pub(super) struct Narrator<'a> {
    steps: &'a mut Vec<TraceStep>,
    /// What each cell held when the story last mentioned it.
    told: FxHashMap<CellId, AnyValue>,
    /// The last step goes by its label.
    said_nothing: bool,
}

impl<'a> Narrator<'a> {
    pub fn new(steps: &'a mut Vec<TraceStep>) -> Self {
        Self { steps, told: FxHashMap::default(), said_nothing: false }
    }

    /// Adds the step that `machine` has just taken.
    pub fn tell(&mut self, machine: &Machine, pending: &Pending) {
        let narration = machine.stage.borrow_mut().tx.narration.replace(Default::default());
        let (model, narration) = (machine.model(), narration.unwrap_or_default());
        self.said_nothing = narration.headline.is_none();
        let notes =
            narration.notes.into_iter().map(|(site, text)| Note { text, source: site.into() });
        let writes = self.values(machine, distinct(machine.writes().to_vec()));
        self.steps.push(TraceStep {
            actor: machine.tx().actor(),
            text: narration.headline.unwrap_or_else(|| pending.words(model)),
            subject: pending.subject.map(|cell| model.cell_name(cell)),
            source: pending.site.into(),
            routine: pending.routine,
            notes: notes.collect(),
            reads: names(model, machine.reads()),
            writes,
            events: narration.events,
        });
    }

    /// A step that breaks an assertion may do so before it has said what it does. This finds that
    /// out, by taking it again with no property checked.
    pub fn finish_last_words(&mut self, model: &Model, decisions: &[Decision]) {
        let taken = &decisions[..self.steps.len()];
        let Some((last, before)) = taken.split_last().filter(|_| self.said_nothing) else {
            return;
        };
        let words = contain(|| {
            let mut unchecked = Machine::new(&model.checking(|_| false));
            for Decision { actor, choices } in before {
                unchecked.step(*actor, Choices::Exactly(choices));
            }
            unchecked.narrate();
            unchecked.probe(last.actor, Choices::StartingWith(&last.choices));
            unchecked.tx().narration.as_ref()?.headline.clone()
        });
        if let Ok(Some(words)) = words {
            self.steps[before.len()].text = words;
        }
    }

    pub fn values(
        &mut self,
        machine: &Machine,
        cells: impl Iterator<Item = CellId>,
    ) -> Vec<CellValue> {
        let tell = |cell| {
            let new = machine.tx().get_any(cell);
            let old = self.told.insert(cell, new.clone()).filter(|old| *old != new);
            CellValue {
                cell: machine.model().cell_name(cell),
                value: readable(&new).to_string(),
                change: old.map(|old| new.change_from(&old)),
            }
        };
        cells.map(tell).collect()
    }
}

impl Pending {
    /// What the step does, unless it says otherwise.
    pub(super) fn words(&self, model: &Model) -> String {
        match self.subject {
            Some(cell) => format!("{} {}", self.label, model.cell_name(cell)),
            None => self.label.to_owned(),
        }
    }
}

pub(super) fn names(model: &Model, cells: Vec<CellId>) -> Vec<String> {
    distinct(cells).map(|cell| model.cell_name(cell)).collect()
}
