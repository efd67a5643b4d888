//! The phases of a collection that always run with the world stopped, in their order.

use vmrace_sim::{IdSet, Tx, View, note};

use super::Tracer;
use crate::openj9::continuations::Life;
use crate::openj9::heap::Heap;
use crate::openj9::roster::ContinuationId;
use crate::openj9::vm::Vm;

impl Vm {
    /// Flushes the buffers and detaches the lists that `tracer` covers. Answers whether any list
    /// had an entry.
    pub(super) fn start_list_processing(&self, tx: &mut Tx, tracer: Tracer) -> bool {
        let lists = &self.continuations.lists;
        lists.flush_buffers(tx);
        lists.start_processing(tx, |view, continuation| {
            (self.heap.find(view, Heap::object_of(continuation)))
                .is_some_and(|object| tracer.covers(object.space))
        })
    }

    /// `scanRoots`: each thread's stack, the carrier's stack in what it has mounted, and handles.
    /// An unmounted stack is no root.
    pub(super) fn scan_roots(&self, tx: &mut Tx, tracer: Tracer) {
        for thread in self.roster.vm_threads() {
            self.scan_stack(tx, tracer, tx.get(self.stacks.running.at(thread)));
            if let Some(mounted) = tx.get(self.continuations.current.at(thread)) {
                self.trace_continuation_object(tx, tracer, mounted);
                if let Some(stack) = self.continuations.saved_stack(tx, mounted) {
                    self.scan_stack(tx, tracer, stack);
                }
            }
        }
        self.scan_class_roots(tx, tracer);
    }

    /// The continuations that tracing has yet to reach. The class library holds on to every thread
    /// until it has ended.
    pub(super) fn unreached_continuations(
        &self,
        view: &View,
        tracer: Tracer,
    ) -> IdSet<ContinuationId> {
        let is_unreached = |&continuation: &ContinuationId| {
            self.continuations.state(view, continuation).life != Life::Finished
                && (self.heap.find(view, Heap::object_of(continuation)))
                    .is_some_and(|object| self.survivor(view, tracer, object).is_none())
        };
        self.roster.continuations().filter(is_unreached).collect()
    }

    pub(super) fn remembered_continuations(&self, view: &View) -> IdSet<ContinuationId> {
        (self.gc.remembered).map_or_else(IdSet::new, |remembered| view.get(remembered))
    }

    pub(super) fn scan_continuations(
        &self,
        tx: &mut Tx,
        tracer: Tracer,
        continuations: &IdSet<ContinuationId>,
    ) {
        for continuation in continuations.iter() {
            self.scan_continuation(tx, tracer, continuation);
        }
    }

    /// `scanClearable`, up to the walk that code reclamation adds to it.
    pub(super) fn scan_clearable(&self, tx: &mut Tx, tracer: Tracer, in_one_pause: bool) {
        self.clear_and_unload(tx, tracer, in_one_pause);
        self.continuations.lists.prune(tx, |view, continuation| {
            self.continuations.state(view, continuation).life != Life::Finished
                && self.survives(view, tracer, Heap::object_of(continuation))
        });
    }

    /// Frees what `tracer` covers and has not reached, and clears the marks.
    pub(super) fn sweep(&self, tx: &mut Tx, tracer: Tracer) {
        for object in self.heap.objects(tx) {
            if self.survivor(tx, tracer, object).is_none() {
                note!(tx, "frees {object}");
                tx.reach(self.gc.seen.object_freed);
                tx.set(self.heap.spaces.at(object.object), None);
                self.forget_class_object(tx, object.object);
            } else if tracer == Tracer::Mark {
                tx.set(self.heap.marks.at(object.object), false);
            }
        }
    }

    /// Forgets the continuations whose stacks no longer refer to the nursery. A mounted one drops
    /// out too, and comes back when it unmounts.
    pub(super) fn prune_remembered_set(&self, tx: &mut Tx) {
        let Some(remembered) = self.gc.remembered else {
            return;
        };
        for continuation in tx.get(remembered).iter() {
            if !self.refers_to_nursery(tx, continuation) {
                tx.remove(remembered, continuation);
                // `oldToOldReferenceCreated`: the marker has not seen what was just tenured.
                self.dirty_card(tx, continuation);
            }
        }
    }

    fn refers_to_nursery(&self, view: &View, continuation: ContinuationId) -> bool {
        self.stack_to_scan(view, continuation).is_some_and(|stack| {
            (view.peek(self.stacks.frames.at(stack)).iter())
                .any(|frame| frame.local.is_some_and(|slot| slot.space.is_young()))
        })
    }
}
