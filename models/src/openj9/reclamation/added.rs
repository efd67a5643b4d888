//! A walk from another crate that needs nothing but a [`Walk`].

use super::ReclamationWalk;
use crate::kernel::{Assembly, Module, Spec};
use crate::openj9::core::{CycleOutcome, OpenJ9, Walk};
use crate::runtime::InputError;
use std::sync::Arc;

/// The module behind [`OpenJ9::with_reclamation`]. A walk runs within a pause and has no cells, so
/// it opens no window.
#[derive(Clone)]
pub struct AddedWalk {
    name: &'static str,
    description: &'static str,
    walk: Arc<dyn ReclamationWalk>,
}

impl AddedWalk {
    /// `walk` as the revision `name`.
    pub fn new(
        name: &'static str,
        description: &'static str,
        walk: impl ReclamationWalk + 'static,
    ) -> Self {
        Self { name, description, walk: Arc::new(walk) }
    }
}

impl Module<OpenJ9> for AddedWalk {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        spec.revises::<dyn ReclamationWalk>(self.name, self.description).sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        vm.replace::<dyn ReclamationWalk>(|_, _| Box::new(self.clone()));
        Ok(())
    }
}

impl ReclamationWalk for AddedWalk {
    fn at_cycle_end(&self, walk: &mut Walk, outcome: CycleOutcome) {
        self.walk.at_cycle_end(walk, outcome);
    }

    fn in_clearable_phase(&self, walk: &mut Walk, lists_had_entries: bool) {
        self.walk.in_clearable_phase(walk, lists_had_entries);
    }

    fn after_first_pause(&self, walk: &mut Walk) {
        self.walk.after_first_pause(walk);
    }

    fn needs_live_list(&self) -> bool {
        self.walk.needs_live_list()
    }
}
