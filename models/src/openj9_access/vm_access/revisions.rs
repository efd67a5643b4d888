//! The builds of VM access, and how it has changed.

use crate::protocol;

protocol! {
    /// What orders a thread's store to `inNative` before its load of its halt flags.
    pub enum NativeBarrier for "native_barrier", default Flush {
        /// Nothing: a flush build whose requesters do not flush. Upstream never had this.
        InventedNone = "invented-none",
        /// A full fence in each native call, as on z/OS and AArch64 macOS. Requesters halt and
        /// count threads in one pass.
        Fence = "fence",
        /// Requesters call `flushProcessWriteBuffers` between a pass that halts threads and one
        /// that counts them, as on x86 Linux.
        Flush = "flush",
        /// No fence in native calls, and one pass, which has no place for the flush. Only
        /// inspectors flush. 64-bit Linux on Z is configured like this since 98818660e3.
        FlushOnePass = "flush-one-pass",
    }
}

protocol! {
    /// What keeps Java code's loads and stores out of a native call, on ARM and POWER.
    pub enum NativeOrdering for "native_ordering", today Unordered {
        /// A write barrier before the call, in a fence build. Nothing after the return.
        Unordered = "unordered",
        /// In every build, the store that sets `inNative` releases, and the loads of the flags
        /// acquire, on the slow path too.
        ProposedAcquireRelease = "proposed-acquire-release",
    }
}

protocol! {
    /// What a thread does when it wants exclusive access while another has asked for it.
    pub enum HandOff for "hand_off", today Queue {
        /// It lets itself be halted and then tries again. Upstream never had this.
        InventedRetry = "invented-retry",
        /// It joins a queue, and the owner hands over without restarting the world.
        Queue = "queue",
    }
}

protocol! {
    /// Which halt requests a thread honours in and after an allocation or a collection.
    pub enum GcHalts for "gc_halts", today CheckUnlessExclusive {
        /// A thread that backed off for another's collection waits out every halt before it goes
        /// on, as until March 2021.
        WaitForAll = "before-pr-12257",
        /// It waits only for exclusive access to end (c7411616c8).
        WaitForExclusive = "pr-12257",
        /// Each path that may collect ends with a halt check, and neither it nor an inspection is
        /// at a safe point (9a795f1218).
        Check = "pr-15227",
        /// An explicit collection skips that check if its caller has exclusive access (784a6bd5bc).
        CheckUnlessExclusive = "pr-15271",
    }
}

protocol! {
    /// Which flags make `internalAcquireVMAccess` take the thread's monitor.
    pub enum FastAcquire for "fast_acquire", today HaltFlags {
        /// The halt flags, which do not include a request for a safe point.
        HaltFlags = "halt-flags",
        /// A request for a safe point too.
        ProposedSafePointRequest = "proposed-safe-point-request",
    }
}

protocol! {
    /// When `haltThreadForInspection` waits for its target after taking its monitor again.
    pub enum InspectorWait for "inspector_wait", today IfRunning {
        /// If the target has VM access and is not in native code.
        IfRunning = "if-running",
        /// Also if it is queued for exclusive access.
        ProposedIfQueued = "proposed-if-queued",
    }
}

impl GcHalts {
    /// Whether PR 15227 is in.
    pub(super) fn checks_after_gc(self) -> bool {
        matches!(self, Self::Check | Self::CheckUnlessExclusive)
    }
}
