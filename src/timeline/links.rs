//! Which earlier steps the page ties a step to, and what it shows of the memory model.

use crate::story::{Link, Story};
use std::cmp::Reverse;
use std::collections::HashSet;
use vmrace_sim::engine::{Event, Miss, Trace, TraceStep};

/// A pause depends on every stack. The latest dependencies are kept, and those within the cause.
const LINKS_MAX: usize = 12;

/// How a step depends on the one at `on`, and through which cell.
pub struct Arrow<'a> {
    pub on: usize,
    pub link: Link,
    pub cell: &'a str,
}

pub fn links_of<'a>(
    index: usize,
    trace: &'a Trace,
    story: &Story<'a>,
    is_state: impl Fn(&str) -> bool,
) -> Vec<Arrow<'a>> {
    let stale = stale_accesses(index, &trace.steps);
    // The trace has a cell's newest value, which is not the one that a stale load saw.
    let is_seen = |cell| !stale.iter().any(|it| it.cell == cell);
    let mut links: Vec<_> = (story.links.of_step(index))
        .filter(|it| it.link != Link::Follows && is_state(it.cell) && is_seen(it.cell))
        .map(|it| Arrow { on: it.on, link: it.link, cell: it.cell })
        .collect();
    links.extend(stale);
    links.sort_by_key(|it| (!story.told.contains(&it.on), Reverse(it.on), it.link));
    links.truncate(LINKS_MAX);
    links
}

/// The stores that the step at `index` missed under relaxed memory.
fn stale_accesses<'a>(index: usize, steps: &'a [TraceStep]) -> Vec<Arrow<'a>> {
    let misses = steps[index].events.iter().filter_map(|event| match event {
        Event::Misses(miss) => Some(miss),
        _ => None,
    });
    let arrow = |miss: &'a Miss| {
        let stores = |step: &TraceStep| {
            step.actor == miss.writer && step.writes.iter().any(|it| it.cell == miss.cell)
        };
        let on = steps[..index].iter().rposition(stores)?;
        Some(Arrow { on, link: Link::Misses, cell: &miss.cell })
    };
    misses.filter_map(arrow).collect()
}

/// The cells written by steps that buffer a store. Of the memory model's own, only these are state.
pub fn used_buffers(trace: &Trace) -> HashSet<&str> {
    let buffers =
        |step: &&TraceStep| step.events.iter().any(|it| matches!(it, Event::Buffers { .. }));
    trace.steps.iter().filter(buffers).flat_map(|step| &step.writes).map(|it| &*it.cell).collect()
}
