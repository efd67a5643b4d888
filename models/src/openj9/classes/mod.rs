//! The class side of the VM: loading and unloading, method handles, redefinition, compilation
//! against both, and the stack-walk map cache. `docs/openj9-classes.md` describes it.
//!
//! The rest of the VM calls in here for the operations on classes and handles, and from the phases
//! of a collection, through the functions in `collection`. Cells that a workload has no use for
//! keep their first values, and so add no states.

mod collection;
mod compilation;
mod gc_thread;
mod heap_walk;
mod loaders;
mod map_cache;
mod member_names;
mod operations;
mod properties;
mod redefinition;
mod stack_walks;
mod unloading;
mod weak_lists;

use std::fmt::{self, Display};
use std::sync::Arc;

use vmrace_sim::{Cells, Member, ModelBuilder, Property, View, value};

use self::compilation::Compilations;
pub use self::compilation::RedefinitionLock;
use self::gc_thread::GcThread;
pub use self::gc_thread::NestedCollection;
use self::heap_walk::{Ballast, DarkMatter};
use self::loaders::Loaders;
use self::map_cache::MapCache;
pub use self::map_cache::MapCaching;
use self::member_names::MemberNames;
pub use self::operations::{ClassOp, add_operations};
pub use self::properties::PROPERTIES;
use self::properties::{NO_CALL_OF_OLD_METHOD, NO_FREED_METHOD};
pub use self::redefinition::{MemberNameFixUp, OldCode, Redefinition};
pub use self::unloading::ClassUnloading;
use self::unloading::Unloading;
pub use self::weak_lists::DeadMemberNames;
use self::weak_lists::WeakLists;
use super::heap::Pool;
use super::operations::Op;
use super::vm::Vm;
use crate::runtime::{InputError, Protocol, Revision, Revisions};
use crate::workload::{ClassId, CoreOp, MethodId, ThreadId, Workload};

pub fn protocols() -> [Protocol; 8] {
    [
        MemberNameFixUp::protocol(),
        DeadMemberNames::protocol(),
        Redefinition::protocol(),
        OldCode::protocol(),
        RedefinitionLock::protocol(),
        NestedCollection::protocol(),
        ClassUnloading::protocol(),
        MapCaching::protocol(),
    ]
}

/// The contents of a class, counted from when it was loaded.
#[value]
#[derive(Copy, PartialOrd, Ord)]
struct Version(u32);

impl Version {
    const FIRST: Self = Self(1);
}

/// A `J9Method` and its bytecodes. A redefinition makes new ones, and frees none.
#[value]
#[derive(Copy)]
pub struct MethodVersion {
    method: MethodId,
    version: Version,
}

impl Display for MethodVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "version {} of {}", self.version.0, self.method)
    }
}

/// The room that the class side needs on the heap. It is named before the heap is declared.
pub struct ClassObjects {
    member_names: Pool,
    ballast: Pool,
}

impl ClassObjects {
    pub fn new(workload: &Workload<Op>, model: &mut ModelBuilder) -> Result<Self, InputError> {
        Ok(Self {
            member_names: MemberNames::pool(workload, model)?,
            ballast: Ballast::pool(workload, model)?,
        })
    }
}

pub struct Classes {
    redefinition: Redefinition,
    fix_up: MemberNameFixUp,
    old_code: OldCode,
    versions: Cells<ClassId, Version>,
    loaders: Loaders,
    unloading: Unloading,
    member_names: MemberNames,
    lists: WeakLists,
    ballast: Ballast,
    dark_matter: DarkMatter,
    compilations: Compilations,
    /// Present if a redefinition collects, and hands that work to another thread.
    gc_thread: Option<GcThread>,
    map_cache: MapCache,
    no_freed_method: Property,
    /// Present if a script redefines, since no method is old otherwise.
    no_call_of_old_method: Option<Property>,
}

impl Classes {
    pub fn new(
        objects: ClassObjects,
        workload: &Workload<Op>,
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Result<Self, InputError> {
        let loaders = Loaders::new(workload, model)?;
        operations::refuse_misuse(workload, &loaders)?;
        let redefines = workload.uses(|op| matches!(op, Op::Core(CoreOp::Redefine(_))));
        Ok(Self {
            redefinition: revisions.get(),
            fix_up: revisions.get(),
            old_code: revisions.get(),
            versions: model.cells("version", |_| Version::FIRST),
            loaders,
            unloading: Unloading::new(revisions, model),
            member_names: MemberNames::new(objects.member_names, workload, model),
            lists: WeakLists::new(revisions, model),
            ballast: Ballast::new(objects.ballast, model),
            dark_matter: DarkMatter::new(model),
            compilations: Compilations::new(workload, revisions, model),
            gc_thread: GcThread::if_used(revisions, model),
            map_cache: MapCache::new(revisions, model),
            no_freed_method: model.property(NO_FREED_METHOD.name),
            no_call_of_old_method: redefines.then(|| model.property(NO_CALL_OF_OLD_METHOD.name)),
        })
    }

    /// Adds the ids on the class side that change places when `thread` does.
    pub fn add_ids_of(&self, thread: ThreadId, member: Member) -> Member {
        let member = self.member_names.add_ids_of(thread, member);
        self.ballast.pool.of(thread).fold(member, Member::and)
    }
}

impl Vm {
    pub fn declare_class_properties(self: &Arc<Self>, model: &mut ModelBuilder) {
        self.declare_handle_properties(model);
        self.declare_list_properties(model);
        self.declare_unloading_properties(model);
        self.declare_map_cache_properties(model);
    }

    /// Adds the VM's own threads, in the configurations that have them.
    pub fn start_class_daemons(self: &Arc<Self>, model: &mut ModelBuilder) {
        self.start_finalizer(model);
        self.start_gc_thread(model);
    }

    fn class_of(&self, method: MethodId) -> ClassId {
        self.workload.names().class_of(method)
    }

    fn newest(&self, view: &View, method: MethodId) -> MethodVersion {
        let version = view.get(self.classes.versions.at(self.class_of(method)));
        MethodVersion { method, version }
    }
}
