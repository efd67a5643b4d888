//! FollowReferences in JDK 25.

use super::{HeapWalk, Walk, walk_at_safepoint};
use crate::hotspot::escape_barrier::EscapeBarrier;
use crate::hotspot::transitions::Transitions;
use crate::hotspot::{Running, Vm};
use crate::kernel::slot;
use crate::workload::ThreadId;
use vmrace_sim::{Actor, Tx, note};

pub struct Today;

#[slot]
impl HeapWalk for Today {
    async fn follow_references(&self, me: &mut Actor, on: Running<'_>) {
        let (transitions, barrier) =
            (on.vm.get::<dyn Transitions>(), on.vm.get::<dyn EscapeBarrier>());
        transitions.disable_all(me, on).await;
        barrier.raise(me).await;
        walk_at_safepoint(me, on).await;
        barrier.lower(me).await;
        transitions.enable_all(me, on).await;
    }

    /// Splits the stack at `enterSpecial`. Above it, the frames go on into the chunks.
    fn collect_stack_refs(&self, tx: &mut Tx, vm: &Vm, walk: &mut Walk, java_thread: ThreadId) {
        if let Some(entered) = tx.get(vm.stacks.entered.at(java_thread)) {
            let current = vm.get::<dyn Transitions>().current_thread(tx, java_thread);
            let owner = current.unwrap_or(java_thread);
            walk.report_other_root(tx, owner);
            current.into_iter().for_each(|thread| walk.push_virtual_thread(thread));
            let frames: Vec<_> = vm.logical_stack(tx, entered).cloned().collect();
            walk.report_frames(tx, vm, &frames, owner, 0);
        }
        note!(tx, "THREAD {java_thread}");
        walk.report_frames(tx, vm, &tx.get(vm.stacks.frames.at(java_thread)), java_thread, 0);
    }

    fn collect_virtual_threads(&self, tx: &mut Tx, vm: &Vm, walk: &mut Walk) {
        for &thread in &vm.virtual_threads.all {
            if vm.virtual_threads.is_reachable(tx, thread) {
                walk.push_virtual_thread(thread);
            }
        }
    }

    /// Upstream only asserts that a thread with frozen frames is not mounted.
    fn collect_vthread_stack_refs(&self, tx: &mut Tx, vm: &Vm, walk: &mut Walk, thread: ThreadId) {
        let frozen: Vec<_> = vm.continuations.frozen(tx, thread).cloned().collect();
        walk.report_frames(tx, vm, &frozen, thread, 0);
    }
}
