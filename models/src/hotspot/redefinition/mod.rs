//! `VM_RedefineClasses` (`prims/jvmtiRedefineClasses.cpp`).

mod today;

use crate::hotspot::core::{Method, reserve_bodies};
use crate::hotspot::deoptimization::Deoptimizer;
use crate::hotspot::on_stack_marks::MetadataMarker;
use crate::hotspot::{Assembly, HotSpot, Plan, Running, Spec, Vm};
use crate::kernel::{Module, slot};
use crate::protocol;
use crate::runtime::InputError;
use crate::workload::{ClassId, Redefine};
use vmrace_sim::{Actor, StepResult, Tx};

protocol! {
    /// What a redefinition does about the compiled code of the methods that it replaces.
    pub enum OldCode for "old_code", today NotEntrant {
        /// It makes it not entrant.
        NotEntrant = "not-entrant",
        /// It lets calls go on entering it.
        LeftInUse = "invented-left-in-use",
    }
}

/// How a class gets a new version.
#[slot("old_code")]
pub trait Redefiner {
    /// `RedefineClasses`, for one class.
    async fn redefine(&self, me: &mut Actor, on: Running<'_>, class: ClassId);

    /// What it does at its safepoint.
    fn redefine_single_class(&self, tx: &mut Tx, vm: &Vm, class: ClassId) -> StepResult;

    /// `flush_dependent_code`, for the method that `new` has replaced.
    fn flush_dependent_code(&self, tx: &mut Tx, vm: &Vm, new: Method);
}

/// Invented.
struct LeftInUse(Box<dyn Redefiner>);

#[slot(or = self.0)]
impl Redefiner for LeftInUse {
    fn flush_dependent_code(&self, _: &mut Tx, _: &Vm, _: Method) {}
}

/// The module behind `redefine`.
pub struct RedefinitionModule;

impl Module<HotSpot> for RedefinitionModule {
    fn describe(&self, spec: &mut Spec) {
        spec.protocol::<OldCode>().operation(Redefine::operation());
        spec.provides::<dyn Redefiner>().sees_inside([]);
        spec.needs::<dyn MetadataMarker>().needs::<dyn Deoptimizer>();
    }

    fn reserve(&self, plan: &mut Plan) -> Result<(), InputError> {
        reserve_bodies(plan, |op, method, names| {
            op.get() == Some(&Redefine(names.class_of(method)))
        });
        Ok(())
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        vm.provide::<dyn Redefiner>(Box::new(today::Today));
        if vm.revision::<OldCode>().peek() == OldCode::LeftInUse {
            vm.replace::<dyn Redefiner>(|_, today| Box::new(LeftInUse(today)));
        }
        vm.perform(async |me, on, &Redefine(class): &Redefine| {
            on.vm.get::<dyn Redefiner>().redefine(me, on, class).await;
        });
        Ok(())
    }
}
