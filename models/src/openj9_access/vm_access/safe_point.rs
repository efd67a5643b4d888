//! Safe-point access, which stops threads only where compiled code can cope with redefinition.

use vmrace_sim::{Actor, View, say};

use super::responses::{await_responses, wait_while};
use super::{Shipped, access};
use crate::openj9_access::core::flags::Flag::{
    HaltExclusive, HaltedAtSafePoint, NotAtSafePoint, NotCountedBySafePoint, RequestSafePoint,
    VmAccess,
};
use crate::openj9_access::core::truth::Pause;
use crate::openj9_access::core::{RequestState, VmThread};

impl Shipped {
    /// `acquireSafePointVMAccess`. It returns holding the thread list mutex.
    pub async fn acquire_safe_point_access(&self, me: &mut Actor, current: VmThread<'_>) {
        // Exclusive requests under the safe point then merely nest.
        set_exclusive_count(me, current, 1).await;
        access(current).release(me, current).await;
        self.become_requester(me, current).await;
        me.call(async |me| {
            let expected = me.call(async |me| self.ask_all_to_stop(me, current).await);
            let expected = expected.await;
            current.vm.exclusive_mutex.enter(me).await;
            await_responses(me, current.vm, current.vm.safe_point, expected).await;
            current.vm.exclusive_mutex.exit(me).await;
        })
        .await;
        // Upstream looks at the count again here, but only Metronome's collector can raise it.
        let halts = [HaltExclusive];
        access(current).acquire_with_mask(me, current, &halts).await;
        self.declare_reached(me, current).await;
        let own_halt = [HaltedAtSafePoint, NotCountedBySafePoint];
        current.flags.atomic_clear(me, &own_halt).await;
        current.vm.thread_list_mutex.enter(me).await;
        current.vm.truth.begin_pause(me, current.id, Pause::SafePoint).await;
    }

    /// `releaseSafePointVMAccess`. The thread keeps ordinary access.
    pub async fn release_safe_point_access(&self, me: &mut Actor, current: VmThread<'_>) {
        current.vm.truth.end_pause(me).await;
        for thread in current.ring() {
            me.atomic("lets a thread leave its safe point", |tx| {
                thread.mutex.lock(tx)?;
                let halt = [HaltedAtSafePoint, NotCountedBySafePoint];
                thread.flags.clear(tx, &halt);
                thread.mutex.wake_all(tx);
                thread.mutex.unlock(tx);
                Ok(())
            })
            .fair()
            .await;
        }
        set_exclusive_count(me, current, 0).await;
        me.atomic("ends the safe point", |tx| {
            current.vm.exclusive_mutex.lock(tx)?;
            tx.set(current.vm.safe_point.state, RequestState::None);
            current.vm.exclusive_mutex.wake_all(tx);
            current.vm.exclusive_mutex.unlock(tx);
            Ok(())
        })
        .fair()
        .await;
        current.vm.thread_list_mutex.exit(me).await;
    }

    /// There is no queue: whoever first sees no request pending is next.
    async fn become_requester(&self, me: &mut Actor, current: VmThread<'_>) {
        current.vm.exclusive_mutex.enter(me).await;
        let taken = |view: &View| view.get(current.vm.safe_point.state) != RequestState::None;
        wait_while(me, current.vm.exclusive_mutex, "sees whether a safe point is taken", taken)
            .await;
        me.atomic("becomes the requester of a safe point", |tx| {
            tx.set(current.vm.safe_point.state, RequestState::Pending);
            tx.set(current.vm.safe_point.responses, 0);
            current.vm.exclusive_mutex.unlock(tx);
            Ok(())
        })
        .await;
    }

    /// Posts the request to every thread, itself included, and answers how many have to respond.
    async fn ask_all_to_stop(&self, me: &mut Actor, current: VmThread<'_>) -> i32 {
        current.vm.thread_list_mutex.enter(me).await;
        if self.is_two_pass(me) {
            let request = [RequestSafePoint, NotCountedBySafePoint];
            let threads = current.ring();
            self.post_halts(me, threads, &request).await;
        }
        let mut expected = 0;
        for thread in current.ring() {
            thread.mutex.enter(me).await;
            let counted = me.call(async |me| self.count_or_halt(me, thread).await);
            expected += i32::from(counted.await);
            thread.mutex.exit(me).await;
        }
        current.vm.thread_list_mutex.exit(me).await;
        expected
    }

    /// Counts a thread that has yet to reach a safe point, and halts one that is at one.
    async fn count_or_halt(&self, me: &mut Actor, thread: VmThread<'_>) -> bool {
        let (flags, uncounted) = (thread.flags, [NotCountedBySafePoint]);
        if !self.is_two_pass(me) {
            flags.atomic_set(me, &[RequestSafePoint]).await;
        }
        if self.is_in_native(me, thread).await {
            if !self.is_two_pass(me) {
                flags.atomic_set(me, &uncounted).await;
            }
        } else if flags.test_any(me, &[VmAccess, NotAtSafePoint]).await {
            if self.is_two_pass(me) {
                flags.atomic_clear(me, &uncounted).await;
            }
            return true;
        } else if self.is_two_pass(me) {
            flags.atomic_set(me, &uncounted).await;
        }
        me.atomic("marks the thread as halted at a safe point", |tx| {
            say!(tx, "marks {} as halted at a safe point", thread.id);
            flags.set(tx, &[HaltedAtSafePoint]);
            Ok(())
        })
        .await;
        me.atomic("withdraws its request to the thread", |tx| {
            flags.clear(tx, &[RequestSafePoint]);
            thread.mutex.wake_all(tx);
            Ok(())
        })
        .await;
        false
    }

    async fn declare_reached(&self, me: &mut Actor, current: VmThread<'_>) {
        me.atomic("declares the safe point reached", |tx| {
            current.vm.exclusive_mutex.lock(tx)?;
            tx.set(current.vm.safe_point.state, RequestState::Exclusive);
            current.vm.exclusive_mutex.unlock(tx);
            Ok(())
        })
        .fair()
        .await;
    }
}

async fn set_exclusive_count(me: &mut Actor, current: VmThread<'_>, count: u8) {
    me.ghost("sets its exclusiveCount", |tx| {
        tx.set(current.exclusive_count, count);
        Ok(())
    })
    .await;
}
