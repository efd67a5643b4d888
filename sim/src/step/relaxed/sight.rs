//! What one actor has seen of memory, and what its barriers have made of that.

use std::mem::take;

use super::horizon::{Floor, Horizon};
use super::table::Table;
use crate::step::{Fencing, Order};
use crate::{CellId, value};

#[value]
#[derive(Default)]
pub(super) struct Sight {
    /// No access of the actor's goes below this.
    pub seen: Horizon,
    /// What even its unordered stores carry.
    pub ordered: Horizon,
    /// Its own stores, which a store fence will order.
    pub stored: Horizon,
    /// For each cell, what the stores that it loaded there carry and it has not acquired.
    pub loaded: Table<CellId, Horizon>,
    /// What the stores that it loaded had overtaken. Having seen such a store is no proof of being
    /// later than these, so a fence does not bring them into sight.
    pub overtaken: Horizon,
    /// It has stored since its last full fence. Another actor may have missed that store, which is
    /// proof of being later.
    pub has_stored: bool,
}

impl Sight {
    /// The floor of `cell` for a step with `fencing`, where full fences have come to `fenced`.
    pub fn floor(&self, cell: CellId, fencing: Fencing, fenced: &Horizon) -> Floor {
        let is_full = fencing.order == Order::Full;
        let acquired =
            self.loaded.iter().filter(|&(from, _)| is_full || fencing.source == Some(from));
        let own = acquired.fold(self.seen.get(cell), |floor, (_, it)| floor.max(it.get(cell)));
        if is_full && own.loads >= self.overtaken.get(cell).loads {
            return own.max(fenced.get(cell));
        }
        own
    }

    /// What comes with an address that was loaded from `source`.
    pub fn through(&self, source: Option<CellId>) -> Horizon {
        source.and_then(|source| self.loaded.get(source)).cloned().unwrap_or_default()
    }

    /// What a store carries.
    pub fn before_store(&self, releases: bool, source: Option<CellId>) -> Horizon {
        let (mut before, own) = match releases {
            true => (self.all_loaded(), &self.seen),
            false => (self.through(source), &self.ordered),
        };
        before.join(own);
        before
    }

    /// What a store overtakes if it `carries` no more than that.
    pub fn passed_by_store(&self, carries: &Horizon) -> Horizon {
        let mut passed = self.all_loaded();
        passed.join(&self.overtaken);
        passed.change(|cell, floor| match floor.loads > carries.get(cell).loads {
            true => Floor::at(floor.loads),
            false => Floor::default(),
        });
        passed
    }

    fn all_loaded(&self) -> Horizon {
        let mut all = Horizon::default();
        self.loaded.iter().for_each(|(_, carried)| all.join(carried));
        all
    }

    pub fn acquire(&mut self, carried: &Horizon) {
        self.seen.join(carried);
        self.ordered.join(carried);
    }

    pub fn fence_loads(&mut self) {
        take(&mut self.loaded).iter().for_each(|(_, carried)| self.acquire(carried));
    }

    pub fn fence_stores(&mut self) {
        self.ordered.join(&take(&mut self.stored));
    }

    /// A full fence, which meets those of all other actors in `fenced`.
    pub fn fence(&mut self, fenced: &mut Horizon) {
        self.forget_all_but_seen();
        for (cell, _) in fenced.iter() {
            self.seen.raise(cell, self.floor(cell, Fencing::FULL, fenced));
        }
        fenced.join(&self.seen);
        self.ordered = self.seen.clone();
    }

    /// Drops the distinctions that a full fence does away with.
    pub fn forget_all_but_seen(&mut self) {
        self.fence_loads();
        *self = Self {
            seen: take(&mut self.seen),
            overtaken: take(&mut self.overtaken),
            ..Self::default()
        };
    }

    /// Drops what it says twice.
    pub fn simplify(&mut self) {
        let Self { seen, ordered, stored, loaded, overtaken, .. } = self;
        stored.keep_beyond(ordered);
        overtaken.keep_beyond(seen);
        loaded.retain(|_, carried| {
            carried.keep_beyond(ordered);
            !carried.is_empty()
        });
    }

    pub fn horizons(&mut self) -> impl Iterator<Item = &mut Horizon> {
        let Self { seen, ordered, stored, loaded, overtaken, .. } = self;
        [seen, ordered, stored, overtaken].into_iter().chain(loaded.iter_mut().map(|(_, it)| it))
    }
}
