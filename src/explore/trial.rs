//! Trying one workload: a few watched runs, and perhaps the checker.

use super::corpus::Corpus;
use super::draft::Draft;
use super::feature::{Feature, Nearness, Observer, Sort};
use super::generator::drop_refused;
use super::lab::{Lab, Subject, Symptom};
use super::runner::{End, Order, Runner};
use super::summary::Reach;
use rustc_hash::FxHashSet;
use vmrace_sim::engine::{Findings, GaveUp, Verdict, contain};
use vmrace_sim::{Model, Role};

/// Runs go on until so many in a row have done nothing new, or so many have been made.
const DULL_RUNS: u64 = 6;
const RUNS_MAX: u64 = 60;
/// So many runs are repeated under today's revisions, and all that did something new.
const COMPARED_RUNS: usize = 2;
/// The most operations that are taken from a workload to make the model accept it.
const REFUSALS_MAX: usize = 6;
/// The most properties that are set aside in one workload, to see what lies behind them.
const IGNORED_MAX: usize = 3;

/// How to try a workload.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Runs alone. Operations that the model refuses are left out.
    Sample,
    /// The checker too, within so many states.
    Check(u64),
}

/// A failure that has yet to be explained.
pub struct Suspect {
    pub subject: Subject,
    pub symptom: Symptom,
    /// Whether only the checker saw it.
    pub is_rare: bool,
}

#[derive(Default)]
pub struct Trial {
    pub draft: Draft,
    pub is_accepted: bool,
    /// Of the runs that passed.
    pub features: Vec<Feature>,
    pub suspects: Vec<Suspect>,
    /// Whether a run that should have ended did not, which only the checker can judge.
    pub has_stalled: bool,
    /// Whether the checker saw every state, under every property but those of the suspects.
    pub is_decided: bool,
    /// Whether its runs go otherwise under today's revisions, if that was tried.
    pub differs: Option<bool>,
    pub fault: Option<String>,
    pub reach: Reach,
}

impl Trial {
    pub fn of(draft: Draft, method: Method, seed: u64, corpus: &Corpus, lab: &mut Lab<'_>) -> Self {
        let (mut trial, mut subject) = (Self::default(), Subject::new(draft));
        let done = accepted(&mut subject, method, lab).and_then(|model| {
            let Some(model) = model else { return Ok(()) };
            trial.is_accepted = true;
            trial.reach.declared_witnesses.extend(model.witnesses().iter().cloned());
            contain(|| trial.sample(subject.clone(), &model, seed, corpus, lab))?;
            match method {
                Method::Sample => Ok(()),
                Method::Check(states) => trial.check(subject.clone(), &model, states, lab),
            }
        });
        // Past a broken property, a model may well lose its way.
        let fault = done.err().filter(|_| trial.suspects.iter().all(|it| it.symptom.is_hang()));
        Self { draft: subject.draft, fault: fault.map(|it| it.to_string()), ..trial }
    }

    fn sample(
        &mut self,
        mut subject: Subject,
        model: &Model,
        mut seed: u64,
        corpus: &Corpus,
        lab: &mut Lab<'_>,
    ) {
        while let Some(property) = self.watch_runs(&subject, model, &mut seed, corpus, lab)
            && subject.ignored.len() < IGNORED_MAX
        {
            subject.ignored.push(property);
        }
    }

    /// Answers a property that ended most of the runs early, and so may hide others.
    fn watch_runs(
        &mut self,
        subject: &Subject,
        model: &Model,
        seed: &mut u64,
        corpus: &Corpus,
        lab: &mut Lab<'_>,
    ) -> Option<String> {
        let (mut runner, mut trails) = (watched_runner(subject, model, lab), Vec::new());
        let (mut features, mut passed) = (FxHashSet::default(), Findings::default());
        let (mut runs, mut dull, mut broken) = (0, 0, Vec::new());
        while dull < DULL_RUNS && runs < RUNS_MAX {
            (runs, dull, *seed) = (runs + 1, dull + 1, seed.wrapping_add(1));
            match runner.run(*seed, Order::Racy) {
                End::Broke(property, site) => {
                    let property = model.property_name(property);
                    broken.extend(site.and(Some(property)));
                    let subject = Subject { seed: *seed, ..subject.clone() };
                    self.suspect(&subject, Symptom { property: property.into(), site }, false);
                    continue;
                }
                End::Stalled if !subject.draft.is_endless() => {
                    self.has_stalled = true;
                    dull += 2;
                    continue;
                }
                End::Stalled => dull += 2,
                End::Void => continue,
                End::Passed => {}
            }
            runner.used.iter().for_each(|piece| _ = passed.used.insert(piece));
            for feature in runner.observer.iter().flat_map(Observer::features) {
                if subject.ignored.is_empty() && features.insert(feature) && !corpus.has(feature) {
                    dull = 0;
                }
            }
            if dull == 0 || trails.len() < COMPARED_RUNS {
                trails.extend(runner.observer.as_ref().map(|it| (*seed, it.trail)));
            }
        }
        lab.effort += runner.steps;
        self.reach.runs += runs;
        self.reach.steps.extend(runner.observer.take().into_iter().flat_map(|it| it.steps));
        passed.merge(runner.take_findings());
        if let Some(nearness) = features.iter().map(|it| it.nearness).max() {
            features.extend(pairs_of_witnesses(&passed, nearness));
            if nearness > Nearness::Far && corpus.values_differences() {
                self.differs = differs_from_today(subject, &trails, lab);
            }
        }
        if self.differs == Some(true) {
            self.features.extend(features.iter().map(|it| it.at_least(Nearness::Decisive)));
        }
        self.features.extend(features);
        self.note(&subject.draft, model, passed, lab);
        broken.first().filter(|_| 2 * broken.len() as u64 > runs).map(|&it| it.to_owned())
    }

    fn check(
        &mut self,
        mut subject: Subject,
        model: &Model,
        states: u64,
        lab: &mut Lab<'_>,
    ) -> Result<(), GaveUp> {
        while subject.ignored.len() <= IGNORED_MAX {
            let model = subject.judged(model);
            let report = lab.check(&model, states);
            self.reach.steps.extend(&report.findings.steps);
            match report.verdict {
                Verdict::Violation(found) => {
                    self.suspect(&subject, Symptom::of(&model, &found), true);
                    subject.ignored.push(found.property);
                }
                Verdict::Incomplete(fault @ GaveUp::ModelFault(_)) => return Err(fault),
                verdict => {
                    self.is_decided = verdict == Verdict::Verified;
                    if self.suspects.is_empty() {
                        self.note(&subject.draft, &model, report.findings, lab);
                    }
                    break;
                }
            }
        }
        Ok(())
    }

    fn suspect(&mut self, subject: &Subject, symptom: Symptom, is_rare: bool) {
        if self.suspects.iter().all(|known| known.symptom != symptom) {
            self.suspects.push(Suspect { subject: subject.clone(), symptom, is_rare });
        }
    }

    /// Translates `findings` into terms that hold for every workload.
    fn note(&mut self, draft: &Draft, model: &Model, findings: Findings, lab: &Lab<'_>) {
        let (ground, reach) = (lab.ground, &mut self.reach);
        let judged = ground.properties.iter().filter(|it| model.unjudged(it, &findings).is_none());
        reach.properties.extend(judged);
        let is_used = |key| model.revision(key).is_none_or(|it| findings.used.contains(it));
        reach.revisions.extend(ground.chosen.iter().filter(|it| is_used(it.0)));
        // Only a workload that has run to its end vouches for its operations.
        let is_idle = |(piece, role): (_, &Role)| {
            matches!(role, Role::Operation(_)) && !findings.used.contains(piece)
        };
        if !model.pieces().any(is_idle) {
            reach.forms.extend(draft.ops().map(|op| op.form));
        }
        reach.witnesses.extend(findings.witnesses);
    }
}

fn watched_runner(subject: &Subject, model: &Model, lab: &Lab<'_>) -> Runner {
    let mut runner = subject.runner(model);
    let is_chosen = |key: &str| lab.ground.chosen.iter().any(|it| it.0 == key);
    runner.observer = Some(Observer::new(model, is_chosen));
    runner
}

/// `trails` are seeds, each with the trail that its run left.
fn differs_from_today(subject: &Subject, trails: &[(u64, u64)], lab: &mut Lab<'_>) -> Option<bool> {
    let today = Some(&lab.ground.today).filter(|it| !it.is_empty())?;
    let model = lab.build(&subject.changed(today)).ok()?.ok()?;
    let compare = || {
        let mut runner = watched_runner(subject, &model, lab);
        let differs = trails.iter().any(|&(seed, trail)| {
            runner.run(seed, Order::Racy);
            runner.observer.as_ref().is_some_and(|it| it.trail != trail)
        });
        lab.effort += runner.steps;
        differs
    };
    contain(compare).ok()
}

fn accepted(
    subject: &mut Subject,
    method: Method,
    lab: &mut Lab<'_>,
) -> Result<Option<Model>, GaveUp> {
    for _ in 0..=REFUSALS_MAX {
        match lab.build(subject)? {
            Ok(model) => return Ok(Some(model)),
            Err(error) if method == Method::Sample && drop_refused(&mut subject.draft, &error) => {}
            Err(_) => break,
        }
    }
    Ok(None)
}

/// A model's author has named the risky situations, and a bug often needs two of them.
fn pairs_of_witnesses(findings: &Findings, nearness: Nearness) -> impl Iterator<Item = Feature> {
    let all = &findings.witnesses;
    all.iter().flat_map(move |one| {
        all.iter()
            .take_while(move |it| *it <= one)
            .map(move |it| Feature::new(Sort::Witnesses, nearness, (one, it)))
    })
}
