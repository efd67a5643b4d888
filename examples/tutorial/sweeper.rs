//! The protocol as a runtime, which scenario files can name.

use super::body::Body;
use vmrace::models::protocol;
use vmrace::models::runtime::{OneOff, Runtime};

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

pub fn sweeper() -> impl Runtime {
    OneOff::new("sweeper", "A body that is retired while threads call it.", |model, revisions| {
        (Body::new(model), revisions.get::<Entry>())
    })
    .protocol::<Entry>()
    .property("no-use-after-free", "No thread runs a body that has been freed.")
    .operation("call", "Run the body, if it is entrant.", async |me, (body, entry)| match entry {
        Entry::TestFirst => body.call(me).await,
        Entry::CountFirst | Entry::Fenced => body.call_counting_first(me).await,
    })
    .operation("retire", "Free the body once it is idle.", async |me, (body, entry)| {
        match entry {
            Entry::TestFirst | Entry::CountFirst => body.retire(me).await,
            Entry::Fenced => body.retire_with_fence(me).await,
        }
    })
}
