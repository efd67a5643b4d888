//! An earlier revision, and a fault that upstream never had.

use super::MetadataMarker;
use crate::hotspot::Vm;
use crate::hotspot::core::{Epoch, Nmethod, NmethodId, State};
use crate::kernel::slot;
use vmrace_sim::View;

/// Before JDK-8278239.
pub struct SkipUnloading(pub Box<dyn MetadataMarker>);

#[slot(or = self.0)]
impl MetadataMarker for SkipUnloading {
    fn nmethods_to_mark(&self, view: &View, vm: &Vm) -> Vec<(NmethodId, Nmethod)> {
        let mut nmethods = vm.code.all(view);
        nmethods.retain(|(_, nmethod)| nmethod.state != State::Unloading);
        nmethods
    }
}

/// Invented.
pub struct NoPoolStamps(pub Box<dyn MetadataMarker>);

#[slot(or = self.0)]
impl MetadataMarker for NoPoolStamps {
    fn is_maybe_on_stack(&self, _: &View, _: &Vm, _: Epoch) -> bool {
        false
    }
}
