//! Taking the stack trace of a virtual thread through its carrier.

use super::single::{Count, Words};
use super::{StackTrace, StackTracer, TRACES_OWN_STACK, walk_virtual_thread};
use crate::kernel::{Assembly, Running, Vm, slot};
use crate::openj9::core::{ContinuationId, OpenJ9, VmThreadId};
use crate::runtime::Chosen;
use vmrace_sim::readable;
use vmrace_sim::{Actor, Cell, IdSet, Tx, Witness, say};

pub struct StackTraces {
    revision: Chosen<StackTrace>,
    virtual_threads: Cell<IdSet<ContinuationId>>,
    traces_own_stack: vmrace_sim::Property,
    sampled: Witness,
    refused: Witness,
}

impl StackTraces {
    pub fn new(virtual_threads: Cell<IdSet<ContinuationId>>, vm: &mut Assembly<OpenJ9>) -> Self {
        Self {
            revision: vm.revision(),
            virtual_threads,
            traces_own_stack: vm.property(TRACES_OWN_STACK),
            sampled: vm.model.witness("stack-sampled"),
            refused: vm.model.witness("sample-refused-in-transition"),
        }
    }
}

#[slot]
impl StackTracer for StackTraces {
    async fn sample(&self, me: &mut Actor, inspector: Running<'_, OpenJ9>) {
        let vm = inspector.vm;
        let look = inspector.step(me, "reads a carrierThread", |tx| {
            if tx.peek(self.virtual_threads).is_empty() {
                return Ok(None);
            }
            let thread = tx.choose_member(self.virtual_threads, "a virtual thread")?;
            let carrier = tx.get(vm.virtual_threads.carrier_thread.at(thread));
            say!(tx, "reads {thread}'s carrierThread: {}", readable(&carrier));
            Ok(carrier.map(|carrier| (thread, carrier)))
        });
        let Some((thread, carrier)) = look.await else {
            return;
        };
        let walk = inspector.step(me, "halts a carrier", |tx| {
            vm.access.halt(tx, carrier.actor())?;
            if vm.get::<dyn StackTracer>().may_walk(tx, vm, carrier, thread) {
                tx.reach(self.sampled);
                let rule = (self.revision, self.traces_own_stack);
                walk_virtual_thread(tx, vm, rule, Some(carrier), thread)?;
            }
            Ok(())
        });
        walk.await;
    }

    fn may_walk(
        &self,
        tx: &mut Tx,
        vm: &Vm<OpenJ9>,
        carrier: VmThreadId,
        thread: ContinuationId,
    ) -> bool {
        let fields = vm.virtual_threads;
        if tx.get(fields.thread_object.at(carrier)) != Some(thread) {
            say!(tx, "halts {carrier}, which is no longer {thread}, and gives up");
            return false;
        }
        let is_in_transition = |tx: &Tx| match vm.find::<Words>() {
            Some(words) => tx.get(words.counts.at(thread)) == Count::IN_TRANSITION,
            None => tx.get(fields.is_in_transition.at(thread)),
        };
        if self.revision.get(tx) != StackTrace::IdentityOnly && is_in_transition(tx) {
            say!(tx, "halts {carrier}, finds {thread} in a transition, and gives up");
            tx.reach(self.refused);
            return false;
        }
        true
    }
}
