//! Mount transitions and their disabler (`JvmtiVTMSTransitionDisabler`, later
//! `runtime/mountUnmountDisabler.cpp`), access by access.
//!
//! Inside a transition, a carrier's current thread and the frames on its stack disagree.

mod faults;
mod today;

pub use today::Flags;

use crate::hotspot::{Assembly, HotSpot, Running, Spec};
use crate::kernel::{Module, Window, slot};
use crate::protocol;
use crate::runtime::InputError;
use crate::workload::{ThreadId, ThreadKind};
use vmrace_sim::{Actor, View};

protocol! {
    /// The fences between a carrier that starts a mount transition and a thread that disables them.
    pub enum TransitionFences for "transitions", today Both {
        /// Each stores its own flag, runs a fence, and loads the other's.
        Both = "fenced",
        /// The carrier has no fence.
        NoCarrierFence = "invented-no-carrier-fence",
        /// The disabler has no fence.
        NoDisablerFence = "invented-no-disabler-fence",
    }
}

/// How carriers and disablers keep out of each other's way. The cells are in the [`Flags`].
#[slot("transitions")]
pub trait Transitions {
    /// `start_transition`: returns once no disabler can get past this carrier.
    async fn start(&self, me: &mut Actor, on: Running<'_>);

    /// What stands between the carrier's store of its flag and its load of the disable count.
    async fn carrier_fence(&self, me: &mut Actor);

    /// `end_transition`.
    async fn end(&self, me: &mut Actor, on: Running<'_>);

    /// Returns once no carrier is in a transition, and none can start one.
    async fn disable_all(&self, me: &mut Actor, on: Running<'_>);

    /// What stands between the disabler's store of the count and its loads of the flags.
    async fn disabler_fence(&self, me: &mut Actor);

    /// Ends what [`disable_all`](Self::disable_all) began.
    async fn enable_all(&self, me: &mut Actor, on: Running<'_>);

    /// The virtual thread that `Thread.currentThread()` answers on `carrier`, during a pause.
    fn current_thread(&self, view: &View, carrier: ThreadId) -> Option<ThreadId>;
}

/// The module that provides [`Transitions`].
pub struct TransitionsModule;

impl Module<HotSpot> for TransitionsModule {
    fn describe(&self, spec: &mut Spec) {
        spec.protocol::<TransitionFences>().sees_inside([Window::MOUNT]);
        spec.provides::<dyn Transitions>().provides::<Flags>();
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        let flags = Flags::new(vm.model);
        let today = today::Today::new(flags, vm);
        vm.provide(Box::new(flags));
        vm.provide::<dyn Transitions>(Box::new(today));
        bracket_mounts(vm, flags);
        // A disabler waits for the carriers in a fixed order.
        for group in vm.workload.groups().iter().filter(|it| it.kind == ThreadKind::Carrier) {
            vm.tell_apart(group.id);
        }
        let revise: fn(Box<dyn Transitions>) -> Box<dyn Transitions> = match vm.revision().peek() {
            TransitionFences::Both => return Ok(()),
            TransitionFences::NoCarrierFence => |today| Box::new(faults::NoCarrierFence(today)),
            TransitionFences::NoDisablerFence => |today| Box::new(faults::NoDisablerFence(today)),
        };
        vm.replace(|_, today| revise(today));
        Ok(())
    }
}

/// `VirtualThread.mount` and `unmount`.
fn bracket_mounts(vm: &mut Assembly, flags: Flags) {
    vm.hooks.before_mount.add(async move |me, on, ()| {
        on.vm.get::<dyn Transitions>().start(me, on).await;
        flags.current_thread.at(on.carrier).store(me, Some(on.thread)).await;
    });
    vm.hooks.after_mount.add(async |me, on, ()| on.vm.get::<dyn Transitions>().end(me, on).await);
    vm.hooks.before_unmount.add(async |me, on, ()| {
        on.vm.get::<dyn Transitions>().start(me, on).await;
    });
    vm.hooks.after_unmount.add(async move |me, on, ()| {
        flags.current_thread.at(on.carrier).store(me, None).await;
        on.vm.get::<dyn Transitions>().end(me, on).await;
    });
}
