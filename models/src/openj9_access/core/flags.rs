//! A thread's `publicFlags`.

use std::collections::BTreeSet;

use vmrace_sim::{Actor, Cell, Step, StepResult, Tx, View, readable, say, value};

use crate::workload::ThreadId;

/// One `J9_PUBLIC_FLAGS_` bit.
#[value]
#[derive(Copy, PartialOrd, Ord)]
pub enum Flag {
    /// It may touch the heap and its stack, unless it is in native code.
    VmAccess,
    /// Another thread has asked for exclusive access.
    HaltExclusive,
    /// The requester of exclusive access expects no response from it.
    NotCountedByExclusive,
    /// It waits for exclusive access to be handed over.
    QueuedForExclusive,
    /// It is to halt at its next safe point.
    RequestSafePoint,
    /// It has done so, or was found at one.
    HaltedAtSafePoint,
    /// The requester of a safe point expects no response from it.
    NotCountedBySafePoint,
    /// Giving up VM access here is no response to a request for a safe point.
    NotAtSafePoint,
    /// It was the request for exclusive access that set `NotAtSafePoint`.
    ExclusiveSetNotSafe,
    /// Another thread wants to walk its stack.
    HaltInspection,
}

use Flag::{HaltExclusive, HaltInspection, HaltedAtSafePoint, RequestSafePoint};

/// `HALT_THREAD_ANY`: the flags that block an acquisition.
pub const HALT_ANY: &[Flag] = &[HaltExclusive, HaltedAtSafePoint, HaltInspection];

/// `RELEASE_ACCESS_REQUIRED_MASK`: the flags that force a release.
pub const RELEASE_REQUIRED: &[Flag] =
    &[HaltExclusive, HaltedAtSafePoint, HaltInspection, RequestSafePoint];

/// A word of flags that changes only by compare-and-swap, which GCC and Clang make a full fence.
#[derive(Clone, Copy)]
pub struct PublicFlags {
    /// Whose it is.
    pub thread: ThreadId,
    /// The flags that are set.
    pub word: Cell<BTreeSet<Flag>>,
}

impl PublicFlags {
    /// Whether `flag` is set.
    pub fn has(self, view: &View, flag: Flag) -> bool {
        view.peek(self.word).contains(&flag)
    }

    /// Whether any flag of `mask` is.
    pub fn has_any(self, view: &View, mask: &[Flag]) -> bool {
        mask.iter().any(|&flag| self.has(view, flag))
    }

    /// Whether `flag` is, and no other.
    pub fn is_only(self, view: &View, flag: Flag) -> bool {
        view.peek(self.word).iter().eq([&flag])
    }

    /// Sets flags within a step.
    #[track_caller]
    pub fn set(self, tx: &mut Tx, mask: &[Flag]) {
        tx.modify(self.word, |flags| flags.extend(mask));
    }

    /// Clears flags within a step.
    #[track_caller]
    pub fn clear(self, tx: &mut Tx, mask: &[Flag]) {
        tx.modify(self.word, |flags| flags.retain(|flag| !mask.contains(flag)));
    }

    /// A plain load, as a step.
    #[track_caller]
    pub fn test_any<'me>(
        self,
        me: &'me mut Actor,
        mask: &[Flag],
    ) -> Step<'me, impl Fn(&mut Tx) -> StepResult<bool>> {
        me.unfenced("tests flags", move |tx| {
            let flags = tx.get(self.word);
            say!(tx, "loads publicFlags[{}] = {}", self.thread, readable(&flags));
            Ok(self.has_any(tx, mask))
        })
    }

    /// `setPublicFlags`, as a step.
    #[track_caller]
    pub fn atomic_set(self, me: &mut Actor, mask: &[Flag]) -> impl Future<Output = ()> {
        me.atomic("sets flags", move |tx| {
            say!(tx, "sets {} on {}", readable(mask), self.thread);
            self.set(tx, mask);
            Ok(())
        })
    }

    /// `clearPublicFlags`, as a step.
    #[track_caller]
    pub fn atomic_clear(self, me: &mut Actor, mask: &[Flag]) -> impl Future<Output = ()> {
        me.atomic("clears flags", move |tx| {
            say!(tx, "clears {} on {}", readable(mask), self.thread);
            self.clear(tx, mask);
            Ok(())
        })
    }
}
