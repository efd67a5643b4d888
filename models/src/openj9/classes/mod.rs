//! The class side of the VM: class versions, method handles, and redefinition.
//!
//! The rest of the VM calls in here for the operations on handles and classes, and from three
//! phases of a collection: `scan_class_roots`, `clear_weak_references` and `forget_class_object`.

mod member_names;
mod redefinition;

use std::sync::Arc;

use vmrace_sim::{Cells, Member, ModelBuilder, View, value};

use self::member_names::MemberNames;
pub use self::redefinition::{MemberNameFixUp, Redefinition};
use super::heap::Pool;
use super::operations::Op;
use super::vm::Vm;
use crate::runtime::{InputError, Property, Protocol, Revision, Revisions};
use crate::workload::{ClassId, CoreOp, ThreadId, Workload};

const NO_STALE_MEMBER_NAME: Property = Property::new(
    "no-stale-member-name",
    "Outside pauses, every reachable handle names the newest version of its method.",
);

pub const PROPERTIES: &[Property] = &[NO_STALE_MEMBER_NAME];

pub fn protocols() -> [Protocol; 2] {
    [MemberNameFixUp::protocol(), Redefinition::protocol()]
}

/// The contents of a class, counted from 1.
#[value]
#[derive(Copy)]
struct Version(u32);

/// The room that the class side needs on the heap. It is named before the heap is declared.
pub struct ClassObjects {
    member_names: Pool,
}

impl ClassObjects {
    pub fn new(workload: &Workload<Op>, model: &mut ModelBuilder) -> Result<Self, InputError> {
        let allocates =
            |op: &Op| matches!(op, Op::Core(CoreOp::Resolve { .. } | CoreOp::Clone { .. }));
        let member_names = Pool::new(workload, "MemberName", model, |script| {
            Pool::size(script.most_runs(allocates), script.handles().len())
        })?;
        Ok(Self { member_names })
    }
}

pub struct Classes {
    redefinition: Redefinition,
    fix_up: MemberNameFixUp,
    versions: Cells<ClassId, Version>,
    member_names: MemberNames,
}

impl Classes {
    pub fn new(
        objects: ClassObjects,
        workload: &Workload<Op>,
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Self {
        Self {
            redefinition: revisions.get(),
            fix_up: revisions.get(),
            versions: model.cells("version", |_| Version(1)),
            member_names: MemberNames::new(objects.member_names, workload, model),
        }
    }

    /// Adds the ids on the class side that change places when `thread` does.
    pub fn add_ids_of(&self, thread: ThreadId, member: Member) -> Member {
        self.member_names.add_ids_of(thread, member)
    }

    fn version(&self, view: &View, class: ClassId) -> Version {
        view.get(self.versions.at(class))
    }
}

impl Vm {
    pub fn declare_class_properties(self: &Arc<Self>, model: &mut ModelBuilder) {
        self.declare_handle_properties(model);
    }
}
