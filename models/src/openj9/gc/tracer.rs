//! What a collection does with a slot, a stack and a continuation that it reaches.

use vmrace_sim::{Tx, View, note};

use crate::openj9::heap::{Heap, ObjectId, Reference, Space};
use crate::openj9::roster::{ContinuationId, StackId};
use crate::openj9::vm::Vm;

/// The kind of tracing that is under way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracer {
    /// Copies what it reaches in this half of the nursery. Every survivor is tenured.
    Scavenge(Space),
    /// Marks what it reaches.
    Mark,
    /// Marks old objects only. A concurrent mark leaves the nursery to its final pause.
    MarkOld,
}

impl Tracer {
    /// Whether objects in `space` are this tracer's business.
    pub fn covers(self, space: Space) -> bool {
        match self {
            Self::Scavenge(evacuate) => space == evacuate,
            Self::Mark => true,
            Self::MarkOld => !space.is_young(),
        }
    }
}

impl Vm {
    /// Keeps an object alive, and answers what the slot that refers to it must hold from now on.
    #[must_use]
    pub fn trace(&self, tx: &mut Tx, tracer: Tracer, slot: Reference) -> Reference {
        if !tracer.covers(slot.space) {
            return slot;
        }
        if let Some(known) = self.survivor(tx, tracer, slot) {
            return known;
        }
        // A dangling slot, which only a scenario that does not check for them gets this far with.
        if self.heap.find(tx, slot.object) != Some(slot) {
            return slot;
        }
        tx.count(self.heap.objects_visited, 1);
        if let Tracer::Scavenge(_) = tracer {
            let space = Space::Tenure;
            tx.set(self.heap.spaces.at(slot.object), Some(space));
            tx.reach(self.gc.seen.object_moved);
            return Reference { space, ..slot };
        }
        tx.set(self.heap.marks.at(slot.object), true);
        slot
    }

    /// Where the object of a weak slot is now, unless `tracer` has covered it and not reached it.
    pub fn survivor(&self, view: &View, tracer: Tracer, slot: Reference) -> Option<Reference> {
        match tracer {
            _ if !tracer.covers(slot.space) => Some(slot),
            Tracer::Scavenge(_) => (self.heap.find(view, slot.object)).filter(|&now| now != slot),
            Tracer::Mark | Tracer::MarkOld => {
                (view.get(self.heap.marks.at(slot.object))).then_some(slot)
            }
        }
    }

    pub(super) fn scan_stack(&self, tx: &mut Tx, tracer: Tracer, stack: StackId) {
        let cell = self.stacks.frames.at(stack);
        let mut frames = tx.get(cell);
        tx.count(self.stacks.frames_visited, frames.len());
        for frame in &mut frames {
            self.scan_frame_metadata(tx, tracer, stack, *frame);
            frame.local = frame.local.map(|slot| self.trace(tx, tracer, slot));
        }
        if frames != *tx.peek(cell) {
            tx.set(cell, frames);
        }
    }

    /// Keeps the heap object alive. Whether its stack is scanned is a separate decision.
    pub(super) fn trace_continuation_object(
        &self,
        tx: &mut Tx,
        tracer: Tracer,
        continuation: ContinuationId,
    ) {
        self.trace_object(tx, tracer, Heap::object_of(continuation));
    }

    /// Keeps `object` alive, for a holder whose slot is not modelled and so needs no updating.
    pub fn trace_object(&self, tx: &mut Tx, tracer: Tracer, object: ObjectId) {
        if let Some(slot) = self.heap.find(tx, object) {
            _ = self.trace(tx, tracer, slot);
        }
    }

    pub fn survives(&self, view: &View, tracer: Tracer, object: ObjectId) -> bool {
        (self.heap.find(view, object)).is_some_and(|it| self.survivor(view, tracer, it).is_some())
    }

    /// With the world stopped, there is no need for the handshake.
    pub(super) fn scan_continuation(
        &self,
        tx: &mut Tx,
        tracer: Tracer,
        continuation: ContinuationId,
    ) {
        self.trace_continuation_object(tx, tracer, continuation);
        if let Some(stack) = self.stack_to_scan(tx, continuation) {
            self.scan_stack(tx, tracer, stack);
        } else if self.continuations.state(tx, continuation).is_fully_mounted() {
            note!(tx, "skips the stack in {continuation}, whose state word says it is mounted");
        }
    }

    /// `needScanStacksForContinuationObject` in a pause.
    pub(super) fn stack_to_scan(
        &self,
        view: &View,
        continuation: ContinuationId,
    ) -> Option<StackId> {
        let needs_scan = self.continuations.state(view, continuation).needs_scan();
        needs_scan.then(|| self.continuations.saved_stack(view, continuation))?
    }
}
