//! The two ways in which the VM has enumerated continuations: the collector's weak lists, and the
//! ring of live virtual threads that came before them.
//!
//! Each continuation records where it is linked. The order of a list is left out, since every walk
//! that has to be complete is so in any order or in none.

use super::ContinuationId;
use vmrace_sim::{Cells, Counter, ModelBuilder, Tx, View, value};

#[value]
#[derive(Copy)]
enum Link {
    None,
    /// In the private buffer of the thread that created it, which no walk sees.
    Buffered,
    Listed,
    /// On a list's `_priorHead`, from the start of a collection until its pruning.
    Detached,
}

/// Where each continuation is linked.
pub struct Lists {
    links: Cells<ContinuationId, Link>,
    /// `liveVirtualThreadList`, for the revisions that keep it.
    pub is_live: Cells<ContinuationId, bool>,
    nodes_visited: Counter,
}

impl Lists {
    pub(super) fn new(model: &mut ModelBuilder) -> Self {
        Self {
            links: model.cells("continuationLink", |_| Link::None),
            is_live: model.cells("on liveVirtualThreadList", |_| false),
            nodes_visited: model.counter("continuations-visited"),
        }
    }

    /// Puts a new continuation in the buffer of the thread that creates it.
    pub fn add(&self, tx: &mut Tx, continuation: ContinuationId) {
        tx.set(self.links.at(continuation), Link::Buffered);
    }

    /// Unlinks `continuation`.
    pub fn remove(&self, tx: &mut Tx, continuation: ContinuationId) {
        tx.set(self.links.at(continuation), Link::None);
    }

    /// `j9gc_flush_nonAllocationCaches_for_walk`.
    pub fn flush_buffers(&self, tx: &mut Tx) {
        for continuation in self.with_link(tx, Link::Buffered) {
            tx.set(self.links.at(continuation), Link::Listed);
        }
    }

    /// `j9mm_iterate_all_continuation_objects`.
    pub fn listed(&self, tx: &mut Tx) -> Vec<ContinuationId> {
        let listed = self.with_link(tx, Link::Listed);
        tx.count(self.nodes_visited, listed.len());
        listed
    }

    /// The continuations on `liveVirtualThreadList`.
    pub fn live_virtual_threads(&self, tx: &mut Tx) -> Vec<ContinuationId> {
        let live: Vec<_> = (self.is_live.ids()).filter(|&it| tx.get(self.is_live.at(it))).collect();
        tx.count(self.nodes_visited, live.len());
        live
    }

    /// `startProcessing`: detaches the entries that a collection covers. Answers whether any list
    /// had an entry.
    pub fn start_processing(
        &self,
        tx: &mut Tx,
        is_collected: impl Fn(&View, ContinuationId) -> bool,
    ) -> bool {
        // Whatever an earlier collection has left on `_priorHead` is overwritten.
        self.prune(tx, |_, _| false);
        let listed = self.with_link(tx, Link::Listed);
        for &continuation in &listed {
            if is_collected(tx, continuation) {
                tx.set(self.links.at(continuation), Link::Detached);
            }
        }
        !listed.is_empty()
    }

    /// The entries that a collection has detached.
    pub fn detached(&self, view: &View) -> Vec<ContinuationId> {
        self.with_link(view, Link::Detached)
    }

    /// Whether `continuation` is on a list, or in a buffer on its way there.
    pub fn contains(&self, view: &View, continuation: ContinuationId) -> bool {
        view.get(self.links.at(continuation)) != Link::None
    }

    /// Lists again the detached entries that are to be kept, and drops the rest.
    pub fn prune(&self, tx: &mut Tx, keep: impl Fn(&View, ContinuationId) -> bool) {
        for continuation in self.detached(tx) {
            let link = match keep(tx, continuation) {
                true => Link::Listed,
                false => Link::None,
            };
            tx.set(self.links.at(continuation), link);
        }
    }

    /// Undoes [`Self::start_processing`] for a scavenge that backs out.
    pub fn back_out(&self, tx: &mut Tx) {
        self.prune(tx, |_, _| true);
    }

    fn with_link(&self, view: &View, link: Link) -> Vec<ContinuationId> {
        (self.links.ids()).filter(|&it| view.get(self.links.at(it)) == link).collect()
    }
}
