//! How a step is ordered against its actor's other steps.

use crate::CellId;

/// The ordering of a step, as [`Step::ordered`](crate::Step::ordered) sets it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Order {
    /// None.
    Relaxed,
    /// The actor's later accesses stay behind this step's reads.
    Acquire,
    /// This step's writes stay behind the actor's earlier accesses.
    Release,
    /// Both. An earlier store and a later load can still pass each other.
    AcquireRelease,
    /// A full fence before the step and another after it.
    Full,
}

impl Order {
    pub(crate) fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease | Self::Full)
    }

    pub(crate) fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease | Self::Full)
    }
}

/// What a step's accesses to the protocol's cells stand for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Access {
    /// Nothing that the real code does.
    Ghost,
    /// Ordinary loads and stores.
    Plain,
    /// One read-modify-write.
    Atomic,
    /// It has none: the step is a fence.
    Fence,
}

/// All that a memory model needs to know of a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Fencing {
    pub access: Access,
    pub order: Order,
    /// The cell from which the step's address was loaded.
    pub source: Option<CellId>,
}

impl Fencing {
    pub const GHOST: Self = Self { access: Access::Ghost, order: Order::Relaxed, source: None };
    pub const PLAIN: Self = Self { access: Access::Plain, ..Self::GHOST };
    pub const FULL: Self = Self { access: Access::Atomic, order: Order::Full, source: None };
}
