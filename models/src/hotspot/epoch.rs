//! The code cache's count of marking cycles.
//!
//! Frames of unmounted threads are in the heap, where only a complete marking finds them all. So
//! nothing counts frames: whatever is seen in use gets stamped with the current epoch, and is taken
//! to be on a stack until a whole cycle has gone by without a new stamp.

use vmrace_sim::value;

/// Odd from the start of a marking until one has completed.
#[value]
#[derive(Copy, PartialOrd, Ord)]
pub struct Epoch(u32);

impl Epoch {
    /// The stamp of something that was never seen in use.
    pub const NEVER: Self = Self(0);
    pub const FIRST: Self = Self(2);

    pub fn is_marking(self) -> bool {
        self.0 % 2 == 1
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// `is_maybe_on_stack`: whether this stamp is as recent as the last completed marking.
    pub fn is_maybe_on_stack(self, now: Self) -> bool {
        let last_completed = now.0 - if now.is_marking() { 2 } else { 1 };
        self.0 >= last_completed
    }
}
