//! What a story of a hang says of threads that are no actors. It plays no part in any verdict.

use crate::values::Label;
use crate::{Cell, CellId, Id, IdSet, ModelBuilder, View};

type RollCall = Box<dyn Fn(&View) -> Vec<Parked> + Send + Sync>;

/// Threads that actors take from a queue and run.
pub(crate) struct Carried {
    pub queue: CellId,
    pub parked: RollCall,
}

/// A carried thread that no actor is running.
pub struct Parked {
    pub(crate) thread: Label,
    pub(crate) reason: &'static str,
    pub(crate) watches: Option<CellId>,
}

impl Parked {
    /// `reason` completes "waits for …".
    pub fn new(thread: impl Id, reason: &'static str) -> Self {
        Self { thread: Label::of(thread), reason, watches: None }
    }

    /// Names the cell that has to change for it to go on.
    #[must_use]
    pub fn on<T>(self, cell: Cell<T>) -> Self {
        Self { watches: Some(cell.id), ..self }
    }
}

impl ModelBuilder {
    /// Lets the story of a hang name the threads that actors take from `queue`, as carriers do.
    /// `parked` lists those that have not ended and are not running.
    pub fn carried<I: Id>(
        &mut self,
        queue: Cell<IdSet<I>>,
        parked: impl Fn(&View) -> Vec<Parked> + Send + Sync + 'static,
    ) {
        self.parts.carried.push(Carried { queue: queue.id, parked: Box::new(parked) });
    }
}
