//! OpenJ9's VM access, step by step: `model = "openj9-access"`.
//!
//! The composed VM stops the world in one step. This model follows `VMAccess.cpp` instead, with its
//! flags, monitors and response counters, and checks the guarantees that the one step takes for
//! granted.
//!
//! Several actions share a step only where all but one of them are on data that a held monitor
//! guards, so that no other thread could tell the difference.

mod access;
mod exclusive;
mod flags;
mod gc;
mod inspection;
mod native;
mod operations;
mod revisions;
mod safe_point;
mod truth;
mod vm;

use std::sync::Arc;

use vmrace_sim::ModelBuilder;

pub use revisions::{FastAcquire, GcHalts, HandOff, InspectorWait, NativeBarrier};

use crate::runtime::{InputError, Property, Protocol, Revision, Revisions, Runtime};
use crate::workload::{ThreadGroup, Usage};
use vm::Vm;

/// The runtime behind `model = "openj9-access"`.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenJ9Access;

impl Runtime for OpenJ9Access {
    fn name(&self) -> &str {
        "openj9-access"
    }

    fn description(&self) -> &str {
        "OpenJ9's VM access step by step: exclusive access, safe points, inspection, native calls."
    }

    fn protocols(&self) -> Vec<Protocol> {
        vec![
            NativeBarrier::protocol(),
            HandOff::protocol(),
            GcHalts::protocol(),
            FastAcquire::protocol(),
            InspectorWait::protocol(),
        ]
    }

    fn operations(&self) -> Vec<Usage> {
        operations::language().usages()
    }

    fn properties(&self) -> Vec<Property> {
        truth::PROPERTIES.to_vec()
    }

    fn build(
        &self,
        threads: &[ThreadGroup],
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Result<(), InputError> {
        let workload = Arc::new(operations::language().compile(threads, model)?);
        let vm = Vm::new(model, revisions);
        // A workload that ends can only keep a request waiting by deadlocking.
        if workload.is_endless() {
            vm.truth.expect_grants(model);
        }
        for thread in workload.threads() {
            let (id, workload) = (thread.id, Arc::clone(&workload));
            model.actor(thread.name, async move |me| {
                vm.run_script(me, id, &workload.group_of(id).script).await;
            });
        }
        Ok(())
    }
}
