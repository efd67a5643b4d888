//! Continuations: the heap object with its state word, the native structure that holds a stack,
//! and the exchange of stacks by which a carrier mounts and unmounts one.

mod handshake;
mod lists;
mod state;
mod transitions;

use vmrace_sim::sync::Monitors;
use vmrace_sim::{Cell, Cells, ModelBuilder, Tx, View, Witness, note, value};

pub use self::handshake::{ScanClaim, ScanHandshake};
pub use self::lists::Lists;
pub use self::state::{Life, Mount, ScanBit, State};
use super::Collector;
use super::roster::{ContinuationId, NativeId, StackId, VmThreadId};
use super::vm::Vm;
use crate::runtime::Revisions;

/// The contents of a `J9VMContinuation`.
#[value]
#[derive(Copy)]
pub struct Native {
    /// Ghost truth, by which a use after recycling is told from a valid one.
    pub owner: ContinuationId,
    /// The continuation's own stack while it is unmounted, and its carrier's while it is mounted.
    pub stack: StackId,
}

pub struct Continuations {
    pub states: Cells<ContinuationId, State>,
    /// Set from the first mount to the last unmount.
    pub vm_refs: Cells<ContinuationId, Option<NativeId>>,
    natives: Cells<NativeId, Option<Native>>,
    /// One freed structure awaits reuse. Only a concurrent collector can hold a pointer to it, so
    /// without one there is no cache, and no states that differ only in such addresses.
    cache: Option<Cell<Option<NativeId>>>,
    pub current: Cells<VmThreadId, Option<ContinuationId>>,
    pub public_flags_mutexes: Monitors<VmThreadId>,
    pub lists: Lists,
    pub handshake: ScanHandshake,
    pub claim: ScanClaim,
    recycled: Witness,
    mount_waited: Witness,
}

impl Continuations {
    pub fn new(revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        let collector: Collector = revisions.get();
        let is_concurrent = collector.is_concurrent() && collector != Collector::Gencon;
        Self {
            states: model.cells("state", |_| State::NEW),
            vm_refs: model.cells("vmRef", |_| None),
            natives: model.cells("contents", |_| None),
            cache: is_concurrent.then(|| model.cell("continuation cache", None)),
            current: model.cells("currentContinuation", |_| None),
            public_flags_mutexes: Monitors::new(model, "publicFlagsMutex"),
            lists: Lists::new(model),
            handshake: revisions.get(),
            claim: revisions.get(),
            recycled: model.witness("continuation-recycled"),
            mount_waited: model.witness("mount-waited-for-scan"),
        }
    }

    pub fn state(&self, view: &View, continuation: ContinuationId) -> State {
        view.get(self.states.at(continuation))
    }

    /// The stack in the native structure of `continuation`, if it has one.
    pub fn saved_stack(&self, view: &View, continuation: ContinuationId) -> Option<StackId> {
        let native = view.get(self.vm_refs.at(continuation))?;
        Some(view.get(self.natives.at(native))?.stack)
    }

    /// Whose memory `native` is now, unless it is free.
    pub fn owner_of(&self, view: &View, native: NativeId) -> Option<ContinuationId> {
        Some(view.get(self.natives.at(native))?.owner)
    }

    /// `createContinuation`.
    fn create_native(&self, tx: &mut Tx, owner: ContinuationId, stack: StackId) {
        let cached = self.cache.and_then(|cache| tx.replace(cache, None));
        if let Some(native) = cached {
            note!(tx, "takes {native} from the cache for {owner}");
            tx.reach(self.recycled);
        }
        let native = cached.unwrap_or(NativeId::fresh_for(owner));
        tx.set(self.natives.at(native), Some(Native { owner, stack }));
        tx.set(self.vm_refs.at(owner), Some(native));
    }

    /// `freeContinuation`.
    fn free_native(&self, tx: &mut Tx, continuation: ContinuationId) {
        let Some(native) = tx.replace(self.vm_refs.at(continuation), None) else {
            return;
        };
        tx.set(self.natives.at(native), None);
        if let Some(cache) = self.cache {
            tx.modify(cache, |slot| *slot.get_or_insert(native));
        }
    }
}

impl Vm {
    /// `swapFieldsWithContinuation`: the same exchange mounts and unmounts.
    fn swap_stacks(&self, tx: &mut Tx, carrier: VmThreadId, continuation: ContinuationId) {
        let Continuations { vm_refs, natives, .. } = self.continuations;
        if let Some(id) = tx.get(vm_refs.at(continuation))
            && let Some(native) = tx.get(natives.at(id))
        {
            let stack = tx.replace(self.stacks.running.at(carrier), native.stack);
            tx.set(natives.at(id), Some(Native { stack, ..native }));
        }
    }
}
