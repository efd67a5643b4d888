//! Compiling: on request, or when a call finds its method invalidated.
//!
//! Upstream: `runtime/compiler/control/CompilationThread.cpp`.

mod today;

use self::today::Today;
use crate::kernel::{Assembly, Module, Op, Plan, Running, Spec, Vm, slot};
use crate::openj9::core::{CodeAddress, CodeCache, OpenJ9, REDEFINITION};
use crate::protocol;
use crate::runtime::{InputError, Property};
use crate::workload::{MethodId, Operation, Recompile, Redefine, ThreadId, ThreadKind, Workload};
use vmrace_sim::{Actor, StepResult, Tx, View};

protocol! {
    /// When a finished compilation may install its body under Metronome.
    pub enum BodyInstall for "body_install", today AnyTime {
        /// As soon as it has VM access: only the start of a compilation waits for `_gcCycleOn`.
        AnyTime = "any-time",
        /// It waits for `_gcCycleOn` again after regaining VM access.
        BetweenCycles = "proposed-between-cycles",
    }
}

/// What `classUnloadMutex` and the interrupt flag are for.
pub const COMPILATION_IS_CONSISTENT: Property = Property::new(
    "compilation-is-consistent",
    "A `compile` that reads or installs anything does so while its class is as it first saw it.",
);

/// The most bodies that the cache holds beyond one for each method.
const SPARE_BODIES_MAX: usize = 4_096;
/// More room for each method where a script compiles for ever.
const SPARE_BODIES_IF_ENDLESS: usize = 2;

/// The JIT.
#[slot("body_install")]
pub trait Compiler {
    /// Where a new frame of `method` runs. An invalidated method is compiled first.
    fn entry_point(
        &self,
        tx: &mut Tx,
        vm: &Vm<OpenJ9>,
        method: MethodId,
    ) -> StepResult<CodeAddress>;

    /// The operation `recompile`: a compilation whose inside nobody sees.
    async fn recompile(&self, me: &mut Actor, on: Running<'_, OpenJ9>, method: MethodId);

    /// The operation `compile`: step by step and without VM access, as a compiler thread does it.
    async fn compile(&self, me: &mut Actor, on: Running<'_, OpenJ9>, method: MethodId);

    /// `compilationEnd`, for a compiler thread that has VM access again.
    fn install_body(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, method: MethodId) -> StepResult;

    /// `setAllCompilationsShouldBeInterrupted`, whatever each is compiling.
    fn interrupt_all(&self, tx: &mut Tx);

    /// Whether `thread` is within [`Self::compile`], and so stands for a compiler thread.
    fn is_compiling(&self, view: &View, thread: ThreadId) -> bool;
}

/// The module behind `recompile` and `compile`. It provides the [`Compiler`].
pub struct Jit;

struct Compile(MethodId);

impl Module<OpenJ9> for Jit {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        let compile = Operation::new(
            "compile <method>",
            "Recompile step by step and without VM access, as a compiler thread does.",
            |words| Ok(Compile(words.method()?)),
        );
        spec.operation(Recompile::operation()).operation(compile.only(&[ThreadKind::Platform]));
        spec.protocol::<BodyInstall>().property(COMPILATION_IS_CONSISTENT);
        spec.provides::<dyn Compiler>().sees_inside([]);
    }

    fn reserve(&self, plan: &mut Plan<OpenJ9>) -> Result<(), InputError> {
        CodeCache::reserve(plan, spare_bodies(plan.workload));
        if plan.workload.uses(Op::is::<Compile>) {
            plan.open(REDEFINITION);
        }
        Ok(())
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let today = Today::new(vm);
        vm.provide::<dyn Compiler>(Box::new(today));
        vm.perform(async |me, on, op: &Recompile| {
            on.vm.get::<dyn Compiler>().recompile(me, on, op.0).await;
        });
        vm.perform(async |me, on, op: &Compile| {
            on.vm.get::<dyn Compiler>().compile(me, on, op.0).await;
        });
        Ok(())
    }
}

/// One for each compilation that the workload can cause, and some more if there is no end to them.
fn spare_bodies(workload: &Workload<Op>) -> usize {
    let methods = workload.names().count::<MethodId>();
    let compiles = |op: &Op| op.is::<Recompile>() || op.is::<Compile>();
    let finite = workload.most_runs_in_one_round(compiles)
        + workload.most_runs_in_one_round(Op::is::<Redefine>) * methods;
    let endless = match workload.most_runs(|op| compiles(op) || op.is::<Redefine>()) {
        Some(_) => 0,
        None => SPARE_BODIES_IF_ENDLESS * methods,
    };
    (finite + endless).min(SPARE_BODIES_MAX)
}
