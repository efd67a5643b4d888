//! A counterexample, an order of whole operations that fails likewise, and a revision that does not.

use super::execution::Execution;
use super::plan::{Action, MOUNT, Plan};
use super::prediction::Prediction;
use crate::scenario::{Case, Expectation};
use std::collections::BTreeSet;
use vmrace_models::runtime::{Protocol, Revisions, Runtime};
use vmrace_models::workload::ThreadKind;
use vmrace_sim::Model;
use vmrace_sim::engine::{Dice, Schedule};

/// How many other orders are tried if the counterexample's own splits an operation.
const ORDERS_MAX: usize = 100;
/// The most operations in one of those.
const TURNS_MAX: usize = 200;
/// The most handles that are invoked after the failure.
const PROBES_MAX: usize = 8;

/// A failure of a model, which a real JVM may or may not have.
pub struct Suspect<'a> {
    pub runtime: &'a dyn Runtime,
    pub case: &'a Case,
    /// What `case` builds.
    pub model: &'a Model,
    pub property: &'a str,
    pub schedule: &'a Schedule,
    /// The cases of its scenario.
    pub siblings: &'a [Case],
}

impl Suspect<'_> {
    pub(super) fn predict(&self, plan: &Plan) -> Option<Prediction> {
        Prediction::new(self.runtime, &self.case.revisions, plan)
    }

    /// An order that breaks the property without splitting an operation, and the index of the
    /// action that does so. What follows that action only makes the damage show.
    pub(super) fn plan(&self) -> Option<(Plan, usize)> {
        let mut dice = Dice::new(0);
        let own = Execution::along(self.model, &self.schedule.decisions);
        let others =
            (0..ORDERS_MAX).map(|_| Execution::at_random(self.model, &mut dice, TURNS_MAX));
        let (plan, failure) = [own].into_iter().chain(others).find_map(|execution| {
            let plan = execution.plan();
            let failure = self.predict(&plan)?.failure(self.property)?;
            Some((plan.cut(failure + 1), failure))
        })?;
        Some((self.with_handles_invoked(plan), failure))
    }

    /// Nothing shows of a stale handle until it is invoked. The model says which still can be.
    fn with_handles_invoked(&self, plan: Plan) -> Plan {
        let handles = plan.actions.iter().flat_map(|action| {
            action.instruction.operands_for("<handle>").map(|it| (action.thread.as_str(), it))
        });
        let mut carriers = plan.threads();
        carriers.retain(|&(_, kind)| kind == ThreadKind::Carrier);
        let mut longer = plan.clone();
        for (thread, handle) in handles.collect::<BTreeSet<_>>().into_iter().take(PROBES_MAX) {
            let invoke = Action::new(thread, "invoke <handle>", &[handle]);
            let mounts = carriers.iter().map(|(it, _)| vec![Action::new(it, MOUNT, &[thread])]);
            let mut tries = [Vec::new()].into_iter().chain(mounts).map(|mount| Plan {
                actions: [longer.actions.clone(), mount, vec![invoke.clone()]].concat(),
            });
            longer = tries.find(|it| self.predict(it).is_some()).unwrap_or(longer);
        }
        longer
    }

    /// The choices of revisions that may be rid of the failure, the likeliest first: those of the
    /// scenario's passing cases, today's, and each that is proposed. All keep the case's settings.
    pub(super) fn repairs(&self) -> Vec<Revisions> {
        let (faulty, protocols) = (&self.case.revisions, self.runtime.protocols());
        let (settings, protocols): (Vec<_>, Vec<_>) =
            protocols.iter().partition(|protocol| protocol.is_setting);
        let with = |choices: &[(&str, &str)]| {
            let mut revisions = faulty.clone();
            choices.iter().for_each(|(key, name)| revisions.set(key, name));
            revisions
        };
        let today = with(&protocols.iter().map(|it| (it.key, it.today)).collect::<Vec<_>>());
        let passing = self.siblings.iter().rev().filter(|it| it.expect == Expectation::Pass);
        let mut repairs: Vec<_> = passing.map(|it| it.revisions.clone()).collect();
        repairs.retain(|it| {
            settings.iter().all(|setting| it.name(setting.key) == faulty.name(setting.key))
        });
        repairs.sort_by_key(|it| *it != today);
        repairs.push(today.clone());
        for Protocol { key, revisions, .. } in protocols {
            let proposed = revisions.iter().filter(|it| it.name.starts_with("proposed-"));
            repairs.extend(proposed.map(|it| with(&[(key, it.name)])));
        }
        repairs.retain(|it| it != faulty);
        repairs
    }
}
