//! What a model claims, and what it measures.

use crate::View;

/// The property that every model has: some actor can step until all but the daemons have ended.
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

type Predicate<R> = Box<dyn Fn(&View) -> R + Send + Sync>;

pub(crate) struct Invariant {
    pub property: Property,
    pub holds: Predicate<Result<(), String>>,
}

pub(crate) struct LeadsTo {
    pub property: Property,
    /// What a counterexample says, such as "carrier-1 is never granted exclusive access".
    pub failure: String,
    pub obligation: Predicate<Obligation>,
}
