//! Finding `MemberName`s by walking the heap, as redefinition did until PR 19187.
//!
//! A sweep may leave a small dead object intact, with fields that nobody updates any more. Upstream
//! calls that dark matter. A heap walk cannot tell it from a live object.

use std::collections::BTreeSet;

use vmrace_sim::{
    Actor, Cell, IdSet, ModelBuilder, StepResult, Tx, Witness, ensure, note, say, value,
};

use super::ClassOp;
use super::loaders::ClassAddress;
use crate::openj9::gc::Tracer;
use crate::openj9::heap::{ObjectId, Pool};
use crate::openj9::operations::Op;
use crate::openj9::roster::Mutator;
use crate::openj9::vm::Vm;
use crate::runtime::InputError;
use crate::workload::{ClassId, MethodId, Workload};

/// What is left of a dead `MemberName`.
#[value]
#[derive(Copy, PartialOrd, Ord)]
struct Remains {
    clazz: ClassAddress,
    vmtarget: MethodId,
    /// Ghost truth: the class that it was made for has been unloaded.
    dangles: bool,
}

/// The remains of `MemberName`s whose classes can be unloaded. Any others are harmless.
pub(super) struct DarkMatter {
    remains: Cell<BTreeSet<Remains>>,
    left: Witness,
}

impl DarkMatter {
    pub fn new(model: &mut ModelBuilder) -> Self {
        Self {
            remains: model.ghost_cell("dark matter", BTreeSet::new()),
            left: model.witness("dark-matter-left"),
        }
    }
}

/// The ordinary objects that give the heap its size.
pub(super) struct Ballast {
    pub pool: Pool,
    retained: Cell<IdSet<ObjectId>>,
}

impl Ballast {
    pub fn pool(workload: &Workload<Op>, model: &mut ModelBuilder) -> Result<Pool, InputError> {
        let retains = |op: &Op| match *op {
            Op::Class(ClassOp::Retain(count)) => count,
            _ => 0,
        };
        Pool::new(workload, "retained object", model, |script| {
            script.operations().map(|(op, _)| retains(op)).max().unwrap_or(0)
        })
    }

    pub fn new(pool: Pool, model: &mut ModelBuilder) -> Self {
        let retained = model.ghost_cell("retained objects", IdSet::new());
        Self { pool, retained }
    }
}

impl Vm {
    pub(super) async fn retain(&self, me: &mut Actor, mutator: Mutator, count: usize) {
        let ballast = &self.classes.ballast;
        self.step(me, mutator, "retains objects", |tx| {
            say!(tx, "allocates until it retains {count} objects");
            let mut retained = tx.get(ballast.retained);
            for object in ballast.pool.of(mutator.thread).take(count) {
                if retained.insert(object) {
                    self.heap.place(tx, object);
                }
            }
            tx.set(ballast.retained, retained);
            Ok(())
        })
        .await;
    }

    pub(super) fn scan_ballast(&self, tx: &mut Tx, tracer: Tracer) {
        let retained = tx.get(self.classes.ballast.retained);
        self.trace_objects(tx, tracer, &retained);
    }

    /// Assumes the worst of a global sweep. A scavenge empties its space, and leaves nothing.
    pub(super) fn leave_dark_matter(&self, tx: &mut Tx) {
        let (loaders, dark) = (&self.classes.loaders, &self.classes.dark_matter);
        for (object, target) in self.classes.member_names.all(tx) {
            let class = self.class_of(target.method);
            if loaders.is_transient(class)
                && !self.survives(tx, Tracer::Mark, object)
                && let Some(clazz) = loaders.address(tx, class)
            {
                note!(tx, "an ordinary sweep may leave {object} intact, with clazz = {clazz}");
                let remains = Remains { clazz, vmtarget: target.method, dangles: false };
                tx.modify(dark.remains, |all| all.insert(remains));
                tx.reach(dark.left);
            }
        }
    }

    /// `class` is being unloaded.
    pub(super) fn orphan_dark_matter(&self, tx: &mut Tx, class: ClassId) {
        let cell = self.classes.dark_matter.remains;
        let update = |it: &Remains| Remains {
            dangles: it.dangles || self.class_of(it.vmtarget) == class,
            ..*it
        };
        tx.set(cell, tx.peek(cell).iter().map(update).collect());
    }

    /// A global collection with `ALLOW_USER_HEAP_WALK`, whose sweep leaves no dark matter.
    pub(super) fn make_heap_walkable(&self, tx: &mut Tx) -> StepResult {
        note!(tx, "runs a global collection that leaves no dead object intact");
        tx.count(self.gc.collections_forced, 1);
        self.collect_globally(tx)?;
        tx.set(self.classes.dark_matter.remains, BTreeSet::new());
        Ok(())
    }

    /// The `MemberName`s whose `clazz` leads to `class`.
    pub(super) fn walk_heap_for(&self, tx: &mut Tx, class: ClassId) -> StepResult<Vec<ObjectId>> {
        let dark = &self.classes.dark_matter;
        let (objects, remains) = (self.heap.objects(tx), tx.get(dark.remains));
        let visited = objects.len() + remains.len();
        note!(tx, "walks the heap: {visited} on it");
        tx.count(self.heap.objects_visited, visited);
        let address = self.classes.loaders.address(tx, class);
        for dead in remains.iter().filter(|dead| Some(dead.clazz) == address) {
            ensure!(
                tx,
                self.classes.no_freed_method,
                !dead.dangles,
                "a dead MemberName's clazz, {}, now leads to {class}, so getJNIMethodID follows \
                 its vmtarget to {}, which has been unloaded",
                dead.clazz,
                dead.vmtarget
            );
        }
        let is_affected = |&object: &ObjectId| {
            (tx.get(self.classes.member_names.targets.at(object)))
                .is_some_and(|target| self.class_of(target.method) == class)
        };
        Ok((objects.iter().map(|it| it.object).filter(is_affected)).collect())
    }
}
