//! OpenJ9's VM access as a whole. Its verdicts on single mechanisms are in
//! `scenarios/openj9-access`.

use std::collections::BTreeSet;

use vmrace_models::openj9_access::{
    FastAcquire, GcHalts, HandOff, InspectorWait, NativeBarrier, OpenJ9Access,
};
use vmrace_models::runtime::{Revisions, Runtime};
use vmrace_models::workload::{Statement, ThreadGroup};
use vmrace_sim::engine::{Ending, Search, Trace, Verdict, check, replay};
use vmrace_sim::{MemoryModel, Model, ModelBuilder};

fn build(threads: &[ThreadGroup], revisions: &Revisions, memory: MemoryModel) -> Model {
    let mut model = ModelBuilder::with_memory(memory);
    OpenJ9Access::default().build(threads, revisions, &mut model).unwrap();
    model.build()
}

fn counterexample(threads: &[ThreadGroup], revisions: &Revisions) -> Trace {
    let model = build(threads, revisions, MemoryModel::Sc);
    match check(&model, &Search::default()).verdict {
        Verdict::Violation(found) => replay(&model, &found.schedule),
        other => panic!("expected a violation, got {other:?}"),
    }
}

/// The pairs of operations that break some property when two threads race them under `tso`.
fn failing_pairs(revisions: &Revisions) -> Vec<(&'static str, &'static str)> {
    const OPERATIONS: [&str; 10] = [
        "poll",
        "block",
        "native",
        "exclusive",
        "safepoint",
        "inspect OTHER",
        "gc",
        "dump",
        "allocate and collect",
        "allocate and back off",
    ];
    let thread = |name, operation: &str, other| {
        ThreadGroup::platform([operation.replace("OTHER", other).as_str()]).named(name)
    };
    let fails = |&(left, right): &(&str, &str)| {
        let threads = [thread("a", left, "b"), thread("b", right, "a")];
        let model = build(&threads, revisions, MemoryModel::Tso);
        check(&model, &Search::default()).verdict != Verdict::Verified
    };
    (OPERATIONS.iter().enumerate())
        .flat_map(|(index, &left)| OPERATIONS[index..].iter().map(move |&right| (left, right)))
        .filter(fails)
        .collect()
}

#[test]
fn of_all_pairs_of_operations_only_the_suspected_acquisition_fails_today() {
    assert_eq!(failing_pairs(&Revisions::today()), [("block", "safepoint")]);
}

#[test]
fn with_the_proposed_repairs_every_pair_is_verified_in_a_fence_build() {
    let repaired = (Revisions::today().with(NativeBarrier::Fence))
        .with(FastAcquire::ProposedSafePointRequest)
        .with(InspectorWait::ProposedIfQueued);
    assert_eq!(failing_pairs(&repaired), []);
}

#[test]
fn the_deadlock_of_12257_leaves_all_three_threads_waiting_as_upstream_described() {
    let threads = [
        ThreadGroup::platform(["allocate and back off"]).named("allocator"),
        ThreadGroup::platform(["inspect allocator"]).named("inspector"),
        ThreadGroup::platform(["safepoint"]).named("redefiner"),
    ];
    let trace = counterexample(&threads, &Revisions::today().with(GcHalts::WaitForAll));
    let last_flags = |thread: &str| {
        let cell = format!("publicFlags[{thread}]");
        let mut writes = trace.steps.iter().flat_map(|step| &step.writes);
        &writes.rfind(|write| write.cell == cell).unwrap().value
    };
    assert_eq!(last_flags("allocator"), "{REQUEST_SAFE_POINT, NOT_AT_SAFE_POINT, HALT_INSPECTION}");
    assert!(last_flags("inspector").contains("HALTED_AT_SAFE_POINT"));
    let Ending::Violation(violation) = &trace.ending else {
        panic!("the counterexample does not replay");
    };
    assert_eq!((violation.property.as_str(), violation.waiters.len()), ("deadlock", 3));
}

#[test]
fn without_the_queue_one_thread_is_granted_the_world_for_ever_while_another_starves() {
    let threads = [ThreadGroup::platform([Statement::forever(["exclusive"])]).times(2)];
    let trace = counterexample(&threads, &Revisions::today().with(HandOff::InventedRetry));
    let Ending::Violation(violation) = &trace.ending else {
        panic!("the counterexample does not replay");
    };
    assert_eq!(violation.property, "exclusive-granted");
    let cycle = &trace.steps[violation.loop_start.unwrap()..];
    let actors = |wanted: fn(&str) -> bool| {
        let steps = cycle.iter().filter(|step| wanted(&step.text));
        BTreeSet::from_iter(steps.map(|step| step.actor)).len()
    };
    assert_eq!(actors(|_| true), 2);
    assert_eq!(actors(|text| text == "has the world to itself"), 1);
}
