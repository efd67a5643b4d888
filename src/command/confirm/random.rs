//! `vmrace confirm --random`.

use super::{Arguments, emit, show, status};
use crate::BadInput;
use crate::confirm::random::{Agreement, Comparison, settings};
use crate::confirm::{Bench, Finding, Verdict};
use crate::output::{counted, say};
use crate::report::json;
use crate::search::Status;
use indicatif::ProgressBar;
use serde::Serialize;
use vmrace_models::runtime::{Catalog, Revisions, Runtime, look_up};

/// How far the model and the JVM have agreed.
#[derive(Default, Serialize)]
struct Tally {
    workloads: u64,
    operations: usize,
    events: usize,
}

#[derive(Serialize)]
struct Line<'a> {
    jvm: String,
    agreed: &'a Tally,
    /// Those of the workload on which they differ.
    seed: Option<u64>,
    protocols: Option<&'a Revisions>,
    #[serde(flatten)]
    finding: &'a Finding,
}

/// Stops at the first disagreement, and shrinks it.
pub fn compare(
    count: u64,
    arguments: &Arguments,
    catalog: &Catalog,
    bench: &mut Bench,
) -> anyhow::Result<Status> {
    let (runtime, jvm) = (catalog.find(bench.jdk.vm.model())?, bench.jdk.to_string());
    let (mut agreed, progress) = (Tally::default(), ProgressBar::new(count));
    for seed in (0..count).map(|offset| arguments.seed.wrapping_add(offset)) {
        let revisions = revisions(runtime, seed, arguments, bench)?;
        let comparison = Comparison::new(runtime, revisions.clone(), bench)?;
        let found = match comparison.try_seed(seed, bench)? {
            Agreement::Whole { operations, facts } => {
                agreed.workloads += 1;
                agreed.operations += operations;
                agreed.events += facts;
                progress.inc(1);
                continue;
            }
            Agreement::Broken(found) => comparison.shrink(*found, bench)?,
        };
        progress.finish_and_clear();
        let chosen: String =
            revisions.iter().map(|(key, name)| format!(", {key}={name}")).collect();
        let (subject, finding) = (format!("seed {seed} on {jvm}{chosen}"), &found.finding);
        if arguments.json {
            let (seed, protocols) = (Some(seed), Some(&revisions));
            json::print(&Line { jvm, agreed: &agreed, seed, protocols, finding })?;
        } else {
            show(&subject, finding)?;
            say!("Before that they agreed on {}.", counted(agreed.workloads, "workload"))?;
        }
        if let Some(folder) = &arguments.emit {
            emit(folder, &subject, finding, &found.run)?;
        }
        return Ok(status(finding.result));
    }
    progress.finish_and_clear();
    let (workloads, events) = (counted(count, "workload"), counted(agreed.events, "event"));
    let operations = counted(agreed.operations, "operation");
    let reason = format!("the two agree on {workloads}: {operations} with {events}");
    let finding = &Finding::new(Verdict::Confirmed, reason);
    if arguments.json {
        json::print(&Line { jvm, agreed: &agreed, seed: None, protocols: None, finding })?;
    } else {
        show(&format!("the model on {jvm}"), finding)?;
    }
    Ok(Status::AsExpected)
}

/// Consecutive seeds go through every combination of the settings that `--set` leaves open.
fn revisions(
    runtime: &dyn Runtime,
    seed: u64,
    arguments: &Arguments,
    bench: &Bench,
) -> Result<Revisions, BadInput> {
    let (mut revisions, mut rest) = (Revisions::today(), seed);
    for (key, names) in settings(bench.jdk.vm) {
        revisions.set(key, names[(rest % names.len() as u64) as usize]);
        rest /= names.len() as u64;
    }
    let protocols = runtime.protocols();
    for (key, name) in &arguments.set {
        let protocol = look_up("protocol", key, &protocols, |protocol| protocol.key)?;
        revisions.set(protocol.key, protocol.revision(name)?.name);
    }
    Ok(revisions)
}
