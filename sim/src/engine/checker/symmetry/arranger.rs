//! Choosing an arrangement of a state, and putting it into that arrangement.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Asymmetry;
use super::group::{Group, MOST_MEMBERS, MemberIndex, Permutation};
use super::probe::Effort;
use crate::engine::checker::dictionary::{Code, Dictionary, Slot};
use crate::engine::checker::layout::State;
use crate::engine::checker::seen::mix;
use crate::engine::checker::tables::Tables;
use crate::values::{AnyValue, Structural};
use crate::{CellId, Id, Value};

/// What one code in one slot says about the members.
struct Profile {
    /// An amount to add to the signature of each member that owns the slot or is named in it.
    marks: SmallVec<[(MemberIndex, u64); 2]>,
    names_a_member: bool,
}

/// What one worker has worked out about renaming.
#[derive(Default)]
pub struct Mappings {
    /// By slot and code.
    profiles: Vec<Vec<Option<Profile>>>,
    renamed: FxHashMap<(Permutation, u32, Code), Code>,
    pub(super) effort: Effort,
}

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
        mappings.profiles.resize_with(dictionary.slots(), Vec::new);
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
                permutation.0[member] =
                    (set.start + set.clone().filter(before).count()) as MemberIndex;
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
            let mut code = tables.layout.get(state.as_ref(), *slot);
            let changes_actor = target != *slot && tables.dictionary.actor_in(target).is_some();
            if changes_actor
                || self.mappings.profile(self.group, tables.dictionary, *slot, code).names_a_member
            {
                code =
                    self.mappings.rename(self.group, tables, permutation, (*slot, code), target)?;
            } else if target == *slot {
                continue;
            }
            fits &= tables.layout.replace(result.as_mut(), target, code).is_some();
        }
        Ok(fits.then_some(result))
    }
}

impl Mappings {
    #[inline]
    fn profile(
        &mut self,
        group: &Group,
        dictionary: &Dictionary,
        slot: Slot,
        code: Code,
    ) -> &Profile {
        let known = &mut self.profiles[slot];
        if known.len() <= code as usize {
            known.resize_with(code as usize + 1, || None);
        }
        known[code as usize].get_or_insert_with(|| Profile::new(group, dictionary, slot, code))
    }

    /// The code in `target` of what `slot` holds, once the members are exchanged.
    #[inline]
    fn rename(
        &mut self,
        group: &Group,
        tables: &mut Tables<'_>,
        permutation: Permutation,
        (slot, code): (Slot, Code),
        target: Slot,
    ) -> Result<Code, Asymmetry> {
        let key = (permutation, slot as u32, code);
        if let Some(&renamed) = self.renamed.get(&key) {
            return Ok(renamed);
        }
        let renamed = rename(group, tables, permutation, (slot, code), target)?;
        self.renamed.insert(key, renamed);
        Ok(renamed)
    }

    pub fn bytes(&self) -> u64 {
        32 * self.renamed.capacity() as u64
    }
}

#[cold]
fn rename(
    group: &Group,
    tables: &mut Tables<'_>,
    permutation: Permutation,
    (slot, code): (Slot, Code),
    target: Slot,
) -> Result<Code, Asymmetry> {
    let dictionary = tables.dictionary;
    let mut renamer = |label| group.rename(label, |member| permutation.image(member));
    let (Some(actor), Some(heir)) = (dictionary.actor_in(slot), dictionary.actor_in(target)) else {
        let mut value: AnyValue = dictionary.value(CellId::new(slot), code).clone();
        value.rename(&mut renamer);
        return Ok(dictionary.code_value(CellId::new(target), value));
    };
    let mut local = dictionary.local(actor, code).clone();
    let Some(step) = local.pending else {
        return Ok(dictionary.code_local(heir, local));
    };
    local.history.rename(&mut renamer);
    let at_same_step = |&code: &Code| {
        dictionary.local(heir, code).pending.is_some_and(|own| own.site == step.site)
    };
    let relived = tables.learner.relive(heir, local.history).ok().filter(at_same_step);
    relived
        .ok_or_else(|| Asymmetry(format!("the way to {} differs between the threads", step.site)))
}

impl Profile {
    #[cold]
    fn new(group: &Group, dictionary: &Dictionary, slot: Slot, code: Code) -> Self {
        let Some(actor) = dictionary.actor_in(slot) else {
            return Self::of(group, slot, dictionary.value(CellId::new(slot), code), ());
        };
        let local = dictionary.local(actor, code);
        Self::of(
            group,
            slot,
            &local.history,
            local.pending.map(|step| (step.site.line(), step.label)),
        )
    }

    /// Each mark hashes the value as one member sees it: itself, and others that it cannot tell apart.
    fn of(group: &Group, slot: Slot, value: &impl Value, rest: impl Hash) -> Self {
        let mut members: SmallVec<[MemberIndex; 4]> = SmallVec::new();
        value.clone().rename(&mut |label| {
            members.extend(group.owner_of(label));
            label.index
        });
        let (names_a_member, owner) = (!members.is_empty(), group.owner_of_slot(slot));
        members.extend(owner);
        members.sort_unstable();
        members.dedup();
        let mark = |viewer: MemberIndex| {
            let mut seen = value.clone();
            let blur = |member| group.first_of(member) + MemberIndex::from(member != viewer);
            seen.rename(&mut |label| group.rename(label, blur));
            let role = (group.first_like(slot), owner == Some(viewer));
            (viewer, mix(FxBuildHasher.hash_one((role, seen, &rest))))
        };
        Self { marks: members.into_iter().map(mark).collect(), names_a_member }
    }
}
