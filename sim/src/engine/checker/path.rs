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
use super::worker::{Space, Worker};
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
    let roomy = sweep.space().roomy;
    let hops = hops_to(sweep, &mut worker.expander(sweep.space()), depth, state)?;
    let widen = |state: &[u64]| roomy.state_of(sweep.layout.codes(state));
    let mut expander = worker.expander(Space { layout: roomy, ..sweep.space() });
    let mut path = vec![widen(&sweep.levels[0][0])];
    for hop in hops.iter().rev() {
        extend(&mut expander, &mut path, widen(hop))?;
    }
    decisions_along(&mut expander, &path, flaw)
}

/// The decisions from each roomy state of `path` to the next, and on to the last one's flaw.
pub fn decisions_along(
    expander: &mut Expander<'_>,
    path: &[Vec<u64>],
    flaw: Option<Flaw>,
) -> Result<Vec<Decision>, Halt> {
    let mut decisions = Vec::new();
    for pair in path.windows(2) {
        decisions.extend(transition(expander, &pair[0], |_, next| next == Some(&pair[1]))?);
    }
    if let Some((Flaw::Step(property), last)) = flaw.zip(path.last()) {
        decisions.extend(transition(expander, last, |end, _| end == End::Failed(property))?);
    }
    Ok(decisions)
}

/// Backwards from `state`: the result of each transition on the way, before it was rearranged.
fn hops_to(
    sweep: &Sweep<'_>,
    expander: &mut Expander<'_>,
    depth: usize,
    state: &[u64],
) -> Result<Vec<Vec<u64>>, Halt> {
    let (mut hops, mut target) = (Vec::new(), state);
    for level in sweep.levels[..depth].iter().rev() {
        let parents = level.iter().flat_map(|piece| piece.chunks_exact(sweep.layout.words));
        let mut candidates = parents
            .map(|parent| Ok::<_, Halt>(hop(expander, parent, target)?.map(|hop| (parent, hop))));
        let (parent, hop) =
            candidates.find_map(Result::transpose).ok_or_else(|| lost(expander))??;
        hops.push(hop);
        target = parent;
    }
    Ok(hops)
}

/// The successor of `parent` that was stored as `target`.
fn hop(
    expander: &mut Expander<'_>,
    parent: &[u64],
    target: &[u64],
) -> Result<Option<Vec<u64>>, Halt> {
    let (parent, mut successors) = (parent.to_vec(), Vec::new());
    expander.expand_in_place(&parent, &mut successors)?;
    let mut stored = successors.clone();
    if let Some(arranger) = &mut expander.arranger {
        // The sweep has stored them all, so they fit.
        arranger.arrange(&mut expander.tables, &parent, &mut stored)?;
    }
    Ok(stored.iter().position(|state| state == target).map(|place| successors.swap_remove(place)))
}

/// Adds `hop`, and rearranges the whole path as the sweep rearranged that. The path stays an
/// execution, and still starts at the initial state, which every permutation leaves alone.
fn extend(
    expander: &mut Expander<'_>,
    path: &mut Vec<Vec<u64>>,
    hop: Vec<u64>,
) -> Result<(), Halt> {
    let Expander { tables, arranger, .. } = expander;
    let order = arranger.as_mut().map(|arranger| arranger.best_order(tables, &hop));
    path.push(hop);
    if let Some((arranger, order)) = arranger.as_mut().zip(order) {
        for state in path {
            *state = arranger.permuted(tables, state, order)?.expect("any code fits");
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
            decisions.push(expander.tables.decision(actor, leaf));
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

fn lost(expander: &Expander<'_>) -> Halt {
    match expander.arranger {
        Some(_) => {
            Asymmetry("a state has no parent in this order of the threads".to_owned()).into()
        }
        None => {
            GaveUp::ModelFault("a state cannot be reached again: hidden state".to_owned()).into()
        }
    }
}
