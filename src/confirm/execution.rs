//! Running a model an operation at a time, and writing down the order.

use super::plan::{Action, END, MOUNT, Plan};
use std::collections::BTreeSet;
use vmrace_models::runtime::{Breakpoint, Milestone, Observation};
use vmrace_sim::engine::{Attempt, Choices, Decision, Dice, Event, Machine, contain};
use vmrace_sim::{ActorId, Model};

/// An operation that takes this many steps, and one more for each cell, is taken to spin.
const STEPS_IN_ACTION_MAX: usize = 200;

/// One execution. No property is checked, so it goes on past a failure, as a JVM would.
pub struct Execution {
    machine: Machine,
    pub decisions: Vec<Decision>,
    /// What has been emitted since this was last emptied.
    pub observations: Vec<Observation>,
    turns: Vec<Turn>,
    /// Those who have begun an operation, and have not ended it.
    busy: BTreeSet<ActorId>,
}

enum Turn {
    /// A virtual thread's operation may have made it leave its carrier.
    Done { action: Action, unmounts: bool },
    /// Which operation this is in shows only when that ends.
    Held { actor: ActorId, at: Breakpoint },
}

/// How far a step has brought its actor.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrival {
    Nowhere,
    Breakpoint(Breakpoint),
    End,
}

impl Execution {
    pub fn new(model: &Model) -> Self {
        let machine = Machine::new(&model.checking(|_| false));
        let (decisions, observations, turns, busy) = Default::default();
        Self { machine, decisions, observations, turns, busy }
    }

    /// Takes `decisions`, and then lets each operation that is under way end, if it can.
    pub fn along(model: &Model, decisions: &[Decision]) -> Self {
        let mut it = Self::new(model);
        for Decision { actor, choices } in decisions {
            if it.step(*actor, Choices::Exactly(choices)).is_none() {
                break;
            }
        }
        while it.busy.clone().into_iter().any(|actor| it.run(actor, None, None).is_some()) {}
        it
    }

    /// Gives turns to actors at random, until none can step, one spins, or `turns_max` are taken.
    pub fn at_random(model: &Model, dice: &mut Dice, turns_max: usize) -> Self {
        let mut it = Self::new(model);
        it.machine.load_dice(Dice::new(dice.bits()));
        let mut candidates: Vec<_> = model.actors().collect();
        let mut steps_left = turns_max * STEPS_IN_ACTION_MAX;
        while !candidates.is_empty() && it.turns.len() < turns_max {
            let (actor, before) =
                (candidates.swap_remove(dice.below(candidates.len())), it.length());
            while it.step(actor, Choices::Any) == Some(Arrival::Nowhere) {
                if it.length() - before > it.patience().min(steps_left) {
                    return it;
                }
            }
            steps_left = steps_left.saturating_sub(it.length() - before);
            if it.length() > before {
                candidates = model.actors().collect();
            }
        }
        it
    }

    /// Has `actor` do `action` with nobody else in between. Answers `None` if it cannot.
    pub fn perform(&mut self, actor: ActorId, action: &Action) -> Option<()> {
        self.run(actor, action.until, action.mounted())?;
        match self.turns.last()? {
            Turn::Done { action: done, .. } => (done == action).then_some(()),
            Turn::Held { .. } => Some(()),
        }
    }

    /// How many steps it has taken.
    pub fn length(&self) -> usize {
        self.decisions.len()
    }

    /// Whether every script has been run to its end.
    pub fn is_complete(&self) -> bool {
        let model = self.machine.model();
        model.actors().all(|actor| model.is_daemon(actor) || self.machine.has_ended(actor))
    }

    /// The order of its operations. Signals are left out, since that order is total.
    pub fn plan(&self) -> Plan {
        let mut actions: Vec<Action> = Vec::new();
        for (action, unmounts) in self.actions() {
            let is_signal = action.instruction.syntax.ends_with("<signal>");
            if is_signal && unmounts {
                actions.push(Action::new(&action.thread, "yield", &[]));
            } else if !is_signal {
                // Nobody has run while it was held.
                actions.pop_if(|last| last.thread == action.thread && last.until.is_some());
                actions.push(action);
            }
        }
        Plan { actions }
    }

    /// What each thread did, signals included, for threads that are to run free.
    pub fn scripts(&self) -> Plan {
        let actions = self.actions().map(|(action, _)| action);
        Plan { actions: actions.filter(|action| action.until.is_none()).collect() }
    }

    fn actions(&self) -> impl Iterator<Item = (Action, bool)> {
        self.turns.iter().filter_map(|turn| match turn {
            Turn::Done { action, unmounts } => Some((action.clone(), *unmounts)),
            Turn::Held { .. } => None,
        })
    }

    /// Steps `actor` to `until`, or to the end of its operation. It may wait for a daemon.
    fn run(
        &mut self,
        actor: ActorId,
        until: Option<Breakpoint>,
        mount: Option<&str>,
    ) -> Option<()> {
        for _ in 0..self.patience() {
            let way = self.way(actor, mount);
            match way.and_then(|way| self.step(actor, Choices::Exactly(&way))) {
                Some(Arrival::End) => return until.is_none().then_some(()),
                Some(Arrival::Breakpoint(at)) if until == Some(at) => return Some(()),
                Some(_) => {}
                None => self.step_a_daemon()?,
            }
        }
        None
    }

    fn patience(&self) -> usize {
        STEPS_IN_ACTION_MAX + self.machine.model().cells().len()
    }

    fn step_a_daemon(&mut self) -> Option<()> {
        let model = self.machine.model().clone();
        let mut daemons = model.actors().filter(|&actor| model.is_daemon(actor));
        daemons.find_map(|daemon| self.step(daemon, Choices::Any)).map(drop)
    }

    /// The first way through the next step of `actor` that takes no thread but `mount`. Models put
    /// first what a JVM does unprovoked: it undoes no marking, and does not run out of room.
    fn way(&mut self, actor: ActorId, mount: Option<&str>) -> Option<Vec<u32>> {
        let mut way = Vec::new();
        loop {
            let probe = || self.machine.probe_with_events(actor, Choices::StartingWith(&way));
            let (attempt, events) = contain(probe).ok()?;
            let is_stray = |event: &Event| match event.emitted() {
                Some(&Milestone::Takes { thread }) => {
                    mount != Some(self.machine.model().name(thread))
                }
                _ => false,
            };
            let choices = self.machine.choices();
            way = choices.iter().map(|choice| choice.taken).collect();
            if attempt == Attempt::Taken && !events.iter().any(is_stray) {
                return Some(way);
            }
            let open = choices.iter().rposition(|choice| choice.taken + 1 < choice.arity)?;
            way.truncate(open + 1);
            way[open] += 1;
        }
    }

    fn step(&mut self, actor: ActorId, choices: Choices<'_>) -> Option<Arrival> {
        let (attempt, events) = contain(|| self.machine.step_with_events(actor, choices)).ok()?;
        if attempt != Attempt::Taken {
            return None;
        }
        self.decisions.push(self.machine.decision());
        self.observations.extend(events.iter().filter_map(Event::emitted).cloned());
        self.busy.insert(actor);
        let arrivals = events.iter().filter_map(|event| self.note(actor, event));
        Some(arrivals.last().unwrap_or(Arrival::Nowhere))
    }

    fn note(&mut self, actor: ActorId, event: &Event) -> Option<Arrival> {
        if let Some(&at) = event.emitted::<Breakpoint>() {
            self.turns.push(Turn::Held { actor, at });
            return Some(Arrival::Breakpoint(at));
        }
        let name = |thread| self.machine.model().name(thread);
        let milestone = event.emitted::<Milestone>()?.clone();
        let unmounts = matches!(milestone, Milestone::Unmounted { .. });
        let action = match milestone {
            Milestone::Takes { .. } => return None,
            Milestone::Mounted { carrier, thread } => {
                Action::new(name(carrier), MOUNT, &[name(thread)])
            }
            Milestone::Performed { thread, instruction }
            | Milestone::Unmounted { thread, instruction: Some(instruction) } => {
                Action::of(name(thread), instruction)
            }
            Milestone::Unmounted { thread, instruction: None } => {
                Action::new(name(thread), END, &[])
            }
        };
        for turn in &mut self.turns {
            if let Turn::Held { actor: held, at } = *turn
                && held == actor
            {
                let action = Action { until: Some(at), ..action.clone() };
                *turn = Turn::Done { action, unmounts: false };
            }
        }
        self.turns.push(Turn::Done { action, unmounts });
        self.busy.remove(&actor);
        Some(Arrival::End)
    }
}
