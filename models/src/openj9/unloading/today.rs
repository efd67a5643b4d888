//! Unloading as upstream has it now. Each invented fault leaves out one line of it.

use super::ClassUnloader;
use super::ClassUnloading::{self, InventedNoInterrupt, InventedUnlocked, InventedUnmarkedFrames};
use crate::kernel::{Assembly, Vm, slot};
use crate::openj9::compiler::Compiler;
use crate::openj9::core::{Frame, LoaderId, OpenJ9, Tracer};
use crate::runtime::Chosen;
use crate::workload::ClassId;
use std::collections::BTreeSet;
use vmrace_sim::{IdSet, StepResult, Tx, Witness, note};

pub struct Today {
    revision: Chosen<ClassUnloading>,
    put_off: Witness,
    class_unloaded: Witness,
    unloaded_alone: Witness,
    loader_freed: Witness,
    kept_by_loader: Witness,
    kept_by_use: Witness,
}

impl Today {
    pub fn new(vm: &mut Assembly<OpenJ9>) -> Self {
        Self {
            revision: vm.revision(),
            put_off: vm.model.witness("unloading-put-off"),
            class_unloaded: vm.model.witness("class-unloaded"),
            unloaded_alone: vm.model.witness("class-unloaded-alone"),
            loader_freed: vm.model.witness("loader-freed"),
            kept_by_loader: vm.model.witness("class-kept-by-loader"),
            kept_by_use: vm.model.witness("class-kept-by-frame-or-handle"),
        }
    }
}

#[slot]
impl ClassUnloader for Today {
    /// This is what keeps running code alive, inlined methods included.
    fn mark_frame(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, frame: Frame) {
        for class in frame.methods().map(|method| vm.class_of(method)) {
            if vm.classes.is_transient(class) && !self.revision.is(tx, InventedUnmarkedFrames) {
                vm.classes.mark(tx, class);
            }
        }
    }

    /// A collection that cannot have the mutex leaves it to the next.
    fn unload_dead_classes(&self, tx: &mut Tx, vm: &Vm<OpenJ9>) -> StepResult {
        let unloader = vm.get::<dyn ClassUnloader>();
        let dying = unloader.dying_classes(tx, vm);
        if dying.is_empty() {
            return Ok(());
        }
        if self.revision.is(tx, InventedUnlocked) {
            return unloader.unload(tx, vm, &dying);
        }
        if !vm.classes.try_enter_for_gc(tx) {
            note!(tx, "unloads nothing, since classUnloadMutex is taken");
            tx.reach(self.put_off);
            return Ok(());
        }
        unloader.unload(tx, vm, &dying)?;
        vm.classes.exit_for_gc(tx);
        Ok(())
    }

    /// A `MemberName` keeps its class alive, a class its loader, and a loader each of its classes
    /// that cannot die alone.
    fn dying_classes(&self, tx: &mut Tx, vm: &Vm<OpenJ9>) -> Vec<ClassId> {
        let classes = &vm.classes;
        for (object, target) in vm.handles.member_names(tx) {
            if vm.heap.survives(tx, Tracer::Mark, object) {
                classes.mark(tx, vm.class_of(target.method));
            }
        }
        let (marks, held) = (tx.replace(classes.marks, IdSet::new()), tx.get(classes.held));
        let live_loaders: BTreeSet<_> = (marks.iter().chain(held.iter()))
            .map(|class| classes.loader_of(class))
            .chain([LoaderId::boot()])
            .collect();
        let mut dying = Vec::new();
        for (class, home) in classes.transient() {
            if held.contains(class) || !classes.is_loaded(tx, class) {
                continue;
            }
            if marks.contains(class) {
                tx.reach(self.kept_by_use);
            } else if !home.dies_alone() && live_loaders.contains(&home.loader) {
                tx.reach(self.kept_by_loader);
            } else {
                dying.push(class);
            }
        }
        dying
    }

    /// The hooks fire for each class, then for the batch, then for each loader.
    fn unload(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, dying: &[ClassId]) -> StepResult {
        for &class in dying {
            vm.classes.free(tx, class);
            tx.reach(self.class_unloaded);
            vm.hooks.class_unloaded.fire(tx, vm, class)?;
        }
        if !self.revision.is(tx, InventedNoInterrupt) {
            vm.get::<dyn Compiler>().interrupt_all(tx);
        }
        for loader in BTreeSet::from_iter(dying.iter().map(|&class| vm.classes.loader_of(class))) {
            if vm.classes.exists(tx, loader) {
                tx.reach(self.unloaded_alone);
            } else {
                note!(tx, "frees the loader {loader}");
                tx.reach(self.loader_freed);
                vm.hooks.loader_freed.fire(tx, vm, loader)?;
            }
        }
        Ok(())
    }
}
