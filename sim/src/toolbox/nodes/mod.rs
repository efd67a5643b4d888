//! Allocated nodes, whose use after free is a violation.

mod fields;

use std::collections::BTreeSet;

pub(super) use fields::{Field, check_accesses};

use crate::values::Label;
use crate::{
    Actor, CellId, Cells, Id, MemoryModel, ModelBuilder, Property, StepResult, Tx, Value, View,
    ensure, say, value,
};

/// The property that a step breaks by touching, or freeing, one of some [`Nodes`] that is not
/// allocated.
pub const NO_USE_AFTER_FREE: &str = "no-use-after-free";

/// Memory from `malloc`. The ids of type `I` are its addresses, and a freed one can come back.
#[derive(Clone, Copy)]
pub struct Nodes<I> {
    lives: Cells<I, Life>,
    property: Property,
}

#[value]
#[derive(Copy)]
enum Life {
    Unused,
    Allocated,
    Freed,
}

impl<I: Id> Nodes<I> {
    /// Declares room for `most` nodes at once, and names the ids of type `I`: `name-0`, `name-1`, ….
    /// An execution that needs more is past a limit.
    #[track_caller]
    pub fn new(model: &mut ModelBuilder, name: &str, most: usize) -> Self {
        assert!(model.ids::<I>().len() == 0, "each `Nodes` needs an id type of its own");
        // With a spare address, no dangling pointer is sure to be made good by an allocation.
        for address in 0..=most {
            model.id::<I>(format!("{name}-{address}"));
        }
        let lives = model.ghost_cells(name, |_| Life::Unused);
        Self { lives, property: model.property(NO_USE_AFTER_FREE) }
    }

    /// Declares a field of every node. Its cells are ordinary ones, but any step other than a ghost
    /// step breaks [`NO_USE_AFTER_FREE`] by touching that of a node which is not allocated. Looking
    /// at the [truth](View::truth) is no touch.
    pub fn field<T: Value>(self, model: &mut ModelBuilder, name: &str, initial: T) -> Cells<I, T> {
        let cells = model.cells(name, |_| initial.clone());
        let loaders = (model.memory_model() == MemoryModel::Relaxed)
            .then(|| model.ghost_cells(&format!("unordered loads of {name}"), |_| BTreeSet::new()));
        for node in cells.ids() {
            let loaders = loaders.map(|loaders| loaders.at(node));
            let (life, property) = (self.lives.at(node), self.property);
            let field = Field { node: Label::of(node), life, loaders, property };
            model.rules().fields.insert(cells.at(node).id, field);
        }
        cells
    }

    /// Whether `node` has been allocated, and not freed since.
    pub fn is_allocated(self, view: &View, node: I) -> bool {
        view.get(self.lives.at(node)) == Life::Allocated
    }

    /// Any node that is not allocated. Its fields hold what they last held.
    #[track_caller]
    pub fn allocate(self, me: &mut Actor) -> impl Future<Output = I> {
        me.ghost("allocates", move |tx| {
            let node = self.allocate_in(tx)?;
            say!(tx, "allocates {node}");
            Ok(node)
        })
    }

    /// Frees `node`. That is also a violation while another thread's store to it is on its way,
    /// or under relaxed memory while no barrier has followed another's load from it.
    #[track_caller]
    pub fn free(self, me: &mut Actor, node: I) -> impl Future<Output = ()> {
        me.ghost("frees", move |tx| {
            say!(tx, "frees {node}");
            self.free_in(tx, node)
        })
    }

    /// [`allocate`](Self::allocate), within a step or [`initially`](ModelBuilder::initially).
    pub fn allocate_in(self, tx: &mut Tx) -> StepResult<I> {
        let with = |life| {
            Vec::from_iter(self.lives.ids().filter(|&node| tx.get(self.lives.at(node)) == life))
        };
        let (mut addresses, unused) = (with(Life::Freed), with(Life::Unused));
        if addresses.len() + unused.len() < 2 {
            return tx.exceed("more nodes are allocated at once than `Nodes::new` made room for");
        }
        // Those that were never used are all alike.
        addresses.extend(unused.first());
        let node = tx.choose(&addresses)?;
        // An allocator hands memory over only after its last owner's stores.
        for (cell, _) in self.fields(tx, node) {
            tx.catch_up(cell)?;
        }
        tx.write(self.lives.at(node), Life::Allocated);
        Ok(node)
    }

    /// [`free`](Self::free), within a step.
    pub fn free_in(self, tx: &mut Tx, node: I) -> StepResult {
        ensure!(tx, self.property, self.is_allocated(tx, node), "{node} is freed twice");
        for (cell, field) in self.fields(tx, node) {
            ensure!(
                tx,
                self.property,
                !tx.may_miss_a_store(cell),
                "{node} is freed while another thread's store to {} is on its way",
                tx.model.cell_name(cell)
            );
            if let Some(loader) = field.take_other_loader(tx) {
                let cell = tx.model.cell_name(cell);
                let late = format_args!(
                    "{node} is freed, but no barrier keeps {loader}'s load of {cell} from coming later"
                );
                tx.fail(self.property, late)?;
            }
        }
        tx.write(self.lives.at(node), Life::Freed);
        Ok(())
    }

    fn fields(self, tx: &Tx, node: I) -> Vec<(CellId, Field)> {
        let all = tx.model.parts.rules.fields.iter();
        all.filter(|(_, field)| field.node == Label::of(node))
            .map(|(&cell, &field)| (cell, field))
            .collect()
    }
}
