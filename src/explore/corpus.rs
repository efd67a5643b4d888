//! For each thing that some run has done, the smallest workload that does it.

use super::draft::Draft;
use super::feature::{Feature, Nearness, Sort};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use vmrace_sim::engine::Dice;

/// The rarest of so many features is picked.
const RIVALS: usize = 6;

struct Entry {
    draft: Arc<Draft>,
    size: u64,
    /// How often a workload has had the feature, or been bred from this one.
    wear: u64,
}

#[derive(Default)]
pub struct Corpus {
    places: FxHashMap<Feature, usize>,
    /// By sort, and then by nearness.
    entries: [[Vec<Entry>; 4]; 3],
    /// The workloads that were run under today's revisions too, and those that then went otherwise.
    compared: u64,
    differing: u64,
}

impl Corpus {
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.places.contains_key(&feature)
    }

    /// Whether the chosen revisions seldom make a difference, so that it says something if they do.
    pub fn values_differences(&self) -> bool {
        4 * self.differing <= self.compared + 40
    }

    pub fn count_comparison(&mut self, differs: bool) {
        self.compared += 1;
        self.differing += u64::from(differs);
    }

    pub fn add(&mut self, draft: &Draft, features: &[Feature]) {
        let (draft, size) = (Arc::new(draft.clone()), draft.size() as u64);
        for &feature in features {
            let entries = &mut self.entries[feature.sort as usize][feature.nearness as usize];
            let place = *self.places.entry(feature).or_insert_with(|| {
                entries.push(Entry { draft: Arc::clone(&draft), size, wear: 0 });
                entries.len() - 1
            });
            let entry = &mut entries[place];
            entry.wear += 1;
            if size < entry.size {
                (entry.draft, entry.size) = (Arc::clone(&draft), size);
            }
        }
    }

    /// A small workload with a rare feature, mostly one that is near the chosen revisions.
    pub fn pick(&mut self, dice: &mut Dice) -> Option<&Draft> {
        self.pick_by(dice, |entry| (entry.wear + 4) * entry.size.pow(2))
    }

    /// A very small one, however common.
    pub fn pick_small(&mut self, dice: &mut Dice) -> Option<&Draft> {
        self.pick_by(dice, |entry| entry.size)
    }

    fn pick_by(&mut self, dice: &mut Dice, cost: impl Fn(&Entry) -> u64) -> Option<&Draft> {
        let wanted = match dice.below(16) {
            0 => Nearness::Far,
            1..5 => Nearness::Beside,
            9.. if self.values_differences() => Nearness::Decisive,
            _ => Nearness::At,
        };
        let sorts = [dice.below(self.entries.len()), Sort::Step as usize];
        let nearnesses = (0..=wanted as usize).rev().chain(1..3);
        let mut pools = nearnesses.flat_map(|nearness| sorts.map(|sort| (sort, nearness)));
        let (sort, nearness) = pools.find(|&(sort, it)| !self.entries[sort][it].is_empty())?;
        let entries = &mut self.entries[sort][nearness];
        let rivals = (0..RIVALS).map(|_| dice.below(entries.len()));
        let best = rivals.min_by_key(|&it| cost(&entries[it]))?;
        entries[best].wear += 1;
        Some(&entries[best].draft)
    }
}
