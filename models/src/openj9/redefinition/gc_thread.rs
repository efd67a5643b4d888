//! A collector with a main thread of its own, as a redefinition that collects meets it.

use super::NestedCollection;
use crate::kernel::{Assembly, Vm};
use crate::openj9::core::OpenJ9;
use crate::openj9::member_names::MemberNameIndex;
use crate::runtime::Chosen;
use vmrace_sim::{Actor, Cell, say};

#[derive(Clone, Copy)]
pub struct GcThread {
    revision: Chosen<NestedCollection>,
    is_requested: Cell<bool>,
}

impl GcThread {
    /// Starts the thread, if the case has one.
    pub fn if_chosen(vm: &mut Assembly<OpenJ9>) -> Option<Self> {
        let revision = vm.revision();
        (revision.peek() == NestedCollection::GcThread).then(|| {
            let thread =
                Self { revision, is_requested: vm.model.cell("collection is requested", false) };
            vm.daemon("main GC thread", async move |me, vm| {
                me.forever(async |me| thread.serve_request(me, vm).await).await;
            });
            thread
        })
    }

    /// The caller has stopped the world.
    pub async fn collect(self, me: &mut Actor) {
        self.revision.follow(me);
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

    /// The collection is one that must unload, so it blocks for the mutex.
    async fn serve_request(self, me: &mut Actor, vm: &Vm<OpenJ9>) {
        me.atomic("takes a request", |tx| match tx.get(self.is_requested) {
            true => Ok(()),
            false => tx.block("a request"),
        })
        .await;
        me.atomic("enters classUnloadMutex to collect", |tx| {
            vm.classes.enter_for_gc(tx)?;
            say!(tx, "collects for the redefinition");
            vm.get::<dyn MemberNameIndex>().make_heap_walkable(tx, vm)?;
            vm.classes.exit_for_gc(tx);
            tx.set(self.is_requested, false);
            Ok(())
        })
        .await;
    }
}
