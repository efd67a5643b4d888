//! Models and questions that several tests share.

use std::collections::BTreeSet;

use vmrace_sim::engine::{
    Ending, GaveUp, LoomSearch, Report, Sampling, Search, Trace, Verdict, Violation, check,
    check_with_loom, replay, simulate, simulate_with_shuttle,
};
use vmrace_sim::{Model, ModelBuilder};

pub type Engine = fn(&Model) -> Report;

pub const CHECKER: Engine = |model| check(model, &Search::default());
pub const UNREDUCED: Engine =
    |model| check(model, &Search { reduction: false, symmetry: false, ..Search::default() });
pub const LOOM: Engine = |model| check_with_loom(model, &LoomSearch::default());
pub const SIMULATOR: Engine = |model| simulate(model, &runs(200));
pub const SHUTTLE: Engine = |model| simulate_with_shuttle(model, &runs(200));

pub const EXHAUSTIVE: [Engine; 3] = [CHECKER, UNREDUCED, LOOM];
pub const ENGINES: [Engine; 5] = [CHECKER, UNREDUCED, LOOM, SIMULATOR, SHUTTLE];

pub fn runs(runs: u64) -> Sampling {
    Sampling { runs, ..Sampling::default() }
}

/// The outcomes of a model that every exhaustive engine verifies, and agrees on.
#[track_caller]
pub fn outcomes(model: &Model) -> Vec<String> {
    let sets = BTreeSet::from(EXHAUSTIVE.map(|engine| {
        let report = engine(model);
        assert_eq!(report.verdict, Verdict::Verified);
        report.findings.outcomes
    }));
    assert_eq!(sets.len(), 1, "the engines disagree: {sets:?}");
    sets.into_iter().flatten().collect()
}

/// The story of the violation that `engine` finds.
#[track_caller]
pub fn violation(engine: Engine, model: &Model) -> (Trace, Violation) {
    let verdict = engine(model).verdict;
    let Verdict::Violation(counterexample) = verdict else {
        panic!("no violation: {verdict:?}");
    };
    let trace = replay(model, &counterexample.schedule);
    let Ending::Violation(violation) = trace.ending.clone() else {
        panic!("it does not replay: {:?}", trace.ending);
    };
    (trace, violation)
}

/// What `engine` says is wrong with the model itself.
#[track_caller]
pub fn fault(engine: Engine, model: &Model) -> String {
    match engine(model).verdict {
        Verdict::Incomplete(GaveUp::ModelFault(fault)) => fault,
        verdict => panic!("no fault: {verdict:?}"),
    }
}

/// Threads that each add one by a load and a store, so that an update can be lost.
pub fn racy_counter(threads: u8) -> Model {
    let mut model = ModelBuilder::new();
    let count = model.cell("count", 0_u8);
    let done = model.ghost_cell("done", 0_u8);
    for thread in 0..threads {
        model.actor(format!("adder-{thread}"), async move |me| {
            let seen = count.load(me).await;
            count.store(me, seen + 1).await;
            done.update(me, |done| done + 1).await;
        });
    }
    let no_lost_update = model.property("no-lost-update");
    model.invariant(no_lost_update, move |view| {
        if view.get(done) == threads && view.get(count) < threads {
            return Err("an update was lost".to_owned());
        }
        Ok(())
    });
    model.observe(move |view| view.get(count).to_string());
    model.build()
}

/// Two threads that count for ever, through billions of states.
pub fn endless_counters() -> Model {
    let mut model = ModelBuilder::new();
    let counts = ["left", "right"].map(|name| model.cell(name, 0_u16));
    let shared = model.cell("shared", false);
    for (name, count) in ["left", "right"].into_iter().zip(counts) {
        model.actor(name, async move |me| {
            me.forever(async |me| {
                me.atomic("counts", |tx| {
                    tx.modify(count, |count| *count = count.wrapping_add(1));
                    tx.modify(shared, |shared| *shared ^= true);
                    Ok(())
                })
                .await;
            })
            .await;
        });
    }
    model.build()
}

/// A thread that panics if another has been faster.
pub fn panicking() -> Model {
    let mut model = ModelBuilder::new();
    let flag = model.cell("flag", false);
    model.actor("reader", async move |me| assert!(!flag.load(me).await, "too late"));
    model.actor("writer", async move |me| flag.store(me, true).await);
    model.build()
}
