//! Reading cells.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;

use super::relaxed::Loader;
use super::{Buffer, Column, Values};
use crate::model::Usage;
use crate::values::AnyValue;
use crate::{Cell, CellId, Model, Value};

pub(super) const FOREIGN_CELL: &str = "a cell was used outside the model that declared it";

/// The cells as they stand, for a property or a step to read.
pub struct View {
    pub(crate) model: Model,
    pub(super) columns: Vec<Box<dyn Column>>,
    /// The stepping actor's own buffered stores, which it alone sees.
    pub(super) unflushed: Buffer,
    pub(super) loader: Loader,
    /// In order, with repeats.
    pub(crate) reads: RefCell<Vec<CellId>>,
    /// Which of `reads` were made for the [truth](Self::truth). Collected only when present.
    pub(super) true_reads: RefCell<Option<Vec<Range<usize>>>>,
    pub(crate) usage: Usage,
}

impl View {
    pub(super) fn new(model: &Model) -> Self {
        let mut view = Self {
            model: model.clone(),
            columns: Vec::new(),
            unflushed: Buffer::default(),
            loader: Loader::default(),
            reads: RefCell::default(),
            true_reads: RefCell::default(),
            usage: Usage::new(model),
        };
        view.reset();
        view
    }

    pub(crate) fn reset(&mut self) {
        self.columns.clear();
        self.columns
            .extend(self.model.parts.families.iter().map(|family| family.initial.duplicate()));
    }

    /// A copy of what `cell` holds.
    #[inline]
    pub fn get<T: Value>(&self, cell: Cell<T>) -> T {
        self.peek(cell).clone()
    }

    /// What `cell` holds, without copying it.
    #[inline]
    pub fn peek<T: Value>(&self, cell: Cell<T>) -> &T {
        if let Some(forwarded) = self.unflushed.newest(cell.id) {
            return forwarded.get().expect(FOREIGN_CELL);
        }
        self.reads.borrow_mut().push(cell.id);
        if self.loader.is_on()
            && !cell.is_ghost
            && let Some(stale) = self.load_stale(cell.id)
        {
            return stale.get().expect(FOREIGN_CELL);
        }
        let column: &dyn Any = &*self.columns[cell.family as usize];
        &column.downcast_ref::<Values<T>>().expect(FOREIGN_CELL).now[cell.index as usize]
    }

    /// What memory holds for `cell`. This does not count as a read.
    pub(crate) fn get_any(&self, cell: CellId) -> AnyValue {
        let (family, index) = self.model.locate(cell);
        self.columns[family].get_any(index)
    }

    /// Changes memory between steps.
    pub(crate) fn overwrite(&mut self, cell: CellId, value: &AnyValue) {
        let (family, index) = self.model.locate(cell);
        self.columns[family].write_any(index, value);
        self.columns[family].commit();
    }
}
