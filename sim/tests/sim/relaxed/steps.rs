//! What coarse steps, ghosts, locks and the process-wide fence mean under relaxed memory.

use vmrace_sim::sync::Monitor;
use vmrace_sim::{Actor, Cell, MemoryModel, ModelBuilder, StepResult, Tx, say};

use crate::support::{ENGINES, outcomes};

#[derive(Clone, Copy)]
struct Shared {
    data: Cell<u8>,
    flag: Cell<u8>,
    lock: Monitor,
}

/// Whether `reader` can answer true beside `writer`. Every engine must agree.
#[track_caller]
fn can_miss(
    writer: impl AsyncFn(&mut Actor, Shared) -> bool + Send + Sync + 'static,
    reader: impl AsyncFn(&mut Actor, Shared) -> bool + Send + Sync + 'static,
) -> bool {
    let mut model = ModelBuilder::with_memory(MemoryModel::Relaxed);
    let (data, flag) = (model.cell("data", 0), model.cell("flag", 0));
    let shared = Shared { data, flag, lock: Monitor::new(&mut model, "lock") };
    let answers = ["writer", "reader"].map(|name| model.ghost_cell(name, false));
    model.actor("writer", async move |me| {
        let answer = writer(me, shared).await;
        answers[0].store(me, answer).await;
    });
    model.actor("reader", async move |me| {
        let answer = reader(me, shared).await;
        answers[1].store(me, answer).await;
    });
    model.observe(move |view| answers.iter().all(|&answer| view.get(answer)).to_string());
    let model = model.build();
    let seen = outcomes(&model);
    for sample in &ENGINES[3..] {
        assert_eq!(Vec::from_iter(sample(&model).findings.outcomes), seen);
    }
    seen.contains(&"true".to_owned())
}

async fn publish(me: &mut Actor, it: Shared) -> bool {
    it.data.store(me, 1).await;
    it.flag.store_release(me, 1).await;
    true
}

async fn publish_bare(me: &mut Actor, it: Shared) -> bool {
    it.data.store(me, 1).await;
    it.flag.store(me, 1).await;
    true
}

async fn publish_at_once(me: &mut Actor, it: Shared) -> bool {
    me.atomic("publishes", |tx| {
        tx.set(it.flag, 1);
        tx.set(it.data, 1);
        Ok(true)
    })
    .await
}

async fn consume(me: &mut Actor, it: Shared) -> bool {
    it.flag.load_acquire(me).await == 1 && it.data.load(me).await == 0
}

async fn consume_bare(me: &mut Actor, it: Shared) -> bool {
    it.flag.load(me).await == 1 && it.data.load(me).await == 0
}

fn look(tx: &mut Tx, it: Shared) -> StepResult<bool> {
    Ok(tx.get(it.flag) == 1 && tx.get(it.data) == 0)
}

#[test]
fn an_atomic_step_does_not_make_up_for_the_other_sides_barrier() {
    assert!(can_miss(publish_at_once, consume_bare));
    assert!(!can_miss(publish_at_once, consume));
    assert!(can_miss(publish_bare, async |me, it| me.atomic("looks", |tx| look(tx, it)).await));
    assert!(!can_miss(publish, async |me, it| me.atomic("looks", |tx| look(tx, it)).await));
}

#[test]
fn the_accesses_of_an_unfenced_step_are_unordered_unless_it_says_otherwise() {
    assert!(can_miss(publish, async |me, it| me.unfenced("looks", |tx| look(tx, it)).await));
    let acquiring =
        async |me: &mut Actor, it| me.unfenced("looks", |tx| look(tx, it)).acquire().await;
    assert!(!can_miss(publish, acquiring));
    let both = |tx: &mut Tx, it: Shared| {
        tx.set(it.data, 1);
        tx.set(it.flag, 1);
        Ok(true)
    };
    assert!(can_miss(async move |me, it| me.unfenced("stores", |tx| both(tx, it)).await, consume));
    assert!(!can_miss(
        async move |me, it| me.unfenced("stores", |tx| both(tx, it)).release().await,
        consume
    ));
}

#[test]
fn a_dependent_load_is_ordered_behind_its_own_pointer_only() {
    let through = |pointer: fn(Shared) -> Cell<u8>| {
        async move |me: &mut Actor, it: Shared| {
            it.flag.load(me).await == 1 && it.data.load(me).depends_on(pointer(it)).await == 0
        }
    };
    assert!(!can_miss(publish, through(|it| it.flag)));
    assert!(can_miss(publish, through(|it| it.data)));
    assert!(can_miss(publish_bare, through(|it| it.flag)));
}

#[test]
fn a_ghost_step_sees_what_a_load_might_and_the_truth_is_never_stale() {
    assert!(can_miss(publish, async |me, it| me.ghost("looks", |tx| look(tx, it)).await));
    assert!(!can_miss(publish, async |me, it| {
        it.flag.load(me).await == 1
            && me.ghost("looks", |tx| Ok(tx.truth(|view| view.get(it.data)) == 0)).await
    }));
    // Neither a ghost's read nor the words of a trace count as a load.
    assert!(can_miss(publish, async |me, it| {
        let peek = me.ghost("looks", |tx| {
            say!(tx, "sees {}", tx.get(it.flag));
            Ok(tx.get(it.data) == 1)
        });
        peek.await && it.data.load(me).await == 0
    }));
}

#[test]
fn a_lock_hands_on_all_that_was_done_under_it() {
    let locked = async |me: &mut Actor, it: Shared| {
        it.lock.enter(me).await;
        publish_bare(me, it).await;
        it.lock.exit(me).await;
        true
    };
    assert!(can_miss(locked, consume));
    assert!(!can_miss(locked, async |me, it| {
        it.lock.enter(me).await;
        let missed = consume_bare(me, it).await;
        it.lock.exit(me).await;
        missed
    }));
    assert!(!can_miss(locked, async |me, it| {
        me.atomic("looks under the lock", |tx| {
            it.lock.lock(tx)?;
            it.lock.unlock(tx);
            look(tx, it)
        })
        .await
    }));
}

#[test]
fn a_process_wide_fence_stands_in_for_the_other_sides() {
    let announce = |everywhere: bool| {
        async move |me: &mut Actor, it: Shared| {
            it.data.store(me, 1).await;
            if everywhere {
                me.fence_everywhere().await
            } else {
                me.fence().await
            }
            it.flag.load(me).await == 0
        }
    };
    let fast_path = async |me: &mut Actor, it: Shared| {
        it.flag.store(me, 1).await;
        it.data.load(me).await == 0
    };
    assert!(can_miss(announce(false), fast_path));
    assert!(!can_miss(announce(true), fast_path));
}
