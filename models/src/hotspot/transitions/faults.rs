//! Faults that upstream never had. Each shows what a fence is for.

use super::Transitions;
use crate::kernel::slot;
use vmrace_sim::Actor;

pub struct NoCarrierFence(pub Box<dyn Transitions>);

#[slot(or = self.0)]
impl Transitions for NoCarrierFence {
    async fn carrier_fence(&self, _: &mut Actor) {}
}

pub struct NoDisablerFence(pub Box<dyn Transitions>);

#[slot(or = self.0)]
impl Transitions for NoDisablerFence {
    async fn disabler_fence(&self, _: &mut Actor) {}
}
