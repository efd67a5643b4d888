//! `vmrace explore`.

mod json;
mod reporter;
mod text;

use super::args::{Jobs, assignment};
use super::explain::Telling;
use super::outputs::junit_path;
use super::shell::catch_interrupt;
use crate::BadInput;
use crate::explore::{DEFAULT_TIME, Event, Exploration};
use crate::scenario::Memory;
use crate::search::{Shard, Status};
use clap::{Args, ValueEnum, ValueHint, value_parser};
use reporter::Reporter;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;
use vmrace_models::runtime::Catalog;

#[derive(Args)]
pub struct Arguments {
    /// The model, such as `openj9`
    model: String,
    /// Use this revision of a protocol; a setting that you leave out is varied
    #[arg(long, value_name = "PROTOCOL=REVISION", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Use only this memory model [default: each]
    #[arg(long, value_name = "MODEL", ignore_case = true)]
    memory: Option<Memory>,
    /// Report only what these revisions do not break, and end at the first such finding
    #[arg(long, ignore_case = true)]
    baseline: Option<Baseline>,
    /// With a baseline, go on after a finding
    #[arg(long)]
    keep_going: bool,
    /// End after this long, such as 10m [default: 1m, unless --workloads is given]
    #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// End after this many workloads, which are the same on every machine
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    workloads: Option<u64>,
    /// What decides every workload and run
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Take the I-th of N parts of the small workloads, and breed larger ones of its own
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    jobs: Jobs,
    /// Write each finding as a scenario in this folder; no file is replaced
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath, help_heading = "Results")]
    save: Option<PathBuf>,
    /// Print a line of JSON for each finding, and one that sums up
    #[arg(long, help_heading = "Results")]
    json: bool,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = junit_path)]
    #[arg(help_heading = "Results")]
    junit: Option<PathBuf>,
    /// Also list the steps that the shipped scenarios take and no workload did
    #[arg(long, help_heading = "Results")]
    coverage: bool,
    #[command(flatten)]
    telling: Telling,
}

#[derive(Clone, Copy, ValueEnum)]
enum Baseline {
    /// Today's revision of each protocol that --set names
    Today,
}

pub fn explore(arguments: &Arguments, catalog: &Catalog) -> anyhow::Result<Status> {
    let usual = Exploration::new(catalog.find(&arguments.model).map_err(BadInput::from)?.name());
    let exploration = Exploration {
        set: arguments.set.clone(),
        memory: arguments.memory,
        against_today: arguments.baseline.is_some(),
        keeps_going: arguments.keep_going,
        seed: arguments.seed,
        shard: arguments.shard.unwrap_or(Shard::WHOLE),
        time: arguments.duration.or(arguments.workloads.is_none().then_some(DEFAULT_TIME)),
        workloads: arguments.workloads,
        jobs: arguments.jobs.count().unwrap_or(usual.jobs),
        interrupt: catch_interrupt()?,
        ..usual
    };
    let (mut reporter, mut trouble) = (Reporter::new(arguments, &exploration, catalog)?, None);
    let summary = exploration.watch(catalog, |event| {
        match event {
            Event::Found(finding) => trouble = reporter.found(finding).err(),
            Event::Progress(summary) => reporter.progress(summary),
        }
        if trouble.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let summary = summary.map_err(BadInput::from)?;
    trouble.map_or_else(|| reporter.finish(&summary), Err)?;
    Ok(summary.status())
}
