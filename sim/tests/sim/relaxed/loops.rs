//! Loops close under relaxed memory, and staleness neither makes nor mends a hang.

use vmrace_sim::engine::Verdict;
use vmrace_sim::{
    DEADLOCK, Flow, Member, MemoryModel, Model, ModelBuilder, Obligation, Order, Retry, ensure, id,
};

use crate::support::{CHECKER, ENGINES, UNREDUCED, violation};

id!(ThreadId);

/// Threads that take a test-and-set lock for ever. Each marks the data as its own, through a cell
/// of its own, and wipes it before it unlocks.
fn spin_lock(of_lock: Order, of_unlock: Order) -> Model {
    let mut model = ModelBuilder::with_memory(MemoryModel::Relaxed);
    let threads = ["left", "right"].map(|name| model.id::<ThreadId>(name));
    let (lock, data) = (model.cell("lock", false), model.cell("data", None));
    let wiped = model.property("wiped");
    let members = threads.map(|thread| {
        let actor = model.actor(format!("runner of {thread}"), async move |me| {
            me.forever(async |me| {
                me.retry(async |me| match lock.update(me, |_| true).ordered(of_lock).await {
                    true => Retry::Again,
                    false => Retry::Done(()),
                })
                .await;
                me.unfenced("marks the data", |tx| {
                    let old = tx.replace(data, Some(thread));
                    ensure!(tx, wiped, old.is_none(), "it is still marked");
                    Ok(())
                })
                .await;
                data.store(me, None).await;
                lock.store(me, false).ordered(of_unlock).await;
            })
            .await;
        });
        Member::of(actor).and(thread)
    });
    model.symmetric(members);
    model.build()
}

#[test]
fn an_endless_spin_lock_has_finitely_many_states_and_needs_both_orderings() {
    let model = spin_lock(Order::Acquire, Order::Release);
    let (reduced, unreduced) = (CHECKER(&model), UNREDUCED(&model));
    assert_eq!((reduced.verdict, unreduced.verdict), (Verdict::Verified, Verdict::Verified));
    assert!(reduced.remarks.is_empty() && reduced.states < unreduced.states);
    for weaker in
        [spin_lock(Order::Relaxed, Order::Release), spin_lock(Order::Acquire, Order::Relaxed)]
    {
        assert_eq!(violation(CHECKER, &weaker).1.property, "wiped");
    }
}

#[test]
fn a_reader_can_see_every_round_of_a_loop_that_it_fell_behind() {
    let mut model = ModelBuilder::with_memory(MemoryModel::Relaxed);
    let (x, done) = (model.cell("x", false), model.cell("done", false));
    let few = model.property("few-changes");
    model.actor("writer", async move |me| {
        for round in 0..10 {
            x.store(me, round % 2 == 0).await;
        }
        done.store_release(me, true).await;
    });
    model.actor("reader", async move |me| {
        done.wait_until(me, |&done| done).await;
        me.repeat(0_u8, async |me, changes| {
            x.wait_until(me, |&x| x == changes.is_multiple_of(2)).await;
            if changes < 9 { Flow::Continue(changes + 1) } else { Flow::Break(()) }
        })
        .await;
        me.ghost("has seen ten changes", |tx| tx.fail(few, format_args!("ten"))).await;
    });
    let model = model.build().checking(|property| property != DEADLOCK);
    assert_eq!(violation(CHECKER, &model).1.property, "few-changes");
}

/// One thread sets a flag, and may clear it again. Another spins until it sees the flag.
fn spin_on_flag(clears: bool, blocks: bool, has_leads_to: bool) -> Model {
    let mut model = ModelBuilder::with_memory(MemoryModel::Relaxed);
    let (flag, other) = (model.cell("flag", false), model.cell("other", false));
    let has_seen = model.ghost_cell("has seen the flag", false);
    model.actor("setter", async move |me| {
        flag.store(me, true).await;
        if clears {
            flag.store(me, false).await;
        }
    });
    model.actor("spinner", async move |me| {
        me.retry(async |me| {
            other.load(me).await;
            if blocks {
                flag.wait_until(me, |&flag| flag).await;
            }
            if blocks || flag.load(me).await { Retry::Done(()) } else { Retry::Again }
        })
        .await;
        has_seen.store(me, true).await;
    });
    if has_leads_to {
        let sees = model.property("sees-the-flag");
        let owed = move |view: &_| match vmrace_sim::View::get(view, has_seen) {
            true => Obligation::Met,
            false => Obligation::Pending,
        };
        model.leads_to(sees, "it never does", owed);
    }
    model.build()
}

#[test]
fn a_spin_sees_the_newest_store_in_the_end() {
    for has_leads_to in [false, true] {
        assert_eq!(CHECKER(&spin_on_flag(false, false, has_leads_to)).verdict, Verdict::Verified);
    }
    for sample in &ENGINES[3..] {
        assert_eq!(sample(&spin_on_flag(false, false, false)).verdict, Verdict::NoViolation);
    }
}

#[test]
fn a_stale_value_rescues_no_waiter() {
    for engine in ENGINES {
        assert_eq!(violation(engine, &spin_on_flag(true, true, false)).1.property, DEADLOCK);
    }
    assert_eq!(violation(CHECKER, &spin_on_flag(true, false, false)).1.property, DEADLOCK);
    assert_eq!(violation(CHECKER, &spin_on_flag(true, false, true)).1.property, "sees-the-flag");
}

/// A writer counts up to `most` and sets a flag. A reader then loads both, with no acquire.
fn long_count(most: u32) -> Model {
    let mut model = ModelBuilder::with_memory(MemoryModel::Relaxed);
    let (count, data, flag) =
        (model.cell("count", 0), model.cell("data", 0), model.cell("flag", 0));
    let fresh = model.property("fresh");
    model.actor("writer", async move |me| {
        me.repeat(0, async |me, next: u32| {
            count.update(me, |_| next).await;
            if next < most { Flow::Continue(next + 1) } else { Flow::Break(()) }
        })
        .await;
        data.store(me, 1).await;
        flag.store_release(me, 1).await;
    });
    model.actor("reader", async move |me| {
        flag.wait_until(me, |&flag| flag == 1).await;
        me.unfenced("uses the data", |tx| {
            ensure!(tx, fresh, tx.get(data) == 1, "it is stale");
            Ok(())
        })
        .await;
    });
    model.build()
}

#[test]
fn a_stale_load_is_found_after_more_stores_than_a_sample_keeps() {
    assert_eq!(violation(CHECKER, &long_count(100)).1.property, "fresh");
    for sample in &ENGINES[3..] {
        assert_eq!(violation(*sample, &long_count(3_000)).1.property, "fresh");
    }
}
