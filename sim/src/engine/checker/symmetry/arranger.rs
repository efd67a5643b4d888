//! Choosing an arrangement of a state, and putting it into that arrangement.

use super::Asymmetry;
use super::group::{Group, MOST_MEMBERS, MemberIndex, Permutation};
use super::mappings::Mappings;
use crate::engine::tables::Tables;
use crate::engine::tables::dictionary::Slot;
use crate::engine::tables::layout::State;

pub struct Arranger<'a> {
    pub group: &'a Group,
    pub(super) mappings: &'a mut Mappings,
    /// The slots that can hold more than one code, or belong to a member.
    slots: Vec<Moving>,
    /// What the other slots add to the signatures. Without it the order would depend on the layout.
    constant_marks: [u64; MOST_MEMBERS],
}

struct Moving {
    slot: Slot,
    owner: Option<MemberIndex>,
    /// The like slot of each member.
    counterparts: [u32; MOST_MEMBERS],
}

impl<'a> Arranger<'a> {
    pub fn new(group: &'a Group, mappings: &'a mut Mappings, tables: &Tables<'_>) -> Self {
        let dictionary = tables.dictionary;
        let moving = |slot| {
            let owner = group.owner_of_slot(slot);
            let mut counterparts = [0; MOST_MEMBERS];
            let set = group
                .sets
                .iter()
                .find(|set| owner.is_some_and(|owner| set.contains(&(owner as usize))));
            for member in set.cloned().unwrap_or_default() {
                counterparts[member] = group.counterpart(slot, member as MemberIndex) as u32;
            }
            Moving { slot, owner, counterparts }
        };
        // A cell of no bits holds its initial value, which every permutation leaves alone.
        let varies =
            |&slot: &Slot| dictionary.actor_in(slot).is_some() || tables.layout.has_bits(slot);
        let slots = (0..dictionary.slots()).filter(varies).map(moving).collect();
        let mut constant_marks = [0_u64; MOST_MEMBERS];
        for slot in (0..dictionary.slots()).filter(|slot| !varies(slot)) {
            for &(member, mark) in &mappings.profile(group, dictionary, slot, 0).marks {
                let sum = &mut constant_marks[member as usize];
                *sum = sum.wrapping_add(mark);
            }
        }
        Self { group, mappings, slots, constant_marks }
    }

    /// Sorts each set of members by a signature that does not depend on their order.
    #[inline]
    pub fn best_order(&mut self, tables: &Tables<'_>, state: &[u64]) -> Permutation {
        let mut signatures = self.constant_marks;
        for &Moving { slot, .. } in &self.slots {
            let code = tables.layout.get(state, slot);
            for &(member, mark) in
                &self.mappings.profile(self.group, tables.dictionary, slot, code).marks
            {
                let signature = &mut signatures[member as usize % MOST_MEMBERS];
                *signature = signature.wrapping_add(mark);
            }
        }
        let mut permutation = Permutation::IDENTITY;
        for set in &self.group.sets {
            for member in set.clone() {
                let before =
                    |&other: &usize| (signatures[other], other) < (signatures[member], member);
                let place = set.start + set.clone().filter(before).count();
                permutation.send(member as MemberIndex, place as MemberIndex);
            }
        }
        permutation
    }

    /// `state` in its best order, or `None` if that does not fit the layout.
    #[inline]
    pub fn arranged<S: State>(
        &mut self,
        tables: &mut Tables<'_>,
        state: S,
    ) -> Result<Option<S>, Asymmetry> {
        match self.best_order(tables, state.as_ref()) {
            Permutation::IDENTITY => Ok(Some(state)),
            permutation => self.permuted(tables, &state, permutation),
        }
    }

    /// `state` with its members exchanged, or `None` if that does not fit the layout.
    pub fn permuted<S: State>(
        &mut self,
        tables: &mut Tables<'_>,
        state: &S,
        permutation: Permutation,
    ) -> Result<Option<S>, Asymmetry> {
        let (mut result, mut fits) = (state.clone(), true);
        for Moving { slot, owner, counterparts } in &self.slots {
            let target = owner
                .map_or(*slot, |owner| counterparts[permutation.image(owner) as usize] as Slot);
            let code = tables.layout.get(state.as_ref(), *slot);
            let renamed =
                self.mappings.rename(self.group, tables, permutation, (*slot, code), target)?;
            if (target, renamed) != (*slot, code) {
                fits &= tables.layout.replace(result.as_mut(), target, renamed).is_some();
            }
        }
        Ok(fits.then_some(result))
    }
}
