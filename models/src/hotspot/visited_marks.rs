//! How a heap walk remembers what it has visited: `ObjectMarker`, which borrowed the header, or
//! `ObjectBitSet`.

use super::heap::{Address, Header, Heap, ObjectId};
use super::properties::HEADERS_READABLE;
use super::revisions::{HeaderLayout, VisitedMarks};
use crate::runtime::Revisions;
use std::collections::BTreeSet;
use vmrace_sim::{ModelBuilder, Property, StepResult, Tx, Witness, ensure, note};

/// The value 3: the bits that a collector takes for a forwarding pointer, and nothing else.
const VISITED: Header = Header::Marked(None);

pub struct MarkScheme {
    revision: VisitedMarks,
    layout: HeaderLayout,
    readable: Property,
    met_aged: Witness,
    met_forwarded: Witness,
}

/// The marks of one walk.
pub struct Marks<'a> {
    scheme: &'a MarkScheme,
    heap: Heap,
    bitset: BTreeSet<ObjectId>,
    saved: Vec<(Address, Header)>,
}

impl MarkScheme {
    pub fn new(revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            revision: revisions.get(),
            layout: revisions.get(),
            readable: model.property(HEADERS_READABLE.name),
            met_aged: model.witness("walk-met-aged-object"),
            met_forwarded: model.witness("walk-met-forwarded-object"),
        }
    }

    /// `must_be_preserved`, which cares for locks and hashes but not for ages.
    fn saves(&self, header: Header) -> bool {
        self.revision == VisitedMarks::Headers
            && !matches!(header, Header::Unlocked { hashed: false, .. })
    }
}

impl<'a> Marks<'a> {
    pub fn new(scheme: &'a MarkScheme, heap: Heap) -> Self {
        Self { scheme, heap, bitset: BTreeSet::new(), saved: Vec::new() }
    }

    /// Marks `object` and reads its class, unless it is marked already. Tells whether it was new.
    pub fn visit(&mut self, tx: &mut Tx, object: ObjectId) -> StepResult<bool> {
        let Some(address) = self.resolve(tx, object)? else {
            return Ok(false);
        };
        self.note_witnesses(tx, address);
        if !self.mark(tx, address) {
            return Ok(false);
        }
        let has_class = self.scheme.layout == HeaderLayout::Standard
            || self.heap.header(tx, address) != VISITED;
        ensure!(
            tx,
            self.scheme.readable,
            has_class,
            "the mark has overwritten the class of {object}"
        );
        Ok(true)
    }

    /// Takes the marks out of the headers. Answers how many objects it had to look at for that.
    pub fn restore(self, tx: &mut Tx) -> StepResult<usize> {
        if self.scheme.revision == VisitedMarks::Bitset {
            return Ok(0);
        }
        let objects = self.heap.allocated(tx);
        for &object in &objects {
            if let Some(address) = self.resolve(tx, object)?
                && matches!(self.heap.header(tx, address), Header::Marked(_))
            {
                note!(tx, "resets the header of {object}");
                self.heap.set_header(tx, address, Header::PROTOTYPE);
            }
        }
        for &(address, header) in &self.saved {
            note!(tx, "restores the saved header of {}", address.object);
            self.heap.set_header(tx, address, header);
        }
        Ok(objects.len())
    }

    fn mark(&mut self, tx: &mut Tx, address: Address) -> bool {
        if self.scheme.revision == VisitedMarks::Bitset {
            return self.bitset.insert(address.object);
        }
        let header = self.heap.header(tx, address);
        if matches!(header, Header::Marked(_)) {
            return false;
        }
        if self.scheme.saves(header) {
            self.saved.push((address, header));
        }
        note!(tx, "marks the header of {}, which was {header}", address.object);
        self.heap.set_header(tx, address, VISITED);
        true
    }

    fn resolve(&self, tx: &mut Tx, object: ObjectId) -> StepResult<Option<Address>> {
        let address = self.heap.resolve(tx, object);
        ensure!(
            tx,
            self.scheme.readable,
            address.is_some(),
            "{object} seems forwarded to address 0"
        );
        Ok(address)
    }

    fn note_witnesses(&self, tx: &mut Tx, address: Address) {
        if self.heap.is_forwarded(tx, address.object) {
            tx.reach(self.scheme.met_forwarded);
        }
        if let Header::Unlocked { age: 1.., .. } | Header::Locked { age: 1.., .. } =
            self.heap.header(tx, address)
        {
            tx.reach(self.scheme.met_aged);
        }
    }
}
