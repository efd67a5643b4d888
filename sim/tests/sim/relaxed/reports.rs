//! Bugs that were reported on ARM and POWER, each as a user would write it down.

use vmrace_sim::Order::{AcquireRelease, Full, Relaxed};
use vmrace_sim::engine::{Search, Verdict, check};
use vmrace_sim::{MemoryModel, ModelBuilder, Retry, ensure};

/// JDK-8327647: the interpreter saw a field entry as resolved, and then loaded a stale offset.
#[test]
fn a_resolved_flag_needs_a_load_fence_before_the_offset() {
    let verdict = |memory, has_load_fence| {
        let mut model = ModelBuilder::with_memory(memory);
        let (offset, resolved) = (model.cell("offset", 0), model.cell("resolved", false));
        let fresh = model.property("fresh-offset");
        model.actor("resolver", async move |me| {
            offset.store(me, 12).await;
            resolved.store_release(me, true).await;
        });
        model.actor("interpreter", async move |me| {
            if resolved.load(me).await {
                if has_load_fence {
                    me.load_fence().await;
                }
                let seen = offset.load(me).await;
                me.ghost("uses the offset", |tx| {
                    ensure!(tx, fresh, seen == 12, "the offset is stale");
                    Ok(())
                })
                .await;
            }
        });
        check(&model.build(), &Search::default()).verdict
    };
    assert_eq!(verdict(MemoryModel::Relaxed, false).broken_property(), Some("fresh-offset"));
    assert_eq!(verdict(MemoryModel::Relaxed, true), Verdict::Verified);
    assert_eq!(verdict(MemoryModel::Pso, false), Verdict::Verified);
}

/// OpenJ9 pull request 7964: a lock was taken and released by exchanges with no barrier.
#[test]
fn a_lock_of_bare_exchanges_needs_both_barriers() {
    let verdict = |memory, after_lock: bool, before_unlock: bool| {
        let mut model = ModelBuilder::with_memory(memory);
        let (lock, count) = (model.cell("lock", false), model.cell("count", 0));
        let done = model.ghost_cell("done", 0);
        let kept = model.property("no-lost-update");
        model.invariant(kept, move |view| match (view.get(done), view.get(count)) {
            (2, ..2) => Err("an update is lost".to_owned()),
            _ => Ok(()),
        });
        for name in ["left", "right"] {
            model.actor(name, async move |me| {
                me.retry(async |me| lock.compare_exchange(me, false, true).relaxed().await.into())
                    .await;
                if after_lock {
                    me.load_fence().await;
                }
                let seen = count.load(me).await;
                count.store(me, seen + 1).await;
                if before_unlock {
                    me.store_fence().await;
                }
                lock.compare_exchange(me, true, false).relaxed().await.unwrap();
                done.update(me, |done| done + 1).await;
            });
        }
        check(&model.build(), &Search::default()).verdict
    };
    for (after_lock, before_unlock) in [(false, false), (true, false), (false, true)] {
        let verdict = verdict(MemoryModel::Relaxed, after_lock, before_unlock);
        assert_eq!(verdict.broken_property(), Some("no-lost-update"));
    }
    assert_eq!(verdict(MemoryModel::Relaxed, true, true), Verdict::Verified);
    assert_eq!(verdict(MemoryModel::Tso, false, false), Verdict::Verified);
}

/// basedrop #10: a writer swapped a pointer, saw no readers, and freed what one was about to use.
#[test]
fn swapping_a_pointer_and_counting_readers_needs_full_ordering() {
    let verdict = |memory, of_swap, of_count| {
        let mut model = ModelBuilder::with_memory(memory);
        let (pointer, readers) = (model.cell("pointer", 1), model.cell("readers", 0));
        let freed = model.ghost_cell("freed", None);
        let alive = model.property("no-use-after-free");
        model.actor("reader", async move |me| {
            readers.update(me, |readers| readers + 1).await;
            let node = pointer.load_acquire(me).await;
            me.ghost("uses the node", |tx| {
                ensure!(tx, alive, tx.get(freed) != Some(node), "node {node} is freed");
                Ok(())
            })
            .await;
            readers.update(me, |readers| readers - 1).release().await;
        });
        model.actor("writer", async move |me| {
            let old = pointer.update(me, |_| 2).ordered(of_swap).await;
            me.retry(async |me| match readers.load(me).ordered(of_count).await {
                0 => Retry::Done(()),
                _ => Retry::Again,
            })
            .await;
            freed.store(me, Some(old)).await;
        });
        check(&model.build(), &Search::default()).verdict
    };
    let before = verdict(MemoryModel::Relaxed, AcquireRelease, Relaxed);
    assert_eq!(before.broken_property(), Some("no-use-after-free"));
    assert_eq!(verdict(MemoryModel::Relaxed, Full, Full), Verdict::Verified);
    assert_eq!(verdict(MemoryModel::Tso, AcquireRelease, Relaxed), Verdict::Verified);
}
