//! From one stored state to its successors.

use super::reduction::{Footprint, StepKind, Visible};
use super::symmetry::Group;
use crate::engine::GaveUp;
use crate::engine::tables::Tables;
use crate::engine::tables::dictionary::Code;
use crate::engine::tables::layout::State;
use crate::engine::tables::learner::End;
use crate::engine::tables::trees::{LeafId, mask_of};
use crate::{ActorId, Id, Property};

/// A transition ends after this many steps, so that a hidden loop cannot go on for ever.
pub const LONGEST_TRANSITION: u32 = 32;
/// It also ends once its choices have made this many ways through it.
const MOST_BRANCHES: usize = 64;

/// A broken property, met at a stored state. The lesser of two has the shorter counterexample.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Flaw {
    /// In the state itself: an invariant, or a deadlock or an unmet obligation at the very end.
    State(Property),
    /// In a step from it.
    Step(Property),
}

impl Flaw {
    pub fn property(self) -> Property {
        let (Self::State(property) | Self::Step(property)) = self;
        property
    }
}

/// What came to light beside the successors.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Expansion {
    pub flaw: Option<Flaw>,
    pub exceeded: Option<&'static str>,
    /// No actor can step.
    pub is_final: bool,
    /// A successor was dropped, because one of its codes does not fit the layout.
    pub overflowed: bool,
}

pub struct Expander<'a> {
    pub tables: Tables<'a>,
    group: Option<&'a Group>,
    /// `None` without reduction.
    visible: Option<&'a Visible>,
    /// Whether each actor's step is hidden in each local state, as far as that has been asked.
    hidden: Vec<Vec<Option<bool>>>,
    /// The kinds of hidden step that must become visible.
    pub conflicts: Visible,
    expansion: Expansion,
    /// What each actor's transition touches, and what its hidden steps do.
    footprints: Vec<(Footprint, Footprint)>,
    /// While looking for the steps to blame for a conflict: what everyone else touches.
    others: Option<Footprint>,
}

/// How far a transition has come.
#[derive(Clone, Copy)]
struct Extent {
    steps: u32,
    branches: usize,
}

impl<'a> Expander<'a> {
    pub fn new(tables: Tables<'a>, group: Option<&'a Group>, visible: Option<&'a Visible>) -> Self {
        let actors = tables.dictionary.model.actors().len();
        Self {
            tables,
            group,
            visible,
            hidden: vec![Vec::new(); actors],
            conflicts: Visible::default(),
            expansion: Expansion::default(),
            footprints: vec![Default::default(); actors],
            others: None,
        }
    }

    /// Pushes the state after each transition from `state`. One that breaks an invariant has none.
    #[inline]
    pub fn expand<S: State>(
        &mut self,
        state: &S,
        successors: &mut Vec<S>,
    ) -> Result<Expansion, GaveUp> {
        self.expansion = Expansion::default();
        self.tables.novelties.clear();
        let watched = match self.tables.check_invariants(state.as_ref())? {
            Ok(reads) => Footprint { reads, writes: 0 },
            Err(property) => {
                return Ok(Expansion { flaw: Some(Flaw::State(property)), ..self.expansion });
            }
        };
        let mut enabled = false;
        for actor in 0..self.footprints.len() {
            self.footprints[actor] = Default::default();
            enabled |= self.transition(state, ActorId::new(actor), successors)?;
        }
        if !enabled {
            self.judge_final(state.as_ref())?;
        } else if self.visible.is_some() {
            self.find_conflicts(state, watched)?;
        }
        Ok(self.expansion)
    }

    #[inline]
    fn transition<S: State>(
        &mut self,
        state: &S,
        actor: ActorId,
        successors: &mut Vec<S>,
    ) -> Result<bool, GaveUp> {
        let local = self.tables.local_of(state.as_ref(), actor);
        self.advance(state, actor, local, Extent { steps: 1, branches: 1 }, successors)
    }

    /// Follows each way through one step, and tells whether there was any.
    fn advance<S: State>(
        &mut self,
        state: &S,
        actor: ActorId,
        local: Code,
        extent: Extent,
        successors: &mut Vec<S>,
    ) -> Result<bool, GaveUp> {
        let start = self.tables.leaves.len();
        self.tables.push_step(state.as_ref(), actor, local)?;
        let end = self.tables.leaves.len();
        let onward = Extent { steps: extent.steps + 1, branches: extent.branches * (end - start) };
        let hidden = self.is_hidden(actor, local)
            && onward.steps <= LONGEST_TRANSITION
            && onward.branches <= MOST_BRANCHES;
        let mut enabled = false;
        for position in start..end {
            let mut next = state.clone();
            let (end, footprint) = self.apply(&mut next, actor, self.tables.leaves[position]);
            self.footprints[actor.index()].0 |= footprint;
            enabled |= end != End::Blocked;
            match end {
                End::Taken(_) if self.expansion.overflowed => {}
                End::Taken(next_local) if hidden => {
                    if self.is_to_blame(actor, local, footprint) {
                        continue;
                    }
                    // If the next step blocks, the state before it may be part of a deadlock.
                    if !self.advance(&next, actor, next_local, onward, successors)? {
                        successors.push(next);
                    }
                }
                End::Taken(_) => successors.push(next),
                End::Blocked => {}
                End::Failed(property) => self.note_flaw(Flaw::Step(property)),
                End::Exceeded(limit) => self.expansion.exceeded = Some(limit),
            }
        }
        self.tables.leaves.truncate(start);
        Ok(enabled)
    }

    #[inline]
    fn apply<S: State>(&mut self, state: &mut S, actor: ActorId, leaf: LeafId) -> (End, Footprint) {
        self.tables.note_use(leaf);
        let Tables { layout, known, dictionary, .. } = &self.tables;
        let leaf = known.trees.leaf(leaf);
        let mut footprint = Footprint { reads: leaf.reads, writes: 0 };
        if let End::Taken(local) = leaf.end {
            let mut fits =
                layout.replace(state.as_mut(), dictionary.slot_of(actor), local).is_some();
            for (slot, code) in known.trees.writes(leaf) {
                let old = layout.replace(state.as_mut(), slot, code);
                fits &= old.is_some();
                if self.visible.is_some() {
                    footprint.reads |= mask_of(slot);
                    footprint.writes |= if old == Some(code) { 0 } else { mask_of(slot) };
                }
            }
            self.expansion.overflowed |= !fits;
        }
        (leaf.end, footprint)
    }

    #[inline]
    pub fn is_hidden(&mut self, actor: ActorId, local: Code) -> bool {
        let Some(visible) = self.visible else {
            return false;
        };
        match self.hidden[actor.index()].get(local as usize) {
            Some(&Some(hidden)) => hidden,
            _ => self.decide_hidden(visible, actor, local),
        }
    }

    #[cold]
    fn decide_hidden(&mut self, visible: &Visible, actor: ActorId, local: Code) -> bool {
        let hidden = self.kind(actor, local).is_some_and(|kind| !visible.contains(&kind));
        let known = &mut self.hidden[actor.index()];
        known.resize(known.len().max(local as usize + 1), None);
        *known[local as usize].insert(hidden)
    }

    fn kind(&self, actor: ActorId, local: Code) -> Option<StepKind> {
        StepKind::of(self.tables.dictionary, self.group, actor, local)
    }

    /// Only the first conflict on the way is blamed. Later ones may vanish once it is visible.
    #[inline]
    fn is_to_blame(&mut self, actor: ActorId, local: Code, footprint: Footprint) -> bool {
        self.footprints[actor.index()].1 |= footprint;
        let conflicts = self.others.is_some_and(|others| footprint.conflicts_with(others));
        if conflicts {
            self.conflicts.extend(self.kind(actor, local));
        }
        conflicts
    }

    fn note_flaw(&mut self, flaw: Flaw) {
        self.expansion.flaw = Some(self.expansion.flaw.map_or(flaw, |known| known.min(flaw)));
    }

    #[inline]
    fn find_conflicts<S: State>(&mut self, state: &S, watched: Footprint) -> Result<(), GaveUp> {
        for actor in 0..self.footprints.len() {
            let hidden = self.footprints[actor].1;
            if hidden.reads == 0 {
                continue;
            }
            let mut others = watched;
            for (_, (whole, _)) in
                self.footprints.iter().enumerate().filter(|&(other, _)| other != actor)
            {
                others |= *whole;
            }
            // Conflicts are rare, so the steps to blame are found by going through them again.
            if hidden.conflicts_with(others) {
                self.others = Some(others);
                let blamed = self.transition(state, ActorId::new(actor), &mut Vec::new());
                self.others = None;
                blamed?;
            }
        }
        Ok(())
    }

    fn judge_final(&mut self, state: &[u64]) -> Result<(), GaveUp> {
        self.expansion.is_final = true;
        if let Some(property) = self.tables.judge_final(state)? {
            self.note_flaw(Flaw::State(property));
        }
        Ok(())
    }
}
