//! Deoptimization, which is lazy: a frame in invalidated code traps when control returns to it, and
//! finishes its method in the interpreter. No chunk is searched.

use crate::hotspot::core::Code;
use crate::hotspot::{Assembly, HotSpot, Mutator, Spec, Vm};
use crate::kernel::{Module, slot};
use crate::runtime::InputError;
use crate::workload::ThreadId;
use vmrace_sim::{Tx, note};

/// How frames leave invalidated code.
#[slot("deoptimization")]
pub trait Deoptimizer {
    /// Moves the top frame of `thread` to the interpreter, if its code has been invalidated.
    fn deoptimize_top_frame(&self, tx: &mut Tx, vm: &Vm, thread: ThreadId);
}

struct Today;

#[slot]
impl Deoptimizer for Today {
    fn deoptimize_top_frame(&self, tx: &mut Tx, vm: &Vm, thread: ThreadId) {
        if let Some(top) = vm.stacks.top(tx, thread)
            && let Code::Compiled(nmethod) = top.code
            && vm.classes.is_old(tx, top.method)
        {
            note!(tx, "{thread} deoptimizes its frame in {nmethod}");
            tx.modify(vm.stacks.frames.at(thread), |frames| {
                frames.last_mut().map(|top| top.code = Code::Interpreted)
            });
        }
    }
}

/// The module that provides [`Deoptimizer`].
pub struct DeoptimizationModule;

impl Module<HotSpot> for DeoptimizationModule {
    fn describe(&self, spec: &mut Spec) {
        spec.provides::<dyn Deoptimizer>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        vm.provide::<dyn Deoptimizer>(Box::new(Today));
        let trap = |tx: &mut Tx, vm: &Vm, who: Mutator| {
            vm.get::<dyn Deoptimizer>().deoptimize_top_frame(tx, vm, who.thread);
            Ok(())
        };
        vm.hooks.poll.add(trap);
        Ok(())
    }
}
