//! Mangled scenarios and recordings are read or refused with a cause. They never panic.

use crate::sandbox::RACE;
use crate::shrinking::first_failure;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use std::cell::Cell;
use vmrace::models::catalog;
use vmrace::recording::Recording;
use vmrace::scenario::{Engine, Overrides, ScenarioFile};
use vmrace::search::Search;
use vmrace::sim::engine::{GaveUp, Verdict};
use vmrace::{BadInput, story};

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "", "\"", "[", "]", "{", "}", ",", "=", "\n", "\r", "#", ".", " ", "0", "-1", "é", "\0", "`",
    "99999999999999999999", "[[cases]]\n", "[[threads]]\n", "\"return\", ", "\"serve\", ",
    "{ any = [[], \"yield\"] }, ", "{ forever = [] }, ", "{ repeat = 3, run = [\"call B.n\"] }, ",
];

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}

/// `text` with a few short stretches replaced.
fn mangled(text: String) -> impl Strategy<Value = String> {
    vec((any::<Index>(), 0..8_usize, select(SCRAPS)), 1..3).prop_map(move |edits| {
        let mut text = text.clone();
        for (place, length, scrap) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), scrap);
        }
        text
    })
}

/// Reads, builds and briefly runs a scenario.
fn try_scenario(text: &str) -> Result<(), BadInput> {
    let (file, catalog) = (ScenarioFile::parse("m.toml", text)?, catalog());
    let brief = Overrides { runs: Some(1), steps: Some(300), ..Overrides::default() };
    for case in file.cases(&catalog, &brief)? {
        let model = case.build(&catalog).map_err(|error| file.blame(error))?;
        let verdict = Search::new(Engine::Run).report(&case, &model).verdict;
        assert!(
            !matches!(verdict, Verdict::Incomplete(GaveUp::ModelFault(_))),
            "{verdict:?}\n{text}"
        );
    }
    Ok(())
}

/// Tells whether it was read.
fn assert_read_or_explained(text: &str) -> bool {
    let explained = |error: &BadInput| {
        assert!(!error.message().is_empty() && error.to_string().contains("m.toml"), "{error}");
    };
    try_scenario(text).inspect_err(explained).is_ok()
}

#[test]
fn mangled_scenarios() {
    let run = runner(1500).run(&mangled(RACE.to_owned()), |text| {
        assert_read_or_explained(&text);
        Ok(())
    });
    run.unwrap();
}

/// Scripts made from each model's own list of operations, under revisions picked at random.
#[test]
fn scenarios_of_random_operations() {
    for runtime in catalog().runtimes() {
        let operand = |word: &'static str| match word {
            "<count>" => "3",
            "<method>" => "A.m",
            "<class>" => "A",
            "<thread>" => "first-1",
            word if word.starts_with('<') => "x",
            keyword => keyword,
        };
        let spell =
            |syntax: &'static str| syntax.split(' ').map(operand).collect::<Vec<_>>().join(" ");
        let operations: Vec<String> =
            runtime.operations().iter().map(|it| spell(it.syntax)).collect();
        let choices: Vec<String> = (runtime.protocols().iter())
            .flat_map(|it| {
                it.revisions.iter().map(|revision| format!("{} = '{}'", it.key, revision.name))
            })
            .collect();
        let script = || vec(select(operations.clone()), 0..3);
        // Not every model has virtual threads, and not every operation can be aimed at one.
        let parts = (select(choices), select(&["virtual", "platform"][..]), script(), script());
        let read = Cell::new(0);
        let run = runner(1200).run(&parts, |(choice, kind, first, second)| {
            let text = format!(
                "model = '{}'\nprotocols.{choice}\n\
                 threads = [{{ name = 'first', kind = '{kind}', run = {first:?} }}, {{ kind = 'platform', run = {second:?} }}]",
                runtime.name()
            );
            read.set(read.get() + u32::from(assert_read_or_explained(&text)));
            Ok(())
        });
        run.unwrap();
        assert!(read.get() >= 60, "{} ran only {} scenarios", runtime.name(), read.get());
    }
}

fn recording() -> String {
    first_failure(RACE).to_json()
}

fn assert_replayed_or_explained(text: &str) {
    match Recording::parse(text) {
        Ok(recording) => {
            assert!(!story::tell(&recording.trace).is_empty());
            if let Err(error) = recording.replay(&catalog(), &Overrides::default()) {
                assert!(!error.message.is_empty());
            }
        }
        Err(error) => assert!(error.message().contains("recording"), "{error}"),
    }
}

#[test]
fn mangled_recordings() {
    let run = runner(300).run(&mangled(recording()), |text| {
        assert_replayed_or_explained(&text);
        Ok(())
    });
    run.unwrap();
}

/// Well-formed JSON gets further into the reader than mangled text does.
#[test]
fn recordings_with_a_wrong_value() {
    fn pointers(value: &Value, path: String) -> Vec<String> {
        let children: Vec<(String, &Value)> = match value {
            Value::Object(map) => map.iter().map(|(key, it)| (key.clone(), it)).collect(),
            Value::Array(list) => {
                list.iter().enumerate().map(|(i, it)| (i.to_string(), it)).collect()
            }
            _ => Vec::new(),
        };
        let below =
            children.into_iter().flat_map(|(key, it)| pointers(it, format!("{path}/{key}")));
        below.chain([path.clone()]).collect()
    }
    let original: Value = serde_json::from_str(&recording()).unwrap();
    let values =
        vec![json!(0), json!(1), json!(u32::MAX), json!(""), json!("é"), json!([]), json!(null)];
    let edits = (select(pointers(&original, String::new())), select(values));
    let run = runner(700).run(&edits, |(pointer, value)| {
        let mut edited = original.clone();
        *edited.pointer_mut(&pointer).unwrap() = value;
        assert_replayed_or_explained(&edited.to_string());
        Ok(())
    });
    run.unwrap();
}
