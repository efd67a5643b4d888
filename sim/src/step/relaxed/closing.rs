//! Making the loads, stores and fences of a step take effect.

use std::mem::take;

use rustc_hash::FxHashSet;

use super::horizon::{Horizon, Position};
use super::memory::{Memory, Write};
use super::tidy::Stance;
use super::timeline::{Spot, Timeline};
use crate::engine::MissedBy;
use crate::step::{Access, Cause, Order};
use crate::{CellId, StepResult, Stop, Tx};

/// A step costs the square of the stores that are kept, so past this many a sample keeps none.
const MOST_SAMPLED: usize = 64;

impl Tx {
    /// Ends a step whose body came to `result`.
    pub(in crate::step) fn close_relaxed(&mut self, result: StepResult) -> StepResult {
        self.stop_loading();
        let writes = self.take_writes();
        if matches!(result, Err(Stop(Cause::Blocked(_)))) {
            return result;
        }
        let loads = take(self.view.loader.loads.get_mut());
        let applied = if self.is_idle(&loads, &writes) || self.settles(&loads, &writes) {
            Ok(())
        } else {
            self.apply(&loads, writes)
        };
        *self.view.loader.loads.get_mut() = loads;
        applied.and(result)
    }

    /// The step's stores, in order. A read-modify-write makes only its last to each cell.
    fn take_writes(&mut self) -> Vec<Write> {
        let mut writes: Vec<Write> = Vec::new();
        for (cell, value, releases) in take(&mut self.view.unflushed).into_stores() {
            let mut modifies = None;
            if self.fencing.access == Access::Atomic {
                let word_of_lock = self.model.family(cell).is_never_stale.then(Spot::default);
                modifies = self.view.loader.spot_of(cell).or(word_of_lock);
            }
            writes.push(Write { cell, value, releases, modifies });
        }
        if self.fencing.access == Access::Atomic && writes.len() > 1 {
            let mut later = FxHashSet::default();
            writes.reverse();
            writes.retain(|write| later.insert(write.cell));
            writes.reverse();
        }
        writes
    }

    /// Most steps of a coarse model are, and they must not pay for the others.
    fn is_idle(&self, loads: &[(CellId, Spot)], writes: &[Write]) -> bool {
        if !writes.is_empty() || self.view.loader.has_changed_memory {
            return false;
        }
        let fences = self.fencing.order == Order::Full || self.fencing.access == Access::Fence;
        (loads.is_empty() && !fences) || (self.memory().is_empty() && !self.is_narrating())
    }

    /// Lets the step's stores and all others reach every actor, if there are many and the engine
    /// chooses so. A choice keeps this in the schedule, and a search also takes the other way.
    fn settles(&mut self, loads: &[(CellId, Spot)], writes: &[Write]) -> bool {
        if writes.is_empty() || self.model.audience.is_some() {
            return false;
        }
        let memory = self.memory();
        let is_possible = memory.len() + writes.len() > MOST_SAMPLED
            && !loads.iter().any(|&(cell, spot)| memory.has_newer(cell, spot.position));
        if !is_possible || !self.chooser.cuts_short(self.view.reads.get_mut().len()) {
            return false;
        }
        self.keep(Memory::default());
        writes.iter().for_each(|write| self.write_any(write.cell, &write.value));
        true
    }

    fn apply(&mut self, loads: &[(CellId, Spot)], writes: Vec<Write>) -> StepResult {
        let (actor, fencing) = (self.actor, self.fencing);
        let mut memory = self.memory().clone();
        self.pass_fence(&mut memory);
        for &(cell, spot) in loads {
            self.note_miss(&mut memory, cell, spot.position, MissedBy::Load);
            if fencing.access != Access::Ghost {
                self.write_down_load(&memory, cell, spot);
                memory.load(actor, cell, spot, fencing);
            }
        }
        let stores = writes.iter().map(|write| Ok((write.cell, self.place(&mut memory, write)?)));
        let stores = stores.collect::<StepResult<Vec<_>>>()?;
        if fencing.access == Access::Atomic {
            memory.bind(&stores);
        }
        // That includes its stores to cells that are not tracked.
        if self.writes.iter().any(|&cell| !self.model.family(cell).ghost) {
            memory.sights.entry(actor).overtaken = Horizon::default();
        }
        if fencing.access == Access::Atomic {
            self.pass_fence(&mut memory);
        }
        self.drop_unreachable(&mut memory, Stance::Unfenced);
        memory.fold_loops();
        self.keep(memory);
        Ok(())
    }

    /// The fence that the step is, or that stands on either side of it.
    fn pass_fence(&mut self, memory: &mut Memory) {
        let order = self.fencing.order;
        if order == Order::Full {
            memory.fence(self.actor);
        } else if self.fencing.access == Access::Fence {
            let sight = memory.sights.entry(self.actor);
            if order.acquires() {
                sight.fence_loads();
            }
            if order.releases() {
                sight.fence_stores();
            }
        } else {
            return;
        }
        self.write_down_fence(self.actor, order, self.site);
    }

    /// Chooses where `write` takes effect among its cell's stores.
    fn place(&mut self, memory: &mut Memory, write: &Write) -> StepResult<Position> {
        let cell = write.cell;
        memory.timelines.get_or_insert_with(cell, || {
            self.reads.borrow_mut().push(cell);
            Timeline::of(self.get_any(cell))
        });
        let (store, openings) = memory.draft(self.actor, write, self.fencing.source);
        let after = openings[self.choose_below(openings.len(), "a newer value to modify")?];
        if write.modifies.is_none() {
            self.note_miss(memory, cell, after, MissedBy::Store);
        }
        let position = memory.store(self.actor, write, store, after);
        if position == memory.timeline(cell).newest() {
            self.write_any(cell, &write.value);
        }
        self.write_down_store(write);
        Ok(position)
    }

    /// An access that has come only as far as `position` need never happen, unless that is the end.
    fn note_miss(&mut self, memory: &mut Memory, cell: CellId, position: Position, by: MissedBy) {
        if memory.has_newer(cell, position) {
            self.optional();
            memory.has_missed = !self.model.parts.leads_tos.is_empty();
            self.explain_miss(memory, cell, position, by);
        }
    }
}
