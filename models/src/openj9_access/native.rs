//! The native fast path (atomic-free JNI).
//!
//! A thread that calls native code keeps its `VmAccess` flag and only stores `inNative`. It then
//! loads its flags, while a requester sets a flag and then loads `inNative`. Unless something
//! orders the thread's store before its load, each side can miss the other.

use vmrace_sim::{Actor, say};

use super::NativeBarrier;
use super::flags::Flag::{self, VmAccess};
use super::flags::{HALT_ANY, RELEASE_REQUIRED};
use super::vm::{Vm, VmThread};

impl Vm {
    /// `inlineExitVMToJNI`, and `internalExitVMToJNI` when any flag is up.
    pub async fn exit_to_native(&self, me: &mut Actor, current: VmThread) {
        current.in_native.store(me, true).await;
        if self.may_stay_inline(me, current).await {
            return;
        }
        me.fence().await;
        current.mutex.enter(me).await;
        self.release_if_required(me, current).await;
        current.mutex.exit(me).await;
    }

    /// `inlineEnterVMFromJNI`, and `internalEnterVMFromJNI` when any flag is up.
    pub async fn enter_from_native(&self, me: &mut Actor, current: VmThread) {
        current.in_native.store(me, false).await;
        if self.may_stay_inline(me, current).await {
            return;
        }
        me.fence().await;
        current.mutex.enter(me).await;
        self.release_if_required(me, current).await;
        let must_acquire = me.ghost("sees whether it has lost VM access", |tx| {
            if current.flags.has_any(tx, HALT_ANY) {
                tx.reach(self.witnesses.halted_on_return);
            }
            Ok(!current.flags.has(tx, VmAccess))
        });
        if must_acquire.await {
            self.acquire_access_no_mutex(me, current, HALT_ANY).await;
        }
        current.mutex.exit(me).await;
    }

    /// `flushProcessWriteBuffers`, in the builds that have it.
    pub async fn flush_write_buffers(&self, me: &mut Actor) {
        if let NativeBarrier::Flush | NativeBarrier::FlushOnePass = self.native_barrier {
            me.fence_everywhere().await;
        }
    }

    /// Whether halting threads and counting them are passes of their own, with room for a flush.
    pub fn is_two_pass(&self) -> bool {
        matches!(self.native_barrier, NativeBarrier::Flush | NativeBarrier::InventedNone)
    }

    /// The first of two passes: sets `flags` on each of `threads`, and flushes.
    pub async fn post_halts(
        &self,
        me: &mut Actor,
        threads: impl Iterator<Item = VmThread>,
        flags: &[Flag],
    ) {
        for thread in threads {
            me.atomic("posts its request to a thread", |tx| {
                thread.mutex.lock(tx)?;
                say!(tx, "posts {flags:?} to {}", thread.id);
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
    pub async fn is_in_native(&self, me: &mut Actor, thread: VmThread) -> bool {
        me.ghost("sees whether the thread is in native code", |tx| {
            let in_native = tx.get(thread.in_native);
            say!(tx, "loads inNative[{}] = {in_native}", thread.id);
            if in_native {
                tx.reach(self.witnesses.native_not_counted);
            }
            Ok(in_native)
        })
        .await
    }

    async fn may_stay_inline(&self, me: &mut Actor, current: VmThread) -> bool {
        if self.native_barrier == NativeBarrier::Fence {
            me.fence().await;
        }
        me.ghost("sees whether VM access is its only flag", |tx| {
            Ok(current.flags.is_only(tx, VmAccess))
        })
        .await
    }

    async fn release_if_required(&self, me: &mut Actor, current: VmThread) {
        me.call(async |me| {
            let required = me.ghost("sees whether it must release VM access", |tx| {
                Ok(current.flags.has_any(tx, RELEASE_REQUIRED) && current.flags.has(tx, VmAccess))
            });
            if required.await {
                self.release_access_no_mutex(me, current).await;
            }
        })
        .await;
    }
}
