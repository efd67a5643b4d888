//! From one stored state to its successors.

use super::Halt;
use super::reduction::{Footprint, StepKind, Visible};
use super::symmetry::{Arranger, Subject};
use super::worker::Space;
use crate::engine::tables::dictionary::Code;
use crate::engine::tables::layout::State;
use crate::engine::tables::learner::End;
use crate::engine::tables::trees::{CellMask, LeafId, Root, mask_of};
use crate::engine::tables::{Claim, Tables};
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
    /// A thread hangs there, though some actor can step.
    Hang,
}

impl Flaw {
    pub fn property(self) -> Property {
        match self {
            Self::State(property) | Self::Step(property) => property,
            Self::Hang => Property::DEADLOCK,
        }
    }
}

/// What came to light beside the successors.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Expansion {
    pub flaw: Option<Flaw>,
    pub exceeded: Option<&'static str>,
    /// No actor can step, but by an optional way.
    pub is_final: bool,
    /// A successor was dropped, because one of its codes does not fit the layout.
    pub overflowed: bool,
}

pub struct Expander<'a> {
    pub tables: Tables<'a>,
    /// `None` without symmetry.
    pub arranger: Option<Arranger<'a>>,
    space: Space<'a>,
    /// The places of the last expansion's successors that an optional way leads to.
    optional: Vec<usize>,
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
    optional: bool,
}

impl<'a> Expander<'a> {
    pub fn new(tables: Tables<'a>, arranger: Option<Arranger<'a>>, space: Space<'a>) -> Self {
        let actors = tables.dictionary.model.actors().len();
        Self {
            tables,
            arranger,
            space,
            optional: Vec::new(),
            hidden: vec![Vec::new(); actors],
            conflicts: Visible::default(),
            expansion: Expansion::default(),
            footprints: vec![Default::default(); actors],
            others: None,
        }
    }

    /// Pushes the state after each transition from `state`, in its best arrangement.
    #[inline]
    pub fn expand<S: State>(
        &mut self,
        state: &S,
        successors: &mut Vec<S>,
    ) -> Result<Expansion, Halt> {
        self.expand_in_place(state, successors)?;
        if let Some(arranger) = self.arranger.as_mut().filter(|_| !self.expansion.overflowed) {
            self.expansion.overflowed =
                arranger.arrange(&mut self.tables, state, successors)?.is_none();
        }
        Ok(self.expansion)
    }

    /// Likewise, but leaves the threads where they are. A state that breaks an invariant has none.
    #[inline]
    pub fn expand_in_place<S: State>(
        &mut self,
        state: &S,
        successors: &mut Vec<S>,
    ) -> Result<Expansion, Halt> {
        self.expansion = Expansion::default();
        self.optional.clear();
        let (mut reads, settled) = match self.tables.check_invariants(state.as_ref())? {
            Ok(held) => held,
            Err(property) => {
                self.note_flaw(Flaw::State(property));
                return Ok(self.expansion);
            }
        };
        if self.arranger.is_some() && !settled {
            reads |=
                self.prove_claims(state.as_ref(), self.tables.invariants(), Claim::Invariant)?;
        }
        let mut is_final = true;
        for actor in 0..self.footprints.len() {
            self.footprints[actor] = Default::default();
            is_final &= !self.transition(state, ActorId::new(actor), successors)?;
        }
        if is_final {
            self.judge_final(state.as_ref())?;
        }
        if self.space.visible.is_some() {
            self.find_conflicts(state, Footprint { reads, writes: 0 })?;
        }
        Ok(self.expansion)
    }

    /// Those of the last expansion's `successors` that no optional way leads to.
    #[inline]
    pub fn forced<'s, S>(&self, successors: &'s [S]) -> impl Iterator<Item = &'s S> {
        let places = successors.iter().enumerate();
        places.filter(|(place, _)| !self.optional.contains(place)).map(|(_, state)| state)
    }

    /// Adds the outcome of a final state, in each arrangement. `None` if one does not fit.
    pub fn observe<S: State>(&mut self, state: &S) -> Result<Option<()>, Halt> {
        let Self { tables, arranger, .. } = self;
        if tables.dictionary.model.parts.observer.is_none() {
            return Ok(Some(()));
        }
        tables.observe(state.as_ref())?;
        let Some(arranger) = arranger else { return Ok(Some(())) };
        for &permutation in &arranger.group.listed {
            let Some(twin) = arranger.permuted(tables, state, permutation)? else {
                return Ok(None);
            };
            tables.observe(twin.as_ref())?;
        }
        Ok(Some(()))
    }

    /// Runs `work` on `state` in the roomy layout, which any code fits.
    pub fn roomily<R>(
        &mut self,
        state: &[u64],
        work: impl FnOnce(&mut Tables<'a>, Option<&mut Arranger<'a>>, &Vec<u64>) -> R,
    ) -> R {
        let Space { layout, roomy, .. } = self.space;
        self.tables.layout = roomy;
        let result =
            work(&mut self.tables, self.arranger.as_mut(), &roomy.state_of(layout.codes(state)));
        self.tables.layout = layout;
        result
    }

    /// Makes sure of the symmetry of the first `count` claims of a kind, and answers the cells that
    /// this depends on.
    #[inline(never)]
    fn prove_claims(
        &mut self,
        state: &[u64],
        count: usize,
        kind: fn(usize) -> Claim,
    ) -> Result<CellMask, Halt> {
        let mut reads = 0;
        for claim in (0..count).map(kind) {
            let leaf = self.tables.judge(state, claim)?;
            if !self.tables.known.trees.leaf(leaf).settled {
                reads |= self.prove(state, Subject::Claim(claim), self.tables.claim_root(claim))?;
            }
        }
        Ok(reads)
    }

    #[inline(never)]
    fn prove(&mut self, state: &[u64], subject: Subject, root: Root) -> Result<CellMask, Halt> {
        if let Some(reads) = self.tables.proof(root, state) {
            return Ok(reads);
        }
        self.roomily(state, |tables, arranger, state| {
            arranger.map_or(Ok(0), |arranger| arranger.prove(tables, subject, state))
        })
    }

    #[inline]
    fn transition<S: State>(
        &mut self,
        state: &S,
        actor: ActorId,
        successors: &mut Vec<S>,
    ) -> Result<bool, Halt> {
        let local = self.tables.local_of(state.as_ref(), actor);
        let extent = Extent { steps: 1, branches: 1, optional: false };
        self.advance(state, actor, local, extent, successors)
    }

    /// Follows each way through one step, and tells whether there was any that is not optional.
    fn advance<S: State>(
        &mut self,
        state: &S,
        actor: ActorId,
        local: Code,
        extent: Extent,
        successors: &mut Vec<S>,
    ) -> Result<bool, Halt> {
        let start = self.tables.leaves.len();
        self.tables.push_step(state.as_ref(), actor, local)?;
        let end = self.tables.leaves.len();
        let proof_reads = self.prove_step(state.as_ref(), actor, local, start)?;
        let (steps, branches) = (extent.steps + 1, extent.branches * (end - start));
        let hidden = self.is_hidden(actor, local)
            && steps <= LONGEST_TRANSITION
            && branches <= MOST_BRANCHES;
        let mut is_forced = false;
        for position in start..end {
            let (mut next, leaf) = (state.clone(), self.tables.leaves[position]);
            let (end, mut footprint) = self.apply(&mut next, actor, leaf);
            footprint.reads |= proof_reads;
            self.footprints[actor.index()].0 |= footprint;
            let optional = self.tables.known.trees.leaf(leaf).optional;
            is_forced |= end != End::Blocked && !optional;
            let onward = Extent { steps, branches, optional: optional || extent.optional };
            match end {
                End::Taken(_) if self.expansion.overflowed => {}
                End::Taken(_) if hidden && self.is_to_blame(actor, local, footprint) => {}
                // If the next step need not happen, the state before it may be part of a deadlock.
                End::Taken(local)
                    if hidden && self.advance(&next, actor, local, onward, successors)? => {}
                End::Taken(_) => {
                    if onward.optional && self.others.is_none() {
                        self.optional.push(successors.len());
                    }
                    successors.push(next);
                }
                End::Blocked => {}
                End::Failed(property) => self.note_flaw(Flaw::Step(property)),
                End::Exceeded(limit) => self.expansion.exceeded = Some(limit),
            }
        }
        self.tables.leaves.truncate(start);
        Ok(is_forced)
    }

    /// Makes sure of the symmetry of the step whose leaves were pushed from `start` on. A step in
    /// another arrangement may read the cells that it answers, so they count as read.
    #[inline]
    fn prove_step(
        &mut self,
        state: &[u64],
        actor: ActorId,
        local: Code,
        start: usize,
    ) -> Result<CellMask, Halt> {
        let Tables { known, leaves, .. } = &self.tables;
        if self.arranger.is_none() || leaves[start..].iter().all(|&it| known.trees.leaf(it).settled)
        {
            return Ok(0);
        }
        let root = self.tables.root(actor, local).expect("it has leaves");
        self.prove(state, Subject::Step(actor), root)
    }

    #[inline]
    fn apply<S: State>(&mut self, state: &mut S, actor: ActorId, leaf: LeafId) -> (End, Footprint) {
        let Tables { layout, known, dictionary, .. } = &self.tables;
        let leaf = known.trees.leaf(leaf);
        let mut footprint = Footprint { reads: leaf.reads, writes: 0 };
        if let End::Taken(local) = leaf.end {
            let mut fits =
                layout.replace(state.as_mut(), dictionary.slot_of(actor), local).is_some();
            for (slot, code) in known.trees.writes(leaf) {
                let old = layout.replace(state.as_mut(), slot, code);
                fits &= old.is_some();
                if self.space.visible.is_some() {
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
        let Some(visible) = self.space.visible else {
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
        StepKind::of(self.tables.dictionary, self.space.group, actor, local)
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
    fn find_conflicts<S: State>(&mut self, state: &S, watched: Footprint) -> Result<(), Halt> {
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

    pub fn prove_tasks(&mut self, state: &[u64]) -> Result<(), Halt> {
        if self.arranger.is_some() {
            self.prove_claims(state, self.tables.tasks(), Claim::Task)?;
        }
        Ok(())
    }

    fn judge_final(&mut self, state: &[u64]) -> Result<(), Halt> {
        self.expansion.is_final = true;
        self.prove_tasks(state)?;
        if let Some(property) = self.tables.judge_final(state)? {
            self.note_flaw(Flaw::State(property));
        }
        Ok(())
    }
}
