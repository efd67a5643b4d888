//! A protocol, and a JVM's list of them.

use super::{Assembly, Jvm, Plan, Spec};
use crate::runtime::InputError;
use std::sync::Arc;

/// One protocol of the JVM `J`.
///
/// It may use the core, the hooks and other modules' traits, but never their structs: any of those
/// may have been replaced.
pub trait Module<J: Jvm>: Send + Sync + 'static {
    /// Lists its keys, operations, properties and needs, which are the same for every workload.
    fn describe(&self, spec: &mut Spec<J>);

    /// Names the ids that the core must have cells for, such as room on the heap, and
    /// [opens](Plan::open) windows that depend on the case. It runs before there is a core.
    ///
    /// # Errors
    /// If the workload or the revisions make no sense for it.
    fn reserve(&self, plan: &mut Plan<J>) -> Result<(), InputError> {
        _ = plan;
        Ok(())
    }

    /// Declares its cells, handlers, listeners, threads and invariants.
    ///
    /// # Errors
    /// If the workload or the revisions make no sense for it.
    fn install(&self, vm: &mut Assembly<J>) -> Result<(), InputError>;
}

/// Modules, in their order of installation. That is also the order in which their listeners run.
pub struct Modules<J: Jvm>(pub(super) Vec<Arc<dyn Module<J>>>);

impl<J: Jvm> Modules<J> {
    /// The same modules, and then `module`.
    #[must_use]
    pub fn with(mut self, module: impl Module<J>) -> Self {
        self.0.push(Arc::new(module));
        self
    }
}

impl<J: Jvm> Default for Modules<J> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<J: Jvm> Clone for Modules<J> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
