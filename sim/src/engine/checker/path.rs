//! From a state that a sweep found to the decisions that lead there.
//!
//! No state holds a link to its parent. A parent is found by expanding the level before, which
//! costs at most one more sweep, and only when there is a counterexample.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Halt;
use super::expander::{Expander, Flaw, LONGEST_TRANSITION};
use super::sweep::Sweep;
use super::symmetry::Asymmetry;
use super::worker::{Space, Walker, Worker};
use crate::engine::tables::layout::Layout;
use crate::engine::tables::learner::End;
use crate::engine::{Decision, GaveUp};

/// The decisions that lead to `state` at `depth`, and on to its flaw if that is in a step.
pub fn decisions_to(
    sweep: &Sweep<'_>,
    worker: &mut Worker,
    depth: usize,
    state: &[u64],
    flaw: Option<Flaw>,
) -> Result<Vec<Decision>, Halt> {
    let roomy = Layout::roomy(sweep.space().dictionary);
    let hops = hops_to(sweep, &mut worker.walker(sweep.space()), depth, state)?;
    let widen = |state: &[u64]| roomy.state_of(sweep.layout.codes(state));
    let mut walker = worker.walker(Space { layout: &roomy, ..sweep.space() });
    let mut path = vec![widen(&sweep.levels[0][0])];
    for hop in hops.iter().rev() {
        extend(&mut walker, &mut path, widen(hop))?;
    }
    let mut decisions = Vec::new();
    for pair in path.windows(2) {
        decisions
            .extend(transition(&mut walker.expander, &pair[0], |_, next| next == Some(&pair[1]))?);
    }
    if let Some(Flaw::Step(property)) = flaw {
        decisions.extend(transition(&mut walker.expander, &widen(state), |end, _| {
            end == End::Failed(property)
        })?);
    }
    Ok(decisions)
}

/// Backwards from `state`: the result of each transition on the way, before it was rearranged.
fn hops_to(
    sweep: &Sweep<'_>,
    walker: &mut Walker<'_>,
    depth: usize,
    state: &[u64],
) -> Result<Vec<Vec<u64>>, Halt> {
    let (mut hops, mut target) = (Vec::new(), state);
    for level in sweep.levels[..depth].iter().rev() {
        let parents = level.iter().flat_map(|piece| piece.chunks_exact(sweep.layout.words));
        let mut candidates = parents
            .map(|parent| Ok::<_, Halt>(hop(walker, parent, target)?.map(|hop| (parent, hop))));
        let (parent, hop) =
            candidates.find_map(Result::transpose).ok_or_else(|| lost(walker))??;
        hops.push(hop);
        target = parent;
    }
    Ok(hops)
}

/// The successor of `parent` that was stored as `target`.
fn hop(walker: &mut Walker<'_>, parent: &[u64], target: &[u64]) -> Result<Option<Vec<u64>>, Halt> {
    let mut successors = Vec::new();
    walker.expander.expand(&parent.to_vec(), &mut successors)?;
    for successor in successors {
        let is_target = match &mut walker.arranger {
            Some(arranger) => {
                arranger.arranged(&mut walker.expander.tables, successor.clone())?.as_deref()
                    == Some(target)
            }
            None => successor == target,
        };
        if is_target {
            return Ok(Some(successor));
        }
    }
    Ok(None)
}

/// Adds `hop`, and rearranges the whole path as the sweep rearranged that. The path stays an
/// execution, and still starts at the initial state, which every permutation leaves alone.
fn extend(walker: &mut Walker<'_>, path: &mut Vec<Vec<u64>>, hop: Vec<u64>) -> Result<(), Halt> {
    let Walker { expander, arranger } = walker;
    let order = arranger.as_mut().map(|arranger| arranger.best_order(&expander.tables, &hop));
    path.push(hop);
    if let Some((arranger, order)) = arranger.as_mut().zip(order) {
        for state in path {
            *state = arranger.permuted(&mut expander.tables, state, order)?.expect("any code fits");
        }
    }
    Ok(())
}

/// The fewest steps of one actor, all hidden but the last, of which the last satisfies `arrives`.
fn transition(
    expander: &mut Expander<'_>,
    from: &[u64],
    arrives: impl Fn(End, Option<&Vec<u64>>) -> bool,
) -> Result<Vec<Decision>, Halt> {
    let actors = expander.tables.dictionary.model.actors();
    let mut queue: VecDeque<_> = actors.map(|actor| (actor, from.to_vec(), Vec::new())).collect();
    let mut visited = FxHashSet::default();
    while let Some((actor, state, before)) = queue.pop_front() {
        let hidden = expander.is_hidden(actor, expander.tables.local_of(&state, actor));
        for leaf in expander.tables.step(&state, actor)? {
            let (trees, next) =
                (&expander.tables.known.trees, expander.tables.after(&state, actor, leaf));
            let mut decisions = before.clone();
            decisions.push(Decision { actor, choices: trees.choices(trees.leaf(leaf)).to_vec() });
            if arrives(trees.leaf(leaf).end, next.as_ref()) {
                return Ok(decisions);
            }
            let goes_on = hidden && decisions.len() < LONGEST_TRANSITION as usize;
            queue.extend(
                next.filter(|next| goes_on && visited.insert((actor, next.clone())))
                    .map(|next| (actor, next, decisions)),
            );
        }
    }
    Err(Asymmetry("a counterexample holds for only one order of the threads".to_owned()).into())
}

fn lost(walker: &Walker<'_>) -> Halt {
    match walker.arranger {
        Some(_) => {
            Asymmetry("a state has no parent in this order of the threads".to_owned()).into()
        }
        None => {
            GaveUp::ModelFault("a state cannot be reached again: hidden state".to_owned()).into()
        }
    }
}
