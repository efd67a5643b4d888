//! Partial-order reduction: which steps other actors cannot notice.
//!
//! A transition is some hidden steps of one actor and then a visible one, and only the states
//! between transitions are stored. Every step starts hidden. If in some stored state a hidden step
//! conflicts with another actor's transition or with what an invariant reads, it becomes visible
//! and the search starts again.
//!
//! A search that ends without a conflict has lost nothing. In any execution, a hidden step can be
//! moved later, past other actors' transitions, until it meets its own actor's next step: its actor
//! stands before it in each state on the way, and each of those was checked for a conflict.

use std::ops::BitOrAssign;

use rustc_hash::FxHashSet;

use super::symmetry::Group;
use crate::engine::tables::dictionary::{Code, Dictionary, Slot};
use crate::engine::tables::trees::CellMask;
use crate::{ActorId, Id, Site};

/// The cells that some steps touch. Writing the value that is already there counts as a read.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub reads: CellMask,
    pub writes: CellMask,
}

impl Footprint {
    #[inline]
    pub fn conflicts_with(self, other: Self) -> bool {
        self.writes & (other.reads | other.writes) | self.reads & other.writes != 0
    }
}

impl BitOrAssign for Footprint {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.reads |= other.reads;
        self.writes |= other.writes;
    }
}

/// Steps that are hidden or visible together. Symmetric steps are of one kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct StepKind {
    site: Site,
    label: &'static str,
    subject: Option<Slot>,
    actor: Slot,
}

impl StepKind {
    /// `None` for an actor that has ended.
    pub fn of(
        dictionary: &Dictionary,
        group: Option<&Group>,
        actor: ActorId,
        local: Code,
    ) -> Option<Self> {
        let step = dictionary.local(actor, local).pending?;
        let orbit = |slot| group.map_or(slot, |group| group.first_like(slot));
        let subject = step.subject.map(|cell| orbit(cell.index()));
        Some(Self {
            site: step.site,
            label: step.label,
            subject,
            actor: orbit(dictionary.slot_of(actor)),
        })
    }
}

/// The kinds of step that have been seen to conflict.
pub type Visible = FxHashSet<StepKind>;
