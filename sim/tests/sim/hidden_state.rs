//! State that the checker cannot see must end in a fault, never in "verified".
//!
//! The holes that the compiler closes are in `hidden_state.md`.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use vmrace_sim::engine::{Verdict, simulate};
use vmrace_sim::{Actor, Cell, Flow, Model, ModelBuilder, Property, Tx, ensure};

use crate::support::{CHECKER, UNREDUCED, fault, runs};

/// `body` runs beside a thread that sets the cell to 1. It is claimed never to hold 9.
fn never_nine(body: impl AsyncFn(&mut Actor, Cell<u8>) + Send + Sync + 'static) -> Model {
    let mut model = ModelBuilder::new();
    let cell = model.cell("cell", 0_u8);
    model.actor("hider", async move |me| body(me, cell).await);
    model.actor("other", async move |me| cell.store(me, 1).await);
    let property = model.property("never-nine");
    model.invariant(property, move |view| {
        (view.get(cell) != 9).then_some(()).ok_or_else(String::new)
    });
    model.build()
}

/// Each of these models does store 9, so finding that is as right as finding the hidden state.
#[track_caller]
fn assert_caught(model: impl Fn() -> Model) {
    for engine in [CHECKER, UNREDUCED] {
        let verdict = engine(&model()).verdict;
        assert!(is_caught(&verdict), "{verdict:?}");
    }
}

fn is_caught(verdict: &Verdict) -> bool {
    match verdict {
        Verdict::Incomplete(reason) => reason.to_string().contains("hidden state"),
        verdict => verdict.broken_property() == Some("never-nine"),
    }
}

fn answer_carried_out_of_a_call() -> Model {
    never_nine(async |me, cell| {
        let seen = AtomicU8::new(0);
        me.call(async |me| seen.store(cell.load(me).await, Relaxed)).await;
        me.fence().await;
        cell.store(me, 8 + seen.load(Relaxed)).await;
    })
}

#[test]
fn an_atomic_that_carries_an_answer_out_of_a_call_is_caught() {
    assert_caught(answer_carried_out_of_a_call);
}

#[test]
fn an_atomic_that_counts_the_rounds_of_a_loop_is_caught() {
    assert_caught(|| {
        never_nine(async |me, cell| {
            let rounds = AtomicU8::new(0);
            me.repeat((), async |me, ()| {
                me.fence().await;
                if rounds.fetch_add(1, Relaxed) < 5 { Flow::Continue(()) } else { Flow::Break(()) }
            })
            .await;
            cell.store(me, 9).await;
        })
    });
}

#[test]
fn an_atomic_that_only_one_order_of_many_sets_is_caught() {
    assert_caught(|| {
        let mut model = ModelBuilder::new();
        let (cell, property) = (model.cell("cell", 0_u8), model.property("never-nine"));
        model.actor("writer", async move |me| {
            for value in 1..=9 {
                cell.store(me, value).await;
            }
        });
        model.actor("reader", async move |me| {
            let seen = AtomicU8::new(0);
            me.call(async |me| seen.store(cell.load(me).await, Relaxed)).await;
            claim_other_than_nine(me, property, seen.load(Relaxed)).await;
        });
        model.build()
    });
}

#[test]
fn an_atomic_behind_many_coins_is_caught_by_the_checker_and_the_simulator() {
    let mut model = ModelBuilder::new();
    let property = model.property("never-nine");
    model.actor("gambler", async move |me| {
        let heads = AtomicU8::new(0);
        me.call(async |me| {
            let toss = |tx: &mut Tx| Ok((0..9).take_while(|_| tx.maybe()).count() as u8);
            heads.store(me.ghost("tosses", toss).await, Relaxed);
        })
        .await;
        claim_other_than_nine(me, property, heads.load(Relaxed)).await;
    });
    let model = model.build();
    assert_caught(|| model.clone());
    assert_eq!(simulate(&model, &runs(5_000)).verdict.broken_property(), Some("never-nine"));
}

async fn claim_other_than_nine(me: &mut Actor, property: Property, value: u8) {
    me.ghost("checks", |tx| {
        ensure!(tx, property, value != 9, "it is nine");
        Ok(())
    })
    .await;
}

#[test]
fn a_drop_guard_over_an_atomic_is_caught() {
    struct Guard<'a>(&'a AtomicU8, u8);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            self.0.store(self.1, Relaxed);
        }
    }
    assert_caught(|| {
        never_nine(async |me, cell| {
            let seen = AtomicU8::new(0);
            me.call(async |me| {
                let _guard = Guard(&seen, cell.load(me).await);
                me.fence().await;
            })
            .await;
            me.fence().await;
            cell.store(me, 8 + seen.load(Relaxed)).await;
        })
    });
}

#[test]
fn an_atomic_that_two_actors_share_is_caught() {
    assert_caught(|| {
        let mut model = ModelBuilder::new();
        let (cell, inside) = (model.cell("cell", 0_u8), Arc::new(AtomicU8::new(0)));
        let seen = Arc::clone(&inside);
        model.actor("reader", async move |me| {
            let inside = me.atomic("peeks", |_| Ok(seen.load(Relaxed))).await;
            cell.store(me, 8 + inside).await;
        });
        model.actor("writer", async move |me| {
            for value in [1, 0] {
                me.atomic("pokes", |_| {
                    inside.store(value, Relaxed);
                    Ok(())
                })
                .await;
            }
        });
        let property = model.property("never-nine");
        model.invariant(property, move |view| {
            (view.get(cell) != 9).then_some(()).ok_or_else(String::new)
        });
        model.build()
    });
}

#[test]
fn the_order_of_a_hash_set_is_caught() {
    assert_caught(|| {
        never_nine(async |me, cell| {
            me.fence().await;
            let first = HashSet::<u8>::from_iter(2..=9).into_iter().next();
            cell.store(me, first.unwrap()).await;
        })
    });
}

#[test]
fn a_loop_that_forgets_nothing_is_named_by_its_line() {
    let line = line!() + 1;
    let model = never_nine(async |me, cell| while cell.load(me).await == 0 {});
    for engine in [CHECKER, UNREDUCED] {
        let fault = fault(engine, &model);
        assert!(fault.starts_with(&format!("{}:{line}: an actor remembers", file!())), "{fault}");
    }
}

#[test]
fn a_loop_without_a_step_is_named_by_its_line() {
    let line = line!() + 1;
    let model = never_nine(async |me, _| me.forever(async |_| {}).await);
    let expected = format!("{}:{line}: this loop goes round without a step", file!());
    assert_eq!(fault(CHECKER, &model), expected);
}
