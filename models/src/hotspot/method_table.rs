//! Method handles and the ResolvedMethodTable.
//!
//! A handle holds no `Method*` of its own. It refers to a `ResolvedMethodName`, which all handles
//! of that method share and which the table refers to weakly, so a redefinition finds them all.

use super::classes::{Method, Version};
use super::revisions::ResolvedMethods;
use super::stacks::Running;
use super::vm::Vm;
use crate::runtime::Revisions;
use crate::workload::{HandleId, MethodId, ThreadId};
use std::collections::{BTreeMap, BTreeSet};
use vmrace_sim::{Actor, Cells, ModelBuilder, Tx, View, Witness, note, say, value};

/// A reference to a `ResolvedMethodName`.
#[value]
#[derive(Copy, PartialOrd, Ord)]
pub struct ResolvedName {
    method: MethodId,
    entry: usize,
}

pub struct MethodTable {
    pub handles: Cells<ThreadId, BTreeMap<HandleId, ResolvedName>>,
    revision: ResolvedMethods,
    /// The `vmtarget` of each entry. The hash is the same for all versions of a method.
    buckets: Cells<MethodId, BTreeMap<usize, Version>>,
    /// A `methodHandle`, which keeps a method allocated across a safepoint but is not updated.
    resolving: Cells<ThreadId, Option<Method>>,
    adjusted: Witness,
    redefined_meanwhile: Witness,
}

impl MethodTable {
    pub fn new(revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            handles: model.ghost_cells("handles", |_| BTreeMap::new()),
            revision: revisions.get(),
            buckets: model.cells("resolved methods", |_| BTreeMap::new()),
            resolving: model.cells("methodHandle", |_| None),
            adjusted: model.witness("member-name-adjusted"),
            redefined_meanwhile: model.witness("redefined-during-resolution"),
        }
    }

    /// The `vmtarget` of `name`, unless the collector has freed it.
    pub fn target(&self, view: &View, name: ResolvedName) -> Option<Method> {
        let id = name.method;
        let &version = view.peek(self.buckets.at(id)).get(&name.entry)?;
        Some(Method { id, version })
    }

    pub fn being_resolved(&self, view: &View, java_thread: ThreadId) -> Option<Method> {
        view.get(self.resolving.at(java_thread))
    }

    /// `adjust_method_entries`, for one method. Answers how many entries it has.
    pub fn adjust(&self, tx: &mut Tx, new: Method) -> usize {
        let bucket = self.buckets.at(new.id);
        let entries = tx.peek(bucket).len();
        if entries > 0 && self.revision != ResolvedMethods::NoAdjustment {
            note!(tx, "points the resolved method at {new}");
            tx.reach(self.adjusted);
            tx.modify(bucket, |entries| entries.values_mut().for_each(|it| *it = new.version));
        }
        entries
    }

    pub fn clear_dead_entries(&self, tx: &mut Tx) {
        let mut buckets = self.buckets.ids();
        if buckets.all(|method| tx.peek(self.buckets.at(method)).is_empty()) {
            return;
        }
        let live: BTreeSet<ResolvedName> = (self.handles.ids())
            .flat_map(|thread| tx.peek(self.handles.at(thread)).values().copied())
            .collect();
        for method in self.buckets.ids() {
            tx.modify(self.buckets.at(method), |entries| {
                entries.retain(|&entry, _| live.contains(&ResolvedName { method, entry }));
            });
        }
    }

    fn find(&self, view: &View, wanted: Method) -> Option<ResolvedName> {
        let method = wanted.id;
        let entries = view.peek(self.buckets.at(method));
        let (&entry, _) = entries.iter().find(|&(_, &version)| version == wanted.version)?;
        Some(ResolvedName { method, entry })
    }

    fn find_or_insert(&self, tx: &mut Tx, target: Method) -> ResolvedName {
        self.find(tx, target).unwrap_or_else(|| {
            let (method, bucket) = (target.id, self.buckets.at(target.id));
            let entry = tx.peek(bucket).keys().next_back().map_or(0, |last| last + 1);
            tx.modify(bucket, |entries| entries.insert(entry, target.version));
            ResolvedName { method, entry }
        })
    }

    fn held(&self, view: &View, thread: ThreadId, handle: HandleId) -> ResolvedName {
        view.peek(self.handles.at(thread))[&handle]
    }

    fn bind(&self, tx: &mut Tx, thread: ThreadId, handle: HandleId, name: ResolvedName) {
        note!(tx, "{thread} holds a handle of {} as {handle}", name.method);
        tx.modify(self.handles.at(thread), |handles| handles.insert(handle, name));
    }
}

impl Vm {
    /// `find_resolved_method`. On a miss it allocates, and so may stop at a safepoint.
    pub async fn resolve(&self, me: &mut Actor, on: Running, method: MethodId, handle: HandleId) {
        let table = &self.method_table;
        let look_up = me.atomic("looks in the ResolvedMethodTable", |tx| {
            let method = self.classes.current(tx, method);
            if let Some(name) = table.find(tx, method) {
                table.bind(tx, on.thread, handle, name);
                return Ok(None);
            }
            note!(tx, "finds no entry for {method}, and allocates one");
            tx.set(table.resolving.at(on.java_thread), Some(method));
            Ok(Some(method))
        });
        let Some(looked_up) = look_up.await else {
            return;
        };
        me.atomic("adds to the ResolvedMethodTable", |tx| {
            let mut target = looked_up;
            self.classes.read(tx, target, "see whether it is old")?;
            if self.classes.is_old(tx, target) && table.revision != ResolvedMethods::NoRecheck {
                tx.reach(table.redefined_meanwhile);
                target = self.classes.current(tx, method);
            }
            let name = table.find_or_insert(tx, target);
            table.bind(tx, on.thread, handle, name);
            tx.set(table.resolving.at(on.java_thread), None);
            Ok(())
        })
        .await;
    }

    pub async fn clone_handle(
        &self,
        me: &mut Actor,
        on: Running,
        original: HandleId,
        copy: HandleId,
    ) {
        let table = &self.method_table;
        me.atomic("clones a handle", |tx| {
            table.bind(tx, on.thread, copy, table.held(tx, on.thread, original));
            Ok(())
        })
        .await;
    }

    pub async fn drop_handle(&self, me: &mut Actor, on: Running, handle: HandleId) {
        me.atomic("drops a handle", |tx| {
            say!(tx, "drops {handle}{}", on.suffix());
            tx.modify(self.method_table.handles.at(on.thread), |handles| handles.remove(&handle));
            Ok(())
        })
        .await;
    }

    pub async fn invoke(&self, me: &mut Actor, on: Running, handle: HandleId) {
        let table = &self.method_table;
        self.run_java(me, on, "invokes a handle", |tx| {
            let Some(method) = table.target(tx, table.held(tx, on.thread, handle)) else {
                return Ok(());
            };
            self.classes.read(tx, method, "invoke it")?;
            say!(tx, "invokes {method} through {handle}{}", on.suffix());
            // An old method has no code pointer, and runs in the interpreter.
            if self.classes.is_old(tx, method) {
                return self.classes.ensure_current(tx, method);
            }
            let target = self.code.code_of(tx, method)?;
            let entered = self.code.enter(tx, method, target)?;
            let running = self.code.get(tx, entered).map_or(method, |nmethod| nmethod.method);
            self.classes.ensure_current(tx, running)
        })
        .await;
    }
}
