//! Two earlier revisions, a proposed repair, and a design that upstream turned down.

use super::{HeapWalk, Walk, walk_at_safepoint};
use crate::hotspot::escape_barrier::EscapeBarrier;
use crate::hotspot::transitions::Transitions;
use crate::hotspot::{Running, Vm};
use crate::kernel::slot;
use crate::workload::ThreadId;
use vmrace_sim::{Actor, Tx, note};

/// JDK 20.
pub struct PlatformStacks(pub Box<dyn HeapWalk>);

#[slot(or = self.0)]
impl HeapWalk for PlatformStacks {
    async fn follow_references(&self, me: &mut Actor, on: Running<'_>) {
        let barrier = on.vm.get::<dyn EscapeBarrier>();
        barrier.raise(me).await;
        walk_at_safepoint(me, on).await;
        barrier.lower(me).await;
    }

    /// One identity and one depth count for all that lies on the stack.
    fn collect_stack_refs(&self, tx: &mut Tx, vm: &Vm, walk: &mut Walk, java_thread: ThreadId) {
        note!(tx, "THREAD {java_thread}");
        let mut depth = 0;
        if let Some(mounted) = tx.get(vm.stacks.entered.at(java_thread)) {
            let thawed = tx.get(vm.stacks.frames.at(mounted));
            walk.report_frames(tx, vm, &thawed, java_thread, 0);
            // `enterSpecial` is a native method, and counts.
            depth = thawed.len() + 1;
        }
        walk.report_frames(tx, vm, &tx.get(vm.stacks.frames.at(java_thread)), java_thread, depth);
    }

    fn collect_vthread_stack_refs(&self, tx: &mut Tx, vm: &Vm, _: &mut Walk, thread: ThreadId) {
        let chunks = vm.continuations.chunks.at(thread);
        tx.omit(|view| {
            let frozen = vm.continuations.frozen(view, thread).take(1);
            frozen.map(|_| (chunks, format!("does not open the chunks of {thread}"))).collect()
        });
    }
}

/// JDK-8299414, before JDK-8308978.
pub struct BarrierFirst(pub Box<dyn HeapWalk>);

#[slot(or = self.0)]
impl HeapWalk for BarrierFirst {
    async fn follow_references(&self, me: &mut Actor, on: Running<'_>) {
        let (transitions, barrier) =
            (on.vm.get::<dyn Transitions>(), on.vm.get::<dyn EscapeBarrier>());
        barrier.raise(me).await;
        transitions.disable_all(me, on).await;
        walk_at_safepoint(me, on).await;
        transitions.enable_all(me, on).await;
        barrier.lower(me).await;
    }
}

/// Proposed.
pub struct SkipMounted(pub Box<dyn HeapWalk>);

#[slot(or = self.0)]
impl HeapWalk for SkipMounted {
    fn collect_vthread_stack_refs(&self, tx: &mut Tx, vm: &Vm, walk: &mut Walk, thread: ThreadId) {
        let carries_it = |&carrier| tx.get(vm.stacks.entered.at(carrier)) == Some(thread);
        if !vm.stacks.java_threads.iter().any(carries_it) {
            self.0.collect_vthread_stack_refs(tx, vm, walk, thread);
        }
    }
}

/// Turned down.
pub struct AllRoots(pub Box<dyn HeapWalk>);

#[slot(or = self.0)]
impl HeapWalk for AllRoots {
    fn collect_virtual_threads(&self, tx: &mut Tx, vm: &Vm, walk: &mut Walk) {
        for &thread in &vm.virtual_threads.all {
            walk.report_other_root(tx, thread);
            walk.push_virtual_thread(thread);
        }
    }
}
