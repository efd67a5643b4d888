//! How a heap walk remembers what it has visited: `ObjectBitSet`, or before it `ObjectMarker`,
//! which borrowed the header.

mod earlier;

use crate::hotspot::core::{Address, ObjectId};
use crate::hotspot::{Assembly, HotSpot, Spec, Vm};
use crate::kernel::{Module, slot};
use crate::protocol;
use crate::runtime::InputError;
use earlier::InHeaders;
use std::collections::BTreeSet;
use vmrace_sim::{StepResult, Tx};

protocol! {
    /// Where a heap walk notes the objects that it has visited.
    pub enum VisitedMarks for "visited_marks", today Bitset {
        /// In their headers, saving those that are locked or hashed, as in JDK 17.
        Headers = "headers",
        /// In a bitset of its own (JDK-8283710).
        Bitset = "pr-7964",
        /// In their headers, saving none.
        UnsavedHeaders = "invented-unsaved-headers",
    }
}

/// Where a heap walk keeps its marks.
#[slot("visited_marks")]
pub trait ObjectMarker {
    /// The marks of a walk that begins now, and ends in the same step.
    fn begin(&self, tx: &mut Tx) -> Box<dyn Marks>;
}

/// The copy of an object that the collector's heap iteration yields, if any.
pub type Iteration<'a> = &'a dyn Fn(&mut Tx, ObjectId) -> StepResult<Option<Address>>;

/// The marks of one walk.
pub trait Marks {
    /// Marks an object, and tells whether it was unmarked.
    fn mark(&mut self, tx: &mut Tx, vm: &Vm, address: Address) -> bool;

    /// Takes the marks out of the heap.
    fn restore(&self, tx: &mut Tx, vm: &Vm, iteration: Iteration<'_>) -> StepResult;
}

struct Today;
struct BitSet(BTreeSet<ObjectId>);

#[slot]
impl ObjectMarker for Today {
    fn begin(&self, _: &mut Tx) -> Box<dyn Marks> {
        Box::new(BitSet(BTreeSet::new()))
    }
}

impl Marks for BitSet {
    fn mark(&mut self, _: &mut Tx, _: &Vm, address: Address) -> bool {
        self.0.insert(address.object)
    }

    fn restore(&self, _: &mut Tx, _: &Vm, _: Iteration<'_>) -> StepResult {
        Ok(())
    }
}

/// The module that provides [`ObjectMarker`].
pub struct ObjectMarkerModule;

impl Module<HotSpot> for ObjectMarkerModule {
    fn describe(&self, spec: &mut Spec) {
        spec.protocol::<VisitedMarks>().provides::<dyn ObjectMarker>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        vm.provide::<dyn ObjectMarker>(Box::new(Today));
        let in_headers = match vm.revision().peek() {
            VisitedMarks::Bitset => return Ok(()),
            VisitedMarks::Headers => InHeaders { saves: earlier::must_be_preserved },
            VisitedMarks::UnsavedHeaders => InHeaders { saves: |_| false },
        };
        vm.replace::<dyn ObjectMarker>(|_, _| Box::new(in_headers));
        Ok(())
    }
}
