//! What must hold of handles, whichever index the VM keeps.

use super::{LISTS_KEEP_NOTHING_ALIVE, NO_STALE_MEMBER_NAME};
use crate::kernel::{Assembly, Vm};
use crate::openj9::core::{
    CycleKind, Handle, MethodVersion, NO_DANGLING_REFERENCE, ObjectId, OpenJ9, TRACES_A_REFERENCE,
    Tracer, Version,
};
use vmrace_sim::{Cell, IdSet, View};

/// `to_finalize` is the finalizer's queue, which rightly keeps dead `MemberName`s alive.
pub fn declare(vm: &mut Assembly<OpenJ9>, to_finalize: Cell<IdSet<ObjectId>>) {
    claim_that_targets_are_newest(vm);
    claim_that_handles_follow(vm);
    claim_that_the_dead_go(vm, to_finalize);
}

fn claim_that_targets_are_newest(vm: &mut Assembly<OpenJ9>) {
    let property = vm.property(NO_STALE_MEMBER_NAME);
    let redefines = vm.model.risk(property, "redefines the class of a handle");
    vm.invariant_for_each(
        NO_STALE_MEMBER_NAME,
        vm.core.handles.slots.ids(),
        move |view, vm, handle| {
            let Some(target) = vm.handles.target(view, handle) else {
                return Ok(());
            };
            let Version(newest) = vm.newest(view, target.method).version;
            if Version(newest) != Version::FIRST {
                view.uses(redefines);
            }
            if target.version == Version(newest) || vm.access.is_world_stopped(view) {
                return Ok(());
            }
            Err(format!("{handle} still names {target}, whose class is at version {newest}"))
        },
    );
    vm.hooks.class_redefined.add(|tx, vm, _| {
        tx.omit(|view| vm.handles.slots.ids().filter_map(|it| missed(view, vm, it)).collect());
        Ok(())
    });
}

/// For a story: the `vmtarget` of `handle`, if a fix-up has passed over it.
fn missed(
    view: &View,
    vm: &Vm<OpenJ9>,
    handle: Handle,
) -> Option<(Cell<Option<MethodVersion>>, String)> {
    let object = view.get(vm.handles.slots.at(handle))?.object;
    let target = vm.handles.target(view, handle)?;
    (target != vm.newest(view, target.method)).then(|| {
        (vm.handles.targets.at(object), format!("does not repoint {object}, which is in {handle}"))
    })
}

fn claim_that_handles_follow(vm: &mut Assembly<OpenJ9>) {
    let property = vm.property(NO_DANGLING_REFERENCE);
    let (traces, slots) = (vm.model.risk(property, TRACES_A_REFERENCE), vm.core.handles.slots);
    vm.invariant_for_each(NO_DANGLING_REFERENCE, slots.ids(), move |view, vm, handle| {
        view.get(slots.at(handle)).map_or(Ok(()), |it| vm.heap.check(view, handle, it))
    });
    vm.hooks.roots.add(move |tx, _, _| {
        if slots.ids().any(|handle| tx.peek(slots.at(handle)).is_some()) {
            tx.uses(traces);
        }
        Ok(())
    });
}

fn claim_that_the_dead_go(vm: &mut Assembly<OpenJ9>, to_finalize: Cell<IdSet<ObjectId>>) {
    let kept = vm.model.ghost_cell("kept needlessly", None);
    vm.invariant(LISTS_KEEP_NOTHING_ALIVE, move |view, _| match view.get(kept) {
        Some(object) => Err(format!("{object} is unreachable, but survived a collection")),
        None => Ok(()),
    });
    let property = vm.property(LISTS_KEEP_NOTHING_ALIVE);
    let collects = vm.model.risk(property, "marks in one pause while a MemberName is dead");
    vm.hooks.clearable.add(move |tx, vm, cycle| {
        if (cycle.tracer, cycle.kind) != (Tracer::Mark, CycleKind::OnePause) {
            return Ok(());
        }
        let in_use = vm.handles.in_use(tx);
        for (object, _) in vm.handles.member_names(tx) {
            let survives = vm.heap.survives(tx, Tracer::Mark, object);
            if !in_use.contains(object) {
                tx.uses(collects);
                if survives && !tx.peek(to_finalize).contains(object) {
                    tx.set(kept, Some(object));
                    break;
                }
            }
        }
        Ok(())
    });
}
