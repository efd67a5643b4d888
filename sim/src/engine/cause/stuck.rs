//! Who is left at the end of a hang or in a loop, and what each waits or spins for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bench::Bench;
use super::{Failure, Plight, Sleep, Stranded, Stuck, WAITERS_MAX};
use crate::engine::replay::distinct;
use crate::engine::{Event, TraceStep, Waiter};
use crate::{ActorId, DEADLOCK};

/// `bench` stands at the end of the failure.
pub fn survey(failure: &Failure<'_>, bench: &mut Bench) -> Vec<Stuck> {
    let past = Past::of(failure);
    let threads = failure.model.actors().take(failure.model.parts.rules.threads);
    threads.filter_map(|actor| past.stuck(actor, bench)).collect()
}

/// The steps that a story of the hang refers to, which it must therefore show.
pub fn landmarks(
    failure: &Failure<'_>,
    stuck: &[Stuck],
    stranded: &[Stranded],
) -> impl Iterator<Item = usize> + use<> {
    let mut steps = Vec::new();
    if failure.is_endless {
        let past = Past::of(failure);
        let last_step = |actor| past.steps_of(actor).last().copied();
        let last_change = |cell: &String| past.last_changes.get(cell.as_str()).copied();
        if failure.violation.property != DEADLOCK {
            steps.extend(failure.violation.evidence.iter().map(last_change));
        }
        for it in stranded.iter().take(WAITERS_MAX) {
            steps.extend([it.last_step, it.watches.as_ref().and_then(last_change)]);
        }
        for it in stuck.iter().filter(|it| !it.is_idle()) {
            steps.extend([last_step(it.waiter.actor), it.held_since]);
            steps.extend(it.watches.iter().map(last_change));
            steps.extend(it.givers.iter().map(|giver| last_step(giver.actor)));
            if let Plight::Asleep(sleep) = &it.plight {
                steps.extend([sleep.too_early, sleep.passed_over]);
            }
        }
    }
    steps.into_iter().flatten()
}

impl Stuck {
    /// Whether it waits for something that no known holder has.
    pub fn needs_a_giver(&self) -> bool {
        let is_waiting = matches!(self.plight, Plight::Asleep(_)) || !self.watches.is_empty();
        is_waiting && self.waiter.holder.is_none()
    }

    /// Whether it is a carrier or a daemon that merely has nothing to do.
    pub fn is_idle(&self) -> bool {
        let is_unhindered = self.plight == Plight::Blocked && self.waiter.holder.is_none();
        self.plight == Plight::OutOfWork || (self.is_daemon && is_unhindered)
    }
}

/// The trace, indexed.
struct Past<'a> {
    failure: &'a Failure<'a>,
    own_steps: FxHashMap<ActorId, Vec<usize>>,
    last_changes: FxHashMap<&'a str, usize>,
    /// The steps that notify on each monitor.
    wake_ups: FxHashMap<&'a str, Vec<usize>>,
    /// The steps in which an actor took each level of a lock that it still holds.
    holds: FxHashMap<(ActorId, &'a str), Vec<usize>>,
    /// The cells of the memory model.
    internal: FxHashSet<&'a str>,
}

impl<'a> Past<'a> {
    fn of(failure: &'a Failure<'a>) -> Self {
        let (own_steps, last_changes, wake_ups, holds) = Default::default();
        let internal = failure.trace.internal.iter().map(String::as_str).collect();
        let mut past = Self { failure, own_steps, last_changes, wake_ups, holds, internal };
        failure.trace.steps.iter().enumerate().for_each(|(index, step)| past.add(index, step));
        past
    }

    fn add(&mut self, index: usize, step: &'a TraceStep) {
        self.own_steps.entry(step.actor).or_default().push(index);
        let changed = step.writes.iter().filter(|write| write.change.is_some());
        self.last_changes.extend(changed.map(|write| (write.cell.as_str(), index)));
        for event in &step.events {
            match event {
                Event::Notifies { on, .. } => self.wake_ups.entry(on).or_default().push(index),
                Event::Locks { lock } => {
                    self.holds.entry((step.actor, lock)).or_default().push(index)
                }
                Event::Unlocks { lock } => {
                    _ = self.holds.entry((step.actor, lock)).or_default().pop()
                }
                Event::Waits { .. } => {
                    step.writes
                        .iter()
                        .for_each(|it| _ = self.holds.remove(&(step.actor, &it.cell)));
                }
                _ => {}
            }
        }
    }

    fn steps_of(&self, actor: ActorId) -> &[usize] {
        self.own_steps.get(&actor).map_or(&[], Vec::as_slice)
    }

    fn stuck(&self, actor: ActorId, bench: &mut Bench) -> Option<Stuck> {
        let (model, pending) = (self.failure.model, bench.machine().pending(actor)?);
        let mut waiter = Waiter {
            actor,
            step: pending.words(model),
            reason: String::new(),
            holder: None,
            source: pending.site.into(),
        };
        let own = self.steps_of(actor);
        let round = &own[own.partition_point(|&step| step < self.failure.loop_start())..];
        let (plight, mut watches) =
            if round.is_empty() { self.wait(&mut waiter, bench) } else { self.spin(round) };
        watches.retain(|cell| !self.internal.contains(cell.as_str()));
        let held = |cell: &String| self.holds.get(&(waiter.holder?, cell))?.first().copied();
        let changed_by_holder = |cell: &String| {
            let step = *self.last_changes.get(cell.as_str())?;
            (Some(self.failure.trace.steps[step].actor) == waiter.holder).then_some(step)
        };
        let held_since = watches
            .iter()
            .find_map(held)
            .or_else(|| watches.iter().rev().find_map(changed_by_holder));
        let is_daemon = model.is_daemon(actor) || pending.as_daemon;
        Some(Stuck { waiter, plight, is_daemon, watches, held_since, givers: Vec::new() })
    }

    fn wait(&self, waiter: &mut Waiter, bench: &mut Bench) -> (Plight, Vec<String>) {
        let is_blocked = bench.is_blocked(waiter.actor);
        let wait = bench.machine().wait.filter(|_| is_blocked);
        // In a loop it may be blocked only now and then, which is enough to keep it out.
        waiter.reason = wait.map_or("its turn", |wait| wait.reason).to_owned();
        waiter.holder = wait.and_then(|wait| wait.holder);
        match self.sleep(waiter.actor).filter(|_| waiter.holder.is_none()) {
            Some((sleep, tested)) => (Plight::Asleep(sleep), tested),
            None if waiter.holder.is_none() && self.has_read_a_run_queue(bench) => {
                (Plight::OutOfWork, Vec::new())
            }
            None => {
                let reads = distinct(bench.machine().reads());
                (Plight::Blocked, reads.map(|cell| self.failure.model.cell_name(cell)).collect())
            }
        }
    }

    fn has_read_a_run_queue(&self, bench: &mut Bench) -> bool {
        let reads = bench.machine().reads();
        bench.machine().wait.is_some()
            && self.failure.model.parts.carried.iter().any(|it| reads.contains(&it.queue))
    }

    /// The wait that `actor` has just begun, and the cells that it tested before that.
    fn sleep(&self, actor: ActorId) -> Option<(Sleep, Vec<String>)> {
        let (steps, own) = (&self.failure.trace.steps, self.steps_of(actor));
        let since = *own.last()?;
        let on = steps[since].events.iter().find_map(|event| match event {
            Event::Waits { on } => Some(on),
            _ => None,
        })?;
        let (tested_at, tested) = self.last_test(own).unzip();
        let wake_ups = self.wake_ups.get(on.as_str()).map_or(&[][..], Vec::as_slice);
        let (before, after) = wake_ups.split_at(wake_ups.partition_point(|&step| step < since));
        let mut changes =
            tested.iter().flatten().filter_map(|it| self.last_changes.get(it.as_str()));
        let is_outdated = changes.any(|&step| Some(step) > tested_at);
        // A test that came after the wake-up, and still holds, has missed nothing.
        let is_missed =
            |&step: &usize| (Some(step) > tested_at || is_outdated) && !wakes(&steps[step], actor);
        let last_before = before.iter().copied().rfind(|&step| steps[step].actor != actor);
        let (too_early, passed_over) = (last_before.filter(is_missed), after.last().copied());
        Some((Sleep { on: on.clone(), since, too_early, passed_over }, tested.unwrap_or_default()))
    }

    /// The last of an actor's steps that tests something under the lock which its wait gives up.
    fn last_test(&self, own: &[usize]) -> Option<(usize, Vec<String>)> {
        let steps = &self.failure.trace.steps;
        let given_up = &steps[*own.last()?].writes;
        let takes_lock = |event: &Event| matches!(event, Event::Locks { lock } if given_up.iter().any(|it| it.cell == *lock));
        for &step in own.iter().rev() {
            let mut tested = self.only_read(&[&steps[step]], &[&steps[step]]);
            tested.retain(|cell| given_up.iter().all(|it| it.cell != *cell));
            if !tested.is_empty() {
                return Some((step, tested));
            }
            if steps[step].events.iter().any(takes_lock) {
                break;
            }
        }
        None
    }

    fn spin(&self, own_round: &[usize]) -> (Plight, Vec<String>) {
        if own_round.iter().any(|&step| !self.failure.takes[step].rounds.is_empty()) {
            return (Plight::GoesRound, Vec::new());
        }
        let steps = &self.failure.trace.steps;
        let own = Vec::from_iter(own_round.iter().map(|&step| &steps[step]));
        let round = Vec::from_iter(&steps[self.failure.loop_start()..]);
        // What decides a loop is usually read last.
        (Plight::Spins, self.only_read(&own, &round).into_iter().rev().collect())
    }

    /// The cells that `steps` read and that `writers` do not change.
    fn only_read(&self, steps: &[&'a TraceStep], writers: &[&'a TraceStep]) -> Vec<String> {
        let writes = writers.iter().flat_map(|step| &step.writes).filter(|it| it.change.is_some());
        let changed = FxHashSet::from_iter(writes.map(|write| write.cell.as_str()));
        let reads = distinct(steps.iter().flat_map(|step| &step.reads).collect());
        let is_test = |cell: &str| !changed.contains(cell) && !self.internal.contains(cell);
        reads.filter(|cell| is_test(cell)).cloned().collect()
    }
}

/// Whether `step` has a wake-up that reaches `actor`.
fn wakes(step: &TraceStep, actor: ActorId) -> bool {
    step.events
        .iter()
        .any(|it| matches!(it, Event::Notifies { woken, .. } if woken.contains(&actor)))
}
