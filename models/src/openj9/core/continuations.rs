//! Continuations: the heap object with its state word, and the native structure that holds a stack.

use super::{
    ContinuationId, Core, Lists, NO_FREED_CONTINUATION, NativeId, OpenJ9, StackId, State,
    VmThreadId,
};
use crate::kernel::Plan;
use vmrace_sim::sync::Monitors;
use vmrace_sim::{Cell, Cells, ModelBuilder, StepResult, Tx, View, Witness, ensure, note, value};

/// The contents of a `J9VMContinuation`.
#[value]
#[derive(Copy)]
pub struct Native {
    /// Ghost truth, by which a use after recycling is told from a valid one.
    pub owner: ContinuationId,
    /// The continuation's own stack while it is unmounted, and its carrier's while it is mounted.
    pub stack: StackId,
}

/// What carriers and collectors share of each continuation.
pub struct Continuations {
    /// The state words.
    pub states: Cells<ContinuationId, State>,
    /// Set from the first mount to the last unmount.
    pub vm_refs: Cells<ContinuationId, Option<NativeId>>,
    /// Null while the structure is free.
    pub natives: Cells<NativeId, Option<Native>>,
    /// One freed structure that awaits reuse.
    cache: Cell<Option<NativeId>>,
    /// `J9VMThread.currentContinuation`.
    pub current: Cells<VmThreadId, Option<ContinuationId>>,
    /// What a mounter waits on for a scan to end.
    pub public_flags_mutexes: Monitors<VmThreadId>,
    /// How the VM enumerates continuations.
    pub lists: Lists,
    /// Ghost truth: how many concurrent walks are on each stack.
    pub walkers: Cells<StackId, u8>,
    no_freed_continuation: vmrace_sim::Property,
    recycled: Witness,
}

impl Continuations {
    pub(super) fn new(plan: &mut Plan<OpenJ9>) -> Self {
        let (no_freed_continuation, model) =
            (plan.property(NO_FREED_CONTINUATION), &mut *plan.model);
        Self {
            states: model.cells("state", |_| State::NEW),
            vm_refs: model.cells("vmRef", |_| None),
            natives: model.cells("contents", |_| None),
            cache: model.cell("continuation cache", None),
            current: model.cells("currentContinuation", |_| None),
            public_flags_mutexes: Monitors::new(model, "publicFlagsMutex"),
            lists: Lists::new(model),
            walkers: model.ghost_cells("concurrent walks of", |_| 0),
            no_freed_continuation,
            recycled: model.witness("continuation-recycled"),
        }
    }

    /// The state word of `continuation`.
    pub fn state(&self, view: &View, continuation: ContinuationId) -> State {
        view.get(self.states.at(continuation))
    }

    /// The stack in the native structure of `continuation`, if it has one.
    pub fn saved_stack(&self, view: &View, continuation: ContinuationId) -> Option<StackId> {
        let native = view.get(self.vm_refs.at(continuation))?;
        Some(view.get(self.natives.at(native))?.stack)
    }

    /// `needScanStacksForContinuationObject` in a pause.
    pub fn stack_to_scan(&self, view: &View, continuation: ContinuationId) -> Option<StackId> {
        self.state(view, continuation).needs_scan().then(|| self.saved_stack(view, continuation))?
    }

    /// An access to the native structure of `continuation`, through a pointer loaded earlier.
    pub fn touch(&self, tx: &Tx, continuation: ContinuationId, native: NativeId) -> StepResult {
        let owner = tx.truth(|view| view.get(self.natives.at(native))).map(|it| it.owner);
        ensure!(
            tx,
            self.no_freed_continuation,
            owner == Some(continuation),
            "a scan of {continuation} touches {native} after it was freed"
        );
        Ok(())
    }

    /// `createContinuation`.
    pub fn create_native(&self, tx: &mut Tx, owner: ContinuationId, stack: StackId) {
        let cached = tx.get(self.cache);
        if let Some(native) = cached {
            note!(tx, "takes {native} from the cache for {owner}");
            tx.reach(self.recycled);
            tx.set(self.cache, None);
        }
        let native = cached.unwrap_or(NativeId::fresh_for(owner));
        tx.set(self.natives.at(native), Some(Native { owner, stack }));
        tx.set(self.vm_refs.at(owner), Some(native));
    }

    /// `freeContinuation`. Answers what it has freed.
    pub fn free_native(&self, tx: &mut Tx, continuation: ContinuationId) -> Option<NativeId> {
        let native = tx.replace(self.vm_refs.at(continuation), None)?;
        tx.set(self.natives.at(native), None);
        Some(native)
    }

    /// `recycleContinuation`: keeps a freed structure for the next continuation, if there is room.
    pub fn recycle(&self, tx: &mut Tx, native: NativeId) {
        tx.modify(self.cache, |slot| *slot.get_or_insert(native));
    }
}

impl Core {
    /// `swapFieldsWithContinuation`: the same exchange mounts and unmounts.
    pub fn swap_stacks(&self, tx: &mut Tx, carrier: VmThreadId, continuation: ContinuationId) {
        let Continuations { vm_refs, natives, .. } = self.continuations;
        if let Some(id) = tx.get(vm_refs.at(continuation))
            && let Some(native) = tx.get(natives.at(id))
        {
            let stack = tx.replace(self.stacks.running.at(carrier), native.stack);
            tx.set(natives.at(id), Some(Native { stack, ..native }));
        }
    }
}

/// What an inspector reads. Transitions keep it up only while
/// [`Window::MOUNT`](crate::kernel::Window::MOUNT) is open.
#[derive(Clone, Copy)]
pub struct VirtualThreads {
    /// `inspectorCount` is -1.
    pub is_in_transition: Cells<ContinuationId, bool>,
    /// `VirtualThread.carrierThread`.
    pub carrier_thread: Cells<ContinuationId, Option<VmThreadId>>,
    /// `J9VMThread.threadObject`, while that is a virtual thread.
    pub thread_object: Cells<VmThreadId, Option<ContinuationId>>,
}

impl VirtualThreads {
    pub(super) fn new(model: &mut ModelBuilder) -> Self {
        Self {
            is_in_transition: model.cells("in transition", |_| false),
            carrier_thread: model.cells("carrierThread", |_| None),
            thread_object: model.cells("threadObject", |_| None),
        }
    }
}
