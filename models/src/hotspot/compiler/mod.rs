//! The JIT, as far as it installs code. The thread that asks for a compilation takes its step.

use crate::hotspot::core::{ObjectId, ObjectUse, VmSteps, reserve_bodies, reserve_spare_bodies};
use crate::hotspot::{Assembly, HotSpot, Plan, Running, Spec};
use crate::kernel::{Module, slot};
use crate::runtime::InputError;
use crate::workload::{MethodId, Operation, Recompile};
use vmrace_sim::{Actor, note, say};

/// How a new body takes the place of a method's old one.
#[slot("compiler")]
pub trait Compiler {
    /// Compiles the current version of a method, and installs it.
    async fn compile(&self, me: &mut Actor, on: Running<'_>, request: Compilation);
}

/// What to compile.
#[derive(Clone, Copy, Debug)]
pub struct Compilation {
    /// The method.
    pub method: MethodId,
    /// An object to embed as a weak constant.
    pub constant: Option<ObjectId>,
    /// A callee to inline.
    pub inlined: Option<MethodId>,
}

impl Compilation {
    /// `method`, with nothing embedded or inlined.
    pub fn of(method: MethodId) -> Self {
        Self { method, constant: None, inlined: None }
    }
}

/// The module behind `recompile`, `embed` and `inline`.
pub struct CompilerModule;

impl Module<HotSpot> for CompilerModule {
    fn describe(&self, spec: &mut Spec) {
        spec.operation(Recompile::operation()).operation(Operation::new(
            "embed <object> in <method>",
            "Recompile a method with an object as a weak constant of its code.",
            |words| {
                Ok(Compilation {
                    constant: Some(words.name()?),
                    ..Compilation::of(words.method()?)
                })
            },
        ));
        spec.operation(Operation::new(
            "inline <method> in <method>",
            "Recompile the second method with a copy of the first, which its calls of that run.",
            |words| {
                Ok(Compilation {
                    inlined: Some(words.method()?),
                    ..Compilation::of(words.method()?)
                })
            },
        ));
        spec.provides::<dyn Compiler>().sees_inside([]);
    }

    fn reserve(&self, plan: &mut Plan) -> Result<(), InputError> {
        reserve_bodies(plan, |op, method, _| op.get() == Some(&Recompile(method)));
        // If its constant dies or its callee is redefined, the next call compiles another body.
        reserve_spare_bodies(plan, |op, method, _| {
            op.get::<Compilation>().is_some_and(|it| it.method == method)
        });
        Ok(())
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        vm.provide::<dyn Compiler>(Box::new(Today));
        vm.perform(async |me, on, &Recompile(method): &Recompile| {
            on.vm.get::<dyn Compiler>().compile(me, on, Compilation::of(method)).await;
        });
        vm.perform(async |me, on, &request: &Compilation| {
            on.vm.get::<dyn Compiler>().compile(me, on, request).await;
        });
        Ok(())
    }
}

struct Today;

#[slot]
impl Compiler for Today {
    async fn compile(&self, me: &mut Actor, on: Running<'_>, request: Compilation) {
        let (vm, Compilation { method, constant, inlined }) = (on.vm, request);
        on.in_vm(me, "recompiles", |tx| {
            say!(tx, "recompiles {method}");
            if let Some(constant) = constant {
                note!(tx, "embeds {constant}");
                vm.heap.obtain(tx, constant, ObjectUse::Hold);
            }
            let body = vm.code.compile(tx, vm.classes.current(tx, method), constant)?;
            if let Some(callee) = inlined {
                vm.code.inline(tx, body, vm.classes.current(tx, callee));
            }
            Ok(())
        })
        .await;
    }
}
