//! The model as tables, which learn what they lack as they are asked.

pub mod dictionary;
pub mod layout;
pub mod learner;
pub mod trees;

use self::dictionary::{Code, Dictionary};
use self::layout::Layout;
use self::learner::{End, HIDDEN_STATE, Learner, Lesson};
use self::trees::{CellMask, LeafId, Root, Trees};
use crate::engine::{Dice, Findings, GaveUp};
use crate::{ActorId, Id, Obligation, Property, View};

/// Answers its property, and whether that holds.
type Claim<'a> = &'a dyn Fn(&View) -> (Property, bool);

/// What one worker has learned. Workers share only the [`Dictionary`], so a look-up takes no lock.
pub struct Knowledge {
    pub trees: Trees,
    /// For each actor and local state, the tree of its step.
    steps: Vec<Vec<Option<Root>>>,
    /// The trees of the checked invariants and leads-to obligations, with their places in the model.
    invariants: Vec<(usize, Root)>,
    obligations: Vec<(usize, Root)>,
    pub findings: Findings,
}

impl Knowledge {
    pub fn new(dictionary: &Dictionary) -> Self {
        let (model, mut trees) = (&dictionary.model, Trees::default());
        let invariants = model.invariants().map(|claim| (claim.place, trees.plant())).collect();
        let obligations = (model.parts.leads_tos.iter().enumerate())
            .filter(|(_, claim)| model.checks(claim.property))
            .map(|(place, _)| (place, trees.plant()))
            .collect();
        let steps = model.actors().map(|_| Vec::new()).collect();
        Self { trees, steps, invariants, obligations, findings: Findings::default() }
    }
}

/// [`Knowledge`] in use on one thread, over states of one layout.
pub struct Tables<'a> {
    pub dictionary: &'a Dictionary,
    pub layout: &'a Layout,
    pub known: &'a mut Knowledge,
    pub learner: Learner<'a>,
    /// A stack: each look-up pushes its leaves, and whoever asked pops them.
    pub leaves: Vec<LeafId>,
    /// The leaves that the last expansion used and that are not familiar.
    pub novelties: Vec<LeafId>,
}

impl<'a> Tables<'a> {
    pub fn new(dictionary: &'a Dictionary, layout: &'a Layout, known: &'a mut Knowledge) -> Self {
        Self {
            dictionary,
            layout,
            known,
            learner: Learner::new(dictionary),
            leaves: Vec::new(),
            novelties: Vec::new(),
        }
    }

    #[inline]
    pub fn local_of(&self, state: &[u64], actor: ActorId) -> Code {
        self.layout.get(state, self.dictionary.slot_of(actor))
    }

    pub fn has_ended(&self, state: &[u64], actor: ActorId) -> bool {
        self.dictionary.local(actor, self.local_of(state, actor)).pending.is_none()
    }

    /// Pushes onto `leaves` each way in which the step of `actor` can go: none if it has ended.
    #[inline]
    pub fn push_step(&mut self, state: &[u64], actor: ActorId, local: Code) -> Result<(), GaveUp> {
        let start = self.leaves.len();
        if let Some(root) = self.root(actor, local)
            && self.known.trees.look_up(root, self.layout, state, &mut self.leaves).is_ok()
        {
            return Ok(());
        }
        self.learn_step(state, actor, local, start)
    }

    /// The ways in which the step of `actor` can go, for callers that are in no hurry.
    pub fn step(&mut self, state: &[u64], actor: ActorId) -> Result<Vec<LeafId>, GaveUp> {
        let start = self.leaves.len();
        self.push_step(state, actor, self.local_of(state, actor))?;
        Ok(self.leaves.split_off(start))
    }

    /// The tree of the step that `actor` takes from `local`, once one has been planted.
    #[inline]
    pub fn root(&self, actor: ActorId, local: Code) -> Option<Root> {
        *self.known.steps[actor.index()].get(local as usize)?
    }

    #[cold]
    fn learn_step(
        &mut self,
        state: &[u64],
        actor: ActorId,
        local: Code,
        start: usize,
    ) -> Result<(), GaveUp> {
        self.leaves.truncate(start);
        if self.dictionary.local(actor, local).pending.is_none() {
            return Ok(());
        }
        let root = self.plant(actor, local);
        while let Err(mut choices) =
            self.known.trees.look_up(root, self.layout, state, &mut self.leaves)
        {
            self.leaves.truncate(start);
            choices.reverse();
            self.learn_way(state, actor, &choices, None)?;
        }
        Ok(())
    }

    /// Learns one way in which the step of `actor` can go: by `choices` at first, and then by
    /// `dice`, or without those by option 0.
    pub fn learn_way(
        &mut self,
        state: &[u64],
        actor: ActorId,
        choices: &[u32],
        dice: Option<Dice>,
    ) -> Result<(), GaveUp> {
        let local = self.local_of(state, actor);
        let lesson = self.learner.step(self.layout, state, actor, choices, dice)?;
        let root = self.plant(actor, local);
        self.known.trees.graft(root, self.layout, state, &lesson).map_err(|_| {
            let step = self.dictionary.local(actor, local).pending.expect("it has just been tried");
            GaveUp::ModelFault(format!("{}: {HIDDEN_STATE}", step.site))
        })
    }

    fn plant(&mut self, actor: ActorId, local: Code) -> Root {
        let Knowledge { trees, steps, .. } = &mut *self.known;
        let roots = &mut steps[actor.index()];
        roots.resize(roots.len().max(local as usize + 1), None);
        *roots[local as usize].get_or_insert_with(|| trees.plant())
    }

    /// The state after `leaf` of the step of `actor`, if it was taken and the result fits.
    pub fn after(&self, state: &[u64], actor: ActorId, leaf: LeafId) -> Option<Vec<u64>> {
        let leaf = self.known.trees.leaf(leaf);
        let End::Taken(local) = leaf.end else {
            return None;
        };
        let mut next = state.to_vec();
        for (slot, code) in
            self.known.trees.writes(leaf).chain([(self.dictionary.slot_of(actor), local)])
        {
            self.layout.replace(&mut next, slot, code)?;
        }
        Some(next)
    }

    /// The property of the first invariant that `state` breaks, or else the cells that they read.
    #[inline]
    pub fn check_invariants(
        &mut self,
        state: &[u64],
    ) -> Result<Result<CellMask, Property>, GaveUp> {
        let mut reads = 0;
        for invariant in 0..self.invariants() {
            let leaf = self.judge_invariant(state, invariant)?;
            self.note_use(leaf);
            let leaf = self.known.trees.leaf(leaf);
            if let End::Failed(property) = leaf.end {
                return Ok(Err(property));
            }
            reads |= leaf.reads;
        }
        Ok(Ok(reads))
    }

    /// How many invariants are checked.
    pub fn invariants(&self) -> usize {
        self.known.invariants.len()
    }

    /// What that one of them says of `state`.
    #[inline]
    pub fn judge_invariant(&mut self, state: &[u64], invariant: usize) -> Result<LeafId, GaveUp> {
        let ((place, root), model) = (self.known.invariants[invariant], &self.dictionary.model);
        self.judge(state, root, &|view| {
            let invariant = model.invariant(place);
            (invariant.property, invariant.judge(view).is_ok())
        })
    }

    #[inline]
    pub fn note_use(&mut self, leaf: LeafId) {
        if !self.known.trees.leaf(leaf).familiar {
            self.novelties.push(leaf);
        }
    }

    /// The first property that `state` breaks by being one in which no actor can step.
    pub fn judge_final(&mut self, state: &[u64]) -> Result<Option<Property>, GaveUp> {
        let is_deadlock = self.dictionary.model.is_deadlock(|actor| self.has_ended(state, actor));
        let mut broken = is_deadlock.then_some(Property::DEADLOCK);
        for obligation in 0..self.known.obligations.len() {
            broken = broken.or(self.pending(state, obligation)?);
        }
        Ok(broken)
    }

    /// The property of that obligation, if it is pending in `state`.
    pub fn pending(
        &mut self,
        state: &[u64],
        obligation: usize,
    ) -> Result<Option<Property>, GaveUp> {
        let (place, root) = self.known.obligations[obligation];
        let claim = &self.dictionary.model.parts.leads_tos[place];
        let leaf = self.judge(state, root, &|view| {
            (claim.property, (claim.obligation)(view) == Obligation::Met)
        })?;
        Ok((self.known.trees.leaf(leaf).end != End::Blocked).then_some(claim.property))
    }

    #[inline]
    fn judge(&mut self, state: &[u64], root: Root, claim: Claim<'_>) -> Result<LeafId, GaveUp> {
        while self.known.trees.look_up(root, self.layout, state, &mut self.leaves).is_err() {
            self.learn_property(state, root, claim)?;
        }
        Ok(self.leaves.pop().expect("a property makes no choice, so it has one leaf"))
    }

    #[cold]
    fn learn_property(
        &mut self,
        state: &[u64],
        root: Root,
        claim: Claim<'_>,
    ) -> Result<(), GaveUp> {
        let ((property, holds), reads) = self.learner.inspect(self.layout, state, claim)?;
        let end = if holds { End::Blocked } else { End::Failed(property) };
        let lesson = Lesson { reads, end, ..Lesson::default() };
        self.known.trees.graft(root, self.layout, state, &lesson).map_err(|_| self.impure(property))
    }

    pub fn impure(&self, property: Property) -> GaveUp {
        let name = self.dictionary.model.property_name(property);
        GaveUp::ModelFault(format!(
            "{name} depends on something other than the cells: hidden state"
        ))
    }

    /// Adds what the model's observer says of `state` to the findings.
    pub fn observe(&mut self, state: &[u64]) -> Result<(), GaveUp> {
        let outcome = self.outcome(state)?;
        self.known.findings.outcomes.extend(outcome);
        Ok(())
    }

    /// What the model's observer, if it has one, says of `state`.
    pub fn outcome(&mut self, state: &[u64]) -> Result<Option<String>, GaveUp> {
        let model = &self.dictionary.model;
        let Some(observer) = &model.parts.observer else {
            return Ok(None);
        };
        let (outcome, _) =
            model.names.in_scope(|| self.learner.inspect(self.layout, state, observer))?;
        Ok(Some(outcome))
    }

    /// The trees are only a cache, so when they outgrow `bytes` they start again.
    pub fn trim(&mut self, bytes: u64) {
        if self.known.trees.bytes() > bytes {
            let findings = std::mem::take(&mut self.known.findings);
            *self.known = Knowledge { findings, ..Knowledge::new(self.dictionary) };
        }
    }
}

impl Drop for Tables<'_> {
    fn drop(&mut self) {
        self.known.findings.merge(self.learner.take_findings());
    }
}
