//! A plain lock.

use super::lock_word::{Held, LockWord};
use crate::{Actor, ActorId, Cell, Cells, Id, ModelBuilder, View};

/// A lock that is not re-entrant: a holder that locks it again waits for itself.
#[derive(Clone, Copy)]
pub struct Mutex(Cell<Option<Held>>);

/// One [`Mutex`] for each id of type `I`.
#[derive(Clone, Copy)]
pub struct Mutexes<I>(Cells<I, Option<Held>>);

impl<I: Id> Mutexes<I> {
    /// Declares the mutexes.
    pub fn new(model: &mut ModelBuilder, name: &str) -> Self {
        Self(model.lock_cells(name, |_| None))
    }

    /// The mutex of `id`.
    #[track_caller]
    pub fn at(self, id: I) -> Mutex {
        Mutex(self.0.at(id))
    }
}

impl Mutex {
    /// Declares a mutex.
    pub fn new(model: &mut ModelBuilder, name: &str) -> Self {
        Self(model.lock_cell(name, None))
    }

    /// Who holds it.
    pub fn owner(self, view: &View) -> Option<ActorId> {
        self.word().owner(view)
    }

    /// Takes it, blocking while it is held.
    #[track_caller]
    pub fn lock(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.word().enter(me)
    }

    /// Takes it unless it is held, and tells which.
    #[track_caller]
    pub fn try_lock(self, me: &mut Actor) -> impl Future<Output = bool> {
        self.word().try_enter(me)
    }

    /// Gives it up.
    #[track_caller]
    pub fn unlock(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.word().exit(me)
    }

    pub(super) fn word(self) -> LockWord {
        LockWord { held: self.0, reentrant: false }
    }
}
