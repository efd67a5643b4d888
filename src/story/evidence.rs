//! The cells that show a violation.

use super::{Link, Story, abridged, step_name};
use crate::output::{ASIDE, printable};
use std::collections::{BTreeSet, HashSet};
use vmrace_sim::DEADLOCK;

const CELLS_MAX: usize = 4;
const VALUE_LENGTH_MAX: usize = 100;

impl<'a> Story<'a> {
    /// What the property read, what the stuck threads watch, and each buffer that still holds a store
    /// which a step of the story missed.
    pub fn evidence(&self) -> Vec<&'a str> {
        let stores = self.stores_still_missed().into_iter();
        let written = stores.flat_map(|(step, _)| &self.trace.steps[step].writes);
        let buffers = written.map(|it| it.cell.as_str()).filter(|cell| self.is_internal(cell));
        self.judged_cells().chain(self.watched_cells()).chain(buffers).collect()
    }

    /// A diagnosed hang is shown by what its threads watch.
    fn judged_cells(&self) -> impl Iterator<Item = &'a str> {
        let violation =
            self.violation.filter(|it| it.property != DEADLOCK || self.diagnosis.is_none());
        let cells = violation.into_iter().flat_map(|it| &it.evidence).map(String::as_str);
        cells.filter(|cell| !self.is_internal(cell))
    }

    /// Each with its cell.
    fn stores_still_missed(&self) -> BTreeSet<(usize, &'a str)> {
        let links = self.told.iter().flat_map(|&step| self.links.of_step(step));
        let missed = links.filter(|it| it.link == Link::Misses && self.told.contains(&it.on));
        missed
            .map(|it| (it.on, it.cell))
            .filter(|&(on, cell)| self.links.is_buffered(on, cell))
            .collect()
    }

    /// The cells that the story follows from step to step.
    pub(super) fn followed_cells(&self) -> HashSet<&'a str> {
        self.chief_cells().into_iter().chain(self.watched_cells()).collect()
    }

    fn watched_cells(&self) -> impl Iterator<Item = &'a str> {
        let stuck = self.diagnosis.into_iter().flat_map(|it| &it.stuck).filter(|it| !it.is_idle());
        stuck.flat_map(|it| &it.watches).map(String::as_str)
    }

    /// Where the property read many cells, those that the story changed last.
    fn chief_cells(&self) -> Vec<&'a str> {
        let mut cells = Vec::from_iter(self.judged_cells());
        let changed = |cell: &&str| self.links.final_value(cell).1;
        let is_told = |cell: &&str| changed(cell).is_some_and(|step| self.told.contains(&step));
        if cells.len() > self.room(2) && cells.iter().any(is_told) {
            cells.retain(is_told);
        }
        cells.sort_by_key(changed);
        cells.drain(..cells.len().saturating_sub(self.room(CELLS_MAX)));
        cells
    }

    pub(super) fn evidence_lines(&self) -> Vec<String> {
        let facts = self.chief_cells().into_iter().map(|cell| self.fact(cell));
        let buffered = self.stores_still_missed().into_iter().map(|(step, cell)| {
            let owner = self.name(self.trace.steps[step].actor);
            (format!("{owner}'s store to {cell} is still in its store buffer"), step_name(step))
        });
        let line = |(fact, since): (String, String)| {
            format!("{}  {ASIDE}since {since}{ASIDE:#}", printable(&fact))
        };
        facts.chain(buffered).map(line).collect()
    }

    /// What `cell` holds in the end, and since when.
    pub(super) fn fact(&self, cell: &str) -> (String, String) {
        let (value, step) = self.links.final_value(cell);
        let fact = format!("{cell} = {}", abridged(value, self.room(VALUE_LENGTH_MAX)));
        (fact, step.map_or("the start".to_owned(), step_name))
    }
}
