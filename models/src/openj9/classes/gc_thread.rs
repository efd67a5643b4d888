//! A collector with a main thread of its own, as a redefinition that collects meets it.

use std::sync::Arc;

use vmrace_sim::{Actor, Cell, ModelBuilder, say};

use super::MemberNameFixUp;
use crate::openj9::vm::Vm;
use crate::protocol;
use crate::runtime::Revisions;

protocol! {
    /// Which thread runs the collection that `gc-then-heap-walk` asks for within a redefinition.
    pub enum NestedCollection for "nested_collection", default SameThread {
        /// The redefining thread.
        SameThread = "same-thread",
        /// The collector's main thread, while the redefining thread waits.
        GcThread = "gc-thread",
    }
}

#[derive(Clone, Copy)]
pub(super) struct GcThread {
    is_requested: Cell<bool>,
}

impl GcThread {
    pub fn if_used(revisions: &Revisions, model: &mut ModelBuilder) -> Option<Self> {
        let is_used = revisions.get::<MemberNameFixUp>().collects()
            && revisions.get::<NestedCollection>() == NestedCollection::GcThread;
        is_used.then(|| Self { is_requested: model.ghost_cell("collection is requested", false) })
    }

    /// The caller has stopped the world.
    pub async fn collect(self, me: &mut Actor) {
        me.atomic("asks the main GC thread for a collection", |tx| {
            tx.set(self.is_requested, true);
            Ok(())
        })
        .await;
        me.atomic("waits for the collection", |tx| {
            tx.require(!tx.get(self.is_requested), "the main GC thread to finish")
        })
        .await;
    }
}

impl Vm {
    pub(super) fn start_gc_thread(self: &Arc<Self>, model: &mut ModelBuilder) {
        if let Some(thread) = self.classes.gc_thread {
            let vm = Arc::clone(self);
            model.daemon("main GC thread", async move |me| {
                me.forever(async |me| vm.serve_request(me, thread).await).await;
            });
        }
    }

    /// The collection is one that must unload, so it blocks for the mutex.
    async fn serve_request(&self, me: &mut Actor, thread: GcThread) {
        me.ghost("takes a request", |tx| match tx.get(thread.is_requested) {
            true => Ok(()),
            false => tx.block("a request"),
        })
        .await;
        me.atomic("enters classUnloadMutex to collect", |tx| {
            self.classes.compilations.enter_for_gc(tx)?;
            say!(tx, "collects for the redefinition");
            self.make_heap_walkable(tx)?;
            self.classes.compilations.exit_for_gc(tx);
            tx.set(thread.is_requested, false);
            Ok(())
        })
        .await;
    }
}
