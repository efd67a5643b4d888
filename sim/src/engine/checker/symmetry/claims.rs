//! Which invariant or task stands to one arrangement as another does to the next.
//!
//! A model does not say, so invariants are matched by the cells that they read at the start. Any
//! one-to-one match makes the proofs sound: each invariant is then judged in every arrangement. The
//! right one makes them name few members.

use rustc_hash::FxHashMap;

use super::group::{Group, Members, Permutation};
use crate::Property;
use crate::engine::GaveUp;
use crate::engine::tables::dictionary::Slot;
use crate::engine::tables::{Claim, Tables};
use crate::values::Label;

/// What a claim is about.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Topic {
    Cells(Property, Vec<Slot>),
    Task(Label),
}

/// A topic, and how many earlier claims have it too.
type Key = (Topic, usize);

/// The claims that have a counterpart in every arrangement. Any other is its own.
#[derive(Clone, Default)]
pub struct Claims {
    keys: FxHashMap<Claim, Key>,
    claims: FxHashMap<Key, Claim>,
}

impl Claims {
    pub fn new(group: &Group, tables: &mut Tables<'_>, initial: &[u64]) -> Result<Self, GaveUp> {
        let model = &tables.dictionary.model;
        let mut all = Vec::new();
        for (index, invariant) in model.invariants().enumerate() {
            let claim = Claim::Invariant(index);
            tables.judge(initial, claim)?;
            let mut cells = tables.reads(tables.claim_root(claim), initial, None);
            cells.sort_unstable();
            all.push((claim, Topic::Cells(invariant.property, cells)));
        }
        let tasks = model.tasks().enumerate();
        all.extend(tasks.map(|(index, task)| (Claim::Task(index), Topic::Task(task.id()))));
        let (mut known, mut counts) = (Self::default(), FxHashMap::<Topic, usize>::default());
        for (claim, topic) in all {
            let count = counts.entry(topic.clone()).or_default();
            known.claims.insert((topic.clone(), *count), claim);
            known.keys.insert(claim, (topic, *count));
            *count += 1;
        }
        while let Some(odd) = known.unmatched(group) {
            known.keys.remove(&known.claims.remove(&odd).expect("it was just found"));
        }
        Ok(known)
    }

    fn unmatched(&self, group: &Group) -> Option<Key> {
        let is_lost = |key: &&Key| {
            group.generators().any(|swap| !self.claims.contains_key(&renamed(group, key, swap)))
        };
        self.claims.keys().find(is_lost).cloned()
    }

    pub fn is_matched(&self, claim: Claim) -> bool {
        self.keys.contains_key(&claim)
    }

    pub fn image(&self, group: &Group, claim: Claim, permutation: Permutation) -> Claim {
        self.keys.get(&claim).map_or(claim, |key| self.claims[&renamed(group, key, permutation)])
    }

    /// The members whose places decide the image of `claim`.
    pub fn members(&self, group: &Group, claim: Claim) -> Members {
        match self.keys.get(&claim) {
            Some((Topic::Cells(_, cells), _)) => {
                cells.iter().filter_map(|&cell| group.owner_of_slot(cell)).collect()
            }
            Some((Topic::Task(task), _)) => group.owner_of(*task).into_iter().collect(),
            None => Members::default(),
        }
    }
}

fn renamed(group: &Group, (topic, rank): &Key, permutation: Permutation) -> Key {
    let topic = match topic {
        Topic::Cells(property, cells) => {
            let mut cells =
                Vec::from_iter(cells.iter().map(|&cell| group.slot_image(cell, permutation)));
            cells.sort_unstable();
            Topic::Cells(*property, cells)
        }
        Topic::Task(task) => Topic::Task(group.label_image(*task, permutation)),
    };
    (topic, *rank)
}
