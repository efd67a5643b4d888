//! Safe-point access, which stops threads only where compiled code can cope with redefinition.

use vmrace_sim::{Actor, View, say};

use super::flags::Flag::{
    HaltExclusive, HaltedAtSafePoint, NotAtSafePoint, NotCountedBySafePoint, RequestSafePoint,
    VmAccess,
};
use super::truth::Pause;
use super::vm::{RequestState, Vm, VmThread, wait_while};

impl Vm {
    /// `acquireSafePointVMAccess`. It returns holding the thread list mutex.
    pub async fn acquire_safe_point(&self, me: &mut Actor, current: VmThread) {
        // Exclusive requests under the safe point then merely nest.
        set_exclusive_count(me, current, 1).await;
        self.release_access(me, current).await;
        self.become_requester(me).await;
        me.call(async |me| {
            let expected = me.call(async |me| self.ask_all_to_stop(me, current).await);
            let expected = expected.await;
            self.exclusive_mutex.enter(me).await;
            self.await_responses(me, self.safe_point, expected).await;
            self.exclusive_mutex.exit(me).await;
        })
        .await;
        // Upstream looks at the count again here, but only Metronome's collector can raise it.
        let halts = [HaltExclusive];
        self.acquire_access_with_mask(me, current, &halts).await;
        self.declare_reached(me).await;
        let own_halt = [HaltedAtSafePoint, NotCountedBySafePoint];
        current.flags.atomic_clear(me, &own_halt).await;
        self.thread_list_mutex.enter(me).await;
        let truth = &self.truth;
        truth.begin_pause(me, current.id, Pause::SafePoint).await;
    }

    /// `releaseSafePointVMAccess`. The thread keeps ordinary access.
    pub async fn release_safe_point(&self, me: &mut Actor, current: VmThread) {
        self.truth.end_pause(me).await;
        for thread in self.ring.starting_at(current) {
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
            self.exclusive_mutex.lock(tx)?;
            tx.set(self.safe_point.state, RequestState::None);
            self.exclusive_mutex.wake_all(tx);
            self.exclusive_mutex.unlock(tx);
            Ok(())
        })
        .fair()
        .await;
        self.thread_list_mutex.exit(me).await;
    }

    /// There is no queue: whoever first sees no request pending is next.
    async fn become_requester(&self, me: &mut Actor) {
        self.exclusive_mutex.enter(me).await;
        let taken = |view: &View| view.get(self.safe_point.state) != RequestState::None;
        wait_while(me, self.exclusive_mutex, "sees whether a safe point is taken", taken).await;
        me.atomic("becomes the requester of a safe point", |tx| {
            tx.set(self.safe_point.state, RequestState::Pending);
            tx.set(self.safe_point.responses, 0);
            self.exclusive_mutex.unlock(tx);
            Ok(())
        })
        .await;
    }

    /// Posts the request to every thread, itself included, and answers how many have to respond.
    async fn ask_all_to_stop(&self, me: &mut Actor, current: VmThread) -> i32 {
        self.thread_list_mutex.enter(me).await;
        if self.is_two_pass() {
            let request = [RequestSafePoint, NotCountedBySafePoint];
            let threads = self.ring.starting_at(current);
            self.post_halts(me, threads, &request).await;
        }
        let mut expected = 0;
        for thread in self.ring.starting_at(current) {
            thread.mutex.enter(me).await;
            let counted = me.call(async |me| self.count_or_halt(me, thread).await);
            expected += i32::from(counted.await);
            thread.mutex.exit(me).await;
        }
        self.thread_list_mutex.exit(me).await;
        expected
    }

    /// Counts a thread that has yet to reach a safe point, and halts one that is at one.
    async fn count_or_halt(&self, me: &mut Actor, thread: VmThread) -> bool {
        let (flags, uncounted) = (thread.flags, [NotCountedBySafePoint]);
        if !self.is_two_pass() {
            flags.atomic_set(me, &[RequestSafePoint]).await;
        }
        if self.is_in_native(me, thread).await {
            if !self.is_two_pass() {
                flags.atomic_set(me, &uncounted).await;
            }
        } else if flags.test_any(me, &[VmAccess, NotAtSafePoint]).await {
            if self.is_two_pass() {
                flags.atomic_clear(me, &uncounted).await;
            }
            return true;
        } else if self.is_two_pass() {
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

    async fn declare_reached(&self, me: &mut Actor) {
        me.atomic("declares the safe point reached", |tx| {
            self.exclusive_mutex.lock(tx)?;
            tx.set(self.safe_point.state, RequestState::Exclusive);
            self.exclusive_mutex.unlock(tx);
            Ok(())
        })
        .fair()
        .await;
    }
}

async fn set_exclusive_count(me: &mut Actor, current: VmThread, count: u8) {
    me.ghost("sets its exclusiveCount", |tx| {
        tx.set(current.exclusive_count, count);
        Ok(())
    })
    .await;
}
