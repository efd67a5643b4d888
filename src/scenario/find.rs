//! From the paths on a command line to scenario files.

use super::file::ScenarioFile;
use super::found::{Found, Mention, is_scenario};
use super::shipped;
use crate::bad_input::BadInput;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// The scenarios at `paths`; those of a folder come in the order of their names.
pub(crate) fn find(paths: &[PathBuf]) -> Vec<Found> {
    let at = |path: &PathBuf| match path.to_str().and_then(|it| it.strip_prefix(shipped::PREFIX)) {
        Some(name) => shipped::find(name),
        None if path.is_dir() => in_folder(path),
        None => vec![read(path, Mention::Named)],
    };
    paths.iter().flat_map(at).collect()
}

fn read(path: &Path, mention: Mention) -> Found {
    Found { path: path.to_owned(), mention, file: ScenarioFile::read(path) }
}

fn in_folder(folder: &Path) -> Vec<Found> {
    let refuse = |error: BadInput| Found {
        path: folder.to_owned(),
        mention: Mention::InFolder,
        file: Err(error.in_file(folder.display())),
    };
    // Editors and archivers leave hidden files with a scenario's ending beside it.
    let visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let mut found = Vec::new();
    for entry in walk.into_iter().filter_entry(visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_scenario(entry.path()) => {
                found.push(read(entry.path(), Mention::InFolder));
            }
            Ok(_) => {}
            Err(error) => found.push(refuse(BadInput::new(error))),
        }
    }
    if found.is_empty() {
        found.push(refuse(BadInput::new("the folder has no scenario (*.toml)")));
    }
    found
}
