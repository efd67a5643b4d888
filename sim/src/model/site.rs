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
    /// A fence, or the ordering of a release store.
    Fence,
    /// Blocking until a condition holds or a notification comes.
    Wait,
    /// A write to a cell that is not a ghost, or a notification.
    Store,
}

impl Display for ProtectionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lock => "lock",
            Self::Fence => "fence",
            Self::Wait => "wait",
            Self::Store => "store",
        })
    }
}
