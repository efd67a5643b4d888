//! The library as a user's crate sees it, and the golden steps, on a model that never changes.

use crate::lock_model::catalog;
use crate::sandbox::Sandbox;
use std::num::NonZeroUsize;
use vmrace::recording::Recording;
use vmrace::scenario::{Case, Engine, Overrides, ScenarioFile, Strategy};
use vmrace::search::{Fate, Outcome, Search, Status};
use vmrace::sim::{Id, ProtectionKind};

const LOCK: &str = r#"
model = "lock"
reach = ["left"]

[[threads]]
kind = "platform"
count = 3
run = [{ repeat = 2, run = ["enter", "leave"] }]

[[cases]]
name = "racy"
expect = "exclusive"
protocols = { locking = "test-then-set" }

[[cases]]
name = "sound"
"#;

fn cases(text: &str) -> [Case; 2] {
    let file = ScenarioFile::parse("lock.toml", text).unwrap();
    file.cases(&catalog(), &Overrides::default()).unwrap().try_into().unwrap()
}

fn outcome(search: &Search, case: &Case) -> Outcome {
    search.outcome(case, &case.build(&catalog()).unwrap())
}

#[test]
fn one_line_checks_a_folder_of_scenarios() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/lock.toml", LOCK);
    vmrace::assert_scenarios(&catalog(), sandbox.path("mine"));
}

#[test]
#[should_panic(expected = "two threads are inside")]
fn a_surprise_fails_the_test_with_its_story() {
    let sandbox = Sandbox::new();
    sandbox.write("lock.toml", LOCK.replace("\"exclusive\"", "\"pass\""));
    vmrace::assert_scenarios(&catalog(), sandbox.path("lock.toml"));
}

#[test]
fn a_model_needs_no_scenario_file_to_be_verified() {
    let [_, sound] = cases(LOCK);
    vmrace::assert_verified(&sound.build(&catalog()).unwrap());
}

#[test]
#[should_panic(expected = "two threads are inside")]
fn a_model_that_is_not_verified_fails_the_test_with_its_story() {
    let [racy, _] = cases(LOCK);
    vmrace::assert_verified(&racy.build(&catalog()).unwrap());
}

#[test]
fn a_pass_that_misses_its_witness_is_not_as_expected() {
    let [_, idle] = cases(&LOCK.replace(r#""enter", "leave""#, ""));
    let outcome = outcome(&Search::new(Engine::Check), &idle);
    assert!(outcome.passed());
    assert_eq!(
        (outcome.missed_witnesses(), outcome.status()),
        (vec!["left"], Status::NotAsExpected)
    );
}

#[test]
fn the_checker_tries_each_alternative_of_a_script() {
    let careless = r#"{ any = [["enter", "leave"], [], "enter"] }"#;
    let [_, sound] = cases(&LOCK.replace(r#""enter", "leave""#, careless));
    let verdict = outcome(&Search::new(Engine::Check), &sound).report.verdict;
    assert_eq!(verdict.broken_property(), Some("deadlock"));
}

#[test]
fn mutation_says_what_each_protective_step_is_for() {
    let [_, sound] = cases(LOCK);
    let model = sound.build(&catalog()).unwrap();
    let search = Search { coverage: true, ..Search::new(Engine::Check) };
    let steps = search.report(&sound, &model).findings.protections;
    let fates: Vec<_> =
        steps.iter().map(|&it| (it.kind, search.mutate(&sound, &model, it))).collect();
    let caught = |property: &str| Fate::Caught(property.to_owned());
    assert_eq!(
        fates,
        [
            (ProtectionKind::Wait, caught("exclusive")),
            (ProtectionKind::Store, caught("exclusive")),
            (ProtectionKind::Store, caught("deadlock")),
        ]
    );
}

/// If this changes, every seed that a user has noted down means something else.
#[test]
fn a_seed_gives_these_steps_whatever_the_jobs() {
    let [racy, _] = cases(LOCK);
    for (strategy, seed, actors) in
        [(Strategy::Random, 1000, "2222221020110"), (Strategy::Pct, 1019, "111111111100000022200")]
    {
        for jobs in [1, 4] {
            let search =
                Search { jobs: NonZeroUsize::new(jobs).unwrap(), ..Search::new(Engine::Run) };
            let mut case = racy.clone();
            (case.strategy, case.seed) = (strategy, 1000);
            let recording = &outcome(&search, &case).failures[0].recording;
            let order: String =
                recording.trace.steps.iter().map(|it| it.actor.index().to_string()).collect();
            assert_eq!((recording.seed, &*order), (Some(seed), actors));
        }
    }
}

#[test]
fn a_recording_in_format_1_still_replays() {
    let recording = Recording::parse(include_str!("format-1.json")).unwrap();
    let replay = recording.replay(&catalog(), &Overrides::default()).unwrap();
    assert_eq!((recording.property(), replay.divergence), ("exclusive", None));
}

#[test]
fn a_scenario_written_back_reads_the_same() {
    let script = r#"[{ any = [["enter", "leave"], []] }, { forever = ["enter", "leave"] }]"#;
    let text = LOCK.replace(r#"["enter", "leave"]"#, script).replace("repeat = 2", "repeat = 1");
    let original = ScenarioFile::parse("lock.toml", &text).unwrap();
    let mut scenario = original.scenario().clone();
    scenario.seed = Some(u64::MAX);
    assert_eq!(
        *ScenarioFile::parse("copy.toml", &scenario.to_toml()).unwrap().scenario(),
        scenario
    );
}
