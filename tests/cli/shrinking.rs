//! Cutting a failure down, and keeping it as a scenario.

use crate::lock_model;
use crate::sandbox::{RACE, Sandbox};
use std::sync::Arc;
use std::time::Duration;
use vmrace::recording::Recording;
use vmrace::scenario::{Engine, Overrides, ScenarioFile};
use vmrace::search::Search;
use vmrace::shrink::{Size, shrink};
use vmrace_models::workload::{Statement, ThreadGroup};
use vmrace_sim::engine::Budget;

/// OpenJ9 #15939 after a thousand virtual threads have been busy for a while.
const CROWD: &str = r#"model = "openj9"
expect = "no-freed-frame"
protocols = { reclamation = "threads-only" }

[[threads]]
kind = "virtual"
count = 1000
run = ["call B.n", "yield", "signal busy", { any = ["call A.m", "call B.n"] }, "yield"]

[[threads]]
kind = "carrier"
count = 4

[[threads]]
kind = "platform"
run = ["await busy", { repeat = 3, run = ["recompile A.m", "recompile B.n", "gc global"] }]
"#;

pub fn first_failure(scenario: &str) -> Recording {
    let catalog = lock_model::catalog();
    let file = ScenarioFile::parse("test", scenario).unwrap();
    let case = file.cases(&catalog, &Overrides::default()).unwrap().remove(0);
    let outcome = Search::new(Engine::Run).outcome(&case, &case.build(&catalog).unwrap());
    outcome.failures[0].recording.clone()
}

fn shrunk(scenario: &str) -> Recording {
    let shrunk = shrink(&first_failure(scenario), &lock_model::catalog(), &Budget::default());
    shrunk.ok().filter(|it| it.is_finished).unwrap().recording
}

#[test]
fn a_failure_among_a_thousand_virtual_threads_shrinks_to_one_and_fits_a_screen() {
    let sandbox = Sandbox::new();
    sandbox.write("crowd.toml", CROWD);
    let ran = sandbox.vmrace("run crowd.toml --record r.json").exits(0);
    let ran = ran.says("Shrunk from 1,005 threads").says("to 2 threads, 4 operations, 1 switch");
    assert!(ran.out.trim_end().lines().count() <= 32, "{}", ran.out);
    let smallest = |method: &str| {
        let (call, recompile) = (format!("call {method}"), format!("recompile {method}"));
        vec![
            ThreadGroup::virtual_thread([call.as_str(), "yield"]),
            ThreadGroup::platform([recompile.as_str(), "gc global"]),
        ]
    };
    let threads = Recording::read(sandbox.path("r.json")).unwrap().scenario.threads;
    assert!(["A.m", "B.n"].map(smallest).contains(&threads), "{threads:?}");
    sandbox.vmrace("replay r.json").exits(0);
}

#[test]
fn the_seed_and_steps_reported_are_the_originals_whatever_the_jobs() {
    let sandbox = Sandbox::new();
    sandbox.write("crowd.toml", CROWD.replace("1000", "20"));
    let line = sandbox.vmrace("run crowd.toml --json -j1 --record 1.json").exits(0).line();
    sandbox.vmrace("run crowd.toml --json -j3 --record 3.json").exits(0);
    assert_eq!(sandbox.read("1.json"), sandbox.read("3.json"));

    let again =
        format!("run crowd.toml --seed {} --runs 1 --no-shrink --record all.json", line["seed"]);
    assert!(!sandbox.vmrace(&again).exits(0).out.contains("Shrunk"));
    let original = Recording::read(sandbox.path("all.json")).unwrap();
    assert_eq!(
        (Size::of(&original).threads, &line["steps"]),
        (25, &original.trace.steps.len().into())
    );
}

#[test]
fn a_race_keeps_the_two_threads_and_the_two_switches_that_it_needs() {
    let recording = shrunk(
        r#"model = "lock"
        protocols = { locking = "test-then-set" }
        threads = [{ kind = "platform", count = 9, run = [{ repeat = 5, run = ["enter", "leave"] }] }]"#,
    );
    let size = Size { threads: 2, operations: 2, switches: 2, steps: 6 };
    assert_eq!((recording.property(), Size::of(&recording)), ("exclusive", size));
}

#[test]
fn a_deadlock_does_not_shrink_to_a_workload_that_can_only_hang() {
    // Whoever enters without leaving must come last. Without the `leave`, nobody could.
    let recording = shrunk(
        r#"model = "lock"
        threads = [
            { kind = "platform", count = 2, run = ["enter", "leave", "enter", "leave"] },
            { kind = "platform", run = ["enter"] },
        ]"#,
    );
    let scripts =
        recording.scenario.threads.into_iter().map(|group| (group.count, group.run.unwrap()));
    let script = |operations: &[&str]| operations.iter().copied().map(Statement::from).collect();
    assert_eq!(
        Vec::from_iter(scripts),
        [(1, script(&["enter", "leave"])), (1, script(&["enter"]))]
    );
}

#[test]
fn an_interrupt_or_a_lack_of_time_leaves_the_failure_as_it_was_found() {
    let found = first_failure(&CROWD.replace("1000", "5"));
    let interrupted = Budget { interrupt: Arc::new(true.into()), ..Budget::default() };
    for budget in [interrupted, Budget { time: Some(Duration::ZERO), ..Budget::default() }] {
        let shrunk = shrink(&found, &lock_model::catalog(), &budget).unwrap();
        assert_eq!((&shrunk.recording, shrunk.is_finished), (&found, false));
    }
}

#[test]
fn check_shrinks_only_on_request() {
    let sandbox = Sandbox::new();
    assert!(!sandbox.vmrace("check race.toml").exits(0).out.contains("Shrunk"));
    sandbox.vmrace("check race.toml --shrink").exits(0).says("to 2 threads, 4 operations");
}

#[test]
fn the_scenario_of_a_surprise_fails_at_its_first_seed_until_the_bug_is_fixed() {
    let sandbox = Sandbox::new();
    sandbox.write("crowd.toml", CROWD.replace("1000", "5").replace("no-freed-frame", "pass"));
    sandbox.vmrace("run crowd.toml --save-scenario kept.toml").exits(1).says("in kept.toml");
    sandbox.vmrace("run kept.toml --runs 1").exits(1).says("violation of no-freed-frame");
    sandbox.vmrace("check kept.toml").exits(1).says("violation of no-freed-frame");
    sandbox.vmrace("check kept.toml --set reclamation=pr-16374").exits(0).says("verified");
    let kept = ScenarioFile::read(sandbox.path("kept.toml")).unwrap();
    assert_eq!(kept.scenario().check, Some(vec!["no-freed-frame".to_owned()]));
    assert_eq!(Vec::from_iter(kept.scenario().protocols.iter()), [("reclamation", "threads-only")]);
}

#[test]
fn saving_a_scenario_replaces_no_other() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        let ran = sandbox.vmrace("run race.toml --json --save-scenario race.toml").exits(0);
        ran.complains("race.toml is taken, so this is race-2.toml");
    }
    assert_eq!(sandbox.read("race.toml"), RACE);
    sandbox.vmrace("run race-2.toml --runs 1").exits(0).says("as expected");
    sandbox.vmrace("run race.toml --save-scenario r.json").exits(2).complains("NAME.toml");
}

#[test]
fn the_largest_step_bounds_are_saved_and_reproduced() {
    let bounds = format!("--steps {0} --max-steps {0}", u64::MAX);
    let command = format!("run race.toml {bounds} --save-scenario kept.toml");
    Sandbox::new().vmrace(&command).exits(0).says(&format!("run race.toml {bounds} --seed"));
}
