//! The scenarios that are built into the command, for use outside a checkout.

use super::file::ScenarioFile;
use super::found::{Found, Mention, is_scenario};
use crate::bad_input::BadInput;
use include_dir::{Dir, include_dir};
use std::path::Path;
use vmrace_models::runtime::InputError;

/// What stands for the folder of shipped scenarios in a path.
pub(crate) const PREFIX: &str = "shipped:";

static FOLDER: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// A shipped scenario.
#[derive(Clone, Copy)]
pub(crate) struct Shipped {
    /// Its path within the folder.
    pub path: &'static Path,
    pub text: &'static str,
}

impl Shipped {
    pub fn label(self) -> String {
        format!("{PREFIX}{}", self.path.display())
    }

    pub fn read(self) -> Result<ScenarioFile, BadInput> {
        ScenarioFile::parse(&self.label(), self.text)
    }

    fn found(self, mention: Mention) -> Found {
        Found { path: self.label().into(), mention, file: self.read() }
    }
}

/// Every shipped scenario, in the order of their paths.
pub(crate) fn all() -> Vec<Shipped> {
    let (mut all, mut folders) = (Vec::new(), vec![&FOLDER]);
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        let scenarios = folder.files().filter(|file| is_scenario(file.path()));
        all.extend(scenarios.map(|file| Shipped {
            path: file.path(),
            text: file.contents_utf8().expect("shipped scenarios are UTF-8"),
        }));
    }
    all.sort_by_key(|scenario| scenario.path);
    all
}

/// The scenarios in the shipped folder `name`, or else the one whose path has `name` in it.
pub(super) fn find(name: &str) -> Vec<Found> {
    let all = all();
    let (named, within): (Vec<Shipped>, Vec<Shipped>) = (all.iter())
        .filter(|it| it.path.starts_with(name))
        .partition(|it| it.path == Path::new(name));
    if !within.is_empty() {
        return within.iter().map(|it| it.found(Mention::InFolder)).collect();
    }
    let has_name = |it: &Shipped| it.path.to_string_lossy().contains(name);
    let matches: Vec<Shipped> = all.iter().copied().filter(has_name).collect();
    let paths =
        |all: &[Shipped]| -> Vec<_> { all.iter().map(|it| it.path.to_string_lossy()).collect() };
    let error = match (&named[..], &matches[..]) {
        ([one], _) | (_, [one]) => return vec![one.found(Mention::Named)],
        (_, []) => InputError::new(format!("no shipped scenario has `{name}` in its path"))
            .help("`vmrace shipped` lists them"),
        (_, several) => InputError::new(format!("several shipped scenarios match `{name}`"))
            .help(format!("choose from `{}`", paths(several).join("`, `"))),
    };
    vec![Found {
        path: format!("{PREFIX}{name}").into(),
        mention: Mention::Named,
        file: Err(error.into()),
    }]
}
