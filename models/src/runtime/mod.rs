//! What a scenario's `model` key selects, and how it describes itself.
//!
//! The scenario reader, `vmrace list` and the suggestions in error messages all ask a [`Runtime`]
//! for the same definitions, so they cannot drift apart.

mod catalog;
mod chosen;
mod error;
mod observation;
mod one_off;
mod protocol;

pub use catalog::Catalog;
pub use chosen::Chosen;
pub use error::{InputError, Key, Location, look_up};
pub use observation::{Breakpoint, Instruction, Milestone, Observation};
pub use one_off::OneOff;
pub use protocol::{Protocol, Revision, RevisionInfo, Revisions};

use crate::workload::{ThreadGroup, Usage};
use vmrace_sim::ModelBuilder;

/// A family of models: one for each workload and choice of revisions.
pub trait Runtime: Send + Sync {
    /// What a scenario writes after `model =`.
    fn name(&self) -> &str;

    /// One line for `vmrace list`.
    fn description(&self) -> &str;

    /// The keys of a scenario's `[protocols]` table, usually each a [`Revision::protocol`].
    fn protocols(&self) -> Vec<Protocol>;

    /// What scripts may do, usually [`Language::usages`](crate::workload::Language::usages).
    fn operations(&self) -> Vec<Usage>;

    /// Every property that a model of this runtime can break. `deadlock` goes without saying.
    fn properties(&self) -> Vec<Property>;

    /// Declares the cells, actors and properties of one model.
    ///
    /// # Errors
    /// If the workload or the combination of revisions makes no sense for this runtime.
    fn build(
        &self,
        threads: &[ThreadGroup],
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Result<(), InputError>;
}

impl dyn Runtime + '_ {
    /// Its own properties, and `deadlock`.
    pub fn all_properties(&self) -> Vec<Property> {
        let mut properties = self.properties();
        properties.retain(|property| property.name != Property::DEADLOCK.name);
        properties.push(Property::DEADLOCK);
        properties
    }
}

/// A name that a scenario may use in `expect` and `check`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Property {
    /// The name under which the model declares its invariants or assertions.
    pub name: &'static str,
    /// What holds, in one line.
    pub description: &'static str,
}

impl Property {
    /// The property that every model has.
    pub const DEADLOCK: Self = Self::new(
        vmrace_sim::DEADLOCK,
        "Until every thread has ended, some thread can take a step.",
    );

    /// A property called `name`.
    pub const fn new(name: &'static str, description: &'static str) -> Self {
        Self { name, description }
    }
}
