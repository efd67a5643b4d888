//! Reading everything that a command was given before it runs any of it, so that a mistake in the
//! last file does not wait behind the search of the first.

use super::allowance::{Allowance, Share};
use super::args::Selection;
use super::shell::complain;
use crate::BadInput;
use crate::output::{ASIDE, HEADING, printable};
use crate::scenario::{Case, Engine, Found, Mention, Overrides, ScenarioFile, find};
use std::path::PathBuf;
use std::time::Duration;
use vmrace_models::runtime::{Catalog, look_up};
use vmrace_sim::Model;
use vmrace_sim::engine::{Budget, GaveUp};

/// A scenario whose cases all build.
pub struct Entry {
    pub path: PathBuf,
    pub file: ScenarioFile,
    pub mention: Mention,
    pub cases: Vec<Case>,
    /// What each case has used of its budget before its turn.
    pub time_spent: Duration,
}

impl Entry {
    /// Its path and title.
    pub fn heading(&self) -> String {
        let title = self.file.scenario().title.as_deref().map(printable);
        let title = title.map(|it| format!("  {ASIDE}{it}{ASIDE:#}")).unwrap_or_default();
        format!("{HEADING}{}{HEADING:#}{title}", printable(self.file.label()))
    }

    /// Models are built again when their turn comes: a corpus's worth of them is large.
    pub fn build(
        &self,
        case: &Case,
        catalog: &Catalog,
        allowance: &Allowance,
    ) -> Result<Result<Model, GaveUp>, BadInput> {
        let (case, catalog) = (case.clone(), catalog.clone());
        match allowance.spend(Share::Rest, move |_| case.build(&catalog)) {
            Ok(built) => built.result.map(Ok).map_err(|error| self.file.blame(error)),
            Err(reason) => Ok(Err(reason)),
        }
    }

    /// A case that cannot be built within `budget` is no mistake. It gives up when its turn comes.
    fn try_building(mut self, catalog: &Catalog, budget: &Budget) -> Result<Self, BadInput> {
        for case in &self.cases {
            let allowance = Allowance::start(budget, Duration::ZERO);
            _ = self.build(case, catalog, &allowance)?;
            self.time_spent = self.time_spent.max(allowance.spent());
        }
        Ok(self)
    }
}

pub struct Plan {
    pub entries: Vec<Entry>,
    /// The path of each scenario that cannot be run, and why.
    pub refused: Vec<(String, BadInput)>,
}

impl Plan {
    /// Reads the scenarios, and complains of those that are wrong.
    ///
    /// # Errors
    /// If a `--case` is in none of them.
    pub fn read(
        selection: &Selection,
        overrides: &Overrides,
        catalog: &Catalog,
        budget: &Budget,
    ) -> Result<Self, BadInput> {
        let mut plan = Self { entries: Vec::new(), refused: Vec::new() };
        let mut labels = Vec::new();
        for found in find(&selection.paths) {
            let label = found.path.display().to_string();
            labels.push(label.clone());
            plan.admit(label, entry(found, overrides, catalog));
        }
        // Select first, since an override may suit the chosen cases and not the others.
        let selected = plan.select(&selection.case).map(|()| plan.try_building(catalog, budget));
        plan.refused.sort_by_cached_key(|(label, _)| labels.iter().position(|it| it == label));
        plan.refused.iter().for_each(|(_, error)| complain(error));
        selected.map(|()| plan)
    }

    fn try_building(&mut self, catalog: &Catalog, budget: &Budget) {
        for entry in std::mem::take(&mut self.entries) {
            self.admit(entry.file.label().to_owned(), entry.try_building(catalog, budget));
        }
    }

    fn admit(&mut self, label: String, entry: Result<Entry, BadInput>) {
        match entry {
            Ok(entry) => self.entries.push(entry),
            Err(error) => self.refused.push((label, error)),
        }
    }

    fn select(&mut self, names: &[String]) -> Result<(), BadInput> {
        if names.is_empty() || self.entries.is_empty() {
            return Ok(());
        }
        let mut known: Vec<String> = self.cases().filter_map(|case| case.name.clone()).collect();
        known.sort();
        known.dedup();
        let wanted = names.iter().map(|name| look_up("case", name, &known, |it| it));
        let wanted = wanted.collect::<Result<Vec<_>, _>>()?;
        self.retain(|_, case| {
            (case.name.as_ref())
                .is_some_and(|name| wanted.iter().any(|it| it.eq_ignore_ascii_case(name)))
        });
        Ok(())
    }

    /// Keeps the `wanted` cases, and the scenarios that have any.
    pub fn retain(&mut self, wanted: impl Fn(Mention, &Case) -> bool) {
        for entry in &mut self.entries {
            entry.cases.retain(|case| wanted(entry.mention, case));
        }
        self.entries.retain(|entry| !entry.cases.is_empty());
    }

    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.entries.iter().flat_map(|entry| &entry.cases)
    }

    /// Says which cases `engine` is to attempt: those of a file that was named, and those of a
    /// folder that it suits. If it suits none, it gets those that do not say what suits them.
    pub fn attempts(&self, engine: Engine) -> impl Fn(Mention, &Case) -> bool + use<> {
        let suits_none = !self.cases().any(|case| case.suits(engine));
        move |mention, case| {
            mention == Mention::Named
                || case.suits(engine)
                || (suits_none && case.engines.is_none())
        }
    }
}

fn entry(found: Found, overrides: &Overrides, catalog: &Catalog) -> Result<Entry, BadInput> {
    let file = found.file?;
    let cases = file.cases(catalog, overrides)?;
    Ok(Entry { path: found.path, file, mention: found.mention, cases, time_spent: Duration::ZERO })
}
