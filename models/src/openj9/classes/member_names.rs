//! Method handles, the `MemberName`s behind them, and each class's weak list of those.

use std::ops::Range;
use std::sync::Arc;

use vmrace_sim::{
    Actor, Cells, Counter, Id, IdSet, Member, ModelBuilder, Tx, View, Witness, id, note, say, value,
};

use super::{MemberNameFixUp, NO_STALE_MEMBER_NAME, Version};
use crate::openj9::gc::Tracer;
use crate::openj9::heap::{ObjectId, Pool, Reference};
use crate::openj9::operations::Op;
use crate::openj9::properties::NO_DANGLING_REFERENCE;
use crate::openj9::roster::Mutator;
use crate::openj9::vm::Vm;
use crate::workload::{ClassId, HandleId, MethodId, ThreadId, Workload};

id!(
    /// One thread's variable for a handle.
    pub Handle
);

/// A `vmtarget`: the raw address of a `J9Method`, which the collector neither traces nor updates.
#[value]
#[derive(Copy)]
pub(super) struct Target {
    pub method: MethodId,
    pub version: Version,
}

pub(super) struct MemberNames {
    pool: Pool,
    handles_of: Vec<Range<usize>>,
    handles: Cells<Handle, Option<Reference>>,
    /// Set for each object that is a `MemberName`, dead or alive.
    pub targets: Cells<ObjectId, Option<Target>>,
    /// `memberNames` of each class's current `J9Class`. A node goes when its reference is cleared.
    pub lists: Cells<ClassId, IdSet<ObjectId>>,
    pub nodes_visited: Counter,
    pub fixed_up: Witness,
    weak_reference_cleared: Witness,
    invoked_new_version: Witness,
}

impl MemberNames {
    pub fn new(pool: Pool, workload: &Workload<Op>, model: &mut ModelBuilder) -> Self {
        let mut handles_of = Vec::new();
        for thread in workload.threads() {
            let first = model.ids::<Handle>().len();
            for handle in thread.group.script.handles() {
                let name = workload.names().name(handle);
                model.id::<Handle>(format!("{}'s handle {name}", thread.name));
            }
            handles_of.push(first..model.ids::<Handle>().len());
        }
        Self {
            pool,
            handles_of,
            handles: model.cells("handle", |_| None),
            targets: model.cells("vmtarget", |_| None),
            lists: model.cells("memberNames", |_| IdSet::new()),
            nodes_visited: model.counter("nodes-visited"),
            fixed_up: model.witness("member-name-fixed-up"),
            weak_reference_cleared: model.witness("weak-reference-cleared"),
            invoked_new_version: model.witness("handle-invoked-new-version"),
        }
    }

    pub fn add_ids_of(&self, thread: ThreadId, member: Member) -> Member {
        let handles = self.handles_of[thread.index()].clone().map(Handle::new);
        let member = handles.fold(member, Member::and);
        self.pool.of(thread).fold(member, Member::and)
    }

    /// `addMemberNameToClass`.
    fn register(&self, tx: &mut Tx, class: ClassId, member_name: Reference) {
        note!(tx, "adds {member_name} to the list of {class}");
        tx.modify(self.lists.at(class), |list| list.insert(member_name.object));
    }

    fn target(&self, view: &View, handle: Handle) -> Option<Target> {
        let member_name = view.get(self.handles.at(handle))?;
        view.get(self.targets.at(member_name.object))
    }
}

/// The operations.
impl Vm {
    /// The `resolve` native keeps VM access from the registration through the stores.
    pub async fn resolve(&self, me: &mut Actor, mutator: Mutator, method: MethodId, to: HandleId) {
        let (names, handle) = (&self.classes.member_names, self.handle(mutator, to));
        let class = self.workload.names().class_of(method);
        self.allocate(me, mutator, "resolves", &names.pool, |tx, member_name| {
            say!(tx, "resolves {method} as {handle}");
            if self.classes.fix_up.keeps_lists() {
                names.register(tx, class, member_name);
            }
            let version = self.classes.version(tx, class);
            let target = Target { method, version };
            tx.set(names.targets.at(member_name.object), Some(target));
            tx.set(names.handles.at(handle), Some(member_name));
        })
        .await;
    }

    /// `Object.clone` copies the hidden fields too, and knows nothing of the lists.
    pub async fn clone_handle(
        &self,
        me: &mut Actor,
        mutator: Mutator,
        from: HandleId,
        to: HandleId,
    ) {
        let names = &self.classes.member_names;
        let (original, copy) = (self.handle(mutator, from), self.handle(mutator, to));
        self.allocate(me, mutator, "clones", &names.pool, |tx, member_name| {
            say!(tx, "clones {original} as {copy}, field by field");
            let target = names.target(tx, original);
            if self.classes.fix_up == MemberNameFixUp::CompleteLists
                && let Some(Target { method, .. }) = target
            {
                names.register(tx, self.workload.names().class_of(method), member_name);
            }
            tx.set(names.targets.at(member_name.object), target);
            tx.set(names.handles.at(copy), Some(member_name));
        })
        .await;
    }

    pub async fn invoke(&self, me: &mut Actor, mutator: Mutator, handle: HandleId) {
        let (names, handle) = (&self.classes.member_names, self.handle(mutator, handle));
        self.step(me, mutator, "invokes a handle", |tx| {
            let Some(target) = names.target(tx, handle) else {
                return Ok(());
            };
            let Target { method, version } = target;
            say!(tx, "invokes {handle}: version {} of {method}", version.0);
            // An obsolete method's body was invalidated for good, so it is interpreted.
            if self.newest(tx, method) == target {
                self.entry_point(tx, method)?;
                if version != Version(1) {
                    tx.reach(names.invoked_new_version);
                }
            }
            Ok(())
        })
        .await;
    }

    pub async fn drop_handle(&self, me: &mut Actor, mutator: Mutator, handle: HandleId) {
        let handle = self.handle(mutator, handle);
        self.step(me, mutator, "drops a handle", |tx| {
            say!(tx, "drops {handle}");
            tx.set(self.classes.member_names.handles.at(handle), None);
            Ok(())
        })
        .await;
    }

    fn handle(&self, mutator: Mutator, handle: HandleId) -> Handle {
        let first = self.classes.member_names.handles_of[mutator.thread.index()].start;
        Handle::new(first + self.workload.group_of(mutator.thread).script.slot(handle))
    }

    pub(super) fn newest(&self, view: &View, method: MethodId) -> Target {
        let version = (self.classes).version(view, self.workload.names().class_of(method));
        Target { method, version }
    }
}

/// What a collection calls, always with the world stopped.
impl Vm {
    pub fn scan_class_roots(&self, tx: &mut Tx, tracer: Tracer) {
        let handles = self.classes.member_names.handles;
        for handle in handles.ids() {
            if let Some(slot) = tx.get(handles.at(handle)) {
                let updated = self.trace(tx, tracer, slot);
                if updated != slot {
                    tx.set(handles.at(handle), Some(updated));
                }
            }
        }
    }

    pub fn clear_weak_references(&self, tx: &mut Tx, tracer: Tracer) {
        let names = &self.classes.member_names;
        for list in names.lists.ids().map(|class| names.lists.at(class)) {
            for object in tx.get(list).iter() {
                let slot = self.heap.find(tx, object);
                if slot.and_then(|it| self.survivor(tx, tracer, it)).is_none() {
                    tx.reach(names.weak_reference_cleared);
                    tx.modify(list, |list| list.remove(object));
                }
            }
        }
    }

    /// The collector has freed `object`, which may be of any kind.
    pub fn forget_class_object(&self, tx: &mut Tx, object: ObjectId) {
        tx.set(self.classes.member_names.targets.at(object), None);
    }
}

/// The properties, which range over handles and not over any list.
impl Vm {
    pub(super) fn declare_handle_properties(self: &Arc<Self>, model: &mut ModelBuilder) {
        let no_stale_member_name = model.property(NO_STALE_MEMBER_NAME.name);
        let no_dangling_reference = model.property(NO_DANGLING_REFERENCE.name);
        let handles = self.classes.member_names.handles;
        for handle in handles.ids() {
            let vm = Arc::clone(self);
            model.invariant(no_stale_member_name, move |view| vm.check_target(view, handle));
            let vm = Arc::clone(self);
            model.invariant(no_dangling_reference, move |view| {
                (view.get(handles.at(handle))).map_or(Ok(()), |it| vm.heap.check(view, handle, it))
            });
        }
    }

    fn check_target(&self, view: &View, handle: Handle) -> Result<(), String> {
        let Some(target) = self.classes.member_names.target(view, handle) else {
            return Ok(());
        };
        let newest = self.newest(view, target.method);
        if target == newest || self.access.is_world_stopped(view) {
            return Ok(());
        }
        Err(format!(
            "{handle} still names version {} of {}, whose class is at version {}",
            target.version.0, target.method, newest.version.0
        ))
    }
}
