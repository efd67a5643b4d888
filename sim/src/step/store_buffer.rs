//! `tso` and `pso`. A store buffer is an ordinary cell and its flusher an ordinary actor, so no engine
//! knows of them.

use std::fmt::{self, Debug};

use super::{Access, Order};
use crate::engine::Event;
use crate::values::{AnyValue, Label, Readable, Renamer, Structural};
use crate::{
    Actor, ActorId, Cell, CellId, MemoryModel, ModelBuilder, StepResult, Tx, note, readable,
};

/// The name of the cells that hold the store buffers, as traces show it.
const STORE_BUFFERS: &str = "store buffer";

/// Past this, a loop is storing without ever fencing, and the search would never end.
const CAPACITY: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Store {
    cell: CellId,
    value: AnyValue,
    /// It may not overtake earlier stores.
    is_release: bool,
    /// A store fence follows: no later store may leave before this and all earlier ones have.
    fenced: bool,
}

/// An actor's stores that have not reached memory, oldest first.
#[derive(Clone, PartialEq, Eq, Hash, Default)]
pub(crate) struct Buffer(Vec<Store>);

impl Buffer {
    #[inline]
    pub fn newest(&self, cell: CellId) -> Option<&AnyValue> {
        self.0.iter().rfind(|store| store.cell == cell).map(|store| &store.value)
    }

    /// The cell of each store, oldest first.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = CellId> {
        self.0.iter().map(|store| store.cell)
    }

    pub fn push(&mut self, cell: CellId, value: AnyValue, order: Order) {
        self.0.push(Store { cell, value, is_release: order.releases(), fenced: false });
    }

    /// The cell and value of each store, and whether it is a release.
    pub fn into_stores(self) -> impl Iterator<Item = (CellId, AnyValue, bool)> {
        self.0.into_iter().map(|store| (store.cell, store.value, store.is_release))
    }

    fn may_leave(&self, position: usize, memory_model: MemoryModel) -> bool {
        let store = &self.0[position];
        let overtakes = memory_model == MemoryModel::Pso && !store.is_release;
        self.0[..position]
            .iter()
            .all(|older| overtakes && older.cell != store.cell && !older.fenced)
    }

    fn take(&mut self, position: usize) -> Store {
        let store = self.0.remove(position);
        // The fence still stands behind the stores that this one overtook.
        if let Some(older) = self.0[..position].last_mut() {
            older.fenced |= store.fenced;
        }
        store
    }
}

impl Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.0.iter().map(|store| (store.cell, &store.value))).finish()
    }
}

impl Readable for Buffer {
    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Vec::from_iter(self.0.iter().map(|store| (store.cell, store.value.clone()))).write(f)
    }
}

impl Structural for Buffer {
    fn rename(&mut self, renamer: &mut Renamer<'_>) {
        for store in &mut self.0 {
            store.cell.rename(renamer);
            store.value.rename(renamer);
        }
    }
}

impl Tx {
    #[inline]
    fn buffer_of(&self, actor: ActorId) -> Option<Cell<Buffer>> {
        self.model.parts.buffers.map(|buffers| buffers.at(actor))
    }

    /// Prepares memory for the step that is about to run.
    #[inline]
    pub(super) fn open_buffer(&mut self) -> StepResult {
        let buffer = self.buffer_of(self.actor).expect("each actor has a buffer");
        match (self.fencing.access, self.fencing.order) {
            (_, Order::Full) => return self.await_flush(self.actor),
            (Access::Fence, order) if order.releases() => self.fence_stores(buffer),
            _ => self.view.unflushed = self.get(buffer),
        }
        Ok(())
    }

    /// Blocks a step whose direct writes may not overtake its actor's buffered stores.
    #[inline]
    pub(super) fn close_buffer(&mut self) -> StepResult {
        let Buffer(unflushed) = std::mem::take(&mut self.view.unflushed);
        if unflushed.len() > CAPACITY {
            return self.exceed("a store buffer holds at most 64 stores");
        }
        // On x86 any locked instruction is a full fence.
        let drains = self.model.memory_model() == MemoryModel::Tso || self.fencing.order.releases();
        for &cell in self.writes.iter().filter(|&&cell| !self.model.family(cell).ghost) {
            if unflushed.iter().any(|store| drains || store.fenced || store.cell == cell) {
                return self.block("its store buffer to drain");
            }
        }
        Ok(())
    }

    /// On x86 a read-modify-write is a full fence, whatever its ordering and even if it fails.
    pub(super) fn lock_instruction(&self) -> StepResult {
        match (self.model.memory_model(), self.fencing.access) {
            (MemoryModel::Tso, Access::Atomic) => self.await_flush(self.actor),
            _ => Ok(()),
        }
    }

    pub(crate) fn await_flush(&self, actor: ActorId) -> StepResult {
        match self.buffer_of(actor) {
            Some(buffer) if !self.peek(buffer).0.is_empty() => {
                self.block("a store buffer to drain")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn is_buffered_elsewhere(&self, cell: CellId) -> bool {
        self.model.parts.buffers.is_some_and(|buffers| {
            let mut others = buffers.ids().filter(|&owner| owner != self.actor);
            others.any(|owner| self.peek(buffers.at(owner)).newest(cell).is_some())
        })
    }

    pub(super) fn enqueue(&mut self, cell: CellId, value: AnyValue, order: Order) {
        let buffer = self.buffer_of(self.actor).expect("each actor has a buffer");
        self.record(|view| Event::Buffers { cell: view.model.cell_name(cell) });
        self.view.unflushed.push(cell, value, order);
        self.write(buffer, self.view.unflushed.clone());
        note!(self, "the store enters its store buffer");
    }

    fn fence_stores(&mut self, buffer: Cell<Buffer>) {
        let mut stores = self.get(buffer);
        if let Some(newest) = stores.0.last_mut() {
            newest.fenced = true;
            self.write(buffer, stores);
        }
    }

    fn flush_one(&mut self, owner: ActorId) -> StepResult {
        let buffer = self.buffer_of(owner).expect("a flusher has a buffer");
        let mut stores = self.get(buffer);
        let memory_model = self.model.memory_model();
        let ready: Vec<usize> =
            (0..stores.0.len()).filter(|&at| stores.may_leave(at, memory_model)).collect();
        let Store { cell, value, .. } = stores.take(self.choose(&ready)?);
        self.write(buffer, stores);
        self.write_any(cell, &value);
        self.record(|view| Event::Flushes { owner, cell: view.model.cell_name(cell) });
        self.headline(|model| {
            let (cell, value) = (model.cell_name(cell), readable(&value));
            format!("the store {cell} = {value} leaves the buffer for memory")
        });
        Ok(())
    }
}

/// Gives each actor a buffer, and a daemon that empties it.
pub(super) fn add_store_buffers(model: &mut ModelBuilder) {
    for owner in model.ids::<ActorId>() {
        let name = format!("{}'s store buffer", model.name(owner));
        let flusher = model.daemon(name, async move |me: &mut Actor| {
            me.forever(async |me| {
                me.atomic("flushes a store", |tx| tx.flush_one(owner)).fair().routine().await
            })
            .await;
        });
        let members = model.parts.symmetries.iter_mut().flatten();
        for member in members.filter(|member| member.0.contains(&Label::of(owner))) {
            member.0.push(Label::of(flusher));
        }
    }
    model.parts.buffers = Some(model.ghost_cells(STORE_BUFFERS, |_| Buffer::default()));
}
