//! The class side of the OpenJ9 model: what a redefinition costs, and what is refused. Its verdicts
//! on single mechanisms are in `scenarios/openj9`.

use vmrace_models::openj9::{
    DeadMemberNames, MapCaching, MemberNameFixUp, OldCode, OpenJ9, Redefinition,
};
use vmrace_models::runtime::{InputError, Revisions, Runtime};
use vmrace_models::workload::{Statement, ThreadGroup};
use vmrace_sim::engine::{Sampling, Search, Verdict, check, simulate};
use vmrace_sim::{Model, ModelBuilder};

const HEAP_SIZES: [u64; 3] = [100, 1_000, 10_000];

fn build(threads: &[ThreadGroup], revisions: &Revisions) -> Result<Model, InputError> {
    let mut model = ModelBuilder::new();
    OpenJ9::default().build(threads, revisions, &mut model)?;
    Ok(model.build())
}

#[derive(Debug, PartialEq)]
struct Cost {
    objects: u64,
    nodes: u64,
    collections: u64,
}

fn cost(script: impl IntoIterator<Item: Into<Statement>>, revisions: &Revisions) -> Cost {
    let model = build(&[ThreadGroup::platform(script)], revisions).unwrap();
    let report = simulate(&model, &Sampling { runs: 1, ..Sampling::default() });
    assert_eq!(report.verdict, Verdict::NoViolation);
    let counter = |name: &str| report.findings.counters[name];
    Cost {
        objects: counter("objects-visited"),
        nodes: counter("nodes-visited"),
        collections: counter("collections-forced"),
    }
}

/// Of one redefinition, in a heap of `size` objects of which two are the class's `MemberName`s.
fn redefinition_cost(size: u64, revisions: &Revisions) -> Cost {
    let retain = format!("retain {} objects", size - 2);
    cost([&retain, "resolve A.m as g", "resolve A.n as h", "redefine A"], revisions)
}

#[test]
fn a_heap_walk_visits_every_object_and_its_collection_visits_them_again() {
    let with = |fix_up| Revisions::today().with(fix_up);
    for size in HEAP_SIZES {
        assert_eq!(
            redefinition_cost(size, &with(MemberNameFixUp::HeapWalk)),
            Cost { objects: size, nodes: 0, collections: 0 }
        );
        assert_eq!(
            redefinition_cost(size, &with(MemberNameFixUp::GcThenHeapWalk)),
            Cost { objects: 2 * size, nodes: 0, collections: 1 }
        );
    }
}

#[test]
fn with_weak_lists_a_fast_redefinition_costs_the_same_in_any_heap() {
    for size in HEAP_SIZES {
        let cost = redefinition_cost(size, &Revisions::today());
        assert_eq!(cost, Cost { objects: 0, nodes: 2, collections: 0 });
    }
}

#[test]
fn an_extended_redefinition_still_walks_the_heap() {
    for size in HEAP_SIZES {
        let cost = redefinition_cost(size, &Revisions::today().with(Redefinition::Extended));
        assert_eq!(cost, Cost { objects: size, nodes: 2, collections: 0 });
    }
}

#[test]
fn without_the_finalizer_a_redefinition_meets_every_node_that_ever_died() {
    let churn = Statement::repeat(50, ["resolve A.m as h", "drop h", "gc scavenge"]);
    let script = [churn, "redefine A".into(), "redefine A".into()];
    let revisions = Revisions::today().with(DeadMemberNames::NoFinalizer);
    let model = build(&[ThreadGroup::platform(script)], &revisions).unwrap();
    let once = Sampling { runs: 1, ..Sampling::default() };
    let report = simulate(&model.checking(|name| name != "dead-nodes-bounded"), &once);
    assert_eq!(report.findings.counters["nodes-visited"], 50);
}

#[test]
fn a_redefinition_is_one_step_unless_a_compiler_can_see_inside_it() {
    let steps_to_an_old_call = |other: &str| {
        let threads =
            [ThreadGroup::platform(["redefine A", "call A.m"]), ThreadGroup::platform([other])];
        let model = build(&threads, &Revisions::today().with(OldCode::InventedLeftInUse)).unwrap();
        let shortest = Search { reduction: false, ..Search::default() };
        let Verdict::Violation(found) = check(&model, &shortest).verdict else {
            panic!("the call should run the old body");
        };
        found.schedule.decisions.len()
    };
    assert_eq!(["recompile B.n", "compile B.n"].map(steps_to_an_old_call), [2, 6]);
}

#[test]
fn scripts_that_make_no_sense_for_classes_are_refused_at_the_operation() {
    let refusal = |script: [&str; 2]| {
        let error = build(&[ThreadGroup::platform(script)], &Revisions::today()).err().unwrap();
        assert_eq!(error.location.to_string(), "threads[0].run[1]");
        error.message
    };
    assert_eq!(refusal(["load A in x", "load A in y"]), "`A` is loaded in two different ways");
    assert_eq!(refusal(["call A.m", "forget A"]), "no script loads `A`");
    assert_eq!(refusal(["load hidden A in x", "redefine A"]), "`A` cannot be redefined");
    assert_eq!(
        refusal(["resolve A.m as h", "fetch slot as g"]),
        "no script shares a handle as `slot`"
    );
}

/// The maps that `script` computes, and how many of them take reading the bytecodes.
fn mapping_cost(script: &[&str], caching: MapCaching) -> [u64; 2] {
    let threads = [ThreadGroup::platform(script.iter().copied())];
    let model = build(&threads, &Revisions::today().with(caching)).unwrap();
    let report = simulate(&model, &Sampling { runs: 1, ..Sampling::default() });
    assert_eq!(report.verdict, Verdict::NoViolation);
    ["maps-computed", "bytecodes-read"].map(|name| report.findings.counters[name])
}

#[test]
fn a_redefinition_costs_only_the_maps_of_its_own_loader() {
    let script = [
        "load B in plugin",
        "interpret A.m",
        "interpret B.m",
        "walk",
        "walk",
        "redefine B",
        "walk",
    ];
    assert_eq!(mapping_cost(&script, MapCaching::Off), [6, 6]);
    assert_eq!(mapping_cost(&script, MapCaching::On), [3, 3]);
    assert_eq!(mapping_cost(&script, MapCaching::InventedFlushAll), [4, 4]);
}

#[test]
fn argument_bits_are_cached_and_maps_of_operands_are_not() {
    let twice = ["grow stack entering A.m", "return", "grow stack entering A.m"];
    assert_eq!(mapping_cost(&twice, MapCaching::Off), [2, 0]);
    assert_eq!(mapping_cost(&twice, MapCaching::On), [1, 0]);
    let twice = ["interpret A.m", "walk with operands", "walk with operands"];
    assert_eq!(mapping_cost(&twice, MapCaching::Off), [4, 4]);
    assert_eq!(mapping_cost(&twice, MapCaching::On), [3, 3]);
}
