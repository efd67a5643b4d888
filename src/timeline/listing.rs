//! The model's source around a step.

use serde::Serialize;
use std::fs;

const LINES_BEFORE: usize = 1;
const LINES_AFTER: usize = 4;

/// Whether a page quotes the model's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sources {
    /// It quotes those of the files that the working directory has. Choose this only for a trace
    /// that this program made: a stranger's recording could name any file.
    Quoted,
    /// It only names them.
    Named,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing<'a> {
    file: &'a str,
    line: u32,
    first_line: usize,
    lines: Vec<String>,
}

impl<'a> Listing<'a> {
    pub fn around((file, line): (&'a str, u32), sources: Sources) -> Self {
        let text = match sources {
            Sources::Quoted => fs::read_to_string(file).unwrap_or_default(),
            Sources::Named => String::new(),
        };
        let first_line = (line as usize).saturating_sub(LINES_BEFORE).max(1);
        let lines = text.lines().skip(first_line - 1).take(LINES_BEFORE + 1 + LINES_AFTER);
        let lines = lines.map(str::to_owned).collect();
        Self { file, line, first_line, lines }
    }
}
