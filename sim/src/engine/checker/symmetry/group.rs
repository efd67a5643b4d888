//! The permutations of a model's symmetric threads, and where they take ids and slots.

use std::any::TypeId;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::tables::dictionary::{Dictionary, Slot};
use crate::values::Label;
use crate::{ActorId, Id, Member};

/// Sets of threads that would go past this are not used. No search of so many would finish.
pub const MOST_MEMBERS: usize = 16;
/// How many permutations are listed, to test the symmetry with.
const MOST_LISTED: usize = 2_000;

/// A symmetric thread, numbered across all the sets.
pub type MemberIndex = u8;

/// Where each member goes, in four bits each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Permutation(u64);

impl Permutation {
    pub const IDENTITY: Self = Self(0xfedc_ba98_7654_3210);

    #[inline]
    pub fn image(self, member: MemberIndex) -> MemberIndex {
        (self.0 >> (4 * member)) as MemberIndex & 0xf
    }

    #[inline]
    pub fn send(&mut self, member: MemberIndex, image: MemberIndex) {
        self.0 ^= u64::from(self.image(member) ^ image) << (4 * member);
    }

    /// Selects, for [`part`](Self::part), where these members go.
    pub fn mask_of(members: impl Iterator<Item = MemberIndex>) -> u64 {
        members.fold(0, |mask, member| mask | 0xf << (4 * member))
    }

    #[inline]
    pub fn part(self, mask: u64) -> u64 {
        self.0 & mask
    }
}

pub struct Group {
    /// The members of each set of interchangeable threads.
    pub sets: Vec<Range<usize>>,
    members: Vec<Member>,
    /// Whose each id is, and its place in that member's list.
    owners: FxHashMap<Label, (MemberIndex, usize)>,
    /// The id that indexes each slot, if it is a member's.
    slot_labels: Vec<Option<Label>>,
    /// All permutations but the identity, or if there are too many, those nearest to it.
    pub listed: Vec<Permutation>,
}

impl Group {
    /// `None` if the model has no symmetry that can be used.
    pub fn of(dictionary: &Dictionary) -> Option<Self> {
        let model = &dictionary.model;
        let (mut sets, mut members) = (Vec::new(), Vec::<Member>::new());
        for set in &model.parts.symmetries {
            if members.len() + set.len() <= MOST_MEMBERS {
                sets.push(members.len()..members.len() + set.len());
                members.extend_from_slice(set);
            }
        }
        // Store buffers name cells, which cannot be renamed.
        if sets.is_empty() || model.parts.buffers.is_some() {
            return None;
        }
        let mut owners = FxHashMap::default();
        for (member, Member(labels)) in members.iter().enumerate() {
            owners.extend(
                labels
                    .iter()
                    .enumerate()
                    .map(|(place, &label)| (label, (member as MemberIndex, place))),
            );
        }
        let slot_labels = (0..dictionary.slots())
            .map(|slot| label_of(dictionary, slot).filter(|label| owners.contains_key(label)))
            .collect();
        let listed = list(&sets);
        // Each arrangement of a final state is an outcome of its own.
        let usable = model.parts.observer.is_none() || listed.len() < MOST_LISTED;
        usable.then_some(Self { sets, members, owners, slot_labels, listed })
    }

    pub fn owner_of(&self, label: Label) -> Option<MemberIndex> {
        self.owners.get(&label).map(|&(member, _)| member)
    }

    pub fn owner_of_slot(&self, slot: Slot) -> Option<MemberIndex> {
        self.owner_of(self.slot_labels[slot]?)
    }

    /// The first member of the set that `member` is in.
    pub fn first_of(&self, member: MemberIndex) -> MemberIndex {
        let set = self.sets.iter().find(|set| set.contains(&(member as usize)));
        set.expect("every member is in a set").start as MemberIndex
    }

    /// The index that `label` has once its owner has become the member that `replace` names.
    pub fn rename(&self, label: Label, replace: impl Fn(MemberIndex) -> MemberIndex) -> u32 {
        match self.owners.get(&label) {
            Some(&(member, place)) => self.members[replace(member) as usize].0[place].index,
            None => label.index,
        }
    }

    /// The slot that is to `member` what `slot` is to its own owner.
    pub fn counterpart(&self, slot: Slot, member: MemberIndex) -> Slot {
        let Some(label) = self.slot_labels[slot] else {
            return slot;
        };
        slot - label.index as usize + self.rename(label, |_| member) as usize
    }

    /// The same slot for all slots that a permutation can exchange.
    pub fn first_like(&self, slot: Slot) -> Slot {
        self.owner_of_slot(slot)
            .map_or(slot, |member| self.counterpart(slot, self.first_of(member)))
    }
}

fn label_of(dictionary: &Dictionary, slot: Slot) -> Option<Label> {
    let (kind, index) = match dictionary.actor_in(slot) {
        Some(actor) => (TypeId::of::<ActorId>(), actor.index()),
        None => {
            let (family, index) = dictionary.model.locate(Id::new(slot));
            (dictionary.model.parts.families[family].indexed_by?, index)
        }
    };
    Some(Label { kind, index: index as u32 })
}

/// Breadth first from the identity, by exchanging neighbours.
fn list(sets: &[Range<usize>]) -> Vec<Permutation> {
    let mut listed = vec![Permutation::IDENTITY];
    let mut known = FxHashSet::from_iter([Permutation::IDENTITY]);
    let mut next = 0;
    while next < listed.len() && listed.len() <= MOST_LISTED {
        for left in sets.iter().flat_map(|set| set.start..set.end - 1) {
            let mut neighbour = listed[next];
            let (left, right) = (left as MemberIndex, left as MemberIndex + 1);
            neighbour.send(left, listed[next].image(right));
            neighbour.send(right, listed[next].image(left));
            if known.insert(neighbour) {
                listed.push(neighbour);
            }
        }
        next += 1;
    }
    listed.split_off(1)
}
