//! How a mount and a concurrent scan of a continuation's stack keep out of each other's way.
//!
//! Upstream: `runtime/vm/ContinuationHelpers.cpp` for the mounter, and
//! `runtime/gc_base/GCExtensions.cpp` for the scanner.

mod earlier;
mod today;
mod word;

use self::earlier::Earlier;
use self::today::Today;
use crate::kernel::{Assembly, Module, Running, Spec, Vm, slot};
use crate::openj9::core::{
    Concurrency, ContinuationId, GcPolicy, HANDSHAKE, OpenJ9, Scanner, StackId, State, VmThreadId,
};
use crate::protocol;
use crate::runtime::{InputError, Property};
use vmrace_sim::{Actor, Piece, StepResult, Tx, View, say};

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

protocol! {
    /// What `lockCompareExchange` on a state word orders, under weak memory.
    pub enum CompareAndSwap for "compare_and_swap", default Unordered {
        /// Nothing, as in builds with the XL compilers (AIX).
        Unordered = "unordered",
        /// Everything, as in builds with GCC, where it is `__sync_val_compare_and_swap`.
        Fenced = "fenced",
        /// A barrier follows the claim and the clearing of the pending bit, and one precedes the
        /// clearing of a scan bit.
        AcquireRelease = "proposed-acquire-release",
    }
}

/// The claim that the handshake exists to keep.
pub const NO_SCAN_OF_RUNNING_STACK: Property = Property::new(
    "no-scan-of-running-stack",
    "No thread runs on a stack that a concurrent collector is scanning.",
);

/// Both halves of the handshake. Whoever calls one holds VM access.
#[slot("scan_handshake")]
pub trait MountHandshake {
    /// All that `enterContinuation` does before it exchanges the stacks: it
    /// [synchronizes](Self::synchronize), and runs the [pre-mount barrier](GcPolicy::pre_mount).
    async fn before_swap(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    );

    /// `synchronizeWithConcurrentGCScan`: makes the continuation fully mounted.
    async fn synchronize(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    );

    /// Waits until the state word has no scan bit, and answers it. Whole collections can run
    /// meanwhile.
    async fn wait_for_scans(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    ) -> State;

    /// What `yieldContinuation` does between the exchange and the post-unmount barrier: it clears
    /// the carrier id.
    async fn after_swap(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    );

    /// `tryWinningConcurrentGCScan`. Answers whether the stack is to be scanned.
    async fn try_claim(
        &self,
        me: &mut Actor,
        vm: &Vm<OpenJ9>,
        scanner: Scanner,
        continuation: ContinuationId,
    ) -> bool;

    /// `exitConcurrentGCScan`.
    async fn exit_scan(
        &self,
        me: &mut Actor,
        vm: &Vm<OpenJ9>,
        scanner: Scanner,
        continuation: ContinuationId,
    );
}

/// The module that provides the [`MountHandshake`].
pub struct Handshake;

impl Module<OpenJ9> for Handshake {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        spec.protocol::<ScanHandshake>().protocol::<ScanClaim>().protocol::<CompareAndSwap>();
        spec.property(NO_SCAN_OF_RUNNING_STACK).provides::<dyn MountHandshake>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let (today, revision) = (Today::new(vm), vm.revision());
        vm.provide::<dyn MountHandshake>(match revision.peek() {
            ScanHandshake::TestedExchange => Box::new(today),
            _ => Box::new(Earlier { today, revision }),
        });
        let property = vm.property(NO_SCAN_OF_RUNNING_STACK);
        let scans = Scanning(vm.model.risk(property, "scans a stack while mutators run"));
        vm.provide(Box::new(scans));
        if vm.get::<dyn GcPolicy>().concurrency() != Concurrency::Never || vm.is_open(HANDSHAKE) {
            let threads = vm.core.roster.vm_threads();
            vm.invariant_for_each(NO_SCAN_OF_RUNNING_STACK, threads, runs_unscanned);
        }
        Ok(())
    }
}

/// The risk that [`scan_concurrently`] takes.
struct Scanning(Piece);

fn runs_unscanned(view: &View, vm: &Vm<OpenJ9>, thread: VmThreadId) -> Result<(), String> {
    let stack = view.get(vm.stacks.running.at(thread));
    match view.get(vm.continuations.walkers.at(stack)) {
        0 => Ok(()),
        _ => Err(format!("{thread} runs on {stack} while it is being scanned")),
    }
}

/// `scanContinuationNativeSlots`: claims the stack in `continuation`, has `visit` scan it while
/// mutators run, and gives it back. The caller holds VM access.
pub async fn scan_concurrently(
    me: &mut Actor,
    vm: &Vm<OpenJ9>,
    scanner: Scanner,
    continuation: ContinuationId,
    visit: impl Fn(&mut Tx, StackId) -> StepResult + Sync,
) {
    let handshake = vm.get::<dyn MountHandshake>();
    me.call(async |me| {
        if me.call(async |me| handshake.try_claim(me, vm, scanner, continuation).await).await {
            me.call(async |me| walk(me, vm, continuation, &visit).await).await;
            handshake.exit_scan(me, vm, scanner, continuation).await;
        }
    })
    .await;
}

/// `walkContinuationStackFrames`, in two steps so that others can run during it. Neither is a
/// fence: the first only loads, and the second's updates order nothing.
async fn walk(
    me: &mut Actor,
    vm: &Vm<OpenJ9>,
    of: ContinuationId,
    visit: &(impl Fn(&mut Tx, StackId) -> StepResult + Sync),
) {
    let continuations = &vm.continuations;
    let start = me.unfenced("starts to scan a stack", |tx| {
        let native = tx.get(continuations.vm_refs.at(of));
        let Some((native, stack)) = native.zip(continuations.saved_stack(tx, of)) else {
            say!(tx, "finds no stack in {of}");
            return Ok(None);
        };
        say!(tx, "starts to scan {stack}");
        tx.uses(vm.get::<Scanning>().0);
        tx.modify(continuations.walkers.at(stack), |walkers| *walkers += 1);
        Ok(Some((native, stack)))
    });
    let Some((native, stack)) = start.await else {
        return;
    };
    let scan = me.atomic("scans a stack", |tx| {
        say!(tx, "scans the slots of {stack}");
        continuations.touch(tx, of, native)?;
        visit(tx, stack)?;
        tx.modify(continuations.walkers.at(stack), |walkers| *walkers -= 1);
        Ok(())
    });
    scan.relaxed().await;
}
