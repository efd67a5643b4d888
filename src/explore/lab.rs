//! Experiments on one workload, with their effort counted in steps so that they repeat.

use super::draft::Draft;
use super::ground::{Choice, Ground};
use super::runner::{End, Order, Runner};
use crate::scenario::{Engine, Memory};
use vmrace_models::runtime::InputError;
use vmrace_sim::engine::{
    self, Budget, Choices, Counterexample, GaveUp, Machine, Report, Verdict, contain,
};
use vmrace_sim::{DEADLOCK, Model, ModelBuilder, Site};

/// What building a model, starting the checker and a state of it cost, against a step.
const BUILD_EFFORT: u64 = 60;
const CHECK_EFFORT: u64 = 2_000;
const STATE_EFFORT: u64 = 10;
/// A run is cut off after so many steps for each thread and operation.
const STEPS_EACH: usize = 60;
/// The checker's memory: so much, and so much for each state. Its default depends on the machine,
/// and this is all that bounds its search for the way out of a hang.
const CHECK_BYTES: u64 = 2 << 20;
const STATE_BYTES: u64 = 512;

/// A property, and the step that breaks it unless an execution as a whole does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symptom {
    pub property: String,
    pub site: Option<Site>,
}

/// A workload, and how it is to be judged.
#[derive(Clone)]
pub struct Subject {
    pub draft: Draft,
    /// Revisions in place of the user's.
    pub changes: Vec<Choice>,
    /// The properties that do not count, so that what lies behind them shows.
    pub ignored: Vec<String>,
    /// The run to begin with. One that failed fails again under revisions that do not matter to it.
    pub seed: u64,
}

/// How hard to look for a failure.
#[derive(Clone, Copy)]
pub struct Care {
    pub runs: u64,
    /// The most for the checker, which is asked only if no run fails, and not at all with 0.
    pub states: u64,
}

pub enum Answer {
    Fails(Counterexample, Engine),
    /// With so many steps and witnesses reached.
    Verified(usize),
    /// No run failed, and the checker was not asked or gave up.
    Unseen,
}

impl Symptom {
    pub fn is_hang(&self) -> bool {
        self.property == DEADLOCK
    }

    /// That of a counterexample of the checker.
    pub fn of(model: &Model, found: &Counterexample) -> Self {
        let mut referee = engine::Referee::new(Machine::new(model));
        referee.start();
        let site = found.schedule.decisions.iter().find_map(|decision| {
            let (site, _) = referee.machine.next_step(decision.actor)?;
            let attempt = referee.step(decision.actor, Choices::Exactly(&decision.choices));
            matches!(attempt, engine::Attempt::Failed(_)).then_some(site)
        });
        Self { property: found.property.clone(), site }
    }
}

impl Subject {
    pub fn new(draft: Draft) -> Self {
        Self { draft, changes: Vec::new(), ignored: Vec::new(), seed: 0 }
    }

    pub fn changed(&self, changes: &[Choice]) -> Self {
        Self { changes: [&self.changes, changes].concat(), ..self.clone() }
    }

    pub fn runner(&self, model: &Model) -> Runner {
        let size = self.draft.operations() + self.draft.threads.len();
        Runner::new(model, &self.ignored, STEPS_EACH * (size + 2))
    }

    pub fn judged(&self, model: &Model) -> Model {
        model.checking(|name| !self.ignored.iter().any(|it| it == name))
    }
}

pub struct Lab<'a> {
    pub ground: &'a Ground<'a>,
    pub effort: u64,
}

impl<'a> Lab<'a> {
    pub fn new(ground: &'a Ground<'a>) -> Self {
        Self { ground, effort: 0 }
    }

    /// The model, or why it refuses the workload, or else how it panicked.
    pub fn build(&mut self, subject: &Subject) -> Result<Result<Model, InputError>, GaveUp> {
        self.build_with(subject, self.ground.memory(&subject.draft))
    }

    fn build_with(
        &mut self,
        Subject { draft, changes, .. }: &Subject,
        memory: Memory,
    ) -> Result<Result<Model, InputError>, GaveUp> {
        self.effort += BUILD_EFFORT;
        let (threads, revisions) =
            (self.ground.vocabulary.write(draft), self.ground.revisions(draft, changes));
        contain(|| {
            let mut builder = ModelBuilder::with_memory(memory.into());
            self.ground.runtime.build(&threads, &revisions, &mut builder)?;
            Ok(builder.build())
        })
    }

    pub fn check(&mut self, model: &Model, states: u64) -> Report {
        let memory = Some(CHECK_BYTES + STATE_BYTES * states);
        let budget = Budget { states: Some(states), memory, ..Budget::default() };
        let report = engine::check(model, &engine::Search { budget, ..Default::default() });
        let states = report
            .states
            .filter(|_| report.verdict != Verdict::Incomplete(GaveUp::Memory))
            .unwrap_or(states);
        self.effort += CHECK_EFFORT + STATE_EFFORT * states;
        report
    }

    /// Whether `subject` shows just this symptom.
    pub fn shows(&mut self, subject: &Subject, symptom: &Symptom, care: Care) -> Answer {
        self.seek(subject, care, |seen| seen == symptom)
    }

    /// Whether `subject` breaks `property` at any step, whatever else it breaks before.
    pub fn breaks(&mut self, subject: &Subject, property: &str, care: Care) -> Answer {
        let mut subject = subject.clone();
        let all = self.ground.properties.iter().filter(|&&it| it != property);
        subject.ignored = all.map(|&it| it.to_owned()).collect();
        self.seek(&subject, care, |seen| seen.property == property)
    }

    fn seek(&mut self, subject: &Subject, care: Care, wanted: impl Fn(&Symptom) -> bool) -> Answer {
        let Ok(Ok(model)) = self.build(subject) else { return Answer::Unseen };
        let model = subject.judged(&model);
        let sampled = contain(|| {
            let mut runner = subject.runner(&model);
            let found = (0..care.runs).map(|run| subject.seed.wrapping_add(run)).find_map(|seed| {
                let End::Broke(property, site) = runner.run(seed, Order::Racy) else { return None };
                let symptom = Symptom { property: model.property_name(property).into(), site };
                wanted(&symptom).then(|| (property, runner.schedule(seed)))
            });
            self.effort += runner.steps;
            found.map(|(property, schedule)| engine::confirm(&model, property, schedule, None))
        });
        if let Ok(Some(Verdict::Violation(found))) = sampled {
            return Answer::Fails(found, Engine::Run);
        }
        if care.states == 0 {
            return Answer::Unseen;
        }
        let Report { verdict, findings, .. } = self.check(&model, care.states);
        match verdict {
            Verdict::Verified => Answer::Verified(findings.steps.len() + findings.witnesses.len()),
            Verdict::Violation(found) if wanted(&Symptom::of(&model, &found)) => {
                Answer::Fails(found, Engine::Check)
            }
            _ => Answer::Unseen,
        }
    }

    /// Whether the script is to blame for a hang: a signal that nobody gives, locks in two orders, a
    /// notification that comes too early. Those need no race within an operation, and no old
    /// revision either: under today's the script hangs too, or breaks another property first.
    pub fn hangs_by_script(&mut self, subject: &Subject, runs: u64) -> bool {
        let today = &self.ground.today;
        self.fails_without_a_race(subject, runs, |property| property == DEADLOCK)
            && (today.is_empty()
                || self.fails_without_a_race(&subject.changed(today), runs, |_| true))
    }

    /// Whether every order of whole operations that is tried passes, if the model takes `subject`.
    pub fn passes_without_a_race(&mut self, subject: &Subject, runs: u64) -> Option<bool> {
        let model = self.build_with(subject, Memory::Sc).ok()?.ok()?;
        let passes = || {
            let mut runner = subject.runner(&model);
            (0..runs).all(|seed| runner.run(seed, Order::WholeOperations) == End::Passed)
        };
        contain(passes).ok()
    }

    fn fails_without_a_race(
        &mut self,
        subject: &Subject,
        runs: u64,
        counts: fn(&str) -> bool,
    ) -> bool {
        let mut subject = subject.clone();
        subject.ignored.retain(|it| it != DEADLOCK);
        // A run cannot tell a hang beside a `forever`.
        for thread in subject.draft.threads.iter_mut().filter(|it| it.is_endless) {
            *thread = thread.unrolled(2);
        }
        // A virtual thread can also be met after its last operation, or before it if it has none.
        for thread in subject.draft.threads.iter_mut().filter(|it| it.kind.is_carried()) {
            thread.ops.extend(self.ground.vocabulary.harmless_op(thread.kind));
        }
        let Ok(Ok(model)) = self.build_with(&subject, Memory::Sc) else { return false };
        let hangs = |end| match end {
            End::Broke(property, _) => counts(model.property_name(property)),
            End::Stalled => true,
            End::Passed | End::Void => false,
        };
        let sampled = contain(|| {
            let mut runner = subject.runner(&model);
            let hangs = (0..runs).any(|seed| hangs(runner.run(seed, Order::WholeOperations)));
            self.effort += runner.steps;
            hangs
        });
        sampled.unwrap_or(false)
    }
}

impl Answer {
    pub fn fails(&self) -> bool {
        matches!(self, Self::Fails(..))
    }
}
