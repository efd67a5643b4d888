//! Which classes a global collection keeps, and what unloading does with the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use vmrace_sim::{Cell, IdSet, ModelBuilder, Tx, View, Witness, note};

use super::Version;
use super::loaders::{Home, LoaderId};
use super::properties::NO_UNLOADED_CLASS;
use crate::openj9::roster::StackId;
use crate::openj9::stacks::Frame;
use crate::openj9::vm::Vm;
use crate::protocol;
use crate::runtime::Revisions;
use crate::workload::{ClassId, MethodId};

protocol! {
    /// What protects the users of a class from its being unloaded.
    pub enum ClassUnloading for "class_unloading", today Guarded {
        /// A stack scan does not mark the classes of its frames. Upstream never had this.
        InventedUnmarkedFrames = "invented-unmarked-frames",
        /// The collector does not take `classUnloadMutex`. Upstream never had this.
        InventedUnlocked = "invented-unlocked",
        /// Unloading does not interrupt compilations. Upstream never had this.
        InventedNoInterrupt = "invented-no-interrupt",
        /// Frames mark their classes, and unloading locks out compilations and interrupts them.
        Guarded = "guarded",
    }
}

pub(super) struct Unloading {
    pub revision: ClassUnloading,
    /// The classes that the current global cycle has reached.
    marks: Cell<IdSet<ClassId>>,
    class_unloaded: Witness,
    unloaded_alone: Witness,
    loader_freed: Witness,
    kept_by_loader: Witness,
    kept_by_use: Witness,
}

impl Unloading {
    pub fn new(revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            revision: revisions.get(),
            marks: model.cell("marked classes", IdSet::new()),
            class_unloaded: model.witness("class-unloaded"),
            unloaded_alone: model.witness("class-unloaded-alone"),
            loader_freed: model.witness("loader-freed"),
            kept_by_loader: model.witness("class-kept-by-loader"),
            kept_by_use: model.witness("class-kept-by-frame-or-handle"),
        }
    }
}

/// Marking.
impl Vm {
    pub(super) fn mark_class(&self, tx: &mut Tx, class: ClassId) {
        if self.classes.loaders.is_transient(class) {
            tx.insert(self.classes.unloading.marks, class);
        }
    }

    /// This is what keeps running code alive, inlined methods included.
    pub(super) fn mark_classes_of(&self, tx: &mut Tx, frame: Frame) {
        if self.classes.unloading.revision != ClassUnloading::InventedUnmarkedFrames {
            for method in methods_in(frame) {
                self.mark_class(tx, self.class_of(method));
            }
        }
    }
}

/// Unloading, at the end of a global collection.
impl Vm {
    /// `unloadDeadClassLoaders`. A collection that cannot have the mutex leaves it to the next.
    pub(super) fn unload_dead_classes(&self, tx: &mut Tx) {
        if self.classes.loaders.transient().next().is_none() {
            return;
        }
        for (_, target) in self.marked_member_names(tx) {
            self.mark_class(tx, self.class_of(target.method));
        }
        let dying = self.dying_classes(tx);
        if dying.is_empty() {
            return;
        }
        if self.classes.unloading.revision == ClassUnloading::InventedUnlocked {
            self.unload(tx, &dying);
        } else if self.classes.compilations.try_enter_for_gc(tx) {
            self.unload(tx, &dying);
            self.classes.compilations.exit_for_gc(tx);
        } else {
            note!(tx, "unloads nothing, since classUnloadMutex is taken");
        }
    }

    /// Consumes the marks. A class keeps its loader alive, and a loader each of its classes that
    /// cannot die alone.
    fn dying_classes(&self, tx: &mut Tx) -> Vec<(ClassId, Home)> {
        let (loaders, unloading) = (&self.classes.loaders, &self.classes.unloading);
        let (marks, held) = (tx.replace(unloading.marks, IdSet::new()), tx.get(loaders.held));
        let live_loaders: BTreeSet<_> = (marks.iter().chain(held.iter()))
            .map(|class| loaders.loader_of(class))
            .chain([LoaderId::boot()])
            .collect();
        let mut dying = Vec::new();
        for (class, home) in loaders.transient() {
            if held.contains(class) || !loaders.is_loaded(tx, class) {
                continue;
            }
            if marks.contains(class) {
                tx.reach(unloading.kept_by_use);
            } else if !home.dies_alone() && live_loaders.contains(&home.loader) {
                tx.reach(unloading.kept_by_loader);
            } else {
                dying.push((class, home));
            }
        }
        dying
    }

    /// The hooks fire for each class, then for the batch, then for each loader.
    fn unload(&self, tx: &mut Tx, dying: &[(ClassId, Home)]) {
        let classes = &self.classes;
        for &(class, home) in dying {
            classes.lists.discard(tx, class);
            self.orphan_dark_matter(tx, class);
            classes.loaders.free(tx, class);
            tx.set(classes.versions.at(class), Version::FIRST);
            tx.reach(classes.unloading.class_unloaded);
            if home.dies_alone() {
                classes.map_cache.flush_for_anonymous_class(tx, home.loader);
            }
        }
        if classes.unloading.revision != ClassUnloading::InventedNoInterrupt {
            classes.compilations.interrupt_all(tx);
        }
        for loader in BTreeSet::from_iter(dying.iter().map(|(_, home)| home.loader)) {
            if classes.loaders.exists(tx, loader) {
                tx.reach(classes.unloading.unloaded_alone);
            } else {
                note!(tx, "frees the loader {loader}");
                tx.reach(classes.unloading.loader_freed);
                classes.map_cache.flush_for_dead_loader(tx, loader);
            }
        }
    }
}

/// The property, which ranges over every stack and handle, and not over any mark.
impl Vm {
    pub(super) fn declare_unloading_properties(self: &Arc<Self>, model: &mut ModelBuilder) {
        if self.classes.loaders.transient().next().is_none() {
            return;
        }
        let no_unloaded_class = model.property(NO_UNLOADED_CLASS.name);
        let (vm, stacks) = (Arc::clone(self), self.stacks.frames.ids());
        model.invariant_for_each(no_unloaded_class, stacks, move |view, stack| {
            vm.check_frames(view, stack)
        });
        let (vm, handles) = (Arc::clone(self), self.classes.member_names.handles());
        model.invariant_for_each(no_unloaded_class, handles, move |view, handle| {
            match vm.classes.member_names.target(view, handle) {
                Some(target) if vm.is_unloaded(view, target.method) => {
                    Err(format!("{handle} names {}, whose class has been unloaded", target.method))
                }
                _ => Ok(()),
            }
        });
    }

    fn check_frames(&self, view: &View, stack: StackId) -> Result<(), String> {
        let frames = view.peek(self.stacks.frames.at(stack)).iter().copied();
        match (frames.flat_map(methods_in)).find(|&method| self.is_unloaded(view, method)) {
            Some(method) => {
                Err(format!("{stack} has a frame of {method}, whose class has been unloaded"))
            }
            None => Ok(()),
        }
    }

    fn is_unloaded(&self, view: &View, method: MethodId) -> bool {
        !self.classes.loaders.is_loaded(view, self.class_of(method))
    }
}

fn methods_in(frame: Frame) -> impl Iterator<Item = MethodId> {
    let inlined = frame.bytecodes.map(|bytecodes| bytecodes.method);
    [frame.method].into_iter().chain(inlined)
}
