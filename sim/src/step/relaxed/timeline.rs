//! The stores of one cell, in the order in which every actor sees them.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::horizon::{Horizon, Position};
use crate::value;
use crate::values::AnyValue;

#[value]
pub(super) struct Store {
    pub value: AnyValue,
    /// What its barriers put before it. Whoever acquires it comes this far.
    pub carries: Horizon,
    /// What its actor had loaded, and no barrier put before it.
    pub overtook: Horizon,
    /// A read-modify-write has read it, so no other store can come next.
    pub is_sealed: bool,
}

impl Store {
    pub fn of(value: AnyValue) -> Self {
        Self { value, carries: Horizon::default(), overtook: Horizon::default(), is_sealed: false }
    }
}

/// One store, or the stores of a loop.
#[value]
pub(super) struct Slot {
    /// Each with a value of its own.
    pub stores: Vec<Store>,
    /// It stands for its stores in any order, any number of times.
    pub is_loop: bool,
    /// The stores to other cells that took effect before it.
    pub follows: Horizon,
}

impl Slot {
    pub fn of(store: Store, follows: Horizon) -> Self {
        Self { stores: vec![store], is_loop: false, follows }
    }

    /// Adds a store to a loop. Of two with one value, there remains one that allows all that
    /// either did.
    pub fn absorb(&mut self, store: Store) {
        match self.stores.iter_mut().find(|own| own.value == store.value) {
            Some(own) => {
                own.carries.meet(&store.carries);
                own.overtook.join(&store.overtook);
                own.is_sealed &= store.is_sealed;
            }
            None => self.stores.push(store),
        }
    }
}

/// Where a store is in a [`Timeline`].
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Spot {
    pub position: Position,
    /// Among the stores of a loop.
    member: usize,
}

/// Oldest first. The last is what the cell itself holds, and is no loop.
#[value]
pub(super) struct Timeline(pub Vec<Slot>);

impl Timeline {
    pub fn of(value: AnyValue) -> Self {
        Self(vec![Slot::of(Store::of(value), Horizon::default())])
    }

    pub fn newest(&self) -> Position {
        self.0.len() as Position - 1
    }

    pub fn slot(&self, position: Position) -> &Slot {
        &self.0[position as usize]
    }

    pub fn store(&self, spot: Spot) -> &Store {
        &self.slot(spot.position).stores[spot.member]
    }

    /// The stores from `floor` on, newest first.
    pub fn spots(&self, floor: Position) -> impl Iterator<Item = Spot> + Clone {
        (floor..=self.newest()).rev().flat_map(|position| {
            (0..self.slot(position).stores.len()).map(move |member| Spot { position, member })
        })
    }

    /// The slots from `floor` on that a store can come next to, newest first.
    pub fn openings(&self, floor: Position) -> Vec<Position> {
        let is_open =
            |&position: &Position| self.slot(position).stores.iter().any(|it| !it.is_sealed);
        (floor..=self.newest()).rev().filter(is_open).collect()
    }

    /// Whether it says no more than the cell itself does.
    pub fn is_settled(&self) -> bool {
        let Slot { stores, follows, .. } = &self.0[0];
        let says_nothing = stores[0].carries.is_empty() && stores[0].overtook.is_empty();
        self.0.len() == 1 && follows.is_empty() && says_nothing
    }

    pub fn horizons(&mut self) -> impl Iterator<Item = &mut Horizon> {
        self.0.iter_mut().flat_map(|Slot { stores, follows, .. }| {
            let of_stores = stores.iter_mut().flat_map(|it| [&mut it.carries, &mut it.overtook]);
            of_stores.chain([follows])
        })
    }

    /// The stretch from the second store of some value to its third, where all three are old and
    /// none of `marks` tells them apart.
    pub fn repetition(&self, marks: &[Position]) -> Option<RangeInclusive<Position>> {
        let mut seconds: FxHashMap<&AnyValue, Option<Position>> = FxHashMap::default();
        for position in 0..self.newest() {
            if marks.contains(&position) {
                seconds.clear();
            }
            for store in &self.slot(position).stores {
                match seconds.get(&store.value) {
                    Some(&Some(second)) => return Some(second..=position),
                    known => _ = seconds.insert(&store.value, known.map(|_| position)),
                }
            }
        }
        None
    }

    /// Makes one loop of `stretch`.
    pub fn fold(&mut self, stretch: RangeInclusive<Position>) {
        let (first, last) = (*stretch.start() as usize, *stretch.end() as usize);
        let rest = Vec::from_iter(self.0.drain(first + 1..=last).flat_map(|slot| slot.stores));
        self.0[first].is_loop = true;
        rest.into_iter().for_each(|store| self.0[first].absorb(store));
    }
}
