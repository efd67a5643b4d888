//! The keys of a HotSpot scenario's `[protocols]` table. Today's revisions are those of JDK 25.

use crate::protocol;
use crate::runtime::{Protocol, Revision};

protocol! {
    /// The garbage collector.
    pub enum Collector for "collector", default G1 {
        /// `gc global` is one pause. Code is unloaded in the pause that ends marking.
        G1 = "g1",
        /// `gc global` is a concurrent cycle, which also unloads code concurrently.
        Zgc = "zgc",
        /// Like ZGC, and it then evacuates objects concurrently, forwarding them in their headers.
        Shenandoah = "shenandoah",
    }
}

protocol! {
    /// How G1 opens and closes the code cache's marking cycle.
    pub enum CodeEpochs for "code_epochs", today AlwaysArm {
        /// Entry barriers are armed only if the epoch advances, as before JDK-8300915.
        ArmWithEpoch = "arm-with-epoch",
        /// Every concurrent marking arms them (JDK-8300915).
        AlwaysArm = "pr-12194",
        /// The epoch also closes before unloading, not after it (JDK-8387742, later than JDK 25).
        CloseBeforeUnloading = "pr-31778",
        /// An undone marking closes the epoch, as if it had seen every frame.
        CloseOnUndo = "invented-close-on-undo",
    }
}

protocol! {
    /// How ZGC and Shenandoah keep threads out of the code that they unload concurrently.
    pub enum Unloading for "unloading", today Guarded {
        /// The entry barrier refuses condemned code, and a handshake precedes the purge.
        Guarded = "unlink-handshake-purge",
        /// The entry barrier admits condemned code.
        NoRefusal = "invented-no-refusal",
        /// The purge follows the unlink at once.
        NoHandshake = "invented-no-handshake",
    }
}

protocol! {
    /// How frozen frames and the collector keep track of each other.
    pub enum StackChunks for "stack_chunks", today GcMode {
        /// A chunk that a collector has seen is thawed with barriers, and never frozen into again.
        GcMode = "gc-mode",
        /// The marker visits the references of frozen frames, but not their code.
        UnvisitedCode = "invented-unvisited-code",
        /// Frames leave a chunk in GC mode without barriers.
        NoThawBarriers = "invented-no-thaw-barriers",
        /// Frames are frozen into a chunk in GC mode.
        ReuseInGcMode = "invented-reuse-in-gc-mode",
    }
}

protocol! {
    /// What a redefinition does about the compiled code of the methods that it replaces.
    pub enum OldCode for "old_code", today NotEntrant {
        /// It makes it not entrant.
        NotEntrant = "not-entrant",
        /// It lets calls go on entering it.
        LeftInUse = "invented-left-in-use",
    }
}

protocol! {
    /// What keeps a redefined class's previous versions allocated.
    pub enum OnStackMarks for "on_stack_marks", today AllNmethods {
        /// Condemned nmethods do not, as before JDK-8278239.
        SkipUnloading = "skip-unloading",
        /// Thread stacks, method handles, pool stamps and every nmethod do (JDK-8278239).
        AllNmethods = "pr-6900",
        /// The epoch stamps of constant pools do not.
        NoPoolStamps = "invented-no-pool-stamps",
    }
}

protocol! {
    /// How the ResolvedMethodTable keeps method handles on current methods.
    pub enum ResolvedMethods for "resolved_methods", today Adjusted {
        /// Redefinition adjusts the table, and a new entry is checked after its allocation.
        Adjusted = "adjusted",
        /// Redefinition leaves the table alone.
        NoAdjustment = "invented-no-adjustment",
        /// A new entry gets the method that was looked up before its allocation.
        NoRecheck = "invented-no-recheck",
    }
}

protocol! {
    /// How JVMTI FollowReferences treats virtual threads.
    pub enum FollowReferences for "follow_references", today DisablerFirst {
        /// It walks the physical stacks of platform threads only, as in JDK 20.
        PlatformStacks = "platform-stacks",
        /// It splits carriers' stacks and opens chunks. It disables transitions after it has raised
        /// the escape barrier (JDK-8299414).
        BarrierFirst = "pr-13254",
        /// It disables transitions first (JDK-8308978).
        DisablerFirst = "pr-14233",
        /// It also leaves a mounted thread's chunks alone when it visits the thread's object.
        SkipMounted = "proposed-skip-mounted",
        /// Every virtual thread is a root, which the review of JDK-8299414 turned down.
        AllRoots = "invented-all-roots",
    }
}

protocol! {
    /// Where a heap walk notes the objects that it has visited.
    pub enum VisitedMarks for "visited_marks", today Bitset {
        /// In their headers, saving those that are locked or hashed, as in JDK 17.
        Headers = "headers",
        /// In a bitset of its own (JDK-8283710).
        Bitset = "pr-7964",
        /// In their headers, saving none.
        UnsavedHeaders = "invented-unsaved-headers",
    }
}

protocol! {
    /// The layout of object headers.
    pub enum HeaderLayout for "object_headers", default Standard {
        /// The class pointer has a word of its own.
        Standard = "standard",
        /// The class pointer is in the mark word (`-XX:+UseCompactObjectHeaders`).
        Compact = "compact",
    }
}

protocol! {
    /// How Shenandoah's heap iteration gets from an object to its current copy.
    pub enum Forwarding for "forwarding", today NullChecked {
        /// It follows a marked header, unless the address in it is null.
        NullChecked = "null-checked",
        /// It follows every marked header.
        NoNullCheck = "invented-no-null-check",
        /// It yields old copies.
        Unresolved = "invented-unresolved",
    }
}

protocol! {
    /// Whether the JDK keeps every live virtual thread reachable (`jdk.trackAllThreads`).
    pub enum ThreadTracking for "thread_tracking", default All {
        /// It does not, as in JDK 20: one that has parked for good is garbage.
        Off = "off",
        /// It does.
        All = "all",
    }
}

protocol! {
    /// The fences between a carrier that starts a mount transition and a thread that disables them.
    pub enum TransitionFences for "transitions", today Both {
        /// Each stores its own flag, runs a fence, and loads the other's.
        Both = "fenced",
        /// The carrier has no fence.
        NoCarrierFence = "invented-no-carrier-fence",
        /// The disabler has no fence.
        NoDisablerFence = "invented-no-disabler-fence",
    }
}

protocol! {
    /// What a handshake's requester does between arming the target's poll and reading its state.
    pub enum HandshakeArming for "handshakes", today Fenced {
        /// Nothing, as before JDK-8325937.
        Unfenced = "unfenced",
        /// A full fence (JDK-8325937).
        Fenced = "pr-21295",
    }
}

pub(super) fn protocols() -> Vec<Protocol> {
    vec![
        Collector::protocol(),
        CodeEpochs::protocol(),
        Unloading::protocol(),
        StackChunks::protocol(),
        OldCode::protocol(),
        OnStackMarks::protocol(),
        ResolvedMethods::protocol(),
        FollowReferences::protocol(),
        VisitedMarks::protocol(),
        HeaderLayout::protocol(),
        Forwarding::protocol(),
        ThreadTracking::protocol(),
        TransitionFences::protocol(),
        HandshakeArming::protocol(),
    ]
}
