//! The handshakes that upstream had before today's.

use super::MountHandshake;
use super::ScanHandshake::{self, LockFirst, OneScanBit, PendingBit, TwoScanBits, WordInObject};
use super::today::{Today, enter_vm, may_scan, mutex_of, notify};
use super::word::Word;
use crate::kernel::{Running, Vm, slot};
use crate::openj9::core::{ContinuationId, Life, Mount, OpenJ9, Scanner, State};
use crate::runtime::Chosen;
use vmrace_sim::sync::WakeUp;
use vmrace_sim::{Actor, Cell, Flow, Retry};

pub struct Earlier {
    pub today: Today,
    /// It counts as used once a scanner asks for it. Until then a mounter has nobody to meet.
    pub revision: Chosen<ScanHandshake>,
}

#[slot(or = &self.today)]
impl MountHandshake for Earlier {
    async fn before_swap(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    ) {
        if self.has_pending_bit() {
            return self.today.before_swap(me, on, continuation).await;
        }
        on.vm.gc().pre_mount(me, on, continuation).await;
        me.call(async |me| self.synchronize(me, on, continuation).await).await;
    }

    async fn synchronize(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    ) {
        let state = on.vm.continuations.states.at(continuation);
        match self.revision.peek() {
            ScanHandshake::None => {}
            // Recording the carrier already made the continuation count as mounted.
            OneScanBit | TwoScanBits => {
                if self.today.record(me, state, Mount::Mounted(on.vm_thread())).await.is_scanned() {
                    self.wait_outside_vm(me, on, state).await;
                }
            }
            _ => self.pend_and_exchange_blindly(me, on, state).await,
        }
    }

    async fn try_claim(
        &self,
        me: &mut Actor,
        vm: &Vm<OpenJ9>,
        scanner: Scanner,
        continuation: ContinuationId,
    ) -> bool {
        if let WordInObject | LockFirst = self.revision.follow(me) {
            return self.today.try_claim(me, vm, scanner, continuation).await;
        }
        let mut word = Word::new(&self.today, vm, continuation);
        word.through = vm.continuations.vm_refs.at(continuation).load(me).await;
        word.through.is_some()
            && me.retry(async |me| self.claim_in_native(me, &word, scanner).await).await
    }

    async fn exit_scan(
        &self,
        me: &mut Actor,
        vm: &Vm<OpenJ9>,
        scanner: Scanner,
        continuation: ContinuationId,
    ) {
        match self.revision.peek() {
            ScanHandshake::None => {}
            // Only this revision held the carrier's mutex around the CAS.
            LockFirst => {
                let word = Word::new(&self.today, vm, continuation);
                me.atomic("clears its scan bit", |tx| {
                    let waiter = word.clear_scan_bit(tx, scanner.bit());
                    waiter.map_or(Ok(()), |carrier| notify(tx, vm, carrier))
                })
                .await;
            }
            _ => self.today.exit_scan(me, vm, scanner, continuation).await,
        }
    }
}

impl Earlier {
    /// With that bit, STARTED and FINISHED also joined the word.
    fn has_pending_bit(&self) -> bool {
        matches!(self.revision.peek(), PendingBit | WordInObject | LockFirst)
    }

    /// One attempt, until 74b2e349b1 moved the word into the heap object.
    async fn claim_in_native(
        &self,
        me: &mut Actor,
        word: &Word<'_>,
        scanner: Scanner,
    ) -> Retry<bool> {
        let (revision, bit) = (self.revision.peek(), scanner.bit());
        let seen = word.load(me).await;
        let is_started = seen.life != Life::New;
        let is_free = match revision {
            ScanHandshake::None => is_started,
            OneScanBit => {
                is_started && may_scan(scanner, seen.with_life(Life::Started)) && !seen.is_scanned()
            }
            _ => may_scan(scanner, seen),
        };
        if !is_free {
            return word.skip(me, seen);
        }
        if revision == ScanHandshake::None {
            return Retry::Done(true);
        }
        let expected = |found: State| match self.has_pending_bit() {
            true => seen,
            false => seen.with_life(found.life),
        };
        // The loop of 13ebc10cda notices the other collector's bit going away, but not appearing.
        let other_left =
            |found: State| seen.is_scanned_by(bit.other()) && !found.is_scanned_by(bit.other());
        match word.set_scan_bit(me, bit, expected).await {
            Ok(()) => Retry::Done(true),
            Err(found) if revision == TwoScanBits && other_left(found) => Retry::Again,
            Err(_) => word.give_up(me),
        }
    }

    /// From the pending bit until a8cf2a90bc: the value that was tested for scan bits is not the
    /// one that the CAS expects.
    async fn pend_and_exchange_blindly(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        state: Cell<State>,
    ) {
        let (today, carrier) = (&self.today, on.vm_thread());
        let pend =
            me.call(async |me| today.record(me, state, Mount::Pending(carrier)).await.is_scanned());
        let was_scanned = pend.await;
        me.repeat(was_scanned, async |me, was_scanned| {
            if was_scanned {
                me.call(async |me| match self.revision.peek() {
                    PendingBit => self.wait_outside_vm(me, on, state).await,
                    WordInObject => self.wait_unchecked(me, on, state).await,
                    _ => self.wait_once(me, on, state).await,
                })
                .await;
            }
            let fresh = state.load(me).await;
            match today.clear_pending(me, state, fresh, carrier).await {
                Ok(()) => Flow::Break(()),
                Err(found) => Flow::Continue(found.is_scanned()),
            }
        })
        .await;
    }

    /// A word in native memory can be read without VM access.
    async fn wait_outside_vm(&self, me: &mut Actor, on: Running<'_, OpenJ9>, state: Cell<State>) {
        self.today.leave_vm(me, on).await;
        mutex_of(on).enter(me).await;
        me.retry(async |me| {
            if !state.load(me).await.is_scanned() {
                return Retry::Done(());
            }
            mutex_of(on).wait(me, WakeUp::Notified).await;
            Retry::Again
        })
        .await;
        mutex_of(on).exit(me).await;
        enter_vm(me, on).await;
    }

    /// A word in a movable object cannot, so 74b2e349b1 dropped the test under the mutex.
    async fn wait_unchecked(&self, me: &mut Actor, on: Running<'_, OpenJ9>, state: Cell<State>) {
        me.retry(async |me| {
            self.today.leave_vm(me, on).await;
            mutex_of(on).enter(me).await;
            mutex_of(on).wait(me, WakeUp::Notified).await;
            mutex_of(on).exit(me).await;
            enter_vm(me, on).await;
            match state.load(me).await.is_scanned() {
                true => Retry::Again,
                false => Retry::Done(()),
            }
        })
        .await;
    }

    async fn wait_once(&self, me: &mut Actor, on: Running<'_, OpenJ9>, state: Cell<State>) {
        mutex_of(on).enter(me).await;
        if state.load(me).await.is_scanned() {
            self.today.sleep_without_access(me, on).await;
        }
        mutex_of(on).exit(me).await;
    }
}
