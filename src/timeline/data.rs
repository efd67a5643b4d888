//! A trace as the page's script wants it: what repeats is listed once, and referred to by index.

use super::listing::{Listing, Sources};
use crate::recording::Recording;
use crate::story::{Dependencies, Link, abridged, slice};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use vmrace_sim::engine::{Source, TraceStep, Waiter};
use vmrace_sim::{ActorId, Id};

/// A run queue of thousands, written at every step, would make the page grow with the square.
const VALUE_LENGTH_MAX: usize = 400;
/// A pause depends on every stack. The latest dependencies are kept, and those within the cause.
const LINKS_MAX: usize = 12;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timeline<'a> {
    /// The threads that step, wait or are waited for, in that order of appearance.
    lanes: Vec<&'a str>,
    cells: Vec<&'a str>,
    values: Vec<String>,
    sources: Vec<Listing<'a>>,
    initial: Vec<Write>,
    steps: Vec<Step<'a>>,
    waiters: Vec<Wait<'a>>,
    cause: BTreeSet<usize>,
    evidence: Vec<usize>,
    loop_start: Option<usize>,
}

/// A cell and its new value.
type Write = (usize, usize);

#[derive(Serialize)]
struct Step<'a> {
    lane: usize,
    text: &'a str,
    source: usize,
    notes: Vec<&'a str>,
    reads: Vec<usize>,
    writes: Vec<Write>,
    /// An earlier step, how this one depends on it, and through which cell.
    links: Vec<(usize, Link, usize)>,
}

#[derive(Serialize)]
struct Wait<'a> {
    lane: usize,
    text: &'a str,
    source: usize,
    reason: &'a str,
    holder: Option<usize>,
}

impl<'a> Timeline<'a> {
    pub fn of(recording: &'a Recording, sources: Sources) -> Self {
        let (trace, violation) = (&recording.trace, recording.violation());
        let links = Dependencies::of(trace);
        let cause = slice(trace, violation, &links);
        let mut lists = Lists::default();
        let initial = trace.initial.iter().map(|it| lists.write(&it.cell, &it.value)).collect();
        let steps = trace.steps.iter().enumerate();
        let steps = steps.map(|(index, step)| lists.step(index, step, &links, &cause)).collect();
        let waiters = violation.waiters.iter().map(|waiter| lists.wait(waiter)).collect();
        let evidence = violation.evidence.iter().map(|cell| lists.cells.index(cell)).collect();
        Self {
            lanes: lists.lanes.items.iter().map(|it| trace.actors[it.index()].as_str()).collect(),
            cells: lists.cells.items,
            values: lists.values.items.iter().map(|it| abridged(it, VALUE_LENGTH_MAX)).collect(),
            sources: lists.places.items.iter().map(|&it| Listing::around(it, sources)).collect(),
            initial,
            steps,
            waiters,
            cause,
            evidence,
            loop_start: violation.loop_start,
        }
    }
}

#[derive(Default)]
struct Lists<'a> {
    lanes: Listed<ActorId>,
    cells: Listed<&'a str>,
    values: Listed<&'a str>,
    places: Listed<(&'a str, u32)>,
}

impl<'a> Lists<'a> {
    fn step(
        &mut self,
        index: usize,
        step: &'a TraceStep,
        links: &Dependencies<'a>,
        cause: &BTreeSet<usize>,
    ) -> Step<'a> {
        let mut links: Vec<_> =
            links.of_step(index).filter(|it| it.link != Link::Follows).collect();
        links.sort_by_key(|it| (!cause.contains(&it.on), Reverse(it.on), it.link));
        links.truncate(LINKS_MAX);
        Step {
            lane: self.lanes.index(step.actor),
            text: &step.text,
            source: self.place(&step.source),
            notes: step.notes.iter().map(|note| note.text.as_str()).collect(),
            reads: step.reads.iter().map(|cell| self.cells.index(cell)).collect(),
            writes: step.writes.iter().map(|it| self.write(&it.cell, &it.value)).collect(),
            links: links.iter().map(|it| (it.on, it.link, self.cells.index(it.cell))).collect(),
        }
    }

    fn wait(&mut self, waiter: &'a Waiter) -> Wait<'a> {
        Wait {
            lane: self.lanes.index(waiter.actor),
            text: &waiter.step,
            source: self.place(&waiter.source),
            reason: &waiter.reason,
            holder: waiter.holder.map(|holder| self.lanes.index(holder)),
        }
    }

    fn write(&mut self, cell: &'a str, value: &'a str) -> Write {
        (self.cells.index(cell), self.values.index(value))
    }

    fn place(&mut self, source: &'a Source) -> usize {
        self.places.index((&source.file, source.line))
    }
}

/// Distinct items, in the order in which they were first seen.
struct Listed<T> {
    items: Vec<T>,
    indices: HashMap<T, usize>,
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { items: Vec::new(), indices: HashMap::new() }
    }
}

impl<T: Copy + Eq + Hash> Listed<T> {
    fn index(&mut self, item: T) -> usize {
        *self.indices.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}
