//! `vmrace corpus`: the table of upstream bugs, measured afresh.

use super::args::{Budgets, Selection};
use super::plan::{Entry, Plan};
use crate::BadInput;
use crate::output::{printable, progress, say, text};
use crate::scenario::{Bug, Case, Engine, Expectation, Strategy};
use crate::search::{Outcome, Search, Status};
use clap::{Args, ValueHint, value_parser};
use indicatif::HumanCount;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use vmrace_models::runtime::Catalog;
use vmrace_sim::Model;
use vmrace_sim::engine::{Seed, Simulator};

#[derive(Args)]
pub struct Arguments {
    /// Scenario files or folders; those with a [bug] table count
    #[arg(default_value = "shipped:", value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Runs under each strategy
    #[arg(long, value_name = "N", default_value = "10000", value_parser = value_parser!(u64).range(1..))]
    runs: u64,
    #[command(flatten)]
    budgets: Budgets,
}

pub fn corpus(arguments: &Arguments, catalog: &Catalog) -> anyhow::Result<Status> {
    let selection = Selection::all(&arguments.paths);
    let plan = Plan::read(&selection, &selection.overrides(), catalog)?;
    if !plan.refused.is_empty() {
        return Ok(Status::BadInput);
    }
    let bugs: Vec<(&Entry, &Bug)> = (plan.entries.iter())
        .filter_map(|it| Some((it, it.file.scenario().bug.as_ref()?)))
        .collect();
    if bugs.is_empty() {
        return Err(BadInput::new("no scenario here has a [bug] table").into());
    }
    let search = arguments.budgets.search(Engine::Check)?;
    let mut table = Table { catalog, search, runs: arguments.runs, status: Status::AsExpected };
    say!("{}", preamble(arguments.runs))?;
    for (entry, bug) in bugs {
        for (index, case) in entry.cases.iter().enumerate() {
            if case.expect != Expectation::Pass && !case.suspected {
                say!("| {} | {} |", link(bug), table.row(entry, index)?.join(" | "))?;
            }
        }
    }
    Ok(table.status)
}

fn preamble(runs: u64) -> String {
    let runs = HumanCount(runs);
    format!(
        "# The corpus of upstream bugs\n\n\
         `vmrace corpus scenarios > docs/corpus.md` writes this page. Each row is a case that fails.\n\n\
         - **Steps**: the length of a shortest counterexample, from `check --no-reduction`.\n\
         - **Fix** and **States**: the scenario's next passing case, and the states that verify it.\n\
         - **Random** and **PCT**: how many of {runs} seeds break the property under that strategy.\n\n\
         | Bug | Case | Property | Steps | Fix | States | Random | PCT |\n\
         |---|---|---|--:|---|--:|--:|--:|"
    )
}

struct Table<'a> {
    catalog: &'a Catalog,
    search: Search,
    runs: u64,
    status: Status,
}

impl Table<'_> {
    fn row(&mut self, entry: &Entry, index: usize) -> anyhow::Result<[String; 7]> {
        let (before, after) = entry.cases.split_at(index);
        let case = &after[0];
        let fix = after.iter().chain(before).find(|it| it.expect == Expectation::Pass);
        let model = entry.build(case, self.catalog)?;
        let unreduced = Search { reduction: false, ..self.search.clone() };
        let steps = self.figure(entry, &unreduced, case, |it| {
            Some(it.failures.first()?.recording.trace.steps.len() as u64)
        })?;
        let search = self.search.clone();
        let states = fix.map(|fix| self.figure(entry, &search, fix, |it| it.report.states));
        let name = |case: &Case| escape(case.name.as_deref().unwrap_or_default());
        Ok([
            name(case),
            format!("`{}`", case.expect),
            steps,
            fix.map(name).unwrap_or_default(),
            states.transpose()?.unwrap_or_default(),
            self.hits(case, &model, Strategy::Random),
            self.hits(case, &model, Strategy::Pct),
        ])
    }

    /// A number from a search that went as expected, and otherwise a question mark.
    fn figure(
        &mut self,
        entry: &Entry,
        search: &Search,
        case: &Case,
        figure: impl Fn(&Outcome) -> Option<u64>,
    ) -> anyhow::Result<String> {
        let (label, model) = (entry.file.label(), entry.build(case, self.catalog)?);
        let outcome = progress::watched(search, label).outcome(case, &model);
        self.status = self.status.max(outcome.status());
        if outcome.status() != Status::AsExpected {
            anstream::eprintln!("{}", printable(&format!("{label}: {}", text::verdict(&outcome))));
            return Ok("?".to_owned());
        }
        Ok(figure(&outcome).map(|it| HumanCount(it).to_string()).unwrap_or_default())
    }

    fn hits(&mut self, case: &Case, model: &Model, strategy: Strategy) -> String {
        if !case.suits(Engine::Run) && case.is_endless() {
            return "n/a".to_owned();
        }
        let mut sampling = self.search.sampling(case);
        sampling.strategy = strategy.into();
        let mut simulator = Simulator::new(model, &sampling);
        let mut hits = 0;
        for seed in 0..self.runs {
            if self.search.budget.interrupt.load(Ordering::Relaxed) {
                self.status = self.status.max(Status::GaveUp);
                return "?".to_owned();
            }
            let verdict = simulator.run(Seed(seed));
            hits += u64::from(
                verdict.broken_property().is_some_and(|it| case.expect.is_violation_of(it)),
            );
        }
        HumanCount(hits).to_string()
    }
}

fn link(bug: &Bug) -> String {
    let is_plain = |url: &&str| {
        url.starts_with("https://")
            && url.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/?#=&%+".contains(c))
    };
    match bug.url.as_deref().filter(is_plain) {
        Some(url) => format!("[{}]({url})", escape(&bug.id)),
        None => escape(&bug.id),
    }
}

/// A scenario's text as Markdown that shows just that text.
fn escape(text: &str) -> String {
    let escaped = |c: char| "\\`*_[]<>|&~$".contains(c).then_some('\\').into_iter().chain([c]);
    printable(text).chars().flat_map(escaped).collect()
}
