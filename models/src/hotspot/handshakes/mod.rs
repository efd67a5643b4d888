//! Handshakes, access by access (`runtime/handshake.cpp`, `runtime/safepointMechanism.cpp`).
//!
//! A thread counts as in native between its stretches of Java code, so each of those begins with
//! the return from a native call. That return stores the state, fences and loads the poll word. The
//! requester stores the poll word and loads the state, so it needs a fence too.

mod revisions;
mod state;
mod today;

pub use state::{HandshakeState, Poll, ThreadState};

use crate::hotspot::{Assembly, HotSpot, Running, Spec};
use crate::kernel::{Module, Window, slot};
use crate::protocol;
use crate::runtime::{InputError, Property};
use crate::workload::{Operation, ThreadId, ThreadKind};
use vmrace_sim::Actor;

protocol! {
    /// What a handshake's requester does between arming the target's poll and reading its state.
    pub enum HandshakeArming for "handshakes", today Fenced {
        /// Nothing, as before JDK-8325937.
        Unfenced = "unfenced",
        /// A full fence (JDK-8325937).
        Fenced = "pr-21295",
        /// Another fence too, between finding the poll armed and reading the state.
        FenceAfterClaim = "proposed-fence-after-claim",
    }
}

/// A handshake holds its target still.
pub const HANDSHAKE_EXCLUSIVE: Property = Property::new(
    "handshake-exclusive",
    "A handshake operation runs exactly once, on its target's stack as it is, and that target runs no Java code meanwhile.",
);

/// Both sides of a handshake. The cells are in the [`HandshakeState`].
#[slot("handshakes")]
pub trait Handshakes {
    /// `Handshake::execute`: returns once an operation has run for the `JavaThread` `target`.
    /// [`handshake_operation`](crate::hotspot::Hooks::handshake_operation) says what that does.
    async fn execute(&self, me: &mut Actor, on: Running<'_>, target: ThreadId);

    /// What stands between arming the target's poll and reading its state.
    async fn fence_after_arming(&self, me: &mut Actor);

    /// `HandshakeState::try_process`: runs an operation for `target`, if that is safe.
    async fn try_process(&self, me: &mut Actor, on: Running<'_>, target: ThreadId);

    /// What stands between finding the target's poll armed, under its lock, and reading its state.
    async fn after_claim(&self, me: &mut Actor);

    /// The native call's stub, on its way back to Java.
    async fn return_from_native(&self, me: &mut Actor, on: Running<'_>);

    /// `HandshakeState::process_by_self`.
    async fn process_by_self(&self, me: &mut Actor, on: Running<'_>);

    /// `SafepointMechanism::update_poll_values`.
    async fn update_poll_values(&self, me: &mut Actor, on: Running<'_>);

    /// The stub, on its way out of Java.
    async fn enter_native(&self, me: &mut Actor, on: Running<'_>);
}

/// `handshake`, with its target.
#[derive(Clone, Copy, Debug)]
pub struct Handshake(pub ThreadId);

/// The module behind `handshake`.
pub struct HandshakesModule;

impl Module<HotSpot> for HandshakesModule {
    fn describe(&self, spec: &mut Spec) {
        spec.protocol::<HandshakeArming>().property(HANDSHAKE_EXCLUSIVE);
        spec.operation(Operation::new(
            "handshake <thread>",
            "Walk the stack of a platform or carrier thread in a handshake.",
            |words| Ok(Handshake(words.thread_of(&[ThreadKind::Platform, ThreadKind::Carrier])?)),
        ));
        spec.provides::<dyn Handshakes>().provides::<HandshakeState>();
        spec.sees_inside([Window::MOUNT]);
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        let state = HandshakeState::new(vm.model);
        let today = today::Today::new(state, vm.model);
        vm.provide(Box::new(state));
        vm.provide::<dyn Handshakes>(Box::new(today));
        vm.perform(async |me, on, &Handshake(target): &Handshake| {
            on.vm.get::<dyn Handshakes>().execute(me, on, target).await;
        });
        vm.hooks.entering_java.add(async |me, on, ()| {
            me.call(async |me| on.vm.get::<dyn Handshakes>().return_from_native(me, on).await)
                .await;
        });
        vm.hooks.poll.add(move |tx, _, who| state.ensure_undisturbed(tx, who.carrier));
        vm.hooks.leaving_java.add(async |me, on, ()| {
            on.vm.get::<dyn Handshakes>().enter_native(me, on).await;
        });
        let revise: fn(Box<dyn Handshakes>) -> Box<dyn Handshakes> = match vm.revision().peek() {
            HandshakeArming::Fenced => return Ok(()),
            HandshakeArming::Unfenced => |today| Box::new(revisions::Unfenced(today)),
            HandshakeArming::FenceAfterClaim => |today| Box::new(revisions::FenceAfterClaim(today)),
        };
        vm.replace(|_, today| revise(today));
        Ok(())
    }
}
