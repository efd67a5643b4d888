//! Keeps invariants checked along an execution, at a cost that depends only on what a step wrote.

use std::mem::take;

use smallvec::SmallVec;

use super::cell_lists::CellLists;
use super::{Breach, Machine};
use crate::CellId;

/// The invariants of one execution, indexed by the cells that they have read.
#[derive(Default)]
pub struct Watch {
    /// For each cell, the invariants that have ever read it. Too many only cost an evaluation.
    readers: CellLists<u32>,
    /// For each invariant, the cells it is listed under, sorted.
    cells: Vec<SmallVec<[CellId; 6]>>,
    due: Vec<u32>,
}

impl Watch {
    /// Checks every invariant of a machine that has just started or restarted.
    pub fn start(&mut self, machine: &Machine) -> Option<Breach> {
        let model = machine.model();
        let invariants = &model.parts.invariants;
        self.cells.resize(invariants.len(), SmallVec::new());
        let checked = |&index: &u32| model.checks(invariants[index as usize].property);
        self.due = (0..invariants.len() as u32).filter(checked).collect();
        self.check_due(machine)
    }

    /// Checks the invariants that the machine's last step may have changed.
    #[inline]
    pub fn after_step(&mut self, machine: &Machine) -> Option<Breach> {
        for &cell in machine.writes().iter() {
            self.due.extend_from_slice(self.readers.get(cell));
        }
        if self.due.is_empty() { None } else { self.check_due(machine) }
    }

    /// In order of declaration, so that all engines name the same one of several.
    fn check_due(&mut self, machine: &Machine) -> Option<Breach> {
        let mut due = take(&mut self.due);
        due.sort_unstable();
        due.dedup();
        let breach = due.drain(..).find_map(|index| self.check(index, machine));
        self.due = due;
        breach
    }

    fn check(&mut self, index: u32, machine: &Machine) -> Option<Breach> {
        let invariant = &machine.model().parts.invariants[index as usize];
        if let Err(message) = machine.inspect(&invariant.holds) {
            return Some(Breach {
                property: invariant.property,
                message,
                evidence: machine.reads(),
            });
        }
        let listed = &mut self.cells[index as usize];
        for &cell in machine.tx().reads.borrow().iter() {
            if let Err(position) = listed.binary_search(&cell) {
                listed.insert(position, cell);
                self.readers.get_mut(cell).push(index);
            }
        }
        None
    }
}
