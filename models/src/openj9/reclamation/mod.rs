//! Code-cache reclamation: at the end of a collection, walk the stacks, and free each faint body in
//! which the walk met no frame. Its safety rests on the walk finding every stack.

mod incremental;
mod revisions;
mod walk;

use std::sync::Arc;

use vmrace_sim::{Cell, Cells, IdSet, ModelBuilder, Obligation, Tx, View, Witness};

pub use self::incremental::IncrementalWalk;
pub use self::revisions::Reclamation;
pub use self::walk::Walk;
use super::Collector;
use super::code_cache::CodeAddress;
use super::operations::Op;
use super::properties::FAINT_BODY_RECLAIMED;
use super::roster::StackId;
use super::vm::Vm;
use crate::runtime::Revisions;
use crate::workload::CoreOp;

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

/// How a collection ended.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CycleOutcome {
    /// It went through all its phases.
    Completed,
    /// It was a scavenge that ran out of room. A global collection follows.
    BackedOut,
}

pub struct Reclaimer {
    revision: Arc<dyn ReclamationWalk>,
    incremental: IncrementalWalk,
    pub needs_live_list: bool,
    /// The faint blocks that have `_isStillLive` set.
    still_live: Cell<IdSet<CodeAddress>>,
    /// Bit 0 of `dropFlags`. It is exchanged along with the stack, so it belongs to the stack.
    is_walked: Cells<StackId, bool>,
    body_reclaimed: Witness,
    kept_for_thread: Witness,
    kept_for_parked_thread: Witness,
    kept_for_carrier: Witness,
    walk_yielded: Witness,
}

impl Reclaimer {
    pub fn new(
        revision: Arc<dyn ReclamationWalk>,
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Self {
        let incremental: IncrementalWalk = revisions.get();
        let is_metronome = revisions.get::<Collector>() == Collector::Metronome;
        Self {
            needs_live_list: revision.needs_live_list()
                || is_metronome && incremental == IncrementalWalk::LiveList,
            revision,
            incremental,
            still_live: model.cell("_isStillLive", IdSet::new()),
            is_walked: model.cells("dropFlags", |_| false),
            body_reclaimed: model.witness("body-reclaimed"),
            kept_for_thread: model.witness("body-kept-for-running-frame"),
            kept_for_parked_thread: model.witness("body-kept-for-parked-frame"),
            kept_for_carrier: model.witness("body-kept-for-carrier-frame"),
            walk_yielded: model.witness("walk-yielded"),
        }
    }
}

impl Vm {
    pub fn walk_in_clearable_phase(&self, tx: &mut Tx, lists_had_entries: bool) {
        if let Some(walk) = &mut Walk::if_needed(self, tx) {
            (self.reclaimer.revision).in_clearable_phase(walk, lists_had_entries);
        }
    }

    pub fn reclaim_after_first_pause(&self, tx: &mut Tx) {
        if let Some(walk) = &mut Walk::if_needed(self, tx) {
            self.reclaimer.revision.after_first_pause(walk);
        }
    }

    pub fn reclaim_at_cycle_end(&self, tx: &mut Tx, outcome: CycleOutcome) {
        if let Some(walk) = &mut Walk::if_needed(self, tx) {
            self.reclaimer.revision.at_cycle_end(walk, outcome);
        }
    }

    /// Nothing is owed by a workload that may stop collecting.
    pub fn declare_reclamation_properties(self: &Arc<Self>, model: &mut ModelBuilder) {
        let collects = |op: &Op| matches!(op, Op::Core(CoreOp::Gc(_)));
        if !self.workload.groups().iter().any(|group| group.script.always_repeats(collects)) {
            return;
        }
        for body in self.code.addresses() {
            let (vm, reclaimed) = (Arc::clone(self), model.property(FAINT_BODY_RECLAIMED.name));
            let name = model.name(body);
            let failure = format!("the faint body at {name} has no frames, and is never reclaimed");
            model.leads_to(reclaimed, failure, move |view| {
                Obligation::pending_if(
                    vm.code.is_superseded(view, body) && !vm.has_frame_in(view, body),
                )
            });
        }
    }

    fn has_frame_in(&self, view: &View, body: CodeAddress) -> bool {
        let frames = self.stacks.frames;
        (frames.ids().flat_map(|stack| view.peek(frames.at(stack))))
            .any(|frame| frame.body == Some(body))
    }
}
