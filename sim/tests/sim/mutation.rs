//! Switching one protection off at a time.

use vmrace_sim::ProtectionKind::{self, Acquire, Fence, FullOrdering, Lock, Release, Store, Wait};
use vmrace_sim::engine::{Sampling, Verdict, simulate};
use vmrace_sim::sync::Monitor;
use vmrace_sim::{MemoryModel, Model, ModelBuilder, Order, ensure};

use crate::support::{EXHAUSTIVE, runs};

/// Each protection that a sample passes, in source order, with what breaks without it.
fn mutants(model: &Model) -> Vec<(ProtectionKind, Option<String>)> {
    let report = simulate(model, &Sampling { coverage: true, ..runs(20) });
    assert_eq!(report.verdict, Verdict::NoViolation);
    let mutant = |protection| {
        let [first, rest @ ..] =
            EXHAUSTIVE.map(|engine| match engine(&model.without(protection)).verdict {
                Verdict::Verified => None,
                Verdict::Violation(counterexample) => Some(counterexample.property),
                verdict => panic!("{verdict:?}"),
            });
        assert!(rest.iter().all(|other| *other == first), "{protection:?}");
        (protection.kind, first)
    };
    report.findings.protections.into_iter().map(mutant).collect()
}

fn breaks(property: &str) -> Option<String> {
    Some(property.to_owned())
}

fn message_passing(memory: MemoryModel) -> Model {
    let mut model = ModelBuilder::with_memory(memory);
    let (data, ready) = (model.cell("data", 0), model.cell("ready", false));
    let fresh = model.property("fresh");
    model.actor("writer", async move |me| {
        data.store(me, 1).await;
        me.store_fence().await;
        ready.store(me, true).await;
    });
    model.actor("reader", async move |me| {
        ready.wait_until(me, |&ready| ready).await;
        me.ghost("uses the data", |tx| {
            ensure!(tx, fresh, tx.get(data) == 1, "it is stale");
            Ok(())
        })
        .await;
    });
    model.build()
}

#[test]
fn a_store_fence_is_needed_under_pso_alone() {
    let expected = |without_fence| {
        [
            (Store, breaks("fresh")),
            (Fence, without_fence),
            (Store, breaks("deadlock")),
            (Wait, breaks("fresh")),
        ]
    };
    assert_eq!(mutants(&message_passing(MemoryModel::Tso)), expected(None));
    assert_eq!(mutants(&message_passing(MemoryModel::Pso)), expected(breaks("fresh")));
}

#[test]
fn a_lock_goes_with_its_unlock_and_a_ghost_is_never_mutated() {
    let mut model = ModelBuilder::new();
    let (lock, inside) = (Monitor::new(&mut model, "lock"), model.ghost_cell("inside", 0));
    for name in ["a", "b"] {
        model.actor(name, async move |me| {
            lock.enter(me).await;
            inside.update(me, |inside| inside + 1).await;
            inside.update(me, |inside| inside - 1).await;
            lock.exit(me).await;
        });
    }
    let alone = model.property("alone");
    model
        .invariant(alone, move |view| (view.get(inside) < 2).then_some(()).ok_or_else(String::new));
    assert_eq!(mutants(&model.build()), [(Lock, breaks("alone"))]);
}

#[test]
fn an_ordering_is_weakened_one_grade_at_a_time() {
    let barriers = |memory, order| {
        let mut model = ModelBuilder::with_memory(memory);
        let (data, ready) = (model.cell("data", 0), model.cell("ready", false));
        let fresh = model.property("fresh");
        model.actor("writer", async move |me| {
            data.store(me, 1).await;
            ready.update(me, |_| true).ordered(order).await;
        });
        model.actor("reader", async move |me| {
            let is_ready = ready.load_acquire(me).await;
            me.unfenced("uses the data", |tx| {
                ensure!(tx, fresh, !is_ready || tx.get(data) == 1, "it is stale");
                Ok(())
            })
            .await;
        });
        Vec::from_iter(mutants(&model.build()).into_iter().filter(|(kind, _)| kind.is_barrier()))
    };
    let (needed, both) = (breaks("fresh"), Order::AcquireRelease);
    let of_reader = (Acquire, needed.clone());
    assert_eq!(
        barriers(MemoryModel::Relaxed, Order::Full),
        [(FullOrdering, None), of_reader.clone()]
    );
    assert_eq!(
        barriers(MemoryModel::Relaxed, both),
        [(Acquire, None), (Release, needed), of_reader]
    );
    assert_eq!(
        barriers(MemoryModel::Tso, both),
        [(Acquire, None), (Release, None), (Acquire, None)]
    );
    assert_eq!(barriers(MemoryModel::Sc, both), []);
}
