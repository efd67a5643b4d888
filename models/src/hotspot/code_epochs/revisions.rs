//! An earlier revision, a later one, and a fault that upstream never had.

use super::Epochs;
use crate::hotspot::Vm;
use crate::kernel::slot;
use vmrace_sim::Tx;

/// Before JDK-8300915.
pub struct ArmWithEpoch(pub Box<dyn Epochs>);

#[slot(or = self.0)]
impl Epochs for ArmWithEpoch {
    fn start_concurrent_marking(&self, tx: &mut Tx, vm: &Vm) {
        if vm.code.open_epoch(tx) {
            return vm.code.arm_all(tx);
        }
        tx.omit(|view| {
            let disarmed = vm.code.all(view).into_iter().filter(|(_, nmethod)| !nmethod.armed);
            disarmed
                .map(|(id, _)| (vm.code.nmethods.at(id), format!("does not arm {id}")))
                .collect()
        });
    }
}

/// JDK-8387742.
pub struct CloseFirst(pub Box<dyn Epochs>);

#[slot(or = self.0)]
impl Epochs for CloseFirst {
    fn before_unloading(&self, tx: &mut Tx, vm: &Vm) {
        vm.code.advance_epoch(tx);
    }

    fn after_unloading(&self, tx: &mut Tx, vm: &Vm) {
        vm.code.arm_all(tx);
    }
}

/// Invented.
pub struct CloseOnUndo(pub Box<dyn Epochs>);

#[slot(or = self.0)]
impl Epochs for CloseOnUndo {
    fn undo_marking(&self, tx: &mut Tx, vm: &Vm) {
        vm.code.advance_epoch(tx);
    }
}
