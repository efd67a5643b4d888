//! What a heap walk should have done, worked out from the threads themselves.

use super::heap::{Object, ObjectId};
use super::properties::{
    HEADERS_INTACT, NO_WALK_IN_TRANSITION, WALK_ATTRIBUTED, WALK_COMPLETE, WALK_SOUND,
};
use super::transitions::Transitions;
use super::vm::Vm;
use crate::workload::ThreadId;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use vmrace_sim::{ModelBuilder, Property, StepResult, Tx, View, ensure};

/// A local that refers to an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub object: ObjectId,
    pub thread: ThreadId,
    /// The top frame is at 0.
    pub depth: usize,
}

/// The heap as a walk finds it.
pub struct Snapshot {
    slots: Vec<Slot>,
    objects: Vec<(ObjectId, Option<Object>)>,
}

pub struct Audit {
    no_transition: Property,
    complete: Property,
    sound: Property,
    attributed: Property,
    headers_intact: Property,
}

impl Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in {} at depth {}", self.thread, self.depth)
    }
}

impl Audit {
    pub fn new(model: &mut ModelBuilder) -> Self {
        Self {
            no_transition: model.property(NO_WALK_IN_TRANSITION.name),
            complete: model.property(WALK_COMPLETE.name),
            sound: model.property(WALK_SOUND.name),
            attributed: model.property(WALK_ATTRIBUTED.name),
            headers_intact: model.property(HEADERS_INTACT.name),
        }
    }

    pub fn before(&self, vm: &Vm, tx: &mut Tx, transitions: &Transitions) -> StepResult<Snapshot> {
        for &carrier in &transitions.carriers {
            let current = transitions.current_thread(tx, carrier).unwrap_or(carrier);
            let on_top = tx.get(vm.stacks.entered.at(carrier)).unwrap_or(carrier);
            ensure!(
                tx,
                self.no_transition,
                current == on_top,
                "the current thread of {carrier} is {current}, but its top frame is {on_top}'s"
            );
        }
        let objects = vm.heap.allocated(tx).into_iter();
        Ok(Snapshot {
            slots: reachable_slots(vm, tx),
            objects: objects.map(|object| (object, vm.heap.get(tx, object))).collect(),
        })
    }

    pub fn after(&self, vm: &Vm, tx: &mut Tx, before: &Snapshot, reported: &[Slot]) -> StepResult {
        self.compare_slots(tx, &by_object(&before.slots), &by_object(reported))?;
        for &(object, was) in &before.objects {
            if let (Some(was), Some(is)) = (was, vm.heap.get(tx, object)) {
                ensure!(
                    tx,
                    self.headers_intact,
                    is == was,
                    "the header of {object} was {was}, and is now {is}"
                );
            }
        }
        Ok(())
    }

    fn compare_slots(
        &self,
        tx: &mut Tx,
        held: &SlotsByObject,
        reported: &SlotsByObject,
    ) -> StepResult {
        for (object, slots) in held {
            let is_reported = reported.contains_key(object);
            ensure!(
                tx,
                self.complete,
                is_reported,
                "{object} is {}, and is not reported",
                list(slots)
            );
        }
        for object in reported.keys() {
            let is_held = held.contains_key(object);
            ensure!(tx, self.sound, is_held, "{object} is unreachable, and is reported");
        }
        for (object, slots) in held {
            if let Some(reports) = reported.get(object) {
                ensure!(
                    tx,
                    self.attributed,
                    reports == slots,
                    "{object} is {}, but is reported {}",
                    list(slots),
                    list(reports)
                );
            }
        }
        Ok(())
    }
}

type SlotsByObject = BTreeMap<ObjectId, Vec<Slot>>;

fn by_object(slots: &[Slot]) -> SlotsByObject {
    let mut sorted = slots.to_vec();
    sorted.sort_unstable();
    let groups = sorted.chunk_by(|left, right| left.object == right.object);
    groups.map(|group| (group[0].object, group.to_vec())).collect()
}

fn list(slots: &[Slot]) -> String {
    slots.iter().map(Slot::to_string).collect::<Vec<_>>().join(" and ")
}

fn reachable_slots(vm: &Vm, view: &View) -> Vec<Slot> {
    let mut slots = Vec::new();
    let threads = vm.workload.threads().map(|thread| thread.id);
    for thread in threads.filter(|&thread| vm.virtual_threads.is_reachable(view, thread)) {
        for (depth, frame) in vm.logical_stack(view, thread).rev().enumerate() {
            slots.extend(frame.locals.iter().map(|&object| Slot { object, thread, depth }));
        }
    }
    slots
}
