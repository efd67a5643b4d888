//! The values of one family of cells.

use std::any::Any;
use std::mem::replace;

use crate::values::AnyValue;
use crate::{Id, IdSet, Value};

/// The values of a family, in their own type, and how to take back the current step's writes.
pub(crate) struct Values<T> {
    pub now: Vec<T>,
    undo: Vec<(usize, Undo<T>)>,
}

enum Undo<T> {
    Restore(T),
    /// For a value too large to copy: the opposite change, and the index of the id that it takes.
    Apply(fn(&mut T, usize), usize),
}

impl<T: Value> Values<T> {
    pub fn new(now: Vec<T>) -> Self {
        Self { now, undo: Vec::new() }
    }

    #[inline]
    pub fn write(&mut self, index: usize, value: T) {
        let old = replace(&mut self.now[index], value);
        self.undo.push((index, Undo::Restore(old)));
    }
}

impl<I: Id> Values<IdSet<I>> {
    /// Takes `id` out of the set if it is a member, and otherwise adds it.
    #[inline]
    pub fn toggle(&mut self, index: usize, id: I) {
        let toggle = |set: &mut IdSet<I>, id| _ = set.remove(I::new(id)) || set.insert(I::new(id));
        toggle(&mut self.now[index], id.index());
        self.undo.push((index, Undo::Apply(toggle, id.index())));
    }
}

/// [`Values`] of any type.
pub(crate) trait Column: Any + Send + Sync {
    fn duplicate(&self) -> Box<dyn Column>;
    fn get_any(&self, index: usize) -> AnyValue;
    fn write_any(&mut self, index: usize, value: &AnyValue);
    /// Makes the current step's writes final.
    fn commit(&mut self);
    /// Takes the current step's writes back.
    fn roll_back(&mut self);
}

impl<T: Value> Column for Values<T> {
    fn duplicate(&self) -> Box<dyn Column> {
        Box::new(Self::new(self.now.clone()))
    }

    fn get_any(&self, index: usize) -> AnyValue {
        AnyValue::new(self.now[index].clone())
    }

    fn write_any(&mut self, index: usize, value: &AnyValue) {
        self.write(index, value.get::<T>().expect("a value of the cell's type").clone());
    }

    fn commit(&mut self) {
        self.undo.clear();
    }

    fn roll_back(&mut self) {
        while let Some((index, undo)) = self.undo.pop() {
            match undo {
                Undo::Restore(old) => self.now[index] = old,
                Undo::Apply(change, id) => change(&mut self.now[index], id),
            }
        }
    }
}
