//! One thread's share of one level of the search.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::account::Account;
use super::expander::{Expander, Expansion, Flaw};
use super::reduction::Visible;
use super::seen::Seen;
use super::symmetry::{Arranger, Group, Mappings};
use super::{Halt, Limits};
use crate::engine::tables::dictionary::Dictionary;
use crate::engine::tables::layout::{Layout, State, with_state_type};
use crate::engine::tables::{Knowledge, Tables};
use crate::engine::{GaveUp, Progress};

/// States are handed out this many at a time.
pub const PORTION: usize = 512;

/// What a worker keeps from one level to the next.
pub struct Worker {
    pub knowledge: Knowledge,
    mappings: Mappings,
}

/// How states are laid out and reduced.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    pub dictionary: &'a Dictionary,
    pub layout: &'a Layout,
    pub group: Option<&'a Group>,
    /// `None` without reduction.
    pub visible: Option<&'a Visible>,
}

/// What the workers of a level share.
pub struct Level<'a> {
    pub space: Space<'a>,
    pub limits: &'a Limits<'a>,
    pub seen: &'a Seen,
    pub account: &'a Account,
    pub portions: Vec<&'a [u64]>,
    pub next_portion: AtomicUsize,
    pub states: &'a AtomicU64,
    pub depth: u64,
    /// The bytes of what all workers have learned.
    pub learned: AtomicU64,
}

/// What one worker found in a level.
#[derive(Default)]
pub struct Harvest {
    /// The next level, in portions.
    pub fresh: Vec<Vec<u64>>,
    /// States to expand again under a wider layout.
    pub overflowed: Vec<u64>,
    pub conflicts: Visible,
    /// The least flaw, and the first state that has it.
    pub flaw: Option<(Flaw, Vec<u64>)>,
    pub exceeded: Option<&'static str>,
    pub fault: Option<GaveUp>,
}

impl Worker {
    pub fn new(dictionary: &Dictionary) -> Self {
        Self { knowledge: Knowledge::new(dictionary), mappings: Mappings::new(dictionary) }
    }

    pub fn bytes(&self) -> u64 {
        self.knowledge.trees.bytes() + self.mappings.bytes()
    }

    /// Sets it to work on the calling thread.
    pub fn walker<'a>(&'a mut self, space: Space<'a>) -> Walker<'a> {
        let tables = Tables::new(space.dictionary, space.layout, &mut self.knowledge);
        let arranger = space.group.map(|group| Arranger::new(group, &mut self.mappings, &tables));
        Walker { expander: Expander::new(tables, space.group, space.visible), arranger }
    }

    /// Expands portions of `level` until none is left.
    pub fn harvest(&mut self, level: &Level<'_>) -> Result<Harvest, Halt> {
        let mut walker = self.walker(level.space);
        let harvest = with_state_type!(level.space.layout, walker.harvest(level));
        // The others need not go on.
        harvest.inspect_err(|_| level.next_portion.store(level.portions.len(), Relaxed))
    }
}

/// A [`Worker`] at work.
pub struct Walker<'a> {
    pub expander: Expander<'a>,
    pub arranger: Option<Arranger<'a>>,
}

impl Walker<'_> {
    fn harvest<S: State>(&mut self, level: &Level<'_>) -> Result<Harvest, Halt> {
        let Level { space, limits, account, .. } = *level;
        let (mut harvest, mut successors) = (Harvest::default(), Vec::<S>::new());
        let mut batch = level.seen.batch(space.layout, account);
        while let Some(portion) = level.portions.get(level.next_portion.fetch_add(1, Relaxed)) {
            let trees_before = self.expander.tables.known.trees.bytes();
            for words in portion.chunks_exact(S::width(space.layout)) {
                successors.clear();
                match self.visit(&S::from_words(words), &mut successors) {
                    Ok(expansion) => harvest.note(expansion, words),
                    // The level is finished all the same, since a violation in it says more.
                    Err(Halt::GaveUp(fault)) => harvest.fault = Some(fault),
                    Err(halt) => return Err(halt),
                }
                successors.iter().try_for_each(|successor| batch.push(successor))?;
            }
            if batch.fresh.len() >= 64 * PORTION {
                harvest.bank(&mut batch.fresh, level)?;
            }
            self.expander.tables.trim(limits.tree_bytes);
            let growth = self.expander.tables.known.trees.bytes().wrapping_sub(trees_before);
            let learned = level.learned.fetch_add(growth, Relaxed).wrapping_add(growth);
            let elsewhere = learned + space.dictionary.bytes();
            account.allows(elsewhere)?;
            limits.meter.check()?;
            let (states, memory) = (level.states.load(Relaxed), account.held() + elsewhere);
            limits.meter.report(Progress { states, depth: level.depth, memory, executions: 0 });
        }
        batch.flush()?;
        harvest.bank(&mut batch.fresh, level)?;
        harvest.conflicts = std::mem::take(&mut self.expander.conflicts);
        Ok(harvest)
    }

    /// Pushes the successors of `state`, each in its best arrangement.
    #[inline]
    fn visit<S: State>(&mut self, state: &S, successors: &mut Vec<S>) -> Result<Expansion, Halt> {
        let mut expansion =
            self.expander.expand(state, successors).inspect_err(|_| successors.clear())?;
        if expansion.is_final {
            self.expander.tables.observe(state.as_ref())?;
        }
        if !expansion.overflowed {
            expansion.overflowed = self.use_symmetry(state, expansion, successors)?.is_none();
        }
        if expansion.overflowed {
            successors.clear();
        }
        Ok(expansion)
    }

    /// `None` if the layout is too narrow.
    #[inline]
    fn use_symmetry<S: State>(
        &mut self,
        state: &S,
        expansion: Expansion,
        successors: &mut [S],
    ) -> Result<Option<()>, Halt> {
        let Self { expander, arranger: Some(arranger) } = self else {
            let tables = &mut self.expander.tables;
            tables.novelties.iter().for_each(|&leaf| tables.known.trees.make_familiar(leaf));
            return Ok(Some(()));
        };
        if arranger.probe(expander, state, (expansion, successors))?.is_none() {
            return Ok(None);
        }
        if expansion.is_final && expander.tables.dictionary.model.parts.observer.is_some() {
            return arranger.observe(&mut expander.tables, state);
        }
        for successor in successors {
            let Some(arranged) = arranger.arranged(&mut expander.tables, successor.clone())? else {
                return Ok(None);
            };
            *successor = arranged;
        }
        Ok(Some(()))
    }
}

impl Harvest {
    #[inline]
    fn note(&mut self, expansion: Expansion, state: &[u64]) {
        if expansion.overflowed {
            return self.overflowed.extend_from_slice(state);
        }
        if let Some(flaw) = expansion.flaw {
            self.note_flaw(flaw, state);
        }
        self.exceeded = self.exceeded.or(expansion.exceeded);
    }

    fn note_flaw(&mut self, flaw: Flaw, state: &[u64]) {
        if self.flaw.as_ref().is_none_or(|(known, _)| flaw < *known) {
            self.flaw = Some((flaw, state.to_vec()));
        }
    }

    fn bank(&mut self, fresh: &mut Vec<u64>, level: &Level<'_>) -> Result<(), GaveUp> {
        if fresh.is_empty() {
            return Ok(());
        }
        level.account.take(size_of_val(&fresh[..]))?;
        let count = (fresh.len() / level.space.layout.words) as u64;
        self.fresh.push(fresh.clone());
        fresh.clear();
        let states = level.states.fetch_add(count, Relaxed) + count;
        if states > level.limits.states { Err(GaveUp::States) } else { Ok(()) }
    }

    pub fn merge(&mut self, other: Self) {
        self.fresh.extend(other.fresh);
        self.overflowed.extend(other.overflowed);
        self.conflicts.extend(other.conflicts);
        if let Some((flaw, state)) = other.flaw {
            self.note_flaw(flaw, &state);
        }
        self.exceeded = self.exceeded.or(other.exceeded);
        self.fault = self.fault.take().or(other.fault);
    }
}
