//! The last step at which a failure could have been avoided, and what would have had to go first.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::bench::Bench;
use super::escape::{Escapes, State};
use super::{Deed, Failure, Turn, TurningPoint};
use crate::engine::account::Account;
use crate::engine::budget::Meter;
use crate::engine::hang::Region;
use crate::engine::tables::dictionary::Dictionary;
use crate::engine::tables::layout::Layout;
use crate::engine::tables::learner::Learner;
use crate::engine::tables::{Knowledge, Tables};
use crate::engine::{Decision, GaveUp, Schedule};
use crate::{ActorId, Model};

/// The states that are visited, times the cells and actors of each: about a second's work.
const WORK_MAX: usize = 10_000_000;
/// With room for fewer states than this, it is not worth starting.
const STATES_MIN: usize = 2_500;

/// So many steps of others are taken in at a glance.
const SHORT_DELAY: usize = 3;

/// How an execution could have gone from one of its steps on.
struct Detour {
    step: usize,
    way: WayOn,
    /// The failure is a loop that can be left.
    recurs: bool,
}

/// Steps that avoid the failure.
struct WayOn {
    decisions: Vec<Decision>,
    /// How many of them make the difference.
    decisive: usize,
}

/// The turn, and an execution that takes the other way there.
pub fn find(
    failure: &Failure<'_>,
    bench: &mut Bench,
    meter: &Meter<'_>,
) -> (Turn, Option<Schedule>) {
    let mut lost_by = None;
    let search = |escapes: &mut Escapes<'_, '_>, initial| {
        let states = states_along(failure, escapes, initial)?;
        last_detour(failure, escapes, &states, &mut lost_by)
    };
    let detour = match with_escapes(failure.model, meter, search) {
        Ok(Some(detour)) => detour,
        Ok(None) => return (Turn::Inevitable, None),
        Err(_) => return (Turn::Undecided { lost_by }, None),
    };
    let before = failure.takes[..detour.step].iter().map(|take| take.decision.clone());
    let decisions = Vec::from_iter(before.chain(detour.way.decisions));
    let told = &decisions[..detour.step + detour.way.decisive];
    let Some(instead) = bench.attempt(|bench| deeds(told, detour.step, bench)) else {
        return (Turn::Undecided { lost_by }, None);
    };
    let point = TurningPoint { step: detour.step, instead };
    let turn = if detour.recurs { Turn::EachRound(point) } else { Turn::Last(point) };
    (turn, Some(Schedule { decisions, loop_start: None }))
}

fn with_escapes<R>(
    model: &Model,
    meter: &Meter<'_>,
    work: impl FnOnce(&mut Escapes<'_, '_>, Vec<u64>) -> Result<R, GaveUp>,
) -> Result<R, GaveUp> {
    let most = WORK_MAX / (model.cells().len() + model.actors().len()).max(100);
    if most < STATES_MIN {
        return Err(GaveUp::States);
    }
    let dictionary = Dictionary::new(model, Account::new(meter))?;
    let (layout, mut knowledge) = (Layout::roomy(&dictionary), Knowledge::new(&dictionary));
    let initial = layout.state_of(Learner::initial(&dictionary)?);
    let mut tables = Tables::new(&dictionary, &layout, &mut knowledge);
    work(&mut Escapes::new(Region::new(&mut tables, most)), initial)
}

/// The state before each step.
fn states_along(
    failure: &Failure<'_>,
    escapes: &mut Escapes<'_, '_>,
    mut state: Vec<u64>,
) -> Result<Vec<State>, GaveUp> {
    let mut states = vec![escapes.region.number(&state)?.0];
    for take in &failure.takes[..failure.takes.len().saturating_sub(1)] {
        state = escapes.region.tables.follow(&state, &take.decision)?;
        states.push(escapes.region.number(&state)?.0);
    }
    Ok(states)
}

/// Works back from the end. What is lost after a step stays lost, so no state is searched twice.
fn last_detour(
    failure: &Failure<'_>,
    escapes: &mut Escapes<'_, '_>,
    states: &[State],
    lost_by: &mut Option<usize>,
) -> Result<Option<Detour>, GaveUp> {
    if let Some(detour) = way_out_of_loop(failure, escapes, states)? {
        return Ok(Some(detour));
    }
    for (step, take) in failure.takes.iter().enumerate().rev() {
        let actor = take.decision.actor;
        if let Some(any) = escapes.from(states[step], actor)? {
            // Any way shows that the step is the last. Another may tell it better.
            let plainest = plainest_detour(escapes, states[step], &take.decision);
            let way = plainest.ok().flatten().unwrap_or_else(|| WayOn::delaying(actor, any));
            return Ok(Some(Detour { step, way, recurs: false }));
        }
        *lost_by = step.checked_sub(1);
    }
    Ok(None)
}

impl WayOn {
    /// What makes the difference is all that happens before `actor` steps after all.
    fn delaying(actor: ActorId, decisions: Vec<Decision>) -> Self {
        let delay = decisions.iter().take_while(|decision| decision.actor != actor).count();
        Self { decisive: delay.max(1).min(decisions.len()), decisions }
    }
}

/// The way on that best shows what went wrong with `taken`: a few steps of others before it, or else
/// another way through it, or else many.
fn plainest_detour(
    escapes: &mut Escapes<'_, '_>,
    start: State,
    taken: &Decision,
) -> Result<Option<WayOn>, GaveUp> {
    let is_taken = |decision: &Decision| decision == taken;
    match shortest_delay(escapes, start, taken.actor, SHORT_DELAY, is_taken)? {
        None => shortest_delay(escapes, start, taken.actor, usize::MAX, |_| true),
        short => Ok(short),
    }
}

/// A way on that breaks nothing, with the fewest steps of others before `actor` takes a way that
/// `suits`, or before the end.
fn shortest_delay(
    escapes: &mut Escapes<'_, '_>,
    start: State,
    actor: ActorId,
    longest: usize,
    suits: impl Fn(&Decision) -> bool,
) -> Result<Option<WayOn>, GaveUp> {
    let mut frontier = Frontier::default();
    frontier.add(start, Vec::new(), ());
    while let Some((state, way, ())) = frontier.open.pop_front() {
        let moves = escapes.moves(state)?;
        if moves.is_empty() && escapes.from(state, actor)?.is_some() {
            return Ok(Some(WayOn::delaying(actor, way)));
        }
        for step in moves {
            let (Some(next), decision) = (step.next, escapes.decision(&step)) else { continue };
            if step.actor != actor && way.len() < longest {
                frontier.add(next, [&way[..], &[decision]].concat(), ());
            } else if step.actor == actor
                && suits(&decision)
                && let Some(rest) = escapes.from(next, actor)?
            {
                return Ok(Some(WayOn::delaying(actor, [way, vec![decision], rest].concat())));
            }
        }
    }
    Ok(None)
}

/// The shortest way from anywhere in the loop to a state in which its obligation is met.
fn way_out_of_loop(
    failure: &Failure<'_>,
    escapes: &mut Escapes<'_, '_>,
    states: &[State],
) -> Result<Option<Detour>, GaveUp> {
    let mut owed = failure.model.leads_tos();
    let Some(obligation) = owed.position(|it| it.failure == failure.violation.message) else {
        return Ok(None);
    };
    let mut frontier = Frontier::default();
    for (step, &state) in states.iter().enumerate().skip(failure.loop_start()) {
        frontier.add(state, Vec::new(), step);
    }
    while let Some((state, way, step)) = frontier.open.pop_front() {
        let codes = escapes.region.state(state);
        if escapes.region.tables.pending(&codes, obligation)?.is_none() {
            let way = WayOn::delaying(failure.takes[step].decision.actor, way);
            return Ok(Some(Detour { step, way, recurs: true }));
        }
        for next in escapes.moves(state)? {
            if let Some(state) = next.next {
                frontier.add(state, [&way[..], &[escapes.decision(&next)]].concat(), step);
            }
        }
    }
    Ok(None)
}

/// For a breadth-first search: the states to expand, each with the way there and its origin.
#[derive(Default)]
struct Frontier<O> {
    open: VecDeque<(State, Vec<Decision>, O)>,
    seen: FxHashSet<State>,
}

impl<O> Frontier<O> {
    fn add(&mut self, state: State, way: Vec<Decision>, origin: O) {
        if self.seen.insert(state) {
            self.open.push_back((state, way, origin));
        }
    }
}

/// The words of `decisions` from `first` on.
fn deeds(decisions: &[Decision], first: usize, bench: &mut Bench) -> Option<Vec<Deed>> {
    decisions[..first].iter().for_each(|decision| _ = bench.follow(decision));
    let deed = |decision: &Decision| {
        let pending = bench.machine().pending(decision.actor)?;
        bench.follow(decision);
        Some(bench.deed(&pending).0)
    };
    decisions[first..].iter().map(deed).collect()
}
