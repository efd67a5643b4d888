//! What collectors see: the objects, the monitor enter records, the weak monitor table, and virtual
//! threads that nothing but a monitor's lists refers to.

use super::scripts::MonitorOp;
use super::{DeadWaiters, HeldMonitors, MonitorId, Monitors, ThreadTracking};
use crate::kernel::{Assembly, Leaving, Plan, Running, Vm, Window};
use crate::openj9::core::{
    Concurrency, ContinuationId, GcPolicy, Heap, Life, NO_DANGLING_REFERENCE, ObjectId, OpenJ9,
    Reference, StackId, TRACES_A_REFERENCE, Tracer,
};
use crate::openj9::gc::phases::Reachability;
use crate::runtime::{InputError, Location, Revision};
use crate::workload::ThreadId;
use std::collections::BTreeSet;
use vmrace_sim::{Cells, Id, Piece, StepResult, Tx, View, Witness, ensure, note};

/// Where an object lives, and what refers to it.
#[derive(Clone, Copy)]
struct Home {
    room: ObjectId,
    /// A static field holds an object that several threads name. Any other is a thread's own, as in
    /// `synchronized (new Object())`, and only its records keep it alive.
    is_shared: bool,
}

/// Carries the homes from `reserve` to `install`.
struct Homes(Vec<Home>);

pub struct Objects {
    homes: Vec<Home>,
    /// `monitorEnterRecords`. They are strong slots without barriers.
    records: Cells<ThreadId, Vec<(MonitorId, Reference)>>,
    traces: Piece,
    waiter_collected: Witness,
}

impl Objects {
    pub fn reserve(plan: &mut Plan<OpenJ9>) {
        let names = plan.workload.names();
        let mut users = vec![0; names.count::<MonitorId>()];
        for group in plan.workload.groups() {
            let ops = group.script.operations().filter_map(|(op, _)| op.get::<MonitorOp>());
            for object in ops.map(|op| op.object()).collect::<BTreeSet<_>>() {
                users[object.index()] += group.threads().len();
            }
        }
        let homes = names.all::<MonitorId>().map(|object| Home {
            room: plan.model.id(format!("the object {}", names.name(object))),
            is_shared: users[object.index()] > 1,
        });
        let homes = Homes(homes.collect());
        plan.provide(Box::new(homes));
        if plan.revisions.get::<ThreadTracking>() == ThreadTracking::Off {
            plan.open(Window::THREAD_REFERENCES);
        }
    }

    pub fn new(vm: &mut Assembly<OpenJ9>) -> Self {
        let no_dangling_reference = vm.property(NO_DANGLING_REFERENCE);
        Self {
            homes: vm.take::<Homes>().0,
            records: vm.model.cells("monitorEnterRecords", |_| Vec::new()),
            traces: vm.model.risk(no_dangling_reference, TRACES_A_REFERENCE),
            waiter_collected: vm.model.witness("waiter-collected"),
        }
    }

    pub fn add_record(&self, tx: &mut Tx, on: Running<'_, OpenJ9>, object: MonitorId) {
        if let Some(address) = on.vm.heap.find(tx, self.homes[object.index()].room) {
            tx.modify(self.records.at(on.thread), |records| records.push((object, address)));
        }
    }

    pub fn remove_record(&self, tx: &mut Tx, thread: ThreadId, object: MonitorId) {
        tx.modify(self.records.at(thread), |records| {
            records.iter().rposition(|it| it.0 == object).map(|index| records.remove(index))
        });
    }

    pub fn has_record(&self, view: &View, thread: ThreadId, object: MonitorId) -> bool {
        view.peek(self.records.at(thread)).iter().any(|it| it.0 == object)
    }

    pub fn recorded(&self, view: &View, thread: ThreadId) -> BTreeSet<MonitorId> {
        view.peek(self.records.at(thread)).iter().map(|it| it.0).collect()
    }
}

pub fn listen(vm: &mut Assembly<OpenJ9>, monitors: &Monitors) -> Result<(), InputError> {
    let records = monitors.objects.records;
    vm.invariant_for_each(NO_DANGLING_REFERENCE, records.ids(), move |view, vm, thread| {
        view.peek(records.at(thread)).iter().try_for_each(|&(_, address)| {
            vm.heap.check(view, format_args!("a monitor enter record of {thread}"), address)
        })
    });
    vm.hooks.roots.add(|tx, vm, tracer| {
        vm.get::<Monitors>().trace(tx, vm, tracer);
        Ok(())
    });
    vm.hooks.continuation_freed.add(|tx, vm, continuation| {
        vm.get::<Monitors>().before_free(tx, vm.roster.thread_of(continuation))
    });
    if monitors.chosen.tracking.peek() == ThreadTracking::Off {
        collect_threads(vm)?;
    }
    let clears_table = match monitors.chosen.dead_waiters.peek() {
        DeadWaiters::UnlinkedFirst => &mut vm.hooks.lists_pruned,
        _ => &mut vm.hooks.clearable,
    };
    clears_table.add(|tx, vm, cycle| {
        vm.get::<Monitors>().clear_table(tx, vm, cycle.tracer);
        Ok(())
    });
    Ok(())
}

/// A collector that decides on a snapshot would need the barriers on the unblocker's accesses.
fn collect_threads(vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
    let gc = vm.get::<dyn GcPolicy>();
    if gc.is_incremental() || gc.concurrency() == Concurrency::Always {
        let error =
            InputError::new("threads that are garbage are not modelled under this collector");
        let help = "choose the collector `gencon` or `stop-the-world`";
        return Err(error.help(help).at(Location::protocol(ThreadTracking::KEY)));
    }
    vm.provide::<dyn Reachability>(Box::new(Untracked));
    vm.hooks.lists_pruned.add(|tx, vm, cycle| {
        for continuation in vm.roster.continuations() {
            if vm.continuations.state(tx, continuation).is_active()
                && !vm.heap.survives(tx, cycle.tracer, Heap::object_of(continuation))
            {
                vm.get::<Monitors>().free_dead_thread(tx, vm, continuation)?;
            }
        }
        Ok(())
    });
    Ok(())
}

struct Untracked;

impl Reachability for Untracked {
    fn is_reachable(&self, view: &View, vm: &Vm<OpenJ9>, continuation: ContinuationId) -> bool {
        let Monitors { threads, lists, chosen, .. } = vm.get::<Monitors>();
        let thread = vm.roster.thread_of(continuation);
        chosen.tracking.get(view);
        threads.is_referred_to(view, thread)
            || view.get(vm.continuations.lists.is_live.at(continuation))
            || chosen.dead_waiters.is(view, DeadWaiters::Roots)
                && lists.all_entries(view).any(|it| it == thread)
    }
}

impl Monitors {
    /// An object is allocated when it is first locked.
    pub(super) fn allocate_if_new(&self, tx: &mut Tx, on: Running<'_, OpenJ9>, object: MonitorId) {
        let Home { room, is_shared } = self.objects.homes[object.index()];
        let exists = match is_shared {
            true => on.vm.heap.find(tx, room).is_some(),
            false => self.objects.has_record(tx, on.thread, object),
        };
        if !exists {
            on.vm.heap.place(tx, room);
            self.table.reset(tx, object);
        }
    }

    fn trace(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, tracer: Tracer) {
        let Objects { homes, records, traces, .. } = &self.objects;
        for home in homes.iter().filter(|home| home.is_shared) {
            vm.heap.trace_object(tx, tracer, home.room);
        }
        for thread in records.ids() {
            let mut slots = tx.get(records.at(thread));
            if slots.is_empty() || !self.are_records_traced(tx, vm, tracer, thread) {
                continue;
            }
            tx.uses(*traces);
            slots.iter_mut().for_each(|slot| slot.1 = vm.heap.trace(tx, tracer, slot.1));
            tx.set(records.at(thread), slots);
        }
    }

    /// Upstream visits an unmounted thread's records with its stack, and so unless it is dead.
    fn are_records_traced(
        &self,
        view: &View,
        vm: &Vm<OpenJ9>,
        tracer: Tracer,
        thread: ThreadId,
    ) -> bool {
        let Some(continuation) = vm.roster.continuation_of(thread) else { return true };
        if self.chosen.held.is(view, HeldMonitors::Untraced) {
            return vm.continuations.state(view, continuation).is_fully_mounted();
        }
        vm.heap.survives(view, tracer, Heap::object_of(continuation))
            || vm
                .find::<dyn Reachability>()
                .is_none_or(|it| it.is_reachable(view, vm, continuation))
    }

    /// `scanMonitorReferences`.
    fn clear_table(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, tracer: Tracer) {
        for (object, home) in self.table.has_entry.ids().zip(&self.objects.homes) {
            let has_entry = self.table.has_entry.at(object);
            if tx.get(has_entry) && !vm.heap.survives(tx, tracer, home.room) {
                note!(tx, "frees the J9ObjectMonitor of {object}");
                tx.set(has_entry, false);
            }
        }
    }

    /// `releaseNativesForContinuationObject`.
    fn free_dead_thread(
        &self,
        tx: &mut Tx,
        vm: &Vm<OpenJ9>,
        continuation: ContinuationId,
    ) -> StepResult {
        let thread = vm.roster.thread_of(continuation);
        note!(tx, "frees the J9VMContinuation of {thread}, which nothing refers to");
        tx.reach(self.objects.waiter_collected);
        vm.hooks.continuation_freed.fire(tx, vm, continuation)?;
        vm.continuations.free_native(tx, continuation);
        tx.modify(vm.continuations.states.at(continuation), |state| state.life = Life::Finished);
        tx.set(vm.stacks.frames.at(StackId::of(thread)), Vec::new());
        tx.set(self.objects.records.at(thread), Vec::new());
        vm.scheduler().put_back(tx, thread, Leaving::Ends);
        Ok(())
    }

    /// The part of `freeContinuation` that knows of monitors.
    fn before_free(&self, tx: &mut Tx, thread: ThreadId) -> StepResult {
        if let Some(object) = tx.get(self.lists.blockers.at(thread))
            && self.chosen.dead_waiters.get(tx) != DeadWaiters::LeftListed
        {
            ensure!(
                tx,
                self.no_missing_monitor,
                tx.get(self.table.has_entry.at(object)),
                "unlinking {thread} reads the J9ObjectMonitor of {object}, which has been freed"
            );
            self.lists.unlink(tx, thread)?;
        }
        let is_unlinked = tx.get(self.lists.next.at(thread)).is_none();
        ensure!(tx, self.assertions, is_unlinked, "{thread} is freed with its link set");
        Ok(())
    }
}
