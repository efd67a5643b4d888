//! Code-cache reclamation: at the end of a collection, walk the stacks, and free each faint body in
//! which the walk met no frame. Its safety rests on the walk finding every stack.
//!
//! Upstream: `jitReleaseCodeStackWalk` in `runtime/compiler/control/HookedByTheJit.cpp`.

mod added;
mod earlier;
mod incremental;
mod incremental_revised;
mod today;

pub use self::added::AddedWalk;
use self::earlier::Earlier;
use self::incremental::Incremental;
use self::incremental_revised::Revised;
use self::today::Today;
use crate::kernel::{Assembly, Module, Op, Running, Slot, Spec, Vm, slot};
use crate::openj9::core::{ContinuationId, CycleKind, CycleOutcome, OpenJ9, Transition, Walk};
use crate::protocol;
use crate::runtime::Revision;
use crate::runtime::{InputError, Property};
use crate::workload::Collection;
use vmrace_sim::{Actor, Obligation, Piece, StepResult, Tx, say};

protocol! {
    /// Which stacks are walked before faint code is freed.
    pub enum Reclamation for "reclamation", today SkipAfterBackout {
        /// Only the stack that each thread is running on (before 97140bc3f1).
        ThreadsOnly = "threads-only",
        /// Also the continuation of each live virtual thread (c011c9031d, never merged; the first
        /// commit of PR 16374 walked the same stacks).
        LiveList = "pr-16403",
        /// Also each thread's current continuation (30cb4d5947).
        CurrentContinuations = "pr-16374",
        /// Threads and the collector's continuation lists (8ca38354d5).
        CollectorLists = "pr-16884",
        /// The same, after flushing the threads' buffers (7873bf827c).
        FlushedLists = "pr-16855",
        /// The collector walks the lists in its clearable phase, and the JIT only the threads
        /// (b2d8b91a11).
        Split = "pr-17527",
        /// The same, but nothing is freed after a scavenge that backed out (acaa7b4303).
        SkipAfterBackout = "pr-19587",
        /// The clearable phase walks the lists even if they were empty when the cycle began.
        AlwaysWalkLists = "proposed-always-walk-lists",
    }
}

protocol! {
    /// How Metronome walks stacks before it frees faint code.
    pub enum IncrementalWalk for "incremental_walk", today CollectorLists {
        /// The threads, then `liveVirtualThreadList` (8730014406).
        LiveList = "pr-16374",
        /// The threads, then the collector's lists. The note that a yield happened is never
        /// cleared (8208c13d04, 7873bf827c).
        CollectorLists = "pr-16855",
        /// That note is cleared before each pass over the lists.
        ResetYield = "proposed-reset-yield",
        /// After any yield the walk starts again with the threads.
        RevisitThreads = "proposed-revisit-threads",
        /// Also, the buffers are flushed before the flags are cleared.
        FlushBeforeReset = "proposed-flush-before-reset",
        /// `-Xjit:disableIncrementalCCR`: only the cycle-end part of `reclamation` runs.
        Disabled = "disabled",
        /// With that option, the cycle-end part is preceded by a walk of the lists.
        DisabledWalksLists = "proposed-disabled-walks-lists",
    }
}

/// Claimed if some script collects for ever.
pub const FAINT_BODY_RECLAIMED: Property = Property::new(
    "faint-body-reclaimed",
    "If collections go on for ever, a faint body with no frames is eventually reclaimed.",
);

/// One revision of the walk: what it does at each point where a collection calls into the JIT.
/// All are called with the world stopped, and only while some body is faint.
///
/// ```
/// use vmrace_models::openj9::{CycleOutcome, OpenJ9, ReclamationWalk, Walk};
///
/// /// Walks what each thread runs on and what it has mounted, and forgets parked threads.
/// struct MountedOnly;
///
/// impl ReclamationWalk for MountedOnly {
///     fn at_cycle_end(&self, walk: &mut Walk, _: CycleOutcome) {
///         for thread in walk.threads() {
///             walk.walk_thread(thread);
///             if let Some(mounted) = walk.current_continuation(thread) {
///                 walk.walk_continuation(mounted);
///             }
///         }
///         walk.reclaim();
///     }
/// }
///
/// let vm = OpenJ9::default().with_reclamation("mounted-only", "An experiment.", MountedOnly);
/// let catalog = vmrace_models::catalog().with(vm);
/// ```
pub trait ReclamationWalk: Send + Sync {
    /// At the cycle-end event of a scavenge or a global collection.
    fn at_cycle_end(&self, walk: &mut Walk, outcome: CycleOutcome);

    /// In the clearable phase, once the continuation lists are pruned. `lists_had_entries` is what
    /// the collector noted when the cycle began. A scavenge that backs out never gets here.
    fn in_clearable_phase(&self, walk: &mut Walk, lists_had_entries: bool) {
        _ = (walk, lists_had_entries);
    }

    /// After the first pause of a concurrent scavenge, when young continuations are on no list.
    fn after_first_pause(&self, walk: &mut Walk) {
        _ = walk;
    }

    /// Whether mount transitions must keep [`Walk::live_virtual_threads`] up to date.
    fn needs_live_list(&self) -> bool {
        false
    }
}

impl Slot for dyn ReclamationWalk {
    const KEY: &'static str = Reclamation::KEY;
}

/// Metronome's walk, which may let mutators run after each stack.
#[slot("incremental_walk")]
pub trait IncrementalReclamation {
    /// All of it. It begins with the world stopped.
    async fn reclaim(&self, me: &mut Actor, gc: Running<'_, OpenJ9>);

    /// At the cycle-end event. Answers whether an incremental walk is to follow.
    fn start(&self, walk: &mut Walk) -> bool;

    /// Walks the threads, and then the continuations.
    async fn walk_all_stacks(&self, me: &mut Actor, gc: Running<'_, OpenJ9>);

    /// Walks threads until the stacks of all are flagged.
    async fn walk_threads(&self, me: &mut Actor, gc: Running<'_, OpenJ9>);

    /// Walks continuations until none is left or the collector yields. Answers whether it yielded.
    async fn pass_over_continuations(&self, me: &mut Actor, gc: Running<'_, OpenJ9>) -> bool;

    /// The continuations that it can find.
    fn continuations(&self, walk: &mut Walk) -> Vec<ContinuationId>;

    /// Clears the flags that can be reached through a thread or a list.
    fn clear_flags(&self, walk: &mut Walk);

    /// As [`ReclamationWalk::needs_live_list`].
    fn needs_live_list(&self) -> bool;
}

/// The module that provides the [`ReclamationWalk`] and the [`IncrementalReclamation`].
pub struct CodeReclamation;

impl Module<OpenJ9> for CodeReclamation {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        spec.protocol::<Reclamation>().protocol::<IncrementalWalk>().property(FAINT_BODY_RECLAIMED);
        spec.provides::<dyn ReclamationWalk>().provides::<dyn IncrementalReclamation>();
        spec.always().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        vm.provide::<dyn ReclamationWalk>(match vm.revisions.get() {
            Reclamation::SkipAfterBackout => Box::new(Today),
            revision => Box::new(Earlier(revision)),
        });
        let asked = vm.model.revision(Reclamation::KEY);
        let today = Incremental { yielded: vm.model.witness("walk-yielded") };
        let revision = vm.revision();
        vm.provide::<dyn IncrementalReclamation>(match revision.peek() {
            IncrementalWalk::CollectorLists => Box::new(today),
            _ => Box::new(Revised { today, revision, asked }),
        });
        listen_to_collections(vm, asked);
        // Listeners cost every mount time, and today's walks have no use for these.
        if vm.is_replaced::<dyn ReclamationWalk>()
            || vm.is_replaced::<dyn IncrementalReclamation>()
            || vm.get::<dyn ReclamationWalk>().needs_live_list()
            || vm.get::<dyn IncrementalReclamation>().needs_live_list()
        {
            keep_live_list(vm);
        }
        claim_that_faint_bodies_go(vm);
        Ok(())
    }
}

/// Upstream returns at once if `methodsToDelete` is empty.
fn if_faint(
    tx: &mut Tx,
    vm: &Vm<OpenJ9>,
    asked: Piece,
    part: impl FnOnce(&dyn ReclamationWalk, &mut Walk),
) -> StepResult {
    if !vm.code.has_faint_bodies(tx) {
        return Ok(());
    }
    tx.uses(asked);
    Walk::run(tx, vm, |walk| part(vm.get::<dyn ReclamationWalk>(), walk))
}

fn listen_to_collections(vm: &mut Assembly<OpenJ9>, asked: Piece) {
    vm.hooks
        .scavenge_started
        .add(move |tx, vm, ()| if_faint(tx, vm, asked, |it, walk| it.after_first_pause(walk)));
    vm.hooks.lists_pruned.add(move |tx, vm, cycle| match cycle.kind {
        CycleKind::Incremental => Ok(()),
        _ => {
            if_faint(tx, vm, asked, |it, walk| it.in_clearable_phase(walk, cycle.lists_had_entries))
        }
    });
    vm.hooks.cycle_end.add(move |tx, vm, cycle| match cycle.kind {
        CycleKind::Incremental => Ok(()),
        _ => if_faint(tx, vm, asked, |it, walk| it.at_cycle_end(walk, cycle.outcome)),
    });
    vm.hooks.incremental_cycle_end.add(async |me, gc, ()| {
        gc.vm.get::<dyn IncrementalReclamation>().reclaim(me, gc).await;
    });
    vm.hooks.continuation_freed.add(|tx, vm, continuation| {
        incremental::forget_flag(tx, vm, continuation);
        Ok(())
    });
}

/// `JVM_VirtualThreadMountEnd` and `JVM_VirtualThreadUnmountBegin`, for the revisions that walk
/// `liveVirtualThreadList`.
fn keep_live_list(vm: &mut Assembly<OpenJ9>) {
    fn is_kept(vm: &Vm<OpenJ9>, transition: Transition) -> bool {
        transition.is_outermost
            && vm.roster.has_virtual_thread(transition.continuation)
            && (vm.get::<dyn ReclamationWalk>().needs_live_list()
                || vm.gc().is_incremental()
                    && vm.get::<dyn IncrementalReclamation>().needs_live_list())
    }
    vm.hooks.after_mount.add(async |me, on, mount: Transition| {
        if is_kept(on.vm, mount) {
            on.step(me, "ends a first mount", |tx| {
                say!(tx, "adds {} to liveVirtualThreadList", mount.continuation);
                tx.set(on.vm.continuations.lists.is_live.at(mount.continuation), true);
                Ok(())
            })
            .await;
        }
    });
    vm.hooks.before_unmount.add(async |me, on, unmount: Transition| {
        if is_kept(on.vm, unmount) {
            on.step(me, "begins a last unmount", |tx| {
                say!(tx, "takes {} off liveVirtualThreadList", unmount.continuation);
                tx.set(on.vm.continuations.lists.is_live.at(unmount.continuation), false);
                Ok(())
            })
            .await;
        }
    });
}

/// Nothing is owed by a workload that may stop collecting.
fn claim_that_faint_bodies_go(vm: &mut Assembly<OpenJ9>) {
    if !vm.workload.groups().iter().any(|group| group.script.always_repeats(Op::is::<Collection>)) {
        return;
    }
    for body in vm.core.code.addresses() {
        let name = vm.model.name(body);
        let failure = format!("the faint body at {name} has no frames, and is never reclaimed");
        vm.leads_to(FAINT_BODY_RECLAIMED, failure, move |view, vm| {
            let stacks = vm.stacks.frames;
            let mut frames = stacks.ids().flat_map(|stack| view.peek(stacks.at(stack)));
            Obligation::pending_if(
                vm.code.is_superseded(view, body) && !frames.any(|frame| frame.body == Some(body)),
            )
        });
    }
}
