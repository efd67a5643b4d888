//! The values of one family of cells.

use std::any::Any;
use std::mem::replace;

use crate::Value;
use crate::values::AnyValue;

/// The values of a family, in their own type, and the old ones that the current step replaced.
pub(crate) struct Values<T> {
    pub now: Vec<T>,
    replaced: Vec<(usize, T)>,
}

impl<T: Value> Values<T> {
    pub fn new(now: Vec<T>) -> Self {
        Self { now, replaced: Vec::new() }
    }

    #[inline]
    pub fn write(&mut self, index: usize, value: T) {
        let old = replace(&mut self.now[index], value);
        self.replaced.push((index, old));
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
        self.replaced.clear();
    }

    fn roll_back(&mut self) {
        while let Some((index, old)) = self.replaced.pop() {
            self.now[index] = old;
        }
    }
}
