//! The mounter's half of the handshake with concurrent collectors:
//! `synchronizeWithConcurrentGCScan` in each of its forms. The collectors' half is `gc::scan`.

use vmrace_sim::sync::{Monitor, WakeUp};
use vmrace_sim::{Actor, Cell, Flow, Retry, Witness};

use super::{Mount, State};
use crate::openj9::access::VmAccess;
use crate::openj9::roster::{ContinuationId, VmThreadId};
use crate::openj9::vm::Vm;
use crate::protocol;

protocol! {
    /// How a mount and a concurrent scan of a continuation's stack keep out of each other's way.
    pub enum ScanHandshake for "scan_handshake", today TestedExchange {
        /// They do not (before 1dba3f6174).
        None = "none",
        /// A carrier id and one scan bit, in the native structure (1dba3f6174).
        OneScanBit = "pr-16290",
        /// A scan bit for each collector (13ebc10cda).
        TwoScanBits = "pr-16614",
        /// A waiting mounter is only pending, and its stack is still scanned (c8913d85d3).
        PendingBit = "pr-16713",
        /// The word moves into the heap object, where it is read only with VM access (74b2e349b1).
        WordInObject = "pr-17081",
        /// The mounter locks its mutex before it looks at the word (192868decf).
        LockFirst = "pr-17190",
        /// The mounter clears the pending bit only from a value with no scan bit (a8cf2a90bc).
        TestedExchange = "pr-18637",
    }
}

protocol! {
    /// What a collector does when its CAS for a continuation's scan bit fails.
    pub enum ScanClaim for "scan_claim", today GiveUp {
        /// It skips the stack: the loop in `tryWinningConcurrentGCScan` cannot repeat.
        GiveUp = "give-up",
        /// It looks at the word again, as upstream's comment says it should.
        Retry = "proposed-retry",
    }
}

impl ScanHandshake {
    /// With that bit, STARTED and FINISHED also joined the word.
    pub(in crate::openj9) fn has_pending_bit(self) -> bool {
        self >= Self::PendingBit
    }

    pub(in crate::openj9) fn keeps_word_in_native(self) -> bool {
        self < Self::WordInObject
    }
}

/// A carrier on its way into one continuation.
struct Mounter {
    carrier: VmThreadId,
    state: Cell<State>,
    mutex: Monitor,
    access: VmAccess,
    waited: Witness,
}

impl Vm {
    /// Begins and ends with VM access, but whole collections can run in between.
    pub(super) async fn synchronize_with_scans(
        &self,
        me: &mut Actor,
        carrier: VmThreadId,
        continuation: ContinuationId,
    ) {
        let mounter = Mounter {
            carrier,
            state: self.continuations.states.at(continuation),
            mutex: self.continuations.public_flags_mutexes.at(carrier),
            access: self.access,
            waited: self.continuations.mount_waited,
        };
        match self.continuations.handshake {
            ScanHandshake::None => {}
            ScanHandshake::OneScanBit | ScanHandshake::TwoScanBits => {
                mounter.record_and_wait(me).await;
            }
            ScanHandshake::PendingBit => {
                (mounter.pend_and_exchange_blindly(me, Mounter::wait_outside_vm)).await;
            }
            ScanHandshake::WordInObject => {
                (mounter.pend_and_exchange_blindly(me, Mounter::wait_unchecked)).await;
            }
            ScanHandshake::LockFirst => {
                (mounter.pend_and_exchange_blindly(me, Mounter::wait_once)).await;
            }
            ScanHandshake::TestedExchange => mounter.pend_and_exchange_if_unscanned(me).await,
        }
    }
}

impl Mounter {
    /// Today's.
    async fn pend_and_exchange_if_unscanned(&self, me: &mut Actor) {
        me.call(async |me| _ = self.record(me, Mount::Pending).await).await;
        me.retry(async |me| {
            let mut seen = self.state.load(me).await;
            if seen.is_scanned() {
                seen = self.wait_until_unscanned(me).await;
            }
            self.clear_pending(me, seen).await.into()
        })
        .await;
    }

    async fn wait_until_unscanned(&self, me: &mut Actor) -> State {
        self.mutex.enter(me).await;
        let wait = me.retry(async |me| {
            let seen = self.state.load(me).await;
            if !seen.is_scanned() {
                return Retry::Done(seen);
            }
            self.sleep_without_access(me).await;
            Retry::Again
        });
        let seen = wait.await;
        self.mutex.exit(me).await;
        seen
    }

    /// Before the pending bit, recording the carrier already made the continuation count as mounted.
    async fn record_and_wait(&self, me: &mut Actor) {
        if self.record(me, Mount::Mounted).await.is_scanned() {
            self.wait_outside_vm(me).await;
        }
    }

    /// From the pending bit until a8cf2a90bc: the value that was tested for scan bits is not the
    /// one that the CAS expects.
    async fn pend_and_exchange_blindly(
        &self,
        me: &mut Actor,
        wait: impl AsyncFn(&Self, &mut Actor) + Sync,
    ) {
        let was_scanned = me.call(async |me| self.record(me, Mount::Pending).await.is_scanned());
        let was_scanned = was_scanned.await;
        me.repeat(was_scanned, async |me, was_scanned| {
            if was_scanned {
                me.call(async |me| wait(self, me).await).await;
            }
            let fresh = self.state.load(me).await;
            match self.clear_pending(me, fresh).await {
                Ok(()) => Flow::Break(()),
                Err(found) => Flow::Continue(found.is_scanned()),
            }
        })
        .await;
    }

    /// A word in native memory can be read without VM access.
    async fn wait_outside_vm(&self, me: &mut Actor) {
        self.leave_vm(me).await;
        self.mutex.enter(me).await;
        me.retry(async |me| {
            if !self.state.load(me).await.is_scanned() {
                return Retry::Done(());
            }
            self.mutex.wait(me, WakeUp::Notified).await;
            Retry::Again
        })
        .await;
        self.mutex.exit(me).await;
        self.access.acquire(me).await;
    }

    /// A word in a movable object cannot, so 74b2e349b1 dropped the test under the mutex.
    async fn wait_unchecked(&self, me: &mut Actor) {
        me.retry(async |me| {
            self.leave_vm(me).await;
            self.mutex.enter(me).await;
            self.mutex.wait(me, WakeUp::Notified).await;
            self.mutex.exit(me).await;
            self.access.acquire(me).await;
            match self.state.load(me).await.is_scanned() {
                true => Retry::Again,
                false => Retry::Done(()),
            }
        })
        .await;
    }

    async fn wait_once(&self, me: &mut Actor) {
        self.mutex.enter(me).await;
        if self.state.load(me).await.is_scanned() {
            self.sleep_without_access(me).await;
        }
        self.mutex.exit(me).await;
    }

    /// The caller holds the mutex.
    async fn sleep_without_access(&self, me: &mut Actor) {
        self.leave_vm(me).await;
        self.mutex.wait(me, WakeUp::Notified).await;
        self.access.acquire(me).await;
    }

    #[track_caller]
    fn leave_vm(&self, me: &mut Actor) -> impl Future<Output = ()> {
        me.atomic("releases VM access to wait for a scan", |tx| {
            tx.reach(self.waited);
            self.access.let_go(tx);
            Ok(())
        })
    }

    /// Adds the carrier id and answers the old word. A CAS loop that always retries is one update.
    #[track_caller]
    fn record(
        &self,
        me: &mut Actor,
        mount: fn(VmThreadId) -> Mount,
    ) -> impl Future<Output = State> {
        let mount = mount(self.carrier);
        self.state.update(me, move |state| state.with_mount(mount))
    }

    #[track_caller]
    fn clear_pending(
        &self,
        me: &mut Actor,
        seen: State,
    ) -> impl Future<Output = Result<(), State>> {
        let mounted = seen.with_mount(Mount::Mounted(self.carrier));
        self.state.compare_exchange(me, seen, mounted)
    }
}
