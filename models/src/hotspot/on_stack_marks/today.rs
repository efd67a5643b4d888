//! On-stack marks in JDK 25.

use super::MetadataMarker;
use crate::hotspot::Vm;
use crate::hotspot::core::{Epoch, InUse, Nmethod, NmethodId};
use crate::kernel::slot;
use crate::workload::ClassId;
use vmrace_sim::{StepResult, Tx, View, Witness};

pub struct Today {
    pub kept_by_stamp: Witness,
}

#[slot]
impl MetadataMarker for Today {
    /// It opens no chunk: a frozen compiled frame is covered by its nmethod, and an interpreted one
    /// by the stamp of its constant pool.
    fn mark(&self, tx: &mut Tx, vm: &Vm) -> StepResult<InUse> {
        let frames = vm.stacks.on_thread_stacks(tx);
        let nmethods = vm.get::<dyn MetadataMarker>().nmethods_to_mark(tx, vm);
        tx.omit(|view| vm.continuations.passed_over(view, "does not look for metadata in"));
        tx.count(vm.costs.frames, frames.len());
        tx.count(vm.costs.nmethods, nmethods.len());
        let mut marked: InUse = (frames.iter().map(|frame| frame.method))
            .chain(nmethods.iter().flat_map(|&(id, _)| vm.code.methods(tx, id)))
            .map(|method| vm.classes.holder(method))
            .collect();
        vm.hooks.metadata_in_use.gather(tx, vm, (), &mut marked)?;
        Ok(marked)
    }

    fn nmethods_to_mark(&self, view: &View, vm: &Vm) -> Vec<(NmethodId, Nmethod)> {
        vm.code.all(view)
    }

    fn is_maybe_on_stack(&self, view: &View, vm: &Vm, stamp: Epoch) -> bool {
        stamp.is_maybe_on_stack(view.get(vm.code.epoch))
    }

    fn purge_previous_versions(
        &self,
        tx: &mut Tx,
        vm: &Vm,
        class: ClassId,
        marked: &InUse,
    ) -> StepResult {
        for (version, stamp) in vm.classes.previous_versions(tx, class).clone() {
            if marked.contains(&(class, version)) {
                continue;
            }
            if vm.get::<dyn MetadataMarker>().is_maybe_on_stack(tx, vm, stamp) {
                tx.reach(self.kept_by_stamp);
                continue;
            }
            vm.classes.free_version(tx, class, version);
            vm.hooks.version_freed.fire(tx, vm, (class, version))?;
        }
        Ok(())
    }
}

/// `walk_metadata_and_clean_metaspaces`, which follows the unloading of code.
pub fn clean_metaspaces(tx: &mut Tx, vm: &Vm) -> StepResult {
    if vm.classes.all().all(|class| vm.classes.previous_versions(tx, class).is_empty()) {
        return Ok(());
    }
    let marker = vm.get::<dyn MetadataMarker>();
    let marked = marker.mark(tx, vm)?;
    vm.classes.all().try_for_each(|class| marker.purge_previous_versions(tx, vm, class, &marked))
}
