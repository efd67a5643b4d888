//! Events that any number of modules can listen to, like `J9HOOK_*`.

use super::{Jvm, Running, Vm};
use vmrace_sim::{Actor, StepResult, Steps, Tx};

type Listener<J, E, V> = dyn Fn(&mut Tx, &Vm<J>, E, &mut V) -> StepResult + Send + Sync;

/// An event within a step. Its listeners run in that step, in their order of installation, and may
/// block it or break a property.
///
/// `E` says what happened. A hook that collects something from its listeners, such as the methods
/// that are in use, also has a `V` for them to add to: see [`Hook::gather`].
pub struct Hook<J: Jvm, E = (), V = ()>(Vec<Box<Listener<J, E, V>>>);

impl<J: Jvm, E, V> Default for Hook<J, E, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<J: Jvm, E: Copy> Hook<J, E> {
    /// Adds a listener.
    pub fn add(
        &mut self,
        listener: impl Fn(&mut Tx, &Vm<J>, E) -> StepResult + Send + Sync + 'static,
    ) {
        self.contribute(move |tx, vm, event, ()| listener(tx, vm, event));
    }

    /// Runs the listeners.
    pub fn fire(&self, tx: &mut Tx, vm: &Vm<J>, event: E) -> StepResult {
        self.gather(tx, vm, event, &mut ())
    }
}

impl<J: Jvm, E: Copy, V> Hook<J, E, V> {
    /// Adds a listener that adds to what is being gathered.
    pub fn contribute(
        &mut self,
        listener: impl Fn(&mut Tx, &Vm<J>, E, &mut V) -> StepResult + Send + Sync + 'static,
    ) {
        self.0.push(Box::new(listener));
    }

    /// Lets each listener add to `gathered`.
    pub fn gather(&self, tx: &mut Tx, vm: &Vm<J>, event: E, gathered: &mut V) -> StepResult {
        self.0.iter().try_for_each(|listener| listener(tx, vm, event, gathered))
    }

    /// Whether nobody listens.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// An `async` closure as an object.
pub(super) trait AsyncListener<J: Jvm, E>: Send + Sync {
    fn run<'a>(&'a self, me: &'a mut Actor, on: Running<'a, J>, event: E) -> Steps<'a>;
}

impl<J: Jvm, E: 'static, F> AsyncListener<J, E> for F
where
    F: AsyncFn(&mut Actor, Running<'_, J>, E) + Send + Sync,
{
    fn run<'a>(&'a self, me: &'a mut Actor, on: Running<'a, J>, event: E) -> Steps<'a> {
        Box::pin(self(me, on, event))
    }
}

/// An event between steps. Its listeners take steps of their own on the thread that fires it, one
/// listener after another in their order of installation.
pub struct AsyncHook<J: Jvm, E = ()>(Vec<Box<dyn AsyncListener<J, E>>>);

impl<J: Jvm, E> Default for AsyncHook<J, E> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<J: Jvm, E: Copy + 'static> AsyncHook<J, E> {
    /// Adds a listener.
    pub fn add(
        &mut self,
        listener: impl AsyncFn(&mut Actor, Running<'_, J>, E) + Send + Sync + 'static,
    ) {
        self.0.push(Box::new(listener));
    }

    /// Runs the listeners.
    pub async fn fire(&self, me: &mut Actor, on: Running<'_, J>, event: E) {
        for listener in &self.0 {
            listener.run(me, on, event).await;
        }
    }

    /// Whether nobody listens.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
