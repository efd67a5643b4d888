//! Shenandoah's concurrent evacuation, which leaves forwarding pointers in headers
//! (`gc/shenandoah/shenandoahForwarding.inline.hpp`).

mod faults;

use crate::hotspot::core::{Address, Collector, Header, ObjectId, Space};
use crate::hotspot::{Assembly, HotSpot, Running, Spec, Vm};
use crate::kernel::{Module, slot};
use crate::protocol;
use crate::runtime::InputError;
use vmrace_sim::{Actor, Flow, Tx, View};

protocol! {
    /// How Shenandoah's heap iteration gets from an object to its current copy.
    pub enum Forwarding for "forwarding", today NullChecked {
        /// It follows a marked header, unless the address in it is null.
        NullChecked = "null-checked",
        /// It follows every marked header.
        NoNullCheck = "invented-no-null-check",
        /// It yields old copies.
        Unresolved = "invented-unresolved",
    }
}

/// How objects move while threads run. Only Shenandoah has one.
#[slot("forwarding")]
pub trait Evacuation {
    /// Copies every object, one in each step.
    async fn evacuate(&self, me: &mut Actor, on: Running<'_>);

    /// The copy of `object` that a heap iteration yields, or `None` for a null pointer.
    fn resolve(&self, view: &View, vm: &Vm, object: ObjectId) -> Option<Address>;
}

struct Today;

#[slot]
impl Evacuation for Today {
    async fn evacuate(&self, me: &mut Actor, on: Running<'_>) {
        let heap = on.vm.heap;
        let evacuate_one = |tx: &mut Tx| {
            let next = heap.allocated(tx).into_iter().find(|&it| !heap.is_forwarded(tx, it));
            Ok(next.inspect(|&object| heap.evacuate(tx, object)).is_none())
        };
        me.repeat((), async |me, ()| {
            let is_done = me.atomic("evacuates concurrently", evacuate_one).await;
            if is_done { Flow::Break(()) } else { Flow::Continue(()) }
        })
        .await;
    }

    fn resolve(&self, view: &View, vm: &Vm, object: ObjectId) -> Option<Address> {
        match vm.heap.header(view, Address::original(object)) {
            Header::Marked(to) => Some(Address { object, space: to.unwrap_or(Space::From) }),
            _ => Some(Address::original(object)),
        }
    }
}

/// The module that provides [`Evacuation`].
pub struct EvacuationModule;

impl Module<HotSpot> for EvacuationModule {
    fn describe(&self, spec: &mut Spec) {
        spec.protocol::<Forwarding>().provides::<dyn Evacuation>().sees_inside([]);
        spec.installed_if(|_, revisions| revisions.built_in() == Some(Collector::Shenandoah));
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        vm.provide::<dyn Evacuation>(Box::new(Today));
        let revise: fn(Box<dyn Evacuation>) -> Box<dyn Evacuation> = match vm.revision().peek() {
            Forwarding::NullChecked => return Ok(()),
            Forwarding::NoNullCheck => |today| Box::new(faults::NoNullCheck(today)),
            Forwarding::Unresolved => |today| Box::new(faults::Unresolved(today)),
        };
        vm.replace(|_, today| revise(today));
        Ok(())
    }
}
