//! Calls and returns, compiled and interpreted, and what must hold of the frames that they leave.

use crate::kernel::{Assembly, Module, Running, Spec};
use crate::openj9::compiler::Compiler;
use crate::openj9::core::{
    Frame, NO_DANGLING_REFERENCE, NewObject, OpenJ9, REMEMBERED_SET, StackId, TRACES_A_REFERENCE,
};
use crate::runtime::{InputError, Property};
use crate::workload::{FrameOp, FrameUse, MethodId, Operation, ThreadId};
use vmrace_sim::{Actor, Piece, Tx, say};

/// The claim that code reclamation exists to keep.
pub const NO_FREED_FRAME: Property =
    Property::new("no-freed-frame", "No stack, whoever holds it, has a frame in reclaimed code.");

/// The module behind `call`, `return`, `new`, `interpret` and `decompile inlined`.
pub struct Frames;

enum BytecodeOp {
    Interpret(MethodId),
    Decompile(MethodId),
}

impl Module<OpenJ9> for Frames {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        let new = "Allocate an object that only the top frame refers to.";
        spec.operations(FrameOp::operations());
        spec.operation(Operation::new("new", new, |_| Ok(NewObject)).frames(FrameUse::NeedsOne));
        spec.operations(bytecode_operations()).property(NO_FREED_FRAME);
        spec.always().needs::<dyn Compiler>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let calls = claim_that_bodies_stay(vm);
        claim_that_slots_follow(vm);
        vm.perform(async move |me, on, op: &FrameOp| match *op {
            FrameOp::Call(method) => {
                me.uses(calls);
                call(me, on, method).await;
            }
            FrameOp::Return => return_from_call(me, on).await,
        });
        vm.perform(async |me, on, _: &NewObject| new_local(me, on).await);
        vm.perform(async |me, on, op: &BytecodeOp| match *op {
            BytecodeOp::Interpret(method) => interpret(me, on, method).await,
            BytecodeOp::Decompile(method) => decompile_inlined(me, on, method).await,
        });
        Ok(())
    }
}

fn bytecode_operations() -> [Operation<BytecodeOp>; 2] {
    [
        Operation::new(
            "interpret <method>",
            "Push an interpreted frame, whose slots a walk maps from the bytecodes.",
            |words| Ok(BytecodeOp::Interpret(words.method()?)),
        )
        .frames(FrameUse::Pushes),
        Operation::new(
            "decompile inlined <method>",
            "Give the top frame an OSR buffer that holds a frame of a method inlined in it.",
            |words| Ok(BytecodeOp::Decompile(words.method()?)),
        )
        .frames(FrameUse::NeedsOne),
    ]
}

async fn call(me: &mut Actor, on: Running<'_, OpenJ9>, method: MethodId) {
    on.step(me, "calls a method", |tx| {
        let body = Some(on.vm.get::<dyn Compiler>().entry_point(tx, on.vm, method)?);
        push_frame(tx, on, Frame { method, body, local: None, bytecodes: None });
        Ok(())
    })
    .await;
}

async fn interpret(me: &mut Actor, on: Running<'_, OpenJ9>, method: MethodId) {
    on.step(me, "calls a method in the interpreter", |tx| {
        on.vm.use_class(tx, on.vm.class_of(method))?;
        let newest = on.vm.newest(tx, method);
        tx.emit(|_| newest.runs());
        push_frame(tx, on, Frame { method, body: None, local: None, bytecodes: Some(newest) });
        Ok(())
    })
    .await;
}

fn push_frame(tx: &mut Tx, on: Running<'_, OpenJ9>, frame: Frame) {
    say!(tx, "calls {frame}{}", on_behalf_of(on));
    tx.modify(on.frames(tx), |frames| {
        // Spare room in each of 100,000 stacks would crowd the processor's cache.
        frames.reserve_exact(1);
        frames.push(frame);
    });
}

async fn return_from_call(me: &mut Actor, on: Running<'_, OpenJ9>) {
    on.step(me, "returns", |tx| {
        if let Some(frame) = tx.modify(on.frames(tx), Vec::pop) {
            say!(tx, "returns from {frame}{}", on_behalf_of(on));
        }
        Ok(())
    })
    .await;
}

/// For a story: which virtual thread a carrier is running, if any.
fn on_behalf_of(on: Running<'_, OpenJ9>) -> String {
    if on.is_carried() { format!(", as {}", on.thread) } else { String::new() }
}

async fn new_local(me: &mut Actor, on: Running<'_, OpenJ9>) {
    on.allocate(me, "allocates", &on.vm.stacks.locals, |tx, object| {
        say!(tx, "allocates {object} for the top frame");
        tx.modify(on.frames(tx), |frames| {
            if let Some(top) = frames.last_mut() {
                top.local = Some(object);
            }
        });
        Ok(())
    })
    .await;
}

/// `addDecompilation`, where the frame stands in inlined code. The record lasts until control
/// comes back to the frame. An interpreted frame inlines nothing, and stays as it is.
async fn decompile_inlined(me: &mut Actor, on: Running<'_, OpenJ9>, method: MethodId) {
    on.step(me, "has no compiled frame to decompile", |tx| {
        let stack = on.frames(tx);
        let mut frames = tx.get(stack);
        if let Some(top) = frames.last_mut().filter(|top| top.body.is_some()) {
            say!(tx, "saves an inlined frame of {method} in an OSR buffer of {top}");
            on.vm.use_class(tx, on.vm.class_of(method))?;
            top.bytecodes = Some(on.vm.newest(tx, method));
            tx.set(stack, frames);
        }
        Ok(())
    })
    .await;
}

/// It ranges over every stack that exists, and not over those that a walk can find. Answers the
/// risk that a call takes.
fn claim_that_bodies_stay(vm: &mut Assembly<OpenJ9>) -> Piece {
    vm.invariant_for_each(NO_FREED_FRAME, vm.core.stacks.frames.ids(), |view, vm, stack| {
        let is_freed = |frame: &&Frame| {
            (frame.body).is_some_and(|body| vm.code.method_at(view, body) != Some(frame.method))
        };
        match (view.peek(vm.stacks.frames.at(stack)).iter()).find(is_freed) {
            Some(frame) => Err(format!("{stack} has a frame of {frame}, which has been reclaimed")),
            None => Ok(()),
        }
    });
    let property = vm.property(NO_FREED_FRAME);
    let frees = vm.model.risk(property, "frees code");
    vm.hooks.body_freed.add(move |tx, _, _| {
        tx.uses(frees);
        Ok(())
    });
    vm.model.risk(property, "calls compiled code")
}

fn claim_that_slots_follow(vm: &mut Assembly<OpenJ9>) {
    let may_have_slots = |&thread: &ThreadId| {
        vm.is_open(REMEMBERED_SET) || vm.core.stacks.locals.of(thread).len() > 0
    };
    let threads = vm.workload.threads().map(|thread| thread.id);
    let stacks: Vec<_> = threads.filter(may_have_slots).map(StackId::of).collect();
    let property = vm.property(NO_DANGLING_REFERENCE);
    let traces = vm.model.risk(property, TRACES_A_REFERENCE);
    if stacks.is_empty() {
        return;
    }
    vm.invariant_for_each(NO_DANGLING_REFERENCE, stacks, |view, vm, stack| {
        // Nobody uses the slots of a parked stack, so they may wait for the scavenger.
        let running = vm.stacks.running;
        let is_parked = || running.ids().all(|thread| view.get(running.at(thread)) != stack);
        (view.peek(vm.stacks.frames.at(stack)).iter())
            .filter_map(|frame| frame.local)
            .filter(|&local| !(vm.heap.is_forwarded(view, local) && is_parked()))
            .try_for_each(|local| vm.heap.check(view, stack, local))
    });
    vm.hooks.frame_scanned.add(move |tx, _, scan| {
        if scan.frame.local.is_some() {
            tx.uses(traces);
        }
        Ok(())
    });
}
