//! What the simulator and shuttle both promise.

use std::num::NonZeroUsize;

use vmrace_sim::engine::{
    GaveUp, Report, Sampling, StepBound, Strategy, Verdict, simulate, simulate_with_shuttle,
};
use vmrace_sim::{Model, ModelBuilder};

use crate::support::{SHUTTLE, SIMULATOR, racy_counter, runs, violation};

fn each_sampler(test: impl Fn(fn(&Model, &Sampling) -> Report, Strategy)) {
    for engine in [simulate, simulate_with_shuttle] {
        test(engine, Strategy::Random);
        test(engine, Strategy::Pct);
    }
}

#[test]
fn the_reported_seed_alone_reproduces_the_failure() {
    each_sampler(|engine, strategy| {
        let verdict = engine(&racy_counter(2), &Sampling { strategy, ..runs(200) }).verdict;
        let Verdict::Violation(counterexample) = &verdict else {
            panic!("{strategy:?} finds nothing");
        };
        let first_seed = counterexample.seed.unwrap();
        let again = engine(&racy_counter(2), &Sampling { strategy, first_seed, ..runs(1) });
        assert_eq!(again.verdict, verdict);
    });
}

#[test]
fn jobs_change_nothing() {
    each_sampler(|engine, strategy| {
        let sample = |model: &Model, jobs| {
            let jobs = NonZeroUsize::new(jobs).unwrap();
            engine(model, &Sampling { strategy, jobs, ..runs(100) })
        };
        let (failing, passing) = (racy_counter(2), racy_counter(3).checking(|_| false));
        assert_eq!(sample(&failing, 3).verdict, sample(&failing, 1).verdict);
        assert_eq!(format!("{:?}", sample(&passing, 3)), format!("{:?}", sample(&passing, 1)));
    });
}

#[test]
fn a_pass_counts_its_runs_and_steps_and_is_not_a_proof() {
    each_sampler(|engine, strategy| {
        let model = racy_counter(2).checking(|_| false);
        let report = engine(&model, &Sampling { strategy, ..runs(100) });
        assert_eq!(report.verdict, Verdict::NoViolation);
        assert_eq!((report.executions, report.steps), (Some(100), Some(600)));
        assert_eq!(Vec::from_iter(report.findings.outcomes), ["1", "2"]);
    });
}

#[test]
fn a_run_that_panics_keeps_what_it_reached() {
    let mut model = ModelBuilder::new();
    let begun = model.witness("begun");
    model.actor("faulty", async move |me| {
        me.ghost("begins", |tx| {
            tx.reach(begun);
            Ok(())
        })
        .await;
        me.fence().await;
        panic!("on purpose");
    });
    let report = simulate(&model.build(), &runs(1));
    assert!(matches!(report.verdict, Verdict::Incomplete(GaveUp::ModelFault(_))));
    assert_eq!(Vec::from_iter(report.findings.witnesses), ["begun"]);
}

#[test]
fn a_single_thread_can_be_sampled() {
    each_sampler(|engine, strategy| {
        let report = engine(&racy_counter(1), &Sampling { strategy, ..runs(3) });
        assert_eq!((report.verdict, report.steps), (Verdict::NoViolation, Some(9)));
    });
}

#[test]
fn a_thread_that_retries_does_not_keep_the_one_it_waits_for_from_running() {
    let mut model = ModelBuilder::new();
    let flag = model.cell("flag", false);
    model.actor("spinner", async move |me| {
        me.retry(async |me| flag.compare_exchange(me, true, false).await.into()).await;
    });
    model.actor("setter", async move |me| flag.store(me, true).await);
    let model = model.build();
    each_sampler(|engine, strategy| {
        let sampling = Sampling { strategy, bound: StepBound::Budget(40), ..runs(50) };
        assert_eq!(engine(&model, &sampling).verdict, Verdict::NoViolation);
    });
}

#[test]
fn shuttle_refuses_more_threads_than_it_is_given() {
    let mut model = ModelBuilder::new();
    for thread in 0..1_001 {
        model.actor(format!("thread-{thread}"), async |me| me.fence().await);
    }
    let reason = "shuttle is given at most 1000 threads, and this model has 1001".to_owned();
    assert_eq!(SHUTTLE(&model.build()).verdict, Verdict::Incomplete(GaveUp::Limit(reason)));
}

#[test]
fn every_one_of_many_invariants_on_a_cell_is_judged_when_it_is_written() {
    for culprit in [0, 1, 63, 64, 65, 199] {
        let mut model = ModelBuilder::new();
        let (cell, property) = (model.cell("cell", None), model.property("not-picked"));
        model.invariant_for_each(property, 0..200, move |view, entity| {
            (view.get(cell) != Some(entity)).then_some(()).ok_or_else(|| entity.to_string())
        });
        model.actor("picker", async move |me| cell.store(me, Some(culprit)).await);
        assert_eq!(violation(SIMULATOR, &model.build()).1.message, culprit.to_string());
    }
}
