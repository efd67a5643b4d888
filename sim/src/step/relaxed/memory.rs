//! All that relaxed memory knows beyond each cell's newest value, and what accesses do to it.

use std::fmt::{self, Formatter};

use super::horizon::{Floor, Horizon, Position};
use super::sight::Sight;
use super::table::Table;
use super::timeline::{Slot, Spot, Store, Timeline};
use crate::step::Fencing;
use crate::values::AnyValue;
use crate::{ActorId, CellId, readable, value};

/// It is empty once every actor has seen every store.
#[value(display)]
#[derive(Default)]
pub(super) struct Memory {
    pub timelines: Table<CellId, Timeline>,
    pub sights: Table<ActorId, Sight>,
    /// All that any actor had seen at a full fence.
    pub fenced: Horizon,
    /// An access has missed a store since memory last settled. Kept only for leads-to properties.
    pub has_missed: bool,
}

/// A store that is about to be made.
pub(super) struct Write {
    pub cell: CellId,
    pub value: AnyValue,
    pub releases: bool,
    /// The store that it modifies, if it is a read-modify-write.
    pub modifies: Option<Spot>,
}

impl Memory {
    pub fn is_empty(&self) -> bool {
        self.timelines.is_empty() && self.sights.is_empty()
    }

    /// How many stores it keeps.
    pub fn len(&self) -> usize {
        self.timelines.iter().map(|(_, timeline)| timeline.0.len()).sum()
    }

    /// Whether there is a newer store to `cell` than the one at `position`.
    pub fn has_newer(&self, cell: CellId, position: Position) -> bool {
        self.timelines.get(cell).is_some_and(|timeline| position < timeline.newest())
    }

    pub fn floor(&self, actor: ActorId, cell: CellId, fencing: Fencing) -> Floor {
        self.sights.get(actor).unwrap_or(&Sight::default()).floor(cell, fencing, &self.fenced)
    }

    pub fn fence(&mut self, actor: ActorId) {
        self.sights.entry(actor).fence(&mut self.fenced);
    }

    pub fn load(&mut self, actor: ActorId, cell: CellId, spot: Spot, fencing: Fencing) {
        let sight = self.sights.entry(actor);
        let mut carried = sight.through(fencing.source);
        if let Some(timeline) = self.timelines.get(cell) {
            let store = timeline.store(spot);
            carried.join(&store.carries);
            sight.seen.raise(cell, Floor::at(spot.position));
            sight.seen.join(&timeline.slot(spot.position).follows);
            if !sight.has_stored {
                sight.overtaken.join(&store.overtook);
            }
        }
        if fencing.order.acquires() {
            sight.acquire(&carried);
        } else {
            sight.loaded.entry(cell).join(&carried);
        }
    }

    /// The store that `write` makes, and the slots that it can come next to, newest first. Its
    /// cell must have a timeline.
    pub fn draft(
        &mut self,
        actor: ActorId,
        write: &Write,
        source: Option<CellId>,
    ) -> (Store, Vec<Position>) {
        let timeline = self.timelines.get(write.cell).expect("a timeline to store to");
        let sight = self.sights.entry(actor);
        let mut carries = sight.before_store(write.releases, source);
        let floor = sight.seen.get(write.cell).loads.max(carries.get(write.cell).stores);
        let openings = match write.modifies {
            None => timeline.openings(floor),
            Some(spot) if spot.position < floor || timeline.store(spot).is_sealed => Vec::new(),
            Some(spot) => {
                carries.join(&timeline.store(spot).carries);
                vec![spot.position]
            }
        };
        let overtook = sight.passed_by_store(&carries);
        (Store { value: write.value.clone(), carries, overtook, is_sealed: false }, openings)
    }

    /// Puts `store` next to the slot at `after`, and tells its position.
    pub fn store(
        &mut self,
        actor: ActorId,
        write: &Write,
        store: Store,
        after: Position,
    ) -> Position {
        let cell = write.cell;
        let slot = &mut self.timeline(cell).0[after as usize];
        let mut follows = slot.follows.clone();
        follows.join_stores(&store.carries, cell);
        let position = if slot.is_loop {
            slot.absorb(store);
            after
        } else {
            slot.stores[0].is_sealed = write.modifies.is_some();
            self.insert(cell, after + 1, Slot::of(store, follows.clone()));
            after + 1
        };
        follows.raise(cell, Floor::at(position));
        let sight = self.sights.entry(actor);
        sight.seen.join(&follows);
        sight.stored.join(&follows);
        (sight.has_stored, sight.overtaken) = (true, Horizon::default());
        position
    }

    fn insert(&mut self, cell: CellId, position: Position, slot: Slot) {
        if position <= self.timeline(cell).newest() {
            // Whatever follows a newer store now follows this one, and all that it follows.
            for horizon in self.horizons().filter(|it| it.get(cell).stores >= position) {
                horizon.renumber(cell, |old| old + Position::from(old >= position));
                horizon.join_stores(&slot.follows, cell);
            }
            for newer in &mut self.timeline(cell).0[position as usize..] {
                newer.follows.join(&slot.follows);
            }
        }
        self.timeline(cell).0.insert(position as usize, slot);
    }

    /// Has each of the stores of one indivisible step carry the others.
    pub fn bind(&mut self, stores: &[(CellId, Position)]) {
        for &(cell, position) in stores {
            let slot = &mut self.timeline(cell).0[position as usize];
            for &(other, at) in stores.iter().filter(|&&(other, _)| other != cell && !slot.is_loop)
            {
                slot.stores[0].carries.raise(other, Floor::at(at));
            }
        }
    }

    pub fn timeline(&mut self, cell: CellId) -> &mut Timeline {
        self.timelines.get_or_insert_with(cell, || unreachable!("a cell without a timeline"))
    }

    pub fn horizons(&mut self) -> impl Iterator<Item = &mut Horizon> {
        let of_stores = self.timelines.iter_mut().flat_map(|(_, timeline)| timeline.horizons());
        let of_actors = self.sights.iter_mut().flat_map(|(_, sight)| sight.horizons());
        of_stores.chain(of_actors).chain([&mut self.fenced])
    }
}

/// The old values that some actor may still load.
impl fmt::Display for Memory {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let old = self.timelines.iter().flat_map(|(cell, timeline)| {
            let stores = timeline.0[..timeline.newest() as usize].iter().flat_map(|it| &it.stores);
            stores.map(move |store| (cell, store.value.clone()))
        });
        write!(f, "{}", readable(&Vec::from_iter(old)))
    }
}
