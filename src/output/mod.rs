//! Results for people and for programs.

pub mod json;
pub mod junit;
pub mod progress;
pub mod text;

use anstyle::{AnsiColor, Style};
use indicatif::HumanCount;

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

/// `1 state`, `12,345 states`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
