//! A thread that can never get on is a deadlock, whoever else keeps stepping.

use vmrace_sim::engine::{GaveUp, Sampling, StepBound, Verdict, simulate, simulate_with_shuttle};
use vmrace_sim::sync::{Monitor, WakeUp};
use vmrace_sim::{Actor, Cell, DEADLOCK, Model, ModelBuilder, Obligation, id};

use crate::support::{CHECKER, Engine, LOOM, UNREDUCED, runs, violation};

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
