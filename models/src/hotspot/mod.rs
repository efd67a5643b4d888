//! HotSpot as one composed VM: `model = "hotspot"`.
//!
//! Platform threads and carriers are actors, and a virtual thread is data that a carrier runs. A
//! step is a stretch without a safepoint poll, and a pause is a single step. Only the protocols
//! whose order of stores matters, mount transitions and handshakes, go access by access, and only
//! in a workload that uses them.
//!
//! `docs/hotspot.md` lists the revisions and properties, and what the model leaves out.

mod classes;
mod code_cache;
mod collection;
mod concurrent_cycle;
mod continuations;
mod epoch;
mod follow_references;
mod handshake;
mod heap;
mod interpreter;
mod invariants;
mod marking;
mod method_table;
mod mounting;
mod operations;
mod properties;
mod redefinition;
pub mod revisions;
mod safepoint;
mod stacks;
mod transitions;
mod virtual_threads;
mod visited_marks;
mod vm;
mod walk_audit;

use crate::runtime::{InputError, Property, Protocol, Revisions, Runtime};
use crate::workload::{ThreadGroup, Usage};
use vmrace_sim::ModelBuilder;

/// The runtime that `model = "hotspot"` selects.
#[derive(Clone, Copy, Debug, Default)]
pub struct HotSpot;

impl Runtime for HotSpot {
    fn name(&self) -> &str {
        "hotspot"
    }

    fn description(&self) -> &str {
        "HotSpot: stack chunks, nmethod epochs, redefinition, JVMTI heap walks and handshakes."
    }

    fn protocols(&self) -> Vec<Protocol> {
        revisions::protocols()
    }

    fn operations(&self) -> Vec<Usage> {
        operations::language().usages()
    }

    fn properties(&self) -> Vec<Property> {
        properties::ALL.to_vec()
    }

    fn build(
        &self,
        threads: &[ThreadGroup],
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Result<(), InputError> {
        let workload = operations::language().compile(threads, model)?;
        vm::Vm::new(workload, revisions, model).start(model);
        Ok(())
    }
}
