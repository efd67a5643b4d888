//! What Java code asks of the VM: each operation is one trip into it and back.

use crate::kernel::{Assembly, Module, Spec};
use crate::openj9_access::OpenJ9Access;
use crate::openj9_access::core::VmThread;
use crate::openj9_access::vm_access::{Collector, Shortage, VmAccess};
use crate::runtime::InputError;
use crate::workload::{Operation, ThreadId};
use vmrace_sim::Actor;

#[derive(Clone, Copy)]
enum Trip {
    Poll,
    Block,
    Native,
    Exclusive,
    SafePoint,
    CollectAtSafePoint,
    Inspect(ThreadId),
    Allocate(Shortage),
    Gc,
    Dump,
}

/// The module behind every operation of the model.
pub struct Callers;

impl Module<OpenJ9Access> for Callers {
    fn describe(&self, spec: &mut Spec<OpenJ9Access>) {
        let plain = PLAIN.map(|(syntax, description, trip)| {
            Operation::new(syntax, description, move |_| Ok(trip))
        });
        spec.operations(plain).operation(Operation::new(
            "inspect <thread>",
            "Halt a thread, walk its stack and resume it.",
            |words| Ok(Trip::Inspect(words.thread()?)),
        ));
        spec.needs::<dyn VmAccess>().needs::<dyn Collector>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9Access>) -> Result<(), InputError> {
        vm.perform(async |me, on, trip: &Trip| make(me, VmThread::of(on), *trip).await);
        Ok(())
    }
}

const PLAIN: [(&str, &str, Trip); 10] = [
    ("poll", "Stop if a halt has been posted.", Trip::Poll),
    ("block", "Release VM access, and acquire it.", Trip::Block),
    ("native", "Call native code by the fast path.", Trip::Native),
    ("exclusive", "Take and release exclusive access.", Trip::Exclusive),
    ("safepoint", "Take and release safe-point access.", Trip::SafePoint),
    (
        "safepoint and collect",
        "Take safe-point access, and ask for a collection under it.",
        Trip::CollectAtSafePoint,
    ),
    ("gc", "Ask for a collection.", Trip::Gc),
    ("dump", "Take exclusive access, and ask for a collection under it.", Trip::Dump),
    (
        "allocate and collect",
        "Allocate in a full heap, and collect.",
        Trip::Allocate(Shortage::Collects),
    ),
    (
        "allocate and back off",
        "Allocate in a full heap, and stand aside for another thread's collection.",
        Trip::Allocate(Shortage::BacksOff),
    ),
];

async fn make(me: &mut Actor, current: VmThread<'_>, trip: Trip) {
    let (access, gc) = (current.vm.get::<dyn VmAccess>(), current.vm.get::<dyn Collector>());
    match trip {
        Trip::Poll => access.poll(me, current).await,
        Trip::Block => {
            access.release(me, current).await;
            access.acquire(me, current).await;
        }
        Trip::Native => {
            me.call(async |me| access.exit_to_native(me, current).await).await;
            access.enter_from_native(me, current).await;
        }
        Trip::Exclusive => {
            access.acquire_exclusive(me, current).await;
            access.release_exclusive(me, current).await;
        }
        Trip::SafePoint => {
            access.acquire_safe_point(me, current).await;
            access.release_safe_point(me, current).await;
        }
        Trip::CollectAtSafePoint => {
            access.acquire_safe_point(me, current).await;
            gc.collect(me, current).await;
            access.release_safe_point(me, current).await;
        }
        Trip::Inspect(target) if target == current.id => {}
        Trip::Inspect(target) => {
            access.halt_for_inspection(me, current, current.other(target)).await;
            current.vm.truth.walk_stack(me, current.id, target).await;
            access.resume_for_inspection(me, current, current.other(target)).await;
        }
        Trip::Allocate(shortage) => gc.allocate(me, current, shortage).await,
        Trip::Gc => gc.collect(me, current).await,
        Trip::Dump => {
            access.acquire_exclusive(me, current).await;
            gc.collect(me, current).await;
            access.release_exclusive(me, current).await;
        }
    }
}
