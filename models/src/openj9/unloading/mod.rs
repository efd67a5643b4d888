//! Loading classes, and unloading those that a global collection does not reach.
//!
//! Upstream: `runtime/gc_base/ClassLoaderManager.cpp`, and `unloadDeadClassLoaders`.

mod today;

use self::today::Today;
use crate::kernel::{Assembly, Module, Spec, Vm, slot};
use crate::openj9::compiler::Compiler;
use crate::openj9::core::{ClassKind, Frame, Home, Load, OpenJ9, Tracer};
use crate::protocol;
use crate::runtime::{InputError, Property};
use crate::workload::{ClassId, Operation};
use vmrace_sim::{StepResult, Tx, View, say};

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

/// It ranges over every stack and handle, and not over any mark.
pub const NO_UNLOADED_CLASS: Property = Property::new(
    "no-unloaded-class",
    "No frame, on any stack, and no reachable handle belongs to a class that has been unloaded.",
);

/// The collector's part in the life of classes.
#[slot("class_unloading")]
pub trait ClassUnloader {
    /// Marks the classes of a frame that a global cycle has come to.
    fn mark_frame(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, frame: Frame);

    /// `unloadDeadClassLoaders`, when marking is complete.
    fn unload_dead_classes(&self, tx: &mut Tx, vm: &Vm<OpenJ9>) -> StepResult;

    /// Consumes the marks, and answers the classes that nothing keeps.
    fn dying_classes(&self, tx: &mut Tx, vm: &Vm<OpenJ9>) -> Vec<ClassId>;

    /// Frees `dying`, and the loaders that this leaves empty.
    fn unload(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, dying: &[ClassId]) -> StepResult;
}

/// The module behind `load` and `forget`. It provides the [`ClassUnloader`].
pub struct ClassLoading;

struct Forget(ClassId);

impl Module<OpenJ9> for ClassLoading {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        let forget = "Let go of a loaded class.";
        spec.operations(loads());
        spec.operation(Operation::new("forget <class>", forget, |words| {
            Ok(Forget(words.class()?))
        }));
        spec.protocol::<ClassUnloading>().property(NO_UNLOADED_CLASS);
        spec.provides::<dyn ClassUnloader>().needs::<dyn Compiler>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        refuse_to_forget_permanent_classes(vm)?;
        let today = Today::new(vm);
        vm.provide::<dyn ClassUnloader>(Box::new(today));
        vm.perform(async |me, on, &Load(class, _): &Load| {
            on.step(me, "loads a class", |tx| {
                say!(tx, "takes hold of {class}");
                tx.insert(on.vm.classes.held, class);
                on.vm.use_class(tx, class)
            })
            .await;
        });
        vm.perform(async |me, on, &Forget(class): &Forget| {
            on.step(me, "forgets a class", |tx| {
                say!(tx, "lets go of {class}");
                tx.remove(on.vm.classes.held, class);
                Ok(())
            })
            .await;
        });
        vm.hooks.frame_scanned.add(|tx, vm, scan| {
            if matches!(scan.tracer, Tracer::Mark | Tracer::MarkOld) {
                vm.get::<dyn ClassUnloader>().mark_frame(tx, vm, scan.frame);
            }
            Ok(())
        });
        vm.hooks.clearable.add(|tx, vm, cycle| match cycle.tracer {
            Tracer::Mark => vm.get::<dyn ClassUnloader>().unload_dead_classes(tx, vm),
            _ => Ok(()),
        });
        claim_that_classes_in_use_stay(vm);
        Ok(())
    }
}

fn loads() -> [Operation<Load>; 4] {
    let load = |syntax, description, kind| {
        Operation::new(syntax, description, move |words| {
            let (class, loader) = (words.class()?, words.name()?);
            Ok(Load(class, Home { loader, kind }))
        })
    };
    [
        load(
            "load <class> in <loader>",
            "Load a class, and hold on to it. It dies with its loader.",
            ClassKind::Ordinary,
        ),
        load(
            "load anonymous <class> in <loader>",
            "Load an anonymous class whose host is in that loader. It can die alone.",
            ClassKind::Anonymous,
        ),
        load(
            "load hidden <class> in <loader>",
            "Load a hidden class whose host is in that loader. It can die alone.",
            ClassKind::Hidden,
        ),
        load(
            "load strong hidden <class> in <loader>",
            "Load a hidden class that dies with its loader.",
            ClassKind::StrongHidden,
        ),
    ]
}

fn refuse_to_forget_permanent_classes(vm: &Assembly<OpenJ9>) -> Result<(), InputError> {
    for (op, place) in vm.workload.operations() {
        if let Some(&Forget(class)) = op.get()
            && !vm.core.classes.is_transient(class)
        {
            let error = InputError::new(format!("no script loads `{}`", vm.model.name(class)));
            return Err(error
                .help("a class stays for good unless a `load` names it")
                .at(place.clone()));
        }
    }
    Ok(())
}

fn claim_that_classes_in_use_stay(vm: &mut Assembly<OpenJ9>) {
    vm.invariant_for_each(NO_UNLOADED_CLASS, vm.core.stacks.frames.ids(), |view, vm, stack| {
        let frames = view.peek(vm.stacks.frames.at(stack)).iter().copied();
        match frames.flat_map(Frame::methods).find(|&method| vm.is_unloaded(view, method)) {
            Some(method) => {
                Err(format!("{stack} has a frame of {method}, whose class has been unloaded"))
            }
            None => Ok(()),
        }
    });
    vm.invariant_for_each(NO_UNLOADED_CLASS, vm.core.handles.slots.ids(), |view, vm, handle| {
        match vm.handles.target(view, handle) {
            Some(target) if vm.is_unloaded(view, target.method) => {
                Err(format!("{handle} names {}, whose class has been unloaded", target.method))
            }
            _ => Ok(()),
        }
    });
    let property = vm.property(NO_UNLOADED_CLASS);
    let unloads = vm.model.risk(property, "unloads a class");
    vm.hooks.class_unloaded.add(move |tx, vm, class| {
        tx.uses(unloads);
        let runs_it = |_: &View, frame: &Frame| frame.methods().any(|it| vm.class_of(it) == class);
        vm.stacks
            .omit(tx, runs_it, |stack| format!("has not marked {class} for its frame on {stack}"));
        Ok(())
    });
}
