//! A revision that records its own use.

use super::{Revision, Revisions};
use vmrace_sim::{Actor, ModelBuilder, Piece, View};

/// The revision of `R` that a case chose. The case passes only if some execution asks for it, so
/// ask at the point where the revisions differ.
#[derive(Clone, Copy, Debug)]
pub struct Chosen<R> {
    revision: R,
    piece: Piece,
}

impl Revisions {
    /// The chosen revision of the protocol `R`, for steps to ask for.
    ///
    /// # Panics
    /// As [`get`](Self::get) does.
    pub fn chosen<R: Revision>(&self, model: &mut ModelBuilder) -> Chosen<R> {
        Chosen { revision: self.get(), piece: model.revision(R::KEY) }
    }
}

impl<R: Revision> Chosen<R> {
    /// The revision, within a step.
    #[inline]
    pub fn get(self, view: &View) -> R {
        view.uses(self.piece);
        self.revision
    }

    /// Whether it is `revision`, at a point where only that one differs from today's. It is no use
    /// of any other.
    #[inline]
    pub fn is(self, view: &View, revision: R) -> bool
    where
        R: PartialEq,
    {
        self.revision == revision && self.get(view) == revision
    }

    /// The revision, between two steps.
    #[inline]
    pub fn follow(self, me: &Actor) -> R {
        me.uses(self.piece);
        self.revision
    }

    /// The revision, for building the model. This is no use of it.
    #[inline]
    pub fn peek(self) -> R {
        self.revision
    }
}
