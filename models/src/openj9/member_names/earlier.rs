//! Finding `MemberName`s by walking the heap, as redefinition did until PR 19187.
//!
//! A sweep may leave a small dead object intact, with fields that nobody updates any more. Upstream
//! calls that dark matter. A heap walk cannot tell it from a live object.

use super::today::WeakLists;
use super::{MemberNameFixUp, MemberNameIndex};
use crate::kernel::{Assembly, Vm, slot};
use crate::openj9::core::{ClassAddress, ObjectId, OpenJ9, Tracer};
use crate::runtime::Chosen;
use crate::workload::{ClassId, MethodId};
use std::collections::BTreeSet;
use vmrace_sim::{Cell, StepResult, Tx, Witness, ensure, note, value};

/// What is left of a dead `MemberName`.
#[value]
#[derive(Copy, PartialOrd, Ord)]
struct Remains {
    clazz: ClassAddress,
    vmtarget: MethodId,
    /// Ghost truth: the class that it was made for has been unloaded.
    dangles: bool,
}

pub struct HeapWalk {
    /// Its lists stay empty.
    today: WeakLists,
    revision: Chosen<MemberNameFixUp>,
    /// The remains of `MemberName`s whose classes can be unloaded. Any others are harmless.
    remains: Cell<BTreeSet<Remains>>,
    left: Witness,
}

impl HeapWalk {
    pub fn new(
        today: WeakLists,
        revision: Chosen<MemberNameFixUp>,
        left: Witness,
        vm: &mut Assembly<OpenJ9>,
    ) -> Self {
        Self { today, revision, remains: vm.model.ghost_cell("dark matter", BTreeSet::new()), left }
    }
}

#[slot(or = &self.today)]
impl MemberNameIndex for HeapWalk {
    fn add(&self, _: &mut Tx, _: ClassId, _: ObjectId) {}

    fn class_recreated(&self, _: &mut Tx, _: ClassId) {}

    fn needs_collection(&self) -> bool {
        self.revision.peek() == MemberNameFixUp::GcThenHeapWalk
    }

    /// With `ALLOW_USER_HEAP_WALK`, the sweep leaves no dark matter.
    fn make_heap_walkable(&self, tx: &mut Tx, vm: &Vm<OpenJ9>) -> StepResult {
        self.today.make_heap_walkable(tx, vm)?;
        tx.set(self.remains, BTreeSet::new());
        Ok(())
    }

    /// Those whose `clazz` leads to `class`.
    fn find(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId) -> StepResult<Vec<ObjectId>> {
        self.revision.get(tx);
        let (objects, remains) = (vm.heap.objects(tx), tx.get(self.remains));
        let visited = objects.len() + remains.len();
        note!(tx, "walks the heap: {visited} on it");
        tx.count(vm.heap.objects_visited, visited);
        let address = vm.classes.address(tx, class);
        for dead in remains.iter().filter(|dead| Some(dead.clazz) == address) {
            ensure!(
                tx,
                self.today.no_freed_method,
                !dead.dangles,
                "a dead MemberName's clazz, {}, now leads to {class}, so getJNIMethodID follows \
                 its vmtarget to {}, which has been unloaded",
                dead.clazz,
                dead.vmtarget
            );
        }
        tx.judges(self.today.no_freed_method);
        let is_affected = |&object: &ObjectId| {
            (tx.get(vm.handles.targets.at(object)))
                .is_some_and(|it| vm.class_of(it.method) == class)
        };
        Ok((objects.iter().map(|it| it.object).filter(is_affected)).collect())
    }

    fn class_unloaded(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId) {
        let update = |it: &Remains| Remains {
            dangles: it.dangles || vm.class_of(it.vmtarget) == class,
            ..*it
        };
        tx.set(self.remains, tx.peek(self.remains).iter().map(update).collect());
    }

    /// Assumes the worst of a global sweep. A scavenge empties its space, and leaves nothing.
    fn clear(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, tracer: Tracer) {
        if tracer != Tracer::Mark {
            return;
        }
        for (object, target) in vm.handles.member_names(tx) {
            let class = vm.class_of(target.method);
            if vm.classes.is_transient(class)
                && !vm.heap.survives(tx, tracer, object)
                && let Some(clazz) = vm.classes.address(tx, class)
            {
                note!(tx, "an ordinary sweep may leave {object} intact, with clazz = {clazz}");
                let remains = Remains { clazz, vmtarget: target.method, dangles: false };
                tx.modify(self.remains, |all| all.insert(remains));
                tx.reach(self.left);
            }
        }
    }
}
