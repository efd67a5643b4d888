//! What an exploration covered, and what it did not.

use super::ground::{Choice, Ground};
use super::{Extent, Finding};
use crate::search::Status;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use vmrace_models::workload::ThreadGroup;
use vmrace_sim::Site;

/// What one trial or many came to.
#[derive(Default)]
pub struct Reach {
    pub runs: u64,
    pub steps: BTreeMap<Site, &'static str>,
    pub witnesses: BTreeSet<String>,
    /// A model declares only those of the modules that its workload needs.
    pub declared_witnesses: BTreeSet<String>,
    pub properties: BTreeSet<&'static str>,
    pub revisions: BTreeSet<Choice>,
    pub forms: BTreeSet<usize>,
}

impl Reach {
    pub fn merge(&mut self, other: Self) {
        self.runs += other.runs;
        self.steps.extend(other.steps);
        self.witnesses.extend(other.witnesses);
        self.declared_witnesses.extend(other.declared_witnesses);
        self.properties.extend(other.properties);
        self.revisions.extend(other.revisions);
        self.forms.extend(other.forms);
    }

    pub fn sum_up(self, ground: &Ground<'_>, summary: &mut Summary) {
        let forms = ground.vocabulary.forms.iter().enumerate();
        let idle_forms = forms.filter(|(form, _)| !self.forms.contains(form));
        summary.idle_operations = idle_forms.map(|(_, form)| form.usage.syntax).collect();
        summary.idle_properties = ground.properties.clone();
        summary.idle_properties.retain(|it| !self.properties.contains(it));
        summary.idle_revisions = ground.chosen.clone();
        summary.idle_revisions.retain(|it| !self.revisions.contains(it));
        summary.varied = ground.dials.iter().map(|it| (it.key, it.values.clone())).collect();
        summary.unreached = &self.declared_witnesses - &self.witnesses;
        (summary.steps, summary.reached) = (self.steps, self.witnesses);
    }
}

/// The small workloads that were all given to the checker, with the default of each open setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Swept {
    /// None has more threads or more operations than this.
    #[serde(flatten)]
    pub extent: Extent,
    /// How many the model accepted, of this shard's.
    pub workloads: u64,
    /// How many fail, other than by their script or as the baseline does.
    pub failing: u64,
    /// On how many the checker gave up.
    pub undecided: u64,
}

/// What came of an exploration.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// One for each cause, in the order in which they were found.
    pub findings: Vec<Finding>,
    /// The workloads that the model accepted. The steered search may try one twice.
    pub workloads: u64,
    /// Those of them that the checker saw through.
    pub checked: u64,
    /// The sampled runs of all of them.
    pub runs: u64,
    /// The settings that were left open, `memory` among them, each with its values.
    pub varied: BTreeMap<&'static str, Vec<&'static str>>,
    /// Absent until the smallest are done.
    pub swept: Option<Swept>,
    /// The failures that were hangs of the script's own making.
    pub script_hangs: u64,
    /// The failures that the baseline has too, by property.
    pub in_baseline: BTreeMap<String, u64>,
    /// The failures that were not shrunk, or not seen again, by property.
    pub unexplained: BTreeMap<String, u64>,
    /// Each way in which the model panicked, with the smallest workload that did it.
    pub faults: BTreeMap<String, Vec<ThreadGroup>>,
    /// How many things the search told apart: steps by what they wrote, and pairs of steps.
    pub features: usize,
    /// The steps that were taken, with their labels.
    pub steps: BTreeMap<Site, &'static str>,
    /// The witnesses that were reached.
    pub reached: BTreeSet<String>,
    /// The other witnesses of the modules that were installed.
    pub unreached: BTreeSet<String>,
    /// The operations that were in no workload that ran to its end.
    pub idle_operations: Vec<&'static str>,
    /// The properties that never had anything to judge.
    pub idle_properties: Vec<&'static str>,
    /// The chosen revisions that no passing run used.
    pub idle_revisions: Vec<(&'static str, &'static str)>,
    /// Whether the user stopped it.
    pub was_interrupted: bool,
}

impl Summary {
    /// Why having found nothing means nothing, if so.
    pub fn doubt(&self) -> Option<String> {
        if self.was_interrupted {
            Some("it was interrupted".into())
        } else if !self.faults.is_empty() {
            Some("the model is faulty".into())
        } else if self.workloads == 0 {
            Some("no workload was run".into())
        } else if let Some(property) = self.unexplained.keys().next() {
            Some(format!("`{property}` failed, and the cause was not found"))
        } else {
            let (key, name) = self.idle_revisions.first()?;
            Some(format!("`{key} = \"{name}\"` was never used"))
        }
    }

    /// A finding is not as expected. Without one, a [doubt](Self::doubt) is giving up.
    pub fn status(&self) -> Status {
        match self.doubt() {
            _ if !self.findings.is_empty() => Status::NotAsExpected,
            Some(_) => Status::GaveUp,
            None => Status::AsExpected,
        }
    }
}
