//! The native fast path (atomic-free JNI).
//!
//! A thread that calls native code keeps its `VmAccess` flag and only stores `inNative`. It then
//! loads its flags, while a requester sets a flag and then loads `inNative`. Unless something
//! orders the thread's store before its load, each side can miss the other.

use vmrace_sim::{Actor, Order, readable, say};

use super::{NativeBarrier, NativeOrdering, Shipped, access};
use crate::openj9_access::core::VmThread;
use crate::openj9_access::core::flags::Flag::{self, VmAccess};
use crate::openj9_access::core::flags::{HALT_ANY, RELEASE_REQUIRED};

impl Shipped {
    /// `inlineExitVMToJNI`, and `internalExitVMToJNI` when any flag is up.
    pub async fn exit_vm_to_jni(&self, me: &mut Actor, current: VmThread<'_>) {
        let has_write_barrier = self.native_barrier.follow(me) == NativeBarrier::Fence
            || self.native_ordering.follow(me) == NativeOrdering::ProposedAcquireRelease;
        let order = if has_write_barrier { Order::Release } else { Order::Relaxed };
        current.in_native.store(me, true).ordered(order).await;
        if self.may_stay_inline(me, current).await {
            return;
        }
        me.fence().await;
        current.mutex.enter(me).await;
        self.release_if_required(me, current).await;
        current.mutex.exit(me).await;
    }

    /// `inlineEnterVMFromJNI`, and `internalEnterVMFromJNI` when any flag is up.
    pub async fn enter_vm_from_jni(&self, me: &mut Actor, current: VmThread<'_>) {
        current.in_native.store(me, false).await;
        if self.may_stay_inline(me, current).await {
            return;
        }
        me.fence().await;
        current.mutex.enter(me).await;
        self.release_if_required(me, current).await;
        let must_acquire = me.unfenced("sees whether it has lost VM access", |tx| {
            if current.flags.has_any(tx, HALT_ANY) {
                tx.reach(self.witnesses.halted_on_return);
            }
            Ok(!current.flags.has(tx, VmAccess))
        });
        if must_acquire.await {
            access(current).acquire_no_mutex(me, current, HALT_ANY).await;
        }
        current.mutex.exit(me).await;
    }

    /// `flushProcessWriteBuffers`, in the builds that have it.
    pub async fn flush_write_buffers(&self, me: &mut Actor) {
        if let NativeBarrier::Flush | NativeBarrier::FlushOnePass = self.native_barrier.follow(me) {
            me.fence_everywhere().await;
        }
    }

    /// Whether halting threads and counting them are passes of their own, with room for a flush.
    pub fn is_two_pass(&self, me: &Actor) -> bool {
        matches!(self.native_barrier.follow(me), NativeBarrier::Flush | NativeBarrier::InventedNone)
    }

    /// The first of two passes: sets `flags` on each of `threads`, and flushes.
    pub async fn post_halts(
        &self,
        me: &mut Actor,
        threads: impl Iterator<Item = VmThread<'_>>,
        flags: &[Flag],
    ) {
        for thread in threads {
            me.atomic("posts its request to a thread", |tx| {
                thread.mutex.lock(tx)?;
                say!(tx, "posts {} to {}", readable(flags), thread.id);
                thread.flags.set(tx, flags);
                thread.mutex.unlock(tx);
                Ok(())
            })
            .fair()
            .await;
        }
        self.flush_write_buffers(me).await;
    }

    /// A requester's load of another thread's `inNative`.
    pub async fn is_in_native(&self, me: &mut Actor, thread: VmThread<'_>) -> bool {
        me.unfenced("sees whether the thread is in native code", |tx| {
            let in_native = tx.get(thread.in_native);
            say!(tx, "loads inNative[{}] = {in_native}", thread.id);
            if in_native {
                tx.reach(self.witnesses.native_not_counted);
            }
            Ok(in_native)
        })
        .await
    }

    fn order_of_flag_loads(&self, me: &Actor) -> Order {
        match self.native_ordering.follow(me) {
            NativeOrdering::Unordered => Order::Relaxed,
            NativeOrdering::ProposedAcquireRelease => Order::Acquire,
        }
    }

    async fn may_stay_inline(&self, me: &mut Actor, current: VmThread<'_>) -> bool {
        if self.native_barrier.follow(me) == NativeBarrier::Fence {
            me.fence().await;
        }
        let order = self.order_of_flag_loads(me);
        me.unfenced("sees whether VM access is its only flag", |tx| {
            Ok(current.flags.is_only(tx, VmAccess))
        })
        .ordered(order)
        .await
    }

    async fn release_if_required(&self, me: &mut Actor, current: VmThread<'_>) {
        // A requester lifts its halt without the monitor, so holding that orders nothing here.
        let order = self.order_of_flag_loads(me);
        me.call(async |me| {
            let required = me.unfenced("sees whether it must release VM access", |tx| {
                Ok(current.flags.has_any(tx, RELEASE_REQUIRED) && current.flags.has(tx, VmAccess))
            });
            if required.ordered(order).await {
                access(current).release_no_mutex(me, current).await;
            }
        })
        .await;
    }
}
