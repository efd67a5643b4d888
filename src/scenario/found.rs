//! A scenario that a path has led to.

use super::file::ScenarioFile;
use crate::bad_input::BadInput;
use std::path::{Path, PathBuf};

/// How a scenario came to be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mention {
    /// The user named the file itself, so it is attempted on any engine and told in full.
    Named,
    /// It lies in a folder that the user named.
    InFolder,
}

/// A scenario that a path leads to, or why it cannot be read.
pub(crate) struct Found {
    /// A path that leads to it alone.
    pub path: PathBuf,
    pub mention: Mention,
    pub file: Result<ScenarioFile, BadInput>,
}

pub(super) fn is_scenario(path: &Path) -> bool {
    (path.extension()).is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
}
