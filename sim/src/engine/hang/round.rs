//! From a state in which a thread hangs to a schedule that shows it: a final state, or a loop in
//! which everyone who can still step does.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;

use super::region::Way;
use super::{Hang, Region};
use crate::engine::route::route;
use crate::engine::tables::trees::LeafId;
use crate::engine::{Decision, GaveUp, Schedule};
use crate::{ActorId, Property};

const EDGE_BYTES: usize = 32;

/// Its nodes are numbered as the region's states are.
type Graph = DiGraph<(), (ActorId, LeafId)>;

pub(super) fn settle(
    mut region: Region<'_, '_>,
    initial: &[u64],
    decisions: &[Decision],
) -> Result<Hang, GaveUp> {
    let follow = |state: Vec<u64>, decision| region.tables.follow(&state, decision);
    let hung = decisions.iter().try_fold(initial.to_vec(), follow)?;
    let graph = graph_from(&mut region, &hung)?;
    let bottom = nearest_bottom(&graph);
    let mut decisions = decisions.to_vec();
    let (_, way_down) = route(&graph, NodeIndex::new(0), |node| bottom.contains(&node));
    decisions.extend(way_down.into_iter().map(|edge| decision(&region, &graph, edge)));
    let entry = cut_at_entry(&mut region, &bottom, initial, &mut decisions)?;
    if graph.edges(entry).next().is_none() {
        return Ok((Property::DEADLOCK, Schedule { decisions, loop_start: None }));
    }
    let (property, round) = tour(&mut region, &graph, &bottom, entry)?;
    let loop_start = Some(decisions.len());
    decisions.extend(round.into_iter().map(|edge| decision(&region, &graph, edge)));
    Ok((property, Schedule { decisions, loop_start }))
}

fn graph_from(region: &mut Region<'_, '_>, start: &[u64]) -> Result<Graph, GaveUp> {
    let mut graph = Graph::new();
    region.number(start)?;
    graph.add_node(());
    let mut from = 0;
    while from < region.len() {
        for Way { actor, leaf, next } in region.ways(&region.state(from))? {
            let next = next.ok_or_else(|| {
                GaveUp::ModelFault("a hang cannot be found again: hidden state".to_owned())
            })?;
            let (to, is_new) = region.number(&next)?;
            if is_new {
                graph.add_node(());
            }
            graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), (actor, leaf));
            region.loan.take(EDGE_BYTES)?;
        }
        from += 1;
    }
    Ok(graph)
}

/// Of the components that no edge leaves, the one that is fewest steps away.
fn nearest_bottom(graph: &Graph) -> FxHashSet<NodeIndex> {
    let components = kosaraju_scc(graph).into_iter().map(FxHashSet::from_iter);
    let is_closed = |nodes: &FxHashSet<NodeIndex>| {
        nodes.iter().flat_map(|&node| graph.neighbors(node)).all(|next| nodes.contains(&next))
    };
    let nearest = components.filter(is_closed).min_by_key(|nodes| nodes.iter().min().copied());
    nearest.expect("a graph has a bottom component")
}

/// Drops the decisions that only wander inside `bottom`, and answers where they enter it.
fn cut_at_entry(
    region: &mut Region<'_, '_>,
    bottom: &FxHashSet<NodeIndex>,
    initial: &[u64],
    decisions: &mut Vec<Decision>,
) -> Result<NodeIndex, GaveUp> {
    let mut state = initial.to_vec();
    for taken in 0.. {
        let node = region.number_of(&state).map(NodeIndex::new);
        if let Some(entry) = node.filter(|node| bottom.contains(node)) {
            decisions.truncate(taken);
            return Ok(entry);
        }
        state = region.tables.follow(&state, &decisions[taken])?;
    }
    unreachable!("the decisions end in the component")
}

/// A loop with a step of each actor that has one in `bottom`. It also meets each obligation that
/// can be met there, so one that stays pending all the way round is broken by a fair execution.
fn tour(
    region: &mut Region<'_, '_>,
    graph: &Graph,
    bottom: &FxHashSet<NodeIndex>,
    entry: NodeIndex,
) -> Result<(Property, Vec<EdgeIndex>), GaveUp> {
    let (mut tour, mut here, mut unmet) = (Vec::<EdgeIndex>::new(), entry, None);
    let model = &region.tables.dictionary.model;
    for actor in model.actors() {
        let own_edge = |node| graph.edges(node).filter(|edge| edge.weight().0 == actor).last();
        let has_stepped = tour.iter().any(|&edge| graph[edge].0 == actor);
        if !has_stepped && bottom.iter().any(|&node| own_edge(node).is_some()) {
            let (there, leg) = route(graph, here, |node| own_edge(node).is_some());
            let edge = own_edge(there).expect("the route ends where it can step");
            tour.extend(leg.into_iter().chain([edge.id()]));
            here = edge.target();
        }
    }
    for (obligation, claim) in model.leads_tos().enumerate() {
        let mut met = FxHashSet::default();
        for &node in bottom {
            let state = region.state(node.index());
            met.extend(region.tables.pending(&state, obligation)?.is_none().then_some(node));
        }
        if met.is_empty() {
            unmet = unmet.or(Some(claim.property));
        } else if !met.contains(&entry) {
            let leg;
            (here, leg) = route(graph, here, |node| met.contains(&node));
            tour.extend(leg);
        }
    }
    tour.extend(route(graph, here, |node| node == entry).1);
    Ok((unmet.unwrap_or(Property::DEADLOCK), tour))
}

fn decision(region: &Region<'_, '_>, graph: &Graph, edge: EdgeIndex) -> Decision {
    let (actor, leaf) = graph[edge];
    region.tables.decision(actor, leaf)
}
