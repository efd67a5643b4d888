//! Threads that look at virtual threads from outside: suspend-all and stack traces, and the parts
//! of a mount transition that only they can see.

use vmrace_sim::{
    Actor, Cell, Cells, IdSet, ModelBuilder, Property, StepResult, Tx, Witness, ensure, say,
};

use super::continuations::Life;
use super::heap::Heap;
use super::operations::Op;
use super::properties::{SUSPENDS_ALL, TRACES_OWN_STACK};
use super::roster::{ContinuationId, Mutator, Roster, StackId, VmThreadId};
use super::vm::Vm;
use crate::protocol;
use crate::runtime::Revisions;
use crate::scheduler::Leaving;
use crate::workload::{Operation, ThreadKind, Workload};

protocol! {
    /// How JVMTI's `SuspendAllVirtualThreads` and `ResumeAllVirtualThreads` find the threads.
    pub enum SuspendAll for "suspend_all", today Flushed {
        /// On the collector's lists, without the threads' buffers (8208c13d04).
        Unflushed = "unflushed",
        /// On those lists, after flushing the buffers (7873bf827c).
        Flushed = "pr-16855",
        /// The same, but only once no concurrent scavenge has entries detached.
        AfterScavenge = "proposed-after-scavenge",
    }
}

protocol! {
    /// What `getStackTraceForThread` checks once it has halted a virtual thread's carrier.
    pub enum StackTrace for "stack_trace", today NotInTransition {
        /// That the carrier's `threadObject` is still that thread (before 55cb62f10f).
        IdentityOnly = "identity-only",
        /// Also that the thread is not in a transition (55cb62f10f).
        NotInTransition = "pr-20306",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InspectorOp {
    SuspendAll,
    ResumeAll,
    StackTrace,
}

pub fn operations() -> [Operation<InspectorOp>; 3] {
    [
        Operation::new("suspend all", "Suspend every virtual thread.", |_| {
            Ok(InspectorOp::SuspendAll)
        }),
        Operation::new("resume all", "Resume every virtual thread.", |_| {
            Ok(InspectorOp::ResumeAll)
        }),
        Operation::new(
            "sample",
            "Take the stack trace of any one virtual thread, if it is mounted.",
            |_| Ok(InspectorOp::StackTrace),
        ),
    ]
    .map(|operation| operation.only(&[ThreadKind::Platform]))
}

pub struct Inspection {
    suspend_all: SuspendAll,
    stack_trace: StackTrace,
    virtual_threads: Cell<IdSet<ContinuationId>>,
    is_suspended: Cells<ContinuationId, bool>,
    /// `inspectorCount` is -1.
    is_in_transition: Cells<ContinuationId, bool>,
    /// `VirtualThread.carrierThread`.
    carrier_thread: Cells<ContinuationId, Option<VmThreadId>>,
    /// `J9VMThread.threadObject`, while that is a virtual thread.
    thread_object: Cells<VmThreadId, Option<ContinuationId>>,
    /// Each is present if a script has its operation and there is a virtual thread to apply it to.
    suspends_all: Option<Property>,
    traces_own_stack: Option<Property>,
    thread_suspended: Witness,
    stack_sampled: Witness,
    sample_refused: Witness,
}

impl Inspection {
    pub fn if_used(
        workload: &Workload<Op>,
        roster: &Roster,
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Option<Self> {
        let virtual_threads: IdSet<_> =
            roster.continuations().filter(|&it| roster.has_virtual_thread(it)).collect();
        let mut property_of = |inspection, name| {
            let applies =
                !virtual_threads.is_empty() && workload.uses(|op| *op == Op::Inspect(inspection));
            applies.then(|| model.property(name))
        };
        let suspends_all = property_of(InspectorOp::SuspendAll, SUSPENDS_ALL.name);
        let traces_own_stack = property_of(InspectorOp::StackTrace, TRACES_OWN_STACK.name);
        (workload.uses(|op| matches!(op, Op::Inspect(_)))).then(|| Self {
            suspend_all: revisions.get(),
            stack_trace: revisions.get(),
            virtual_threads: model.ghost_cell("virtual threads", virtual_threads),
            is_suspended: model.cells("suspended", |_| false),
            is_in_transition: model.cells("in transition", |_| false),
            carrier_thread: model.cells("carrierThread", |_| None),
            thread_object: model.cells("threadObject", |_| None),
            suspends_all,
            traces_own_stack,
            thread_suspended: model.witness("thread-suspended"),
            stack_sampled: model.witness("stack-sampled"),
            sample_refused: model.witness("sample-refused-in-transition"),
        })
    }

    pub fn wait_while_suspended(&self, tx: &mut Tx, thread: ContinuationId) -> StepResult {
        let is_suspended = tx.get(self.is_suspended.at(thread));
        tx.require(!is_suspended, "its virtual thread to be resumed")
    }
}

/// The Java code around the exchange of stacks. Each part ends at a poll.
impl Vm {
    /// The module, if somebody may inspect `continuation`.
    pub fn inspector_of(&self, continuation: ContinuationId) -> Option<&Inspection> {
        (self.inspection.as_ref()).filter(|_| self.roster.has_virtual_thread(continuation))
    }

    pub async fn begin_mount(&self, me: &mut Actor, mutator: Mutator, thread: ContinuationId) {
        let Some(it) = self.inspector_of(thread) else {
            return;
        };
        let carrier = mutator.vm_thread;
        self.step(me, mutator, "begins a mount", |tx| {
            say!(tx, "begins to mount {thread}, and sets its carrierThread");
            tx.set(it.is_in_transition.at(thread), true);
            tx.set(it.carrier_thread.at(thread), Some(carrier));
            Ok(())
        })
        .await;
        self.step(me, mutator, "changes its identity", |tx| {
            say!(tx, "sets its threadObject to {thread}");
            tx.set(it.thread_object.at(carrier), Some(thread));
            Ok(())
        })
        .await;
    }

    pub async fn end_mount(&self, me: &mut Actor, mutator: Mutator, thread: ContinuationId) {
        if let Some(it) = self.inspector_of(thread) {
            self.step(me, mutator, "ends the mount transition", |tx| {
                tx.set(it.is_in_transition.at(thread), false);
                Ok(())
            })
            .await;
        }
    }

    pub async fn begin_unmount(&self, me: &mut Actor, mutator: Mutator, thread: ContinuationId) {
        if let Some(it) = self.inspector_of(thread) {
            self.step(me, mutator, "begins an unmount transition", |tx| {
                tx.set(it.is_in_transition.at(thread), true);
                Ok(())
            })
            .await;
        }
    }

    /// Only after this can another carrier take the thread.
    pub async fn end_unmount(
        &self,
        me: &mut Actor,
        mutator: Mutator,
        thread: ContinuationId,
        leaving: Leaving,
    ) {
        let Some(it) = self.inspector_of(thread) else {
            return;
        };
        self.step(me, mutator, "takes its own identity back", |tx| {
            tx.set(it.thread_object.at(mutator.vm_thread), None);
            Ok(())
        })
        .await;
        self.step(me, mutator, "ends the unmount transition", |tx| {
            tx.set(it.carrier_thread.at(thread), None);
            tx.set(it.is_in_transition.at(thread), false);
            self.scheduler.put_back(tx, thread, leaving);
            Ok(())
        })
        .await;
    }
}

/// The inspectors.
impl Vm {
    pub async fn inspect(&self, me: &mut Actor, inspector: Mutator, op: InspectorOp) {
        let it = (self.inspection.as_ref()).expect("the module is there if a script inspects");
        match op {
            InspectorOp::SuspendAll => {
                let label = "stops the world to suspend all virtual threads";
                (self.pause(me, inspector, label, |tx| self.suspend_all(tx, it))).await;
            }
            InspectorOp::ResumeAll => {
                let label = "stops the world to resume all virtual threads";
                (self.pause(me, inspector, label, |tx| self.resume_all(tx, it))).await;
            }
            InspectorOp::StackTrace => self.sample(me, inspector, it).await,
        }
    }

    fn suspend_all(&self, tx: &mut Tx, it: &Inspection) -> StepResult {
        for thread in self.listed_virtual_threads(tx, it)? {
            if self.is_alive(tx, thread) {
                tx.set(it.is_suspended.at(thread), true);
                tx.reach(it.thread_suspended);
            }
        }
        for thread in tx.get(it.virtual_threads).iter() {
            ensure!(
                tx,
                it.suspends_all.expect("a script suspends this thread"),
                tx.get(it.is_suspended.at(thread)) || !self.is_alive(tx, thread),
                "{thread} is alive, but was on no continuation list and is not suspended"
            );
        }
        Ok(())
    }

    fn resume_all(&self, tx: &mut Tx, it: &Inspection) -> StepResult {
        for thread in self.listed_virtual_threads(tx, it)? {
            tx.set(it.is_suspended.at(thread), false);
        }
        Ok(())
    }

    fn listed_virtual_threads(
        &self,
        tx: &mut Tx,
        it: &Inspection,
    ) -> StepResult<Vec<ContinuationId>> {
        if it.suspend_all == SuspendAll::AfterScavenge {
            self.gc.wait_for_scavenge(tx)?;
        }
        if it.suspend_all != SuspendAll::Unflushed {
            self.continuations.lists.flush_buffers(tx);
        }
        let mut listed = self.continuations.lists.listed(tx);
        listed.retain(|&continuation| self.roster.has_virtual_thread(continuation));
        Ok(listed)
    }

    fn is_alive(&self, tx: &Tx, thread: ContinuationId) -> bool {
        self.heap.find(tx, Heap::object_of(thread)).is_some()
            && self.continuations.state(tx, thread).life != Life::Finished
    }

    /// `Thread.getStackTrace` on a mounted virtual thread. The library retries if this gives up.
    async fn sample(&self, me: &mut Actor, inspector: Mutator, it: &Inspection) {
        let look = self.step(me, inspector, "reads a carrierThread", |tx| {
            if tx.peek(it.virtual_threads).is_empty() {
                return Ok(None);
            }
            let thread = tx.choose_member(it.virtual_threads, "a virtual thread")?;
            let carrier = tx.get(it.carrier_thread.at(thread));
            say!(tx, "reads {thread}'s carrierThread: {carrier:?}");
            Ok(carrier.map(|carrier| (thread, carrier)))
        });
        let Some((thread, carrier)) = look.await else {
            return;
        };
        self.step(me, inspector, "halts a carrier", |tx| {
            self.access.halt(tx, carrier.actor())?;
            if tx.get(it.thread_object.at(carrier)) != Some(thread) {
                say!(tx, "halts {carrier}, which is no longer {thread}, and gives up");
                return Ok(());
            }
            if it.stack_trace == StackTrace::NotInTransition
                && tx.get(it.is_in_transition.at(thread))
            {
                say!(tx, "halts {carrier}, finds {thread} in a transition, and gives up");
                tx.reach(it.sample_refused);
                return Ok(());
            }
            let stack = tx.get(self.stacks.running.at(carrier));
            say!(tx, "halts {carrier} and walks the stack that it is running on");
            tx.reach(it.stack_sampled);
            let is_own = stack == StackId::of(self.roster.thread_of(thread));
            let property = it.traces_own_stack.expect("a script samples this thread");
            ensure!(tx, property, is_own, "{stack} is walked as that of {thread}");
            Ok(())
        })
        .await;
    }
}
