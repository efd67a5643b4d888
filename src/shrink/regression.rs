//! A failure as a scenario, which outlives changes to the model as a recording does not.

use super::case_of;
use super::effort::Effort;
use super::hunt::check_briefly;
use crate::recording::Recording;
use crate::scenario::{Case, Engine, Expectation, Memory, Scenario, Strategy};
use crate::search::Search;
use std::num::NonZeroUsize;
use std::time::Instant;
use vmrace_models::runtime::{Catalog, InputError, Revisions};
use vmrace_sim::Model;
use vmrace_sim::engine::{Budget, Choices, Ending, Machine, Verdict, replay};

/// How many steps the search for a seed may take, roughly.
const SEEKING_STEPS: u64 = 5_000_000;

/// The workload of `failure`, with the engines that are known to find the failure in it, and a seed
/// that gives it at once.
///
/// It expects what the failed case expected, so the scenario of a surprise fails until the bug is
/// fixed. It checks only the broken property. It names only the revisions that the
/// failure uses and that are not today's, so it follows the fix.
///
/// # Errors
/// If `catalog` cannot build the scenario of `failure`.
pub fn regression(failure: &Recording, catalog: &Catalog) -> Result<Scenario, InputError> {
    regression_within(failure, catalog, &Budget::default())
}

/// As [`regression`]. If `budget` runs out, the scenario may lack a seed or an engine.
pub(crate) fn regression_within(
    failure: &Recording,
    catalog: &Catalog,
    budget: &Budget,
) -> Result<Scenario, InputError> {
    let effort = Effort::new(SEEKING_STEPS, budget, Instant::now());
    let mut case = case_of(failure, catalog)?;
    let property = failure.property();
    // A shrunk workload may lack its `resume all`, say, and deadlock once the bug is fixed.
    case.check = Some(vec![property.to_owned()]);
    if !case.expect.is_violation_of(property) {
        (case.expect, case.suspected, case.confirmed) = (Expectation::Pass, false, false);
    }
    drop_unused_revisions(&mut case, failure, catalog)?;
    let model = case.build(catalog)?;
    let seed = failing_seed(&case, &model, failure, effort.budget());
    let is_checkable = failure.engine == Engine::Check
        || check_briefly(&model, effort.budget())
            .is_some_and(|it| it.verdict.broken_property().is_some());
    let engines = match (is_checkable, seed) {
        (true, Some(_)) => vec![Engine::Check, Engine::Run],
        (true, None) => vec![Engine::Check],
        (false, _) => vec![Engine::Run],
    };
    let scenario = case.to_scenario();
    Ok(Scenario {
        seed,
        engines: Some(engines),
        memory: scenario.memory.filter(|&it| it != Memory::Sc),
        strategy: scenario.strategy.filter(|&it| it != Strategy::Mixed),
        protocols: unusual_revisions(&case, catalog)?,
        ..scenario
    })
}

/// Shrinking may have taken away all that used a revision, and a case that chose it could not pass.
fn drop_unused_revisions(
    case: &mut Case,
    failure: &Recording,
    catalog: &Catalog,
) -> Result<(), InputError> {
    let model = case.build(catalog)?;
    let mut machine = Machine::new(&model);
    for decision in &failure.schedule.decisions {
        machine.step(decision.actor, Choices::Exactly(&decision.choices));
    }
    let used = machine.take_findings().used;
    let mut plain = case.clone();
    for protocol in catalog.find(&case.model)?.protocols() {
        if model.revision(protocol.key).is_some_and(|piece| !used.contains(piece)) {
            plain.revisions.set(protocol.key, protocol.today);
        }
    }
    // A revision can also shape the model without being asked for.
    let fails_alike = |model: Model| match replay(&model, &failure.schedule).ending {
        Ending::Violation(violation) => violation.property == failure.property(),
        _ => false,
    };
    if plain != *case && plain.build(catalog).is_ok_and(fails_alike) {
        *case = plain;
    }
    Ok(())
}

fn failing_seed(case: &Case, model: &Model, failure: &Recording, budget: Budget) -> Option<u64> {
    // The simulator cannot tell a loop from a long run.
    if failure.schedule.loop_start.is_some() {
        return None;
    }
    let length = case.steps.unwrap_or(0).max(failure.schedule.decisions.len() as u64);
    let mut case = case.clone();
    case.runs = (SEEKING_STEPS / length.saturating_add(super::effort::restart(model) + 1)).max(1);
    let search = Search { jobs: NonZeroUsize::MIN, budget, ..Search::new(Engine::Run) };
    match search.report(&case, model).verdict {
        Verdict::Violation(found) if found.property == failure.property() => Some(found.seed?.0),
        _ => None,
    }
}

fn unusual_revisions(case: &Case, catalog: &Catalog) -> Result<Revisions, InputError> {
    let mut unusual = Revisions::today();
    for protocol in catalog.find(&case.model)?.protocols() {
        if let Some(chosen) = case.revisions.name(protocol.key).filter(|&it| it != protocol.today) {
            unusual.set(protocol.key, chosen);
        }
    }
    Ok(unusual)
}
