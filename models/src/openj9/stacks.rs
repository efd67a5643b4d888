//! Java stacks, their frames, and the stack that each `J9VMThread` runs on.

use std::fmt::{self, Display};
use std::sync::Arc;

use vmrace_sim::{Actor, Cell, Cells, Counter, ModelBuilder, Tx, View, say, value};

use super::classes::MethodVersion;
use super::code_cache::CodeAddress;
use super::heap::Reference;
use super::properties::{NO_DANGLING_REFERENCE, NO_FREED_FRAME};
use super::roster::{Mutator, Roster, StackId, VmThreadId};
use super::vm::Vm;
use crate::workload::MethodId;

#[value]
#[derive(Copy)]
pub struct Frame {
    pub method: MethodId,
    /// Where it returns to. It has no body if the method is being interpreted.
    pub body: Option<CodeAddress>,
    /// Its one reference slot. Stack slots have no read or write barrier.
    pub local: Option<Reference>,
    /// The bytecodes that a walk must map: its own, or an inlined method's in its OSR buffer.
    pub bytecodes: Option<MethodVersion>,
}

impl Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.body {
            Some(body) => write!(f, "{} at {body}", self.method),
            None => write!(f, "{} (interpreted)", self.method),
        }
    }
}

pub struct Stacks {
    /// Oldest first.
    pub frames: Cells<StackId, Vec<Frame>>,
    /// A carrier's is that of the continuation which it has mounted.
    pub running: Cells<VmThreadId, StackId>,
    pub frames_visited: Counter,
}

impl Stacks {
    pub fn new(roster: &Roster, model: &mut ModelBuilder) -> Self {
        Self {
            frames: model.cells("frames", |_| Vec::new()),
            running: model.cells("J9VMThread.stack", |vm_thread| {
                StackId::of(roster.mutator(vm_thread).thread)
            }),
            frames_visited: model.counter("frames-visited"),
        }
    }

    /// The frames on the stack that `mutator` runs on.
    pub fn of(&self, view: &View, mutator: Mutator) -> Cell<Vec<Frame>> {
        self.frames.at(view.get(self.running.at(mutator.vm_thread)))
    }
}

impl Vm {
    pub async fn call(&self, me: &mut Actor, mutator: Mutator, method: MethodId) {
        self.step(me, mutator, "calls a method", |tx| {
            let body = Some(self.entry_point(tx, method)?);
            self.push_frame(tx, mutator, Frame { method, body, local: None, bytecodes: None });
            Ok(())
        })
        .await;
    }

    pub fn push_frame(&self, tx: &mut Tx, mutator: Mutator, frame: Frame) {
        say!(tx, "calls {frame}{}", self.on_behalf_of(mutator));
        tx.modify(self.stacks.of(tx, mutator), |frames| {
            // Spare room in each of 100,000 stacks would crowd the processor's cache.
            frames.reserve_exact(1);
            frames.push(frame);
        });
    }

    pub async fn return_from_call(&self, me: &mut Actor, mutator: Mutator) {
        self.step(me, mutator, "returns", |tx| {
            if let Some(frame) = tx.modify(self.stacks.of(tx, mutator), Vec::pop) {
                say!(tx, "returns from {frame}{}", self.on_behalf_of(mutator));
            }
            Ok(())
        })
        .await;
    }

    pub async fn new_local(&self, me: &mut Actor, mutator: Mutator) {
        self.allocate(me, mutator, "allocates", &self.locals, |tx, object| {
            say!(tx, "allocates {object} for the top frame");
            tx.modify(self.stacks.of(tx, mutator), |frames| {
                if let Some(top) = frames.last_mut() {
                    top.local = Some(object);
                }
            });
            Ok(())
        })
        .await;
    }

    /// For a story: which virtual thread a carrier is running, if any.
    fn on_behalf_of(&self, mutator: Mutator) -> String {
        (self.roster.continuation_of(mutator.thread))
            .map_or_else(String::new, |thread| format!(", as {thread}"))
    }

    /// These range over every stack that exists, and not over those that a walk can find.
    pub fn declare_stack_properties(self: &Arc<Self>, model: &mut ModelBuilder) {
        let (vm, no_freed_frame) = (Arc::clone(self), model.property(NO_FREED_FRAME.name));
        model.invariant_for_each(no_freed_frame, self.stacks.frames.ids(), move |view, stack| {
            vm.check_bodies(view, stack)
        });
        let threads = self.workload.threads().map(|thread| thread.id);
        let with_slots: Vec<_> =
            threads.filter(|&thread| self.locals.of(thread).len() > 0).map(StackId::of).collect();
        if !with_slots.is_empty() {
            let (vm, property) = (Arc::clone(self), model.property(NO_DANGLING_REFERENCE.name));
            model.invariant_for_each(property, with_slots, move |view, stack| {
                vm.check_slots(view, stack)
            });
        }
    }

    fn check_bodies(&self, view: &View, stack: StackId) -> Result<(), String> {
        let is_freed = |frame: &&Frame| {
            (frame.body).is_some_and(|body| self.code.method_at(view, body) != Some(frame.method))
        };
        match (view.peek(self.stacks.frames.at(stack)).iter()).find(is_freed) {
            Some(frame) => Err(format!("{stack} has a frame of {frame}, which has been reclaimed")),
            None => Ok(()),
        }
    }

    fn check_slots(&self, view: &View, stack: StackId) -> Result<(), String> {
        (view.peek(self.stacks.frames.at(stack)).iter())
            .filter_map(|frame| frame.local)
            .try_for_each(|local| self.heap.check(view, stack, local))
    }
}
