//! What allocation and explicit collection do with VM access.

use vmrace_sim::Actor;

use super::ordinary::cycle_access;
use super::{GcHalts, Shipped, Shortage, access};
use crate::openj9_access::core::VmThread;
use crate::openj9_access::core::flags::Flag::{
    self, HaltExclusive, HaltInspection, NotAtSafePoint, RequestSafePoint, VmAccess,
};
use crate::openj9_access::core::flags::HALT_ANY;

impl Shipped {
    /// `J9AllocateObject`, when the heap is full.
    pub async fn allocate_object(&self, me: &mut Actor, current: VmThread<'_>, shortage: Shortage) {
        let checks = self.gc_halts.follow(me).checks_after_gc();
        me.atomic("starts an allocation", |tx| {
            current.vm.truth.set_allocating(tx, current.id, true);
            if checks {
                current.flags.set(tx, &[NotAtSafePoint]);
            }
            Ok(())
        })
        .await;
        match shortage {
            Shortage::Collects => self.run_collection(me, current).await,
            Shortage::BacksOff => self.back_off(me, current).await,
        }
        if checks {
            self.halt_if_asked(me, current).await;
        }
        me.atomic("finishes the allocation", |tx| {
            current.vm.truth.set_allocating(tx, current.id, false);
            if checks {
                current.flags.clear(tx, &[NotAtSafePoint]);
            }
            Ok(())
        })
        .await;
    }

    /// `j9gc_modron_global_collect_with_overrides`.
    pub async fn collect_explicitly(&self, me: &mut Actor, current: VmThread<'_>) {
        if !self.gc_halts.follow(me).checks_after_gc() {
            return self.run_collection(me, current).await;
        }
        current.flags.atomic_set(me, &[NotAtSafePoint]).await;
        self.run_collection(me, current).await;
        current.flags.atomic_clear(me, &[NotAtSafePoint]).await;
        let skips_check = self.gc_halts.follow(me) == GcHalts::CheckUnlessExclusive
            && current.exclusive_count.load(me).await > 0;
        if !skips_check {
            self.halt_if_asked(me, current).await;
        }
    }

    async fn run_collection(&self, me: &mut Actor, current: VmThread<'_>) {
        access(current).acquire_exclusive(me, current).await;
        me.ghost("collects", |tx| {
            if tx.truth(|view| current.flags.has(view, HaltInspection)) {
                tx.reach(self.witnesses.collects_while_inspected);
            }
            Ok(())
        })
        .await;
        access(current).release_exclusive(me, current).await;
    }

    /// The thread may have been without VM access for a while, and so have been taken for halted.
    async fn halt_if_asked(&self, me: &mut Actor, current: VmThread<'_>) {
        me.call(async |me| {
            if current.flags.test_any(me, HALT_ANY).await {
                cycle_access(me, current).await;
            }
        })
        .await;
    }

    /// `releaseCriticalHeapAccess`, then `reacquireCriticalHeapAccess`.
    async fn back_off(&self, me: &mut Actor, current: VmThread<'_>) {
        let marks_itself = !self.gc_halts.follow(me).checks_after_gc();
        let halts: &[Flag] = match self.gc_halts.follow(me) {
            GcHalts::WaitForAll => HALT_ANY,
            _ => &[HaltExclusive],
        };
        if marks_itself {
            current.flags.atomic_set(me, &[NotAtSafePoint]).await;
        }
        self.release_heap_access(me, current).await;
        access(current).acquire_with_mask(me, current, halts).await;
        if marks_itself {
            current.flags.atomic_clear(me, &[NotAtSafePoint]).await;
        }
    }

    /// `MM_JNICriticalRegion::releaseAccess`. Unlike an ordinary release, it notifies no inspector.
    async fn release_heap_access(&self, me: &mut Actor, current: VmThread<'_>) {
        current.mutex.enter(me).await;
        me.atomic("releases VM access for another thread's collection", |tx| {
            current.flags.clear(tx, &[VmAccess]);
            if current.flags.has(tx, HaltInspection) {
                tx.reach(self.witnesses.backs_off_while_inspected);
            }
            if current.flags.has(tx, RequestSafePoint) {
                tx.reach(self.witnesses.unsafe_release);
            }
            Ok(())
        })
        .await;
        me.atomic("responds to an exclusive request that counted it", |tx| {
            if current.flags.has(tx, HaltExclusive) {
                current.vm.exclusive_mutex.lock(tx)?;
                self.respond_to_exclusive(tx, current);
                current.vm.exclusive_mutex.unlock(tx);
            }
            current.mutex.unlock(tx);
            Ok(())
        })
        .fair()
        .await;
    }
}
