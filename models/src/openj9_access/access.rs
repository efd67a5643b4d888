//! Acquiring and releasing ordinary VM access, and polling for halt requests.

use vmrace_sim::{Actor, Flow, Tx, View, say};

use super::FastAcquire;
use super::flags::Flag::{
    self, HaltExclusive, HaltedAtSafePoint, NotAtSafePoint, NotCountedByExclusive,
    NotCountedBySafePoint, RequestSafePoint, VmAccess,
};
use super::flags::{HALT_ANY, RELEASE_REQUIRED};
use super::vm::{Vm, VmThread, wait_while};

impl Vm {
    /// `internalAcquireVMAccess`.
    pub async fn acquire_access(&self, me: &mut Actor, current: VmThread) {
        let out_of_line = match self.fast_acquire {
            FastAcquire::HaltFlags => HALT_ANY,
            FastAcquire::ProposedSafePointRequest => RELEASE_REQUIRED,
        };
        me.call(async |me| {
            let acquired = me.atomic("fails to acquire VM access inline", |tx| {
                let inline = !current.flags.has_any(tx, out_of_line);
                if inline {
                    say!(tx, "acquires VM access inline");
                    current.flags.set(tx, &[VmAccess]);
                }
                Ok(inline)
            });
            if !acquired.await {
                self.acquire_access_with_mask(me, current, HALT_ANY).await;
            }
        })
        .await;
    }

    /// `internalAcquireVMAccessWithMask`: waits out only the flags in `halts`.
    pub async fn acquire_access_with_mask(
        &self,
        me: &mut Actor,
        current: VmThread,
        halts: &[Flag],
    ) {
        current.mutex.enter(me).await;
        self.acquire_access_no_mutex(me, current, halts).await;
        current.mutex.exit(me).await;
    }

    /// `internalAcquireVMAccessNoMutexWithMask`. The caller holds its own monitor.
    pub async fn acquire_access_no_mutex(&self, me: &mut Actor, current: VmThread, halts: &[Flag]) {
        let is_halted = |view: &View| current.flags.has_any(view, halts);
        wait_while(me, current.mutex, "sees whether it is halted", is_halted).await;
        me.atomic("acquires VM access", |tx| {
            current.flags.set(tx, &[VmAccess]);
            Ok(())
        })
        .await;
    }

    /// `internalReleaseVMAccess`.
    pub async fn release_access(&self, me: &mut Actor, current: VmThread) {
        me.call(async |me| {
            let released = me.atomic("fails to release VM access inline", |tx| {
                let inline = !current.flags.has_any(tx, RELEASE_REQUIRED);
                if inline {
                    say!(tx, "releases VM access inline");
                    current.flags.clear(tx, &[VmAccess]);
                }
                Ok(inline)
            });
            if !released.await {
                current.mutex.enter(me).await;
                self.release_access_no_mutex(me, current).await;
                current.mutex.exit(me).await;
            }
        })
        .await;
    }

    /// `internalReleaseVMAccessNoMutex`. The caller holds its own monitor.
    pub async fn release_access_no_mutex(&self, me: &mut Actor, current: VmThread) {
        me.atomic("releases VM access", |tx| {
            current.flags.clear(tx, &[VmAccess]);
            current.mutex.wake_all(tx);
            Ok(())
        })
        .await;
        me.atomic("responds to any request that counted it", |tx| {
            if current.flags.has_any(tx, &[HaltExclusive, RequestSafePoint]) {
                self.exclusive_mutex.lock(tx)?;
                self.respond_to_exclusive(tx, current);
                self.respond_to_safe_point(tx, current);
                self.exclusive_mutex.unlock(tx);
            }
            Ok(())
        })
        .fair()
        .await;
    }

    /// The caller holds its own monitor and `exclusive_mutex`, and has just given up VM access.
    pub fn respond_to_exclusive(&self, tx: &mut Tx, current: VmThread) {
        if current.flags.has(tx, HaltExclusive) && !current.flags.has(tx, NotCountedByExclusive) {
            self.respond(tx, self.exclusive);
        }
    }

    fn respond_to_safe_point(&self, tx: &mut Tx, current: VmThread) {
        if !current.flags.has(tx, RequestSafePoint) {
            return;
        }
        if current.flags.has(tx, NotAtSafePoint) {
            return tx.reach(self.witnesses.unsafe_release);
        }
        current.flags.clear(tx, &[RequestSafePoint]);
        current.flags.set(tx, &[HaltedAtSafePoint]);
        if !current.flags.has(tx, NotCountedBySafePoint) {
            self.respond(tx, self.safe_point);
        }
    }

    /// `javaCheckAsyncMessages`, which a stack or loop check calls once a halt has been posted.
    pub async fn poll(&self, me: &mut Actor, current: VmThread) {
        if !current.flags.test_any(me, RELEASE_REQUIRED).await {
            return;
        }
        current.mutex.enter(me).await;
        me.repeat((), async |me, ()| {
            if !current.flags.test_any(me, RELEASE_REQUIRED).await {
                return Flow::Break(());
            }
            self.release_access_no_mutex(me, current).await;
            self.acquire_access_no_mutex(me, current, HALT_ANY).await;
            Flow::Continue(())
        })
        .await;
        current.mutex.exit(me).await;
    }

    /// Gives up VM access and takes it again, so that any halt takes effect.
    pub async fn cycle_access(&self, me: &mut Actor, current: VmThread) {
        self.release_access(me, current).await;
        self.acquire_access(me, current).await;
    }
}
