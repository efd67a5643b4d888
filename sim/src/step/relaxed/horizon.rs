//! How far along each cell's stores something has come.

use super::table::Table;
use crate::{CellId, value};

/// A place among the stores that a cell still has. The oldest is 0.
pub(super) type Position = u32;

/// The oldest store of one cell that is still within reach.
#[value]
#[derive(Copy, Default)]
pub(super) struct Floor {
    /// A load sees this store or a newer one.
    pub loads: Position,
    /// A store comes after this one. It can be the higher of the two, since stores take effect in
    /// one order that agrees with their barriers, even where no load could have known of it.
    pub stores: Position,
}

impl Floor {
    pub fn at(position: Position) -> Self {
        Self { loads: position, stores: position }
    }

    pub fn max(self, other: Self) -> Self {
        Self { loads: self.loads.max(other.loads), stores: self.stores.max(other.stores) }
    }

    fn min(self, other: Self) -> Self {
        Self { loads: self.loads.min(other.loads), stores: self.stores.min(other.stores) }
    }
}

/// A [`Floor`] for each cell. Those at the oldest store are left out, so that equal means equal.
#[value]
#[derive(Default)]
pub(super) struct Horizon(Table<CellId, Floor>);

impl Horizon {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, cell: CellId) -> Floor {
        self.0.get(cell).copied().unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (CellId, Floor)> {
        self.0.iter().map(|(cell, floor)| (cell, *floor))
    }

    pub fn raise(&mut self, cell: CellId, floor: Floor) {
        if floor != Floor::default() {
            let own = self.0.entry(cell);
            *own = own.max(floor);
        }
    }

    pub fn join(&mut self, other: &Self) {
        other.iter().for_each(|(cell, floor)| self.raise(cell, floor));
    }

    /// Joins only what `other` says of stores, and only of cells but `except`.
    pub fn join_stores(&mut self, other: &Self, except: CellId) {
        for (cell, floor) in other.iter().filter(|&(cell, _)| cell != except) {
            self.raise(cell, Floor { loads: 0, ..floor });
        }
    }

    pub fn meet(&mut self, other: &Self) {
        self.change(|cell, floor| floor.min(other.get(cell)));
    }

    /// Leaves out the floors that `other` is at least as high as.
    pub fn keep_beyond(&mut self, other: &Self) {
        self.0.retain(|cell, floor| floor.max(other.get(cell)) != other.get(cell));
    }

    /// Follows the stores of `cell` to their new positions.
    pub fn renumber(&mut self, cell: CellId, new: impl Fn(Position) -> Position) {
        self.change(|own, floor| match own == cell {
            true => Floor { loads: new(floor.loads), stores: new(floor.stores) },
            false => floor,
        });
    }

    pub fn change(&mut self, new: impl Fn(CellId, Floor) -> Floor) {
        self.0.retain(|cell, floor| {
            *floor = new(cell, *floor);
            *floor != Floor::default()
        });
    }
}
