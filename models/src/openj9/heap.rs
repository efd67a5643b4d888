//! Objects, the spaces that they move between, and allocation.
//!
//! An object's address is its identity and its space. A collector that moves an object changes the
//! space, so a slot that it forgets to update is left with an address at which there is nothing.

use std::fmt::{self, Display};
use std::ops::Range;

use vmrace_sim::{
    Actor, Cell, Cells, Counter, Id, ModelBuilder, Retry, Site, StepResult, Tx, View, id, say,
    value,
};

use super::Collector;
use super::operations::Op;
use super::roster::{ContinuationId, Mutator, Roster};
use super::vm::Vm;
use crate::runtime::{InputError, Location};
use crate::workload::{Script, ThreadId, Workload};

id!(
    /// Room for one object.
    pub ObjectId
);

/// The most objects in one heap.
const OBJECTS_MAX: usize = 4_000_000;
/// The most dead objects of one kind that a thread leaves behind before it must collect.
const GARBAGE_MAX: usize = 16;

/// The two halves of the nursery change roles only when mutators allocate during a scavenge.
#[value]
#[derive(Copy)]
pub enum Space {
    NurseryA,
    NurseryB,
    Tenure,
}

/// The address of an object.
#[value]
#[derive(Copy)]
pub struct Reference {
    pub object: ObjectId,
    pub space: Space,
}

impl Space {
    pub fn is_young(self) -> bool {
        self != Self::Tenure
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.object.fmt(f)
    }
}

pub struct Heap {
    /// Where each object is, from its allocation until a collector frees it.
    pub spaces: Cells<ObjectId, Option<Space>>,
    pub marks: Cells<ObjectId, bool>,
    pub allocate_in: Cell<Space>,
    /// New objects are born marked while Metronome's snapshot barrier is on.
    pub snapshot_barrier: Cell<bool>,
    pub objects_visited: Counter,
}

impl Heap {
    /// These come first, so that a continuation and its object have the same index.
    pub fn name_continuation_objects(roster: &Roster, model: &mut ModelBuilder) {
        for continuation in roster.continuations() {
            model.id::<ObjectId>(format!("{}'s Continuation", model.name(continuation)));
        }
    }

    pub fn object_of(continuation: ContinuationId) -> ObjectId {
        ObjectId::new(continuation.index())
    }

    pub fn new(collector: Collector, model: &mut ModelBuilder) -> Self {
        let first_space = match collector {
            Collector::Metronome => Space::Tenure,
            _ => Space::NurseryA,
        };
        Self {
            spaces: model.cells("space of", |_| None),
            marks: model.cells("mark bit", |_| false),
            allocate_in: model.cell("allocate space", first_space),
            snapshot_barrier: model.cell("snapshot barrier", false),
            objects_visited: model.counter("objects-visited"),
        }
    }

    /// The address of `object`, unless it is free.
    pub fn find(&self, view: &View, object: ObjectId) -> Option<Reference> {
        let space = view.get(self.spaces.at(object))?;
        Some(Reference { object, space })
    }

    /// Every object that no collector has freed yet, dead or alive.
    pub fn objects(&self, view: &View) -> Vec<Reference> {
        (self.spaces.ids()).filter_map(|object| self.find(view, object)).collect()
    }

    pub fn place(&self, tx: &mut Tx, object: ObjectId) -> Reference {
        let space = tx.get(self.allocate_in);
        tx.set(self.spaces.at(object), Some(space));
        if tx.get(self.snapshot_barrier) {
            tx.set(self.marks.at(object), true);
        }
        Reference { object, space }
    }

    /// For an invariant: says what is wrong with a `reference` that `holder` has, if anything.
    pub fn check(
        &self,
        view: &View,
        holder: impl Display,
        reference: Reference,
    ) -> Result<(), String> {
        let fate = match self.find(view, reference.object) {
            Some(found) if found == reference => return Ok(()),
            Some(_) => "moved",
            None => "been freed",
        };
        Err(format!("{holder} refers to {reference}, which has {fate}"))
    }
}

/// Room for each thread's objects of one kind. Threads do not share room, so that the order in
/// which they allocate leaves no trace in the state.
pub struct Pool(Vec<Range<usize>>);

impl Pool {
    /// The room that a script needs if it allocates so often (`None`: for ever), and keeps at most
    /// `most_live` of those objects.
    pub fn size(allocations: Option<usize>, most_live: usize) -> usize {
        allocations.map_or(most_live + 1, |all| all.min(most_live + GARBAGE_MAX))
    }

    pub fn new(
        workload: &Workload<Op>,
        noun: &str,
        model: &mut ModelBuilder,
        size: impl Fn(&Script<Op>) -> usize,
    ) -> Result<Self, InputError> {
        let mut ranges = Vec::new();
        for group in workload.groups() {
            let size = size(&group.script);
            if model.ids::<ObjectId>().len() + size * group.threads().len() > OBJECTS_MAX {
                let error = format!("these threads take the heap past {OBJECTS_MAX} objects");
                return Err(InputError::new(error).at(Location::group(group.id.index())));
            }
            for thread in group.threads() {
                let (first, owner) = (model.ids::<ObjectId>().len(), workload.names().name(thread));
                for number in 1..=size {
                    model.id::<ObjectId>(match size {
                        1 => format!("{owner}'s {noun}"),
                        _ => format!("{owner}'s {noun} {number}"),
                    });
                }
                ranges.push(first..first + size);
            }
        }
        Ok(Self(ranges))
    }

    pub fn of(&self, thread: ThreadId) -> impl ExactSizeIterator<Item = ObjectId> + use<> {
        self.0[thread.index()].clone().map(ObjectId::new)
    }
}

impl Vm {
    /// Allocates an object and initialises it, with no poll in between. As in any JVM, a thread
    /// that finds no room collects and tries again.
    #[track_caller]
    pub fn allocate(
        &self,
        me: &mut Actor,
        mutator: Mutator,
        label: &'static str,
        pool: &Pool,
        initialise: impl Fn(&mut Tx, Reference) -> StepResult + Sync,
    ) -> impl Future<Output = ()> {
        let site = Site::here();
        me.retry(async move |me| {
            let attempt = me.atomic(label, |tx| {
                self.poll(tx, mutator)?;
                let is_free = |&object: &ObjectId| self.heap.find(tx, object).is_none();
                let Some(object) = pool.of(mutator.thread).find(is_free) else {
                    say!(tx, "finds no room for an object");
                    tx.count(self.gc.collections_forced, 1);
                    return Ok(false);
                };
                let reference = self.heap.place(tx, object);
                initialise(tx, reference)?;
                Ok(true)
            });
            if attempt.at(site).await {
                return Retry::Done(());
            }
            self.collect_for_allocation(me, mutator).await;
            Retry::Again
        })
    }
}
