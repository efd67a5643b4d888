//! Keeping old stores only for the actors that come to look at them.
//!
//! A coarse step writes many cells, and few of them are ever read without a fence. Their old values
//! would tell apart all the orders in which they were written. So an exhaustive search first
//! assumes that nobody is interested, notes each access that proves it wrong, and starts again with
//! those. Once a search has met no new one, nothing that it dropped could have been loaded.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::engine::{
    Choices, Counterexample, Ending, GaveUp, Machine, Report, Schedule, Verdict, contain, replay,
};
use crate::step::Order;
use crate::values::Label;
use crate::{ActorId, CellId, Id, Member, Model};

/// How an actor accesses a cell.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Interest {
    None,
    /// Only in steps that are full fences.
    Fenced,
    Unfenced,
}

const INTERESTS: [Interest; 3] = [Interest::None, Interest::Fenced, Interest::Unfenced];

/// The [`Interest`] of each actor in each cell.
pub(crate) struct Audience {
    actors: usize,
    assumed: Vec<Interest>,
    /// Only ever written during a search, so it is no hidden state.
    met: Vec<AtomicU8>,
    /// For each cell, whether anyone is assumed to access it without a fence.
    is_tracked: Vec<bool>,
}

impl Audience {
    fn new(actors: usize, assumed: Vec<Interest>) -> Self {
        let met = assumed.iter().map(|&interest| AtomicU8::new(interest as u8)).collect();
        let is_tracked =
            assumed.chunks(actors).map(|it| it.contains(&Interest::Unfenced)).collect();
        Self { actors, assumed, met, is_tracked }
    }

    pub(super) fn interest(&self, actor: ActorId, cell: CellId) -> Interest {
        self.assumed[cell.index() * self.actors + actor.index()]
    }

    /// Notes an access, and tells whether the cell's old stores are kept at all.
    pub(super) fn admits(&self, actor: ActorId, cell: CellId, order: Order) -> bool {
        let interest = if order == Order::Full { Interest::Fenced } else { Interest::Unfenced };
        if interest > self.interest(actor, cell) {
            let met = &self.met[cell.index() * self.actors + actor.index()];
            met.fetch_max(interest as u8, Ordering::Relaxed);
        }
        self.is_tracked[cell.index()]
    }

    /// What the next search must assume, unless the last one was right.
    fn widened(&self, model: &Model) -> Option<Self> {
        let met = self.met.iter().map(|it| INTERESTS[usize::from(it.load(Ordering::Relaxed))]);
        let mut met = Vec::from_iter(met);
        while self.spread(model, &mut met) {}
        let wider = Self::new(self.actors, met);
        let differs =
            |at: usize| wider.is_tracked[at / self.actors] && wider.assumed[at] != self.assumed[at];
        (0..self.assumed.len()).any(differs).then_some(wider)
    }

    /// A search visits one arrangement of symmetric threads, so each is given the interests of the
    /// next. Tells whether that added any.
    fn spread(&self, model: &Model, interests: &mut [Interest]) -> bool {
        let mut has_grown = false;
        for pair in model.parts.symmetries.iter().flat_map(|set| set.windows(2)) {
            let cells = Vec::from_iter(model.cells().map(|cell| exchanged(pair, cell)));
            let actors = Vec::from_iter(model.actors().map(|actor| exchanged(pair, actor)));
            for at in 0..interests.len() {
                let image = cells[at / self.actors] * self.actors + actors[at % self.actors];
                has_grown |= interests[image] < interests[at];
                interests[image] = interests[image].max(interests[at]);
            }
        }
        has_grown
    }
}

/// The index of `id` once the two members have changed places.
fn exchanged(pair: &[Member], id: impl Id) -> usize {
    let mut places = pair[0].0.iter().zip(&pair[1].0).flat_map(|(a, b)| [(a, b), (b, a)]);
    places.find(|(own, _)| **own == Label::of(id)).map_or(id.index(), |(_, it)| it.index as usize)
}

/// What an exhaustive `search` says of `model`, at less cost if its memory is relaxed.
pub(crate) fn narrowing(model: &Model, mut search: impl FnMut(&Model) -> Report) -> Report {
    let actors = model.actors().len();
    if model.parts.relaxed.is_none() || actors == 0 {
        return search(model);
    }
    let mut audience = Audience::new(actors, vec![Interest::None; actors * model.cells().len()]);
    loop {
        let assumed = Arc::new(audience);
        let mut report = search(&model.with_audience(Arc::clone(&assumed)));
        let is_confirmed = match &mut report.verdict {
            Verdict::Violation(found) => holds_in_full(model, found),
            Verdict::Incomplete(GaveUp::ModelFault(_) | GaveUp::Limit(_)) => false,
            Verdict::Incomplete(_) => return report,
            Verdict::Verified | Verdict::NoViolation => false,
        };
        match assumed.widened(model) {
            Some(wider) if !is_confirmed => audience = wider,
            Some(_) => {
                report.remarks.push("stale loads may allow a shorter counterexample".to_owned());
                return report;
            }
            None if is_confirmed || report.verdict.broken_property().is_none() => return report,
            None => return search(model),
        }
    }
}

/// Whether `found` replays with every old store kept, and if so makes it the schedule that does.
/// Those stores take a few rounds of a loop to repeat, which are added to its prefix.
fn holds_in_full(model: &Model, found: &mut Counterexample) -> bool {
    const MOST_ROUNDS: usize = 8;
    let mut schedule = found.schedule.clone();
    for _ in 0..MOST_ROUNDS {
        let Ok(full) = contain(|| with_all_choices(model, &schedule)) else {
            break;
        };
        if matches!(replay(model, &full).ending, Ending::Violation(it) if it.property == found.property)
        {
            found.schedule = full;
            return true;
        }
        let Some(start) = schedule.loop_start else {
            break;
        };
        schedule.loop_start = Some(schedule.decisions.len());
        schedule.decisions.extend_from_within(start..);
    }
    false
}

/// With every store kept, a step can have one more choice: whether to go on keeping them.
fn with_all_choices(model: &Model, schedule: &Schedule) -> Schedule {
    let mut machine = Machine::new(model);
    let decisions = schedule.decisions.iter().map(|decision| {
        machine.step(decision.actor, Choices::StartingWith(&decision.choices));
        machine.decision()
    });
    Schedule { decisions: decisions.collect(), loop_start: schedule.loop_start }
}
