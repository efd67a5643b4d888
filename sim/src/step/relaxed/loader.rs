//! Choosing the store that each read of a step sees.

use std::cell::{Cell as Flag, RefCell};
use std::mem::take;

use rustc_hash::FxHashMap;

use super::horizon::Position;
use super::timeline::Spot;
use crate::step::{Chooser, Fencing};
use crate::values::AnyValue;
use crate::{ActorId, Cell, CellId, Id, Tx, Value, View};

/// The loads of the step under way. A read has only a `&View`, so the step's chooser is lent here.
pub(crate) struct Loader {
    mode: Flag<Mode>,
    actor: ActorId,
    fencing: Fencing,
    chooser: Option<RefCell<Chooser>>,
    /// One for each cell, in order: a step that reads a cell twice sees the same store.
    pub(super) loads: RefCell<Vec<(CellId, Spot)>>,
    /// The same by cell, since a pause reads thousands.
    spots: RefCell<FxHashMap<CellId, Spot>>,
    /// The next read is sure to be followed by a write.
    is_exclusive: bool,
    pub(super) has_changed_memory: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Reads and writes go straight to the cells.
    Direct,
    Loading,
    /// The step is being put into words. A search never does that, so it must make no load.
    Describing,
}

impl Default for Loader {
    fn default() -> Self {
        Self {
            mode: Flag::new(Mode::Direct),
            actor: ActorId::new(0),
            fencing: Fencing::FULL,
            chooser: None,
            loads: RefCell::default(),
            spots: RefCell::default(),
            is_exclusive: false,
            has_changed_memory: false,
        }
    }
}

impl Loader {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.mode.get() != Mode::Direct
    }

    /// The step's chooser, while it is lent.
    #[inline]
    pub fn chooser(&mut self) -> Option<&mut Chooser> {
        self.chooser.as_mut().map(RefCell::get_mut)
    }

    /// Says whether what is read from now on only goes into the words of a trace.
    pub fn describe(&self, is_describing: bool) {
        if self.is_on() {
            self.mode.set(if is_describing { Mode::Describing } else { Mode::Loading });
        }
    }

    pub(super) fn spot_of(&self, cell: CellId) -> Option<Spot> {
        self.spots.borrow().get(&cell).copied()
    }
}

impl View {
    /// Lets a check inside a step `look` at cells as a property would: it is never given a stale
    /// value, and it orders nothing. What the real code reads must not go through this.
    pub fn truth<R>(&self, look: impl FnOnce(&Self) -> R) -> R {
        let mode = self.loader.mode.replace(Mode::Direct);
        let first = self.reads.borrow().len();
        let result = look(self);
        if let Some(true_reads) = &mut *self.true_reads.borrow_mut() {
            true_reads.push(first..self.reads.borrow().len());
        }
        self.loader.mode.set(mode);
        result
    }

    /// Loads `cell`, and answers the value unless it is the one that the cell itself holds.
    pub(in crate::step) fn load_stale(&self, cell: CellId) -> Option<&AnyValue> {
        let spot = match self.loader.spot_of(cell) {
            Some(spot) => spot,
            None if self.loader.mode.get() == Mode::Describing || !self.is_tracked(cell) => {
                return None;
            }
            None => {
                let spot = self.choose_spot(cell);
                self.loader.loads.borrow_mut().push((cell, spot));
                self.loader.spots.borrow_mut().insert(cell, spot);
                spot
            }
        };
        let timeline = self.memory().timelines.get(cell)?;
        (spot.position < timeline.newest()).then(|| &timeline.store(spot).value)
    }

    fn choose_spot(&self, cell: CellId) -> Spot {
        let Some(timeline) = self.memory().timelines.get(cell) else {
            return Spot::default();
        };
        let is_sealed = |&spot: &Spot| self.loader.is_exclusive && timeline.store(spot).is_sealed;
        let mut spots = timeline.spots(self.floor(cell)).filter(|spot| !is_sealed(spot));
        let chosen = match (spots.clone().count() as u32, &self.loader.chooser) {
            (arity @ 2.., Some(chooser)) => {
                chooser.borrow_mut().choose(arity, self.reads.borrow().len())
            }
            _ => 0,
        };
        spots.nth(chosen as usize).expect("the newest store can always be loaded")
    }

    /// The oldest store of `cell` that the step can load at this point of its body.
    pub(super) fn floor(&self, cell: CellId) -> Position {
        let (memory, Loader { actor, fencing, loads, .. }) = (self.memory(), &self.loader);
        let floor = memory.floor(*actor, cell, *fencing).loads;
        if !fencing.order.acquires() {
            return floor;
        }
        let carried = |&(loaded, spot): &(CellId, Spot)| {
            Some(memory.timelines.get(loaded)?.store(spot).carries.get(cell).loads)
        };
        loads.borrow().iter().filter_map(carried).fold(floor, Position::max)
    }

    /// Whether `cell` can have stale values in this search. Asking counts as an access.
    pub(in crate::step) fn is_tracked(&self, cell: CellId) -> bool {
        let Loader { actor, fencing, .. } = self.loader;
        self.model.audience.as_ref().is_none_or(|it| it.admits(actor, cell, fencing.order))
    }
}

impl Tx {
    pub(in crate::step) fn start_loading(&mut self) {
        let loader = &mut self.view.loader;
        (loader.actor, loader.fencing) = (self.actor, self.fencing);
        loader.mode.set(Mode::Loading);
        loader.loads.get_mut().clear();
        loader.spots.get_mut().clear();
        loader.has_changed_memory = false;
        loader.chooser = Some(RefCell::new(take(&mut self.chooser)));
    }

    pub(super) fn stop_loading(&mut self) {
        self.view.loader.mode.set(Mode::Direct);
        if let Some(chooser) = self.view.loader.chooser.take() {
            self.chooser = chooser.into_inner();
        }
    }

    /// Reads `cell` for a read-modify-write that cannot fail. No other store may come between the
    /// two, so it is never shown a value that it could not modify.
    pub(crate) fn get_to_modify<T: Value>(&mut self, cell: Cell<T>) -> T {
        self.view.loader.is_exclusive = true;
        let value = self.get(cell);
        self.view.loader.is_exclusive = false;
        value
    }

    /// Runs `set_up`, whose writes are initial values: no actor can see what they replace.
    pub(crate) fn initialize<R>(&mut self, set_up: impl FnOnce(&mut Self) -> R) -> R {
        let mode = self.view.loader.mode.replace(Mode::Direct);
        let result = set_up(self);
        self.view.loader.mode.set(mode);
        result
    }
}
