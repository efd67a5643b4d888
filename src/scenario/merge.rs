//! From a scenario to its cases.

use super::case::{Origin, RUNS};
use super::wording::or_misplaced;
use super::{Case, Engine, Expectation, Memory, Overrides, Scenario, Strategy, Variation};
use std::collections::BTreeSet;
use vmrace_models::runtime::{
    Catalog, InputError, Location, Protocol, Revisions, Runtime, look_up,
};

impl Scenario {
    /// Its cases, with `overrides` applied. There is at least one.
    ///
    /// # Errors
    /// If it names a model, protocol, revision or property that `catalog` does not have, or asks
    /// for something that could only pass vacuously.
    pub fn cases(&self, catalog: &Catalog, overrides: &Overrides) -> Result<Vec<Case>, InputError> {
        let runtime = (catalog.find(&self.model)).map_err(|it| it.at(Location::of("model")))?;
        let merge = |variation, place| Merge {
            scenario: self,
            variation,
            place,
            overrides,
            catalog,
            runtime,
        };
        // The file's own keys are checked even where every case has its own.
        let plain = Variation::default();
        merge(&plain, None).check_names()?;
        if self.cases.is_empty() {
            return Ok(vec![merge(&plain, None).case()?]);
        }
        let mut names = BTreeSet::new();
        let mut cases = Vec::new();
        for (index, variation) in self.cases.iter().enumerate() {
            let place = Location::of("cases").join(index);
            let name = variation.name.trim();
            if name.is_empty() || !names.insert(name.to_ascii_lowercase()) {
                let error = InputError::new("each case needs a name of its own");
                return Err(error.at(place.join("name")));
            }
            cases.push(merge(variation, Some(place)).case()?);
        }
        Ok(cases)
    }
}

/// The three layers that make a case: the command line, over a `[[cases]]` table, over the file.
struct Merge<'a> {
    scenario: &'a Scenario,
    variation: &'a Variation,
    place: Option<Location>,
    overrides: &'a Overrides,
    catalog: &'a Catalog,
    runtime: &'a dyn Runtime,
}

/// A key's value from the case's table or else the file's, with the place where it is written.
macro_rules! written {
    ($merge:expr, $key:ident) => {
        match (&$merge.variation.$key, &$merge.place) {
            (Some(value), Some(case)) => (Some(value), case.join(stringify!($key))),
            _ => ($merge.scenario.$key.as_ref(), Location::of(stringify!($key))),
        }
    };
}

impl Merge<'_> {
    fn check_names(&self) -> Result<(), InputError> {
        self.expect().and(self.check()).map(drop)
    }

    fn case(&self) -> Result<Case, InputError> {
        let (expect, check, overrides) = (self.expect()?, self.check()?, self.overrides);
        if let (Expectation::Violation(property), Some(check)) = (&expect, &check)
            && !check.contains(property)
        {
            let error = format!("`{property}` is expected to fail, but `check` leaves it out");
            return Err(InputError::new(error).at(written!(self, check).1));
        }
        let fails = expect != Expectation::Pass;
        let confirmed = fails && written!(self, confirmed).0 == Some(&true);
        // The file's witnesses are for its passing cases; an older revision need not have them.
        let owns_reach = !fails || self.place.is_none() || self.variation.reach.is_some();
        Ok(Case {
            name: (self.place.as_ref()).map(|_| self.variation.name.trim().to_owned()),
            title: self.scenario.title.clone(),
            model: self.runtime.name().to_owned(),
            revisions: self.revisions()?,
            threads: self.scenario.threads.clone(),
            memory: (overrides.memory.or(written!(self, memory).0.copied())).unwrap_or(Memory::Sc),
            reach: written!(self, reach).0.filter(|_| owns_reach).cloned().unwrap_or_default(),
            suspected: fails && !confirmed && written!(self, suspected).0 == Some(&true),
            confirmed,
            engines: self.engines()?,
            seed: (overrides.seed.or(written!(self, seed).0.copied())).unwrap_or(0),
            runs: (overrides.runs.or(positive(written!(self, runs))?)).unwrap_or(RUNS),
            strategy: (overrides.strategy.or(written!(self, strategy).0.copied()))
                .unwrap_or(Strategy::Mixed),
            steps: overrides.steps.or(positive(written!(self, steps))?),
            expect,
            check,
            reach_place: written!(self, reach).1,
            check_place: written!(self, check).1,
            origin: Origin(self.catalog.clone()),
        })
    }

    fn properties(&self) -> impl Iterator<Item = &'static str> {
        self.runtime.all_properties().into_iter().map(|it| it.name)
    }

    fn expect(&self) -> Result<Expectation, InputError> {
        let (name, place) = match &self.overrides.expect {
            Some(name) => (Some(name), Location::default()),
            None => written!(self, expect),
        };
        let outcomes = ["pass"].into_iter().chain(self.properties());
        let name = name.map_or("pass", String::as_str);
        match look_up("property", name, outcomes, |it| it).map_err(|it| it.at(place))? {
            "pass" => Ok(Expectation::Pass),
            property => Ok(Expectation::Violation(property.to_owned())),
        }
    }

    fn check(&self) -> Result<Option<Vec<String>>, InputError> {
        let (Some(names), place) = written!(self, check) else {
            return Ok(None);
        };
        if names.is_empty() {
            let error = InputError::new("`check` names no property, so nothing could fail");
            return Err(error.help("leave it out to check them all").at(place));
        }
        let known = |(index, name): (usize, &String)| {
            let property = look_up("property", name, self.properties(), |it| it);
            property.map(str::to_owned).map_err(|it| it.at(place.join(index)))
        };
        names.iter().enumerate().map(known).collect::<Result<_, _>>().map(Some)
    }

    fn engines(&self) -> Result<Option<Vec<Engine>>, InputError> {
        match written!(self, engines) {
            (Some(engines), place) if engines.is_empty() => {
                Err(InputError::new("`engines` names none, so nothing would run").at(place))
            }
            (engines, _) => Ok(engines.cloned()),
        }
    }

    fn revisions(&self) -> Result<Revisions, InputError> {
        let protocols = self.runtime.protocols();
        let mut pinned = Revisions::today();
        for protocol in &protocols {
            pinned.set(protocol.key, protocol.today);
        }
        let own = self.place.clone().unwrap_or_default().join("protocols");
        let tables = [
            (&self.scenario.protocols, Location::of("protocols")),
            (&self.variation.protocols, own),
        ];
        for (table, place) in tables {
            let mut seen = BTreeSet::new();
            for (key, name) in table.iter() {
                let here = |error: InputError| error.at(place.join(key));
                let (key, name) =
                    pin(&protocols, key, name).map_err(|it| here(or_misplaced(it, key)))?;
                if !seen.insert(key) {
                    return Err(here(InputError::new(format!("`{key}` is chosen twice"))));
                }
                pinned.set(key, name);
            }
        }
        for (key, name) in &self.overrides.protocols {
            let (key, name) = pin(&protocols, key, name).map_err(|mut error| {
                error.message.push_str(" in --set");
                error
            })?;
            pinned.set(key, name);
        }
        Ok(pinned)
    }
}

/// A protocol and one of its revisions, as the runtime spells them.
fn pin(
    protocols: &[Protocol],
    key: &str,
    name: &str,
) -> Result<(&'static str, &'static str), InputError> {
    let protocol = look_up("protocol", key, protocols, |protocol| protocol.key)?;
    Ok((protocol.key, protocol.revision(name)?.name))
}

fn positive((count, place): (Option<&u64>, Location)) -> Result<Option<u64>, InputError> {
    match count {
        Some(0) => Err(InputError::new("0 would pass without running anything").at(place)),
        _ => Ok(count.copied()),
    }
}
