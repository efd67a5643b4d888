//! Static fields, through which one object comes to have several slots. A scavenge that copies it
//! for one of them leaves the others with the address of a forwarded object.

use crate::kernel::{Assembly, Module, Running, Spec};
use crate::openj9::core::{NO_DANGLING_REFERENCE, OpenJ9, REMEMBERED_SET, Reference, StaticId};
use crate::runtime::InputError;
use crate::workload::{FrameUse, Operation};
use vmrace_sim::{Cells, Tx, say};

/// The module behind `putstatic` and `getstatic`.
pub struct Statics;

#[derive(Clone, Copy)]
enum StaticOp {
    Put(StaticId),
    Get(StaticId),
}

impl Module<OpenJ9> for Statics {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        let put = "Store the top frame's object, or null, in a static field.";
        let get = "Load a static field into the top frame, in place of the object that it had.";
        let operations = [
            Operation::new("putstatic <field>", put, |words| Ok(StaticOp::Put(words.name()?))),
            Operation::new("getstatic <field>", get, |words| Ok(StaticOp::Get(words.name()?))),
        ];
        spec.operations(operations.map(|it| it.frames(FrameUse::NeedsOne)));
        spec.sees_inside([REMEMBERED_SET]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let fields = vm.model.cells("static", |_: StaticId| None);
        vm.perform(async move |me, on, &op: &StaticOp| {
            on.step(me, "uses a static field", |tx| {
                access(tx, on, fields, op);
                Ok(())
            })
            .await;
        });
        vm.hooks.roots.add(move |tx, vm, tracer| {
            fields.ids().for_each(|field| vm.heap.trace_slot(tx, tracer, fields.at(field)));
            Ok(())
        });
        vm.invariant_for_each(NO_DANGLING_REFERENCE, fields.ids(), move |view, vm, field| {
            view.get(fields.at(field)).map_or(Ok(()), |it| vm.heap.check(view, field, it))
        });
        Ok(())
    }
}

fn access(
    tx: &mut Tx,
    on: Running<'_, OpenJ9>,
    fields: Cells<StaticId, Option<Reference>>,
    op: StaticOp,
) {
    let words = |object: Option<Reference>| object.map_or("null".to_owned(), |it| it.to_string());
    match op {
        StaticOp::Put(field) => {
            let object = tx.peek(on.frames(tx)).last().and_then(|top| top.local);
            say!(tx, "stores {} in the static field {field}", words(object));
            tx.set(fields.at(field), object);
        }
        StaticOp::Get(field) => {
            let object = tx.get(fields.at(field));
            say!(tx, "loads {} from the static field {field}", words(object));
            tx.modify(on.frames(tx), |frames| {
                if let Some(top) = frames.last_mut() {
                    top.local = object;
                }
            });
        }
    }
}
