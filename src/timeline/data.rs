//! A trace as the page's script wants it: what repeats is listed once, and referred to by index.

use super::links::{Arrow, links_of, used_buffers};
use super::listing::{Listing, Sources};
use crate::recording::Recording;
use crate::story::{Link, Standstill, Story, abridged};
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use vmrace_sim::ActorId;
use vmrace_sim::engine::{CellValue, Deed, Source, TraceStep};

/// A run queue of thousands, written at every step, would make the page grow with the square.
const VALUE_LENGTH_MAX: usize = 400;
const DEEDS_LENGTH_MAX: usize = 300;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timeline<'a> {
    /// What is broken, unless the run passes.
    property: Option<&'a str>,
    /// What the story says of the failure as a whole.
    remarks: Vec<String>,
    turning_point: Option<TurningPoint>,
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

/// A cell, its new value, and what changed in that if the trace says.
type Write = (usize, usize, Option<usize>);

#[derive(Serialize)]
struct TurningPoint {
    step: usize,
    text: String,
}

#[derive(Serialize)]
struct Step<'a> {
    lane: usize,
    text: &'a str,
    source: usize,
    notes: Vec<&'a str>,
    /// What the story adds to the model's notes.
    remarks: Vec<String>,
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
    notes: Vec<String>,
    holder: Option<usize>,
    culprit: bool,
}

impl<'a> Timeline<'a> {
    pub fn of(recording: &'a Recording, sources: Sources) -> Self {
        let (trace, violation) = (&recording.trace, recording.broken());
        let story = Story::of(trace);
        let cause = if violation.is_some() { story.told.clone() } else { BTreeSet::new() };
        let buffers = used_buffers(trace);
        let is_state = |cell: &str| !story.is_internal(cell) || buffers.contains(cell);
        let mut lists = Lists::default();
        let initial = trace.initial.iter().filter(|it| is_state(&it.cell));
        let initial = initial.map(|it| lists.write(it)).collect();
        let step = |(index, step)| {
            let links = links_of(index, trace, &story, is_state);
            lists.step(step, story.remarks(index), links, is_state)
        };
        let steps = trace.steps.iter().enumerate().map(step).collect();
        let waiters = story.stuck().into_iter().map(|thread| lists.wait(thread)).collect();
        let evidence = story
            .evidence()
            .into_iter()
            .filter(|cell| is_state(cell))
            .map(|cell| lists.cells.index(cell))
            .collect();
        Self {
            property: violation.map(|it| it.property.as_str()),
            remarks: (violation.and_then(|it| story.cycle(it)).into_iter())
                .chain(story.stranded())
                .chain(story.turn_words().filter(|_| story.turning_point().is_none()))
                .collect(),
            turning_point: TurningPoint::of(&story),
            lanes: lists.lanes.items.iter().map(|it| story.name(*it)).collect(),
            cells: lists.cells.items,
            values: lists.values.items.iter().map(|it| abridged(it, VALUE_LENGTH_MAX)).collect(),
            sources: lists.places.items.iter().map(|&it| Listing::around(it, sources)).collect(),
            initial,
            steps,
            waiters,
            cause,
            evidence,
            loop_start: violation.and_then(|it| it.loop_start),
        }
    }
}

impl TurningPoint {
    fn of(story: &Story<'_>) -> Option<Self> {
        let point = story.turning_point()?;
        let words = |deed: &Deed| format!("{} {}", story.name(deed.actor), deed.text);
        let deeds = Vec::from_iter(point.instead.iter().map(words)).join("; ");
        let text = format!("{} {}.", story.turn_words()?, abridged(&deeds, DEEDS_LENGTH_MAX));
        Some(Self { step: point.step, text })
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
        step: &'a TraceStep,
        remarks: Vec<String>,
        links: Vec<Arrow<'a>>,
        is_state: impl Fn(&str) -> bool,
    ) -> Step<'a> {
        let reads = step.reads.iter().filter(|cell| is_state(cell));
        let writes = step.writes.iter().filter(|it| is_state(&it.cell));
        Step {
            lane: self.lanes.index(step.actor),
            text: &step.text,
            source: self.place(&step.source),
            notes: step.notes.iter().map(|note| note.text.as_str()).collect(),
            remarks,
            reads: reads.map(|cell| self.cells.index(cell)).collect(),
            writes: writes.map(|it| self.write(it)).collect(),
            links: links.iter().map(|it| (it.on, it.link, self.cells.index(it.cell))).collect(),
        }
    }

    fn wait(&mut self, waiter: Standstill<'a>) -> Wait<'a> {
        Wait {
            lane: self.lanes.index(waiter.actor),
            text: waiter.text,
            source: self.place(waiter.source),
            notes: waiter.lines,
            culprit: waiter.is_culprit,
            holder: waiter.holder.map(|holder| self.lanes.index(holder)),
        }
    }

    fn write(&mut self, CellValue { cell, value, change }: &'a CellValue) -> Write {
        let change = change.as_deref().map(|change| self.values.index(change));
        (self.cells.index(cell), self.values.index(value), change)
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
