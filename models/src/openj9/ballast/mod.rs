//! Ordinary objects that give the heap its size.

use crate::kernel::{Assembly, Module, Plan, Spec};
use crate::openj9::core::{OpenJ9, Pool};
use crate::runtime::InputError;
use crate::workload::Operation;
use vmrace_sim::{IdSet, say};

/// The most objects that one thread retains.
const RETAINED_MAX: usize = 1_000_000;

/// The module behind `retain`.
pub struct Ballast;

struct Retain(usize);

/// Carries the pool from `reserve` to `install`.
struct Room(Pool);

impl Module<OpenJ9> for Ballast {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        spec.sees_inside([]).operation(Operation::new(
            "retain <count> objects",
            "Keep that many ordinary objects alive from now on.",
            |words| Ok(Retain(words.number(1..=RETAINED_MAX)?)),
        ));
    }

    fn reserve(&self, plan: &mut Plan<OpenJ9>) -> Result<(), InputError> {
        let pool = Pool::reserve(plan, "retained object", |script| {
            script.operations().filter_map(|(op, _)| Some(op.get::<Retain>()?.0)).max().unwrap_or(0)
        })?;
        plan.provide(Box::new(Room(pool)));
        Ok(())
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let Room(pool) = *vm.take();
        let retained = vm.model.ghost_cell("retained objects", IdSet::new());
        vm.perform(async move |me, on, &Retain(count): &Retain| {
            on.step(me, "retains objects", |tx| {
                say!(tx, "allocates until it retains {count} objects");
                let mut objects = tx.get(retained);
                for object in pool.of(on.thread).take(count) {
                    if objects.insert(object) {
                        on.vm.heap.place(tx, object);
                    }
                }
                tx.set(retained, objects);
                Ok(())
            })
            .await;
        });
        vm.hooks.roots.add(move |tx, vm, tracer| {
            vm.heap.trace_objects(tx, tracer, &tx.get(retained));
            Ok(())
        });
        Ok(())
    }
}
