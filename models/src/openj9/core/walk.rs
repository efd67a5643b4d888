//! What a walk over the stacks can see and do.

use super::{ContinuationId, Frame, OpenJ9, StackId, VmThreadId};
use crate::kernel::Vm;
use vmrace_sim::{IdSet, StepResult, Tx, View, Witness, note};

/// The VM as the JIT sees it while the world is stopped.
///
/// It offers the enumerations that OpenJ9 has had, and no list of all stacks: whether they add up
/// to one is the question.
pub struct Walk<'a> {
    /// The VM.
    pub vm: &'a Vm<OpenJ9>,
    /// The step that the walk is part of.
    pub tx: &'a mut Tx,
    /// What the listeners of a freed body made of it.
    outcome: StepResult,
}

impl Walk<'_> {
    /// Runs `body` within a step that has stopped the world.
    pub fn run<R>(
        tx: &mut Tx,
        vm: &Vm<OpenJ9>,
        body: impl FnOnce(&mut Walk) -> R,
    ) -> StepResult<R> {
        let mut walk = Walk { vm, tx, outcome: Ok(()) };
        let answer = body(&mut walk);
        walk.outcome.map(|()| answer)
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
    /// first mount and leaves at the start of its last unmount. It is empty unless the revision of
    /// `reclamation` says that it `needs_live_list`.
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
        self.walk_stack(stack, self.vm.code.kept_for_thread);
    }

    /// [Walks](Self::walk_thread) every thread.
    #[track_caller]
    pub fn walk_threads(&mut self) {
        note!(self.tx, "walks the stack that each thread is running on");
        for thread in self.threads() {
            self.walk_thread(thread);
        }
    }

    /// Keeps the faint bodies that have a frame on the stack in `continuation`, if it holds one.
    pub fn walk_continuation(&mut self, continuation: ContinuationId) {
        let vm = self.vm;
        if let Some(stack) = vm.continuations.saved_stack(self.tx, continuation) {
            let witness = match stack == StackId::of(vm.roster.thread_of(continuation)) {
                true => vm.code.kept_for_parked_thread,
                false => vm.code.kept_for_carrier,
            };
            self.walk_stack(stack, witness);
        }
    }

    /// [Walks](Self::walk_continuation) every continuation on the collector's lists.
    #[track_caller]
    pub fn walk_lists(&mut self) {
        let listed = self.listed_continuations();
        note!(self.tx, "walks the continuation lists: {} on them", listed.len());
        for continuation in listed {
            self.walk_continuation(continuation);
        }
    }

    /// Frees every faint body that no walk has kept since the last call of this.
    pub fn reclaim(&mut self) {
        let (vm, tx) = (self.vm, &mut *self.tx);
        let still_live = tx.replace(vm.code.still_live, IdSet::new());
        let mut dead = tx.get(vm.code.faint);
        still_live.iter().for_each(|body| _ = dead.remove(body));
        let since = if vm.gc().is_incremental() { " since its code turned faint" } else { "" };
        let is_lost = |_: &View, frame: &Frame| frame.body.is_some_and(|it| dead.contains(it));
        vm.stacks.omit(tx, is_lost, |stack| format!("has not walked {stack}{since}"));
        for body in dead.iter() {
            tx.reach(vm.code.body_reclaimed);
            if self.outcome.is_ok() {
                self.outcome = vm.free_body(tx, body);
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
                if !tx.peek(vm.code.still_live).contains(body) {
                    note!(tx, "keeps the faint body of {frame} for {stack}");
                    tx.insert(vm.code.still_live, body);
                }
            }
        }
    }
}
