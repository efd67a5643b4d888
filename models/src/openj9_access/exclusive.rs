//! Exclusive VM access, with its queue and hand-off.

use vmrace_sim::{Actor, Retry, say, value};

use super::HandOff;
use super::flags::Flag::{
    ExclusiveSetNotSafe, HaltExclusive, NotAtSafePoint, NotCountedByExclusive, QueuedForExclusive,
    VmAccess,
};
use super::truth::Pause;
use super::vm::{RequestState, Vm, VmThread};

/// How a request for exclusive access finds the VM.
#[value]
#[derive(Copy)]
enum Contention {
    First,
    Behind,
}

impl Vm {
    /// `acquireExclusiveVMAccess`. It returns holding the thread list mutex.
    pub async fn acquire_exclusive(&self, me: &mut Actor, current: VmThread) {
        me.call(async |me| {
            let outermost = me.ghost("asks for exclusive access", |tx| {
                self.truth.note_request(tx, current.id);
                let nesting = tx.get(current.exclusive_count);
                tx.set(current.exclusive_count, nesting + 1);
                Ok(nesting == 0)
            });
            if outermost.await {
                self.stop_world(me, current).await;
            }
        })
        .await;
        self.truth.begin_pause(me, current.id, Pause::Exclusive).await;
    }

    async fn stop_world(&self, me: &mut Actor, current: VmThread) {
        let expected = me.retry(async |me| self.request(me, current).await).await;
        self.exclusive_mutex.enter(me).await;
        self.await_responses(me, self.exclusive, expected).await;
        me.atomic("declares the world stopped", |tx| {
            tx.set(self.exclusive.state, RequestState::Exclusive);
            self.exclusive_mutex.unlock(tx);
            Ok(())
        })
        .await;
        self.thread_list_mutex.enter(me).await;
    }

    /// Becomes the requester, and answers how many responses to wait for.
    async fn request(&self, me: &mut Actor, current: VmThread) -> Retry<i32> {
        current.mutex.enter(me).await;
        self.leave_safe_point(me, current).await;
        let contention = me.atomic("sees whether another request came first", |tx| {
            self.exclusive_mutex.lock(tx)?;
            if tx.get(self.exclusive.state) != RequestState::None {
                return Ok(Contention::Behind);
            }
            tx.set(self.exclusive.state, RequestState::Pending);
            tx.set(self.exclusive.responses, 0);
            self.exclusive_mutex.unlock(tx);
            current.mutex.unlock(tx);
            Ok(Contention::First)
        });
        match (contention.fair().await, self.hand_off) {
            (Contention::First, _) => Retry::Done(self.halt_others(me, current).await),
            (Contention::Behind, HandOff::Queue) => {
                self.wait_in_queue(me, current).await;
                // The previous owner still has ordinary access.
                Retry::Done(1)
            }
            (Contention::Behind, HandOff::InventedRetry) => {
                self.exclusive_mutex.exit(me).await;
                current.mutex.exit(me).await;
                self.cycle_access(me, current).await;
                Retry::Again
            }
        }
    }

    /// Exclusive access has priority over a safe point, which therefore must not halt a requester.
    async fn leave_safe_point(&self, me: &mut Actor, current: VmThread) {
        me.atomic("makes sure that it is not at a safe point", |tx| {
            if !self.gc_halts.checks_after_gc() {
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
    async fn halt_others(&self, me: &mut Actor, current: VmThread) -> i32 {
        self.thread_list_mutex.enter(me).await;
        if self.is_two_pass() {
            let halt = [HaltExclusive, NotCountedByExclusive];
            self.post_halts(me, self.ring.others(current), &halt).await;
        }
        let mut expected = 0;
        for thread in self.ring.others(current) {
            thread.mutex.enter(me).await;
            let counted = me.call(async |me| self.count_for_exclusive(me, thread).await);
            expected += i32::from(counted.await);
            thread.mutex.exit(me).await;
        }
        self.thread_list_mutex.exit(me).await;
        expected
    }

    async fn count_for_exclusive(&self, me: &mut Actor, thread: VmThread) -> bool {
        if !self.is_two_pass() {
            thread.flags.atomic_set(me, &[HaltExclusive]).await;
        }
        if self.is_in_native(me, thread).await {
            if !self.is_two_pass() {
                thread.flags.atomic_set(me, &[NotCountedByExclusive]).await;
            }
            return false;
        }
        let counted = thread.flags.test_any(me, &[VmAccess]).await;
        if counted && self.is_two_pass() {
            let uncounted = [NotCountedByExclusive];
            thread.flags.atomic_clear(me, &uncounted).await;
        }
        counted
    }

    /// Starts holding the thread's monitor and `exclusive_mutex`, and ends holding neither.
    async fn wait_in_queue(&self, me: &mut Actor, current: VmThread) {
        me.atomic("joins the queue", |tx| {
            tx.modify(self.exclusive_queue, |queue| queue.push_back(current.id));
            current.flags.set(tx, &[QueuedForExclusive]);
            Ok(())
        })
        .await;
        self.release_access_no_mutex(me, current).await;
        // Under `exclusive_mutex`, or the hand-off could clear the flag before it is set.
        current.flags.atomic_set(me, &[HaltExclusive]).await;
        self.exclusive_mutex.exit(me).await;
        let halts = [HaltExclusive];
        self.acquire_access_no_mutex(me, current, &halts).await;
        current.flags.atomic_clear(me, &[QueuedForExclusive]).await;
        current.mutex.exit(me).await;
        me.atomic("accepts the hand-off", |tx| {
            self.exclusive_mutex.lock(tx)?;
            tx.set(self.exclusive.state, RequestState::HandedOff);
            self.exclusive_mutex.unlock(tx);
            tx.reach(self.witnesses.hand_off);
            Ok(())
        })
        .fair()
        .await;
    }

    /// `releaseExclusiveVMAccess`. The thread keeps ordinary access.
    pub async fn release_exclusive(&self, me: &mut Actor, current: VmThread) {
        self.truth.end_pause(me).await;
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
                self.exclusive_mutex.lock(tx)?;
                Ok(tx.modify(self.exclusive_queue, |queue| queue.pop_front()))
            });
            match next.fair().await {
                Some(next) => self.hand_over(me, current, self.ring.thread(next)).await,
                None => self.restart_world(me, current).await,
            }
            self.thread_list_mutex.exit(me).await;
        })
        .await;
    }

    async fn return_to_safe_point(&self, me: &mut Actor, current: VmThread) {
        me.atomic("allows safe points again", |tx| {
            if !self.gc_halts.checks_after_gc() || current.flags.has(tx, ExclusiveSetNotSafe) {
                let flags = [NotAtSafePoint, ExclusiveSetNotSafe];
                current.flags.clear(tx, &flags);
            }
            Ok(())
        })
        .await;
    }

    /// Everyone else stays halted, and `next` waits for this thread alone.
    async fn hand_over(&self, me: &mut Actor, current: VmThread, next: VmThread) {
        me.atomic("halts itself for the next owner", |tx| {
            tx.set(self.exclusive.state, RequestState::HandingOff);
            current.flags.set(tx, &[HaltExclusive]);
            current.mutex.unlock(tx);
            Ok(())
        })
        .await;
        self.lift_halt(me, next).await;
        self.exclusive_mutex.exit(me).await;
        wake(me, next).await;
    }

    async fn restart_world(&self, me: &mut Actor, current: VmThread) {
        self.exclusive.state.store(me, RequestState::None).await;
        for thread in self.ring.others(current) {
            self.lift_halt(me, thread).await;
        }
        me.atomic("lets the next request in", |tx| {
            self.exclusive_mutex.wake_all(tx);
            self.exclusive_mutex.unlock(tx);
            current.mutex.unlock(tx);
            Ok(())
        })
        .await;
        for thread in self.ring.others(current) {
            wake(me, thread).await;
        }
    }

    /// Without the thread's monitor, which may not be taken under `exclusive_mutex`.
    async fn lift_halt(&self, me: &mut Actor, thread: VmThread) {
        me.atomic("lifts a thread's halt", |tx| {
            say!(tx, "lifts the halt of {}", thread.id);
            let halt = [HaltExclusive, NotCountedByExclusive];
            thread.flags.clear(tx, &halt);
            Ok(())
        })
        .await;
    }
}

async fn wake(me: &mut Actor, thread: VmThread) {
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
