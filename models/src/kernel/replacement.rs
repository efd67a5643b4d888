//! Protocols that a user's crate can replace.

use super::{Assembly, Jvm, Module, Spec};
use crate::runtime::InputError;
use vmrace_sim::{ModelBuilder, Piece};

/// A protocol's trait as an object, such as `dyn MountHandshake`. A model has one implementation
/// of it, which a scenario chooses. [`slot`](super::slot) implements this.
pub trait Slot: Send + Sync + 'static {
    /// The `[protocols]` key that takes the names of replacements.
    const KEY: &'static str;

    /// `replacement`, made to record that it is used.
    #[doc(hidden)]
    fn watched(replacement: Box<Self>, _: &mut ModelBuilder) -> Box<Self> {
        replacement
    }
}

/// A replacement that records its use whenever one of the functions that it wrote takes a step.
pub struct Watched<S: ?Sized> {
    /// The replacement.
    pub inner: Box<S>,
    /// Absent unless the replacement said which they are, and each can record a use.
    written: Option<&'static [&'static str]>,
    piece: Piece,
}

impl<S: Slot + ?Sized> Watched<S> {
    /// `written` names its functions.
    pub fn new(
        written: Option<&'static [&'static str]>,
        inner: Box<S>,
        model: &mut ModelBuilder,
    ) -> Self {
        // What is left of the shipped protocol uses the same key, and proves nothing of this one.
        let piece = if written.is_some() { model.revise(S::KEY) } else { model.revision(S::KEY) };
        Self { inner, written, piece }
    }

    /// What a call of `function` uses.
    pub fn piece(&self, function: &str) -> Option<Piece> {
        self.written.is_none_or(|written| written.contains(&function)).then_some(self.piece)
    }
}

type Make<J, S> = dyn Fn(&mut Assembly<J>, Box<S>) -> Box<S> + Send + Sync;

/// The module behind [`Jvm::with_revision`].
pub(super) struct Replacement<J: Jvm, S: ?Sized> {
    pub name: &'static str,
    pub description: &'static str,
    pub make: Box<Make<J, S>>,
}

impl<J: Jvm, S: Slot + ?Sized> Module<J> for Replacement<J, S> {
    fn describe(&self, spec: &mut Spec<J>) {
        spec.revises::<S>(self.name, self.description);
    }

    fn install(&self, vm: &mut Assembly<J>) -> Result<(), InputError> {
        vm.replace::<S>(&self.make);
        Ok(())
    }
}
