//! Shortest ways through a graph of states.

use petgraph::algo::astar;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};

/// The nearest node that `is_goal` accepts, which must exist, and the edges that lead there.
pub(super) fn route<N, E>(
    graph: &DiGraph<N, E>,
    from: NodeIndex,
    is_goal: impl Fn(NodeIndex) -> bool,
) -> (NodeIndex, Vec<EdgeIndex>) {
    let (_, nodes) = astar(graph, from, is_goal, |_| 1, |_| 0).expect("the goal can be reached");
    let edges = nodes.windows(2).filter_map(|pair| graph.find_edge(pair[0], pair[1]));
    (nodes[nodes.len() - 1], edges.collect())
}
