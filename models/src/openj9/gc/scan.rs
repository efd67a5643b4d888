//! Scanning a continuation's stack while mutators run: claim a scan bit, walk, give the bit back.
//! The mounter's half of this handshake is `continuations::handshake`.

use vmrace_sim::{Actor, Retry, StepResult, Tx, ensure, note, say, value};

use crate::openj9::continuations::{Life, Mount, ScanBit, State};
use crate::openj9::roster::{ContinuationId, NativeId, VmThreadId};
use crate::openj9::vm::Vm;
use crate::openj9::{ScanClaim, ScanHandshake};

/// Who scans.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scanner {
    /// A thread of the collector with this bit.
    Collector(ScanBit),
    /// A carrier in its pre-mount barrier, on behalf of the scavenger.
    Mounter,
}

/// How a scanner finds a state word.
#[value]
#[derive(Copy)]
struct Word {
    of: ContinuationId,
    /// The `vmRef` that it loaded, in the revisions that keep the word in native memory.
    through: Option<NativeId>,
}

impl Scanner {
    fn bit(self) -> ScanBit {
        match self {
            Self::Collector(bit) => bit,
            Self::Mounter => ScanBit::Local,
        }
    }
}

impl Vm {
    /// `scanContinuationNativeSlots`. The caller has VM access.
    pub(super) async fn scan_concurrently(
        &self,
        me: &mut Actor,
        scanner: Scanner,
        continuation: ContinuationId,
    ) {
        me.call(async |me| {
            let claim = me.call(async |me| self.try_to_claim(me, scanner, continuation).await);
            if claim.await {
                me.call(async |me| self.walk(me, scanner, continuation).await).await;
                self.exit_scan(me, scanner.bit(), continuation).await;
            }
        })
        .await;
    }

    /// `tryWinningConcurrentGCScan`.
    async fn try_to_claim(&self, me: &mut Actor, scanner: Scanner, of: ContinuationId) -> bool {
        let handshake = self.continuations.handshake;
        let mut through = None;
        if handshake.keeps_word_in_native() {
            through = self.continuations.vm_refs.at(of).load(me).await;
            if through.is_none() {
                return false;
            }
        }
        let word = Word { of, through };
        me.retry(async |me| {
            let seen = self.load_word(me, word).await;
            if !self.may_scan(scanner, seen) {
                note!(me, "skips the stack, since {}", why_skipped(seen));
                return Retry::Done(false);
            }
            if handshake == ScanHandshake::None {
                return Retry::Done(true);
            }
            match self.set_scan_bit(me, word, seen, scanner.bit()).await {
                Ok(()) => Retry::Done(true),
                Err(found) if self.retries_claim(scanner.bit(), seen, found) => Retry::Again,
                Err(_) => {
                    note!(me, "skips the stack, without a second attempt");
                    Retry::Done(false)
                }
            }
        })
        .await
    }

    fn may_scan(&self, scanner: Scanner, seen: State) -> bool {
        let is_started = seen.life != Life::New;
        let is_left_alone = !seen.is_fully_mounted() || scanner == Scanner::Mounter;
        match self.continuations.handshake {
            ScanHandshake::None => is_started,
            ScanHandshake::OneScanBit => is_started && is_left_alone && !seen.is_scanned(),
            _ => seen.is_active() && is_left_alone && !seen.is_scanned_by(scanner.bit()),
        }
    }

    fn retries_claim(&self, bit: ScanBit, seen: State, found: State) -> bool {
        // The loop of 13ebc10cda notices the other collector's bit going away, but not appearing.
        let other_left = seen.is_scanned_by(bit.other()) && !found.is_scanned_by(bit.other());
        self.continuations.claim == ScanClaim::Retry
            || self.continuations.handshake == ScanHandshake::TwoScanBits && other_left
    }

    async fn load_word(&self, me: &mut Actor, word: Word) -> State {
        me.ghost("loads a state word", |tx| {
            let seen = self.continuations.state(tx, word.of);
            say!(tx, "loads state[{}] = {seen:?}", word.of);
            self.touch(tx, word)?;
            Ok(seen)
        })
        .await
    }

    async fn set_scan_bit(
        &self,
        me: &mut Actor,
        word: Word,
        seen: State,
        bit: ScanBit,
    ) -> Result<(), State> {
        let (state, of) = (self.continuations.states.at(word.of), word.of);
        me.atomic("tries to claim a stack", |tx| {
            self.touch(tx, word)?;
            let found = tx.get(state);
            let expected = match self.continuations.handshake.has_pending_bit() {
                true => seen,
                false => seen.with_life(found.life),
            };
            if found != expected {
                say!(tx, "fails to claim {of}: its state is now {found:?}");
                tx.reach(self.gc.seen.claim_lost);
                return Ok(Err(found));
            }
            say!(tx, "sets the {bit:?} scan bit of {of}");
            if found.is_scanned() {
                tx.reach(self.gc.seen.scanned_by_both);
            }
            if let Mount::Pending(_) = found.mount {
                tx.reach(self.gc.seen.scanned_while_pending);
            }
            tx.set(state, found.with_scan(bit));
            Ok(Ok(()))
        })
        .await
    }

    /// `walkContinuationStackFrames`, in two steps so that others can run during it.
    async fn walk(&self, me: &mut Actor, scanner: Scanner, of: ContinuationId) {
        let start = me.atomic("starts to scan a stack", |tx| {
            let Some(stack) = self.continuations.saved_stack(tx, of) else {
                say!(tx, "finds no stack in {of}");
                return Ok(None);
            };
            say!(tx, "starts to scan {stack}");
            tx.modify(self.gc.walkers.at(stack), |walkers| *walkers += 1);
            let through = tx.get(self.continuations.vm_refs.at(of));
            Ok(Some((stack, Word { of, through })))
        });
        let Some((stack, word)) = start.await else {
            return;
        };
        me.atomic("scans a stack", |tx| {
            say!(tx, "scans the slots of {stack}");
            self.touch(tx, word)?;
            self.scan_stack(tx, self.concurrent_tracer(tx, scanner.bit()), stack);
            tx.modify(self.gc.walkers.at(stack), |walkers| *walkers -= 1);
            tx.reach(match scanner {
                Scanner::Collector(_) => self.gc.seen.scanned_concurrently,
                Scanner::Mounter => self.gc.seen.scanned_before_mount,
            });
            Ok(())
        })
        .await;
    }

    /// `exitConcurrentGCScan`: the last scanner to leave wakes the carrier that is recorded.
    async fn exit_scan(&self, me: &mut Actor, bit: ScanBit, of: ContinuationId) {
        let handshake = self.continuations.handshake;
        if handshake == ScanHandshake::None {
            return;
        }
        let clear = me.atomic("clears its scan bit", |tx| {
            say!(tx, "clears the {bit:?} scan bit of {of}");
            let state = self.continuations.states.at(of);
            let now = tx.get(state).without_scan(bit);
            tx.set(state, now);
            match now.carrier().filter(|_| !now.is_scanned()) {
                // Only this revision held the carrier's mutex around the CAS.
                Some(carrier) if handshake == ScanHandshake::LockFirst => {
                    self.notify(tx, carrier).map(|()| None)
                }
                waiter => Ok(waiter),
            }
        });
        if let Some(carrier) = clear.await {
            me.atomic("notifies a carrier", |tx| {
                say!(tx, "locks, notifies and unlocks publicFlagsMutex[{carrier}]");
                self.notify(tx, carrier)
            })
            .await;
        }
    }

    fn notify(&self, tx: &mut Tx, carrier: VmThreadId) -> StepResult {
        let mutex = self.continuations.public_flags_mutexes.at(carrier);
        mutex.lock(tx)?;
        mutex.wake_all(tx);
        mutex.unlock(tx);
        Ok(())
    }

    /// An access to native memory through a pointer that was loaded earlier.
    fn touch(&self, tx: &mut Tx, word: Word) -> StepResult {
        if let Some(native) = word.through {
            ensure!(
                tx,
                self.gc.no_freed_continuation,
                self.continuations.owner_of(tx, native) == Some(word.of),
                "a scan of {} touches {native} after it was freed",
                word.of
            );
        }
        Ok(())
    }
}

fn why_skipped(seen: State) -> &'static str {
    if !seen.is_active() {
        "it has no frames"
    } else if seen.is_fully_mounted() {
        "it is mounted"
    } else {
        "it is being scanned already"
    }
}
