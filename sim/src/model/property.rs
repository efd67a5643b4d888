//! What a model claims, and what it measures.

use std::ops::Range;

use crate::View;

/// The property that every model has: each thread that is not a daemon always has a way on to its
/// end, or to the next round of its `forever`.
pub const DEADLOCK: &str = "deadlock";

/// A named claim. Invariants, assertions and leads-to obligations each belong to one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Property(pub(crate) usize);

impl Property {
    pub(crate) const DEADLOCK: Self = Self(0);
}

/// A named situation. That a step [reached](crate::Tx::reach) it shows a pass not to be vacuous.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Witness(pub(crate) usize);

/// A named cost that steps [add to](crate::Tx::count). It is no part of the state.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Counter(pub(crate) usize);

/// How a leads-to property stands in one state.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Obligation {
    /// The cause has happened and the effect has not.
    Pending,
    /// Nothing is owed.
    Met,
}

impl Obligation {
    /// Pending if `owed`.
    pub fn pending_if(owed: bool) -> Self {
        if owed { Self::Pending } else { Self::Met }
    }
}

type Judge = Box<dyn Fn(&View, usize) -> Result<(), String> + Send + Sync>;

/// One invariant for each of some entities. They share their code, so that 100,000 of them take
/// no room in the processor's cache.
pub(crate) struct Invariants {
    pub property: Property,
    /// Where they stand among all of the model's invariants.
    pub places: Range<usize>,
    /// Takes an entity's position.
    pub judge: Judge,
}

/// One of [`Invariants`].
#[derive(Clone, Copy)]
pub(crate) struct Invariant<'a> {
    pub property: Property,
    pub place: usize,
    of: &'a Invariants,
}

impl Invariants {
    pub fn at(&self, place: usize) -> Invariant<'_> {
        Invariant { property: self.property, place, of: self }
    }
}

impl Invariant<'_> {
    pub fn judge(self, view: &View) -> Result<(), String> {
        let verdict = (self.of.judge)(view, self.place - self.of.places.start);
        if !view.usage.has_judged(self.property) && view.has_read_a_change() {
            view.judges(self.property);
        }
        verdict
    }
}

pub(crate) struct LeadsTo {
    pub property: Property,
    /// What a counterexample says, such as "carrier-1 is never granted exclusive access".
    pub failure: String,
    pub obligation: Box<dyn Fn(&View) -> Obligation + Send + Sync>,
}

impl LeadsTo {
    pub fn new(
        property: Property,
        failure: String,
        obligation: impl Fn(&View) -> Obligation + Send + Sync + 'static,
    ) -> Self {
        let obligation = Box::new(move |view: &View| {
            let obligation = obligation(view);
            if obligation == Obligation::Pending {
                view.judges(property);
            }
            obligation
        });
        Self { property, failure, obligation }
    }
}
