//! The runtimes that scenarios can name.

use super::{InputError, Runtime, look_up};
use std::sync::Arc;

/// A set of runtimes with distinct names.
#[derive(Clone)]
pub struct Catalog {
    runtimes: Vec<Arc<dyn Runtime>>,
}

impl Catalog {
    /// A catalog without any model. [`catalog`](crate::catalog) has those that ship with vmrace.
    pub fn empty() -> Self {
        Self { runtimes: Vec::new() }
    }

    /// Adds `runtime`, in place of the one with the same name if there is one.
    #[must_use]
    pub fn with(mut self, runtime: impl Runtime + 'static) -> Self {
        let namesake = (self.runtimes.iter_mut()).find(|known| known.name() == runtime.name());
        match namesake {
            Some(known) => *known = Arc::new(runtime),
            None => self.runtimes.push(Arc::new(runtime)),
        }
        self
    }

    /// The runtimes, in the order in which they were added.
    pub fn runtimes(&self) -> impl Iterator<Item = &dyn Runtime> + Clone {
        self.runtimes.iter().map(|runtime| &**runtime as _)
    }

    /// The runtime called `name`.
    ///
    /// # Errors
    /// If there is none, with the nearest name.
    pub fn find(&self, name: &str) -> Result<&dyn Runtime, InputError> {
        look_up("model", name, self.runtimes(), |runtime| runtime.name())
    }
}
