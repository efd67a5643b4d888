//! The protocol steps that a scenario never reaches.
//!
//! A step is an `.await` somewhere in a model, so nothing can list them without running them. The
//! steps that other scenarios of the same model reach stand in for that list.

use super::{Outcome, Search};
use crate::scenario::{Case, Engine, Overrides, shipped};
use std::collections::BTreeMap;
use vmrace_models::runtime::Catalog;
use vmrace_sim::engine::{Budget, Findings, Seed, Simulator, StepBound};
use vmrace_sim::{Model, Site};

/// A case is sampled until this many runs in a row show no step that was unknown.
const RUNS: u64 = 20;
const STEPS: u64 = 2_000;

/// The steps known for each model.
pub(crate) struct Baseline(BTreeMap<String, Findings>);

impl Baseline {
    /// Samples `cases`, and the shipped scenarios of their models, unless `budget` runs out.
    pub fn sample(catalog: &Catalog, cases: &[Case], budget: &Budget) -> Option<Self> {
        let empty = |case: &Case| (case.model.clone(), Findings::default());
        Self(cases.iter().map(empty).collect()).learn(catalog, cases, budget)
    }

    /// Samples the shipped scenarios of `model` alone.
    pub fn of_model(catalog: &Catalog, model: &str, budget: &Budget) -> Option<Self> {
        Self([(model.to_owned(), Findings::default())].into()).learn(catalog, &[], budget)
    }

    fn learn(self, catalog: &Catalog, cases: &[Case], budget: &Budget) -> Option<Self> {
        let (meter, Self(mut models)) = (budget.start(), self);
        // A user's catalog may lack a shipped model or revision, and then has no use for its steps.
        let shipped: Vec<Case> = (shipped::all().into_iter())
            .filter_map(|it| it.read().ok()?.cases(catalog, &Overrides::default()).ok())
            .flatten()
            .filter(|case| case.suits(Engine::Check))
            .collect();
        for case in cases.iter().chain(&shipped) {
            meter.check().ok()?;
            if let Some(known) = models.get_mut(&case.model)
                && let Ok(model) = case.build(catalog)
            {
                learn_steps(known, case, &model);
            }
        }
        Some(Self(models))
    }

    /// The known steps of its model that `outcome` did not reach, each with its label.
    pub fn missed_by(&self, outcome: &Outcome) -> Vec<(Site, &'static str)> {
        self.missed(&outcome.case.model, &outcome.report.findings.steps)
    }

    /// The known steps of `model` that are not among `taken`.
    pub fn missed(&self, model: &str, taken: &BTreeMap<Site, &str>) -> Vec<(Site, &'static str)> {
        let known = self.0.get(model).into_iter().flat_map(|it| &it.steps);
        let missed = known.filter(|(site, _)| !taken.contains_key(site));
        missed.map(|(&site, &label)| (site, label)).collect()
    }
}

fn learn_steps(known: &mut Findings, case: &Case, model: &Model) {
    let mut sampling = Search::new(Engine::Run).sampling(case);
    (sampling.coverage, sampling.bound) = (true, StepBound::Asked(STEPS));
    let mut simulator = Simulator::new(model, &sampling);
    for first in (0..).step_by(RUNS as usize) {
        for seed in first..first + RUNS {
            simulator.run(Seed(seed));
        }
        let before = known.steps.len();
        known.merge(simulator.take_findings());
        if known.steps.len() == before {
            return;
        }
    }
}
