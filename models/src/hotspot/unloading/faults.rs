//! Faults that upstream never had. Each shows what a part of the protocol is for.

use super::CodeUnloader;
use crate::hotspot::core::NmethodId;
use crate::hotspot::{Running, Vm};
use crate::kernel::slot;
use vmrace_sim::{Actor, View};

pub struct NoRefusal(pub Box<dyn CodeUnloader>);

#[slot(or = self.0)]
impl CodeUnloader for NoRefusal {
    fn refuses_entry(&self, _: &View, _: &Vm, _: NmethodId) -> bool {
        false
    }
}

pub struct NoHandshake(pub Box<dyn CodeUnloader>);

#[slot(or = self.0)]
impl CodeUnloader for NoHandshake {
    async fn handshake(&self, _: &mut Actor, _: Running<'_>) {}
}
