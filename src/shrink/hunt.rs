//! Looking for the same failure in a smaller workload.

use super::effort::{self, Effort};
use super::rehearsal::rehearse;
use super::size::operations_in_scripts;
use crate::recording::{Cause, Recording};
use crate::scenario::Case;
use std::collections::HashMap;
use std::ops::Range;
use vmrace_models::runtime::Catalog;
use vmrace_models::workload::ThreadGroup;
use vmrace_sim::engine::{
    self, Budget, Counterexample, Decision, Sampling, Seed, Simulator, StepBound, Verdict,
};
use vmrace_sim::{ActorId, Model};

/// Most failures come back within a few runs, which cost less than starting the checker.
const FIRST_SEEDS: Range<u64> = 0..32;
const MORE_SEEDS: Range<u64> = 32..4_096;
/// The effort after which no further seed of a range is tried.
const SAMPLING_EFFORT: u64 = 300_000;
/// The checker is asked only about models with so few cells and actors, and so few states.
const CHECKED_SLOTS_MAX: u64 = 300;
const CHECKED_STATES_MAX: u64 = 30_000;
/// A run may be this much longer than the failure that it is to replace.
const SPARE_STEPS: u64 = 1_000;

/// A workload, and an execution of it that fails.
pub struct Failure {
    pub case: Case,
    pub model: Model,
    pub recording: Recording,
    /// That of the recording, which may be a mere outline.
    pub cause: Cause,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A step breaks an invariant or an assertion.
    Broken,
    /// It ends in a deadlock, a loop or an unmet obligation, and some other execution does not.
    StuckByChance,
    /// Every execution that was sampled fails.
    AlwaysStuck,
}

pub struct Hunt<'a> {
    pub catalog: &'a Catalog,
    pub effort: Effort<'a>,
}

impl Failure {
    /// The recording of `found`, if it is this failure over again and not some other bug.
    pub fn record(
        &self,
        case: &Case,
        model: &Model,
        found: &Counterexample,
        effort: &mut Effort<'_>,
    ) -> Option<Recording> {
        if found.property != self.recording.property() {
            return None;
        }
        effort.spend(
            effort::NARRATION * (effort::restart(model) + found.schedule.decisions.len() as u64),
        );
        let mut recording =
            Recording::within(case, self.recording.engine, model, found, &effort.budget());
        if recording.is_outline() {
            return None;
        }
        recording.scenario.seed = None;
        let (old, new) = (self.recording.violation(), recording.violation());
        let is_alike = old.loop_start.is_some() == new.loop_start.is_some()
            && old.cycle.is_empty() == new.cycle.is_empty()
            && old.waiters.is_empty() == new.waiters.is_empty()
            && recording.cause().is_within(&self.cause);
        is_alike.then_some(recording)
    }
}

impl Hunt<'_> {
    pub fn adopt(&mut self, case: Case, model: Model, recording: Recording) -> Failure {
        let schedule = &recording.schedule;
        let is_stuck = schedule.loop_start.is_some()
            || rehearse(&model, &schedule.decisions, &mut self.effort)
                .is_some_and(|it| it.is_at_rest);
        let kind = match is_stuck {
            false => Kind::Broken,
            true if self.can_pass(&model, &recording) => Kind::StuckByChance,
            true => Kind::AlwaysStuck,
        };
        Failure { case, model, cause: recording.cause(), recording, kind }
    }

    /// The failure `known` over again, with `threads` for its workload.
    pub fn again(&mut self, known: &Failure, threads: &[ThreadGroup]) -> Option<Failure> {
        let mut case = known.case.clone();
        case.threads = threads.to_vec();
        self.effort.spend(effort::NARRATION * operations_in_scripts(threads) as u64);
        let model = case.build(self.catalog).ok()?;
        self.effort.spend(effort::NARRATION * effort::restart(&model));
        let recording = self.find(known, &case, &model)?;
        let failure = self.adopt(case, model, recording);
        // Any workload hangs once the thread that signals has gone. That is not the bug.
        let is_other_hang = failure.kind == Kind::AlwaysStuck
            && (known.kind != Kind::AlwaysStuck || failure.cause != known.cause);
        (!is_other_hang).then_some(failure)
    }

    /// Tries the known order, a few seeds, the checker and many seeds, in order of their cost.
    fn find(&mut self, known: &Failure, case: &Case, model: &Model) -> Option<Recording> {
        let rehearsed = rehearse(model, &same_order(known, model), &mut self.effort);
        let found = rehearsed.and_then(|it| it.confirmed(model));
        let found = found.and_then(|it| known.record(case, model, &it, &mut self.effort));
        if let Some(found) = found.or_else(|| self.sample(known, case, model, FIRST_SEEDS)) {
            return Some(found);
        }
        let found = match self.check(model, known.recording.property()) {
            Some(Verdict::Verified) => return None,
            Some(Verdict::Violation(found)) => found_in_full(model, found),
            _ => None,
        };
        let found = found.and_then(|it| known.record(case, model, &it, &mut self.effort));
        found.or_else(|| self.sample(known, case, model, MORE_SEEDS))
    }

    fn sample(
        &mut self,
        known: &Failure,
        case: &Case,
        model: &Model,
        seeds: Range<u64>,
    ) -> Option<Recording> {
        self.first_of(model, &known.recording, seeds, |verdict, effort| match verdict {
            Verdict::Violation(found) => known.record(case, model, &found, effort),
            _ => None,
        })
    }

    fn can_pass(&mut self, model: &Model, recording: &Recording) -> bool {
        let passed = |verdict, _: &mut Effort<'_>| (verdict == Verdict::NoViolation).then_some(());
        self.first_of(model, recording, FIRST_SEEDS, passed).is_some()
    }

    /// What `judge` makes of the first of `seeds` that it accepts.
    fn first_of<T>(
        &mut self,
        model: &Model,
        known: &Recording,
        seeds: Range<u64>,
        judge: impl Fn(Verdict, &mut Effort<'_>) -> Option<T>,
    ) -> Option<T> {
        let bound = StepBound::Asked(2 * known.schedule.decisions.len() as u64 + SPARE_STEPS);
        let mut simulator = Simulator::new(
            model,
            &Sampling { bound, budget: self.effort.budget(), ..Sampling::default() },
        );
        let goal = self.effort.spent() + SAMPLING_EFFORT;
        for seed in seeds {
            let before = simulator.steps();
            let verdict = simulator.run(Seed(seed));
            self.effort.spend(effort::restart(model) + simulator.steps() - before);
            let judged = judge(verdict, &mut self.effort);
            if judged.is_some() || self.effort.spent() > goal || !self.effort.is_left() {
                return judged;
            }
        }
        None
    }

    fn check(&mut self, model: &Model, property: &str) -> Option<Verdict> {
        let report = check_briefly(&model.checking(|name| name == property), self.effort.budget())?;
        self.effort.spend(effort::STATE * report.states.unwrap_or(CHECKED_STATES_MAX));
        Some(report.verdict)
    }
}

/// The checker's report, if `model` is small enough to ask for one.
pub fn check_briefly(model: &Model, budget: Budget) -> Option<engine::Report> {
    // The default depends on the machine, and the result must not.
    let memory = Some(1 << 30);
    let budget = Budget { states: Some(CHECKED_STATES_MAX), memory, ..budget };
    let search = engine::Search { budget, ..engine::Search::default() };
    (effort::restart(model) <= CHECKED_SLOTS_MAX).then(|| engine::check(model, &search))
}

/// `found`, unless one of the properties that its search set aside breaks first.
fn found_in_full(model: &Model, found: Counterexample) -> Option<Counterexample> {
    match engine::replay(model, &found.schedule).ending {
        engine::Ending::Violation(it) if it.property == found.property => Some(found),
        _ => None,
    }
}

/// The decisions of `known`, for the threads of `model` that have the same names.
fn same_order(known: &Failure, model: &Model) -> Vec<Decision> {
    let actors: HashMap<&str, ActorId> = model.actors().map(|it| (model.name(it), it)).collect();
    let renumber = |decision: &Decision| {
        let actor = *actors.get(known.model.name(decision.actor))?;
        Some(Decision { actor, ..decision.clone() })
    };
    known.recording.schedule.decisions.iter().filter_map(renumber).collect()
}
