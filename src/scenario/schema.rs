//! What a scenario file holds, as plain data.

use super::keywords::{Engine, Memory, Strategy};
use serde::{Deserialize, Serialize};
use vmrace_models::runtime::Revisions;
use vmrace_models::workload::ThreadGroup;

/// The contents of a scenario file. `docs/scenarios.md` describes each key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a scenario")]
pub struct Scenario {
    /// What the scenario shows, in a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The runtime, such as `openj9`.
    pub model: String,
    /// The first seed of `run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// `pass`, or the property that should fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<String>,
    /// The only properties that count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Vec<String>>,
    /// The witnesses that a passing case must reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Vec<String>>,
    /// The memory model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Memory>,
    /// The engines that suit its size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engines: Option<Vec<Engine>>,
    /// How many seeds `run` tries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<u64>,
    /// How `run` schedules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strategy: Option<Strategy>,
    /// Where `run` ends each run, for workloads that have no end of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    /// Whether the expected violation is in today's upstream, and unconfirmed on a real JVM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspected: Option<bool>,
    /// Whether it has been seen on a real JVM. It is then no longer `suspected`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
    /// The upstream bug that it retells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bug: Option<Bug>,
    /// The revisions that are not today's.
    #[serde(default, skip_serializing_if = "Revisions::is_empty")]
    pub protocols: Revisions,
    /// The workload.
    pub threads: Vec<ThreadGroup>,
    /// Variations that share the workload. Without any, the scenario is its own only case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Variation>,
}

/// One `[[cases]]` table. Each key stands in for the [`Scenario`]'s, except `protocols`, which is
/// merged over it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[cases]] table")]
pub struct Variation {
    /// What results and `--case` call it.
    pub name: String,
    /// See [`Scenario::seed`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// See [`Scenario::expect`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<String>,
    /// See [`Scenario::check`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Vec<String>>,
    /// See [`Scenario::reach`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Vec<String>>,
    /// See [`Scenario::memory`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Memory>,
    /// See [`Scenario::engines`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engines: Option<Vec<Engine>>,
    /// See [`Scenario::runs`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<u64>,
    /// See [`Scenario::strategy`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strategy: Option<Strategy>,
    /// See [`Scenario::steps`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    /// See [`Scenario::suspected`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspected: Option<bool>,
    /// See [`Scenario::confirmed`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
    /// See [`Scenario::protocols`].
    #[serde(default, skip_serializing_if = "Revisions::is_empty")]
    pub protocols: Revisions,
}

/// The `[bug]` table, which puts a scenario into `vmrace corpus`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [bug] table with an `id`")]
pub struct Bug {
    /// Its name upstream, such as `OpenJ9 #15939`.
    pub id: String,
    /// Its report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl Scenario {
    /// The text of a scenario file that reads back as this scenario.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("every part of a scenario has a TOML form")
    }
}
