//! What the kernel needs to know of a JVM.

use super::replacement::Replacement;
use super::{Assembly, Module, Modules, Plan, Running, Slot, Spec};
use crate::runtime::InputError;
use crate::workload::Position;
use vmrace_sim::{Actor, StepResult, Tx};

/// A JVM: a core, hooks and a list of modules. Each is a [`Runtime`](crate::runtime::Runtime).
///
/// To extend one, use [`with`](Self::with) and [`with_revision`](Self::with_revision). The rest is
/// for whoever models a new JVM.
pub trait Jvm: Sized + Send + Sync + 'static {
    /// What a scenario writes after `model =`.
    const NAME: &'static str;
    /// One line for `vmrace list`.
    const DESCRIPTION: &'static str;
    /// What a trace calls the step in which a thread picks an alternative of an `any`.
    const PICKS: &'static str = "picks its next operation";

    /// Its data structures. They take no step of their own accord, and know no module.
    type Core: Send + Sync + 'static;
    /// A struct of [`Hook`](super::Hook)s and [`AsyncHook`](super::AsyncHook)s.
    type Hooks: Default + Send + Sync + 'static;

    /// Its protocols.
    fn modules(&self) -> &Modules<Self>;

    /// The same, to add to.
    fn modules_mut(&mut self) -> &mut Modules<Self>;

    /// Lists what belongs to no module, such as the kinds of thread and the core's properties.
    fn describe(spec: &mut Spec<Self>) {
        _ = spec;
    }

    /// Names the ids that must come before those of any module.
    ///
    /// # Errors
    /// If the case makes no sense for this JVM.
    fn reserve(plan: &mut Plan<Self>) -> Result<(), InputError> {
        _ = plan;
        Ok(())
    }

    /// Declares the core's cells, once every id is named.
    ///
    /// # Errors
    /// If the case makes no sense for this JVM.
    fn core(plan: &mut Plan<Self>) -> Result<Self::Core, InputError>;

    /// Begins each [`Running::step`]: blocks while the thread may not run Java code.
    fn poll(tx: &mut Tx, on: Running<'_, Self>) -> StepResult {
        _ = (tx, on);
        Ok(())
    }

    /// Begins each [`Running::pause`]: blocks until this thread may have the world to itself.
    fn stop_world(tx: &mut Tx, on: Running<'_, Self>) -> StepResult {
        Self::poll(tx, on)
    }

    /// Runs before each [`Running::step`], for a JVM whose threads enter Java code step by step.
    fn before_step(me: &mut Actor, on: Running<'_, Self>) -> impl Future<Output = ()> {
        _ = (me, on);
        async {}
    }

    /// Runs after each [`Running::step`].
    fn after_step(me: &mut Actor, on: Running<'_, Self>) -> impl Future<Output = ()> {
        _ = (me, on);
        async {}
    }

    /// Runs before each operation, each `any` and the end of a script.
    fn before_statement(me: &mut Actor, on: Running<'_, Self>) -> impl Future<Output = ()> {
        _ = (me, on);
        async {}
    }

    /// Runs when a platform or carrier thread has come to the end of its script.
    fn after_script(me: &mut Actor, on: Running<'_, Self>) -> impl Future<Output = ()> {
        _ = (me, on);
        async {}
    }

    /// Adds to the words of the step that [picks](Self::PICKS) an alternative.
    fn say_picked(tx: &mut Tx, alternative: Position) {
        _ = (tx, alternative);
    }

    /// Adds a protocol.
    #[must_use]
    fn with(mut self, module: impl Module<Self>) -> Self {
        let modules = self.modules_mut();
        *modules = std::mem::take(modules).with(module);
        self
    }

    /// Offers scenarios another implementation of the protocol `S`, as `<S::KEY> = "<name>"`.
    ///
    /// `make` may declare cells, and is handed today's implementation to call or to
    /// [leave functions to](super::slot). The revision sees inside every window. One that has
    /// operations or properties of its own is a module that [revises](Spec::revises) `S`.
    ///
    /// # Panics
    /// If a revision has that name already.
    #[must_use]
    fn with_revision<S: Slot + ?Sized>(
        self,
        name: &'static str,
        description: &'static str,
        make: impl Fn(&mut Assembly<Self>, Box<S>) -> Box<S> + Send + Sync + 'static,
    ) -> Self {
        let extended = self.with(Replacement { name, description, make: Box::new(make) });
        crate::runtime::Runtime::protocols(&extended);
        extended
    }
}
