//! An earlier revision, and a proposed repair.

use super::Handshakes;
use crate::kernel::slot;
use vmrace_sim::Actor;

/// Before JDK-8325937.
pub struct Unfenced(pub Box<dyn Handshakes>);

#[slot(or = self.0)]
impl Handshakes for Unfenced {
    async fn fence_after_arming(&self, _: &mut Actor) {}
}

/// Proposed. The fence makes whichever arming the requester saw visible to the target too.
pub struct FenceAfterClaim(pub Box<dyn Handshakes>);

#[slot(or = self.0)]
impl Handshakes for FenceAfterClaim {
    async fn after_claim(&self, me: &mut Actor) {
        me.fence().await;
    }
}
