//! Places in a model's source.

use std::fmt::{self, Display};
use std::panic::Location;

/// A line of a model.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Site(&'static Location<'static>);

impl Site {
    /// The nearest caller that is not `#[track_caller]`.
    #[inline]
    #[track_caller]
    pub fn here() -> Self {
        Self(Location::caller())
    }

    /// The file, as the compiler was given it.
    pub fn file(self) -> &'static str {
        self.0.file()
    }

    /// The line, counted from 1.
    pub fn line(self) -> u32 {
        self.0.line()
    }
}

impl Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line())
    }
}

/// Something a protocol does to stay correct, which [`Model::without`](crate::Model::without) can
/// switch off.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Protection {
    /// Where the model does it.
    pub site: Site,
    /// What it does there.
    pub kind: ProtectionKind,
}

/// The kinds of [`Protection`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum ProtectionKind {
    /// Taking a lock. Switched off, its release does nothing either.
    Lock,
    /// A fence.
    Fence,
    /// What a full fence orders beyond acquire and release: earlier stores before later loads.
    FullOrdering,
    /// The acquire ordering of a step.
    Acquire,
    /// The release ordering of a step.
    Release,
    /// Blocking until a condition holds or a notification comes.
    Wait,
    /// A write to a cell that is not a ghost, or a notification.
    Store,
}

impl ProtectionKind {
    /// Whether it only orders accesses, and so matters only under weak memory.
    pub fn is_barrier(self) -> bool {
        matches!(self, Self::Fence | Self::FullOrdering | Self::Acquire | Self::Release)
    }
}

/// A step in which a [`Protection`] was reached, and the cell that it was on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Purpose {
    /// The step's label.
    pub step: &'static str,
    /// The cell's name, without the index of an array.
    pub cell: Option<String>,
}

impl Display for ProtectionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lock => "lock",
            Self::Fence => "fence",
            Self::FullOrdering => "store-load",
            Self::Acquire => "acquire",
            Self::Release => "release",
            Self::Wait => "wait",
            Self::Store => "store",
        })
    }
}
