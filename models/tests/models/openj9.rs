//! The OpenJ9 model as a whole: its extension point, costs, limits and symmetry. Its verdicts on
//! single mechanisms are in `scenarios/openj9`.

use vmrace_models::openj9::{
    Collector, CycleOutcome, IncrementalWalk, OpenJ9, Reclamation, ReclamationWalk, ScanHandshake,
    Walk,
};
use vmrace_models::runtime::{InputError, Revision, Revisions, Runtime};
use vmrace_models::workload::{Statement, ThreadGroup};
use vmrace_sim::engine::{
    Event, Findings, Report, Sampling, Search, Verdict, check, replay, simulate,
};
use vmrace_sim::{Model, ModelBuilder, Role};

fn try_build(
    vm: &OpenJ9,
    threads: &[ThreadGroup],
    revisions: &Revisions,
) -> Result<Model, InputError> {
    let mut model = ModelBuilder::new();
    vm.build(threads, revisions, &mut model)?;
    Ok(model.build())
}

fn build(threads: &[ThreadGroup], revisions: &Revisions) -> Model {
    try_build(&OpenJ9::default(), threads, revisions).unwrap()
}

fn search(threads: &[ThreadGroup], revisions: &Revisions) -> Report {
    check(&build(threads, revisions), &Search::default())
}

fn run_once(threads: &[ThreadGroup]) -> Findings {
    let once = Sampling { runs: 1, ..Sampling::default() };
    let report =
        simulate(&build(threads, &Revisions::today().with(Collector::StopTheWorld)), &once);
    assert_eq!(report.verdict, Verdict::NoViolation);
    report.findings
}

fn refusal(threads: &[ThreadGroup], revisions: &Revisions) -> String {
    try_build(&OpenJ9::default(), threads, revisions).err().unwrap().message
}

fn parked_frame() -> [ThreadGroup; 2] {
    [
        ThreadGroup::virtual_thread(["call A.m", "yield", "return"]),
        ThreadGroup::platform(["recompile A.m", "gc global"]),
    ]
}

/// A walk from outside the model, which uses nothing but the public trait.
struct ListsThenThreads {
    skips_mounted: bool,
}

impl ReclamationWalk for ListsThenThreads {
    fn at_cycle_end(&self, walk: &mut Walk, _: CycleOutcome) {
        let threads = walk.threads();
        let mounted: Vec<_> =
            threads.iter().filter_map(|&thread| walk.current_continuation(thread)).collect();
        walk.flush_buffers();
        for continuation in walk.listed_continuations() {
            if walk.is_active(continuation)
                && !(self.skips_mounted && mounted.contains(&continuation))
            {
                walk.walk_continuation(continuation);
            }
        }
        threads.into_iter().for_each(|thread| walk.walk_thread(thread));
        walk.reclaim();
    }
}

#[test]
fn a_walk_from_another_crate_is_judged_like_those_built_in() {
    let vm = OpenJ9::default()
        .with_reclamation("all", "Every list entry.", ListsThenThreads { skips_mounted: false })
        .with_reclamation("parked", "Not mounted ones.", ListsThenThreads { skips_mounted: true });
    let threads = [&parked_frame()[..], &[ThreadGroup::carrier(["call A.m", "serve"])]].concat();
    let verdict = |name| {
        let mut revisions = Revisions::today();
        revisions.set(Reclamation::KEY, name);
        check(&try_build(&vm, &threads, &revisions).unwrap(), &Search::default()).verdict
    };
    assert_eq!(verdict("all"), Verdict::Verified);
    assert_eq!(verdict("parked").broken_property(), Some("no-freed-frame"));
}

#[test]
fn the_parked_frame_is_lost_in_five_steps() {
    let model = build(&parked_frame(), &Revisions::today().with(Reclamation::ThreadsOnly));
    let Verdict::Violation(found) = check(&model, &Search::default()).verdict else {
        panic!("the walk of the threads alone should lose the frame");
    };
    let mut story: Vec<_> =
        replay(&model, &found.schedule).steps.into_iter().map(|step| step.text).collect();
    // The recompilation and the unmount may come in either order.
    story[2..4].sort();
    let expected = [
        "mounts virtual-1, which now holds carrier-1's stack",
        "calls A.m at 0x1000, as virtual-1",
        "recompiles A.m",
        "unmounts virtual-1, which takes its frames along",
        "stops the world for a global collection",
    ];
    assert_eq!(story, expected);
}

#[test]
fn the_failing_step_says_what_it_passed_over() {
    let omitted = |threads: &[ThreadGroup], revisions: &Revisions| {
        let model = build(threads, revisions);
        let Verdict::Violation(found) = check(&model, &Search::default()).verdict else {
            panic!("this should fail");
        };
        let last = replay(&model, &found.schedule).steps.pop().unwrap();
        let words = last.events.into_iter().filter_map(|event| match event {
            Event::Omits { text, .. } => Some(text),
            _ => None,
        });
        words.collect::<Vec<_>>()
    };
    let old_walk = Revisions::today().with(Reclamation::ThreadsOnly);
    assert_eq!(omitted(&parked_frame(), &old_walk), ["has not walked virtual-1's stack"]);
    let cloner = ThreadGroup::platform(["resolve A.m as h", "clone h as g", "redefine A"]);
    assert_eq!(
        omitted(&[cloner.named("t")], &Revisions::today()),
        ["does not repoint t's MemberName 2, which is in t's handle g"]
    );
}

#[test]
fn before_the_split_a_concurrent_scavenge_reclaims_while_the_young_lists_are_detached() {
    let threads = [
        ThreadGroup::virtual_thread(["call A.m", "signal called", "yield", "return"]),
        ThreadGroup::platform(["await called", "recompile A.m", "gc scavenge"]),
    ];
    let concurrent = Revisions::today().with(Collector::ConcurrentScavenge);
    let before = search(&threads, &concurrent.clone().with(Reclamation::FlushedLists));
    assert_eq!(before.verdict.broken_property(), Some("no-freed-frame"));
    assert_eq!(search(&threads, &concurrent).verdict, Verdict::Verified);
}

#[test]
fn a_mount_is_one_step_unless_somebody_can_see_inside_it() {
    // Beside a platform thread that samples, the same mounts are taken apart.
    let steps = |threads: &[ThreadGroup]| {
        let model = build(threads, &Revisions::today().with(Reclamation::ThreadsOnly));
        let shortest = Search { reduction: false, ..Search::default() };
        let Verdict::Violation(found) = check(&model, &shortest).verdict else {
            panic!("the walk of the threads alone should lose the frame");
        };
        found.schedule.decisions.len()
    };
    let sampled = [&parked_frame()[..], &[ThreadGroup::platform(["sample"])]].concat();
    assert_eq!((steps(&parked_frame()), steps(&sampled)), (5, 10));
}

#[test]
fn the_default_collector_finds_each_bug_of_the_handshake() {
    let threads = [
        ThreadGroup::virtual_thread(["call A.m", "yield", "return"]),
        ThreadGroup::platform(["gc scavenge", "gc global"]),
    ];
    for (handshake, property) in [
        (ScanHandshake::None, "no-scan-of-running-stack"),
        (ScanHandshake::PendingBit, "no-freed-continuation"),
        (ScanHandshake::WordInObject, "deadlock"),
        (ScanHandshake::LockFirst, "no-scan-of-running-stack"),
    ] {
        let model = build(&threads, &Revisions::today().with(handshake));
        let report = check(&model.checking(|name| name == property), &Search::default());
        assert_eq!(report.verdict.broken_property(), Some(property), "{handshake:?}");
    }
}

#[test]
fn a_thread_that_mounts_for_ever_does_not_keep_a_cycle_from_ending() {
    let threads = [
        ThreadGroup::virtual_thread([Statement::forever(["call B.n", "new", "yield", "return"])]),
        ThreadGroup::platform([
            "gc scavenge".into(),
            "recompile A.m".into(),
            Statement::forever(["gc global"]),
        ]),
    ];
    let report = search(&threads, &Revisions::today());
    assert_eq!(report.verdict, Verdict::Verified);
    assert!(report.findings.witnesses.contains("card-dirtied"));
}

#[test]
fn threads_of_one_group_are_interchangeable_under_every_collector() {
    let threads = [
        ThreadGroup::carrier(["serve"]).times(2),
        ThreadGroup::virtual_thread(["resolve A.m as h", "call A.m", "new"]).times(2),
        ThreadGroup::platform(["gc scavenge"]),
    ];
    for &collector in Collector::ALL {
        // A search for liveness would not use the symmetry.
        let model = build(&threads, &Revisions::today().with(collector))
            .checking(|property| property != "collection-ends");
        let symmetric = check(&model, &Search::default());
        let plain = check(&model, &Search { symmetry: false, ..Search::default() });
        assert_eq!((&symmetric.verdict, &plain.verdict), (&Verdict::Verified, &Verdict::Verified));
        assert_eq!(symmetric.remarks, [""; 0], "{collector:?}");
        assert!(symmetric.states.unwrap() * 2 < plain.states.unwrap(), "{collector:?}");
    }
}

#[test]
fn a_collection_visits_each_parked_frame_once_and_again_only_if_code_is_faint() {
    let cost = |before_the_collection: &str| {
        let parked = (0..30).map(|n| {
            let signal = format!("signal parked-{n}");
            ThreadGroup::virtual_thread(["call A.m", "call A.n", &signal, "await collected"])
        });
        let awaits = (0..30).map(|n| format!("await parked-{n}"));
        let rest = [before_the_collection, "gc global", "signal collected"].map(str::to_owned);
        let script: Vec<String> = awaits.chain(rest).collect();
        let collector = ThreadGroup::platform(script.iter().map(String::as_str));
        let counters = run_once(&parked.chain([collector]).collect::<Vec<_>>()).counters;
        ["objects-visited", "frames-visited", "continuations-visited"].map(|name| counters[name])
    };
    assert_eq!(cost("signal nothing"), [30, 60, 0]);
    assert_eq!(cost("recompile A.m"), [30, 120, 30]);
}

#[test]
fn a_thread_that_runs_out_of_room_collects_and_goes_on() {
    let forced = |allocations| {
        let script = ["call A.m".into(), Statement::repeat(allocations, ["new"])];
        let counters = run_once(&[ThreadGroup::platform(script)]).counters;
        counters.get("collections-forced").copied().unwrap_or(0)
    };
    // There is room for its one live object and 16 dead ones.
    assert_eq!([forced(17), forced(18), forced(33), forced(34)], [0, 1, 1, 2]);
}

#[test]
fn a_full_code_cache_makes_the_verdict_incomplete() {
    let threads = [
        ThreadGroup::platform([Statement::forever(["recompile A.m"])]),
        ThreadGroup::platform(["gc global"]),
    ];
    let report = search(&threads, &Revisions::today());
    assert!(matches!(report.verdict, Verdict::Incomplete { .. }), "{:?}", report.verdict);
    assert!(report.findings.witnesses.contains("code-address-reused"));
}

#[test]
fn an_endless_compiler_takes_no_room_from_the_compilations_before_it() {
    let script = [
        Statement::repeat(4, ["recompile A.m"]),
        "signal compiled".into(),
        "await called".into(),
        "recompile A.m".into(),
        "gc global".into(),
        Statement::forever(["recompile A.m"]),
    ];
    let threads = [
        ThreadGroup::platform(script),
        ThreadGroup::virtual_thread(["await compiled", "call A.m", "signal called", "yield"]),
    ];
    let report = search(&threads, &Revisions::today().with(Reclamation::ThreadsOnly));
    assert_eq!(report.verdict.broken_property(), Some("no-freed-frame"));
}

#[test]
fn nothing_need_be_reclaimed_on_a_branch_that_stops_collecting() {
    let script = [Statement::any([Statement::forever(["gc global"]), "recompile A.m".into()])];
    let report = search(&[ThreadGroup::platform(script)], &Revisions::today());
    assert_eq!(report.verdict, Verdict::Verified);
}

/// The properties that the checker had nothing to judge by.
fn unjudged(threads: &[ThreadGroup], revisions: &Revisions) -> Vec<&'static str> {
    let model = build(threads, revisions);
    let findings = check(&model, &Search::default()).findings;
    let names = OpenJ9::default().properties().into_iter().map(|it| it.name);
    names.filter(|name| model.unjudged(name, &findings).is_some()).collect()
}

#[test]
fn a_property_is_judged_only_where_it_could_fail() {
    let all = OpenJ9::default().properties().len();
    let idle =
        |script: &[&str]| unjudged(&[ThreadGroup::platform(script.to_vec())], &Revisions::today());
    assert_eq!(idle(&["call A.m"]).len(), all);
    assert_eq!(idle(&["resolve A.m as h", "invoke h", "load B in app", "compile B.n"]).len(), all);
    assert_eq!(idle(&["call A.m", "gc global", "suspend all", "sample"]).len(), all);
    let judged = unjudged(&parked_frame(), &Revisions::today());
    assert!(judged.len() == all - 1 && !judged.contains(&"no-freed-frame"), "{judged:?}");
}

#[test]
fn a_revision_is_used_only_where_it_differs_from_todays() {
    let is_used = |threads: &[ThreadGroup], key: &str, revisions: Revisions| {
        let model = build(threads, &revisions).checking(|_| false);
        let used = check(&model, &Search::default()).findings.used;
        let role = Role::Revision(key.to_owned());
        model.pieces().any(|(piece, it)| *it == role && used.contains(piece))
    };
    let (today, parked) = (Revisions::today, parked_frame());
    let old_walk = today().with(Reclamation::ThreadsOnly);
    assert!(is_used(&parked, "reclamation", old_walk.clone()));
    assert!(!is_used(&parked, "reclamation", old_walk.with(Collector::Metronome)));
    assert!(!is_used(&parked, "incremental_walk", today().with(IncrementalWalk::Disabled)));

    let no_handshake = today().with(ScanHandshake::None);
    let tenured = [parked[0].clone(), ThreadGroup::platform(["gc scavenge", "gc global"])];
    assert!(is_used(&tenured, "scan_handshake", no_handshake.clone()));
    assert!(!is_used(&parked, "scan_handshake", no_handshake.clone()), "no continuation is old");
    assert!(!is_used(&tenured, "scan_handshake", no_handshake.with(Collector::StopTheWorld)));
}

#[test]
fn what_is_not_modelled_is_refused_rather_than_verified() {
    let metronome = Revisions::today().with(Collector::Metronome);
    assert_eq!(
        refusal(&[ThreadGroup::platform(["fill heap"])], &metronome),
        "backout is not modelled under `metronome`"
    );
}
