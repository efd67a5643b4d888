//! The escape barrier (`runtime/escapeBarrier.cpp`). It stops every other thread at its next poll,
//! while objects that the compiler had replaced by scalars are put on the heap.

use crate::hotspot::{Assembly, HotSpot, Spec};
use crate::kernel::{Module, slot};
use crate::runtime::InputError;
use vmrace_sim::{Actor, ActorId, Cell, StepResult, Tx};

/// A barrier that one thread at a time can hold.
#[slot("escape_barrier")]
pub trait EscapeBarrier {
    /// Returns once no other thread can run Java code.
    async fn raise(&self, me: &mut Actor);

    /// Lets them go on.
    async fn lower(&self, me: &mut Actor);

    /// Blocks while it is raised.
    fn poll(&self, tx: &mut Tx) -> StepResult;
}

struct Today {
    raised_by: Cell<Option<ActorId>>,
}

#[slot]
impl EscapeBarrier for Today {
    async fn raise(&self, me: &mut Actor) {
        me.atomic("raises the escape barrier", |tx| {
            self.poll(tx)?;
            tx.set(self.raised_by, Some(tx.actor()));
            Ok(())
        })
        .await;
    }

    async fn lower(&self, me: &mut Actor) {
        me.atomic("lowers the escape barrier", |tx| {
            tx.set(self.raised_by, None);
            Ok(())
        })
        .await;
    }

    fn poll(&self, tx: &mut Tx) -> StepResult {
        tx.require_free(tx.get(self.raised_by), "the escape barrier to be lowered")
    }
}

/// The module that provides [`EscapeBarrier`].
pub struct EscapeBarrierModule;

impl Module<HotSpot> for EscapeBarrierModule {
    fn describe(&self, spec: &mut Spec) {
        spec.provides::<dyn EscapeBarrier>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        let raised_by = vm.model.cell("escape barrier", None);
        vm.provide::<dyn EscapeBarrier>(Box::new(Today { raised_by }));
        vm.hooks.poll.add(|tx, vm, _| vm.get::<dyn EscapeBarrier>().poll(tx));
        Ok(())
    }
}
