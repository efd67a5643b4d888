//! Method handles, and how a redefinition finds the `MemberName`s behind them.
//!
//! Upstream: `runtime/jcl/common/java_lang_invoke_MethodHandleNatives.cpp`, and
//! `prepareToFixMemberNames` in `runtime/util/hshelp.c`.

mod claims;
mod earlier;
mod operations;
mod revised;
mod today;

use self::earlier::HeapWalk;
use self::revised::Revised;
use self::today::WeakLists;
use crate::kernel::{Assembly, Module, Spec, Vm, slot};
use crate::openj9::compiler::Compiler;
use crate::openj9::core::{ObjectId, OpenJ9, Tracer};
use crate::protocol;
use crate::runtime::{InputError, Property};
use crate::workload::{ClassId, HandleOp};
use vmrace_sim::{StepResult, Tx};

protocol! {
    /// How a redefinition finds the `MemberName`s that it must repoint.
    pub enum MemberNameFixUp for "member_names", today WeakLists {
        /// It walks the whole heap (cf3a7053ab).
        HeapWalk = "heap-walk",
        /// It collects first, so that the walk meets no dead object (5409adb95d).
        GcThenHeapWalk = "gc-then-heap-walk",
        /// Each `J9Class` has a weak list, which `resolve` adds to (e06a34ca51).
        WeakLists = "weak-lists",
        /// Also, a clone is added to the list, and a new `J9Class` takes over the old one's.
        CompleteLists = "proposed-complete-lists",
        /// The lists hold strong global references. Upstream never had this.
        InventedStrongLists = "invented-strong-lists",
        /// No collection clears the lists' references. Upstream never had this.
        InventedUnclearedLists = "invented-uncleared-lists",
    }
}

protocol! {
    /// What becomes of the list node of a dead `MemberName`.
    pub enum DeadMemberNames for "dead_member_names", default Ignored {
        /// It vanishes with the object. This leaves pruning out, which only the leak depends on.
        Ignored = "ignored",
        /// It stays until its class is redefined or unloaded, as with the class library of Java 11.
        NoFinalizer = "no-finalizer",
        /// `MemberName.finalize`, run by a finalizer thread, has the next registration prune it.
        Finalizer = "finalizer",
    }
}

/// It ranges over handles, and not over any list.
pub const NO_STALE_MEMBER_NAME: Property = Property::new(
    "no-stale-member-name",
    "Outside pauses, every reachable handle names the newest version of its method.",
);

/// Asserted by whatever follows a `vmtarget`.
pub const NO_FREED_METHOD: Property = Property::new(
    "no-freed-method",
    "A redefinition touches no freed MemberName, and follows no vmtarget into an unloaded class.",
);

/// Only marking that is all in one pause is sure to leave no garbage floating.
pub const LISTS_KEEP_NOTHING_ALIVE: Property = Property::new(
    "lists-keep-nothing-alive",
    "A MemberName survives a one-pause global collection only for a handle or for the finalizer.",
);

/// Claimed where `dead_member_names` leaves dead nodes.
pub const DEAD_NODES_BOUNDED: Property = Property::new(
    "dead-nodes-bounded",
    "A class's list has at most twice as many dead nodes as it has ever had live ones at once.",
);

/// What the VM keeps so that it can find a class's `MemberName`s again.
#[slot("member_names")]
pub trait MemberNameIndex {
    /// `addMemberNameToClass`, in the `resolve` native.
    fn add(&self, tx: &mut Tx, class: ClassId, member_name: ObjectId);

    /// `Object.clone` has copied one.
    fn add_clone(&self, tx: &mut Tx, class: ClassId, member_name: ObjectId);

    /// Whether a redefinition must [make the heap walkable](Self::make_heap_walkable) first.
    fn needs_collection(&self) -> bool;

    /// Collects, with the world stopped.
    fn make_heap_walkable(&self, tx: &mut Tx, vm: &Vm<OpenJ9>) -> StepResult;

    /// `prepareToFixMemberNames`.
    fn find(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId) -> StepResult<Vec<ObjectId>>;

    /// `fixMemberNames`, once the class has been replaced.
    fn repoint(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, member_names: &[ObjectId]) -> StepResult;

    /// An extended redefinition has made a new `J9Class` current.
    fn class_recreated(&self, tx: &mut Tx, class: ClassId);

    /// `class` has been unloaded.
    fn class_unloaded(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId);

    /// Traces what it keeps alive.
    fn scan_roots(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, tracer: Tracer);

    /// Deals with the `MemberName`s that `tracer` has not reached.
    fn clear(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, tracer: Tracer);
}

/// The module behind the operations on handles. It provides the [`MemberNameIndex`].
pub struct MemberNames;

impl Module<OpenJ9> for MemberNames {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        spec.operations(HandleOp::operations()).operations(operations::on_fields());
        spec.protocol::<MemberNameFixUp>().protocol::<DeadMemberNames>();
        spec.property(NO_STALE_MEMBER_NAME).property(NO_FREED_METHOD);
        spec.property(LISTS_KEEP_NOTHING_ALIVE).property(DEAD_NODES_BOUNDED);
        spec.provides::<dyn MemberNameIndex>().needs::<dyn Compiler>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let revision = vm.revision();
        let (lists, dark_matter_left) = (WeakLists::new(vm), vm.model.witness("dark-matter-left"));
        let index: Box<dyn MemberNameIndex> = match revision.peek() {
            MemberNameFixUp::HeapWalk | MemberNameFixUp::GcThenHeapWalk => {
                Box::new(HeapWalk::new(lists, revision, dark_matter_left, vm))
            }
            MemberNameFixUp::WeakLists => Box::new(lists.start(vm)),
            _ => Box::new(Revised { today: lists.start(vm), revision }),
        };
        vm.provide(index);
        listen_to_collections(vm);
        claims::declare(vm, lists.to_finalize);
        operations::install(vm)
    }
}

fn listen_to_collections(vm: &mut Assembly<OpenJ9>) {
    vm.hooks.roots.add(|tx, vm, tracer| {
        for handle in vm.handles.slots.ids() {
            vm.heap.trace_slot(tx, tracer, vm.handles.slots.at(handle));
        }
        vm.get::<dyn MemberNameIndex>().scan_roots(tx, vm, tracer);
        Ok(())
    });
    vm.hooks.clearable.add(|tx, vm, cycle| {
        vm.get::<dyn MemberNameIndex>().clear(tx, vm, cycle.tracer);
        Ok(())
    });
    vm.hooks.object_freed.add(|tx, vm, object| {
        tx.set(vm.handles.targets.at(object), None);
        Ok(())
    });
    vm.hooks.class_unloaded.add(|tx, vm, class| {
        vm.get::<dyn MemberNameIndex>().class_unloaded(tx, vm, class);
        Ok(())
    });
}
