//! A thread that can never get on is a deadlock, whoever else keeps stepping.

use vmrace_sim::engine::{GaveUp, Sampling, StepBound, Verdict, simulate, simulate_with_shuttle};
use vmrace_sim::sync::{Monitor, WakeUp};
use vmrace_sim::{Actor, Cell, DEADLOCK, Model, ModelBuilder, Obligation, Retry, Tx, id};

use crate::support::{CHECKER, Engine, LOOM, UNREDUCED, fault, runs, violation};

fn short(bound: StepBound) -> Sampling {
    Sampling { bound, ..runs(50) }
}

const SAMPLERS: [Engine; 4] = [
    |model| simulate(model, &short(StepBound::Budget(3_000))),
    |model| simulate(model, &short(StepBound::Asked(40))),
    |model| simulate_with_shuttle(model, &short(StepBound::Budget(3_000))),
    |model| simulate_with_shuttle(model, &short(StepBound::Asked(40))),
];

/// The threads that each engine says hang.
#[track_caller]
fn hung(model: &Model, engines: impl IntoIterator<Item = Engine>) -> Vec<Vec<String>> {
    let found = engines.into_iter().map(|engine| violation(engine, model).1);
    found.inspect(|found| assert_eq!(found.property, DEADLOCK)).map(|found| found.hung).collect()
}

fn all_but_loom() -> impl Iterator<Item = Engine> {
    [CHECKER, UNREDUCED].into_iter().chain(SAMPLERS)
}

async fn acquire(me: &mut Actor, lock: Cell<bool>) {
    me.retry(async |me| lock.compare_exchange(me, false, true).await.into()).await;
}

#[test]
fn a_spin_lock_that_is_never_released_hangs() {
    let mut model = ModelBuilder::new();
    let lock = model.cell("lock", false);
    for name in ["a", "b"] {
        model.actor(name, async move |me| acquire(me, lock).await);
    }
    let model = model.build();
    assert!(hung(&model, all_but_loom().chain([LOOM])).iter().all(|threads| threads.len() == 1));
    let (trace, found) = violation(CHECKER, &model);
    assert_eq!((trace.steps.len(), found.loop_start), (2, Some(1)));
}

#[test]
fn a_daemon_on_a_timer_hides_no_deadlock() {
    let mut model = ModelBuilder::new();
    let [a, b, timer] = ["a", "b", "timer"].map(|name| Monitor::new(&mut model, name));
    for (name, outer, inner) in [("ab", a, b), ("ba", b, a)] {
        model.actor(name, async move |me| {
            outer.enter(me).await;
            inner.enter(me).await;
            inner.exit(me).await;
            outer.exit(me).await;
        });
    }
    model.daemon("sampler", async move |me| {
        timer.enter(me).await;
        me.forever(async |me| _ = timer.wait(me, WakeUp::AnyTime).await).await;
    });
    for threads in hung(&model.build(), all_but_loom()) {
        assert_eq!(threads, ["ab", "ba"]);
    }
}

#[test]
fn a_lock_that_can_merely_starve_is_no_hang() {
    let mut model = ModelBuilder::new();
    let lock = model.cell("lock", false);
    for name in ["a", "b"] {
        model.actor(name, async move |me| {
            me.forever(async |me| {
                acquire(me, lock).await;
                lock.store(me, false).await;
            })
            .await;
        });
    }
    let model = model.build();
    assert_eq!(CHECKER(&model).verdict, Verdict::Verified);
    assert_eq!(SAMPLERS[1](&model).verdict, Verdict::NoViolation);
}

#[test]
fn an_optional_way_is_explored_and_rescues_nobody() {
    let sleeper = |notifies: bool| {
        let mut model = ModelBuilder::new();
        let (ready, early) = (model.cell("ready", false), model.witness("woke-early"));
        model.actor("sleeper", async move |me| {
            me.atomic("wakes", |tx| {
                if !tx.get(ready) {
                    tx.optional();
                    tx.reach(early);
                }
                Ok(())
            })
            .await;
        });
        model.actor("waker", async move |me| ready.store(me, notifies).await);
        model.build()
    };
    hung(&sleeper(false), all_but_loom().chain([LOOM]));
    for engine in all_but_loom().chain([LOOM]) {
        let report = engine(&sleeper(true));
        assert!(matches!(report.verdict, Verdict::Verified | Verdict::NoViolation));
        assert!(report.findings.witnesses.contains("woke-early"));
    }
}

#[test]
fn a_task_that_its_carrier_never_runs_hangs() {
    id!(Task);
    let mut model = ModelBuilder::new();
    let tasks = ["served", "forgotten"].map(|name| model.id::<Task>(name));
    model.tasks(tasks, |_, _| false);
    model.daemon("carrier", async move |me| {
        me.forever(async |me| {
            me.atomic("runs a round", |tx| {
                tx.progress(tasks[0]);
                Ok(())
            })
            .await;
        })
        .await;
    });
    assert!(hung(&model.build(), all_but_loom()).iter().all(|threads| threads == &["forgotten"]));
}

#[test]
fn a_leads_to_property_that_fails_too_is_the_one_named() {
    let mut model = ModelBuilder::new();
    let (lock, granted) = (model.cell("lock", true), model.property("granted"));
    model.actor("spinner", async move |me| acquire(me, lock).await);
    model.leads_to(granted, "it spins", move |view| Obligation::pending_if(view.get(lock)));
    let model = model.build();
    for engine in all_but_loom().chain([LOOM]) {
        assert_eq!(engine(&model).verdict.broken_property(), Some("granted"));
    }
}

#[test]
fn a_run_that_cannot_be_judged_does_not_pass() {
    let mut model = ModelBuilder::new();
    let flag = model.cell("flag", false);
    model.actor("waiter", async move |me| flag.wait_until(me, |&set| set).await);
    // A loop that forgets nothing has no end of states.
    model.daemon("ticker", async move |me| {
        loop {
            me.fence().await;
        }
    });
    let verdict = SAMPLERS[1](&model.build()).verdict;
    assert_eq!(verdict, Verdict::Incomplete(GaveUp::Stalled(40)));
}

/// A daemon that counts up to `limit`, which the model has no room for.
fn add_clock(model: &mut ModelBuilder, limit: u32) {
    let clock = model.cell("clock", 0_u32);
    model.daemon("clock", async move |me| {
        let tick = |tx: &mut Tx| match tx.get(clock) {
            now if now < limit => Ok(tx.replace(clock, now + 1)),
            _ => tx.exceed("the clock runs out"),
        };
        me.forever(async |me| _ = me.atomic("ticks", tick).await).await;
    });
}

#[test]
fn a_limit_past_the_end_of_a_run_does_not_pass_for_a_way_on() {
    for limit in [100, 3_000] {
        let mut model = ModelBuilder::new();
        let lock = model.cell("lock", true);
        model.actor("spinner", async move |me| acquire(me, lock).await);
        add_clock(&mut model, limit);
        assert_eq!(SAMPLERS[1](&model.build()).verdict, Verdict::Incomplete(GaveUp::Stalled(40)));
    }
}

#[test]
fn a_hang_that_begins_just_before_a_run_is_cut_off_is_found() {
    let mut model = ModelBuilder::new();
    let left = model.cell("left", 39_u8);
    model.actor("worker", async move |me| {
        me.forever(async |me| {
            me.retry(async |me| match left.update(me, |left| left.saturating_sub(1)).await {
                0 => Retry::Again,
                _ => Retry::Done(()),
            })
            .await;
        })
        .await;
    });
    hung(&model.build(), [SAMPLERS[1], SAMPLERS[3]]);
}

#[test]
fn a_task_that_cannot_tell_whether_it_has_ended_is_a_fault() {
    let mut model = ModelBuilder::new();
    let lock = model.cell("lock", true);
    let spinner = model.daemon("spinner", async move |me| acquire(me, lock).await);
    model.tasks([spinner], |_, _| panic!("on purpose"));
    assert!(fault(CHECKER, &model.build()).ends_with("on purpose"));
}
