//! `ObjectMarker` of JDK 17, which marks in the header.

use super::{Iteration, Marks, ObjectMarker};
use crate::hotspot::Vm;
use crate::hotspot::core::{Address, Header};
use crate::kernel::slot;
use vmrace_sim::{StepResult, Tx, note};

/// The value 3: the bits that a collector takes for a forwarding pointer, and nothing else.
const VISITED: Header = Header::Marked(None);

/// It cares for locks and hashes, but not for ages.
pub fn must_be_preserved(header: Header) -> bool {
    !matches!(header, Header::Unlocked { hashed: false, .. })
}

pub struct InHeaders {
    pub saves: fn(Header) -> bool,
}

struct HeaderMarks {
    saves: fn(Header) -> bool,
    saved: Vec<(Address, Header)>,
}

#[slot]
impl ObjectMarker for InHeaders {
    fn begin(&self, _: &mut Tx) -> Box<dyn Marks> {
        Box::new(HeaderMarks { saves: self.saves, saved: Vec::new() })
    }
}

impl Marks for HeaderMarks {
    fn mark(&mut self, tx: &mut Tx, vm: &Vm, address: Address) -> bool {
        let header = vm.heap.header(tx, address);
        if matches!(header, Header::Marked(_)) {
            return false;
        }
        if (self.saves)(header) {
            self.saved.push((address, header));
        }
        note!(tx, "marks the header of {}, which was {header}", address.object);
        vm.heap.set_header(tx, address, VISITED);
        true
    }

    fn restore(&self, tx: &mut Tx, vm: &Vm, iteration: Iteration<'_>) -> StepResult {
        for object in vm.heap.allocated(tx) {
            tx.count(vm.costs.objects, 1);
            if let Some(address) = iteration(tx, object)?
                && matches!(vm.heap.header(tx, address), Header::Marked(_))
            {
                note!(tx, "resets the header of {object}");
                vm.heap.set_header(tx, address, Header::PROTOTYPE);
            }
        }
        for &(address, header) in &self.saved {
            note!(tx, "restores the saved header of {}", address.object);
            vm.heap.set_header(tx, address, header);
        }
        Ok(())
    }
}
