//! The few steps that a violation depends on.
//!
//! Nearly every step happens before a violation, so the slice keeps only those that pass a value on
//! or race with another thread, and of these the nearest to the evidence.

use super::dependencies::{Dependencies, Dependency, Link, is_store_buffer};
use petgraph::algo::dijkstra;
use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use vmrace_sim::engine::{Trace, Violation};

/// A trace this short is quicker to read than to piece together.
const UNSLICED_STEPS_MAX: usize = 8;
/// With their notes and the evidence, this many steps fill a screen.
const STEPS_MAX: usize = 20;
/// How many are left for the way into a loop, however long the loop is.
const STEPS_BEFORE_LOOP_MIN: usize = 6;
/// A step that depends on more cells of one array is sweeping it, as a pause does the stacks.
const SWEEP: usize = 4;

/// What a step does for the story. Where room is short, the earlier kinds get it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    /// It breaks the property, or writes a cell that shows the violation.
    Evidence,
    /// It meets another thread at a cell, or is where its thread stops.
    Race,
    /// It passes a value on within its thread.
    Support,
    Routine,
}

/// The steps that tell the cause of `violation`, counted from 0.
pub fn slice(trace: &Trace, violation: &Violation, links: &Dependencies<'_>) -> BTreeSet<usize> {
    let end = trace.steps.len();
    if end <= UNSLICED_STEPS_MAX {
        return (0..end).collect();
    }
    let roots = roots(end, violation, links);
    let mut links = without_sweeps(end, violation, links);
    let distances = distances(end, &links, &roots);
    links.retain(|it| it.link != Link::Follows && distances[it.step].is_some());
    let parts = parts(trace, &links, &roots);

    let nearest = |steps: Range<usize>, most: usize| {
        let mut ranked: Vec<usize> = parts.range(steps).rev().map(|(&step, _)| step).collect();
        ranked.sort_by_key(|&step| (parts[&step], distances[step]));
        ranked.into_iter().take(most)
    };
    let loop_start = violation.loop_start.unwrap_or(end);
    let round = nearest(loop_start..end, STEPS_MAX);
    let room = (STEPS_MAX - round.len()).max(STEPS_BEFORE_LOOP_MIN);
    nearest(0..loop_start, room).chain(round).collect()
}

/// The steps that the violation itself depends on.
fn roots(end: usize, violation: &Violation, links: &Dependencies<'_>) -> Vec<(usize, Link)> {
    let last_steps: Vec<usize> = match (violation.loop_start, &violation.waiters[..]) {
        (Some(start), _) => (start..end).collect(),
        (None, []) => vec![end - 1],
        (None, waiters) => waiters.iter().filter_map(|it| links.last_step_of(it.actor)).collect(),
    };
    // The step that breaks a safety property is always told. The others only lead up to a state.
    let is_stuck = violation.loop_start.is_some() || !violation.waiters.is_empty();
    let link = if is_stuck { Link::Follows } else { Link::Reads };
    let writers = violation.evidence.iter().filter_map(|cell| links.final_value(cell).1);
    let last_steps = last_steps.into_iter().map(|step| (step, link));
    last_steps.chain(writers.map(|step| (step, Link::Reads))).collect()
}

/// The dependencies, but for those through swept cells that are no evidence.
fn without_sweeps<'a>(
    end: usize,
    violation: &Violation,
    links: &Dependencies<'a>,
) -> Vec<Dependency<'a>> {
    let evidence: BTreeSet<&str> = violation.evidence.iter().map(String::as_str).collect();
    let array = |it: &Dependency<'a>| it.cell.split_once('[').map(|(array, _)| array);
    let mut kept = Vec::new();
    for step in 0..end {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for array in links.of_step(step).filter_map(|it| array(&it)) {
            *counts.entry(array).or_default() += 1;
        }
        let is_swept = |it: &Dependency<'a>| array(it).is_some_and(|array| counts[array] > SWEEP);
        kept.extend(links.of_step(step).filter(|it| !is_swept(it) || evidence.contains(it.cell)));
    }
    kept
}

/// How far each step is from the violation, if it happens before it at all.
fn distances(end: usize, links: &[Dependency<'_>], roots: &[(usize, Link)]) -> Vec<Option<u32>> {
    let (node, violation) = (NodeIndex::<u32>::new, NodeIndex::new(end));
    let length = |link| match link {
        Link::Reads | Link::Misses => 2,
        Link::Overwrites | Link::Follows => 3,
    };
    // What happened long before is more often the setting than the cause.
    let age = |it: &Dependency<'_>| (it.step - it.on).ilog2().min(3);
    let between_steps =
        links.iter().map(|it| (node(it.step), node(it.on), length(it.link) + age(it)));
    let to_roots = roots.iter().map(|&(step, link)| (violation, node(step), length(link)));
    let mut graph = DiGraph::<(), u32>::from_edges(between_steps.chain(to_roots));
    // Threads that are stuck from the start leave the violation without an edge, and so a node.
    while graph.node_count() <= end {
        graph.add_node(());
    }
    let reached = dijkstra(&graph, violation, None, |edge| *edge.weight());
    (0..end).map(|step| reached.get(&node(step)).copied()).collect()
}

/// The part of each step that has one. `links` are those through cells before the violation, in
/// the order of their steps.
fn parts(
    trace: &Trace,
    links: &[Dependency<'_>],
    roots: &[(usize, Link)],
) -> BTreeMap<usize, Part> {
    let actor = |step: usize| trace.steps.get(step).map(|it| it.actor);
    let racing: Vec<_> = links.iter().filter(|it| actor(it.on) != actor(it.step)).collect();
    let contested: BTreeSet<&str> = racing.iter().map(|it| it.cell).collect();
    let touching = links.iter().filter(|it| contested.contains(it.cell)).map(|it| it.step);
    let racers = racing.iter().flat_map(|it| [it.on, it.step]);
    let mut told: BTreeSet<usize> =
        touching.chain(racers).chain(roots.iter().map(|it| it.0)).collect();
    for it in links.iter().rev().filter(|it| it.link == Link::Reads) {
        if told.contains(&it.step) {
            told.insert(it.on);
        }
    }
    let meetings = racing.iter().filter(|it| !is_store_buffer(it.cell));
    let meeting: BTreeSet<usize> = meetings.flat_map(|it| [it.on, it.step]).collect();
    let part = |step: usize| {
        // A shrunk schedule switches threads only where the failure needs it to.
        let is_preempted = actor(step) != actor(step + 1);
        if trace.steps[step].routine {
            Part::Routine
        } else if meeting.contains(&step) || is_preempted {
            Part::Race
        } else {
            Part::Support
        }
    };
    let mut parts: BTreeMap<_, _> = told.into_iter().map(|step| (step, part(step))).collect();
    for &(step, link) in roots {
        let least = if link == Link::Reads { Part::Evidence } else { Part::Race };
        parts.entry(step).and_modify(|part| *part = least.min(*part));
    }
    parts
}
