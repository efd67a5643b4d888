//! `vmrace mutate`.

use super::args::{CheckerBudgets, Selection};
use super::attempt::Attempt;
use super::plan::{Entry, Plan};
use crate::BadInput;
use crate::output::{DOUBTFUL, GOOD, HEADING, counted, printable, say, tell};
use crate::report::{json, text};
use crate::scenario::{Case, Engine, Expectation};
use crate::search::{Fate, Search, Status};
use clap::Args;
use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::Ordering;
use vmrace_models::runtime::Catalog;
use vmrace_sim::Protection;

/// A mutant may count without end, so by default each gets this many times its original's states.
const GROWTH: u64 = 20;
const STATES_MIN: u64 = 200_000;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Only the cases that use no older, proposed or invented revision
    #[arg(long)]
    today: bool,
    /// Leave a step alone once some case has caught it
    #[arg(long)]
    until_caught: bool,
    /// Print one line of JSON for each mutant
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    budgets: CheckerBudgets,
}

pub fn mutate(arguments: &Arguments, catalog: &Catalog) -> anyhow::Result<Status> {
    let (selection, search) = (&arguments.selection, arguments.budgets.search(Engine::Check)?);
    let mut plan = Plan::read(selection, &selection.overrides(), catalog, &search.budget)?;
    let attempts = plan.attempts(Engine::Check);
    plan.retain(|mention, case| {
        let is_wanted = !arguments.today || is_today(case, catalog);
        is_wanted && case.expect == Expectation::Pass && attempts(mention, case)
    });
    if plan.entries.is_empty() && plan.refused.is_empty() {
        let error = BadInput::new("there is no case that should pass and can be checked");
        return Err(error.help("mutation shows what keeps a passing case from failing").into());
    }
    let mut survey = Survey { arguments, catalog, search, fates: BTreeMap::new() };
    let mut status = if plan.refused.is_empty() { Status::AsExpected } else { Status::BadInput };
    for entry in &plan.entries {
        for case in &entry.cases {
            status = status.max(survey.mutate_case(entry, case)?);
        }
    }
    if !arguments.json {
        survey.summarise(plan.cases().count())?;
    }
    let is_undecided = |fate: &Fate| matches!(fate, Fate::Undecided(_));
    Ok(if survey.fates.values().any(is_undecided) { status.max(Status::GaveUp) } else { status })
}

fn is_today(case: &Case, catalog: &Catalog) -> bool {
    let protocols = catalog.find(&case.model).map(|it| it.protocols()).unwrap_or_default();
    (protocols.iter()).all(|it| it.is_setting || case.revisions.name(it.key) == Some(it.today))
}

struct Survey<'a> {
    arguments: &'a Arguments,
    catalog: &'a Catalog,
    search: Search,
    /// For each step, the most telling of its mutants' fates.
    fates: BTreeMap<Protection, Fate>,
}

impl Survey<'_> {
    fn mutate_case(&mut self, entry: &Entry, case: &Case) -> anyhow::Result<Status> {
        if self.is_interrupted() {
            return Ok(Status::GaveUp);
        }
        let covering = Search { coverage: true, ..self.search.clone() };
        let original =
            Attempt::begin(&covering, "the original", entry, case, self.catalog)?.outcome();
        let name =
            case.name.as_deref().map(|it| format!("{}  ", printable(it))).unwrap_or_default();
        let (badge, verdict) =
            (text::badge(original.status()), printable(&text::verdict(&original)));
        let heading = format!("{}\n  {badge}  {name}{verdict}", entry.heading());
        match (self.arguments.json, original.status()) {
            (false, _) => say!("{heading}")?,
            (true, Status::AsExpected) => {}
            (true, _) => tell!("{heading}"),
        }
        if original.status() != Status::AsExpected {
            return Ok(original.status());
        }
        let mut search = self.search.clone();
        let allowance = STATES_MIN.max(GROWTH * original.report.states.unwrap_or(0));
        search.budget.states.get_or_insert(allowance);
        for &protection in &original.report.findings.protections {
            if self.is_interrupted() {
                return Ok(Status::GaveUp);
            }
            let known = self.fates.get(&protection);
            if self.arguments.until_caught && known.is_some_and(Fate::is_caught) {
                continue;
            }
            let attempt = Attempt::begin(&search, &step(protection), entry, case, self.catalog)?;
            let fate = attempt.mutant(protection);
            self.print(entry, case, protection, &fate)?;
            if known.is_none_or(|known| fate.weight() > known.weight()) {
                self.fates.insert(protection, fate);
            }
        }
        Ok(Status::AsExpected)
    }

    fn is_interrupted(&self) -> bool {
        self.search.budget.interrupt.load(Ordering::Relaxed)
    }

    fn print(
        &self,
        entry: &Entry,
        case: &Case,
        protection: Protection,
        fate: &Fate,
    ) -> io::Result<()> {
        if !self.arguments.json {
            return print_fate(protection, fate);
        }
        let (result, property, reason) = match fate {
            Fate::Caught(property) => ("caught", Some(property), None),
            Fate::Faults(fault) => ("faults", None, Some(fault.clone())),
            Fate::Loses(witness) => ("loses-witness", None, Some(witness.clone())),
            Fate::Survives => ("survives", None, None),
            Fate::Undecided(reason) => ("undecided", None, Some(reason.to_string())),
        };
        json::print(&serde_json::json!({
            "scenario": entry.file.label(),
            "case": case.name,
            "site": text::site(protection.site),
            "kind": protection.kind.to_string(),
            "result": result,
            "property": property,
            "reason": reason,
        }))
    }

    fn summarise(&self, cases: usize) -> io::Result<()> {
        let uncaught: Vec<_> = self.fates.iter().filter(|(_, fate)| !fate.is_caught()).collect();
        if cases > 1 && !uncaught.is_empty() {
            say!("\n{HEADING}Caught by no case{HEADING:#}")?;
            uncaught.iter().try_for_each(|&(&protection, fate)| print_fate(protection, fate))?;
        }
        let steps = counted(self.fates.len(), "protective step");
        let caught = self.fates.len() - uncaught.len();
        let by_property = self.fates.values().filter(|it| matches!(it, Fate::Caught(_))).count();
        say!("\n{caught} of {steps} caught, {by_property} of them by a property")
    }
}

fn step(protection: Protection) -> String {
    format!("{:5} at {}", protection.kind, text::site(protection.site))
}

fn print_fate(protection: Protection, fate: &Fate) -> io::Result<()> {
    let (style, result) = match fate {
        Fate::Caught(property) => (GOOD, format!("{property} fails")),
        Fate::Faults(fault) => (GOOD, format!("the model faults: {}", printable(fault))),
        Fate::Loses(witness) => (GOOD, format!("nothing fails, but {witness} is not reached")),
        Fate::Survives => (DOUBTFUL, "nothing fails".to_owned()),
        Fate::Undecided(reason) => (DOUBTFUL, format!("undecided: {reason}")),
    };
    say!("        without the {:60} {style}{result}{style:#}", step(protection))
}
