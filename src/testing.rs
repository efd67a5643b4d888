//! Helpers for a user's `cargo test`.

use crate::report::text;
use crate::scenario::{Engine, Overrides, find};
use crate::search::{Outcome, Search, Status};
use crate::{BadInput, story};
use anstream::adapter::strip_str;
use std::path::Path;
use vmrace_models::runtime::Catalog;
use vmrace_sim::Model;
use vmrace_sim::engine::Verdict;

/// Asserts that every case at `path`, a scenario file or a folder of them, goes as expected.
///
/// A case is checked exhaustively, or sampled if its `engines` leave out `check`. Its verdict is
/// printed, with the story of an expected violation: `cargo test -- --nocapture` shows them.
///
/// ```no_run
/// vmrace::assert_scenarios(&vmrace::models::catalog(), "scenarios");
/// ```
///
/// # Panics
/// With the story of each surprise, and also on bad input or if an engine gives up.
#[track_caller]
pub fn assert_scenarios(catalog: &Catalog, path: impl AsRef<Path>) {
    match surprises(catalog, path.as_ref()) {
        Ok(surprises) => assert!(surprises.is_empty(), "{}", strip_str(&surprises.join("\n"))),
        Err(bad_input) => panic!("{bad_input}"),
    }
}

fn surprises(catalog: &Catalog, path: &Path) -> Result<Vec<String>, BadInput> {
    let mut surprises = Vec::new();
    for found in find(&[path.to_owned()]) {
        let file = found.file?;
        for case in file.cases(catalog, &Overrides::default())? {
            let model = case.build(catalog).map_err(|error| file.blame(error))?;
            let engine = if case.suits(Engine::Check) { Engine::Check } else { Engine::Run };
            let outcome = Search::new(engine).outcome(&case, &model);
            let account = account(file.label(), &outcome, &model);
            if outcome.status() == Status::AsExpected {
                // Unlike a write to `stdout()`, this is captured by `cargo test`.
                println!("{}", strip_str(&account));
            } else {
                surprises.push(account);
            }
        }
    }
    Ok(surprises)
}

/// The verdict of a case, and the story of its violation if it has one.
fn account(file: &str, outcome: &Outcome, model: &Model) -> String {
    let name = outcome.case.name.as_deref().unwrap_or("its only case");
    let mut lines = vec![format!("{file}, {name}: {}", text::verdict(outcome))];
    lines.extend(outcome.failures.iter().map(|it| story::explain(model, &it.recording.schedule)));
    lines.join("\n")
}

/// Asserts that no execution of `model` breaks a property.
///
/// # Panics
/// With the story of a counterexample, or if the checker gives up.
#[track_caller]
pub fn assert_verified(model: &Model) {
    match Search::new(Engine::Check).check(model).verdict {
        Verdict::Verified => {}
        Verdict::Violation(found) => {
            panic!("{}", strip_str(&story::explain(model, &found.schedule)))
        }
        Verdict::Incomplete(reason) => panic!("not verified: {reason}"),
        Verdict::NoViolation => panic!("not verified: the search was bounded"),
    }
}
