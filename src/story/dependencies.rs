//! The happens-before graph of a trace.

use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use vmrace_sim::ActorId;
use vmrace_sim::engine::{CellValue, Event, Trace, TraceStep};

/// Why one step comes after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// It reads what the other wrote.
    Reads,
    /// It reads a cell from memory while the other's store to it is still buffered.
    Misses,
    /// It replaces a value that the other, on another thread, read or wrote.
    Overwrites,
    /// It is the same thread's next step.
    Follows,
}

/// One step's dependence on an earlier one. Steps are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency<'a> {
    pub step: usize,
    pub on: usize,
    pub link: Link,
    /// The first cell that links them so. It is empty for [`Link::Follows`].
    pub cell: &'a str,
}

/// A node for each step, and an edge to each step that it depends on directly.
type Graph<'a> = DiGraph<(), (Link, &'a str)>;

pub struct Dependencies<'a> {
    graph: Graph<'a>,
    cells: HashMap<&'a str, CellHistory<'a>>,
    last_steps: HashMap<ActorId, usize>,
    /// The stores to each cell that have not reached memory: whose they are, and from which step.
    buffered: HashMap<&'a str, Vec<(ActorId, usize)>>,
}

#[derive(Default)]
struct CellHistory<'a> {
    value: &'a str,
    /// A write that leaves the value as it was causes nothing, so it does not count.
    changed_by: Option<usize>,
    /// Each thread's latest read of this value.
    read_by: BTreeMap<ActorId, usize>,
}

impl<'a> Dependencies<'a> {
    pub fn of(trace: &'a Trace) -> Self {
        let start = |it: &'a CellValue| {
            (it.cell.as_str(), CellHistory { value: &it.value, ..CellHistory::default() })
        };
        let mut dependencies = Self {
            graph: Graph::default(),
            cells: trace.initial.iter().map(start).collect(),
            last_steps: HashMap::new(),
            buffered: HashMap::new(),
        };
        for index in 0..trace.steps.len() {
            dependencies.add(&trace.steps, index);
        }
        dependencies
    }

    /// What `cell` holds at the end, and the step that made it so.
    pub fn final_value(&self, cell: &str) -> (&'a str, Option<usize>) {
        self.cells.get(cell).map_or(("", None), |it| (it.value, it.changed_by))
    }

    /// Whether the store to `cell` that `step` made never reaches memory.
    pub fn is_buffered(&self, step: usize, cell: &str) -> bool {
        self.buffered.get(cell).is_some_and(|stores| stores.iter().any(|&(_, it)| it == step))
    }

    /// `steps`, and all that happen before them.
    pub fn past_of(&self, steps: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        let mut search = Dfs::empty(&self.graph);
        search.stack.extend(steps.map(NodeIndex::new));
        std::iter::from_fn(|| search.next(&self.graph)).map(NodeIndex::index).collect()
    }

    pub fn of_step(&self, step: usize) -> impl Iterator<Item = Dependency<'a>> {
        self.graph.edges(NodeIndex::new(step)).map(Dependency::from)
    }

    fn add(&mut self, steps: &'a [TraceStep], index: usize) {
        let step = &steps[index];
        let mut found = BTreeMap::new();
        let mut depend = |on: usize, link: Link, cell: &'a str| {
            let is_racing = steps[on].actor != step.actor;
            if is_racing || matches!(link, Link::Reads | Link::Follows) {
                found.entry((on, link)).or_insert(cell);
            }
        };
        if let Some(previous) = self.last_steps.insert(step.actor, index) {
            depend(previous, Link::Follows, "");
        }
        for cell in &step.reads {
            let buffered = self.buffered.get(cell.as_str()).into_iter().flatten();
            buffered.for_each(|&(_, store)| depend(store, Link::Misses, cell));
            let history = self.cells.entry(cell).or_default();
            history.changed_by.into_iter().for_each(|writer| depend(writer, Link::Reads, cell));
            history.read_by.insert(step.actor, index);
        }
        for CellValue { cell, value, change } in &step.writes {
            let history = self.cells.entry(cell).or_default();
            if history.value == value && change.is_none() {
                continue;
            }
            let new = CellHistory { value, changed_by: Some(index), read_by: BTreeMap::new() };
            let old = std::mem::replace(history, new);
            let writer = old.changed_by.filter(|_| !old.read_by.contains_key(&step.actor));
            for earlier in old.read_by.into_values().chain(writer) {
                depend(earlier, Link::Overwrites, cell);
            }
        }
        self.follow_buffers(index, step);
        let node = self.graph.add_node(());
        for ((on, link), cell) in found {
            self.graph.add_edge(node, NodeIndex::new(on), (link, cell));
        }
    }

    fn follow_buffers(&mut self, index: usize, step: &'a TraceStep) {
        for event in &step.events {
            match event {
                Event::Buffers { cell } => {
                    self.buffered.entry(cell).or_default().push((step.actor, index));
                }
                Event::Flushes { owner, cell } => {
                    let stores = self.buffered.entry(cell).or_default();
                    let oldest = stores.iter().position(|(actor, _)| actor == owner);
                    oldest.map(|oldest| stores.remove(oldest));
                }
                _ => {}
            }
        }
    }
}

impl<'a> From<EdgeReference<'_, (Link, &'a str)>> for Dependency<'a> {
    fn from(edge: EdgeReference<'_, (Link, &'a str)>) -> Self {
        let &(link, cell) = edge.weight();
        Self { step: edge.source().index(), on: edge.target().index(), link, cell }
    }
}
