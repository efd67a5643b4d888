//! Calls and returns in JDK 25.

use super::Calls;
use crate::hotspot::chunks::Chunks;
use crate::hotspot::core::{CALL, Code, Method, NmethodId, State};
use crate::hotspot::unloading::CodeUnloader;
use crate::hotspot::{HotSpot, Mutator, Running, Vm};
use crate::kernel::{Jvm, slot};
use crate::workload::MethodId;
use vmrace_sim::{Actor, StepResult, Tx, View, Witness, note, say};

pub struct Today {
    pub refused: Witness,
}

#[slot]
impl Calls for Today {
    async fn call(&self, me: &mut Actor, on: Running<'_>, method: MethodId) {
        if on.vm.is_open(CALL) {
            return call_in_two_steps(me, on, method).await;
        }
        on.step(me, "calls", |tx| {
            let target = code_pointer(tx, on, method)?;
            jump(tx, on, method, target)
        })
        .await;
    }

    fn enter(
        &self,
        tx: &mut Tx,
        vm: &Vm,
        method: Method,
        target: NmethodId,
    ) -> StepResult<NmethodId> {
        let Some(nmethod) = vm.code.get(tx, target) else {
            // Nothing stops a jump into freed memory.
            return Ok(target);
        };
        let refuses = |unloader: &dyn CodeUnloader| unloader.refuses_entry(tx, vm, target);
        match nmethod.state {
            State::NotEntrant => note!(tx, "finds {target} not entrant"),
            State::Unloading if vm.find().is_some_and(refuses) => {
                note!(tx, "the entry barrier of {target} refuses the call");
                tx.reach(self.refused);
                vm.code.unlink(tx, target);
            }
            State::InUse | State::Unloading => {
                vm.code.run_entry_barrier(tx, target);
                return Ok(target);
            }
        }
        let resolved = vm.code.code_of(tx, method)?;
        vm.code.run_entry_barrier(tx, resolved);
        Ok(resolved)
    }

    fn return_from_call(&self, tx: &mut Tx, vm: &Vm, who: Mutator) -> StepResult {
        if let Some(frame) = tx.modify(vm.stacks.frames.at(who.thread), Vec::pop) {
            say!(tx, "returns from {}{}", frame.method, who.suffix());
            tx.emit(|_| frame.method.runs());
        }
        vm.get::<dyn Chunks>().take_return_barrier(tx, vm, who.thread)?;
        vm.hooks.returned.fire(tx, vm, who)
    }
}

/// No pause can fall between the load of a code pointer and the jump, but an unlink can.
async fn call_in_two_steps(me: &mut Actor, on: Running<'_>, method: MethodId) {
    let vm = on.vm;
    HotSpot::before_step(me, on).await;
    let load = me.atomic("loads a code pointer", |tx| {
        on.poll(tx)?;
        vm.safepoints.skip_poll(tx, on.carrier);
        let target = code_pointer(tx, on, method)?;
        say!(tx, "loads the code pointer {target}{}", Mutator::from(on).suffix());
        Ok(target)
    });
    let target = load.await;
    me.atomic("calls", |tx| {
        vm.safepoints.reach_poll(tx, on.carrier);
        jump(tx, on, method, target)
    })
    .await;
    HotSpot::after_step(me, on).await;
}

/// The copy of `method` that the caller's code has, and that code.
fn inlined_copy(view: &View, on: Running<'_>, method: MethodId) -> Option<(Method, NmethodId)> {
    let Code::Compiled(caller) = on.vm.stacks.top(view, on.thread)?.code else {
        return None;
    };
    let copy = on.vm.code.inlined(view, caller).filter(|callee| callee.id == method)?;
    Some((copy, caller))
}

fn code_pointer(tx: &mut Tx, on: Running<'_>, method: MethodId) -> StepResult<NmethodId> {
    match inlined_copy(tx, on, method) {
        Some((_, caller)) => Ok(caller),
        None => on.vm.code.code_of(tx, on.vm.classes.current(tx, method)),
    }
}

fn jump(tx: &mut Tx, on: Running<'_>, method: MethodId, target: NmethodId) -> StepResult {
    let (vm, who) = (on.vm, Mutator::from(on));
    let (method, entered) = match inlined_copy(tx, on, method) {
        Some(copy) => copy,
        None => {
            let wanted = vm.classes.current(tx, method);
            let entered = vm.get::<dyn Calls>().enter(tx, vm, wanted, target)?;
            (vm.code.get(tx, entered).map_or(wanted, |nmethod| nmethod.method), entered)
        }
    };
    say!(tx, "calls {method} in {entered}{}", who.suffix());
    tx.emit(|_| method.runs());
    vm.classes.ensure_current(tx, method)?;
    vm.stacks.push(tx, on.thread, method, Code::Compiled(entered));
    vm.hooks.called.fire(tx, vm, who)
}
