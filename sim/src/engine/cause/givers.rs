//! Who could have let a stuck thread go on: whoever does so in executions that begin like this one.

use super::bench::Bench;
use super::{Deed, Failure, Plight, Stranded, Stuck, Turn, WAITERS_MAX};
use crate::engine::budget::Meter;
use crate::engine::{Attempt, Choices, Dice, Event, Machine};
use crate::step::Pending;
use crate::values::AnyValue;
use crate::{ActorId, CellId};

/// The effort, in steps.
const WORK_MAX: usize = 200_000;
/// So many executions branch off at each place. The nearer to the end, the more alike they are.
const RUNS: usize = 8;
/// How much longer than the failure they may be.
const EXTRA_STEPS: usize = 200;
const GIVERS_MAX: usize = 3;
/// Where a thread watches more cells, a change to one of them says little.
const TELLING_WATCHES_MAX: usize = 2;

/// One thread that waits, and what has been seen to help it.
struct Quest<'a> {
    /// The actor and the step that it stands at, unless it is a carried thread.
    waiter: Option<(ActorId, Pending)>,
    /// The monitor, if it is asleep.
    sleeps_on: Option<&'a str>,
    /// The cells that it watches, with what they hold in the hang.
    watched: Vec<(CellId, AnyValue)>,
    givers: &'a mut Vec<Deed>,
    /// Steps that would have helped, had it been waiting just then.
    likely: Vec<Deed>,
}

pub fn find(
    failure: &Failure<'_>,
    turn: &Turn,
    stuck: &mut [Stuck],
    stranded: &mut [Stranded],
    bench: &mut Bench,
    meter: &Meter<'_>,
) {
    let mut actors = Vec::from_iter(stuck.iter_mut().filter(|it| it.needs_a_giver()));
    actors.sort_by_key(|it| it.is_idle());
    let carried = Vec::from_iter(stranded.iter_mut().filter(|it| it.watches.is_some()));
    if actors.is_empty() && carried.is_empty() {
        return;
    }
    let at_the_end = |bench: &mut Bench| {
        failure.takes.iter().for_each(|take| _ = bench.follow(&take.decision));
        let machine = &*bench.machine();
        let actors = actors.into_iter().take(WAITERS_MAX).map(|it| Quest::of_actor(it, machine));
        let carried = carried.into_iter().take(WAITERS_MAX);
        let carried = carried.map(|it| Quest::new(it.watches.as_slice(), &mut it.givers, machine));
        Some(actors.chain(carried).collect())
    };
    let mut quests: Vec<Quest<'_>> = bench.attempt(at_the_end).unwrap_or_default();
    let (last, work_max) = (turn.point().map_or(0, |point| point.step), bench.work + WORK_MAX);
    bench.machine().load_dice(Dice::new(0));
    for branch in [last, last * 3 / 4, last / 2, 0] {
        let mut open = Vec::from_iter(quests.iter_mut().filter(|it| it.givers.is_empty()));
        for _ in 0..RUNS {
            if !open.is_empty() && bench.work < work_max && meter.check().is_ok() {
                bench.attempt(|bench| wander(failure, branch, &mut open, work_max, bench));
            }
        }
    }
    bench.machine().stage.borrow_mut().tx.chooser.dice = None;
    for quest in quests.into_iter().filter(|quest| quest.givers.is_empty()) {
        *quest.givers = quest.likely;
    }
}

/// Follows the failure up to step `branch`, and goes on at random.
fn wander(
    failure: &Failure<'_>,
    branch: usize,
    quests: &mut [&mut Quest<'_>],
    work_max: usize,
    bench: &mut Bench,
) -> Option<()> {
    failure.takes[..branch].iter().for_each(|take| _ = bench.follow(&take.decision));
    let mut ready = Vec::from_iter(failure.model.actors());
    let mut blocked = Vec::new();
    while !ready.is_empty() && bench.taken.len() < failure.takes.len() + EXTRA_STEPS {
        let actor = ready.swap_remove(bench.machine().roll(ready.len()));
        let Some(pending) = bench.machine().pending(actor) else { continue };
        let waited = Vec::from_iter(quests.iter().map(|quest| quest.is_waiting(bench)));
        match bench.step(actor, Choices::Forced) {
            Attempt::Taken if bench.work < work_max => {
                ready.extend(blocked.drain(..).chain([actor]))
            }
            Attempt::Blocked => {
                blocked.push(actor);
                continue;
            }
            _ => return None,
        }
        let writes = bench.machine().writes().to_vec();
        let (deed, events) = bench.deed(&pending);
        for (quest, waited) in quests.iter_mut().zip(waited) {
            quest.consider(&deed, &events, &writes, waited, bench);
        }
    }
    Some(())
}

impl<'a> Quest<'a> {
    fn new(watches: &[String], givers: &'a mut Vec<Deed>, machine: &Machine) -> Self {
        let model = machine.model();
        let is_telling = watches.len() <= TELLING_WATCHES_MAX;
        let cells =
            model.cells().filter(|&it| is_telling && watches.contains(&model.cell_name(it)));
        let watched = cells.map(|cell| (cell, machine.tx().get_any(cell))).collect();
        Self { waiter: None, sleeps_on: None, watched, givers, likely: Vec::new() }
    }

    fn of_actor(stuck: &'a mut Stuck, machine: &Machine) -> Self {
        let actor = stuck.waiter.actor;
        let sleeps_on = match &stuck.plight {
            Plight::Asleep(sleep) => Some(sleep.on.as_str()),
            _ => None,
        };
        let waiter = machine.pending(actor).map(|pending| (actor, pending));
        Self { waiter, sleeps_on, ..Self::new(&stuck.watches, &mut stuck.givers, machine) }
    }

    /// Whether it is blocked where it is in the hang.
    fn is_waiting(&self, bench: &mut Bench) -> bool {
        self.waiter.is_some_and(|(actor, pending)| {
            bench.machine().pending(actor) == Some(pending) && bench.is_blocked(actor)
        })
    }

    /// Notes the step just taken, if it helps.
    fn consider(
        &mut self,
        deed: &Deed,
        events: &[Event],
        writes: &[CellId],
        waited: bool,
        bench: &mut Bench,
    ) {
        let actor = self.waiter.map(|(actor, _)| actor);
        let (is_likely, is_certain) = match self.sleeps_on.zip(actor) {
            Some((monitor, actor)) => {
                let mut wake_ups = events.iter().filter_map(|event| match event {
                    Event::Notifies { on, woken } if on == monitor => Some(woken),
                    _ => None,
                });
                (wake_ups.clone().next().is_some(), wake_ups.any(|it| it.contains(&actor)))
            }
            None => {
                let changes = |(cell, value): &(CellId, AnyValue)| {
                    writes.contains(cell) && bench.machine().tx().get_any(*cell) != *value
                };
                (self.watched.iter().any(changes), waited && !self.is_waiting(bench))
            }
        };
        let is_other = Some(deed.actor) != actor;
        let givers = if is_certain { &mut *self.givers } else { &mut self.likely };
        let is_new = givers.len() < GIVERS_MAX && givers.iter().all(|it| it.actor != deed.actor);
        if (is_likely || is_certain) && is_other && is_new {
            givers.push(Deed { notes: Vec::new(), ..deed.clone() });
        }
    }
}
