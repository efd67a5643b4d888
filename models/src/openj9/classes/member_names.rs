//! Method handles, in threads' variables and in static fields, and the `MemberName`s behind them.

use std::ops::Range;
use std::sync::Arc;

use vmrace_sim::{Actor, Cells, Id, IdSet, Member, ModelBuilder, Tx, View, Witness, id, say};

use super::properties::NO_STALE_MEMBER_NAME;
use super::{MemberNameFixUp, MethodVersion, Version};
use crate::openj9::gc::Tracer;
use crate::openj9::heap::{ObjectId, Pool, Reference};
use crate::openj9::operations::Op;
use crate::openj9::properties::NO_DANGLING_REFERENCE;
use crate::openj9::roster::Mutator;
use crate::openj9::vm::Vm;
use crate::runtime::InputError;
use crate::workload::{CoreOp, HandleId, MethodId, ThreadId, Workload};

id!(
    /// A static field through which threads share a handle.
    pub FieldId
);
id!(
    /// A place that holds a handle: a static field, or one thread's variable.
    pub Handle
);

impl Handle {
    /// The fields come first.
    pub(super) fn of_field(field: FieldId) -> Self {
        Self::new(field.index())
    }
}

pub(super) struct MemberNames {
    pool: Pool,
    /// The room of all threads together.
    objects: Vec<ObjectId>,
    handles_of: Vec<Range<usize>>,
    handles: Cells<Handle, Option<Reference>>,
    /// The `vmtarget` of each object that is a `MemberName`, until it is swept. It is a raw address,
    /// which the collector neither traces nor updates.
    pub targets: Cells<ObjectId, Option<MethodVersion>>,
    pub fixed_up: Witness,
    invoked_new_version: Witness,
}

impl MemberNames {
    pub fn pool(workload: &Workload<Op>, model: &mut ModelBuilder) -> Result<Pool, InputError> {
        let allocates =
            |op: &Op| matches!(op, Op::Core(CoreOp::Resolve { .. } | CoreOp::Clone { .. }));
        // Through a field, every handle can come to hold a `MemberName` of one thread's making.
        let fields = workload.names().count::<FieldId>();
        let all_handles = (fields > 0).then(|| {
            fields + workload.threads().map(|it| it.group.script.handles().len()).sum::<usize>()
        });
        Pool::new(workload, "MemberName", model, |script| {
            Pool::size(script.most_runs(allocates), all_handles.unwrap_or(script.handles().len()))
        })
    }

    pub fn new(pool: Pool, workload: &Workload<Op>, model: &mut ModelBuilder) -> Self {
        for field in workload.names().all::<FieldId>() {
            model.id::<Handle>(format!("the field {}", workload.names().name(field)));
        }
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
            objects: workload.threads().flat_map(|thread| pool.of(thread.id)).collect(),
            pool,
            handles_of,
            handles: model.cells("handle", |_| None),
            targets: model.cells("vmtarget", |_| None),
            fixed_up: model.witness("member-name-fixed-up"),
            invoked_new_version: model.witness("handle-invoked-new-version"),
        }
    }

    pub fn add_ids_of(&self, thread: ThreadId, member: Member) -> Member {
        let handles = self.handles_of[thread.index()].clone().map(Handle::new);
        let member = handles.fold(member, Member::and);
        self.pool.of(thread).fold(member, Member::and)
    }

    pub fn handles(&self) -> impl Iterator<Item = Handle> + use<> {
        self.handles.ids()
    }

    /// Every `MemberName` on the heap, dead or alive, with its `vmtarget`.
    pub fn all(&self, view: &View) -> Vec<(ObjectId, MethodVersion)> {
        let with_target = |&object| Some((object, view.get(self.targets.at(object))?));
        self.objects.iter().filter_map(with_target).collect()
    }

    /// The `MemberName`s that some handle refers to.
    pub fn in_use(&self, view: &View) -> IdSet<ObjectId> {
        let slots = self.handles().filter_map(|handle| view.get(self.handles.at(handle)));
        slots.map(|slot| slot.object).collect()
    }

    pub fn target(&self, view: &View, handle: Handle) -> Option<MethodVersion> {
        let member_name = view.get(self.handles.at(handle))?;
        view.get(self.targets.at(member_name.object))
    }
}

/// The operations. A handle that was fetched may be null, and using it then does nothing.
impl Vm {
    /// The `resolve` native keeps VM access from the registration through the stores.
    pub async fn resolve(&self, me: &mut Actor, mutator: Mutator, method: MethodId, to: HandleId) {
        let (names, handle) = (&self.classes.member_names, self.handle(mutator, to));
        let class = self.class_of(method);
        self.allocate(me, mutator, "resolves", &names.pool, |tx, member_name| {
            say!(tx, "resolves {method} as {handle}");
            self.use_class(tx, class)?;
            if self.classes.fix_up.keeps_lists() {
                self.classes.lists.register(tx, class, member_name.object);
            }
            tx.set(names.targets.at(member_name.object), Some(self.newest(tx, method)));
            tx.set(names.handles.at(handle), Some(member_name));
            Ok(())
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
                && let Some(MethodVersion { method, .. }) = target
            {
                self.classes.lists.register(tx, self.class_of(method), member_name.object);
            }
            tx.set(names.targets.at(member_name.object), target);
            tx.set(names.handles.at(copy), target.and(Some(member_name)));
            Ok(())
        })
        .await;
    }

    pub async fn invoke(&self, me: &mut Actor, mutator: Mutator, handle: HandleId) {
        let (names, handle) = (&self.classes.member_names, self.handle(mutator, handle));
        self.step(me, mutator, "finds its handle null", |tx| {
            let Some(target) = names.target(tx, handle) else {
                return Ok(());
            };
            say!(tx, "invokes {handle}: {target}");
            // An obsolete method's body was invalidated for good, so it is interpreted.
            if self.newest(tx, target.method) != target {
                return self.run_old_version(tx, target.method);
            }
            self.entry_point(tx, target.method)?;
            if target.version != Version::FIRST {
                tx.reach(names.invoked_new_version);
            }
            Ok(())
        })
        .await;
    }

    pub async fn drop_handle(&self, me: &mut Actor, mutator: Mutator, handle: HandleId) {
        self.clear_handle(me, mutator, self.handle(mutator, handle)).await;
    }

    pub(super) async fn clear_handle(&self, me: &mut Actor, mutator: Mutator, handle: Handle) {
        self.step(me, mutator, "drops a handle", |tx| {
            say!(tx, "drops {handle}");
            tx.set(self.classes.member_names.handles.at(handle), None);
            Ok(())
        })
        .await;
    }

    /// Both then refer to the same `MemberName`.
    pub(super) async fn assign(&self, me: &mut Actor, mutator: Mutator, from: Handle, to: Handle) {
        let handles = self.classes.member_names.handles;
        self.step(me, mutator, "passes a handle on", |tx| {
            say!(tx, "sets {to} from {from}");
            tx.set(handles.at(to), tx.get(handles.at(from)));
            Ok(())
        })
        .await;
    }

    pub(super) fn handle(&self, mutator: Mutator, handle: HandleId) -> Handle {
        let first = self.classes.member_names.handles_of[mutator.thread.index()].start;
        Handle::new(first + self.workload.group_of(mutator.thread).script.slot(handle))
    }
}

/// What a collection calls.
impl Vm {
    pub(super) fn scan_handles(&self, tx: &mut Tx, tracer: Tracer) {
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

    /// Those that a global collection has reached.
    pub(super) fn marked_member_names(&self, view: &View) -> Vec<(ObjectId, MethodVersion)> {
        let mut all = self.classes.member_names.all(view);
        all.retain(|&(object, _)| self.survives(view, Tracer::Mark, object));
        all
    }
}

/// The properties, which range over handles and not over any list.
impl Vm {
    pub(super) fn declare_handle_properties(self: &Arc<Self>, model: &mut ModelBuilder) {
        let handles = self.classes.member_names.handles;
        if handles.ids().len() == 0 {
            return;
        }
        let (vm, property) = (Arc::clone(self), model.property(NO_STALE_MEMBER_NAME.name));
        model.invariant_for_each(property, handles.ids(), move |view, handle| {
            vm.check_target(view, handle)
        });
        let (vm, property) = (Arc::clone(self), model.property(NO_DANGLING_REFERENCE.name));
        model.invariant_for_each(property, handles.ids(), move |view, handle| {
            (view.get(handles.at(handle))).map_or(Ok(()), |it| vm.heap.check(view, handle, it))
        });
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
            "{handle} still names {target}, whose class is at version {}",
            newest.version.0
        ))
    }
}
