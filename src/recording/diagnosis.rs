//! Adding to a recording what experiments find out about its failure.

use super::{Recording, portable_path};
use crate::scenario::Overrides;
use vmrace_models::runtime::{Catalog, InputError};
use vmrace_sim::engine::{Budget, Diagnosis, diagnose};

impl Recording {
    /// Finds the cause of its failure, for the story and the page. The model must still take the
    /// recorded steps.
    ///
    /// # Errors
    /// If `catalog` cannot build the scenario.
    pub fn diagnose(&mut self, catalog: &Catalog, budget: &Budget) -> Result<(), InputError> {
        self.trace.diagnosis = self.diagnosis(catalog, budget)?;
        Ok(())
    }

    /// What [`Self::diagnose`] would add.
    pub(crate) fn diagnosis(
        &self,
        catalog: &Catalog,
        budget: &Budget,
    ) -> Result<Option<Diagnosis>, InputError> {
        if self.broken().is_none() || self.is_outline() {
            return Ok(None);
        }
        let model = self.scenario.cases(catalog, &Overrides::default())?[0].build(catalog)?;
        let experiments = diagnose(&model, &self.schedule, &self.trace, budget);
        let mut diagnosis = experiments.map(|it| it.diagnosis);
        for source in diagnosis.iter_mut().flat_map(Diagnosis::sources_mut) {
            source.file = portable_path(&source.file);
        }
        Ok(diagnosis)
    }
}
