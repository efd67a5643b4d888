//! Leads-to: looking for a fair loop on which an obligation is pending all the way round.

use std::collections::BTreeSet;

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use super::path::decisions_to;
use super::sweep::Sweep;
use super::worker::Worker;
use super::{Halt, Limits};
use crate::engine::tables::Tables;
use crate::engine::tables::learner::End;
use crate::engine::{Decision, GaveUp, Schedule};
use crate::step::Pending;
use crate::{ActorId, Property};

/// Roughly what a state and an edge take, in the graph, its copies and the index.
const NODE_BYTES: u64 = 300;
const EDGE_BYTES: u64 = 60;

/// One way through one step.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Action {
    decision: Decision,
    /// The step, if it is strongly fair. Going by the actor's local state would make what is fair
    /// depend on what the actor happens to remember.
    fair_at: Option<Pending>,
}

/// An index into a list of [`Action`]s.
type ActionId = u32;

/// A state in which the obligation is pending.
#[derive(Clone)]
struct Node<'a> {
    state: &'a [u64],
    depth: usize,
    enabled: Vec<ActionId>,
}

type Graph<'a> = DiGraph<Node<'a>, ActionId>;

/// What a fair execution owes: a step to an actor, or one way through a strongly fair step.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Debt {
    Weak(ActorId),
    Strong(ActionId),
}

/// A schedule that never meets some obligation. The sweep must be unreduced, and hold its levels.
pub fn find_loop(
    sweep: &Sweep<'_>,
    worker: &mut Worker,
    limits: &Limits<'_>,
) -> Result<Option<(Property, Schedule)>, Halt> {
    let obligations = sweep.space().dictionary.model.leads_tos().enumerate();
    for (obligation, property) in obligations.map(|(index, claim)| (index, claim.property)) {
        let (graph, actions) = pending_graph(
            sweep,
            &mut worker.walker(sweep.space()).expander.tables,
            obligation,
            limits,
        )?;
        let fairness = Fairness { actions };
        let Some(component) = fairness.fair_component(graph, limits)? else {
            continue;
        };
        let start = component
            .node_indices()
            .min_by_key(|&node| component[node].depth)
            .expect("it is not empty");
        let mut decisions =
            decisions_to(sweep, worker, component[start].depth, component[start].state, None)?;
        let loop_start = Some(decisions.len());
        let round = fairness.tour(&component, start).into_iter();
        decisions.extend(round.map(|edge| fairness.action(component[edge]).decision.clone()));
        return Ok(Some((property, Schedule { decisions, loop_start })));
    }
    Ok(None)
}

fn pending_graph<'a>(
    sweep: &'a Sweep<'_>,
    tables: &mut Tables<'_>,
    obligation: usize,
    limits: &Limits<'_>,
) -> Result<(Graph<'a>, Vec<Action>), GaveUp> {
    let (mut graph, mut nodes) = (Graph::new(), FxHashMap::default());
    let affordable = |graph: &Graph<'_>| {
        sweep.account.allows(
            graph.node_count() as u64 * NODE_BYTES + graph.edge_count() as u64 * EDGE_BYTES,
        )?;
        limits.meter.check()
    };
    for (depth, level) in sweep.levels.iter().enumerate() {
        for state in level.iter().flat_map(|piece| piece.chunks_exact(sweep.layout.words)) {
            if tables.pending(state, obligation)?.is_some() {
                nodes.insert(state, graph.add_node(Node { state, depth, enabled: Vec::new() }));
            }
        }
        affordable(&graph)?;
    }
    let (mut actions, mut ids) = (Vec::new(), FxHashMap::default());
    for node in graph.node_indices() {
        for (action, next) in moves(tables, graph[node].state)? {
            let id = *ids.entry(action).or_insert_with_key(|action| {
                actions.push(action.clone());
                actions.len() as ActionId - 1
            });
            graph[node].enabled.push(id);
            if let Some(&target) = next.and_then(|next| nodes.get(&next[..])) {
                graph.add_edge(node, target, id);
            }
        }
        affordable(&graph)?;
    }
    Ok((graph, actions))
}

/// An action, and the state that it leads to unless it goes past a limit.
type Move = (Action, Option<Vec<u64>>);

fn moves(tables: &mut Tables<'_>, state: &[u64]) -> Result<Vec<Move>, GaveUp> {
    let mut moves = Vec::new();
    for actor in tables.dictionary.model.actors() {
        let local = tables.local_of(state, actor);
        let fair_at = tables.dictionary.local(actor, local).pending.filter(|step| step.fair);
        for leaf in tables.step(state, actor)? {
            let trees = &tables.known.trees;
            if trees.leaf(leaf).end != End::Blocked {
                let decision =
                    Decision { actor, choices: trees.choices(trees.leaf(leaf)).to_vec() };
                moves.push((Action { decision, fair_at }, tables.after(state, actor, leaf)));
            }
        }
    }
    Ok(moves)
}

struct Fairness {
    actions: Vec<Action>,
}

impl Fairness {
    fn action(&self, id: ActionId) -> &Action {
        &self.actions[id as usize]
    }

    /// A strongly connected part of `graph` in which a tour of everything is fair.
    fn fair_component<'a>(
        &self,
        graph: Graph<'a>,
        limits: &Limits<'_>,
    ) -> Result<Option<Graph<'a>>, GaveUp> {
        let mut candidates = components(&graph);
        while let Some(component) = candidates.pop() {
            limits.meter.check()?;
            let debts = self.debts(&component, component.node_indices(), component.edge_indices());
            if debts.is_empty() {
                return Ok(Some(component));
            }
            // A weak debt is owed in every smaller part too. A strong one is not where it is not enabled.
            if debts.iter().all(|debt| matches!(debt, Debt::Strong(_))) {
                let owes = |node: &Node<'_>| {
                    node.enabled.iter().any(|&id| debts.contains(&Debt::Strong(id)))
                };
                let rest = component
                    .filter_map(|_, node| (!owes(node)).then(|| node.clone()), |_, &id| Some(id));
                candidates.extend(components(&rest));
            }
        }
        Ok(None)
    }

    /// What is left unpaid by going round these states and edges for ever.
    fn debts(
        &self,
        graph: &Graph<'_>,
        nodes: impl Iterator<Item = NodeIndex>,
        edges: impl Iterator<Item = EdgeIndex>,
    ) -> BTreeSet<Debt> {
        let (mut debts, mut always) = (BTreeSet::new(), None::<BTreeSet<ActorId>>);
        for node in nodes {
            let enabled = &graph[node].enabled;
            debts.extend(
                enabled
                    .iter()
                    .filter(|&&id| self.action(id).fair_at.is_some())
                    .map(|&id| Debt::Strong(id)),
            );
            let actors = || enabled.iter().map(|&id| self.action(id).decision.actor);
            always
                .get_or_insert_with(|| actors().collect())
                .retain(|&actor| actors().any(|can| can == actor));
        }
        debts.extend(always.into_iter().flatten().map(Debt::Weak));
        for id in edges.map(|edge| graph[edge]) {
            debts.remove(&Debt::Strong(id));
            debts.remove(&Debt::Weak(self.action(id).decision.actor));
        }
        debts
    }

    /// A fair loop from `start` through a fair component, paying one debt at a time.
    fn tour(&self, component: &Graph<'_>, start: NodeIndex) -> Vec<EdgeIndex> {
        let (mut tour, mut nodes) = (Vec::new(), vec![start]);
        loop {
            let here = nodes[nodes.len() - 1];
            let debt =
                self.debts(component, nodes.iter().copied(), tour.iter().copied()).pop_first();
            let leg = match debt {
                Some(debt) => self.leg_paying(component, here, debt),
                None if here == start => return tour,
                None => route(component, here, |node| node == start).1,
            };
            nodes.extend(leg.iter().filter_map(|&edge| Some(component.edge_endpoints(edge)?.1)));
            tour.extend(leg);
        }
    }

    fn leg_paying(&self, component: &Graph<'_>, from: NodeIndex, debt: Debt) -> Vec<EdgeIndex> {
        let pays = |id: ActionId| {
            debt == Debt::Strong(id) || debt == Debt::Weak(self.action(id).decision.actor)
        };
        let payment =
            |node| component.edges(node).find(|edge| pays(*edge.weight())).map(|edge| edge.id());
        let excused = |node: NodeIndex| {
            matches!(debt, Debt::Weak(_)) && !component[node].enabled.iter().any(|&id| pays(id))
        };
        let (end, mut leg) =
            route(component, from, |node| payment(node).is_some() || excused(node));
        leg.extend(payment(end));
        leg
    }
}

/// The nearest state that `is_goal` accepts, and the edges that lead there.
fn route(
    component: &Graph<'_>,
    from: NodeIndex,
    is_goal: impl Fn(NodeIndex) -> bool,
) -> (NodeIndex, Vec<EdgeIndex>) {
    let (_, nodes) =
        astar(component, from, is_goal, |_| 1, |_| 0).expect("a fair component can pay every debt");
    (
        nodes[nodes.len() - 1],
        nodes.windows(2).filter_map(|pair| component.find_edge(pair[0], pair[1])).collect(),
    )
}

/// The strongly connected components that have an edge, the shallowest last.
fn components<'a>(graph: &Graph<'a>) -> Vec<Graph<'a>> {
    let mut cyclic = kosaraju_scc(graph);
    cyclic.retain(|members| members.len() > 1 || graph.contains_edge(members[0], members[0]));
    cyclic.sort_by_cached_key(|members| {
        std::cmp::Reverse(members.iter().map(|&node| graph[node].depth).min())
    });
    let extract = |members: Vec<NodeIndex>| {
        let mut component = Graph::new();
        let places: FxHashMap<_, _> =
            members.iter().map(|&node| (node, component.add_node(graph[node].clone()))).collect();
        for edge in members.iter().flat_map(|&node| graph.edges(node)) {
            if let Some(&target) = places.get(&edge.target()) {
                component.add_edge(places[&edge.source()], target, *edge.weight());
            }
        }
        component
    };
    cyclic.into_iter().map(extract).collect()
}
