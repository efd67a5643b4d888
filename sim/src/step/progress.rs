//! What a step tells the search for hangs.

use crate::values::Label;
use crate::{Id, Tx};

/// What one way through a step means for whether threads get on.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub(crate) struct Headway {
    /// It may be taken, but need never be.
    pub optional: bool,
    /// The actors and tasks that have finished a round of their `forever`.
    pub rounds: Vec<Label>,
}

impl Headway {
    #[inline]
    pub fn clear(&mut self) {
        self.optional = false;
        self.rounds.clear();
    }
}

impl Tx {
    /// Says that this way through the step may be taken but need never be, like a spurious wake-up.
    ///
    /// Engines explore it, but it rescues no hang and is owed no fairness. A state that has only
    /// such ways out is also judged as one in which no actor can step.
    #[inline]
    pub fn optional(&mut self) {
        self.headway.optional = true;
    }

    /// Says that one of the model's [tasks](crate::ModelBuilder::tasks) has finished a round of an
    /// endless loop, and so does not hang. [`forever`](crate::Actor::forever) says so of an actor.
    #[inline]
    pub fn progress(&mut self, task: impl Id) {
        self.headway.rounds.push(Label::of(task));
    }
}
