//! Leads-to: looking for a fair loop on which an obligation is pending all the way round.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Halt;
use super::path::decisions_to;
use super::sweep::Sweep;
use super::worker::Worker;
use crate::engine::account::{Account, Loan};
use crate::engine::route::route;
use crate::engine::tables::Tables;
use crate::engine::tables::learner::End;
use crate::engine::{Decision, GaveUp, Schedule};
use crate::step::Pending;
use crate::values::AnyValue;
use crate::{ActorId, Property};

type IndexSet<T> = indexmap::IndexSet<T, FxBuildHasher>;

/// Roughly what a state and an edge take, in the graph, its copies and the index.
const NODE_BYTES: usize = 300;
const EDGE_BYTES: usize = 60;

/// One way through one step.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Action {
    decision: Decision,
    /// What it is strongly fair as.
    promises: Vec<PromiseId>,
    optional: bool,
}

/// Something that happens again and again if it is possible again and again.
#[derive(PartialEq, Eq, Hash)]
enum Promise {
    /// One way through a fair step. Going by the actor's local state would make what is fair
    /// depend on what the actor happens to remember.
    Step(Pending, Decision),
    /// Any way with this [key](crate::Tx::fair_way).
    Way(AnyValue),
}

/// An index into a list of [`Promise`]s.
type PromiseId = u32;

/// An index into a list of [`Action`]s.
type ActionId = u32;

/// A state in which the obligation is pending.
#[derive(Clone)]
struct Node<'a> {
    state: &'a [u64],
    depth: usize,
    /// Without the optional ones, which are owed nothing.
    enabled: Vec<ActionId>,
}

type Graph<'a> = DiGraph<Node<'a>, ActionId>;

/// What a fair execution owes: a step to an actor, or a promise.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Debt {
    Weak(ActorId),
    Strong(PromiseId),
}

/// A schedule that never meets some obligation. The sweep must be unreduced, and hold its levels.
pub fn find_loop(
    sweep: &Sweep<'_>,
    worker: &mut Worker,
) -> Result<Option<(Property, Schedule)>, Halt> {
    let obligations = sweep.space().dictionary.model.leads_tos().enumerate();
    for (obligation, property) in obligations.map(|(index, claim)| (index, claim.property)) {
        let account = &sweep.space().dictionary.account;
        let loan = account.loan();
        let mut expander = worker.expander(sweep.space());
        let (graph, actions) = pending_graph(sweep, &mut expander.tables, obligation, &loan)?;
        drop(expander);
        let fairness = Fairness { actions };
        let Some(component) = fairness.fair_component(graph, account)? else {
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
    loan: &Loan<'_>,
) -> Result<(Graph<'a>, IndexSet<Action>), GaveUp> {
    let (mut graph, mut nodes) = (Graph::new(), FxHashMap::default());
    let account = &tables.dictionary.account;
    for (depth, level) in sweep.levels.iter().enumerate() {
        for state in level.iter().flat_map(|piece| piece.chunks_exact(sweep.layout.words)) {
            if tables.pending(state, obligation)?.is_some() {
                nodes.insert(state, graph.add_node(Node { state, depth, enabled: Vec::new() }));
                loan.take(NODE_BYTES)?;
            }
        }
        account.check()?;
    }
    let (mut actions, mut promises) = (IndexSet::default(), IndexSet::default());
    for node in graph.node_indices() {
        for (action, next) in moves(tables, graph[node].state, &mut promises)? {
            let optional = action.optional;
            let id = actions.insert_full(action).0 as ActionId;
            graph[node].enabled.extend((!optional).then_some(id));
            loan.take(EDGE_BYTES)?;
            if let Some(&target) = next.and_then(|next| nodes.get(&next[..])) {
                graph.add_edge(node, target, id);
            }
        }
        account.check()?;
    }
    Ok((graph, actions))
}

/// An action, and the state that it leads to unless it goes past a limit.
type Move = (Action, Option<Vec<u64>>);

fn moves(
    tables: &mut Tables<'_>,
    state: &[u64],
    promises: &mut IndexSet<Promise>,
) -> Result<Vec<Move>, GaveUp> {
    let mut moves = Vec::new();
    for actor in tables.dictionary.model.actors() {
        let local = tables.local_of(state, actor);
        let fair_at = tables.dictionary.local(actor, local).pending.filter(|step| step.fair);
        for leaf in tables.step(state, actor)? {
            let trees = &tables.known.trees;
            if trees.leaf(leaf).end != End::Blocked {
                let (decision, headway) = (tables.decision(actor, leaf), trees.headway(leaf));
                let own = fair_at.map(|step| Promise::Step(step, decision.clone()));
                let made = own.into_iter().chain(headway.fair.iter().cloned().map(Promise::Way));
                let promises = made.map(|it| promises.insert_full(it).0 as PromiseId).collect();
                let action = Action { decision, promises, optional: headway.optional };
                moves.push((action, tables.after(state, actor, leaf)));
            }
        }
    }
    Ok(moves)
}

struct Fairness {
    actions: IndexSet<Action>,
}

impl Fairness {
    fn action(&self, id: ActionId) -> &Action {
        &self.actions[id as usize]
    }

    fn promised(&self, id: ActionId) -> impl Iterator<Item = Debt> {
        self.action(id).promises.iter().copied().map(Debt::Strong)
    }

    fn paid_by(&self, id: ActionId) -> impl Iterator<Item = Debt> {
        self.promised(id).chain([Debt::Weak(self.action(id).decision.actor)])
    }

    /// A strongly connected part of `graph` in which a tour of everything is fair.
    fn fair_component<'a>(
        &self,
        graph: Graph<'a>,
        account: &Account,
    ) -> Result<Option<Graph<'a>>, GaveUp> {
        let mut candidates = components(&graph);
        while let Some(component) = candidates.pop() {
            account.check()?;
            let debts = self.debts(&component, component.node_indices(), component.edge_indices());
            if debts.is_empty() {
                return Ok(Some(component));
            }
            // A weak debt is owed in every smaller part too. A strong one is not where it is not enabled.
            if debts.iter().all(|debt| matches!(debt, Debt::Strong(_))) {
                let owes = |node: &Node<'_>| {
                    node.enabled
                        .iter()
                        .flat_map(|&id| self.promised(id))
                        .any(|it| debts.contains(&it))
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
            debts.extend(enabled.iter().flat_map(|&id| self.promised(id)));
            let actors = || enabled.iter().map(|&id| self.action(id).decision.actor);
            always
                .get_or_insert_with(|| actors().collect())
                .retain(|&actor| actors().any(|can| can == actor));
        }
        debts.extend(always.into_iter().flatten().map(Debt::Weak));
        for id in edges.map(|edge| graph[edge]) {
            self.paid_by(id).for_each(|debt| _ = debts.remove(&debt));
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
        let pays = |id: ActionId| self.paid_by(id).any(|paid| paid == debt);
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
