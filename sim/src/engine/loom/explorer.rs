//! Follows loom through the tree of executions: says which moves are on offer, takes the one that
//! loom picks, and judges the state that it leads to.
//!
//! Of several orders of commuting moves only the one with the lowest actors first is on offer
//! (sleep sets, Godefroid 1996). That leaves out executions but no state, so an invariant is
//! judged everywhere, whatever cells it reads.

use std::ops::Range;
use std::time::Instant;

use super::LoomSearch;
use super::moves::{self, Move};
use crate::engine::budget::Meter;
use crate::engine::{
    Attempt, Breach, Choices, Decision, GaveUp, Machine, Progress, Referee, Report, Schedule,
    Verdict, confirm, hang,
};
use crate::{ActorId, Model};

/// One state of the current execution.
struct Node {
    /// Ordered by actor.
    offered: Vec<Move>,
    /// Enabled, but tried already in an equivalent order.
    asleep: Vec<Move>,
    /// The actor that has just stepped, if it could go on.
    running: Option<ActorId>,
    preemptions: usize,
    /// The index in `offered` of the move last taken from here.
    taken: Option<usize>,
}

/// Whether an execution goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Execution {
    Running,
    Over,
}

pub(super) struct Explorer {
    referee: Referee,
    search: LoomSearch,
    started: Instant,
    /// Outlives an execution, so that the part which the next one repeats is not judged again.
    path: Vec<Node>,
    depth: usize,
    /// Moves that were offered and never taken. Only when there are none has loom been everywhere.
    untried: usize,
    /// Some execution went past this limit of the model. Others may still break a property.
    exceeded: Option<&'static str>,
    verdict: Option<Verdict>,
    states: u64,
    executions: u64,
    steps: u64,
}

impl Explorer {
    pub fn new(model: &Model, search: &LoomSearch) -> Self {
        Self {
            referee: Referee::new(Machine::new(model)),
            search: search.clone(),
            started: Instant::now(),
            path: Vec::new(),
            depth: 0,
            untried: 0,
            exceeded: None,
            verdict: None,
            states: 0,
            executions: 0,
            steps: 0,
        }
    }

    pub fn model(&self) -> &Model {
        self.referee.machine.model()
    }

    /// Whether the verdict is known, so that no more executions are wanted.
    pub fn has_stopped(&self) -> bool {
        self.verdict.is_some()
    }

    pub fn give_up(&mut self, reason: GaveUp) -> Execution {
        self.verdict.get_or_insert(Verdict::Incomplete(reason));
        Execution::Over
    }

    /// Forgets what was explored, for a loom that starts afresh, and goes to the first fork.
    pub fn start(&mut self) -> Execution {
        self.path.clear();
        self.untried = 0;
        self.rewind()
    }

    /// Begins an execution, and goes to its first fork.
    pub fn rewind(&mut self) -> Execution {
        self.referee.machine.restart();
        self.depth = 0;
        if self.path.is_empty() {
            if let Some(breach) = self.referee.start() {
                return self.report(&breach);
            }
            if self.arrive(None) == Execution::Over {
                return Execution::Over;
            }
        }
        self.take_forced_moves()
    }

    /// Counts an execution that is over.
    pub fn count_execution(&mut self) {
        self.executions += 1;
        if self.executions.is_multiple_of(1 << 10) {
            self.meter().report(Progress { executions: self.executions, ..Progress::default() });
        }
    }

    /// The moves on offer to `actor` at this fork.
    pub fn moves_of(&self, actor: ActorId) -> Range<usize> {
        let offered = &self.path[self.depth].offered;
        let start = offered.partition_point(|other| other.actor() < actor);
        start..offered.partition_point(|other| other.actor() <= actor)
    }

    pub fn has_ended(&self, actor: ActorId) -> bool {
        self.referee.machine.has_ended(actor)
    }

    /// Takes one of the moves on offer, and goes on to the next fork.
    pub fn advance(&mut self, index: usize) -> Execution {
        match self.take(index) {
            Execution::Running => self.take_forced_moves(),
            Execution::Over => Execution::Over,
        }
    }

    fn take_forced_moves(&mut self) -> Execution {
        while self.path[self.depth].offered.len() == 1 {
            if self.take(0) == Execution::Over {
                return Execution::Over;
            }
        }
        Execution::Running
    }

    fn take(&mut self, index: usize) -> Execution {
        let is_inside = self.depth + 1 < self.path.len();
        let node = &mut self.path[self.depth];
        let repeated = node.taken.replace(index) == Some(index);
        let decision = &node.offered[index].decision;
        let (actor, choices) = (decision.actor, Choices::Exactly(&decision.choices));
        let is_judged = repeated && is_inside;
        let attempt = match is_judged {
            true => self.referee.machine.step(actor, choices),
            false => self.referee.step(actor, choices),
        };
        self.depth += 1;
        self.steps += 1;
        if !repeated {
            self.path.truncate(self.depth);
            self.untried -= 1;
        }
        match attempt {
            Attempt::Taken if is_judged => Execution::Running,
            Attempt::Taken => self.arrive(Some(index)),
            Attempt::Failed(breach) => self.report(&breach),
            Attempt::Exceeded(limit) => {
                self.exceeded.get_or_insert(limit);
                Execution::Over
            }
            Attempt::Blocked | Attempt::Impossible => self.give_up(GaveUp::ModelFault(
                "a step went another way after the same steps: is there hidden state?".to_owned(),
            )),
        }
    }

    /// Adds the state that the move of this index has led to, or the initial one.
    fn arrive(&mut self, by: Option<usize>) -> Execution {
        let meter = self.search.budget.since(self.started);
        let enabled = match moves::enabled(&mut self.referee.machine, &meter) {
            Ok(enabled) => enabled,
            Err(reason) => return self.give_up(reason),
        };
        if enabled.iter().all(|way| way.is_optional)
            && let Some(breach) = self.referee.machine.finish()
        {
            return self.report(&breach);
        }
        if enabled.is_empty() {
            return Execution::Over;
        }
        if self.depth >= LoomSearch::MOST_STEPS {
            return self.judge_endless();
        }
        self.states += 1;
        if let Err(reason) = self.check_budget() {
            return self.give_up(reason);
        }
        let node = match self.path.last().zip(by) {
            Some((parent, index)) => parent.child(index, enabled, self.search.preemption_bound),
            None => Node::offering(enabled),
        };
        if node.offered.is_empty() {
            return Execution::Over;
        }
        self.untried += node.offered.len();
        self.path.push(node);
        Execution::Running
    }

    fn meter(&self) -> Meter<'_> {
        self.search.budget.since(self.started)
    }

    fn check_budget(&self) -> Result<(), GaveUp> {
        if (self.search.budget.states).is_some_and(|most| self.states > most) {
            return Err(GaveUp::States);
        }
        self.meter().check()
    }

    /// Loom cannot go on, but the execution may have run into a hang.
    fn judge_endless(&mut self) -> Execution {
        if let Ok(Some((property, schedule))) =
            hang::examine(self.model(), &self.decisions(), &self.meter())
        {
            self.verdict = Some(confirm(self.model(), property, schedule, None));
        }
        self.give_up(GaveUp::Limit(format!(
            "loom needs every execution to end, and one was still going after {} steps",
            self.depth
        )))
    }

    fn decisions(&self) -> Vec<Decision> {
        let path = self.path[..self.depth].iter();
        path.filter_map(|node| Some(node.offered[node.taken?].decision.clone())).collect()
    }

    fn report(&mut self, breach: &Breach) -> Execution {
        let schedule = Schedule { decisions: self.decisions(), loop_start: None };
        self.verdict = Some(confirm(self.model(), breach.property, schedule, None));
        Execution::Over
    }

    pub fn into_report(mut self) -> Report {
        let limit = |reason: &str| Verdict::Incomplete(GaveUp::Limit(reason.to_owned()));
        let verdict = match (self.verdict, self.exceeded) {
            (Some(verdict), _) => verdict,
            (None, Some(exceeded)) => limit(exceeded),
            (None, None) if self.untried > 0 => limit("loom left some executions out"),
            (None, None) if self.search.preemption_bound.is_some() => Verdict::NoViolation,
            (None, None) => Verdict::Verified,
        };
        let mut findings = self.referee.machine.take_findings();
        // Most executions are cut short, so a sum over them would mean nothing.
        findings.counters.clear();
        Report {
            executions: Some(self.executions),
            steps: Some(self.steps),
            findings,
            ..Report::new(verdict)
        }
    }
}

impl Node {
    fn offering(offered: Vec<Move>) -> Self {
        Self { offered, asleep: Vec::new(), running: None, preemptions: 0, taken: None }
    }

    /// The state after the move of this index, in which `enabled` can be taken.
    fn child(&self, index: usize, enabled: Vec<Move>, preemption_bound: Option<usize>) -> Self {
        let mut child = Self::offering(enabled);
        let taken = &self.offered[index];
        // The two do not mix: the order that stays awake may be the one with too many preemptions.
        if let Some(bound) = preemption_bound {
            let actor = taken.actor();
            let preempted = self.running.is_some_and(|running| running != actor);
            child.preemptions = self.preemptions + usize::from(preempted);
            child.running = (child.offered.iter().map(Move::actor)).find(|&next| next == actor);
            if child.running.is_some() && child.preemptions == bound {
                child.offered.retain(|next| next.actor() == actor);
            }
        } else {
            let earlier = self.asleep.iter().chain(&self.offered[..index]);
            let asleep = &mut child.asleep;
            asleep.extend(earlier.filter(|other| other.commutes_with(taken)).cloned());
            (child.offered).retain(|next| asleep.iter().all(|old| old.decision != next.decision));
        }
        child
    }
}
