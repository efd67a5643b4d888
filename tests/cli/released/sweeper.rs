//! The runtime of the 0.1.0 tutorial, as it was written there.

use crate::tutorial::example::body::Body;
use vmrace::models::protocol;
use vmrace::models::runtime::{InputError, Property, Protocol, Revision, Revisions, Runtime};
use vmrace::models::workload::{Language, Operation, ThreadGroup, Usage};
use vmrace::sim::ModelBuilder;

protocol! {
    /// How callers and the sweeper keep out of each other's way.
    enum Entry for "entry", today Fenced {
        /// A caller tests `entrant`, and then counts itself.
        TestFirst = "test-first",
        /// A caller counts itself, and then tests `entrant`.
        CountFirst = "count-first",
        /// The same, and the sweeper fences after clearing `entrant`.
        Fenced = "fenced",
    }
}

enum Op {
    Call,
    Retire,
}

fn language() -> Language<Op> {
    Language::empty()
        .with(Operation::new("call", "Run the body, if it is entrant.", |_| Ok(Op::Call)))
        .with(Operation::new("retire", "Free the body once it is idle.", |_| Ok(Op::Retire)))
}

pub struct Sweeper;

impl Runtime for Sweeper {
    fn name(&self) -> &str {
        "sweeper"
    }

    fn description(&self) -> &str {
        "A compiled body that is retired while threads call it."
    }

    fn protocols(&self) -> Vec<Protocol> {
        vec![Entry::protocol()]
    }

    fn operations(&self) -> Vec<Usage> {
        language().usages()
    }

    fn properties(&self) -> Vec<Property> {
        vec![Property::new("no-use-after-free", "No thread runs a body that has been freed.")]
    }

    fn build(
        &self,
        threads: &[ThreadGroup],
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Result<(), InputError> {
        let workload = language().compile(threads, model)?;
        let (body, entry) = (Body::new(model), revisions.get::<Entry>());
        workload.spawn(model, async move |me, _, op| match (op, entry) {
            (Op::Call, Entry::TestFirst) => body.call(me).await,
            (Op::Call, _) => body.call_counting_first(me).await,
            (Op::Retire, Entry::Fenced) => body.retire_with_fence(me).await,
            (Op::Retire, _) => body.retire(me).await,
        });
        Ok(())
    }
}
