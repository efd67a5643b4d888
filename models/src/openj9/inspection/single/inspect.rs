//! Reading one thread's stack, as `GetFrameCount` and its like do.

use super::super::{StackTrace, TRACES_OWN_STACK, walk_virtual_thread};
use super::{Target, ThreadAddress, Words};
use crate::kernel::{Assembly, Plan, Running};
use crate::openj9::core::{
    NO_DANGLING_REFERENCE, OpenJ9, Pool, Reference, StackId, TRACES_A_REFERENCE,
};
use crate::runtime::{Chosen, InputError};
use crate::workload::ThreadId;
use vmrace_sim::{Actor, Cells, StepResult, Tx, Witness, ensure, say};

/// Carries the pool from `reserve` to `install`.
struct Room(Pool);

pub struct Inspection {
    address: Chosen<ThreadAddress>,
    stack_trace: Chosen<StackTrace>,
    pool: Pool,
    /// The agent's reference to each `Thread`. The object is made, young, when it is first used.
    handles: Cells<ThreadId, Option<Reference>>,
    no_dangling_reference: vmrace_sim::Property,
    traces_own_stack: vmrace_sim::Property,
    inspected: Witness,
    moved_during_halt: Witness,
}

impl Inspection {
    pub fn reserve(plan: &mut Plan<OpenJ9>) -> Result<(), InputError> {
        let pool = Pool::reserve(plan, "Thread", |_| 1)?;
        plan.provide(Box::new(Room(pool)));
        Ok(())
    }

    pub fn new(vm: &mut Assembly<OpenJ9>) -> Self {
        let handles = vm.model.cells("jthread", |_: ThreadId| None);
        let no_dangling_reference = vm.property(NO_DANGLING_REFERENCE);
        let traces = vm.model.risk(no_dangling_reference, TRACES_A_REFERENCE);
        vm.hooks.roots.add(move |tx, vm, tracer| {
            tx.uses(traces);
            handles.ids().for_each(|thread| vm.heap.trace_slot(tx, tracer, handles.at(thread)));
            Ok(())
        });
        Self {
            address: vm.revision(),
            stack_trace: vm.revision(),
            pool: vm.take::<Room>().0,
            handles,
            no_dangling_reference,
            traces_own_stack: vm.property(TRACES_OWN_STACK),
            inspected: vm.model.witness("thread-inspected"),
            moved_during_halt: vm.model.witness("thread-object-moved-during-halt"),
        }
    }

    pub async fn inspect(&self, me: &mut Actor, on: Running<'_, OpenJ9>, thread: ThreadId) {
        let (vm, words) = (on.vm, on.vm.get::<Words>());
        let begin = me.atomic("finds its target", |tx| {
            on.poll(tx)?;
            let Some(target) = words.find(tx, on, thread)? else {
                say!(tx, "finds that {thread} is not alive");
                return Ok(None);
            };
            say!(tx, "finds {thread}, and the address of its Thread");
            vm.access.hold(tx);
            Ok(Some((target, self.thread_object(tx, on, thread))))
        });
        let Some((target, early)) = begin.fair().await else {
            return;
        };
        if let Some(vm_thread) = target.vm_thread {
            words.halt(me, on, vm_thread).await;
        }
        me.atomic("reads a stack", |tx| {
            self.read_thread_object(tx, on, thread, early)?;
            self.walk(tx, on, target)?;
            if let Some(vm_thread) = target.vm_thread {
                words.end_halt(tx, on, vm_thread);
            }
            vm.access.let_go(tx);
            words.release(tx, target)
        })
        .await;
    }

    fn thread_object(&self, tx: &mut Tx, on: Running<'_, OpenJ9>, thread: ThreadId) -> Reference {
        tx.get(self.handles.at(thread)).unwrap_or_else(|| {
            let room = self.pool.of(thread).next().expect("each thread has room for one");
            let object = on.vm.heap.place(tx, room);
            tx.set(self.handles.at(thread), Some(object));
            object
        })
    }

    /// `early` is in a local variable, which no collector updates.
    fn read_thread_object(
        &self,
        tx: &mut Tx,
        on: Running<'_, OpenJ9>,
        thread: ThreadId,
        early: Reference,
    ) -> StepResult {
        let late = self.thread_object(tx, on, thread);
        if late != early {
            tx.reach(self.moved_during_halt);
        }
        let used = if self.address.get(tx) == ThreadAddress::BeforeHalt { early } else { late };
        let fault = on.vm.heap.check(tx, on.thread, used).err().unwrap_or_default();
        ensure!(tx, self.no_dangling_reference, fault.is_empty(), "a local of {fault}");
        Ok(())
    }

    /// `genericWalkStackFramesHelper`.
    fn walk(&self, tx: &mut Tx, on: Running<'_, OpenJ9>, target: Target) -> StepResult {
        let (vm, thread) = (on.vm, target.thread);
        tx.reach(self.inspected);
        if let Some(continuation) = vm.roster.continuation_of(thread) {
            let rule = (self.stack_trace, self.traces_own_stack);
            return walk_virtual_thread(tx, vm, rule, target.vm_thread, continuation);
        }
        let vm_thread = target.vm_thread.expect("a platform thread has a J9VMThread");
        // Upstream goes by the `threadObject`, which a bare continuation does not change.
        let mounted = tx.get(vm.continuations.current.at(vm_thread));
        if mounted.is_some_and(|it| !vm.roster.has_virtual_thread(it)) {
            return Ok(());
        }
        let saved = mounted.filter(|_| target.running_as_itself(tx, vm).is_none());
        let stack = (saved.and_then(|it| vm.continuations.saved_stack(tx, it)))
            .unwrap_or(tx.get(vm.stacks.running.at(vm_thread)));
        say!(tx, "walks {stack}");
        let is_own = stack == StackId::of(thread);
        ensure!(tx, self.traces_own_stack, is_own, "{stack} is walked as that of {thread}");
        Ok(())
    }
}
