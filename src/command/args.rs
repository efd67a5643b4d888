//! The options that several commands share.

use super::shell::catch_interrupt;
use crate::scenario::{Engine, Memory, Overrides};
use crate::search::Search;
use clap::{Args, ValueHint, value_parser};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use vmrace_sim::engine::default_memory_budget;

const JOBS_MAX: i64 = 1024;

/// Which cases to run, and what to change in them.
#[derive(Args)]
pub struct Selection {
    /// Scenario files, folders of them, or `shipped:NAME`
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// Only the cases with this name
    #[arg(long, value_name = "NAME")]
    pub case: Vec<String>,
    /// Use this revision of a protocol in every case
    #[arg(long, value_name = "PROTOCOL=REVISION", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Expect this of every case: `pass`, or a property that should fail
    #[arg(long, value_name = "OUTCOME")]
    pub expect: Option<String>,
    /// Use this memory model in every case
    #[arg(long, value_name = "MODEL", ignore_case = true)]
    pub memory: Option<Memory>,
}

impl Selection {
    /// Every case at `paths`, as it is written.
    pub fn all(paths: &[PathBuf]) -> Self {
        let (case, set, expect, memory) = Default::default();
        Self { paths: paths.to_vec(), case, set, expect, memory }
    }

    pub fn overrides(&self) -> Overrides {
        Overrides {
            protocols: self.set.clone(),
            expect: self.expect.clone(),
            memory: self.memory,
            ..Overrides::default()
        }
    }
}

/// How many cores to use.
#[derive(Args)]
pub struct Jobs {
    /// Threads to use; it never changes the verdict, property or seed [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u16).range(1..=JOBS_MAX))]
    jobs: Option<u16>,
}

impl Jobs {
    pub fn count(&self) -> Option<NonZeroUsize> {
        self.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()))
    }
}

/// What a search may use.
#[derive(Args)]
#[command(next_help_heading = "Budgets (running out is `incomplete`)")]
pub struct Budgets {
    #[command(flatten)]
    jobs: Jobs,
    /// Time for each case, from building its model to telling its story, such as 90s or 10m
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    max_time: Option<Duration>,
    /// Memory for the whole process, such as 500MB or 4GiB [default: two thirds of what is free]
    #[arg(long, value_name = "SIZE", value_parser = |size: &str| parse_size::parse_size(size))]
    max_memory: Option<u64>,
    /// Steps for each sampled run [default: 10000000, or 10000 for a `forever` without `steps`]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
}

impl Budgets {
    /// A search within these budgets, which Ctrl-C or SIGTERM ends too.
    pub fn search(&self, engine: Engine) -> anyhow::Result<Search> {
        let mut search = Search::new(engine);
        search.jobs = self.jobs.count().unwrap_or(search.jobs);
        search.steps_max = self.max_steps;
        search.budget.time = self.max_time;
        search.budget.memory = Some(self.max_memory.unwrap_or_else(default_memory_budget));
        search.budget.interrupt = catch_interrupt()?;
        Ok(search)
    }
}

/// What an exhaustive search may use. Sampling stores no states.
#[derive(Args)]
#[command(next_help_heading = "Budgets (running out is `incomplete`)")]
pub struct CheckerBudgets {
    #[command(flatten)]
    common: Budgets,
    /// States for the checker
    #[arg(long, value_name = "N")]
    max_states: Option<u64>,
}

impl CheckerBudgets {
    /// As [`Budgets::search`].
    pub fn search(&self, engine: Engine) -> anyhow::Result<Search> {
        let mut search = self.common.search(engine)?;
        search.budget.states = self.max_states;
        Ok(search)
    }
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (protocol, revision) = text.split_once('=').ok_or("write PROTOCOL=REVISION")?;
    Ok((protocol.to_owned(), revision.to_owned()))
}
