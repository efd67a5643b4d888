//! Writing to a terminal: colours, counts, and users' text made harmless.

use anstyle::{AnsiColor, Style};
use indicatif::HumanCount;
use std::path::Path;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const HEADING: Style = Style::new().bold();
pub const ASIDE: Style = Style::new().dimmed();

/// Prints a line of results. Colours go only to a terminal that wants them, and a closed pipe is an
/// error to return rather than a panic.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write;
        writeln!(anstream::stdout().lock(), $($argument)*)
    }};
}
pub(crate) use say;

/// Prints a line to standard error. If that is full or closed, the results still count.
macro_rules! tell {
    ($($argument:tt)*) => {{
        use std::io::Write;
        _ = writeln!(anstream::stderr().lock(), $($argument)*);
    }};
}
pub(crate) use tell;

/// Says on standard error that something went otherwise than the user may think.
pub fn warn(text: &str) {
    tell!("{DOUBTFUL}warning{DOUBTFUL:#}: {}", printable(text));
}

/// A user's text with its control characters spelled out, so that it cannot steer a terminal or
/// pose as another line of results.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A file's name, made [`printable`].
pub fn printable_path(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// `1 state`, `12,345 states`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
