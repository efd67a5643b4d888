//! The table's entries, and the handles that refer to them.

use crate::hotspot::core::{Method, Version};
use crate::workload::{HandleId, MethodId, ThreadId};
use std::collections::BTreeMap;
use vmrace_sim::{Cells, ModelBuilder, Tx, View, note, value};

/// A reference to a `ResolvedMethodName`.
#[value]
#[derive(Copy, PartialOrd, Ord)]
pub struct ResolvedName {
    /// Its bucket.
    pub method: MethodId,
    /// Its place there.
    pub entry: usize,
}

/// The cells that every revision of the protocol works on: `vm.get::<Table>()`.
#[derive(Clone, Copy)]
pub struct Table {
    /// The variables in which each thread's script keeps its handles.
    pub handles: Cells<ThreadId, BTreeMap<HandleId, ResolvedName>>,
    /// The `vmtarget` of each entry. The hash is the same for all versions of a method.
    pub buckets: Cells<MethodId, BTreeMap<usize, Version>>,
    /// A `methodHandle`, which keeps a method allocated across a safepoint but is not updated.
    pub resolving: Cells<ThreadId, Option<Method>>,
}

impl Table {
    pub(super) fn new(model: &mut ModelBuilder) -> Self {
        Self {
            handles: model.ghost_cells("handles", |_| BTreeMap::new()),
            buckets: model.cells("resolved methods", |_| BTreeMap::new()),
            resolving: model.cells("methodHandle", |_| None),
        }
    }

    /// The `vmtarget` of `name`, unless the collector has freed it.
    pub fn target(self, view: &View, name: ResolvedName) -> Option<Method> {
        let id = name.method;
        let &version = view.peek(self.buckets.at(id)).get(&name.entry)?;
        Some(Method { id, version })
    }

    /// The entry whose `vmtarget` is `wanted`.
    pub fn find(self, view: &View, wanted: Method) -> Option<ResolvedName> {
        let method = wanted.id;
        let entries = view.peek(self.buckets.at(method));
        let (&entry, _) = entries.iter().find(|&(_, &version)| version == wanted.version)?;
        Some(ResolvedName { method, entry })
    }

    /// The same, which is added if there is none.
    pub fn find_or_insert(self, tx: &mut Tx, target: Method) -> ResolvedName {
        self.find(tx, target).unwrap_or_else(|| {
            let (method, bucket) = (target.id, self.buckets.at(target.id));
            let entry = tx.peek(bucket).keys().next_back().map_or(0, |last| last + 1);
            tx.modify(bucket, |entries| entries.insert(entry, target.version));
            ResolvedName { method, entry }
        })
    }

    /// What `handle` refers to.
    pub fn held(self, view: &View, thread: ThreadId, handle: HandleId) -> ResolvedName {
        view.peek(self.handles.at(thread))[&handle]
    }

    /// Makes `handle` refer to `name`.
    pub fn bind(self, tx: &mut Tx, thread: ThreadId, handle: HandleId, name: ResolvedName) {
        note!(tx, "{thread} holds a handle of {} as {handle}", name.method);
        tx.modify(self.handles.at(thread), |handles| handles.insert(handle, name));
    }
}
