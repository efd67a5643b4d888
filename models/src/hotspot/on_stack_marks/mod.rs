//! Which previous versions of redefined classes stay allocated
//! (`classfile/metadataOnStackMark.cpp`, `InstanceKlass::purge_previous_version_list`).

mod revisions;
mod today;

use crate::hotspot::core::{Epoch, InUse, Nmethod, NmethodId};
use crate::hotspot::{Assembly, HotSpot, Spec, Vm};
use crate::kernel::{Module, slot};
use crate::protocol;
use crate::runtime::InputError;
use crate::workload::ClassId;
use vmrace_sim::{StepResult, Tx, View};

protocol! {
    /// What keeps a redefined class's previous versions allocated.
    pub enum OnStackMarks for "on_stack_marks", today AllNmethods {
        /// Condemned nmethods do not, as before JDK-8278239.
        SkipUnloading = "skip-unloading",
        /// Thread stacks, method handles, pool stamps and every nmethod do (JDK-8278239).
        AllNmethods = "pr-6900",
        /// The epoch stamps of constant pools do not.
        NoPoolStamps = "invented-no-pool-stamps",
    }
}

/// How class versions are found to be in use, and freed if they are not.
#[slot("on_stack_marks")]
pub trait MetadataMarker {
    /// `MetadataOnStackMark`, at a safepoint.
    fn mark(&self, tx: &mut Tx, vm: &Vm) -> StepResult<InUse>;

    /// The nmethods whose metadata it marks.
    fn nmethods_to_mark(&self, view: &View, vm: &Vm) -> Vec<(NmethodId, Nmethod)>;

    /// Whether a constant pool with this stamp may belong to a frozen frame.
    fn is_maybe_on_stack(&self, view: &View, vm: &Vm, stamp: Epoch) -> bool;

    /// Frees the previous versions of `class` that are neither marked nor stamped.
    fn purge_previous_versions(
        &self,
        tx: &mut Tx,
        vm: &Vm,
        class: ClassId,
        marked: &InUse,
    ) -> StepResult;
}

/// The module that provides [`MetadataMarker`].
pub struct OnStackMarksModule;

impl Module<HotSpot> for OnStackMarksModule {
    fn describe(&self, spec: &mut Spec) {
        spec.protocol::<OnStackMarks>().provides::<dyn MetadataMarker>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        let today = today::Today { kept_by_stamp: vm.model.witness("version-kept-by-pool-stamp") };
        vm.provide::<dyn MetadataMarker>(Box::new(today));
        vm.hooks.clean_metaspaces.add(|tx, vm, ()| today::clean_metaspaces(tx, vm));
        let revise: fn(Box<dyn MetadataMarker>) -> Box<dyn MetadataMarker> =
            match vm.revision().peek() {
                OnStackMarks::AllNmethods => return Ok(()),
                OnStackMarks::SkipUnloading => |today| Box::new(revisions::SkipUnloading(today)),
                OnStackMarks::NoPoolStamps => |today| Box::new(revisions::NoPoolStamps(today)),
            };
        vm.replace(|_, today| revise(today));
        Ok(())
    }
}
