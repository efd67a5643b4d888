//! Ghosts order nothing, and neither do unfenced steps.

use vmrace_sim::engine::Verdict;
use vmrace_sim::sync::Monitor;
use vmrace_sim::{IdSet, MemoryModel, Model, ModelBuilder, ensure};

use crate::support::{CHECKER, fault, outcomes};

#[derive(Clone, Copy, Debug)]
enum Counting {
    GhostStep,
    Update,
    Exchange,
}

/// The unlock lacks its release, which counting in a ghost must not make up for.
fn lock_without_release(counting: Counting, memory: MemoryModel) -> Model {
    let mut model = ModelBuilder::with_memory(memory);
    let (lock, data) = (model.cell("lock", false), model.cell("data", 0_u8));
    let done = model.ghost_cell("done", 0_u8);
    let fresh = model.property("sees-last-write");
    for name in ["a", "b"] {
        model.actor(name, async move |me| {
            me.retry(async |me| lock.compare_exchange(me, false, true).await.into()).await;
            let seen = data.load(me).await;
            me.ghost("checks", |tx| {
                ensure!(tx, fresh, seen == tx.get(done), "stale");
                Ok(())
            })
            .await;
            data.store(me, seen + 1).await;
            match counting {
                Counting::GhostStep => {
                    _ = me.ghost("counts", |tx| Ok(tx.replace(done, seen + 1))).await
                }
                Counting::Update => _ = done.update(me, |done| done + 1).await,
                Counting::Exchange => _ = done.compare_exchange(me, seen, seen + 1).await,
            }
            lock.store(me, false).await;
        });
    }
    model.build()
}

#[test]
fn no_step_on_a_ghost_cell_is_a_fence() {
    for counting in [Counting::GhostStep, Counting::Update, Counting::Exchange] {
        let verdict = |memory| CHECKER(&lock_without_release(counting, memory)).verdict;
        assert_eq!(verdict(MemoryModel::Tso), Verdict::Verified, "{counting:?}");
        let broken = verdict(MemoryModel::Pso);
        assert_eq!(broken.broken_property(), Some("sees-last-write"), "{counting:?}");
    }
}

#[test]
fn an_unfenced_step_sees_its_own_stores_before_others_do() {
    let seen = |memory| {
        let mut model = ModelBuilder::with_memory(memory);
        let sets = ["left", "right"].map(|name| model.cell(name, IdSet::new()));
        let missed = model.ghost_cell("missed", 0_u8);
        for (name, mine, other) in [("a", sets[0], sets[1]), ("b", sets[1], sets[0])] {
            model.actor(name, async move |me| {
                me.unfenced("announces itself and looks", |tx| {
                    tx.insert(mine, tx.actor());
                    assert_eq!(tx.peek(mine).len(), 1);
                    let misses = u8::from(tx.peek(other).is_empty());
                    tx.modify(missed, |missed| *missed += misses);
                    Ok(())
                })
                .await;
            });
        }
        model.observe(move |view| view.get(missed).to_string());
        outcomes(&model.build())
    };
    assert_eq!(seen(MemoryModel::Sc), ["1"]);
    assert_eq!(seen(MemoryModel::Tso), ["1", "2"]);
}

#[test]
fn a_lock_inside_an_unfenced_step_is_a_fault() {
    let mut model = ModelBuilder::with_memory(MemoryModel::Tso);
    let lock = Monitor::new(&mut model, "lock");
    model.actor("a", async move |me| me.unfenced("locks", |tx| lock.lock(tx)).await);
    assert!(fault(CHECKER, &model.build()).contains("an unfenced step works the lock"));
}
