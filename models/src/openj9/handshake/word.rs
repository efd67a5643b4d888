//! A scanner's accesses to a state word.

use super::ScanClaim;
use super::today::Today;
use crate::kernel::Vm;
use crate::openj9::core::{ContinuationId, Mount, NativeId, OpenJ9, ScanBit, State, VmThreadId};
use vmrace_sim::{Actor, Cell, Retry, StepResult, Tx, note, say};
use vmrace_sim::{Order, readable};

/// The state word of one continuation, as a scanner finds it.
pub struct Word<'a> {
    today: &'a Today,
    vm: &'a Vm<OpenJ9>,
    of: ContinuationId,
    /// The `vmRef` that it loaded, in the revisions that keep the word in native memory.
    pub through: Option<NativeId>,
}

impl<'a> Word<'a> {
    pub fn new(today: &'a Today, vm: &'a Vm<OpenJ9>, of: ContinuationId) -> Self {
        Self { today, vm, of, through: None }
    }

    #[track_caller]
    pub fn load(&self, me: &mut Actor) -> impl Future<Output = State> {
        me.unfenced("loads a state word", |tx| {
            let seen = tx.get(self.cell());
            say!(tx, "loads state[{}] = {}", self.of, readable(&seen));
            self.touch(tx).map(|()| seen)
        })
    }

    /// A CAS from what `expected` makes of the word that it finds.
    #[track_caller]
    pub fn set_scan_bit(
        &self,
        me: &mut Actor,
        bit: ScanBit,
        expected: impl Fn(State) -> State + Sync,
    ) -> impl Future<Output = Result<(), State>> {
        let (of, order) = (self.of, self.today.order(me, Order::Acquire));
        let claim = me.atomic("tries to claim a stack", move |tx| {
            self.touch(tx)?;
            let found = tx.get(self.cell());
            if found != expected(found) {
                say!(tx, "fails to claim {of}: its state is now {}", readable(&found));
                tx.reach(self.today.claim_lost);
                return Ok(Err(found));
            }
            say!(tx, "sets the {} scan bit of {of}", readable(&bit));
            if found.is_scanned() {
                tx.reach(self.today.scanned_by_both);
            }
            if let Mount::Pending(_) = found.mount {
                tx.reach(self.today.scanned_while_pending);
            }
            tx.set(self.cell(), found.with_scan(bit));
            Ok(Ok(()))
        });
        claim.ordered(order)
    }

    /// Answers the carrier to wake, if this was the last scan.
    pub fn clear_scan_bit(&self, tx: &mut Tx, bit: ScanBit) -> Option<VmThreadId> {
        say!(tx, "clears the {} scan bit of {}", readable(&bit), self.of);
        let now = tx.get(self.cell()).without_scan(bit);
        tx.set(self.cell(), now);
        now.carrier().filter(|_| !now.is_scanned())
    }

    /// Ends a claim that the word, `seen`, rules out.
    #[track_caller]
    pub fn skip(&self, me: &mut Actor, seen: State) -> Retry<bool> {
        let reason = if !seen.is_active() {
            "it has no frames"
        } else if seen.is_fully_mounted() {
            "it is mounted"
        } else {
            "it is being scanned already"
        };
        note!(me, "skips the stack, since {reason}");
        Retry::Done(false)
    }

    /// What follows a CAS that has failed.
    #[track_caller]
    pub fn give_up(&self, me: &mut Actor) -> Retry<bool> {
        if self.today.claim.follow(me) == ScanClaim::Retry {
            return Retry::Again;
        }
        note!(me, "skips the stack, without a second attempt");
        Retry::Done(false)
    }

    fn cell(&self) -> Cell<State> {
        self.vm.continuations.states.at(self.of)
    }

    fn touch(&self, tx: &Tx) -> StepResult {
        self.through.map_or(Ok(()), |native| self.vm.continuations.touch(tx, self.of, native))
    }
}
