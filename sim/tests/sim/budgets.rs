//! Running out of anything is never a pass.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use vmrace_sim::engine::{
    Budget, GaveUp, LoomSearch, Sampling, Search, StepBound, Verdict, check, check_with_loom,
    simulate, simulate_with_shuttle,
};
use vmrace_sim::{Model, ModelBuilder, ensure};

use crate::support::{ENGINES, EXHAUSTIVE, endless_counters, fault, panicking, racy_counter, runs};

fn checker(model: &Model, budget: &Budget) -> Verdict {
    check(model, &Search { budget: budget.clone(), ..Search::default() }).verdict
}

fn loom(model: &Model, budget: &Budget) -> Verdict {
    check_with_loom(model, &LoomSearch { budget: budget.clone(), ..LoomSearch::default() }).verdict
}

#[track_caller]
fn assert_every_engine_gives_up(budget: Budget, reason: GaveUp) {
    let model = racy_counter(3).checking(|_| false);
    let sampling = Sampling { budget: budget.clone(), ..runs(10) };
    let verdicts = [
        checker(&model, &budget),
        loom(&model, &budget),
        simulate(&model, &sampling).verdict,
        simulate_with_shuttle(&model, &sampling).verdict,
    ];
    assert_eq!(verdicts.to_vec(), vec![Verdict::Incomplete(reason); 4]);
}

#[test]
fn no_time_is_incomplete() {
    let budget = Budget { time: Some(Duration::ZERO), ..Budget::default() };
    assert_every_engine_gives_up(budget, GaveUp::Time);
}

#[test]
fn an_interrupt_is_incomplete() {
    let budget = Budget::default();
    budget.interrupt.store(true, Relaxed);
    assert_every_engine_gives_up(budget, GaveUp::Interrupted);
}

#[test]
fn too_few_states_are_incomplete() {
    let budget = Budget { states: Some(100), ..Budget::default() };
    for engine in [checker, loom] {
        assert_eq!(engine(&endless_counters(), &budget), Verdict::Incomplete(GaveUp::States));
    }
}

#[test]
fn too_little_memory_is_incomplete() {
    let budget = Budget { memory: Some(1 << 20), ..Budget::default() };
    assert_eq!(checker(&endless_counters(), &budget), Verdict::Incomplete(GaveUp::Memory));
}

#[test]
fn a_step_bound_is_a_pass_only_if_it_was_asked_for() {
    for engine in [simulate, simulate_with_shuttle] {
        let sample = |bound| engine(&endless_counters(), &Sampling { bound, ..runs(4) });
        assert_eq!(sample(StepBound::Budget(50)).verdict, Verdict::Incomplete(GaveUp::Steps(50)));
        let asked = sample(StepBound::Asked(50));
        assert_eq!(asked.verdict, Verdict::NoViolation);
        // Each run goes on until both threads have had another round.
        assert!(asked.steps.is_some_and(|steps| (208..240).contains(&steps)), "{asked:?}");
    }
}

#[test]
fn a_run_that_ends_on_its_last_allowed_step_passes() {
    let sampling = Sampling { bound: StepBound::Budget(6), ..runs(10) };
    for engine in [simulate, simulate_with_shuttle] {
        let report = engine(&racy_counter(2).checking(|_| false), &sampling);
        assert_eq!(report.verdict, Verdict::NoViolation);
    }
}

/// One way of a choice runs out of room. The other breaks a property two steps later.
fn cramped() -> Model {
    let mut model = ModelBuilder::new();
    let (flag, calm) = (model.cell("flag", false), model.property("calm"));
    model.actor("allocator", async move |me| {
        me.atomic("allocates", |tx| if tx.maybe() { Ok(()) } else { tx.exceed("no room") }).await;
        flag.store(me, true).await;
    });
    model.actor("watcher", async move |me| {
        me.ghost("looks", |tx| {
            ensure!(tx, calm, !tx.get(flag), "the flag is up");
            Ok(())
        })
        .await;
    });
    model.build()
}

#[test]
fn a_limit_of_the_model_is_incomplete() {
    for engine in ENGINES {
        let verdict = engine(&cramped().checking(|_| false)).verdict;
        assert_eq!(verdict, Verdict::Incomplete(GaveUp::Limit("no room".to_owned())));
    }
}

#[test]
fn a_search_goes_on_past_a_limit_of_the_model_to_a_violation() {
    for engine in EXHAUSTIVE {
        assert_eq!(engine(&cramped()).verdict.broken_property(), Some("calm"));
    }
}

#[test]
fn a_panic_in_the_model_is_a_fault_that_names_its_file() {
    for engine in ENGINES {
        let fault = fault(engine, &panicking());
        assert!(fault.contains("support.rs:") && fault.ends_with("too late"), "{fault}");
    }
}

#[test]
fn a_model_without_actors_passes_with_one_outcome() {
    for engine in ENGINES {
        let report = engine(&racy_counter(0));
        assert!(matches!(report.verdict, Verdict::Verified | Verdict::NoViolation));
        assert_eq!(Vec::from_iter(report.findings.outcomes), ["0"]);
    }
}

#[test]
fn large_values_count_against_the_memory_budget() {
    let mut model = ModelBuilder::new();
    let log = model.cell("log", vec![0_u8; 10_000]);
    for place in 0..3 {
        model.actor(format!("counter-{place}"), async move |me| {
            let count = |log: &mut Vec<u8>| log[place] = log[place].wrapping_add(1);
            me.forever(async |me| {
                me.atomic("counts", |tx| {
                    tx.modify(log, count);
                    Ok(())
                })
                .await
            })
            .await;
        });
    }
    // Each state has a value of its own, so 400 of them would take twice the budget.
    let budget = Budget { memory: Some(2_000_000), states: Some(400), ..Budget::default() };
    assert_eq!(checker(&model.build(), &budget), Verdict::Incomplete(GaveUp::Memory));
}

#[test]
fn one_step_with_endless_choices_keeps_to_the_budget() {
    let mut model = ModelBuilder::new();
    model.actor("picker", async |me| {
        me.atomic("picks a subset", |tx| Ok((0..60).filter(|_| tx.maybe()).count())).await;
    });
    let model = model.build();
    let memory = Budget { memory: Some(1_000_000), ..Budget::default() };
    assert_eq!(checker(&model, &memory), Verdict::Incomplete(GaveUp::Memory));
    let time = Budget { time: Some(Duration::from_millis(20)), ..Budget::default() };
    assert_eq!(checker(&model, &time), Verdict::Incomplete(GaveUp::Time));
    assert!(matches!(loom(&model, &Budget::default()), Verdict::Incomplete(GaveUp::Limit(_))));
}

#[test]
fn a_violation_that_the_scout_has_met_outlasts_the_budget() {
    let mut model = ModelBuilder::new();
    let (count, small) = (model.cell("count", 0_u8), model.property("small"));
    for name in ["a", "b", "c"] {
        model.actor(name, async move |me| {
            me.forever(async |me| _ = count.update(me, |count| count.wrapping_add(1)).await).await;
        });
    }
    model.invariant(small, move |view| {
        (view.get(count) < 100).then_some(()).ok_or_else(String::new)
    });
    let verdict = checker(&model.build(), &Budget { states: Some(10), ..Budget::default() });
    assert_eq!(verdict.broken_property(), Some("small"));
}
