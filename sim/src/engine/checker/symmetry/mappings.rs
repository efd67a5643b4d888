//! What each code says about the members, and what it becomes when they are exchanged.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Asymmetry;
use super::group::{Group, MemberIndex, Permutation};
use super::proof::Effort;
use crate::engine::checker::seen::mix;
use crate::engine::tables::Tables;
use crate::engine::tables::dictionary::{Code, Dictionary, Slot};
use crate::values::{AnyValue, Structural};
use crate::{CellId, Id, Value};

/// One code in one slot.
pub(super) struct Profile {
    /// An amount to add to the signature of each member that owns the slot or is named in it.
    pub marks: SmallVec<[(MemberIndex, u64); 2]>,
    /// The part of a permutation that decides what the code becomes.
    depends_on: u64,
    /// What it becomes, sorted by that part.
    renamed: Vec<(u64, Code)>,
}

/// What one worker has worked out so far.
pub struct Mappings {
    /// By slot and code.
    profiles: Vec<Vec<Option<Profile>>>,
    pub effort: Effort,
}

impl Mappings {
    pub fn new(dictionary: &Dictionary) -> Self {
        let profiles = (0..dictionary.slots()).map(|_| Vec::new()).collect();
        Self { profiles, effort: Effort::default() }
    }

    #[inline]
    pub(super) fn profile(
        &mut self,
        group: &Group,
        dictionary: &Dictionary,
        slot: Slot,
        code: Code,
    ) -> &mut Profile {
        let known = &mut self.profiles[slot];
        if known.len() <= code as usize {
            dictionary.account.charge((code as usize + 1 - known.len()) * size_of::<Profile>());
            known.resize_with(code as usize + 1, || None);
        }
        known[code as usize].get_or_insert_with(|| Profile::new(group, dictionary, slot, code))
    }

    /// The code in `target` of what `slot` holds, once the members are exchanged.
    #[inline(always)]
    pub(super) fn rename(
        &mut self,
        group: &Group,
        tables: &mut Tables<'_>,
        permutation: Permutation,
        (slot, code): (Slot, Code),
        target: Slot,
    ) -> Result<Code, Asymmetry> {
        let profile = self.profile(group, tables.dictionary, slot, code);
        let part = permutation.part(profile.depends_on);
        if part == Permutation::IDENTITY.part(profile.depends_on) {
            return Ok(code);
        }
        match profile.renamed.binary_search_by_key(&part, |&(part, _)| part) {
            Ok(position) => Ok(profile.renamed[position].1),
            Err(position) => {
                let renamed = rename(group, tables, permutation, (slot, code), target)?;
                tables.dictionary.account.charge(2 * size_of::<(u64, Code)>());
                profile.renamed.insert(position, (part, renamed));
                Ok(renamed)
            }
        }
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
        dictionary
            .local(heir, code)
            .pending
            .is_some_and(|own| (own.site, own.as_daemon) == (step.site, step.as_daemon))
    };
    let relived = tables.learner.relive(heir, local.history).ok().filter(at_same_step);
    relived
        .ok_or_else(|| Asymmetry(format!("the way to {} differs between the threads", step.site)))
}

impl Profile {
    #[cold]
    fn new(group: &Group, dictionary: &Dictionary, slot: Slot, code: Code) -> Self {
        let Some(actor) = dictionary.actor_in(slot) else {
            return Self::of(group, slot, dictionary.value(CellId::new(slot), code), None);
        };
        let local = dictionary.local(actor, code);
        let step = local.pending.map_or("ended", |step| step.label);
        Self::of(group, slot, &local.history, Some(step))
    }

    /// Each mark hashes the value as one member sees it: itself, and others that it cannot tell apart.
    /// For an actor, `step` is the label that it stands at. Its line would make the number of
    /// states change with every edit of the model.
    fn of(group: &Group, slot: Slot, value: &impl Value, step: Option<&str>) -> Self {
        let mut members: SmallVec<[MemberIndex; 4]> = SmallVec::new();
        value.clone().rename(&mut |label| {
            members.extend(group.owner_of(label));
            label.index
        });
        let owner = group.owner_of_slot(slot);
        // Cells of a family share their codes, but each actor has its own.
        let depends_on = members.iter().copied().chain(owner.filter(|_| step.is_some()));
        let depends_on = Permutation::mask_of(depends_on);
        members.extend(owner);
        members.sort_unstable();
        members.dedup();
        let mark = |viewer: MemberIndex| {
            let mut seen = value.clone();
            let blur = |member| group.first_of(member) + MemberIndex::from(member != viewer);
            seen.rename(&mut |label| group.rename(label, blur));
            let role = (group.first_like(slot), owner == Some(viewer));
            (viewer, mix(FxBuildHasher.hash_one((role, seen, step))))
        };
        Self { marks: members.into_iter().map(mark).collect(), depends_on, renamed: Vec::new() }
    }
}
