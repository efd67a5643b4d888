//! What is particular to the loom engine.

use vmrace_sim::engine::{GaveUp, LoomSearch, Report, Verdict, check_with_loom};
use vmrace_sim::{Model, ModelBuilder};

use crate::support::{LOOM, endless_counters, outcomes, racy_counter, violation};

/// Each thread appends its letter to a log, so each interleaving has an outcome of its own.
fn logging(threads: &str, steps: usize) -> Model {
    let mut model = ModelBuilder::new();
    let log = model.cell("log", String::new());
    for letter in threads.chars() {
        model.actor(letter, async move |me| {
            for _ in 0..steps {
                log.update(me, |log| format!("{log}{letter}")).await;
            }
        });
    }
    model.observe(move |view| view.get(log));
    model.build()
}

fn bounded(model: &Model, bound: usize) -> Report {
    check_with_loom(model, &LoomSearch { preemption_bound: Some(bound), ..LoomSearch::default() })
}

#[test]
fn every_interleaving_of_conflicting_steps_is_run_once() {
    for (threads, steps, interleavings) in [("ab", 4, 70), ("abc", 2, 90), ("abcd", 1, 24)] {
        let report = LOOM(&logging(threads, steps));
        assert_eq!(report.verdict, Verdict::Verified);
        assert_eq!(report.findings.outcomes.len(), interleavings);
        assert_eq!(report.executions, Some(interleavings as u64));
    }
}

#[test]
fn steps_that_only_read_are_not_run_in_every_order() {
    let mut model = ModelBuilder::new();
    let constant = model.cell("constant", 0);
    for name in ["a", "b"] {
        model.actor(name, async move |me| {
            for _ in 0..20 {
                constant.load(me).await;
            }
        });
    }
    let report = LOOM(&model.build());
    assert_eq!((report.verdict, report.executions), (Verdict::Verified, Some(21)));
}

#[test]
fn an_invariant_over_cells_that_no_two_threads_share_is_judged_in_every_state() {
    let mut model = ModelBuilder::new();
    let flags = ["a", "b"].map(|name| model.cell(name, false));
    for (name, flag) in ["a", "b"].into_iter().zip(flags) {
        model.actor(name, async move |me| {
            flag.store(me, true).await;
            flag.store(me, false).await;
        });
    }
    let never_both = model.property("never-both");
    model.invariant(never_both, move |view| match flags.map(|flag| view.get(flag)) {
        [true, true] => Err("both are set".to_owned()),
        _ => Ok(()),
    });
    assert_eq!(violation(LOOM, &model.build()).1.property, "never-both");
}

#[test]
fn every_option_is_tried_even_after_many_choices() {
    let mut model = ModelBuilder::new();
    let last = model.cell("last", 0);
    model.actor("chooser", async move |me| {
        while me.choose("goes on", &[true, false]).await {
            if last.update(me, |last| last + 1).await == 29 {
                let option = me.choose("picks", &Vec::from_iter(31..50)).await;
                return last.store(me, option).await;
            }
        }
    });
    model.observe(move |view| format!("{:02}", view.get(last)));
    let expected = (0..50).filter(|&last| last != 30).map(|last| format!("{last:02}"));
    assert_eq!(outcomes(&model.build()), Vec::from_iter(expected));
}

#[test]
fn a_preemption_bound_admits_exactly_the_schedules_within_it_and_verifies_nothing() {
    let within = |bound| {
        let report = bounded(&logging("ab", 2), bound);
        assert_eq!(report.verdict, Verdict::NoViolation);
        Vec::from_iter(report.findings.outcomes)
    };
    assert_eq!(within(0), ["aabb", "bbaa"]);
    assert_eq!(within(1), ["aabb", "abba", "baab", "bbaa"]);
    assert_eq!(within(usize::MAX).len(), 6);
}

#[test]
fn a_lost_update_needs_one_preemption() {
    assert_eq!(bounded(&racy_counter(2), 0).verdict, Verdict::NoViolation);
    assert_eq!(bounded(&racy_counter(2), 1).verdict.broken_property(), Some("no-lost-update"));
}

#[test]
fn what_is_past_its_limits_is_refused_with_the_reason() {
    let refusal = |reason: &str| Verdict::Incomplete(GaveUp::Limit(reason.to_owned()));
    assert_eq!(
        LOOM(&logging("abcde", 1)).verdict,
        refusal(
            "loom schedules at most 4 threads, and this model has 5, counting service threads \
             and store buffers"
        )
    );
    assert_eq!(
        LOOM(&endless_counters()).verdict,
        refusal("loom needs every execution to end, and one was still going after 2000 steps")
    );
}
