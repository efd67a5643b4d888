//! One thing to run, with every name checked and every default filled in.

use super::{Engine, Memory, Scenario, Strategy};
use std::fmt;
use vmrace_models::runtime::{
    Catalog, InputError, Location, Protocol, Revisions, Runtime, look_up,
};
use vmrace_models::workload::{Statement, ThreadGroup};
use vmrace_sim::{Model, ModelBuilder};

/// How many seeds `run` tries unless it is told.
pub(super) const RUNS: u64 = 1_000;

/// What should come of a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expectation {
    /// No property fails.
    Pass,
    /// This property fails.
    Violation(String),
}

impl Expectation {
    /// Whether it is `property` that should fail.
    pub fn is_violation_of(&self, property: &str) -> bool {
        matches!(self, Self::Violation(expected) if expected == property)
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pass => f.pad("pass"),
            Self::Violation(property) => f.pad(property),
        }
    }
}

/// What the command line says in place of the scenario.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// Protocols, each with the revision that all cases are to use.
    pub protocols: Vec<(String, String)>,
    /// In place of `expect`.
    pub expect: Option<String>,
    /// In place of `memory`.
    pub memory: Option<Memory>,
    /// In place of `seed`.
    pub seed: Option<u64>,
    /// In place of `runs`.
    pub runs: Option<u64>,
    /// In place of `strategy`.
    pub strategy: Option<Strategy>,
    /// In place of `steps`.
    pub steps: Option<u64>,
}

/// A scenario with one of its `[[cases]]` merged in. The fields are the [`Scenario`]'s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// Absent if the scenario has no `[[cases]]`.
    pub name: Option<String>,
    /// The scenario's title.
    pub title: Option<String>,
    /// The runtime's name.
    pub model: String,
    /// A revision for every protocol of the runtime.
    pub revisions: Revisions,
    /// The workload.
    pub threads: Vec<ThreadGroup>,
    /// The memory model.
    pub memory: Memory,
    /// What should come of it.
    pub expect: Expectation,
    /// The properties that count; all, if absent.
    pub check: Option<Vec<String>>,
    /// The witnesses that it must reach if it is to pass.
    pub reach: Vec<String>,
    /// Whether the expected violation is an unconfirmed one in today's upstream.
    pub suspected: bool,
    /// Whether it is one that has been seen on a real JVM.
    pub confirmed: bool,
    /// The engines that suit it, if it says.
    pub engines: Option<Vec<Engine>>,
    /// The first seed.
    pub seed: u64,
    /// How many seeds to try.
    pub runs: u64,
    /// How to schedule a run.
    pub strategy: Strategy,
    /// Where to end each run.
    pub steps: Option<u64>,
    /// Only the built model knows its witnesses, so a mistake in `reach` shows late.
    pub(super) reach_place: Location,
    /// Likewise for the properties that the workload gives something to check.
    pub(super) check_place: Location,
    pub(super) origin: Origin,
}

/// The catalog in which a case's names were looked up. It plays no part in comparing cases.
#[derive(Clone)]
pub(super) struct Origin(pub Catalog);

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Case {
    /// Whether a search of a whole folder should try it on `engine`. loom finishes only the
    /// smallest scenarios, so they have to ask for it.
    pub fn suits(&self, engine: Engine) -> bool {
        (self.engines.as_ref()).map_or(engine != Engine::Loom, |all| all.contains(&engine))
    }

    /// Whether some script has a `forever`.
    pub fn is_endless(&self) -> bool {
        let scripts = self.threads.iter().filter_map(|group| group.run.as_ref());
        scripts.flatten().any(Statement::is_endless)
    }

    /// Whether `property` counts.
    pub fn checks(&self, property: &str) -> bool {
        self.check.as_ref().is_none_or(|check| check.iter().any(|it| it == property))
    }

    /// Each protocol whose revision is not the default, with that revision. A case means the same
    /// whether or not it names a default, and a recording names them all.
    pub fn chosen_revisions(&self) -> impl Iterator<Item = (&str, &str)> {
        let protocols = self.protocols();
        let is_default =
            move |key, name| protocols.iter().any(|it| (it.key, it.today) == (key, name));
        self.revisions.iter().filter(move |&(key, name)| !is_default(key, name))
    }

    /// The operations that are written in the `group`th script, in order, each with its place.
    pub(crate) fn operations(&self, group: usize) -> Vec<(Location, &str)> {
        let script = self.threads[group].run.as_deref().unwrap_or_default();
        operations_in(script, &Location::group(group).join("run"))
    }

    /// The models that it would have under the other revisions of the protocol `key`.
    pub(crate) fn alternatives(&self, key: &str) -> impl Iterator<Item = Model> {
        let protocol = self.protocols().into_iter().filter(move |protocol| protocol.key == key);
        let names = protocol.flat_map(|protocol| protocol.revisions).map(|revision| revision.name);
        names.filter(move |&name| self.revisions.name(key) != Some(name)).filter_map(move |name| {
            let mut case = self.clone();
            case.revisions.set(key, name);
            case.build(&self.origin.0).ok()
        })
    }

    fn protocols(&self) -> Vec<Protocol> {
        self.origin.0.find(&self.model).map(Runtime::protocols).unwrap_or_default()
    }

    /// The model that the engines run.
    ///
    /// # Errors
    /// If the runtime refuses the workload, the model lacks a witness that `reach` names, or the
    /// case should pass and the model has none of the properties in `check`.
    pub fn build(&self, catalog: &Catalog) -> Result<Model, InputError> {
        let mut builder = ModelBuilder::with_memory(self.memory.into());
        (catalog.find(&self.model)?).build(&self.threads, &self.revisions, &mut builder)?;
        let model = builder.build();
        for (index, witness) in self.reach.iter().enumerate() {
            look_up("witness", witness, model.witnesses(), |known| known)
                .map_err(|error| error.at(self.reach_place.join(index)))?;
        }
        let Some(check) = &self.check else { return Ok(model) };
        if self.expect == Expectation::Pass && !model.properties().iter().any(|it| self.checks(it))
        {
            let idle = check.join("` and `");
            let error =
                format!("this workload gives `{idle}` nothing to check, so nothing could fail");
            let help = format!("its properties are `{}`", model.properties().join("`, `"));
            return Err(InputError::new(error).help(help).at(self.check_place.clone()));
        }
        Ok(model.checking(|name| self.checks(name)))
    }

    /// A scenario that has only this case, and that no change of a default would change.
    pub fn to_scenario(&self) -> Scenario {
        Scenario {
            title: self.title.clone(),
            model: self.model.clone(),
            seed: Some(self.seed),
            expect: Some(self.expect.to_string()),
            check: self.check.clone(),
            reach: Some(self.reach.clone()).filter(|reach| !reach.is_empty()),
            memory: Some(self.memory),
            engines: self.engines.clone(),
            runs: Some(self.runs).filter(|&runs| runs != RUNS),
            strategy: Some(self.strategy),
            steps: self.steps,
            suspected: self.suspected.then_some(true),
            confirmed: self.confirmed.then_some(true),
            bug: None,
            protocols: self.revisions.clone(),
            threads: self.threads.clone(),
            cases: Vec::new(),
        }
    }
}

fn operations_in<'a>(script: &'a [Statement], place: &Location) -> Vec<(Location, &'a str)> {
    let within = |(index, statement): (usize, &'a Statement)| {
        let place = place.join(index);
        match statement {
            Statement::Operation(text) => vec![(place, text.trim())],
            Statement::Sequence(inner) => operations_in(inner, &place),
            Statement::Repeat { run, .. } => operations_in(run, &place.join("run")),
            Statement::Forever { forever } => operations_in(forever, &place.join("forever")),
            Statement::Any { any } => operations_in(any, &place.join("any")),
        }
    };
    script.iter().enumerate().flat_map(within).collect()
}
