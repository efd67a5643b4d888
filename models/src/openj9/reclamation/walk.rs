//! What a revision of the reclamation walk can see and do.

use vmrace_sim::{IdSet, Tx, Witness, note};

use crate::openj9::roster::{ContinuationId, StackId, VmThreadId};
use crate::openj9::vm::Vm;

/// The VM as the JIT sees it while the world is stopped.
///
/// It offers the enumerations that OpenJ9 has had, and no list of all stacks: whether they add up
/// to one is the question.
pub struct Walk<'a> {
    pub(super) vm: &'a Vm,
    pub(super) tx: &'a mut Tx,
}

impl<'a> Walk<'a> {
    /// Upstream returns at once if `methodsToDelete` is empty.
    pub(super) fn if_needed(vm: &'a Vm, tx: &'a mut Tx) -> Option<Self> {
        vm.code.has_faint_bodies(tx).then_some(Self { vm, tx })
    }

    /// The ring of `J9VMThread`s.
    pub fn threads(&self) -> Vec<VmThreadId> {
        self.vm.roster.vm_threads().collect()
    }

    /// What `thread` has mounted. That continuation holds the thread's own frames.
    pub fn current_continuation(&self, thread: VmThreadId) -> Option<ContinuationId> {
        self.tx.get(self.vm.continuations.current.at(thread))
    }

    /// The continuations on `liveVirtualThreadList`, which a virtual thread joins at the end of its
    /// first mount and leaves at the start of its last unmount. It is empty unless the revision
    /// [asks for it](super::ReclamationWalk::needs_live_list).
    pub fn live_virtual_threads(&mut self) -> Vec<ContinuationId> {
        self.vm.continuations.lists.live_virtual_threads(self.tx)
    }

    /// The continuations on the collector's lists, without those still in a thread's buffer.
    pub fn listed_continuations(&mut self) -> Vec<ContinuationId> {
        self.vm.continuations.lists.listed(self.tx)
    }

    /// Moves the continuations in all threads' buffers to the collector's lists.
    pub fn flush_buffers(&mut self) {
        self.vm.continuations.lists.flush_buffers(self.tx);
    }

    /// Whether `continuation` has started and not finished.
    pub fn is_active(&self, continuation: ContinuationId) -> bool {
        (self.vm.continuations.state(self.tx, continuation)).is_active()
    }

    /// Keeps the faint bodies that have a frame on the stack which `thread` is running on.
    pub fn walk_thread(&mut self, thread: VmThreadId) {
        let stack = self.tx.get(self.vm.stacks.running.at(thread));
        self.walk_stack(stack, self.vm.reclaimer.kept_for_thread);
    }

    /// Keeps the faint bodies that have a frame on the stack in `continuation`, if it holds one.
    pub fn walk_continuation(&mut self, continuation: ContinuationId) {
        let vm = self.vm;
        if let Some(stack) = vm.continuations.saved_stack(self.tx, continuation) {
            let is_own = stack == StackId::of(vm.roster.thread_of(continuation));
            let witness = match is_own {
                true => vm.reclaimer.kept_for_parked_thread,
                false => vm.reclaimer.kept_for_carrier,
            };
            self.walk_stack(stack, witness);
        }
    }

    /// Frees every faint body that no walk has kept since the last call of this.
    pub fn reclaim(&mut self) {
        let (vm, tx) = (self.vm, &mut *self.tx);
        let still_live = tx.replace(vm.reclaimer.still_live, IdSet::new());
        for body in tx.get(vm.code.faint).iter() {
            if !still_live.contains(body) {
                vm.code.release(tx, body);
                tx.reach(vm.reclaimer.body_reclaimed);
            }
        }
    }

    /// `jitReleaseCodeStackWalkFrame` on each frame.
    fn walk_stack(&mut self, stack: StackId, kept: Witness) {
        let (vm, tx) = (self.vm, &mut *self.tx);
        let frames = tx.get(vm.stacks.frames.at(stack));
        tx.count(vm.stacks.frames_visited, frames.len());
        for frame in frames {
            if let Some(body) = frame.body
                && tx.peek(vm.code.faint).contains(body)
            {
                tx.reach(kept);
                if !tx.peek(vm.reclaimer.still_live).contains(body) {
                    note!(tx, "keeps the faint body of {frame} for {stack}");
                    tx.insert(vm.reclaimer.still_live, body);
                }
            }
        }
    }
}
