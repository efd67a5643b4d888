//! One function of OpenJ9's mount handshake, with two of its steps exchanged.

use vmrace::models::kernel::{Jvm, Running, slot};
use vmrace::models::openj9::{ContinuationId, MountHandshake, OpenJ9};
use vmrace::sim::Actor;

struct BarrierFirst {
    shipped: Box<dyn MountHandshake>,
    runs_it_again: bool,
}

#[slot(or = self.shipped)]
impl MountHandshake for BarrierFirst {
    async fn before_swap(&self, me: &mut Actor, on: Running<'_, OpenJ9>, it: ContinuationId) {
        on.vm.gc().pre_mount(me, on, it).await;
        self.shipped.synchronize(me, on, it).await;
        if self.runs_it_again {
            on.vm.gc().pre_mount(me, on, it).await;
        }
    }
}

pub fn add_revisions(vm: OpenJ9) -> OpenJ9 {
    let revision = |vm: OpenJ9, name, description, runs_it_again| {
        vm.with_revision::<dyn MountHandshake>(name, description, move |_, shipped| {
            Box::new(BarrierFirst { shipped, runs_it_again })
        })
    };
    let vm = revision(vm, "barrier-first", "The barrier comes before the wait.", false);
    revision(vm, "barrier-twice", "It comes before the wait, and again after it.", true)
}
