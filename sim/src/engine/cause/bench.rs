//! A machine for many short experiments on one model, however large that is.

use std::collections::BTreeSet;
use std::mem::take;

use rustc_hash::FxHashSet;

use super::Deed;
use crate::engine::fault::contain;
use crate::engine::{Attempt, Choices, Decision, Event, Machine, Referee};
use crate::step::{History, Pending, Pick};
use crate::values::{AnyValue, Label};
use crate::{ActorId, CellId, Id, Model};

/// How many other ways through a step are tried, where its old choices no longer give its words.
const OTHER_WAYS_MAX: usize = 16;
/// So many reads or events take as long as a step.
const DETAILS_PER_STEP: usize = 16;

/// A step that was taken, with what it takes to know it again in another execution.
pub struct Take {
    pub decision: Decision,
    pub pending: Pending,
    /// In ascending order.
    pub writes: Vec<CellId>,
    /// Who finished a round of `forever` in it.
    pub rounds: Vec<Label>,
    headline: Option<String>,
    answer: Option<AnyValue>,
    picks: Vec<Pick>,
}

pub struct Bench {
    referee: Referee,
    initial: Vec<AnyValue>,
    written: FxHashSet<CellId>,
    moved: FxHashSet<ActorId>,
    /// The steps since the initial state.
    pub taken: Vec<Decision>,
    /// The effort so far, in steps.
    pub work: usize,
}

impl Bench {
    /// `None` if the initial state breaks a property already.
    pub fn new(model: &Model) -> Option<Self> {
        let mut referee = Referee::new(Machine::new(model));
        referee.machine.narrate();
        let initial = model.cells().map(|cell| referee.machine.tx().get_any(cell)).collect();
        let (written, moved, taken) = Default::default();
        referee.start().is_none().then_some(Self {
            referee,
            initial,
            written,
            moved,
            taken,
            work: 0,
        })
    }

    pub fn machine(&mut self) -> &mut Machine {
        &mut self.referee.machine
    }

    /// Runs `experiment` from the initial state. An order that no engine has tried may make a faulty
    /// model panic, which only ends the experiment.
    pub fn attempt<R>(&mut self, experiment: impl FnOnce(&mut Self) -> Option<R>) -> Option<R> {
        self.rewind();
        let model = self.referee.machine.model().clone();
        contain(|| experiment(self)).unwrap_or_else(|_| {
            let work = self.work + model.cells().len();
            *self = Self { work, ..Self::new(&model)? };
            None
        })
    }

    /// Undoes only what was done, since a restart costs as much as the model is large.
    fn rewind(&mut self) {
        let machine = &mut self.referee.machine;
        take(&mut self.moved).into_iter().for_each(|it| machine.start(it, History::default()));
        let tx = &mut machine.stage.borrow_mut().tx;
        for cell in take(&mut self.written) {
            tx.view.overwrite(cell, &self.initial[cell.index()]);
        }
        tx.diary.clear();
        self.taken.clear();
    }

    /// Follows `decisions`, and tells whether the last breaks a property.
    pub fn record(&mut self, decisions: &[Decision]) -> Option<(Vec<Take>, bool)> {
        let (mut takes, mut is_broken) = (Vec::new(), false);
        for decision in decisions {
            let pending = self.machine().pending(decision.actor)?;
            is_broken = self.follow(decision) != Attempt::Taken;
            let tx = &mut self.machine().stage.borrow_mut().tx;
            let narration = take(tx.narration.as_mut()?);
            takes.push(Take {
                decision: decision.clone(),
                pending,
                writes: BTreeSet::from_iter(tx.writes.iter().copied()).into_iter().collect(),
                rounds: tx.headway.rounds.clone(),
                headline: narration.headline,
                answer: narration.answer,
                picks: narration.picks,
            });
        }
        Some((takes, is_broken))
    }

    pub fn follow(&mut self, decision: &Decision) -> Attempt {
        self.step(decision.actor, Choices::Exactly(&decision.choices))
    }

    pub fn step(&mut self, actor: ActorId, choices: Choices<'_>) -> Attempt {
        self.moved.insert(actor);
        let attempt = self.referee.step(actor, choices);
        self.count_work();
        let machine = &self.referee.machine;
        self.written.extend(machine.writes().iter());
        if matches!(attempt, Attempt::Taken | Attempt::Failed(_)) {
            self.taken.push(machine.decision());
        }
        attempt
    }

    /// Takes a step that has the words and the answer of `take` and writes no other cells, if its
    /// actor has one.
    pub fn retake(&mut self, take: &Take) -> Option<Attempt> {
        let actor = take.decision.actor;
        if self.machine().pending(actor) != Some(take.pending) {
            self.work += 1;
            return None;
        }
        let same = self.translate(take)?;
        let choices = match self.is_alike(take, Choices::Exactly(&same)) {
            true => same,
            false if same.is_empty() && self.machine().choices().is_empty() => return None,
            false => self.other_way(take)?,
        };
        Some(self.step(actor, Choices::Exactly(&choices)))
    }

    /// The choices of `take`, with each member of a set at the rank that it has now.
    fn translate(&self, take: &Take) -> Option<Vec<u32>> {
        let mut choices = take.decision.choices.clone();
        for pick in take.picks.iter().rev() {
            let set = self.referee.machine.tx().get_any(pick.set);
            choices.splice(pick.choices.clone(), (pick.choice_in)(&set, pick.member)?);
        }
        Some(choices)
    }

    fn other_way(&mut self, take: &Take) -> Option<Vec<u32>> {
        let mut start = Vec::new();
        for _ in 0..OTHER_WAYS_MAX {
            let is_alike = self.is_alike(take, Choices::StartingWith(&start));
            let machine = self.machine();
            start = machine.decision().choices;
            if is_alike {
                return Some(start);
            }
            let last = machine.choices().iter().rposition(|it| it.taken + 1 < it.arity)?;
            start.truncate(last + 1);
            start[last] += 1;
        }
        None
    }

    fn is_alike(&mut self, take: &Take, choices: Choices<'_>) -> bool {
        let attempt = self.machine().probe(take.decision.actor, choices);
        self.count_work();
        let tx = self.referee.machine.tx();
        // Otherwise a later step with the same words could stand in for the one that did the harm.
        let is_its_own =
            |cell: &CellId| take.writes.binary_search(cell).is_ok() || tx.model.is_of_memory(*cell);
        matches!(attempt, Attempt::Taken | Attempt::Failed(_))
            && tx
                .narration
                .as_ref()
                .is_some_and(|it| it.headline == take.headline && it.answer == take.answer)
            && tx.writes.iter().all(is_its_own)
    }

    pub fn is_blocked(&mut self, actor: ActorId) -> bool {
        self.work += 1;
        self.machine().probe(actor, Choices::Forced) == Attempt::Blocked
    }

    /// The step just taken, at which its actor stood `pending`, and its events.
    pub fn deed(&mut self, pending: &Pending) -> (Deed, Vec<Event>) {
        let tx = &mut self.referee.machine.stage.borrow_mut().tx;
        let narration = tx.narration.as_mut().map(take).unwrap_or_default();
        let deed = Deed {
            actor: tx.actor,
            text: narration.headline.unwrap_or_else(|| pending.words(&tx.model)),
            notes: narration.notes.into_iter().map(|(_, text)| text).collect(),
            source: pending.site.into(),
        };
        (deed, narration.events)
    }

    fn count_work(&mut self) {
        let tx = self.referee.machine.tx();
        let said = tx.narration.as_ref().map_or(0, |it| it.notes.len() + it.events.len());
        self.work += 1 + (tx.reads.borrow().len() + said) / DETAILS_PER_STEP;
    }
}
