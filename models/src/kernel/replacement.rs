//! Protocols that a user's crate can replace.

use super::{Assembly, Jvm, Module, Spec};
use crate::runtime::InputError;

/// A protocol's trait as an object, such as `dyn MountHandshake`. A model has one implementation
/// of it, which a scenario chooses. [`slot`](super::slot) implements this.
pub trait Slot: Send + Sync + 'static {
    /// The `[protocols]` key that takes the names of replacements.
    const KEY: &'static str;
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
