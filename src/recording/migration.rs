//! Bringing a recording of an older format up to date as it is read.

use super::{FORMAT, Recording};
use vmrace_models::hotspot::chunks::Thaw;
use vmrace_models::hotspot::deoptimization::Deoptimization;
use vmrace_models::openj9::{Collector, MarkerValidator};
use vmrace_models::runtime::Revision;

impl Recording {
    /// The same execution, in today's format.
    pub(super) fn migrated(mut self) -> Self {
        if self.format == 1 {
            self.rename_gencon();
            self.relax_the_markers_validator();
            self.pin_hotspots_frames();
        }
        Self { format: FORMAT, ..self }
    }

    /// In format 1, HotSpot thawed compiled chunks whole, and deoptimized only at a poll.
    fn pin_hotspots_frames(&mut self) {
        if self.scenario.model == "hotspot" {
            let protocols = &mut self.scenario.protocols;
            protocols.set(Thaw::KEY, Thaw::FastPath.name());
            protocols.set(Deoptimization::KEY, Deoptimization::Late.name());
        }
    }

    /// In format 1, OpenJ9's marker did not mind a forwarded object.
    fn relax_the_markers_validator(&mut self) {
        let protocols = &mut self.scenario.protocols;
        if self.scenario.model == "openj9" && protocols.built_in() == Some(Collector::Concurrent) {
            protocols.set(MarkerValidator::KEY, MarkerValidator::CouldBeForwarded.name());
        }
    }

    /// In format 1, OpenJ9's `gencon` never marked concurrently.
    fn rename_gencon(&mut self) {
        let protocols = &mut self.scenario.protocols;
        if self.scenario.model == "openj9" && protocols.built_in() == Some(Collector::Gencon) {
            protocols.set(Collector::KEY, Collector::StopTheWorld.name());
        }
    }
}
