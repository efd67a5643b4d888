//! Who wants to hear of a write to each cell.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use crate::{CellId, Id};

type List<T> = SmallVec<[T; 2]>;

/// A list for each cell, of which most stay empty.
pub(super) struct CellLists<T> {
    /// The lists that may hold something. Among a million cells, this fits the processor's cache
    /// and the lists do not.
    used: FixedBitSet,
    lists: Vec<List<T>>,
}

impl<T> CellLists<T> {
    #[inline]
    pub fn get(&self, cell: CellId) -> &[T] {
        if self.used.contains(cell.index()) { &self.lists[cell.index()] } else { &[] }
    }

    pub fn get_mut(&mut self, cell: CellId) -> &mut List<T> {
        self.used.grow_and_insert(cell.index());
        if self.lists.len() <= cell.index() {
            self.lists.resize_with(cell.index() + 1, List::new);
        }
        &mut self.lists[cell.index()]
    }

    /// Empties the list of `cell`, last entry first.
    #[inline]
    pub fn drain(&mut self, cell: CellId, mut each: impl FnMut(T)) {
        if self.used.contains(cell.index()) {
            self.used.remove(cell.index());
            while let Some(entry) = self.lists[cell.index()].pop() {
                each(entry);
            }
        }
    }

    pub fn clear(&mut self) {
        self.used.ones().for_each(|cell| self.lists[cell].clear());
        self.used.clear();
    }
}

impl<T> Default for CellLists<T> {
    fn default() -> Self {
        Self { used: FixedBitSet::new(), lists: Vec::new() }
    }
}
