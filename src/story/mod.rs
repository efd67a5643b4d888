//! A trace told as a story: who did what, at which line of the model, and what that broke.

use crate::output::printable;
use std::fmt::Write;
use vmrace_sim::engine::{Ending, Source, Trace, Violation};
use vmrace_sim::{ActorId, Id};

/// Every step of `trace`, then its ending.
pub fn tell(trace: &Trace) -> String {
    let loop_start = match &trace.ending {
        Ending::Violation(violation) => violation.loop_start,
        _ => None,
    };
    let width = trace
        .steps
        .iter()
        .map(|it| name(trace, it.actor).len())
        .max()
        .unwrap_or(0)
        .min(40);
    let mut lines = Vec::new();
    for (index, step) in trace.steps.iter().enumerate() {
        if loop_start == Some(index) {
            lines.push("and then, for ever:".to_owned());
        }
        let (actor, place) = (name(trace, step.actor), place(&step.source));
        lines.push(format!(
            "{:>4}  {actor:width$}  {}  ({place})",
            index + 1,
            step.text
        ));
        lines.extend(
            step.notes
                .iter()
                .map(|note| format!("      {:width$}    {}", "", note.text)),
        );
    }
    match &trace.ending {
        Ending::Violation(violation) => lines.extend(ending(trace, violation)),
        Ending::NoViolation => lines.push("Nothing is broken.".to_owned()),
        Ending::Diverged(reason) => lines.push(format!("The next step cannot be taken: {reason}")),
    }
    lines.iter().fold(String::new(), |mut story, line| {
        let _ = writeln!(story, "{}", printable(line));
        story
    })
}

fn ending(trace: &Trace, violation: &Violation) -> Vec<String> {
    let waits = violation.waiters.iter().map(|waiter| {
        let holder = waiter
            .holder
            .map(|it| format!(", held by {}", name(trace, it)));
        let (actor, place) = (name(trace, waiter.actor), place(&waiter.source));
        format!(
            "  {actor} waits for {}{}  ({place})",
            waiter.reason,
            holder.unwrap_or_default()
        )
    });
    let broken = format!("{} is broken: {}", violation.property, violation.message);
    [broken].into_iter().chain(waits).collect()
}

fn name(trace: &Trace, actor: ActorId) -> &str {
    &trace.actors[actor.index()]
}

fn place(source: &Source) -> String {
    format!("{}:{}", source.file, source.line)
}
