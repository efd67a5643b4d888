//! Breakpoints. A method that has one runs from a copy of its ROM method, in malloc'd memory.
//!
//! Upstream: `createBreakpointedMethod` and `deleteBreakpointedMethodReference` in
//! `runtime/jvmti/jvmtiHelpers.cpp`.

use crate::kernel::{Assembly, Module, Spec, Vm};
use crate::openj9::core::{ClassAddress, MethodVersion, OpenJ9};
use crate::runtime::InputError;
use crate::workload::{ClassId, MethodId, Operation, ThreadKind};
use std::collections::BTreeSet;
use vmrace_sim::{Cells, StepResult, Tx, View, Witness, note};

/// What a stack walk can see of breakpoints.
pub trait BreakpointedMethods: Send + Sync {
    /// Where `J9_ROM_METHOD_FROM_RAM_METHOD` points, if not at the original.
    fn copy_of(&self, view: &View, vm: &Vm<OpenJ9>, method: MethodVersion) -> Option<ClassAddress>;
}

/// The module behind `set breakpoint` and `clear breakpoint`. It provides the
/// [`BreakpointedMethods`].
pub struct Breakpoints;

#[derive(Clone, Copy)]
enum BreakpointOp {
    Set(MethodId),
    Clear(MethodId),
}

#[derive(Clone)]
struct Copies {
    /// Of the newest version of each method.
    copies: Cells<MethodId, Option<ClassAddress>>,
    /// What malloc can hand out: enough for all at once.
    addresses: Vec<ClassAddress>,
    cleared: Witness,
    went_with_class: Witness,
}

impl Module<OpenJ9> for Breakpoints {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        let set = "Set a breakpoint, which copies the method. No thread stops at it.";
        let clear = "Clear the method's breakpoint, if it has one, and free the copy.";
        let operations = [
            Operation::new("set breakpoint <method>", set, |it| {
                Ok(BreakpointOp::Set(it.method()?))
            }),
            Operation::new("clear breakpoint <method>", clear, |it| {
                Ok(BreakpointOp::Clear(it.method()?))
            }),
        ];
        spec.operations(operations.map(|it| it.only(&[ThreadKind::Platform])));
        spec.provides::<dyn BreakpointedMethods>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let copies = Copies::new(vm);
        vm.provide::<dyn BreakpointedMethods>(Box::new(copies.clone()));
        for hook in [&mut vm.hooks.class_redefined, &mut vm.hooks.class_unloaded] {
            let copies = copies.clone();
            hook.add(move |tx, vm, class| {
                copies.free_all(tx, vm, class);
                Ok(())
            });
        }
        vm.perform(async move |me, on, &op: &BreakpointOp| match op {
            BreakpointOp::Set(method) => {
                let label = "stops the world to set a breakpoint";
                on.stop_the_world(me, label, |tx| copies.copy(tx, on.vm, method)).await;
            }
            BreakpointOp::Clear(method) => {
                on.stop_the_world(me, "stops the world to clear a breakpoint", |tx| {
                    copies.free(tx, method, copies.cleared);
                    Ok(())
                })
                .await;
            }
        });
        Ok(())
    }
}

impl BreakpointedMethods for Copies {
    fn copy_of(&self, view: &View, vm: &Vm<OpenJ9>, method: MethodVersion) -> Option<ClassAddress> {
        view.get(self.copies.at(method.method)).filter(|_| vm.newest(view, method.method) == method)
    }
}

impl Copies {
    fn new(vm: &mut Assembly<OpenJ9>) -> Self {
        let set = vm.workload.operations().filter_map(|(op, _)| match op.get()? {
            BreakpointOp::Set(method) => Some(*method),
            BreakpointOp::Clear(_) => None,
        });
        let (count, model) = (BTreeSet::from_iter(set).len(), &mut *vm.model);
        let name = |number: usize| format!("{:#x}", 0x7f00_0000_0000 + number * 0x100);
        Self {
            copies: model.cells("breakpointed copy of", |_| None),
            addresses: (0..count).map(|number| model.id(name(number))).collect(),
            cleared: model.witness("breakpoint-cleared"),
            went_with_class: model.witness("breakpoint-went-with-class"),
        }
    }

    fn copy(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, method: MethodId) -> StepResult {
        vm.use_class(tx, vm.class_of(method))?;
        if tx.get(self.copies.at(method)).is_some() {
            return Ok(());
        }
        let mut free = self.addresses.clone();
        free.retain(|&it| self.copies.ids().all(|other| tx.get(self.copies.at(other)) != Some(it)));
        let address = tx.choose(&free)?;
        note!(tx, "copies {method} to {address}");
        tx.set(self.copies.at(method), Some(address));
        Ok(())
    }

    fn free(&self, tx: &mut Tx, method: MethodId, reason: Witness) {
        if let Some(address) = tx.replace(self.copies.at(method), None) {
            note!(tx, "frees the copy of {method} at {address}");
            tx.reach(reason);
        }
    }

    fn free_all(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId) {
        for method in vm.workload.names().methods_of(class) {
            self.free(tx, method, self.went_with_class);
        }
    }
}
