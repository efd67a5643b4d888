//! Numbers for the values and local states that the search has met, shared by all workers.

use std::hash::Hash;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use crate::step::{Entry, Pending};
use crate::values::AnyValue;
use crate::{ActorId, CellId, Id, Model};

/// The number of a value among those of its family, or of a local state among those of its actor.
pub type Code = u32;

/// A place in a global state: the cells come first, then the actors.
pub type Slot = usize;

/// An actor's local state.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Local {
    pub history: Vec<Entry>,
    /// `None` once the actor has ended.
    pub pending: Option<Pending>,
}

/// Numbers things by comparing them whole, so that two are never taken for one.
struct Numbering<T> {
    items: boxcar::Vec<T>,
    codes: Mutex<FxHashMap<T, Code>>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Self { items: boxcar::Vec::new(), codes: Mutex::default() }
    }

    fn code(&self, item: T, on_new: impl FnOnce(&T)) -> Code {
        let mut codes = self.codes.lock().expect("numbering does not panic");
        *codes.entry(item).or_insert_with_key(|item| {
            on_new(item);
            self.items.push(item.clone()) as Code
        })
    }
}

pub struct Dictionary {
    pub model: Model,
    values: Vec<Numbering<AnyValue>>,
    locals: Vec<Numbering<Local>>,
    bytes: AtomicU64,
}

impl Dictionary {
    /// A generous guess at what one entry takes, with its heap data and its places in the maps.
    const ENTRY_BYTES: u64 = 256;

    pub fn new(model: &Model) -> Self {
        Self {
            model: model.clone(),
            values: model.parts.families.iter().map(|_| Numbering::new()).collect(),
            locals: model.actors().map(|_| Numbering::new()).collect(),
            bytes: AtomicU64::new(0),
        }
    }

    pub fn slots(&self) -> usize {
        self.model.cells().len() + self.locals.len()
    }

    #[inline]
    pub fn slot_of(&self, actor: ActorId) -> Slot {
        self.model.cells().len() + actor.index()
    }

    /// The actor whose slot this is, unless it is a cell's.
    pub fn actor_in(&self, slot: Slot) -> Option<ActorId> {
        slot.checked_sub(self.model.cells().len()).map(ActorId::new)
    }

    /// How many codes `slot` can hold so far.
    pub fn codes_of(&self, slot: Slot) -> usize {
        match self.actor_in(slot) {
            Some(actor) => self.locals[actor.index()].items.count(),
            None => self.family(CellId::new(slot)).items.count(),
        }
    }

    pub fn code_value(&self, cell: CellId, value: AnyValue) -> Code {
        self.family(cell).code(value, |_| self.grow(Self::ENTRY_BYTES))
    }

    pub fn value(&self, cell: CellId, code: Code) -> &AnyValue {
        &self.family(cell).items[code as usize]
    }

    pub fn code_local(&self, actor: ActorId, local: Local) -> Code {
        let grow = |local: &Local| self.grow(Self::ENTRY_BYTES + 64 * local.history.len() as u64);
        self.locals[actor.index()].code(local, grow)
    }

    pub fn local(&self, actor: ActorId, code: Code) -> &Local {
        &self.locals[actor.index()].items[code as usize]
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    fn grow(&self, bytes: u64) {
        self.bytes.fetch_add(bytes, Relaxed);
    }

    fn family(&self, cell: CellId) -> &Numbering<AnyValue> {
        &self.values[self.model.locate(cell).0]
    }
}
