//! The columns of a story: step, thread, deed and source line.

use crate::output::{ASIDE, BAD, DOUBTFUL, printable};
use anstyle::{AnsiColor, Style};
use std::collections::HashMap;
use std::path::Path;
use vmrace_sim::engine::Source;

/// Red is left for what is broken.
const THREAD_COLOURS: [AnsiColor; 5] =
    [AnsiColor::Cyan, AnsiColor::Yellow, AnsiColor::Magenta, AnsiColor::Green, AnsiColor::Blue];
/// A longer name or deed pushes its own line out of the columns, and no other.
const THREAD_WIDTH_MAX: usize = 28;
const DEED_WIDTH_MAX: usize = 64;

/// What stands in the margin of a row.
#[derive(Clone, Copy)]
pub enum Mark {
    /// It breaks the property, or is where a thread hangs.
    Culprit,
    TurningPoint,
}

/// What one thread does at one line of the model.
pub struct Row<'a> {
    /// The step's number, unless it is one that cannot be taken.
    pub number: Option<usize>,
    pub mark: Option<Mark>,
    /// It only locks, unlocks or flushes, and so is dimmed.
    pub is_routine: bool,
    pub thread: &'a str,
    pub deed: String,
    pub source: &'a Source,
    pub notes: Vec<String>,
    /// Lines that matter less than the notes, and follow them.
    pub asides: Vec<String>,
}

/// Widths, colours and a source folder that suit some rows.
pub struct Table<'a> {
    number_width: usize,
    thread_width: usize,
    deed_width: usize,
    colours: HashMap<&'a str, Style>,
    /// Left off the source lines that are in it. It is empty, or ends in a slash.
    pub folder: &'a str,
}

impl<'a> Table<'a> {
    pub fn fitting(rows: &[&Row<'a>]) -> Self {
        let mut colours = HashMap::new();
        for row in rows {
            let next = THREAD_COLOURS[colours.len() % THREAD_COLOURS.len()];
            colours.entry(row.thread).or_insert(next.on_default());
        }
        let last = rows.iter().filter_map(|row| row.number).max().unwrap_or(0);
        Self {
            number_width: last.to_string().len(),
            thread_width: widest(rows.iter().map(|row| row.thread), THREAD_WIDTH_MAX),
            deed_width: widest(rows.iter().map(|row| row.deed.as_str()), DEED_WIDTH_MAX),
            colours,
            folder: main_folder(rows.iter().map(|row| row.source.file.as_str()).collect()),
        }
    }

    /// `text` in the place of rows that are left out.
    pub fn gap(&self, text: &str) -> String {
        format!("{:indent$}{text}", "", indent = self.number_width + 4)
    }

    pub fn lines(&self, row: &Row<'_>) -> Vec<String> {
        let Self { number_width, thread_width, deed_width, .. } = *self;
        let mark = match row.mark {
            Some(Mark::Culprit) => format!("{BAD}>{BAD:#}"),
            Some(Mark::TurningPoint) => format!("{DOUBTFUL}*{DOUBTFUL:#}"),
            None => " ".to_owned(),
        };
        let number = row.number.map(|it| it.to_string()).unwrap_or_default();
        let (colour, thread) = (self.colours[row.thread], printable(row.thread));
        let (deed, Source { file, line }) = (printable(&row.deed), row.source);
        let file = printable(file.strip_prefix(self.folder).unwrap_or(file));
        let tone = if row.is_routine { ASIDE } else { Style::new() };
        let headline = format!(
            "{mark} {number:>number_width$}  {colour}{thread:thread_width$}{colour:#}  \
             {tone}{deed:deed_width$}{tone:#}  {ASIDE}{file}:{line}{ASIDE:#}"
        );
        let indent = number_width + thread_width + 8;
        let notes = row.notes.iter().map(|note| format!("{:indent$}{}", "", printable(note)));
        let aside = |text: &String| format!("{:indent$}{ASIDE}{}{ASIDE:#}", "", printable(text));
        [headline].into_iter().chain(notes).chain(row.asides.iter().map(aside)).collect()
    }
}

fn widest<'a>(texts: impl Iterator<Item = &'a str>, most: usize) -> usize {
    texts.map(|text| text.chars().count()).filter(|&width| width <= most).max().unwrap_or(0)
}

/// The deepest folder that holds all the `files` of the crate that has most of them. The paths of a
/// dependency, which are absolute and so the longest, come before those of the user's own crate.
fn main_folder(mut files: Vec<&str>) -> &str {
    let is_dependency = |file: &&str| Path::new(file).is_absolute();
    if files.iter().any(is_dependency) {
        files.retain(is_dependency);
    }
    files.sort_unstable();
    let crates = files.chunk_by(|a, b| a.split('/').next() == b.split('/').next());
    let Some(files) = crates.max_by_key(|files| files.len()) else {
        return "";
    };
    let (first, last) = (files[0], files[files.len() - 1]);
    let mut folders = first.rmatch_indices('/').map(|(slash, _)| &first[..=slash]);
    folders.find(|folder| last.starts_with(folder)).unwrap_or_default()
}

#[cfg(all(test, unix))]
mod tests {
    use super::main_folder;

    #[test]
    fn a_dependencys_folder_is_left_off_though_the_user_has_more_lines() {
        let own = ["src/a.rs", "src/b.rs", "src/b.rs"];
        assert_eq!(main_folder(own.to_vec()), "src/");
        let shipped = ["/vmrace/openj9/gc/mod.rs", "/vmrace/openj9/frames/mod.rs"];
        assert_eq!(main_folder([&own[..], &shipped].concat()), "/vmrace/openj9/");
    }
}
