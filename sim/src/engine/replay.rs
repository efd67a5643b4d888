//! Following a schedule: to confirm a counterexample, and to tell its story.

use std::hash::Hash;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;

use super::budget::Meter;
use super::fault::contain;
use super::narrator::{Narrator, names};
use super::{
    Attempt, Breach, Budget, Choices, Counterexample, Decision, Ending, GaveUp, Machine, Referee,
    Schedule, Seed, Trace, Verdict, Violation, Waiter, hang,
};
use crate::model::LeadsTo;
use crate::step::Entry;
use crate::values::{AnyValue, Label, Notation};
use crate::{ActorId, Id, Model, Obligation, Property};

/// Runs `schedule`, and tells what happened in the model's words.
pub fn replay(model: &Model, schedule: &Schedule) -> Trace {
    replay_in(Notation::Readable, model, schedule)
}

/// Like [`replay()`], to compare with a trace in that `notation`.
pub fn replay_in(notation: Notation, model: &Model, schedule: &Schedule) -> Trace {
    narrate(notation, model, schedule, &Budget::default().start())
}

/// Like [`replay()`], but it stops once the time of `budget` is up or it is interrupted.
///
/// # Errors
/// If it had to stop.
pub fn replay_within(model: &Model, schedule: &Schedule, budget: &Budget) -> Result<Trace, GaveUp> {
    let meter = budget.start();
    let trace = narrate(Notation::Readable, model, schedule, &meter);
    if matches!(trace.ending, Ending::Diverged(_)) {
        meter.check()?;
    }
    Ok(trace)
}

fn narrate(notation: Notation, model: &Model, schedule: &Schedule, meter: &Meter<'_>) -> Trace {
    let (mut initial, mut steps) = (Vec::new(), Vec::new());
    let run = || {
        let mut replay = Replay::new(model, schedule, meter);
        let mut narrator = Narrator::new(&mut steps);
        initial = narrator.values(&replay.referee.machine, model.cells());
        replay.referee.machine.narrate();
        replay.narrator = Some(narrator);
        let ending = replay.run(schedule);
        if let (Some(narrator), Ending::Violation(_), Notation::Readable) =
            (&mut replay.narrator, &ending, notation)
        {
            narrator.finish_last_words(model, &schedule.decisions);
        }
        ending
    };
    let ending = notation.in_scope(|| follow(model, run));
    let actors = model.actors().map(|actor| model.name(actor).to_owned()).collect();
    let internal = names(model, model.cells().filter(|&cell| model.is_of_memory(cell)).collect());
    Trace { notation, actors, initial, internal, steps, ending, diagnosis: None }
}

/// How `schedule` ends, without its words.
pub(super) fn ending(model: &Model, schedule: &Schedule, meter: &Meter<'_>) -> Ending {
    follow(model, || Replay::new(model, schedule, meter).run(schedule))
}

/// The verdict on a schedule that an engine believes to break `property`: a violation only if a
/// replay agrees.
pub fn confirm(
    model: &Model,
    property: Property,
    schedule: Schedule,
    seed: Option<Seed>,
) -> Verdict {
    confirm_within(model, (property, schedule), seed, &Budget::default().start())
}

/// Like [`confirm`]. Only a loop is held to the budget, since only that needs a search.
pub(super) fn confirm_within(
    model: &Model,
    (property, schedule): (Property, Schedule),
    seed: Option<Seed>,
    meter: &Meter<'_>,
) -> Verdict {
    let (property, unlimited) = (model.property_name(property).to_owned(), Budget::default());
    let meter = if schedule.loop_start.is_some() { meter } else { &unlimited.start() };
    let instead = match ending(model, &schedule, meter) {
        Ending::Violation(violation) if violation.property == property => {
            return Verdict::Violation(Counterexample { property, schedule, seed });
        }
        Ending::Violation(violation) => format!("it breaks {}", violation.property),
        Ending::NoViolation => "it breaks nothing".to_owned(),
        Ending::Diverged(reason) => reason,
    };
    if let Err(reason) = meter.check() {
        return Verdict::Incomplete(reason);
    }
    let fault =
        format!("a violation of {property} does not replay ({instead}): is there hidden state?");
    Verdict::Incomplete(GaveUp::ModelFault(fault))
}

fn follow(model: &Model, run: impl FnOnce() -> Ending) -> Ending {
    let ending = model.names.in_scope(|| contain(run));
    ending.unwrap_or_else(|fault| Ending::Diverged(fault.to_string()))
}

struct Replay<'a> {
    model: &'a Model,
    referee: Referee,
    meter: &'a Meter<'a>,
    narrator: Option<Narrator<'a>>,
}

/// The whole state: the cells, and where each actor stands.
type Snapshot = (Vec<AnyValue>, Vec<Vec<Entry>>);

impl<'a> Replay<'a> {
    fn new(model: &'a Model, schedule: &Schedule, meter: &'a Meter<'a>) -> Self {
        let endless = schedule.loop_start.is_some();
        let machine = if endless { Machine::with_histories(model) } else { Machine::new(model) };
        Self { model, referee: Referee::new(machine), meter, narrator: None }
    }

    fn run(&mut self, schedule: &Schedule) -> Ending {
        if let Some(breach) = self.referee.start() {
            return Ending::Violation(self.violation(breach));
        }
        let decisions = &schedule.decisions;
        let prefix = schedule.loop_start.unwrap_or(decisions.len()).min(decisions.len());
        if let Some(ending) = decisions[..prefix].iter().find_map(|decision| self.take(decision)) {
            return ending;
        }
        match decisions.split_at(prefix) {
            (_, []) => self.judge_last_state(),
            (prefix, round) => self.go_round(prefix, round),
        }
    }

    /// Takes one step, and returns the ending if the execution stops there.
    fn take(&mut self, decision: &Decision) -> Option<Ending> {
        if let Err(reason) = self.meter.check() {
            return Some(Ending::Diverged(reason.to_string()));
        }
        let Decision { actor, choices } = decision;
        let Some(pending) = self.referee.machine.pending(*actor) else {
            return Some(Ending::Diverged(format!("{actor} has no step left")));
        };
        let attempt = self.referee.step_seen(*actor, Choices::Exactly(choices), |machine| {
            self.narrator.iter_mut().for_each(|narrator| narrator.tell(machine, &pending));
        });
        let diverged = |why: &str| {
            Some(Ending::Diverged(format!(
                "{actor} stands at \"{}\" and {why}",
                pending.words(self.model)
            )))
        };
        match attempt {
            Attempt::Taken => None,
            Attempt::Failed(breach) => Some(Ending::Violation(self.violation(*breach))),
            Attempt::Blocked => diverged("is blocked"),
            Attempt::Impossible => diverged("has other choices"),
            Attempt::Exceeded(limit) => diverged(&format!("reaches a limit: {limit}")),
        }
    }

    /// A deadlock or an unmet obligation, if the execution cannot go on.
    fn judge_last_state(&mut self) -> Ending {
        let (mut waiters, mut awaited) = (Vec::new(), Vec::new());
        for actor in self.model.actors() {
            let Some(pending) = self.referee.machine.pending(actor) else {
                continue;
            };
            if self.referee.machine.probe(actor, Choices::Forced) != Attempt::Blocked {
                return Ending::NoViolation;
            }
            let wait = self.referee.machine.wait.expect("a blocked step says what it waits for");
            if !(self.model.is_daemon(actor) || pending.as_daemon) || wait.holder.is_some() {
                let (step, reason) = (pending.words(self.model), wait.reason.to_owned());
                waiters.push(Waiter {
                    actor,
                    step,
                    reason,
                    holder: wait.holder,
                    source: pending.site.into(),
                });
                awaited.extend(self.referee.machine.reads());
            }
        }
        let Some(mut breach) = self.referee.machine.finish() else {
            return Ending::NoViolation;
        };
        breach.evidence.extend(awaited);
        Ending::Violation(Violation {
            cycle: wait_cycle(&waiters),
            hung: self.thread_names(self.referee.machine.unfinished()),
            waiters,
            ..self.violation(breach)
        })
    }

    /// A violation if `round` ends where it began, with one obligation pending all the way
    /// or a thread that hangs.
    fn go_round(&mut self, prefix: &[Decision], round: &[Decision]) -> Ending {
        let before = self.snapshot();
        let mut owed: Vec<&LeadsTo> = self.model.leads_tos().collect();
        for decision in round {
            if let Some(ending) = self.take(decision) {
                return ending;
            }
            owed.retain(|owed| {
                self.referee.machine.inspect(&owed.obligation) == Obligation::Pending
            });
        }
        if self.snapshot() != before {
            return Ending::Diverged(
                "the loop does not end in the state in which it began".to_owned(),
            );
        }
        let hung = match hang::stuck(self.model, prefix, self.meter) {
            Ok(stuck) => self.thread_names(stuck.into_iter()),
            Err(_) if !owed.is_empty() => Vec::new(),
            Err(reason) => return Ending::Diverged(reason.to_string()),
        };
        let (property, message, evidence) = match owed.first() {
            Some(owed) => {
                self.referee.machine.inspect(&owed.obligation);
                (owed.property, owed.failure.clone(), self.referee.machine.reads())
            }
            None if hung.is_empty() => return Ending::NoViolation,
            None => {
                let message = format!("{} can never get on, whoever steps", hung.join(" and "));
                (Property::DEADLOCK, message, Vec::new())
            }
        };
        let violation = self.violation(Breach { property, message, evidence });
        Ending::Violation(Violation { loop_start: Some(prefix.len()), hung, ..violation })
    }

    fn thread_names(&self, threads: impl Iterator<Item = Label>) -> Vec<String> {
        threads.map(|thread| self.model.names.get(thread).unwrap_or_default().to_owned()).collect()
    }

    fn snapshot(&self) -> Snapshot {
        let stage = self.referee.machine.stage.borrow();
        let cells = self.model.cells().map(|cell| stage.tx.get_any(cell)).collect();
        (cells, stage.histories.iter().map(|history| history.entries.clone()).collect())
    }

    fn violation(&self, breach: Breach) -> Violation {
        Violation {
            property: self.model.property_name(breach.property).to_owned(),
            message: breach.message,
            evidence: names(self.model, breach.evidence),
            waiters: Vec::new(),
            cycle: Vec::new(),
            hung: Vec::new(),
            loop_start: None,
        }
    }
}

/// Each item at its first mention.
pub(super) fn distinct<T: Copy + Eq + Hash>(items: Vec<T>) -> impl Iterator<Item = T> {
    let mut seen = FxHashSet::default();
    items.into_iter().filter(move |&item| seen.insert(item))
}

/// Some actors of which each waits for the next, starting at the lowest.
fn wait_cycle(waiters: &[Waiter]) -> Vec<ActorId> {
    let node = |actor: ActorId| NodeIndex::<u32>::new(actor.index());
    let edges =
        waiters.iter().filter_map(|waiter| Some((node(waiter.actor), node(waiter.holder?))));
    let waits_for = DiGraph::<(), ()>::from_edges(edges);
    let is_cycle =
        |nodes: &Vec<NodeIndex>| nodes.len() > 1 || waits_for.contains_edge(nodes[0], nodes[0]);
    let Some(members) = kosaraju_scc(&waits_for).into_iter().find(is_cycle) else {
        return Vec::new();
    };
    // An actor waits for at most one other, so following the edges goes round the component.
    let round =
        std::iter::successors(members.iter().min().copied(), |&at| waits_for.neighbors(at).next());
    round.take(members.len()).map(|at| ActorId::new(at.index())).collect()
}
