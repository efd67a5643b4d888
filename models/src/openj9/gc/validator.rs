//! The marker's look at the object in each stack slot, before it marks it.
//!
//! Upstream: `MM_MarkingDelegate::doStackSlot`, and `runtime/gc_base/StackSlotValidator.hpp`.

use super::{GC_ASSERTIONS, MarkerValidator};
use crate::kernel::{Assembly, Vm};
use crate::openj9::core::{OpenJ9, Reference, StackId, Tracer};
use vmrace_sim::{View, ensure};

/// For a VM in which the marker can run while objects are forwarded.
pub fn validate_the_markers_slots(vm: &mut Assembly<OpenJ9>) {
    let (assertions, validator) = (vm.property(GC_ASSERTIONS), vm.revision::<MarkerValidator>());
    let met_forwarded = vm.model.witness("marker-met-forwarded-object");
    vm.hooks.frame_scanned.add(move |tx, vm, scan| {
        let (Tracer::Mark | Tracer::MarkOld, Some(slot)) = (scan.tracer, scan.frame.local) else {
            return Ok(());
        };
        let is_forwarded = tx.truth(|view| may_be_forwarded(view, vm, scan.stack, slot));
        if is_forwarded {
            tx.reach(met_forwarded);
        }
        ensure!(
            tx,
            assertions,
            !is_forwarded || validator.get(tx) == MarkerValidator::CouldBeForwarded,
            "Assert_MM_validStackSlot fails: in a slot of {}, the marker finds {slot} forwarded",
            scan.stack
        );
        Ok(())
    });
}

/// A scavenger forwards an object first, and stores the new address afterwards. Its scan is one
/// step here, so a marker that shares the stack with it stands for one that comes in between.
fn may_be_forwarded(view: &View, vm: &Vm<OpenJ9>, stack: StackId, slot: Reference) -> bool {
    let heap = &vm.heap;
    heap.is_forwarded(view, slot)
        || view.get(heap.evacuating) == Some(slot.space)
            && view.get(vm.continuations.walkers.at(stack)) > 1
            && !heap.is_aborting(view)
}
