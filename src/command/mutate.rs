//! `vmrace mutate`.

use super::args::{CheckerBudgets, Selection};
use super::attempt::Attempt;
use super::plan::{Entry, Plan};
use crate::BadInput;
use crate::output::{DOUBTFUL, GOOD, HEADING, counted, printable, say, tell};
use crate::report::{json, text};
use crate::scenario::{Case, Engine, Expectation, Memory};
use crate::search::{Fate, Mutant, Processors, Search, Status};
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
    let mut survey = Survey { arguments, catalog, search, mutants: BTreeMap::new() };
    let mut status = if plan.refused.is_empty() { Status::AsExpected } else { Status::BadInput };
    for entry in &plan.entries {
        for case in &entry.cases {
            status = status.max(survey.mutate_case(entry, case)?);
        }
    }
    if !arguments.json {
        survey.summarise(plan.cases().count())?;
    }
    let is_undecided = |mutant: &Mutant| matches!(mutant.fate, Fate::Undecided(_));
    Ok(if survey.mutants.values().any(is_undecided) { status.max(Status::GaveUp) } else { status })
}

fn is_today(case: &Case, catalog: &Catalog) -> bool {
    let protocols = catalog.find(&case.model).map(|it| it.protocols()).unwrap_or_default();
    (protocols.iter()).all(|it| it.is_setting || case.revisions.name(it.key) == Some(it.today))
}

struct Survey<'a> {
    arguments: &'a Arguments,
    catalog: &'a Catalog,
    search: Search,
    /// For each protection, the most telling of its mutants.
    mutants: BTreeMap<Protection, Mutant>,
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
        let on_x86 = self.on_x86(&search, entry, case)?;
        for (&protection, purposes) in &original.report.findings.purposes {
            if self.is_interrupted() {
                return Ok(Status::GaveUp);
            }
            let known = self.mutants.get(&protection);
            if self.arguments.until_caught && known.is_some_and(|it| it.fate.is_caught()) {
                continue;
            }
            let subject = format!("{} at {}", protection.kind, text::site(protection.site));
            let fate_of = |case| {
                let attempt = Attempt::begin(&search, &subject, entry, case, self.catalog);
                attempt.map(|attempt| attempt.mutant(protection))
            };
            let fate = fate_of(case)?;
            let mutant =
                Mutant::judge(protection, purposes.clone(), fate.clone(), || match case.memory {
                    Memory::Tso => Ok(Some(fate)),
                    _ => on_x86.as_ref().map(fate_of).transpose(),
                })?;
            self.print(entry, case, &mutant)?;
            if known.is_none_or(|known| mutant.weight() > known.weight()) {
                self.mutants.insert(protection, mutant);
            }
        }
        Ok(Status::AsExpected)
    }

    /// The same case under `tso`, if that is stronger than its own memory and it passes there.
    fn on_x86(
        &self,
        search: &Search,
        entry: &Entry,
        case: &Case,
    ) -> Result<Option<Case>, BadInput> {
        if matches!(case.memory, Memory::Sc | Memory::Tso) {
            return Ok(None);
        }
        let mut case = case.clone();
        case.memory = Memory::Tso;
        let attempt = Attempt::begin(search, "the original under tso", entry, &case, self.catalog)?;
        let passes = attempt.outcome().passed();
        Ok(passes.then_some(case))
    }

    fn is_interrupted(&self) -> bool {
        self.search.budget.interrupt.load(Ordering::Relaxed)
    }

    fn print(&self, entry: &Entry, case: &Case, mutant: &Mutant) -> io::Result<()> {
        if !self.arguments.json {
            return print_mutant(mutant);
        }
        let (result, property, reason) = match &mutant.fate {
            Fate::Caught(property) => ("caught", Some(property), None),
            Fate::Faults(fault) => ("faults", None, Some(fault.clone())),
            Fate::Loses(witness) => ("loses-witness", None, Some(witness.clone())),
            Fate::Survives => ("survives", None, None),
            Fate::Undecided(reason) => ("undecided", None, Some(reason.to_string())),
        };
        let needed_on = mutant.needed_on.map(|processors| match processors {
            Processors::All => "all",
            Processors::ArmAndPower => "arm-and-power",
        });
        json::print(&serde_json::json!({
            "scenario": entry.file.label(),
            "case": case.name,
            "site": text::site(mutant.protection.site),
            "kind": mutant.protection.kind.to_string(),
            "cells": mutant.cells(),
            "steps": mutant.steps(),
            "result": result,
            "property": property,
            "reason": reason,
            "needed_on": needed_on,
        }))
    }

    fn summarise(&self, cases: usize) -> io::Result<()> {
        let uncaught: Vec<_> = self.mutants.values().filter(|it| !it.fate.is_caught()).collect();
        if cases > 1 && !uncaught.is_empty() {
            say!("\n{HEADING}Caught by no case{HEADING:#}")?;
            uncaught.iter().try_for_each(|mutant| print_mutant(mutant))?;
        }
        let count = |wanted: &dyn Fn(&Mutant) -> bool| {
            self.mutants.values().filter(|it| wanted(it)).count()
        };
        let steps = counted(self.mutants.len(), "protective step");
        let caught = self.mutants.len() - uncaught.len();
        let by_property = count(&|it| matches!(it.fate, Fate::Caught(_)));
        say!("\n{caught} of {steps} caught, {by_property} of them by a property")?;
        let [all, some] = [Processors::All, Processors::ArmAndPower]
            .map(|processors| count(&|it| it.needed_on == Some(processors)));
        if all + some > 0 {
            say!("barriers needed on x86 too: {all}; only on ARM and POWER: {some}")?;
        }
        Ok(())
    }
}

fn print_mutant(mutant: &Mutant) -> io::Result<()> {
    let (style, result) = match &mutant.fate {
        Fate::Caught(property) => (GOOD, format!("{property} fails")),
        Fate::Faults(fault) => (GOOD, format!("the model faults: {}", printable(fault))),
        Fate::Loses(witness) => (GOOD, format!("nothing fails, but {witness} is not reached")),
        Fate::Survives => (DOUBTFUL, "nothing fails".to_owned()),
        Fate::Undecided(reason) => (DOUBTFUL, format!("undecided: {reason}")),
    };
    let processors = match mutant.needed_on {
        Some(Processors::All) => ", on x86 too",
        Some(Processors::ArmAndPower) => ", only on ARM and POWER",
        None => "",
    };
    let (what, site) = (printable(&mutant.to_string()), text::site(mutant.protection.site));
    say!("        without {what:60} {style}{result}{processors}{style:#}  {site}")
}
