//! Bringing a recording of an older format up to date as it is read.

use super::{FORMAT, Recording};
use vmrace_models::openj9::Collector;
use vmrace_models::runtime::Revision;

impl Recording {
    /// The same execution, in today's format.
    pub(super) fn migrated(mut self) -> Self {
        if self.format == 1 {
            self.rename_gencon();
        }
        Self { format: FORMAT, ..self }
    }

    /// In format 1, OpenJ9's `gencon` never marked concurrently.
    fn rename_gencon(&mut self) {
        let protocols = &mut self.scenario.protocols;
        if self.scenario.model == "openj9" && protocols.built_in() == Some(Collector::Gencon) {
            protocols.set(Collector::KEY, Collector::StopTheWorld.name());
        }
    }
}
