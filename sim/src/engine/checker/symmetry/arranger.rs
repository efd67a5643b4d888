//! Choosing an arrangement of a state, and putting it into that arrangement.

use super::Asymmetry;
use super::group::{Group, MOST_MEMBERS, MemberIndex, Permutation};
use super::mappings::Mappings;
use crate::engine::tables::Tables;
use crate::engine::tables::dictionary::Slot;
use crate::engine::tables::layout::State;

/// For each member, a sum that does not depend on the members' order.
type Signatures = [u64; MOST_MEMBERS];

pub struct Arranger<'a> {
    pub group: &'a Group,
    pub(super) mappings: &'a mut Mappings,
    /// The slots that can hold more than one code, or belong to a member.
    slots: Vec<Slot>,
    /// What the other slots add to the signatures. Without it the order would depend on the layout.
    constant_marks: Signatures,
}

impl<'a> Arranger<'a> {
    pub fn new(group: &'a Group, mappings: &'a mut Mappings, tables: &Tables<'_>) -> Self {
        let dictionary = tables.dictionary;
        // A cell of no bits holds its initial value, which every permutation leaves alone.
        let varies =
            |&slot: &Slot| dictionary.actor_in(slot).is_some() || tables.layout.has_bits(slot);
        let slots = (0..dictionary.slots()).filter(varies).collect();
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
    pub fn best_order(&mut self, tables: &Tables<'_>, state: &[u64]) -> Permutation {
        let signatures = self.signatures(tables, state);
        self.order_by(&signatures)
    }

    /// Puts each of the `successors` of `parent` in its best order. `None` if one does not fit.
    #[inline]
    pub fn arrange<S: State>(
        &mut self,
        tables: &mut Tables<'_>,
        parent: &S,
        successors: &mut [S],
    ) -> Result<Option<()>, Asymmetry> {
        let inherited = self.signatures(tables, parent.as_ref());
        for successor in successors {
            // A transition changes few slots, so it is cheaper to mend the sums than to make them.
            let mut signatures = inherited;
            tables.layout.each_difference(parent.as_ref(), successor.as_ref(), |slot| {
                self.mark(tables, (parent.as_ref(), slot), &mut signatures, u64::wrapping_sub);
                self.mark(tables, (successor.as_ref(), slot), &mut signatures, u64::wrapping_add);
            });
            let order = self.order_by(&signatures);
            if order != Permutation::IDENTITY {
                let Some(arranged) = self.permuted(tables, successor, order)? else {
                    return Ok(None);
                };
                *successor = arranged;
            }
        }
        Ok(Some(()))
    }

    #[inline]
    fn signatures(&mut self, tables: &Tables<'_>, state: &[u64]) -> Signatures {
        let mut signatures = self.constant_marks;
        for place in 0..self.slots.len() {
            self.mark(tables, (state, self.slots[place]), &mut signatures, u64::wrapping_add);
        }
        signatures
    }

    #[inline(always)]
    fn mark(
        &mut self,
        tables: &Tables<'_>,
        (state, slot): (&[u64], Slot),
        signatures: &mut Signatures,
        apply: impl Fn(u64, u64) -> u64,
    ) {
        let code = tables.layout.get(state, slot);
        for &(member, mark) in
            &self.mappings.profile(self.group, tables.dictionary, slot, code).marks
        {
            let signature = &mut signatures[member as usize % MOST_MEMBERS];
            *signature = apply(*signature, mark);
        }
    }

    #[inline]
    fn order_by(&self, signatures: &Signatures) -> Permutation {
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

    /// `state` with its members exchanged, or `None` if that does not fit the layout.
    pub fn permuted<S: State>(
        &mut self,
        tables: &mut Tables<'_>,
        state: &S,
        permutation: Permutation,
    ) -> Result<Option<S>, Asymmetry> {
        let (mut result, mut fits) = (state.clone(), true);
        for slot in &self.slots {
            let target = self.group.slot_image(*slot, permutation);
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
