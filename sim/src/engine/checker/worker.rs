//! One thread's share of one level of the search.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::expander::{Expander, Expansion, Flaw};
use super::peaks::Peaks;
use super::reduction::Visible;
use super::seen::Seen;
use super::sweep::Hangs;
use super::symmetry::{Arranger, Group, Mappings};
use super::{Halt, Limits};
use crate::engine::account::Loan;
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
    /// For states that are not stored.
    pub roomy: &'a Layout,
    pub group: Option<&'a Group>,
    /// `None` without reduction.
    pub visible: Option<&'a Visible>,
}

impl<'a> Space<'a> {
    /// Roomy, with neither reduction nor symmetry.
    pub fn plain(dictionary: &'a Dictionary, roomy: &'a Layout) -> Self {
        Self { dictionary, layout: roomy, roomy, group: None, visible: None }
    }
}

/// What the workers of a level share.
pub struct Level<'a> {
    pub space: Space<'a>,
    pub limits: Limits,
    pub seen: &'a Seen,
    pub loan: &'a Loan<'a>,
    pub portions: Vec<&'a [u64]>,
    pub next_portion: AtomicUsize,
    pub states: &'a AtomicU64,
    pub depth: u64,
    pub hangs: Hangs,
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
    /// Why the level could not be finished.
    pub fault: Option<GaveUp>,
}

impl Worker {
    pub fn new(dictionary: &Dictionary) -> Self {
        Self { knowledge: Knowledge::new(dictionary), mappings: Mappings::new(dictionary) }
    }

    /// Whether it has taken some part of the symmetry on a sample.
    pub fn has_sampled(&self) -> bool {
        self.mappings.effort.has_sampled
    }

    /// Sets it to work on the calling thread.
    pub fn expander<'a>(&'a mut self, space: Space<'a>) -> Expander<'a> {
        let tables = Tables::new(space.dictionary, space.layout, &mut self.knowledge);
        let arranger = space.group.map(|group| Arranger::new(group, &mut self.mappings, &tables));
        Expander::new(tables, arranger, space)
    }

    /// Expands portions of `level` until none is left.
    pub fn harvest(&mut self, level: &Level<'_>) -> Result<Harvest, Halt> {
        let expander = self.expander(level.space);
        let peaks = (level.hangs == Hangs::Sought).then(|| Peaks::new(&expander));
        let mut walker = Walker { expander, peaks };
        let mut harvest = Harvest::default();
        if let Err(halt) = with_state_type!(level.space.layout, walker.harvest(level, &mut harvest))
        {
            // The others need not go on.
            level.next_portion.store(level.portions.len(), Relaxed);
            let Halt::GaveUp(reason) = halt else { return Err(halt) };
            // A flaw that any worker has met by now still stands.
            harvest.fault = Some(reason);
            harvest.overflowed.clear();
        }
        Ok(harvest)
    }
}

/// A [`Worker`] at work.
struct Walker<'a> {
    expander: Expander<'a>,
    /// `None` unless hangs are sought.
    peaks: Option<Peaks>,
}

impl Walker<'_> {
    fn harvest<S: State>(&mut self, level: &Level<'_>, harvest: &mut Harvest) -> Result<(), Halt> {
        let Level { space, limits, loan, .. } = *level;
        let mut successors = Vec::<S>::new();
        let mut batch = level.seen.batch(space.layout, loan);
        while let Some(portion) = level.portions.get(level.next_portion.fetch_add(1, Relaxed)) {
            for words in portion.chunks_exact(S::width(space.layout)) {
                successors.clear();
                match self.visit(&S::from_words(words), &mut successors) {
                    Ok(expansion) => harvest.note(expansion, words),
                    // The level is finished all the same, since a violation in it says more.
                    Err(Halt::GaveUp(fault @ GaveUp::ModelFault(_))) => harvest.fault = Some(fault),
                    Err(halt) => return Err(halt),
                }
                successors.iter().try_for_each(|successor| batch.push(successor))?;
                if batch.fresh.len() >= 64 * PORTION {
                    harvest.bank(&mut batch.fresh, level)?;
                }
            }
            self.expander.tables.trim(limits.tree_bytes);
            let account = &space.dictionary.account;
            account.check()?;
            let (states, memory) = (level.states.load(Relaxed), account.held());
            account.meter().report(Progress { states, depth: level.depth, memory, executions: 0 });
        }
        batch.flush()?;
        harvest.bank(&mut batch.fresh, level)?;
        harvest.conflicts = std::mem::take(&mut self.expander.conflicts);
        Ok(())
    }

    /// Pushes the successors of `state`, each in its best arrangement.
    #[inline]
    fn visit<S: State>(&mut self, state: &S, successors: &mut Vec<S>) -> Result<Expansion, Halt> {
        let expander = &mut self.expander;
        let mut expansion =
            expander.expand(state, successors).inspect_err(|_| successors.clear())?;
        if expansion.is_final && !expansion.overflowed {
            expansion.overflowed = expander.observe(state)?.is_none();
        }
        if expansion.overflowed {
            successors.clear();
        } else if let Some(peaks) = &self.peaks
            && expansion == Expansion::default()
            && peaks.hangs(expander, state, successors)?
        {
            expansion.flaw = Some(Flaw::Hang);
            // One is enough, and each costs a search of its own.
            self.peaks = None;
        }
        Ok(expansion)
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
        level.loan.take(size_of_val(&fresh[..]))?;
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
