//! The code cache's count of marking cycles.
//!
//! Frames of unmounted threads are in the heap, where only a complete marking finds them all. So
//! nothing counts frames: whatever is seen in use gets stamped with the current epoch, and is taken
//! to be on a stack until a whole cycle has gone by without a new stamp.

use std::fmt::{self, Display};
use vmrace_sim::value;

/// Odd from the start of a marking until one has completed.
#[value(display)]
#[derive(Copy, PartialOrd, Ord)]
pub struct Epoch(u32);

impl Epoch {
    /// The stamp of something that was never seen in use.
    pub const NEVER: Self = Self(0);
    /// The epoch before any marking.
    pub const FIRST: Self = Self(2);

    /// Whether a marking has started and none has completed since.
    pub fn is_marking(self) -> bool {
        self.0 % 2 == 1
    }

    /// The one after it.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// `is_maybe_on_stack`: whether this stamp is as recent as the last completed marking.
    pub fn is_maybe_on_stack(self, now: Self) -> bool {
        let last_completed = now.0 - if now.is_marking() { 2 } else { 1 };
        self.0 >= last_completed
    }
}

impl Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::NEVER { f.write_str("no epoch") } else { write!(f, "epoch {}", self.0) }
    }
}
