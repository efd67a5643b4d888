//! The handshake as upstream has it now.

use super::word::Word;
use super::{CompareAndSwap, MountHandshake, ScanClaim};
use crate::kernel::{Assembly, Running, Vm, slot};
use crate::openj9::core::{ContinuationId, Mount, OpenJ9, Scanner, State, VmThreadId};
use crate::runtime::Chosen;
use vmrace_sim::Order;
use vmrace_sim::sync::{Monitor, WakeUp};
use vmrace_sim::{Actor, Cell, Retry, StepResult, Tx, Witness, say};

#[derive(Clone, Copy)]
pub struct Today {
    pub claim: Chosen<ScanClaim>,
    compare_and_swap: Chosen<CompareAndSwap>,
    has_weak_memory: bool,
    mount_waited: Witness,
    pub claim_lost: Witness,
    pub scanned_by_both: Witness,
    pub scanned_while_pending: Witness,
}

#[slot]
impl MountHandshake for Today {
    async fn before_swap(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    ) {
        let handshake = on.vm.get::<dyn MountHandshake>();
        me.call(async |me| handshake.synchronize(me, on, continuation).await).await;
        on.vm.gc().pre_mount(me, on, continuation).await;
    }

    async fn synchronize(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    ) {
        let (state, carrier) = (on.vm.continuations.states.at(continuation), on.vm_thread());
        me.call(async |me| _ = self.record(me, state, Mount::Pending(carrier)).await).await;
        me.retry(async |me| {
            let mut seen = state.load(me).await;
            if seen.is_scanned() {
                seen = on.vm.get::<dyn MountHandshake>().wait_for_scans(me, on, continuation).await;
            }
            self.clear_pending(me, state, seen, carrier).await.into()
        })
        .await;
    }

    async fn wait_for_scans(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    ) -> State {
        let state = on.vm.continuations.states.at(continuation);
        mutex_of(on).enter(me).await;
        let wait = me.retry(async |me| {
            let seen = state.load(me).await;
            if !seen.is_scanned() {
                return Retry::Done(seen);
            }
            self.sleep_without_access(me, on).await;
            Retry::Again
        });
        let seen = wait.await;
        mutex_of(on).exit(me).await;
        seen
    }

    async fn after_swap(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    ) {
        if self.has_weak_memory {
            me.fence().await;
        }
        // No CAS: upstream relies on nobody else changing the word while it is fully mounted.
        let state = on.vm.continuations.states.at(continuation);
        let seen = state.load(me).await;
        state.store(me, seen.with_mount(Mount::Unmounted)).await;
    }

    async fn try_claim(
        &self,
        me: &mut Actor,
        vm: &Vm<OpenJ9>,
        scanner: Scanner,
        continuation: ContinuationId,
    ) -> bool {
        let word = Word::new(self, vm, continuation);
        me.retry(async |me| {
            let seen = word.load(me).await;
            if !may_scan(scanner, seen) {
                return word.skip(me, seen);
            }
            match word.set_scan_bit(me, scanner.bit(), |_| seen).await {
                Ok(()) => Retry::Done(true),
                Err(_) => word.give_up(me),
            }
        })
        .await
    }

    /// The last scanner to leave wakes the carrier that is recorded.
    async fn exit_scan(
        &self,
        me: &mut Actor,
        vm: &Vm<OpenJ9>,
        scanner: Scanner,
        continuation: ContinuationId,
    ) {
        let (word, order) = (Word::new(self, vm, continuation), self.order(me, Order::Release));
        let clear =
            me.atomic("clears its scan bit", |tx| Ok(word.clear_scan_bit(tx, scanner.bit())));
        if let Some(carrier) = clear.ordered(order).await {
            me.atomic("notifies a carrier", |tx| {
                say!(tx, "locks, notifies and unlocks publicFlagsMutex[{carrier}]");
                notify(tx, vm, carrier)
            })
            .await;
        }
    }
}

pub fn may_scan(scanner: Scanner, seen: State) -> bool {
    let is_left_alone = !seen.is_fully_mounted() || scanner == Scanner::Mounter;
    seen.is_active() && is_left_alone && !seen.is_scanned_by(scanner.bit())
}

pub fn mutex_of(on: Running<'_, OpenJ9>) -> Monitor {
    on.vm.continuations.public_flags_mutexes.at(on.vm_thread())
}

pub fn notify(tx: &mut Tx, vm: &Vm<OpenJ9>, carrier: VmThreadId) -> StepResult {
    let mutex = vm.continuations.public_flags_mutexes.at(carrier);
    mutex.lock(tx)?;
    mutex.wake_all(tx);
    mutex.unlock(tx);
    Ok(())
}

/// Upstream waits for this on the mutex, and so keeps no scanner from notifying. Not waiting for a
/// mere request comes to the same.
#[track_caller]
pub fn enter_vm(me: &mut Actor, on: Running<'_, OpenJ9>) -> impl Future<Output = ()> {
    me.atomic("acquires VM access", move |tx| {
        on.vm.access.wait_for_pause(tx)?;
        on.vm.access.hold(tx);
        Ok(())
    })
}

impl Today {
    pub fn new(vm: &mut Assembly<OpenJ9>) -> Self {
        Self {
            claim: vm.revision(),
            compare_and_swap: vm.revision(),
            has_weak_memory: vm.core.has_weak_memory,
            mount_waited: vm.model.witness("mount-waited-for-scan"),
            claim_lost: vm.model.witness("scan-claim-lost"),
            scanned_by_both: vm.model.witness("scanned-by-both-collectors"),
            scanned_while_pending: vm.model.witness("scanned-while-pending"),
        }
    }

    /// Adds the carrier id and answers the old word. A CAS loop that always retries is one update.
    #[track_caller]
    pub fn record(
        &self,
        me: &mut Actor,
        state: Cell<State>,
        mount: Mount,
    ) -> impl Future<Output = State> {
        let order = self.order(me, Order::Relaxed);
        state.update(me, move |state| state.with_mount(mount)).ordered(order)
    }

    #[track_caller]
    pub fn clear_pending(
        &self,
        me: &mut Actor,
        state: Cell<State>,
        seen: State,
        carrier: VmThreadId,
    ) -> impl Future<Output = Result<(), State>> {
        let order = self.order(me, Order::Acquire);
        state.compare_exchange(me, seen, seen.with_mount(Mount::Mounted(carrier))).ordered(order)
    }

    /// The caller holds the mutex.
    pub async fn sleep_without_access(&self, me: &mut Actor, on: Running<'_, OpenJ9>) {
        self.leave_vm(me, on).await;
        mutex_of(on).wait(me, WakeUp::Notified).await;
        enter_vm(me, on).await;
    }

    #[track_caller]
    pub fn leave_vm(&self, me: &mut Actor, on: Running<'_, OpenJ9>) -> impl Future<Output = ()> {
        me.atomic("releases VM access to wait for a scan", move |tx| {
            tx.reach(self.mount_waited);
            on.vm.access.let_go(tx);
            Ok(())
        })
    }

    /// What a CAS orders. Upstream has no barrier beside any; `proposed` is the one that it lacks.
    pub fn order(&self, me: &Actor, proposed: Order) -> Order {
        match self.has_weak_memory.then(|| self.compare_and_swap.follow(me)) {
            None | Some(CompareAndSwap::Fenced) => Order::Full,
            Some(CompareAndSwap::Unordered) => Order::Relaxed,
            Some(CompareAndSwap::AcquireRelease) => proposed,
        }
    }
}
