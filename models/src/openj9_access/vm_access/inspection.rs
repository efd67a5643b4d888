//! Halting one thread in order to read its stack.

use vmrace_sim::{Actor, Order, Retry, View};

use super::ordinary::cycle_access;
use super::responses::wait_while;
use super::{InspectorWait, Shipped, access};
use crate::openj9_access::core::VmThread;
use crate::openj9_access::core::flags::Flag::{
    self, HaltExclusive, HaltInspection, HaltedAtSafePoint, NotAtSafePoint, QueuedForExclusive,
    VmAccess,
};

/// A queued thread will take VM access whatever other halts it has, so it is not yet still.
const MAY_RUN: &[Flag] = &[VmAccess, QueuedForExclusive];

impl Shipped {
    /// `haltThreadForInspection`.
    pub async fn halt_thread(&self, me: &mut Actor, current: VmThread<'_>, target: VmThread<'_>) {
        me.retry(async |me| self.try_to_halt(me, current, target).await).await;
    }

    /// One round of `haltThreadForInspection`.
    async fn try_to_halt(
        &self,
        me: &mut Actor,
        current: VmThread<'_>,
        target: VmThread<'_>,
    ) -> Retry {
        if self.gc_halts.follow(me).checks_after_gc() {
            current.flags.atomic_set(me, &[NotAtSafePoint]).await;
        }
        target.mutex.enter(me).await;
        me.atomic("asks the thread to halt for inspection", |tx| {
            tx.modify(target.inspection_suspend_count, |count| *count += 1);
            target.flags.set(tx, &[HaltInspection]);
            Ok(())
        })
        .await;
        let may_run = target.flags.test_any(me, MAY_RUN).await;
        target.mutex.exit(me).await;
        if !may_run {
            return Retry::Done(());
        }
        access(current).release(me, current).await;
        me.call(async |me| self.await_halt(me, target).await).await;
        // Two threads that inspect each other would both wait for ever if this honoured inspection.
        let halts = [HaltExclusive, HaltedAtSafePoint];
        access(current).acquire_with_mask(me, current, &halts).await;
        let cancelled = me.unfenced("sees whether it is being inspected itself", |tx| {
            let inspected = current.flags.has(tx, HaltInspection);
            if inspected {
                tx.reach(self.witnesses.inspection_cancelled);
            }
            Ok(inspected)
        });
        if !cancelled.await {
            return Retry::Done(());
        }
        access(current).resume_for_inspection(me, current, target).await;
        Retry::Again
    }

    async fn await_halt(&self, me: &mut Actor, target: VmThread<'_>) {
        target.mutex.enter(me).await;
        self.flush_write_buffers(me).await;
        if self.must_wait_for(me, target).await {
            me.ghost("has to wait for the thread", |tx| {
                tx.reach(self.witnesses.inspector_waits);
                Ok(())
            })
            .await;
            let may_run = |view: &View| target.flags.has_any(view, MAY_RUN);
            wait_while(me, target.mutex, "sees whether the thread may still run", may_run).await;
        }
        target.mutex.exit(me).await;
    }

    /// `mustWaitForVMAccessRelease`.
    async fn must_wait_for(&self, me: &mut Actor, target: VmThread<'_>) -> bool {
        let running: &[Flag] = match self.inspector_wait.follow(me) {
            InspectorWait::IfRunning => &[VmAccess],
            InspectorWait::ProposedIfQueued => MAY_RUN,
        };
        // It stands between a `readWriteBarrier` and a `readBarrier`.
        let is_running = target.flags.test_any(me, running).ordered(Order::Full);
        is_running.await && !self.is_in_native(me, target).await
    }

    /// `resumeThreadForInspection`.
    pub async fn resume_thread(&self, me: &mut Actor, current: VmThread<'_>, target: VmThread<'_>) {
        if self.gc_halts.follow(me).checks_after_gc() {
            current.flags.atomic_clear(me, &[NotAtSafePoint]).await;
        }
        me.atomic("resumes the thread", |tx| {
            target.mutex.lock(tx)?;
            let inspectors = tx.get(target.inspection_suspend_count).saturating_sub(1);
            tx.set(target.inspection_suspend_count, inspectors);
            if inspectors == 0 {
                target.flags.clear(tx, &[HaltInspection]);
                target.mutex.wake_all(tx);
            }
            target.mutex.unlock(tx);
            Ok(())
        })
        .fair()
        .await;
        if current.flags.test_any(me, &[HaltInspection]).await {
            cycle_access(me, current).await;
        }
    }
}
