//! Acquiring and releasing ordinary VM access, and polling for halt requests.

use vmrace_sim::{Actor, Flow, Tx, View, say};

use super::responses::wait_while;
use super::{FastAcquire, Shipped, access};
use crate::openj9_access::core::VmThread;
use crate::openj9_access::core::flags::Flag::{
    self, HaltExclusive, HaltedAtSafePoint, NotAtSafePoint, NotCountedByExclusive,
    NotCountedBySafePoint, RequestSafePoint, VmAccess,
};
use crate::openj9_access::core::flags::{HALT_ANY, RELEASE_REQUIRED};

impl Shipped {
    /// `internalAcquireVMAccess`.
    pub async fn internal_acquire(&self, me: &mut Actor, current: VmThread<'_>) {
        let out_of_line = match self.fast_acquire.follow(me) {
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
                access(current).acquire_with_mask(me, current, HALT_ANY).await;
            }
        })
        .await;
    }

    /// `internalAcquireVMAccessWithMask`: waits out only the flags in `halts`.
    pub async fn internal_acquire_with_mask(
        &self,
        me: &mut Actor,
        current: VmThread<'_>,
        halts: &[Flag],
    ) {
        current.mutex.enter(me).await;
        access(current).acquire_no_mutex(me, current, halts).await;
        current.mutex.exit(me).await;
    }

    /// `internalAcquireVMAccessNoMutexWithMask`. The caller holds its own monitor.
    pub async fn internal_acquire_no_mutex(
        &self,
        me: &mut Actor,
        current: VmThread<'_>,
        halts: &[Flag],
    ) {
        let is_halted = |view: &View| current.flags.has_any(view, halts);
        wait_while(me, current.mutex, "sees whether it is halted", is_halted).await;
        me.atomic("acquires VM access", |tx| {
            current.flags.set(tx, &[VmAccess]);
            Ok(())
        })
        .await;
    }

    /// `internalReleaseVMAccess`.
    pub async fn internal_release(&self, me: &mut Actor, current: VmThread<'_>) {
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
                access(current).release_no_mutex(me, current).await;
                current.mutex.exit(me).await;
            }
        })
        .await;
    }

    /// `internalReleaseVMAccessNoMutex`. The caller holds its own monitor.
    pub async fn internal_release_no_mutex(&self, me: &mut Actor, current: VmThread<'_>) {
        me.atomic("releases VM access", |tx| {
            current.flags.clear(tx, &[VmAccess]);
            current.mutex.wake_all(tx);
            Ok(())
        })
        .await;
        me.atomic("responds to any request that counted it", |tx| {
            if current.flags.has_any(tx, &[HaltExclusive, RequestSafePoint]) {
                current.vm.exclusive_mutex.lock(tx)?;
                self.respond_to_exclusive(tx, current);
                self.respond_to_safe_point(tx, current);
                current.vm.exclusive_mutex.unlock(tx);
            }
            Ok(())
        })
        .fair()
        .await;
    }

    /// The caller holds its own monitor and `exclusive_mutex`, and has just given up VM access.
    pub fn respond_to_exclusive(&self, tx: &mut Tx, current: VmThread<'_>) {
        if current.flags.has(tx, HaltExclusive) && !current.flags.has(tx, NotCountedByExclusive) {
            self.respond(tx, current.vm, current.vm.exclusive);
        }
    }

    fn respond_to_safe_point(&self, tx: &mut Tx, current: VmThread<'_>) {
        if !current.flags.has(tx, RequestSafePoint) {
            return;
        }
        if current.flags.has(tx, NotAtSafePoint) {
            return tx.reach(self.witnesses.unsafe_release);
        }
        current.flags.clear(tx, &[RequestSafePoint]);
        current.flags.set(tx, &[HaltedAtSafePoint]);
        if !current.flags.has(tx, NotCountedBySafePoint) {
            self.respond(tx, current.vm, current.vm.safe_point);
        }
    }

    /// `javaCheckAsyncMessages`, which a stack or loop check calls once a halt has been posted.
    pub async fn check_async_messages(&self, me: &mut Actor, current: VmThread<'_>) {
        if !current.flags.test_any(me, RELEASE_REQUIRED).await {
            return;
        }
        current.mutex.enter(me).await;
        me.repeat((), async |me, ()| {
            if !current.flags.test_any(me, RELEASE_REQUIRED).await {
                return Flow::Break(());
            }
            access(current).release_no_mutex(me, current).await;
            access(current).acquire_no_mutex(me, current, HALT_ANY).await;
            Flow::Continue(())
        })
        .await;
        current.mutex.exit(me).await;
    }
}

/// Gives up VM access and takes it again, so that any halt takes effect.
pub async fn cycle_access(me: &mut Actor, current: VmThread<'_>) {
    access(current).release(me, current).await;
    access(current).acquire(me, current).await;
}
