//! The truth about a program, from its whole state graph. It uses nothing from the crate under test.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::interpreter::{Instruction, Interpreter, State, Successor};
use super::program::{ASSERTION, DEADLOCK, INVARIANT, PROGRESS, Program};

/// What can happen, if no violation ends an execution.
#[derive(Default, Debug)]
pub struct Truth {
    pub broken: BTreeSet<&'static str>,
    pub outcomes: BTreeSet<String>,
    pub witnesses: BTreeSet<String>,
    pub can_run_for_ever: bool,
    /// A thread can hang while others never stop.
    pub hangs_in_a_loop: bool,
    /// An obligation can stay pending while threads go on stepping.
    pub starves: bool,
    /// It could if strongly fair steps were only weakly fair.
    pub starves_under_weak_fairness: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mover {
    Thread(usize),
    Buffer(usize),
}

/// One way through a strongly fair step: who, at what instruction, and with what choices.
type FairWay<'a> = (Mover, Option<&'a Instruction>, Vec<u8>);

struct Edge<'a> {
    from: usize,
    to: usize,
    mover: Mover,
    way: Option<FairWay<'a>>,
    optional: bool,
    ends_round: bool,
}

/// `None` if the number of states is not in `size`.
pub fn truth(program: &Program, size: &Range<usize>) -> Option<Truth> {
    let interpreter = Interpreter::new(program);
    let mut truth = Truth::default();
    let mut states = vec![interpreter.initial()];
    let mut numbers = HashMap::from([(interpreter.initial(), 0)]);
    let mut edges = Vec::new();
    for from in 0..size.end {
        let Some(state) = states.get(from).cloned() else {
            truth.judge_hangs(program, &interpreter, &states, &edges);
            truth.judge_cycles(program, &states, &edges);
            return size.contains(&from).then_some(truth);
        };
        let moves = moves(program, &interpreter, &state);
        truth.judge_state(program, &state);
        if moves.iter().all(|(_, _, successor)| successor.optional) {
            truth.judge_final_state(program, &state);
        }
        for (mover, way, successor) in moves {
            truth.broken.extend(successor.fails.then_some(ASSERTION));
            truth.witnesses.extend(successor.witnesses.iter().map(u8::to_string));
            let Successor { optional, ends_round, .. } = successor;
            let to = *numbers.entry(successor.state).or_insert_with_key(|state| {
                states.push(state.clone());
                states.len() - 1
            });
            edges.push(Edge { from, to, mover, way, optional, ends_round });
        }
    }
    None
}

fn moves<'a>(
    program: &Program,
    interpreter: &'a Interpreter<'_>,
    state: &State,
) -> Vec<(Mover, Option<FairWay<'a>>, Successor)> {
    let mut moves = Vec::new();
    for thread in 0..program.threads.len() {
        let (mover, instruction) = (Mover::Thread(thread), interpreter.instruction(state, thread));
        let fair = instruction.is_some_and(Instruction::is_strongly_fair);
        for successor in interpreter.steps(state, thread) {
            moves.push((
                mover,
                fair.then(|| (mover, instruction, successor.picks.clone())),
                successor,
            ));
        }
        let (mover, flushes) = (Mover::Buffer(thread), interpreter.flushes(state, thread));
        let is_choice = flushes.len() > 1;
        for (rank, successor) in (0..).zip(flushes) {
            moves.push((
                mover,
                Some((mover, None, Vec::from_iter(is_choice.then_some(rank)))),
                successor,
            ));
        }
    }
    moves
}

impl Truth {
    fn judge_state(&mut self, program: &Program, state: &State) {
        let forbidden = &program.forbidden;
        if program.viewers(forbidden).any(|thread| state.holds(forbidden, thread)) {
            self.broken.insert(INVARIANT);
        }
    }

    fn judge_final_state(&mut self, program: &Program, state: &State) {
        self.outcomes.insert(state.outcome(program.symmetric));
        if let Some(pending) = &program.pending
            && program.viewers(pending).any(|thread| state.holds(pending, thread))
        {
            self.broken.insert(PROGRESS);
        }
    }

    /// By the definition: from some state a thread has no way to its end or to its next round.
    fn judge_hangs(
        &mut self,
        program: &Program,
        interpreter: &Interpreter<'_>,
        states: &[State],
        edges: &[Edge<'_>],
    ) {
        let forced = Vec::from_iter(edges.iter().filter(|edge| !edge.optional));
        let can_step = with_sources(vec![false; states.len()], forced.iter().copied());
        let can_stop = with_ancestors(can_step.iter().map(|can| !can).collect(), &forced);
        for thread in (0..program.threads.len()).filter(|&it| !program.threads[it].daemon) {
            let ended = states.iter().map(|state| interpreter.instruction(state, thread).is_none());
            let own_round =
                |edge: &&Edge<'_>| edge.ends_round && edge.mover == Mover::Thread(thread);
            let there = with_sources(ended.collect(), forced.iter().copied().filter(own_round));
            for (gets_on, can_stop) in with_ancestors(there, &forced).into_iter().zip(&can_stop) {
                self.broken.extend((!gets_on).then_some(DEADLOCK));
                self.hangs_in_a_loop |= !gets_on && !can_stop;
            }
        }
    }

    fn judge_cycles(&mut self, program: &Program, states: &[State], edges: &[Edge<'_>]) {
        let (no_movers, no_ways) = (HashSet::new(), HashSet::new());
        self.can_run_for_ever =
            has_fair_cycle(edges, vec![true; states.len()], &no_movers, &no_ways);
        let Some(pending) = &program.pending else {
            return;
        };
        let movers = edges.iter().map(|edge| edge.mover).collect();
        let ways = edges.iter().filter_map(|edge| edge.way.as_ref()).collect();
        for thread in program.viewers(pending) {
            let owing = || states.iter().map(|state| state.holds(pending, thread)).collect();
            self.starves |= has_fair_cycle(edges, owing(), &movers, &ways);
            self.starves_under_weak_fairness |= has_fair_cycle(edges, owing(), &movers, &no_ways);
        }
        self.broken.extend(self.starves.then_some(PROGRESS));
    }
}

/// Drops states from `kept` until each can go on, and can reach whatever fairness asks of it. What
/// is left then ends in a fair cycle. Unlike the checker, this needs no components.
fn has_fair_cycle(
    edges: &[Edge<'_>],
    mut kept: Vec<bool>,
    weakly_fair: &HashSet<Mover>,
    strongly_fair: &HashSet<&FairWay<'_>>,
) -> bool {
    let forced = || edges.iter().filter(|edge| !edge.optional);
    loop {
        let before = kept.clone();
        let inner: Vec<&Edge<'_>> =
            edges.iter().filter(|edge| kept[edge.from] && kept[edge.to]).collect();
        let mut keep_only = |stays: &dyn Fn(usize) -> bool| {
            (0..before.len()).for_each(|state| kept[state] &= stays(state));
        };
        let none = || vec![false; before.len()];
        let goes_on = with_sources(none(), inner.iter().copied());
        keep_only(&|state| goes_on[state]);
        for &mover in weakly_fair {
            let enabled = with_sources(none(), forced().filter(|edge| edge.mover == mover));
            let disabled = enabled.iter().map(|enabled| !enabled).collect();
            let served =
                with_sources(disabled, inner.iter().copied().filter(|edge| edge.mover == mover));
            let can_be_served = with_ancestors(served, &inner);
            keep_only(&|state| can_be_served[state]);
        }
        for &way in strongly_fair {
            let is_way = |edge: &&Edge<'_>| edge.way.as_ref() == Some(way);
            let enabled = with_sources(none(), forced().filter(is_way));
            let can_take =
                with_ancestors(with_sources(none(), inner.iter().copied().filter(is_way)), &inner);
            keep_only(&|state| !enabled[state] || can_take[state]);
        }
        if kept == before {
            return kept.contains(&true);
        }
    }
}

fn with_sources<'a>(mut states: Vec<bool>, edges: impl Iterator<Item = &'a Edge<'a>>) -> Vec<bool> {
    edges.for_each(|edge| states[edge.from] = true);
    states
}

fn with_ancestors(mut states: Vec<bool>, edges: &[&Edge<'_>]) -> Vec<bool> {
    let mut grown = true;
    while std::mem::take(&mut grown) {
        for edge in edges.iter().rev() {
            if states[edge.to] && !states[edge.from] {
                (states[edge.from], grown) = (true, true);
            }
        }
    }
    states
}
