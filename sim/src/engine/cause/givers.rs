//! Who could have let a stuck thread go on: whoever does so in executions that begin like this one.

use rustc_hash::FxHashSet;

use super::bench::Bench;
use super::{Deed, Failure, Plight, Stuck, Turn};
use crate::engine::budget::Meter;
use crate::engine::{Attempt, Choices, Dice, Event};
use crate::step::Pending;
use crate::values::AnyValue;
use crate::{ActorId, CellId};

/// The effort, in steps.
const WORK_MAX: usize = 200_000;
/// So many executions branch off at each place. The nearer to the end, the more alike they are.
const RUNS: usize = 8;
/// How much longer than the failure they may be.
const EXTRA_STEPS: usize = 200;
/// A story has no room for more.
const WAITERS_MAX: usize = 12;
const GIVERS_MAX: usize = 3;

/// One stuck actor, and what has been seen to help it.
struct Quest<'a> {
    stuck: &'a mut Stuck,
    pending: Option<Pending>,
    /// The cells that it watches, with what they hold in the hang.
    watched: Vec<(CellId, AnyValue)>,
    /// Steps that would have helped, had it been waiting just then.
    likely: Vec<Deed>,
}

pub fn find(
    failure: &Failure<'_>,
    turn: &Turn,
    stuck: &mut [Stuck],
    bench: &mut Bench,
    meter: &Meter<'_>,
) {
    let mut helpless = Vec::from_iter(stuck.iter_mut().filter(|it| it.needs_a_giver()));
    helpless.sort_by_key(|it| it.is_idle());
    helpless.truncate(WAITERS_MAX);
    if helpless.is_empty() {
        return;
    }
    let at_the_end = |bench: &mut Bench| {
        failure.takes.iter().for_each(|take| _ = bench.follow(&take.decision));
        Some(helpless.into_iter().map(|stuck| Quest::new(stuck, bench)).collect())
    };
    let mut quests: Vec<Quest<'_>> = bench.attempt(at_the_end).unwrap_or_default();
    let (last, work_max) = (turn.point().map_or(0, |point| point.step), bench.work + WORK_MAX);
    bench.machine().load_dice(Dice::new(0));
    for branch in [last, last * 3 / 4, last / 2, 0] {
        let mut open = Vec::from_iter(quests.iter_mut().filter(|it| it.stuck.givers.is_empty()));
        for _ in 0..RUNS {
            if !open.is_empty() && bench.work < work_max && meter.check().is_ok() {
                bench.attempt(|bench| wander(failure, branch, &mut open, work_max, bench));
            }
        }
    }
    bench.machine().stage.borrow_mut().tx.chooser.dice = None;
    for quest in quests.into_iter().filter(|quest| quest.stuck.givers.is_empty()) {
        quest.stuck.givers = quest.likely;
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
    fn new(stuck: &'a mut Stuck, bench: &mut Bench) -> Self {
        let machine = bench.machine();
        let (model, names) = (machine.model(), FxHashSet::from_iter(&stuck.watches));
        let cells = model.cells().filter(|&cell| names.contains(&model.cell_name(cell)));
        let watched = cells.map(|cell| (cell, machine.tx().get_any(cell))).collect();
        Self { pending: machine.pending(stuck.waiter.actor), stuck, watched, likely: Vec::new() }
    }

    fn actor(&self) -> ActorId {
        self.stuck.waiter.actor
    }

    /// Whether it is blocked where it is in the hang.
    fn is_waiting(&self, bench: &mut Bench) -> bool {
        bench.machine().pending(self.actor()) == self.pending && bench.is_blocked(self.actor())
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
        let (is_likely, is_certain) = match &self.stuck.plight {
            Plight::Asleep(sleep) => {
                let mut wake_ups = events.iter().filter_map(|event| match event {
                    Event::Notifies { on, woken } if *on == sleep.on => Some(woken),
                    _ => None,
                });
                (wake_ups.clone().next().is_some(), wake_ups.any(|it| it.contains(&self.actor())))
            }
            _ => {
                let changes = |(cell, value): &(CellId, AnyValue)| {
                    writes.contains(cell) && bench.machine().tx().get_any(*cell) != *value
                };
                (self.watched.iter().any(changes), waited && !bench.is_blocked(self.actor()))
            }
        };
        let is_other = deed.actor != self.actor();
        let givers = if is_certain { &mut self.stuck.givers } else { &mut self.likely };
        let is_new = givers.len() < GIVERS_MAX && givers.iter().all(|it| it.actor != deed.actor);
        if (is_likely || is_certain) && is_other && is_new {
            givers.push(Deed { notes: Vec::new(), ..deed.clone() });
        }
    }
}
