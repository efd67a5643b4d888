//! A thread's `publicFlags`.

use std::collections::BTreeSet;

use vmrace_sim::{Actor, Cell, Tx, View, say, value};

use crate::workload::ThreadId;

/// One `J9_PUBLIC_FLAGS_` bit.
#[value]
#[derive(Copy, PartialOrd, Ord)]
pub(super) enum Flag {
    /// It may touch the heap and its stack, unless it is in native code.
    VmAccess,
    HaltExclusive,
    /// The requester of exclusive access expects no response from it.
    NotCountedByExclusive,
    QueuedForExclusive,
    RequestSafePoint,
    HaltedAtSafePoint,
    NotCountedBySafePoint,
    /// Giving up VM access here is no response to a request for a safe point.
    NotAtSafePoint,
    /// It was the request for exclusive access that set `NotAtSafePoint`.
    ExclusiveSetNotSafe,
    HaltInspection,
}

use Flag::{HaltExclusive, HaltInspection, HaltedAtSafePoint, RequestSafePoint};

/// `HALT_THREAD_ANY`: the flags that block an acquisition.
pub(super) const HALT_ANY: &[Flag] = &[HaltExclusive, HaltedAtSafePoint, HaltInspection];

/// `RELEASE_ACCESS_REQUIRED_MASK`: the flags that force a release.
pub(super) const RELEASE_REQUIRED: &[Flag] =
    &[HaltExclusive, HaltedAtSafePoint, HaltInspection, RequestSafePoint];

/// A word of flags that changes only atomically.
#[derive(Clone, Copy)]
pub(super) struct PublicFlags {
    pub thread: ThreadId,
    pub word: Cell<BTreeSet<Flag>>,
}

impl PublicFlags {
    pub fn has(self, view: &View, flag: Flag) -> bool {
        view.peek(self.word).contains(&flag)
    }

    pub fn has_any(self, view: &View, mask: &[Flag]) -> bool {
        mask.iter().any(|&flag| self.has(view, flag))
    }

    pub fn is_only(self, view: &View, flag: Flag) -> bool {
        view.peek(self.word).iter().eq([&flag])
    }

    #[track_caller]
    pub fn set(self, tx: &mut Tx, mask: &[Flag]) {
        tx.modify(self.word, |flags| flags.extend(mask));
    }

    #[track_caller]
    pub fn clear(self, tx: &mut Tx, mask: &[Flag]) {
        tx.modify(self.word, |flags| flags.retain(|flag| !mask.contains(flag)));
    }

    /// A plain load, as a step.
    #[track_caller]
    pub fn test_any(self, me: &mut Actor, mask: &[Flag]) -> impl Future<Output = bool> {
        me.ghost("tests flags", move |tx| {
            let flags = tx.get(self.word);
            say!(tx, "loads publicFlags[{}] = {flags:?}", self.thread);
            Ok(self.has_any(tx, mask))
        })
    }

    /// `setPublicFlags`, as a step.
    #[track_caller]
    pub fn atomic_set(self, me: &mut Actor, mask: &[Flag]) -> impl Future<Output = ()> {
        me.atomic("sets flags", move |tx| {
            say!(tx, "sets {mask:?} on {}", self.thread);
            self.set(tx, mask);
            Ok(())
        })
    }

    /// `clearPublicFlags`, as a step.
    #[track_caller]
    pub fn atomic_clear(self, me: &mut Actor, mask: &[Flag]) -> impl Future<Output = ()> {
        me.atomic("clears flags", move |tx| {
            say!(tx, "clears {mask:?} on {}", self.thread);
            self.clear(tx, mask);
            Ok(())
        })
    }
}
