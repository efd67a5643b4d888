//! Choosing the same member of a set again, in an execution in which the set has others.

use std::ops::Range;

use crate::values::AnyValue;
use crate::{Cell, CellId, Id, IdSet, Tx};

/// A member that a step chose.
pub(crate) struct Pick {
    pub set: CellId,
    /// The index of its id.
    pub member: usize,
    /// Its place among the step's choices. Taking the only member is no choice.
    pub choices: Range<usize>,
    /// The choice, if any, that takes that member from another value of the set.
    pub choice_in: fn(&AnyValue, usize) -> Option<Option<u32>>,
}

impl Tx {
    /// Notes that `member` was chosen from `set`, after `earlier` other choices.
    #[inline]
    pub(super) fn note_pick<I: Id>(&mut self, set: Cell<IdSet<I>>, member: I, earlier: usize) {
        if let Some(narration) = &mut self.narration {
            let (member, choices) = (member.index(), earlier..self.chooser.used);
            narration.picks.push(Pick { set: set.id, member, choices, choice_in: choice_in::<I> });
        }
    }
}

fn choice_in<I: Id>(set: &AnyValue, member: usize) -> Option<Option<u32>> {
    let set = set.get::<IdSet<I>>()?;
    let rank = set.rank(I::new(member))?;
    Some((set.len() > 1).then_some(rank as u32))
}
