//! A compiled script: a graph of operations and choices.

use super::HandleId;
use crate::runtime::{Instruction, Location};
use std::ops::Range;
use vmrace_sim::{Id, StepResult, Tx, value};

/// Where a thread is in its [`Script`]. Loop counters are part of it, so it is all that a thread
/// needs to remember.
#[value]
#[derive(Copy, PartialOrd, Ord)]
pub struct Position(pub(super) u32);

impl Position {
    /// Where every script ends.
    pub const END: Self = Self(0);

    /// Whether going from here to `next` closes a `forever`.
    pub(super) fn ends_round_at(self, next: Self) -> bool {
        next != Self::END && next <= self
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a thread does at a [`Position`].
#[derive(Debug, PartialEq, Eq)]
pub enum Next<'a, Op> {
    /// It performs the operation, and is then at the position.
    Run(&'a Op, Position),
    /// It goes on at one of two or more positions, as the engine chooses.
    Choose(&'a [Position]),
    /// It has ended, and has no frame left.
    End,
}

pub(super) enum Node {
    Run { operation: usize, then: Position },
    Choose(Vec<Position>),
    End,
}

impl Node {
    fn successors(&self) -> &[Position] {
        match self {
            Self::Run { then, .. } => std::slice::from_ref(then),
            Self::Choose(alternatives) => alternatives,
            Self::End => &[],
        }
    }
}

/// What every thread of one group does.
///
/// Whichever way a thread takes, it never returns without a frame or uses a handle that it does
/// not hold, and it returns from all its frames before it ends.
pub struct Script<Op> {
    pub(super) operations: Vec<(Op, Location, Instruction)>,
    /// An edge leads to a later node or to the end, unless it closes a `forever`.
    pub(super) nodes: Vec<Node>,
    /// The nodes that a thread can come back to.
    pub(super) loops: Vec<Range<usize>>,
    pub(super) start: Position,
    pub(super) handles: Range<usize>,
    pub(super) most_frames: usize,
}

impl<Op> Script<Op> {
    /// Where its threads begin.
    pub fn start(&self) -> Position {
        self.start
    }

    /// What a thread does at `position`.
    pub fn at(&self, position: Position) -> Next<'_, Op> {
        match &self.nodes[position.index()] {
            Node::Run { operation, then } => Next::Run(&self.operations[*operation].0, *then),
            Node::Choose(alternatives) => Next::Choose(alternatives),
            Node::End => Next::End,
        }
    }

    /// The operation at `position` as it is written, unless a thread chooses or ends there.
    pub fn instruction_at(&self, position: Position) -> Option<&Instruction> {
        match self.nodes[position.index()] {
            Node::Run { operation, .. } => Some(&self.operations[operation].2),
            Node::Choose(_) | Node::End => None,
        }
    }

    /// Follows choices from `position` within one step, to the next operation and the position
    /// after it, or to the end.
    pub fn choose_next(
        &self,
        tx: &mut Tx,
        mut position: Position,
    ) -> StepResult<Option<(&Op, Position)>> {
        loop {
            match self.at(position) {
                Next::Run(op, then) => return Ok(Some((op, then))),
                Next::Choose(alternatives) => position = tx.choose(alternatives)?,
                Next::End => return Ok(None),
            }
        }
    }

    /// Each operation as written, however often it runs.
    pub fn operations(&self) -> impl Iterator<Item = (&Op, &Location)> {
        self.operations.iter().map(|(op, location, _)| (op, location))
    }

    /// The handles that it names, in the order of their slots.
    pub fn handles(&self) -> impl ExactSizeIterator<Item = HandleId> + use<Op> {
        self.handles.clone().map(HandleId::new)
    }

    /// The index of `handle` among [`Self::handles`].
    pub fn slot(&self, handle: HandleId) -> usize {
        handle.index() - self.handles.start
    }

    /// The most frames that its operations leave on a stack at once.
    pub fn most_frames(&self) -> usize {
        self.most_frames
    }

    /// The most times that one thread runs `wanted` operations, or `None` if one is in a `forever`.
    pub fn most_runs(&self, wanted: impl Fn(&Op) -> bool) -> Option<usize> {
        let mut looping = self.loops.iter().flat_map(|nodes| &self.nodes[nodes.clone()]);
        let is_endless = looping.any(|node| self.runs(node, &wanted));
        (!is_endless).then(|| self.most_runs_in_one_round(wanted))
    }

    /// The same, if each `forever` ended after its first round.
    pub fn most_runs_in_one_round(&self, wanted: impl Fn(&Op) -> bool) -> usize {
        let mut most = vec![0; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let later = node.successors().iter().map(|next| most[next.index()]).max();
            most[index] = usize::from(self.runs(node, &wanted)) + later.unwrap_or(0);
        }
        most[self.start.index()]
    }

    /// Whether a thread runs `wanted` operations again and again whichever way it takes, given
    /// that an `any` within a `forever` is fair.
    pub fn always_repeats(&self, wanted: impl Fn(&Op) -> bool) -> bool {
        let leads_to_wanted = self.nodes_leading_to(wanted);
        let mut is_seen = vec![false; self.nodes.len()];
        let mut pending = vec![self.start];
        while let Some(position) = pending.pop() {
            if !leads_to_wanted[position.index()] {
                return false;
            }
            if !std::mem::replace(&mut is_seen[position.index()], true) {
                pending.extend(self.nodes[position.index()].successors());
            }
        }
        true
    }

    /// For each node, whether some way from it runs a `wanted` operation.
    fn nodes_leading_to(&self, wanted: impl Fn(&Op) -> bool) -> Vec<bool> {
        let mut leads: Vec<bool> = self.nodes.iter().map(|it| self.runs(it, &wanted)).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (index, node) in self.nodes.iter().enumerate().rev() {
                if !leads[index] && node.successors().iter().any(|next| leads[next.index()]) {
                    (leads[index], has_changed) = (true, true);
                }
            }
        }
        leads
    }

    fn runs(&self, node: &Node, wanted: impl Fn(&Op) -> bool) -> bool {
        matches!(node, Node::Run { operation, .. } if wanted(&self.operations[*operation].0))
    }
}
