//! Watching every step for accesses to the fields of [`Nodes`](super::Nodes).

use std::collections::BTreeSet;

use super::Life;
use crate::step::{Access, Body, Fencing, Pending};
use crate::values::Label;
use crate::{ActorId, Cell, CellId, Id, Property, StepResult, Tx};

/// What is known of a cell that belongs to a node.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub node: Label,
    pub(super) life: Cell<Life>,
    /// Under relaxed memory, the threads that have loaded it and passed no barrier since. A real
    /// processor can put such a load off until after a later store has let the node be freed. A
    /// model's load takes its value at once, so that has to be seen here.
    pub loaders: Option<Cell<BTreeSet<ActorId>>>,
    pub property: Property,
}

impl Field {
    /// Forgets its loaders, and answers one other than the actor.
    pub fn take_other_loader(self, tx: &mut Tx) -> Option<ActorId> {
        tx.replace(self.loaders?, BTreeSet::new()).into_iter().find(|&it| it != tx.actor())
    }

    fn set_loading(self, tx: &mut Tx, thread: ActorId, is_loading: bool) {
        if let Some(loaders) = self.loaders
            && tx.peek(loaders).contains(&thread) != is_loading
        {
            tx.modify(loaders, |loaders| loaders.remove(&thread) || loaders.insert(thread));
        }
    }

    fn judge_access(self, tx: &mut Tx, cell: CellId) -> StepResult {
        let life = tx.get(self.life);
        // A coarse step may well use a node and then free it.
        if life == Life::Allocated || tx.writes.contains(&self.life.id) {
            return Ok(());
        }
        let cell = tx.model.cell_name(cell);
        let node = tx.model.names.get(self.node).unwrap_or_default();
        if life == Life::Freed {
            tx.fail(self.property, format_args!("{cell} is used after {node} was freed"))
        } else {
            tx.fail(self.property, format_args!("{cell} is used before {node} is allocated"))
        }
    }
}

/// Runs the `body` of `step`, and fails it if it touches a node that is not allocated. A step that
/// blocks has touched what it spins on.
pub(crate) fn check_accesses(tx: &mut Tx, step: &Pending, body: Body<'_>) -> StepResult {
    let rules = &tx.model.parts.rules;
    // A store that leaves a buffer was judged when it was made, and when its node was freed.
    let flushes = tx.actor.index() >= rules.threads;
    if rules.fields.is_empty() || flushes || step.fencing.access == Access::Ghost {
        return body(tx);
    }
    let (result, loaded, written) = tx.accesses(body);
    let is_unordered = step.fencing.access == Access::Plain && !step.fencing.order.acquires();
    for &cell in loaded.iter().chain(&written).chain(&step.subject) {
        let Some(&field) = tx.model.parts.rules.fields.get(&cell) else {
            continue;
        };
        field.judge_access(tx, cell)?;
        // A load stays ahead of a store to the same cell.
        let may_be_late =
            is_unordered && tx.get(field.life) == Life::Allocated && !written.contains(&cell);
        field.set_loading(tx, tx.actor, may_be_late);
    }
    if follows_loads(step.fencing) {
        tx.finish_loads(tx.actor);
    }
    result
}

fn follows_loads(Fencing { access, order, .. }: Fencing) -> bool {
    match access {
        Access::Fence => order.acquires(),
        _ => order.releases(),
    }
}

impl Tx {
    /// Takes note that `thread` has passed a barrier which its earlier loads stay ahead of.
    pub(crate) fn finish_loads(&mut self, thread: ActorId) {
        let fields = self.model.parts.rules.fields.values().filter(|field| field.loaders.is_some());
        for field in Vec::from_iter(fields.copied()) {
            field.set_loading(self, thread, false);
        }
    }
}
