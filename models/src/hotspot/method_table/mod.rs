//! Method handles and the ResolvedMethodTable (`prims/resolvedMethodTable.cpp`).
//!
//! A handle holds no `Method*` of its own. It refers to a `ResolvedMethodName`, which all handles
//! of that method share and which the table refers to weakly, so a redefinition finds them all.

mod faults;
mod table;
mod today;

pub use table::{ResolvedName, Table};

use crate::hotspot::calls::Calls;
use crate::hotspot::core::{Method, VmSteps};
use crate::hotspot::{Assembly, HotSpot, Mutator, Running, Spec, Vm};
use crate::kernel::{Module, slot};
use crate::protocol;
use crate::runtime::{InputError, Property};
use crate::workload::{HandleId, HandleOp, MethodId, ThreadId};
use vmrace_sim::{Actor, Tx, View, say};

protocol! {
    /// How the ResolvedMethodTable keeps method handles on current methods.
    pub enum ResolvedMethods for "resolved_methods", today Adjusted {
        /// Redefinition adjusts the table, and a new entry is checked after its allocation.
        Adjusted = "adjusted",
        /// Redefinition leaves the table alone.
        NoAdjustment = "invented-no-adjustment",
        /// A new entry gets the method that was looked up before its allocation.
        NoRecheck = "invented-no-recheck",
    }
}

/// Handles follow redefinitions.
pub const NO_STALE_MEMBER_NAME: Property = Property::new(
    "no-stale-member-name",
    "Every reachable method handle leads to the current version of its method.",
);

/// How handles are made, called through and kept current. The cells are in the [`Table`].
#[slot("resolved_methods")]
pub trait MethodTable {
    /// `find_resolved_method`. On a miss it allocates, and so may stop at a safepoint.
    async fn resolve(&self, me: &mut Actor, on: Running<'_>, method: MethodId, handle: HandleId);

    /// What a new entry points at, given what was looked up before its allocation.
    fn recheck(&self, tx: &mut Tx, vm: &Vm, looked_up: Method) -> Method;

    /// Calls through a handle, and returns.
    async fn invoke(&self, me: &mut Actor, on: Running<'_>, handle: HandleId);

    /// `adjust_method_entries`, for the method that `new` has replaced.
    fn adjust(&self, tx: &mut Tx, vm: &Vm, new: Method);

    /// Removes the entries that no handle refers to, when a marking has ended.
    fn clear_dead_entries(&self, tx: &mut Tx, vm: &Vm);
}

/// The module behind `resolve`, `clone`, `invoke` and `drop`.
pub struct MethodTableModule;

impl Module<HotSpot> for MethodTableModule {
    fn describe(&self, spec: &mut Spec) {
        spec.protocol::<ResolvedMethods>().property(NO_STALE_MEMBER_NAME);
        spec.operations(HandleOp::operations()).sees_inside([]);
        spec.provides::<dyn MethodTable>().provides::<Table>().needs::<dyn Calls>();
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        let table = Table::new(vm.model);
        let today = today::Today::new(table, vm.model);
        vm.provide(Box::new(table));
        vm.provide::<dyn MethodTable>(Box::new(today));
        vm.perform(async move |me, on, &op: &HandleOp| perform(me, on, table, op).await);
        listen(vm, table);
        let threads = vm.model.ids::<ThreadId>();
        vm.invariant_for_each(NO_STALE_MEMBER_NAME, threads, move |view, vm, thread| {
            check_handles(view, vm, table, thread)
        });
        let revise: fn(Box<dyn MethodTable>) -> Box<dyn MethodTable> = match vm.revision().peek() {
            ResolvedMethods::Adjusted => return Ok(()),
            ResolvedMethods::NoAdjustment => |today| Box::new(faults::NoAdjustment(today)),
            ResolvedMethods::NoRecheck => |today| Box::new(faults::NoRecheck(today)),
        };
        vm.replace(|_, today| revise(today));
        Ok(())
    }
}

async fn perform(me: &mut Actor, on: Running<'_>, table: Table, op: HandleOp) {
    let protocol = on.vm.get::<dyn MethodTable>();
    match op {
        HandleOp::Resolve { method, handle } => protocol.resolve(me, on, method, handle).await,
        HandleOp::Invoke(handle) => protocol.invoke(me, on, handle).await,
        HandleOp::Clone { original, copy } => {
            on.in_vm(me, "clones a handle", |tx| {
                table.bind(tx, on.thread, copy, table.held(tx, on.thread, original));
                Ok(())
            })
            .await;
        }
        HandleOp::Drop(handle) => {
            on.in_vm(me, "drops a handle", |tx| {
                say!(tx, "drops {handle}{}", Mutator::from(on).suffix());
                tx.modify(table.handles.at(on.thread), |handles| handles.remove(&handle));
                Ok(())
            })
            .await;
        }
    }
}

fn listen(vm: &mut Assembly, table: Table) {
    let property = vm.property(NO_STALE_MEMBER_NAME);
    let risk = vm.model.risk(property, "redefines or collects while a handle is resolved");
    vm.hooks.method_replaced.add(move |tx, vm, new| {
        if !tx.peek(table.buckets.at(new.id)).is_empty() {
            tx.uses(risk);
        }
        vm.get::<dyn MethodTable>().adjust(tx, vm, new);
        Ok(())
    });
    vm.hooks.weak_roots.add(move |tx, vm, ()| {
        if table.buckets.ids().any(|method| !tx.peek(table.buckets.at(method)).is_empty()) {
            tx.uses(risk);
            vm.get::<dyn MethodTable>().clear_dead_entries(tx, vm);
        }
        Ok(())
    });
    vm.hooks.metadata_in_use.contribute(move |tx, vm, (), marked| {
        let held = vm.stacks.java_threads.iter().filter_map(|&it| tx.get(table.resolving.at(it)));
        marked.extend(held.map(|method| vm.classes.holder(method)));
        Ok(())
    });
}

fn check_handles(view: &View, vm: &Vm, table: Table, thread: ThreadId) -> Result<(), String> {
    for (handle, &name) in view.peek(table.handles.at(thread)) {
        let Some(target) = table.target(view, name) else {
            return Err(format!("handle {handle} of {thread} is not in the ResolvedMethodTable"));
        };
        if vm.classes.is_old(view, target) {
            return Err(format!("handle {handle} of {thread} leads to {target}, which is old"));
        }
    }
    Ok(())
}
