//! What a thread can ask of the VM: access, a pause, an object or a collection.

use super::{ContinuationId, Frame, ObjectId, OpenJ9, Pool, Reference, VmThreadId};
use crate::kernel::{Running, Vm, slot};
use crate::workload::Collection;
use vmrace_sim::{Actor, Cell, Retry, Site, StepResult, Tx, Value, View, say};

/// The collector as the rest of the VM calls it, like `J9MemoryManagerFunctions`. Allocation needs
/// it, so it is declared here.
#[slot("collector")]
pub trait GcPolicy {
    /// `gc scavenge` or `gc global`, for a thread that is at a poll.
    async fn collect(&self, me: &mut Actor, on: Running<'_, OpenJ9>, collection: Collection);

    /// The collection of a thread that has found no room.
    async fn collect_for_allocation(&self, me: &mut Actor, on: Running<'_, OpenJ9>);

    /// A whole global collection, for a caller that has stopped the world.
    fn collect_in_pause(&self, tx: &mut Tx, vm: &Vm<OpenJ9>) -> StepResult;

    /// When it scans stacks while mutators run.
    fn concurrency(&self) -> Concurrency;

    /// Whether its cycles are series of short pauses, which compilations keep out of.
    fn is_incremental(&self) -> bool;

    /// A mutator has loaded the reference to a `Continuation`.
    fn read_barrier(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, continuation: ContinuationId);

    /// `preMountContinuation`. The carrier holds VM access.
    async fn pre_mount(
        &self,
        me: &mut Actor,
        on: Running<'_, OpenJ9>,
        continuation: ContinuationId,
    );

    /// The same within a mount of one step, when no scan can be under way.
    fn pre_mount_at_once(
        &self,
        tx: &mut Tx,
        vm: &Vm<OpenJ9>,
        continuation: ContinuationId,
    ) -> StepResult;

    /// `postUnmountContinuation`: any slot of the stack may have changed.
    fn post_unmount(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, continuation: ContinuationId);
}

/// When a collector scans stacks while mutators run, so that mounts must go step by step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concurrency {
    /// At no time.
    Never,
    /// While [`is_cycle_on`](super::Heap::is_cycle_on) is set. That changes only in a pause, which
    /// a mounter's VM access keeps out.
    DuringCycles,
    /// At any time.
    Always,
}

impl Vm<OpenJ9> {
    /// The collector.
    pub fn gc(&self) -> &dyn GcPolicy {
        self.get::<dyn GcPolicy>()
    }
}

impl Running<'_, OpenJ9> {
    /// The `J9VMThread` beneath this thread.
    pub fn vm_thread(self) -> VmThreadId {
        self.vm.roster.vm_thread_of(self.carrier).expect("a carrier is a platform thread")
    }

    /// The frames on the stack that it runs on.
    pub fn frames(self, view: &View) -> Cell<Vec<Frame>> {
        let stacks = &self.vm.stacks;
        stacks.frames.at(view.get(stacks.running.at(self.vm_thread())))
    }

    /// `internalAcquireVMAccess`: keeps pauses out over several steps. A single
    /// [`step`](Self::step) needs no more than its poll. Release it before the operation ends.
    #[track_caller]
    pub fn acquire_access(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.step(me, "acquires VM access", move |tx| {
            self.vm.access.hold(tx);
            Ok(())
        })
    }

    /// `internalReleaseVMAccess`.
    #[track_caller]
    pub fn release_access(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.vm.access.release(me)
    }

    /// A [`pause`](Self::pause) that waits for the other holders of VM access as
    /// `acquireExclusiveVMAccess` does: without access of its own, and halting newcomers.
    ///
    /// A caller that holds VM access gives it up, and has it again when `body` runs. Other pauses
    /// may come in between and move objects. Requests are granted in any order, where upstream
    /// has a queue.
    #[track_caller]
    pub fn stop_the_world<R: Value>(
        self,
        me: &mut Actor,
        label: &'static str,
        body: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> impl Future<Output = R> {
        self.stop_the_world_at(Site::here(), me, label, body)
    }

    /// The same, shown at `site`, for a wrapper that takes more steps.
    pub async fn stop_the_world_at<R: Value>(
        self,
        site: Site,
        me: &mut Actor,
        label: &'static str,
        body: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> R {
        let access = self.vm.access;
        let attempt = me.atomic(label, |tx| {
            self.poll(tx)?;
            if access.must_queue(tx) {
                say!(tx, "requests exclusive VM access");
                access.set_requesting(tx, true);
                return Ok(Err(access.let_go(tx)));
            }
            access.wait_for_others_to_release(tx)?;
            body(tx).map(Ok)
        });
        let had_access = match attempt.fair().at(site).await {
            Ok(answer) => return answer,
            Err(had_access) => had_access,
        };
        let granted = self.pause(me, label, |tx| {
            access.set_requesting(tx, false);
            if had_access {
                access.hold(tx);
            }
            body(tx)
        });
        granted.at(site).await
    }

    /// `acquireExclusiveVMAccess`: [stops the world](Self::stop_the_world) for several steps, which
    /// the caller takes with [`step`](Self::step). It does not nest.
    #[track_caller]
    pub fn acquire_exclusive(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.stop_the_world(me, "stops the world", move |tx| {
            self.vm.access.keep_world_stopped(tx);
            Ok(())
        })
    }

    /// `releaseExclusiveVMAccess`.
    #[track_caller]
    pub fn release_exclusive(self, me: &mut Actor) -> impl Future<Output = ()> {
        me.atomic("restarts the world", move |tx| {
            self.vm.access.resume_world(tx);
            Ok(())
        })
    }

    /// Collects garbage. A thread that holds VM access loses it meanwhile, so other pauses may
    /// come first. One that has stopped the world collects all of the heap within its pause.
    pub async fn collect(self, me: &mut Actor, collection: Collection) {
        let ask = self.step(me, "asks for a collection", |tx| self.prepare_to_collect(tx));
        if let Some(had_access) = ask.await {
            self.vm.gc().collect(me, self, collection).await;
            self.regain_access(me, had_access).await;
        }
    }

    /// Allocates an object in `pool` and initialises it, with no poll in between. As in any JVM, a
    /// thread that finds no room [collects](Self::collect) and tries again.
    #[track_caller]
    pub fn allocate(
        self,
        me: &mut Actor,
        label: &'static str,
        pool: &Pool,
        initialise: impl Fn(&mut Tx, Reference) -> StepResult + Sync,
    ) -> impl Future<Output = ()> {
        let (site, heap) = (Site::here(), &self.vm.heap);
        me.retry(async move |me| {
            let attempt = me.atomic(label, |tx| {
                self.poll(tx)?;
                let is_free = |&object: &ObjectId| heap.find(tx, object).is_none();
                let Some(object) = pool.of(self.thread).find(is_free) else {
                    say!(tx, "finds no room for an object");
                    tx.count(heap.collections_forced, 1);
                    return self.prepare_to_collect(tx).map(Err);
                };
                let reference = heap.place(tx, object);
                initialise(tx, reference).map(Ok)
            });
            match attempt.at(site).await {
                Ok(()) => return Retry::Done(()),
                Err(None) => {}
                Err(Some(had_access)) => {
                    self.vm.gc().collect_for_allocation(me, self).await;
                    self.regain_access(me, had_access).await;
                }
            }
            Retry::Again
        })
    }

    /// Collects at once if the thread has stopped the world. Otherwise gives up its VM access, and
    /// answers whether it had any.
    fn prepare_to_collect(self, tx: &mut Tx) -> StepResult<Option<bool>> {
        let access = self.vm.access;
        if access.is_exclusive_to(tx, tx.actor()) {
            return self.vm.gc().collect_in_pause(tx, self.vm).map(|()| None);
        }
        Ok(Some(access.is_held_by(tx, tx.actor()) && access.let_go(tx)))
    }

    async fn regain_access(self, me: &mut Actor, had_access: bool) {
        if had_access {
            self.acquire_access(me).await;
        }
    }
}
