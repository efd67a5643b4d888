//! A runtime in a few lines, for a model that is no JVM.

use super::{InputError, Property, Protocol, Revision, Revisions, Runtime};
use crate::workload::{Language, Operation, ThreadGroup, ThreadId, Usage};
use std::sync::Arc;
use vmrace_sim::{Actor, ModelBuilder, Steps};

type Declare<S> = dyn Fn(&mut ModelBuilder, &Revisions) -> S + Send + Sync;

/// A model whose threads are plain actors, offered to scenario files. `S` holds its cells.
///
/// ```
/// use vmrace_models::runtime::OneOff;
///
/// let counter = OneOff::new("counter", "A shared count.", |model, _| model.cell("count", 0))
///     .operation("increment", "Load the count, and store one more.", async |me, count| {
///         let seen = count.load(me).await;
///         count.store(me, seen + 1).await;
///     });
/// let catalog = vmrace_models::catalog().with(counter);
/// ```
pub struct OneOff<S> {
    name: &'static str,
    description: &'static str,
    declare: Box<Declare<S>>,
    protocols: Vec<Protocol>,
    properties: Vec<Property>,
    language: Language<Box<dyn Deed<S>>>,
}

impl<S: Send + Sync + 'static> OneOff<S> {
    /// The model that `model = "<name>"` selects. For each case, `declare` declares its cells and
    /// invariants; the threads, and whatever else the scripts name, have their ids by then.
    pub fn new(
        name: &'static str,
        description: &'static str,
        declare: impl Fn(&mut ModelBuilder, &Revisions) -> S + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            description,
            declare: Box::new(declare),
            protocols: Vec::new(),
            properties: Vec::new(),
            language: Language::empty(),
        }
    }

    /// Adds a key to the `[protocols]` table. [`protocol!`](crate::protocol) declares `R`.
    #[must_use]
    pub fn protocol<R: Revision>(mut self) -> Self {
        self.protocols.push(R::protocol());
        self
    }

    /// Lets scenarios name one of the model's properties in `expect` and `check`.
    #[must_use]
    pub fn property(mut self, name: &'static str, description: &'static str) -> Self {
        self.properties.push(Property::new(name, description));
        self
    }

    /// Adds an operation that has no operands.
    #[must_use]
    pub fn operation(
        self,
        syntax: &'static str,
        description: &'static str,
        perform: impl AsyncFn(&mut Actor, &S) + Send + Sync + 'static,
    ) -> Self {
        let operation = Operation::new(syntax, description, |_| Ok(()));
        self.operation_with(operation, async move |me, cells, _, ()| perform(me, cells).await)
    }

    /// Adds an operation that has operands, or needs to know its thread.
    #[must_use]
    pub fn operation_with<T: Send + Sync + 'static>(
        mut self,
        operation: Operation<T>,
        perform: impl AsyncFn(&mut Actor, &S, ThreadId, &T) + Send + Sync + 'static,
    ) -> Self {
        let perform = Arc::new(perform);
        let bind = move |operands| Box::new((Arc::clone(&perform), operands)) as Box<dyn Deed<S>>;
        self.language = self.language.with(operation.map(bind));
        self
    }
}

/// An operation with its operands and its code.
trait Deed<S>: Send + Sync {
    fn perform<'a>(&'a self, me: &'a mut Actor, cells: &'a S, thread: ThreadId) -> Steps<'a>;
}

impl<S, T: Send + Sync, F> Deed<S> for (Arc<F>, T)
where
    F: AsyncFn(&mut Actor, &S, ThreadId, &T) + Send + Sync,
{
    fn perform<'a>(&'a self, me: &'a mut Actor, cells: &'a S, thread: ThreadId) -> Steps<'a> {
        Box::pin((*self.0)(me, cells, thread, &self.1))
    }
}

impl<S: Send + Sync + 'static> Runtime for OneOff<S> {
    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        self.description
    }

    fn protocols(&self) -> Vec<Protocol> {
        self.protocols.clone()
    }

    fn operations(&self) -> Vec<Usage> {
        self.language.usages()
    }

    fn properties(&self) -> Vec<Property> {
        self.properties.clone()
    }

    fn build(
        &self,
        threads: &[ThreadGroup],
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Result<(), InputError> {
        let workload = self.language.compile(threads, model)?;
        let cells = (self.declare)(model, revisions);
        workload.spawn(model, async move |me, thread, deed| deed.perform(me, &cells, thread).await);
        Ok(())
    }
}
