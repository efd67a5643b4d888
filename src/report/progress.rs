//! A line on the terminal that shows how far a long search has come.

use crate::output::{counted, printable};
use crate::search::Search;
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use std::sync::Arc;
use std::time::Duration;
use vmrace_sim::engine::Progress;

/// Most searches end sooner than this, and a line for each would only flicker.
const QUIET: Duration = Duration::from_millis(300);

/// A line on standard error, if that is a terminal, until it is dropped.
pub fn line() -> ProgressBar {
    let style =
        ProgressStyle::with_template("  {elapsed:>4} {wide_msg}").expect("it is well formed");
    ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A copy of `search` that reports to standard error, if that is a terminal, until it is dropped.
pub fn watched(search: &Search, subject: &str) -> Search {
    let line = line();
    let mut search = search.clone();
    if !line.is_hidden() {
        let subject = printable(subject);
        search.budget.on_progress = Some(Arc::new(move |progress| {
            if line.elapsed() >= QUIET {
                line.set_message(format!("{}  {subject}", describe(progress, line.elapsed())));
            }
        }));
    }
    search
}

fn describe(progress: Progress, elapsed: Duration) -> String {
    let rate = |count: u64| HumanCount((count as f64 / elapsed.as_secs_f64()) as u64);
    let Progress { states, depth, memory, executions } = progress;
    if states == 0 {
        return format!("{}, {}/s", counted(executions, "run"), rate(executions));
    }
    format!(
        "{}, {}/s, depth {depth}, {}",
        counted(states, "state"),
        rate(states),
        HumanBytes(memory)
    )
}
