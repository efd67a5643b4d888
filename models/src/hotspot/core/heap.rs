//! The objects that scripts name, their headers, and the mark bitmap.

use super::invariants::Risks;
use crate::runtime::Observation;
use std::collections::BTreeSet;
use std::fmt::{self, Display};
use vmrace_sim::{Cell, Cells, ModelBuilder, Tx, View, id, note, value};

id!(
    /// An object that scripts name. It has no fields.
    pub ObjectId
);

/// The header has four bits for it.
const MAX_AGE: u8 = 15;

/// What a frame does with an object, which it keeps in a local from then on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectUse {
    /// Nothing more.
    Hold,
    /// It takes its identity hash.
    Hash,
    /// It leaves its header locked.
    Lock,
}

/// The mark word.
#[value(display)]
#[derive(Copy)]
pub enum Header {
    /// Low bits `01`.
    Unlocked {
        /// The young collections that it has survived.
        age: u8,
        /// Whether it has an identity hash.
        hashed: bool,
    },
    /// Low bits `00`. The age and hash are in the displaced header that it points to.
    Locked {
        /// As when it is unlocked.
        age: u8,
        /// Likewise.
        hashed: bool,
    },
    /// Low bits `11`, and an address in the rest of the word.
    Marked(Option<Space>),
}

/// One of the two places that an object is in while it is being evacuated.
#[value]
#[derive(Copy)]
pub enum Space {
    /// Where it was.
    From,
    /// Where its copy is.
    To,
}

/// An object that exists.
#[value(display)]
#[derive(Copy)]
pub struct Object {
    header: Header,
    /// The header of its copy in to-space.
    copy: Option<Header>,
}

/// One copy of an object.
#[derive(Clone, Copy)]
pub struct Address {
    /// Which object.
    pub object: ObjectId,
    /// Which copy.
    pub space: Space,
}

impl Address {
    /// Where `object` is unless it has been evacuated.
    pub fn original(object: ObjectId) -> Self {
        Self { object, space: Space::From }
    }
}

/// Objects, their headers and the mark bitmap.
#[derive(Clone, Copy)]
pub struct Heap {
    objects: Cells<ObjectId, Option<Object>>,
    /// Present while a marking is under way.
    marked: Cell<Option<BTreeSet<ObjectId>>>,
    risks: Risks,
}

impl Header {
    /// That of a new object.
    pub const PROTOTYPE: Self = Self::Unlocked { age: 0, hashed: false };

    fn after(self, usage: ObjectUse) -> Self {
        match (usage, self) {
            (ObjectUse::Hash, Self::Unlocked { age, .. }) => Self::Unlocked { age, hashed: true },
            (ObjectUse::Hash, Self::Locked { age, .. }) => Self::Locked { age, hashed: true },
            (ObjectUse::Lock, Self::Unlocked { age, hashed }) => Self::Locked { age, hashed },
            _ => self,
        }
    }

    fn aged(mut self) -> Self {
        if let Self::Unlocked { age, .. } | Self::Locked { age, .. } = &mut self {
            *age = MAX_AGE.min(*age + 1);
        }
        self
    }
}

impl Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (lock, age, hashed) = match *self {
            Self::Unlocked { age, hashed } => ("unlocked", age, hashed),
            Self::Locked { age, hashed } => ("locked", age, hashed),
            Self::Marked(Some(_)) => return f.write_str("a forwarding pointer"),
            Self::Marked(None) => return f.write_str("marked"),
        };
        let hash = if hashed { "a hash" } else { "no hash" };
        write!(f, "{lock} with age {age} and {hash}")
    }
}

impl Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.copy {
            Some(copy) => write!(f, "{} (its copy's: {copy})", self.header),
            None => self.header.fmt(f),
        }
    }
}

impl Heap {
    pub(super) fn new(risks: Risks, model: &mut ModelBuilder) -> Self {
        Self {
            objects: model.cells("object", |_| None),
            marked: model.cell("mark bitmap", None),
            risks,
        }
    }

    /// The object, unless it has been freed or never allocated.
    pub fn get(self, view: &View, object: ObjectId) -> Option<Object> {
        view.get(self.objects.at(object))
    }

    /// Whether it is allocated.
    pub fn exists(self, view: &View, object: ObjectId) -> bool {
        self.get(view, object).is_some()
    }

    /// Every object that exists.
    pub fn allocated(self, view: &View) -> Vec<ObjectId> {
        (self.objects.ids()).filter(|&object| self.exists(view, object)).collect()
    }

    /// Gets hold of `object` by allocating it, or else as if from a weak reference.
    pub fn obtain(self, tx: &mut Tx, object: ObjectId, usage: ObjectUse) {
        let found = self.get(tx, object);
        if found.is_none() {
            tx.emit(|_| Observation::Allocates { object: object.to_string() });
        }
        let mut used = found.unwrap_or(Object { header: Header::PROTOTYPE, copy: None });
        let current = used.copy.as_mut().unwrap_or(&mut used.header);
        *current = current.after(usage);
        if found != Some(used) {
            tx.set(self.objects.at(object), Some(used));
        }
        self.keep_alive(tx, object);
    }

    /// Clears the mark bitmap.
    pub fn start_marking(self, tx: &mut Tx) {
        tx.set(self.marked, Some(BTreeSet::new()));
    }

    /// Whether a marking is under way.
    pub fn is_marking(self, view: &View) -> bool {
        view.peek(self.marked).is_some()
    }

    /// Marks `object`, if a marking is under way.
    pub fn keep_alive(self, tx: &mut Tx, object: ObjectId) {
        if let Some(mut marked) = tx.get(self.marked)
            && marked.insert(object)
        {
            tx.set(self.marked, Some(marked));
        }
    }

    /// Ends the marking, and answers what it found.
    pub fn stop_marking(self, tx: &mut Tx) -> BTreeSet<ObjectId> {
        tx.replace(self.marked, None).unwrap_or_default()
    }

    /// Frees every other object, and answers those. The caller fires
    /// [`object_freed`](crate::hotspot::Hooks::object_freed).
    pub fn free_all_but(self, tx: &mut Tx, live: &BTreeSet<ObjectId>) -> Vec<ObjectId> {
        let mut dead = self.allocated(tx);
        if !dead.is_empty() {
            tx.uses(self.risks.collects);
        }
        dead.retain(|object| !live.contains(object));
        for &object in &dead {
            note!(tx, "frees the object {object}");
            tx.emit(|_| Observation::FreesObject { object: object.to_string() });
            tx.set(self.objects.at(object), None);
        }
        dead
    }

    /// Ages the survivors of a young collection.
    pub fn age_all(self, tx: &mut Tx) {
        for object in self.allocated(tx) {
            self.change(tx, object, |it| it.header = it.header.aged());
        }
    }

    /// Copies `object`, and leaves a forwarding pointer in its old header.
    pub fn evacuate(self, tx: &mut Tx, object: ObjectId) {
        note!(tx, "forwards {object} to its copy");
        self.change(tx, object, |it| {
            it.copy = Some(it.header);
            it.header = Header::Marked(Some(Space::To));
        });
    }

    /// Whether it has a copy in to-space.
    pub fn is_forwarded(self, view: &View, object: ObjectId) -> bool {
        self.get(view, object).is_some_and(|it| it.copy.is_some())
    }

    /// Drops the old copies, once no reference leads to them.
    pub fn recycle_from_space(self, tx: &mut Tx) {
        for object in self.allocated(tx) {
            self.change(tx, object, |it| it.header = it.copy.take().unwrap_or(it.header));
        }
    }

    /// The mark word of one copy.
    pub fn header(self, view: &View, at: Address) -> Header {
        let header = self.get(view, at.object).and_then(|it| match at.space {
            Space::From => Some(it.header),
            Space::To => it.copy,
        });
        header.unwrap_or(Header::PROTOTYPE)
    }

    /// Overwrites the mark word of one copy.
    #[track_caller]
    pub fn set_header(self, tx: &mut Tx, at: Address, header: Header) {
        self.change(tx, at.object, |it| match at.space {
            Space::From => it.header = header,
            Space::To => it.copy = Some(header),
        });
    }

    #[track_caller]
    fn change(self, tx: &mut Tx, object: ObjectId, change: impl FnOnce(&mut Object)) {
        tx.modify(self.objects.at(object), |it| it.as_mut().map(change));
    }
}
