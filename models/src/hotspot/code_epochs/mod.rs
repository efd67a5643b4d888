//! When a collector opens and closes the code cache's [epoch](crate::hotspot::core::Epoch), and
//! arms the entry barriers (`gc/g1/g1CollectedHeap.cpp`).

mod revisions;

use crate::hotspot::{Assembly, HotSpot, Spec, Vm};
use crate::kernel::{Module, slot};
use crate::protocol;
use crate::runtime::InputError;
use vmrace_sim::Tx;

protocol! {
    /// How G1 opens and closes the code cache's marking cycle.
    pub enum CodeEpochs for "code_epochs", today AlwaysArm {
        /// Entry barriers are armed only if the epoch advances, as before JDK-8300915.
        ArmWithEpoch = "arm-with-epoch",
        /// Every concurrent marking arms them (JDK-8300915).
        AlwaysArm = "pr-12194",
        /// The epoch also closes before unloading, not after it (JDK-8387742, later than JDK 25).
        CloseBeforeUnloading = "pr-31778",
        /// An undone marking closes the epoch, as if it had seen every frame.
        CloseOnUndo = "invented-close-on-undo",
    }
}

/// What the code cache does at each turn of a marking.
#[slot("code_epochs")]
pub trait Epochs {
    /// In the pause that starts a concurrent marking.
    fn start_concurrent_marking(&self, tx: &mut Tx, vm: &Vm);

    /// When G1 gives that marking up in the same pause.
    fn undo_marking(&self, tx: &mut Tx, vm: &Vm);

    /// When a marking is complete, in a pause that goes on to unload code.
    fn before_unloading(&self, tx: &mut Tx, vm: &Vm);

    /// When that pause has unloaded it.
    fn after_unloading(&self, tx: &mut Tx, vm: &Vm);
}

struct Today;

#[slot]
impl Epochs for Today {
    fn start_concurrent_marking(&self, tx: &mut Tx, vm: &Vm) {
        vm.code.open_epoch(tx);
        vm.code.arm_all(tx);
    }

    /// The epoch stays open: no chunk was scanned, so frozen frames would look absent.
    fn undo_marking(&self, _: &mut Tx, _: &Vm) {}

    fn before_unloading(&self, _: &mut Tx, _: &Vm) {}

    fn after_unloading(&self, tx: &mut Tx, vm: &Vm) {
        vm.code.advance_epoch(tx);
        // So that use between two markings leaves a stamp too.
        vm.code.arm_all(tx);
    }
}

/// The module that provides [`Epochs`].
pub struct CodeEpochsModule;

impl Module<HotSpot> for CodeEpochsModule {
    fn describe(&self, spec: &mut Spec) {
        spec.protocol::<CodeEpochs>().provides::<dyn Epochs>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        vm.provide::<dyn Epochs>(Box::new(Today));
        let revise: fn(Box<dyn Epochs>) -> Box<dyn Epochs> = match vm.revision().peek() {
            CodeEpochs::AlwaysArm => return Ok(()),
            CodeEpochs::ArmWithEpoch => |today| Box::new(revisions::ArmWithEpoch(today)),
            CodeEpochs::CloseBeforeUnloading => |today| Box::new(revisions::CloseFirst(today)),
            CodeEpochs::CloseOnUndo => |today| Box::new(revisions::CloseOnUndo(today)),
        };
        vm.replace(|_, today| revise(today));
        Ok(())
    }
}
