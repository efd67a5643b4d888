//! Exclusive VM access, with its queue and hand-off.

use vmrace_sim::{Actor, Retry, say, value};

use super::ordinary::cycle_access;
use super::responses::await_responses;
use super::{HandOff, Shipped, access};
use crate::openj9_access::core::flags::Flag::{
    ExclusiveSetNotSafe, HaltExclusive, NotAtSafePoint, NotCountedByExclusive, QueuedForExclusive,
    VmAccess,
};
use crate::openj9_access::core::truth::Pause;
use crate::openj9_access::core::{RequestState, VmThread};

/// How a request for exclusive access finds the VM.
#[value]
#[derive(Copy)]
enum Contention {
    First,
    Behind,
}

impl Shipped {
    /// `acquireExclusiveVMAccess`. It returns holding the thread list mutex.
    pub async fn acquire_exclusive_access(&self, me: &mut Actor, current: VmThread<'_>) {
        me.call(async |me| {
            let outermost = me.ghost("asks for exclusive access", |tx| {
                current.vm.truth.note_request(tx, current.id);
                let nesting = tx.get(current.exclusive_count);
                tx.set(current.exclusive_count, nesting + 1);
                Ok(nesting == 0)
            });
            if outermost.await {
                self.stop_world(me, current).await;
            }
        })
        .await;
        current.vm.truth.begin_pause(me, current.id, Pause::Exclusive).await;
    }

    async fn stop_world(&self, me: &mut Actor, current: VmThread<'_>) {
        let expected = me.retry(async |me| self.request(me, current).await).await;
        current.vm.exclusive_mutex.enter(me).await;
        await_responses(me, current.vm, current.vm.exclusive, expected).await;
        me.atomic("declares the world stopped", |tx| {
            tx.set(current.vm.exclusive.state, RequestState::Exclusive);
            current.vm.exclusive_mutex.unlock(tx);
            Ok(())
        })
        .await;
        current.vm.thread_list_mutex.enter(me).await;
    }

    /// Becomes the requester, and answers how many responses to wait for.
    async fn request(&self, me: &mut Actor, current: VmThread<'_>) -> Retry<i32> {
        current.mutex.enter(me).await;
        self.leave_safe_point(me, current).await;
        let contention = me.atomic("sees whether another request came first", |tx| {
            current.vm.exclusive_mutex.lock(tx)?;
            if tx.get(current.vm.exclusive.state) != RequestState::None {
                return Ok(Contention::Behind);
            }
            tx.set(current.vm.exclusive.state, RequestState::Pending);
            tx.set(current.vm.exclusive.responses, 0);
            current.vm.exclusive_mutex.unlock(tx);
            current.mutex.unlock(tx);
            Ok(Contention::First)
        });
        if contention.fair().await == Contention::First {
            return Retry::Done(self.halt_others(me, current).await);
        }
        match self.hand_off.follow(me) {
            HandOff::Queue => {
                self.wait_in_queue(me, current).await;
                // The previous owner still has ordinary access.
                Retry::Done(1)
            }
            HandOff::InventedRetry => {
                current.vm.exclusive_mutex.exit(me).await;
                current.mutex.exit(me).await;
                cycle_access(me, current).await;
                Retry::Again
            }
        }
    }

    /// Exclusive access has priority over a safe point, which therefore must not halt a requester.
    async fn leave_safe_point(&self, me: &mut Actor, current: VmThread<'_>) {
        me.atomic("makes sure that it is not at a safe point", |tx| {
            if !self.gc_halts.get(tx).checks_after_gc() {
                current.flags.set(tx, &[NotAtSafePoint]);
            } else if !current.flags.has(tx, NotAtSafePoint) {
                let flags = [NotAtSafePoint, ExclusiveSetNotSafe];
                current.flags.set(tx, &flags);
            }
            Ok(())
        })
        .await;
    }

    /// Posts a halt to every other thread, and answers how many have to respond.
    async fn halt_others(&self, me: &mut Actor, current: VmThread<'_>) -> i32 {
        current.vm.thread_list_mutex.enter(me).await;
        if self.is_two_pass(me) {
            let halt = [HaltExclusive, NotCountedByExclusive];
            self.post_halts(me, current.others(), &halt).await;
        }
        let mut expected = 0;
        for thread in current.others() {
            thread.mutex.enter(me).await;
            let counted = me.call(async |me| self.count_for_exclusive(me, thread).await);
            expected += i32::from(counted.await);
            thread.mutex.exit(me).await;
        }
        current.vm.thread_list_mutex.exit(me).await;
        expected
    }

    async fn count_for_exclusive(&self, me: &mut Actor, thread: VmThread<'_>) -> bool {
        if !self.is_two_pass(me) {
            thread.flags.atomic_set(me, &[HaltExclusive]).await;
        }
        if self.is_in_native(me, thread).await {
            if !self.is_two_pass(me) {
                thread.flags.atomic_set(me, &[NotCountedByExclusive]).await;
            }
            return false;
        }
        let counted = thread.flags.test_any(me, &[VmAccess]).await;
        if counted && self.is_two_pass(me) {
            let uncounted = [NotCountedByExclusive];
            thread.flags.atomic_clear(me, &uncounted).await;
        }
        counted
    }

    /// Starts holding the thread's monitor and `exclusive_mutex`, and ends holding neither.
    async fn wait_in_queue(&self, me: &mut Actor, current: VmThread<'_>) {
        me.atomic("joins the queue", |tx| {
            tx.modify(current.vm.exclusive_queue, |queue| queue.push_back(current.id));
            current.flags.set(tx, &[QueuedForExclusive]);
            Ok(())
        })
        .await;
        access(current).release_no_mutex(me, current).await;
        // Under `exclusive_mutex`, or the hand-off could clear the flag before it is set.
        current.flags.atomic_set(me, &[HaltExclusive]).await;
        current.vm.exclusive_mutex.exit(me).await;
        let halts = [HaltExclusive];
        access(current).acquire_no_mutex(me, current, &halts).await;
        current.flags.atomic_clear(me, &[QueuedForExclusive]).await;
        current.mutex.exit(me).await;
        me.atomic("accepts the hand-off", |tx| {
            current.vm.exclusive_mutex.lock(tx)?;
            tx.set(current.vm.exclusive.state, RequestState::HandedOff);
            current.vm.exclusive_mutex.unlock(tx);
            tx.reach(self.witnesses.hand_off);
            Ok(())
        })
        .fair()
        .await;
    }

    /// `releaseExclusiveVMAccess`. The thread keeps ordinary access.
    pub async fn release_exclusive_access(&self, me: &mut Actor, current: VmThread<'_>) {
        current.vm.truth.end_pause(me).await;
        me.call(async |me| {
            let outermost = me.ghost("gives up a level of exclusive access", |tx| {
                let nesting = tx.get(current.exclusive_count).saturating_sub(1);
                tx.set(current.exclusive_count, nesting);
                Ok(nesting == 0)
            });
            if !outermost.await {
                return;
            }
            current.mutex.enter(me).await;
            self.return_to_safe_point(me, current).await;
            let next = me.atomic("takes the first thread off the queue, if any", |tx| {
                current.vm.exclusive_mutex.lock(tx)?;
                Ok(tx.modify(current.vm.exclusive_queue, |queue| queue.pop_front()))
            });
            match next.fair().await {
                Some(next) => self.hand_over(me, current, current.other(next)).await,
                None => self.restart_world(me, current).await,
            }
            current.vm.thread_list_mutex.exit(me).await;
        })
        .await;
    }

    async fn return_to_safe_point(&self, me: &mut Actor, current: VmThread<'_>) {
        me.atomic("allows safe points again", |tx| {
            if !self.gc_halts.get(tx).checks_after_gc()
                || current.flags.has(tx, ExclusiveSetNotSafe)
            {
                let flags = [NotAtSafePoint, ExclusiveSetNotSafe];
                current.flags.clear(tx, &flags);
            }
            Ok(())
        })
        .await;
    }

    /// Everyone else stays halted, and `next` waits for this thread alone.
    async fn hand_over(&self, me: &mut Actor, current: VmThread<'_>, next: VmThread<'_>) {
        me.atomic("halts itself for the next owner", |tx| {
            tx.set(current.vm.exclusive.state, RequestState::HandingOff);
            current.flags.set(tx, &[HaltExclusive]);
            current.mutex.unlock(tx);
            Ok(())
        })
        .await;
        self.lift_halt(me, next).await;
        current.vm.exclusive_mutex.exit(me).await;
        wake(me, next).await;
    }

    async fn restart_world(&self, me: &mut Actor, current: VmThread<'_>) {
        current.vm.exclusive.state.store(me, RequestState::None).await;
        for thread in current.others() {
            self.lift_halt(me, thread).await;
        }
        me.atomic("lets the next request in", |tx| {
            current.vm.exclusive_mutex.wake_all(tx);
            current.vm.exclusive_mutex.unlock(tx);
            current.mutex.unlock(tx);
            Ok(())
        })
        .await;
        for thread in current.others() {
            wake(me, thread).await;
        }
    }

    /// Without the thread's monitor, which may not be taken under `exclusive_mutex`.
    async fn lift_halt(&self, me: &mut Actor, thread: VmThread<'_>) {
        me.atomic("lifts a thread's halt", |tx| {
            say!(tx, "lifts the halt of {}", thread.id);
            let halt = [HaltExclusive, NotCountedByExclusive];
            thread.flags.clear(tx, &halt);
            Ok(())
        })
        .await;
    }
}

async fn wake(me: &mut Actor, thread: VmThread<'_>) {
    me.atomic("notifies a halted thread", |tx| {
        say!(tx, "notifies {}", thread.id);
        thread.mutex.lock(tx)?;
        thread.mutex.wake_all(tx);
        thread.mutex.unlock(tx);
        Ok(())
    })
    .fair()
    .await;
}
