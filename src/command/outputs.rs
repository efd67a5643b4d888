//! The files that a command is asked to write, and what they may not replace.

use crate::BadInput;
use crate::files;
use anyhow::Context;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How a recording begins, white space apart.
const RECORDING_OPENS: &[u8] = b"{\"format\":";

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

/// Whether `path`, or the file that it is a link to, ends in `extension`.
pub fn leads_to(path: &Path, extension: &str) -> bool {
    has_extension(path, extension)
        || files::behind_links(path).is_ok_and(|target| has_extension(&target, extension))
}

/// Refuses the file of `option` if it is one of `others`, which the command reads or writes too.
pub fn keep_apart<'a>(
    option: &str,
    file: &Path,
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), BadInput> {
    match others.into_iter().find(|other| files::is_same(file, other)) {
        Some(other) => Err(BadInput::new(format!("{option} would replace a file of this command"))
            .in_file(other.display())
            .help("choose another name")),
        None => Ok(()),
    }
}

/// Where a report may go. A slip of the shell's completion must not replace a recording or a
/// scenario, so such a file is refused with `advice`.
pub fn report_path(path: PathBuf, advice: &'static str) -> Result<PathBuf, &'static str> {
    let is_input = leads_to(&path, "json") || leads_to(&path, "toml") || holds_a_recording(&path);
    if is_input && !files::is_stream(&path) { Err(advice) } else { Ok(path) }
}

pub fn junit_path(text: &str) -> Result<PathBuf, &'static str> {
    report_path(text.into(), "a JUnit report is called NAME.xml")
}

fn holds_a_recording(path: &Path) -> bool {
    let mut start = Vec::new();
    if path.is_file() {
        _ = File::open(path).and_then(|file| file.take(100).read_to_end(&mut start));
    }
    start.retain(u8::is_ascii_graphic);
    start.starts_with(RECORDING_OPENS)
}

/// Writes a report, in place of an earlier one.
pub fn write_report(path: &Path, text: &str) -> anyhow::Result<()> {
    files::replace(path, text).with_context(|| cannot_write(path))
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
