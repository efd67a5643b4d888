//! A workload in a few lines.

use super::teller::{abridged, more};
use crate::output::printable;
use vmrace_models::workload::{Statement, ThreadGroup};

const GROUPS_MAX: usize = 8;
const SCRIPT_LENGTH_MAX: usize = 200;

/// A line for each group: its threads, and what they run.
pub fn cast(groups: &[ThreadGroup]) -> String {
    let shown = &groups[..groups.len().min(GROUPS_MAX)];
    let names: Vec<String> = shown.iter().map(name).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let line = |(group, name): (&ThreadGroup, &String)| {
        let script = match group.run.as_deref() {
            None => "serve".to_owned(),
            Some([]) => "(starts and ends)".to_owned(),
            Some(script) => list(script, ", "),
        };
        printable(&format!("  {name:width$}  {}", abridged(&script, SCRIPT_LENGTH_MAX)))
    };
    let lines = shown.iter().zip(&names).map(line);
    lines.chain(more(groups.len() - shown.len(), "group")).map(|line| line + "\n").collect()
}

fn name(group: &ThreadGroup) -> String {
    let name = group.name.as_deref().unwrap_or(group.kind.name());
    match group.count {
        1 => name.to_owned(),
        count => format!("{count} × {name}"),
    }
}

fn list(statements: &[Statement], separator: &str) -> String {
    let words = |statement: &Statement| match statement {
        Statement::Operation(text) => text.trim().to_owned(),
        Statement::Sequence(inner) => list(inner, ", "),
        Statement::Repeat { repeat, run } => format!("{repeat} × ({})", list(run, ", ")),
        Statement::Forever { forever } => format!("for ever ({})", list(forever, ", ")),
        Statement::Any { any } => format!("({})", list(any, " | ")),
    };
    statements.iter().map(words).collect::<Vec<_>>().join(separator)
}
