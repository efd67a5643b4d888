//! What scripts do with handles. One that was fetched may be null, and using it then does nothing.

use super::MemberNameIndex;
use crate::kernel::{Assembly, Op, Running};
use crate::openj9::compiler::Compiler;
use crate::openj9::core::{FieldId, Handle, MethodVersion, OpenJ9, Version};
use crate::runtime::InputError;
use crate::workload::{HandleId, HandleOp, MethodId, Operation, Workload};
use vmrace_sim::{Actor, Witness, say};

#[derive(Clone, Copy)]
pub enum FieldOp {
    Share(HandleId, FieldId),
    Fetch(FieldId, HandleId),
    Clear(FieldId),
}

pub fn on_fields() -> [Operation<FieldOp>; 3] {
    [
        Operation::new(
            "share <handle> as <field>",
            "Store a handle in a static field, for other threads.",
            |words| Ok(FieldOp::Share(words.handle()?, words.name()?)),
        ),
        Operation::new(
            "fetch <field> as <handle>",
            "Load whatever a static field holds, which may be null.",
            |words| Ok(FieldOp::Fetch(words.name()?, words.new_handle()?)),
        ),
        Operation::new("clear <field>", "Set a static field to null.", |words| {
            Ok(FieldOp::Clear(words.name()?))
        }),
    ]
}

pub fn install(vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
    let new_version = vm.model.witness("handle-invoked-new-version");
    vm.perform(async move |me, on, op: &HandleOp| match *op {
        HandleOp::Resolve { method, handle } => resolve(me, on, method, on.handle(handle)).await,
        HandleOp::Clone { original, copy } => {
            clone(me, on, on.handle(original), on.handle(copy)).await
        }
        HandleOp::Invoke(handle) => invoke(me, on, on.handle(handle), new_version).await,
        HandleOp::Drop(handle) => clear(me, on, on.handle(handle)).await,
    });
    vm.perform(async |me, on, op: &FieldOp| match *op {
        FieldOp::Share(from, to) => assign(me, on, on.handle(from), Handle::of_field(to)).await,
        FieldOp::Fetch(from, to) => assign(me, on, Handle::of_field(from), on.handle(to)).await,
        FieldOp::Clear(field) => clear(me, on, Handle::of_field(field)).await,
    });
    refuse_unshared_fields(vm.workload)
}

/// Such a name is more likely a slip than meant.
fn refuse_unshared_fields(workload: &Workload<Op>) -> Result<(), InputError> {
    for (op, place) in workload.operations() {
        if let Some(&(FieldOp::Fetch(field, _) | FieldOp::Clear(field))) = op.get()
            && !workload.uses(|op| matches!(op.get(), Some(&FieldOp::Share(_, to)) if to == field))
        {
            let name = workload.names().name(field);
            let error = InputError::new(format!("no script shares a handle as `{name}`"));
            return Err(error.help("the field would always be null").at(place.clone()));
        }
    }
    Ok(())
}

/// The `resolve` native keeps VM access from the registration through the stores.
async fn resolve(me: &mut Actor, on: Running<'_, OpenJ9>, method: MethodId, handle: Handle) {
    let (vm, class) = (on.vm, on.vm.class_of(method));
    on.allocate(me, "resolves", &vm.handles.pool, |tx, member_name| {
        say!(tx, "resolves {method} as {handle}");
        vm.use_class(tx, class)?;
        vm.get::<dyn MemberNameIndex>().add(tx, class, member_name.object);
        tx.set(vm.handles.targets.at(member_name.object), Some(vm.newest(tx, method)));
        tx.set(vm.handles.slots.at(handle), Some(member_name));
        Ok(())
    })
    .await;
}

/// `Object.clone` copies the hidden fields too.
async fn clone(me: &mut Actor, on: Running<'_, OpenJ9>, original: Handle, copy: Handle) {
    let vm = on.vm;
    on.allocate(me, "clones", &vm.handles.pool, |tx, member_name| {
        say!(tx, "clones {original} as {copy}, field by field");
        let target = vm.handles.target(tx, original);
        if let Some(MethodVersion { method, .. }) = target {
            vm.get::<dyn MemberNameIndex>().add_clone(tx, vm.class_of(method), member_name.object);
        }
        tx.set(vm.handles.targets.at(member_name.object), target);
        tx.set(vm.handles.slots.at(copy), target.and(Some(member_name)));
        Ok(())
    })
    .await;
}

async fn invoke(me: &mut Actor, on: Running<'_, OpenJ9>, handle: Handle, new_version: Witness) {
    let vm = on.vm;
    on.step(me, "finds its handle null", |tx| {
        let Some(target) = vm.handles.target(tx, handle) else {
            return Ok(());
        };
        say!(tx, "invokes {handle}: {target}");
        // An obsolete method's body was invalidated for good, so it is interpreted.
        if vm.newest(tx, target.method) != target {
            tx.emit(|_| target.runs());
            return vm.classes.run_old_version(tx, target.method);
        }
        vm.get::<dyn Compiler>().entry_point(tx, vm, target.method)?;
        if target.version != Version::FIRST {
            tx.reach(new_version);
        }
        Ok(())
    })
    .await;
}

async fn clear(me: &mut Actor, on: Running<'_, OpenJ9>, handle: Handle) {
    on.step(me, "drops a handle", |tx| {
        say!(tx, "drops {handle}");
        tx.set(on.vm.handles.slots.at(handle), None);
        Ok(())
    })
    .await;
}

/// Both then refer to the same `MemberName`.
async fn assign(me: &mut Actor, on: Running<'_, OpenJ9>, from: Handle, to: Handle) {
    let slots = on.vm.handles.slots;
    on.step(me, "passes a handle on", |tx| {
        say!(tx, "sets {to} from {from}");
        tx.set(slots.at(to), tx.get(slots.at(from)));
        Ok(())
    })
    .await;
}
