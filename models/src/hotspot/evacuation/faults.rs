//! Faults that upstream never had. Each shows what a part of the protocol is for.

use super::Evacuation;
use crate::hotspot::Vm;
use crate::hotspot::core::{Address, Header, ObjectId};
use crate::kernel::slot;
use vmrace_sim::View;

pub struct NoNullCheck(pub Box<dyn Evacuation>);

#[slot(or = self.0)]
impl Evacuation for NoNullCheck {
    fn resolve(&self, view: &View, vm: &Vm, object: ObjectId) -> Option<Address> {
        match vm.heap.header(view, Address::original(object)) {
            Header::Marked(to) => Some(Address { object, space: to? }),
            _ => Some(Address::original(object)),
        }
    }
}

pub struct Unresolved(pub Box<dyn Evacuation>);

#[slot(or = self.0)]
impl Evacuation for Unresolved {
    fn resolve(&self, _: &View, _: &Vm, object: ObjectId) -> Option<Address> {
        Some(Address::original(object))
    }
}
