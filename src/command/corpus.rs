//! `vmrace corpus`: the table of upstream bugs, measured afresh.

use super::allowance::Share;
use super::args::{CheckerBudgets, Selection};
use super::attempt::Attempt;
use super::plan::{Entry, Plan};
use crate::BadInput;
use crate::output::{printable, say, tell};
use crate::report::text;
use crate::scenario::{Bug, Case, Engine, Expectation, Strategy};
use crate::search::{Outcome, Search, Status};
use clap::{Args, ValueHint, value_parser};
use indicatif::HumanCount;
use std::path::PathBuf;
use vmrace_models::runtime::{Catalog, InputError, Location};
use vmrace_sim::Model;
use vmrace_sim::engine::{Seed, Simulator};

#[derive(Args)]
pub struct Arguments {
    /// Scenario files or folders; those with a `[bug]` table count
    #[arg(default_value = "shipped:", value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Runs under each strategy
    #[arg(long, value_name = "N", default_value = "10000", value_parser = value_parser!(u64).range(1..))]
    runs: u64,
    #[command(flatten)]
    budgets: CheckerBudgets,
}

/// The workloads are small, but a thread that polls can keep thousands of runs from ending.
const STEPS_MAX: u64 = 2_000;

pub fn corpus(arguments: &Arguments, catalog: &Catalog) -> anyhow::Result<Status> {
    let selection = Selection::all(&arguments.paths);
    let mut search = arguments.budgets.search(Engine::Check)?;
    let steps = *search.steps_max.get_or_insert(STEPS_MAX);
    let plan = Plan::read(&selection, &selection.overrides(), catalog, &search.budget)?;
    if !plan.refused.is_empty() {
        return Ok(Status::BadInput);
    }
    let bugs: Vec<(&Entry, &Bug)> = (plan.entries.iter())
        .filter_map(|it| Some((it, it.file.scenario().bug.as_ref()?)))
        .collect();
    if bugs.is_empty() {
        return Err(BadInput::new("no scenario here has a [bug] table").into());
    }
    let mut table = Table { catalog, search, runs: arguments.runs, status: Status::AsExpected };
    say!("{}", preamble(arguments.runs, steps))?;
    for (entry, bug) in bugs {
        for (before, after) in pairs(entry)? {
            say!("| {} | {} |", link(bug), table.row(entry, before, after)?.join(" | "))?;
        }
    }
    Ok(table.status)
}

/// Each failing case `before…`, with the passing case `after…` of the same ending, or else `after`.
/// A scenario's other cases show rejected fixes and neighbouring bugs.
fn pairs(entry: &Entry) -> Result<Vec<(&Case, &Case)>, BadInput> {
    let passing = |name: &str| {
        (entry.cases.iter())
            .find(|it| it.name.as_deref() == Some(name) && it.expect == Expectation::Pass)
    };
    let pairs: Vec<_> = (entry.cases.iter().filter(|case| case.expect != Expectation::Pass))
        .filter_map(|case| {
            let ending = case.name.as_ref()?.strip_prefix("before")?;
            Some((case, passing(&format!("after{ending}")).or_else(|| passing("after"))?))
        })
        .collect();
    if pairs.is_empty() {
        let error =
            InputError::new("a bug needs a case `before` that fails, and `after` that passes");
        return Err(entry.file.blame(error.at(Location::of("bug"))));
    }
    Ok(pairs)
}

fn preamble(runs: u64, steps: u64) -> String {
    let (runs, steps) = (HumanCount(runs), HumanCount(steps));
    format!(
        "# The corpus of upstream bugs\n\n\
         `vmrace corpus scenarios > docs/corpus.md` writes this page. Each row is a case that fails before a fix.\n\n\
         - **Steps**: the length of a shortest counterexample, from `check --no-reduction`.\n\
         - **States**: how many verify the same workload after the fix. \
         A `proposed-…` revision beside the number is not upstream's: the fix is verified only together with it.\n\
         - **Random** and **PCT**: how many of {runs} seeds break the property under that strategy, within {steps} steps.\n\n\
         | Bug | Case | Property | Steps | States | Random | PCT |\n\
         |---|---|---|--:|--:|--:|--:|"
    )
}

struct Table<'a> {
    catalog: &'a Catalog,
    search: Search,
    runs: u64,
    status: Status,
}

impl Table<'_> {
    fn row(&mut self, entry: &Entry, before: &Case, after: &Case) -> anyhow::Result<[String; 6]> {
        let reduced = self.search.clone();
        let unreduced = Search { reduction: false, ..reduced.clone() };
        let length = |it: &Outcome| Some(it.failures.first()?.recording.length() as u64);
        Ok([
            escape(before.name.as_deref().unwrap_or_default()),
            format!("`{}`", before.expect),
            self.figure(entry, &unreduced, before, length)?,
            self.figure(entry, &reduced, after, |it| it.report.states)? + &proposals(after),
            self.hits(entry, before, Strategy::Random)?,
            self.hits(entry, before, Strategy::Pct)?,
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
        let label = entry.file.label();
        let outcome = Attempt::begin(search, label, entry, case, self.catalog)?.outcome();
        self.status = self.status.max(outcome.status());
        if outcome.status() != Status::AsExpected {
            tell!("{}", printable(&format!("{label}: {}", text::verdict(&outcome))));
            return Ok("?".to_owned());
        }
        Ok(figure(&outcome).map(|it| HumanCount(it).to_string()).unwrap_or_default())
    }

    fn hits(&mut self, entry: &Entry, case: &Case, strategy: Strategy) -> anyhow::Result<String> {
        if !case.suits(Engine::Run) && case.is_endless() {
            return Ok("n/a".to_owned());
        }
        let mut case = case.clone();
        (case.strategy, case.runs) = (strategy, self.runs);
        let attempt = Attempt::begin(&self.search, entry.file.label(), entry, &case, self.catalog)?;
        let Some(hits) = attempt.spend(Share::Rest, hits).ok().and_then(|done| done.result) else {
            self.status = self.status.max(Status::GaveUp);
            return Ok("?".to_owned());
        };
        Ok(HumanCount(hits).to_string())
    }
}

/// How many of the first seeds break what `case` expects, unless the budget runs out.
fn hits(search: &Search, case: &Case, model: &Model) -> Option<u64> {
    let mut simulator = Simulator::new(model, &search.sampling(case));
    let (meter, mut hits) = (search.budget.start(), 0);
    for seed in 0..case.runs {
        let verdict = simulator.run(Seed(seed));
        meter.check().ok()?;
        hits +=
            u64::from(verdict.broken_property().is_some_and(|it| case.expect.is_violation_of(it)));
    }
    Some(hits)
}

/// The revisions of `case` that upstream never had, as words to follow a figure.
fn proposals(case: &Case) -> String {
    let proposed = case.revisions.iter().filter(|(_, name)| name.starts_with("proposed-"));
    let proposed: Vec<_> = proposed.map(|(key, name)| format!("`{key}={name}`")).collect();
    if proposed.is_empty() { String::new() } else { format!(" with {}", proposed.join(", ")) }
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
