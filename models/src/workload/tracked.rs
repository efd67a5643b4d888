//! Telling which of a workload's operations have run.

use super::script::Node;
use super::{Group, Position, ThreadId, Workload};
use vmrace_sim::{Id, ModelBuilder, Piece};

/// The [`Piece`] of each operation in a workload's scripts. Whoever follows a script
/// [uses](vmrace_sim::Actor::uses) it once the operation has run.
pub struct Tracked {
    /// For each group, its last thread and the piece at each of its positions.
    groups: Vec<(ThreadId, Vec<Option<Piece>>)>,
}

impl<Op> Workload<Op> {
    /// Declares that a case passes only if each of these operations runs.
    pub fn track(&self, model: &mut ModelBuilder) -> Tracked {
        let track = |group: &Group<Op>| {
            let places = group.script.operations().map(|(_, place)| place.to_string());
            let pieces: Vec<_> = places.map(|place| model.operation(place)).collect();
            let piece = |node: &Node| match *node {
                Node::Run { operation, .. } => Some(pieces[operation]),
                Node::Choose(_) | Node::End => None,
            };
            (ThreadId::new(group.threads.end - 1), group.script.nodes.iter().map(piece).collect())
        };
        Tracked { groups: self.groups().iter().map(track).collect() }
    }
}

impl Tracked {
    /// The operation that `thread` runs at `position`.
    ///
    /// # Panics
    /// If it chooses or ends there.
    #[inline]
    pub fn at(&self, thread: ThreadId, position: Position) -> Piece {
        let group = self.groups.partition_point(|(last, _)| last.index() < thread.index());
        self.groups[group].1[position.index()].expect("an operation is at this position")
    }
}
