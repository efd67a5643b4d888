//! Method handles, in threads' variables and in static fields, and the `MemberName`s behind them.

use super::{MethodVersion, ObjectId, OpenJ9, Pool, Reference};
use crate::kernel::{Op, Plan, Running};
use crate::runtime::InputError;
use crate::workload::{HandleId, HandleOp};
use vmrace_sim::{Cells, Id, IdSet, View, id};

id!(
    /// A static field through which threads share a handle.
    pub FieldId
);
id!(
    /// A place that holds a handle: a static field, or one thread's variable.
    pub Handle
);

impl Handle {
    /// The place that `field` is. The fields come first.
    pub fn of_field(field: FieldId) -> Self {
        Self::new(field.index())
    }
}

/// Every place that holds a handle, and every `MemberName`.
pub struct Handles {
    /// Room for `MemberName`s.
    pub pool: Pool,
    first_of_thread: Vec<usize>,
    /// The `MemberName` in each place.
    pub slots: Cells<Handle, Option<Reference>>,
    /// The `vmtarget` of each object that is a `MemberName`, until it is swept. It is a raw
    /// address, which the collector neither traces nor updates.
    pub targets: Cells<ObjectId, Option<MethodVersion>>,
}

impl Handles {
    pub(super) fn reserve(plan: &mut Plan<OpenJ9>) -> Result<Pool, InputError> {
        let workload = plan.workload;
        let allocates =
            |op: &Op| matches!(op.get(), Some(HandleOp::Resolve { .. } | HandleOp::Clone { .. }));
        // Through a field, every handle can come to hold a `MemberName` of one thread's making.
        let fields = workload.names().count::<FieldId>();
        let all_handles = (fields > 0).then(|| {
            fields + workload.threads().map(|it| it.group.script.handles().len()).sum::<usize>()
        });
        Pool::reserve(plan, "MemberName", |script| {
            Pool::size(script.most_runs(allocates), all_handles.unwrap_or(script.handles().len()))
        })
    }

    pub(super) fn new(pool: Pool, plan: &mut Plan<OpenJ9>) -> Self {
        let (workload, names) = (plan.workload, plan.workload.names());
        for field in names.all::<FieldId>() {
            plan.model.id::<Handle>(format!("the field {}", names.name(field)));
        }
        let mut first_of_thread = Vec::new();
        for thread in workload.threads() {
            first_of_thread.push(plan.model.ids::<Handle>().len());
            for name in thread.group.script.handles().map(|it| names.name(it)) {
                let handle: Handle = plan.model.id(format!("{}'s handle {name}", thread.name));
                plan.own(thread.id, handle);
            }
        }
        Self {
            pool,
            first_of_thread,
            slots: plan.model.cells("handle", |_| None),
            targets: plan.model.cells("vmtarget", |_| None),
        }
    }

    /// Every `MemberName` on the heap, dead or alive, with its `vmtarget`.
    pub fn member_names(&self, view: &View) -> Vec<(ObjectId, MethodVersion)> {
        let with_target = |object| Some((object, view.get(self.targets.at(object))?));
        self.pool.all().filter_map(with_target).collect()
    }

    /// The `MemberName`s that some handle refers to.
    pub fn in_use(&self, view: &View) -> IdSet<ObjectId> {
        let slots = self.slots.ids().filter_map(|handle| view.get(self.slots.at(handle)));
        slots.map(|slot| slot.object).collect()
    }

    /// What a call through `handle` runs, unless that is null.
    pub fn target(&self, view: &View, handle: Handle) -> Option<MethodVersion> {
        let member_name = view.get(self.slots.at(handle))?;
        view.get(self.targets.at(member_name.object))
    }
}

impl Running<'_, OpenJ9> {
    /// The thread's own variable for a handle that its script names.
    pub fn handle(self, handle: HandleId) -> Handle {
        Handle::new(
            self.vm.handles.first_of_thread[self.thread.index()] + self.script().slot(handle),
        )
    }
}
