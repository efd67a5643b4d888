//! Stepping the checker's tables, which is several times as fast as polling futures once they
//! know the model.
//!
//! The tables only stand in for the model's code, step for step and die for die. A run that they
//! cannot finish, or that does not pass, is left to that code.

use super::execution::{Execution, Halt, Plan, Stepper, Turn};
use crate::engine::budget::Meter;
use crate::engine::findings::Tally;
use crate::engine::tables::dictionary::{Code, Dictionary};
use crate::engine::tables::layout::{Layout, roomy_word};
use crate::engine::tables::learner::{End, Learner};
use crate::engine::tables::trees::{CellMask, LeafId, Root, mask_of};
use crate::engine::tables::{Knowledge, Tables};
use crate::engine::{Dice, GaveUp, Machine};
use crate::step::Chooser;
use crate::{ActorId, CellId, Id, Model};

/// Tables that outgrow this are not going to know the model.
const MOST_BYTES: u64 = 64 << 20;

/// What one simulator has learned.
pub(super) struct Learned {
    dictionary: Dictionary,
    layout: Layout,
    known: Knowledge,
    initial: Vec<u64>,
    /// Where the last run got to.
    state: Vec<u64>,
    chooser: Chooser,
    /// What the last run reached.
    pub tally: Tally,
}

impl Learned {
    pub fn new(model: &Model) -> Result<Self, GaveUp> {
        let dictionary = Dictionary::new(model);
        let layout = Layout::roomy(&dictionary);
        let initial = layout.state_of(Learner::initial(&dictionary)?);
        let mut known = Knowledge::new(&dictionary);
        known.trees.keeps_marks = true;
        Ok(Self {
            known,
            state: initial.clone(),
            chooser: Chooser::default(),
            tally: Tally::new(model),
            dictionary,
            layout,
            initial,
        })
    }

    /// How many branches the tables have.
    pub fn lessons(&self) -> u64 {
        self.known.trees.lessons()
    }

    pub fn is_full(&self) -> bool {
        is_full(&self.known, &self.dictionary)
    }

    /// Runs `plan`, unless the tables would have to grow past `most_lessons` for it.
    pub fn run(
        &mut self,
        execution: &mut Execution,
        plan: Plan,
        most_lessons: u64,
        meter: &Meter<'_>,
    ) -> Result<(), Halt> {
        self.state.clone_from(&self.initial);
        self.tally.clear();
        let mut walk = Walk {
            tables: Tables::new(&self.dictionary, &self.layout, &mut self.known),
            state: &mut self.state,
            cells: self.dictionary.model.cells().len(),
            chooser: &mut self.chooser,
            tally: &mut self.tally,
            most_lessons,
            watched: Vec::new(),
            last: None,
        };
        execution.run(&mut walk, plan, meter)
    }

    /// Whether the last run reached what that of `machine` did, and left every cell alike.
    pub fn ended_like(&self, machine: &Machine) -> bool {
        self.tally == machine.tally
            && machine.model().cells().all(|cell| {
                let code = self.layout.get(&self.state, cell.index());
                *self.dictionary.value(cell, code) == machine.tx().get_any(cell)
            })
    }
}

fn is_full(known: &Knowledge, dictionary: &Dictionary) -> bool {
    known.trees.bytes() + dictionary.bytes() > MOST_BYTES
}

/// One run over the tables.
struct Walk<'a> {
    tables: Tables<'a>,
    state: &'a mut [u64],
    /// How many of a state's slots are cells. The actors' local states follow.
    cells: usize,
    chooser: &'a mut Chooser,
    tally: &'a mut Tally,
    most_lessons: u64,
    /// The cells that each invariant read when it was last judged.
    watched: Vec<CellMask>,
    /// The tree of the last step that was tried, and where that came out.
    last: Option<(Root, LeafId)>,
}

impl Walk<'_> {
    #[inline]
    fn local_word(&self, actor: ActorId) -> usize {
        roomy_word(self.cells + actor.index())
    }

    /// Goes through the step's choices as a machine does, until one way does not block.
    #[inline(always)]
    fn attempt(&mut self, actor: ActorId) -> Result<LeafId, Halt> {
        self.chooser.start(&[]);
        loop {
            let trees = &self.tables.known.trees;
            let root = self.tables.root(actor, self.state[self.local_word(actor)] as Code);
            self.last =
                root.and_then(|root| Some((root, trees.descend(root, self.state, self.chooser)?)));
            match self.last {
                None => self.learn(actor)?,
                Some((_, leaf))
                    if trees.leaf(leaf).end == End::Blocked && self.chooser.advance() => {}
                Some((_, leaf)) => return Ok(leaf),
            }
        }
    }

    #[cold]
    fn learn(&mut self, actor: ActorId) -> Result<(), Halt> {
        self.stay_within_lessons()?;
        let choices: Vec<u32> = self.chooser.made.iter().map(|choice| choice.taken).collect();
        self.tables.learn_way(self.state, actor, &choices, self.chooser.dice.clone())?;
        self.chooser.used = 0;
        Ok(())
    }

    fn stay_within_lessons(&self) -> Result<(), Halt> {
        let Tables { known, dictionary, .. } = &self.tables;
        let is_past = is_full(known, dictionary) || known.trees.lessons() > self.most_lessons;
        if is_past { Err(Halt::Unlearned) } else { Ok(()) }
    }

    #[inline(always)]
    fn take(&mut self, actor: ActorId, leaf: LeafId, local: Code) -> Result<Turn, Halt> {
        self.state[self.local_word(actor)] = local.into();
        let trees = &self.tables.known.trees;
        let (leaf, mut written) = (trees.leaf(leaf), 0);
        for (slot, code) in trees.writes(leaf) {
            self.state[roomy_word(slot)] = code.into();
            written |= mask_of(slot);
        }
        trees.marks(leaf).iter().for_each(|&mark| self.tally.mark(mark));
        let turn =
            if leaf.ends_actor { Turn::Ended } else { Turn::Stepped { retried: leaf.retries } };
        for invariant in 0..self.watched.len() {
            if written & self.watched[invariant] != 0 {
                self.watched[invariant] = self.judge(invariant)?;
            }
        }
        Ok(turn)
    }

    /// Answers the cells that the invariant read, if it holds.
    fn judge(&mut self, invariant: usize) -> Result<CellMask, Halt> {
        let lessons = self.tables.known.trees.lessons();
        let leaf = self.tables.judge_invariant(self.state, invariant)?;
        if self.tables.known.trees.lessons() > lessons {
            self.stay_within_lessons()?;
        }
        let leaf = self.tables.known.trees.leaf(leaf);
        match leaf.end {
            End::Failed(property) => Err(Halt::Broke(property)),
            _ => Ok(leaf.reads),
        }
    }
}

impl Stepper for Walk<'_> {
    fn restart(&mut self, dice: Dice) -> Result<(), Halt> {
        self.chooser.dice = Some(dice);
        let invariants = 0..self.tables.invariants();
        self.watched =
            invariants.map(|invariant| self.judge(invariant)).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn has_ended(&self, actor: ActorId) -> bool {
        self.tables.has_ended(self.state, actor)
    }

    #[inline(always)]
    fn step(&mut self, actor: ActorId) -> Result<Turn, Halt> {
        let leaf = self.attempt(actor)?;
        match self.tables.known.trees.leaf(leaf).end {
            End::Taken(local) => self.take(actor, leaf, local),
            End::Blocked => Ok(Turn::Blocked),
            End::Failed(_) | End::Exceeded(_) => Err(Halt::Unlearned),
        }
    }

    fn is_blocked(&mut self, actor: ActorId) -> Result<bool, Halt> {
        self.attempt(actor).map(|leaf| self.tables.known.trees.leaf(leaf).end == End::Blocked)
    }

    fn each_read(&self, mut each: impl FnMut(CellId)) {
        let (root, _) = self.last.expect("a step has blocked");
        self.tables.known.trees.each_read(root, self.tables.layout, self.state, &mut each);
    }

    #[inline]
    fn each_write(&self, mut each: impl FnMut(CellId)) {
        let (trees, (_, leaf)) = (&self.tables.known.trees, self.last.expect("a step was taken"));
        trees.writes(trees.leaf(leaf)).for_each(|(slot, _)| each(CellId::new(slot)));
    }

    fn finish(&mut self) -> Result<(), Halt> {
        if let Some(property) = self.tables.judge_final(self.state)? {
            return Err(Halt::Broke(property));
        }
        self.tally.rest.outcomes.extend(self.tables.outcome(self.state)?);
        Ok(())
    }
}
