//! The threads that must be able to get on: to their end, or to the next round of their `forever`.

use crate::values::Label;
use crate::{ActorId, Id, Model, ModelBuilder, Property, View};

type Test = Box<dyn Fn(&View, usize) -> bool + Send + Sync>;

/// Threads that the model's actors run as data.
pub(crate) struct Tasks {
    ids: Vec<Label>,
    /// Takes a position in `ids`.
    has_ended: Test,
}

/// A thread whose hanging breaks [`DEADLOCK`](crate::DEADLOCK).
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Actor(ActorId),
    Task(Task<'a>),
}

/// One of [`Tasks`].
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    of: &'a Tasks,
    position: usize,
}

impl Task<'_> {
    pub fn id(self) -> Label {
        self.of.ids[self.position]
    }

    pub fn has_ended(self, view: &View) -> bool {
        (self.of.has_ended)(view, self.position)
    }
}

impl Goal<'_> {
    pub fn id(self) -> Label {
        match self {
            Self::Actor(actor) => Label::of(actor),
            Self::Task(task) => task.id(),
        }
    }
}

impl ModelBuilder {
    /// Declares threads that actors run as data, as a carrier runs virtual threads. Each must always
    /// have a way on to where `has_ended` holds or to its next [`progress`](crate::Tx::progress), or
    /// [`DEADLOCK`](crate::DEADLOCK) fails.
    ///
    /// A task may be a daemon's [`ActorId`], for an actor that must get on only once it is started.
    pub fn tasks<I: Id>(
        &mut self,
        ids: impl IntoIterator<Item = I>,
        has_ended: impl Fn(&View, I) -> bool + Send + Sync + 'static,
    ) {
        let ids = Vec::from_iter(ids);
        self.parts.tasks.push(Tasks {
            ids: ids.iter().copied().map(Label::of).collect(),
            has_ended: Box::new(move |view, position| has_ended(view, ids[position])),
        });
    }
}

impl Model {
    /// None unless hangs are checked.
    pub(crate) fn goals(&self) -> impl Iterator<Item = Goal<'_>> {
        let actors = self.actors().filter(|&actor| !self.is_daemon(actor)).map(Goal::Actor);
        actors.filter(|_| self.checks(Property::DEADLOCK)).chain(self.tasks().map(Goal::Task))
    }

    /// Likewise.
    pub(crate) fn tasks(&self) -> impl Iterator<Item = Task<'_>> {
        let checked = self.parts.tasks.iter().filter(|_| self.checks(Property::DEADLOCK));
        checked.flat_map(|of| (0..of.ids.len()).map(move |position| Task { of, position }))
    }
}
