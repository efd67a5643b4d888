//! One OpenJ9 VM, in which mutators, mounts, collections, code reclamation and class redefinition
//! interleave. `docs/openj9.md` lists its operations, revisions and properties.
//!
//! Each module declares its own cells in a struct, and adds its part of the VM's behaviour to the
//! one `Vm` that holds them all. A stretch of code without a poll is one step, and so is a
//! stop-the-world pause, unless a concurrent collector could see inside it.
//!
//! To try a reclamation walk of your own, implement [`ReclamationWalk`].

mod access;
mod classes;
mod code_cache;
mod compiler;
mod continuations;
mod gc;
mod heap;
mod inspection;
mod interpreter;
mod operations;
mod properties;
mod reclamation;
mod refusals;
mod roster;
mod stacks;
mod vm;

use std::sync::Arc;

use vmrace_sim::ModelBuilder;

pub use self::classes::{
    ClassUnloading, DeadMemberNames, MapCaching, MemberNameFixUp, NestedCollection, OldCode,
    Redefinition, RedefinitionLock,
};
pub use self::compiler::BodyInstall;
pub use self::continuations::{ScanClaim, ScanHandshake};
pub use self::gc::{Collector, MetronomePreMount};
pub use self::inspection::{StackTrace, SuspendAll};
pub use self::reclamation::{CycleOutcome, IncrementalWalk, Reclamation, ReclamationWalk, Walk};
pub use self::roster::{ContinuationId, VmThreadId};
use self::vm::Vm;
use crate::runtime::{InputError, Property, Protocol, Revision, Revisions, Runtime};
use crate::workload::{ThreadGroup, Usage};

/// The runtime that `model = "openj9"` selects.
#[derive(Clone, Default)]
pub struct OpenJ9 {
    added_walks: Vec<AddedWalk>,
}

/// A revision of `reclamation` that comes from another crate.
#[derive(Clone)]
struct AddedWalk {
    name: &'static str,
    description: &'static str,
    walk: Arc<dyn ReclamationWalk>,
}

impl OpenJ9 {
    /// Offers `walk` to scenarios as `reclamation = "<name>"`.
    ///
    /// # Panics
    /// If a revision has that name already.
    #[must_use]
    pub fn with_reclamation(
        mut self,
        name: &'static str,
        description: &'static str,
        walk: impl ReclamationWalk + 'static,
    ) -> Self {
        let is_new = self.reclamation().revision(name).is_err();
        assert!(is_new, "`reclamation` already has a revision `{name}`");
        self.added_walks.push(AddedWalk { name, description, walk: Arc::new(walk) });
        self
    }

    fn reclamation(&self) -> Protocol {
        (self.added_walks.iter()).fold(Reclamation::protocol(), |protocol, added| {
            protocol.with_revision(added.name, added.description)
        })
    }

    fn chosen_walk(&self, revisions: &Revisions) -> Arc<dyn ReclamationWalk> {
        let chosen = revisions.name(Reclamation::KEY);
        match (self.added_walks.iter()).find(|added| Some(added.name) == chosen) {
            Some(added) => Arc::clone(&added.walk),
            None => Arc::new(revisions.get::<Reclamation>()),
        }
    }
}

impl Runtime for OpenJ9 {
    fn name(&self) -> &str {
        "openj9"
    }

    fn description(&self) -> &str {
        "Eclipse OpenJ9: virtual threads, collectors, code reclamation and class redefinition."
    }

    fn protocols(&self) -> Vec<Protocol> {
        let mut protocols = vec![self.reclamation()];
        protocols.extend(classes::protocols());
        protocols.extend([
            Collector::protocol(),
            ScanHandshake::protocol(),
            ScanClaim::protocol(),
            IncrementalWalk::protocol(),
            MetronomePreMount::protocol(),
            BodyInstall::protocol(),
            SuspendAll::protocol(),
            StackTrace::protocol(),
        ]);
        protocols
    }

    fn operations(&self) -> Vec<Usage> {
        operations::language().usages()
    }

    fn properties(&self) -> Vec<Property> {
        [properties::ALL, classes::PROPERTIES].concat()
    }

    fn build(
        &self,
        threads: &[ThreadGroup],
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Result<(), InputError> {
        refusals::refuse_weak_memory(model.memory_model())?;
        refusals::refuse_idle_revisions(revisions)?;
        let workload = operations::language().compile(threads, model)?;
        operations::refuse_unsupported(&workload, revisions)?;
        Vm::new(workload, revisions, self.chosen_walk(revisions), model)?.start(model);
        Ok(())
    }
}
