//! What the checker says of each shipped case: its verdict, and the number of states or the length
//! of the counterexample. A change that only moves code must leave all of it as it is.
//!
//! `VMRACE_PIN=1 cargo test --test cli pins::` writes the files in `pins/` afresh.

use crate::corpus::{corpus, on_one_core};
use std::collections::BTreeSet;
use std::{env, fs};
use vmrace::scenario::Engine;
use vmrace::search::{Outcome, Status};
use vmrace::sim::engine::Verdict;

fn figures(outcome: &Outcome) -> String {
    match &outcome.report.verdict {
        Verdict::Verified => format!("verified in {} states", outcome.report.states.unwrap()),
        Verdict::Violation(found) => {
            format!("{} in {} steps", found.property, found.schedule.decisions.len())
        }
        other => format!("{other:?}"),
    }
}

#[track_caller]
fn assert_pinned(runtime: &str) {
    let (mut found, mut surprises) = (String::new(), Vec::new());
    for (label, case, model) in corpus() {
        if case.model == runtime && case.suits(Engine::Check) {
            let outcome = on_one_core(Engine::Check).outcome(&case, &model);
            let line = format!("{}: {}", label.trim_end(), figures(&outcome));
            found += &format!("{line}\n");
            if outcome.status() != Status::AsExpected {
                surprises.push(format!("{line}, missing {:?}", outcome.missed_witnesses()));
            }
        }
    }
    let path = format!("tests/cli/pins/{runtime}.txt");
    if env::var_os("VMRACE_PIN").is_some() {
        fs::write(&path, &found).unwrap();
    }
    assert!(surprises.is_empty(), "not as their scenarios expect:\n{}", surprises.join("\n"));
    let pinned = fs::read_to_string(&path).unwrap();
    let [pinned, found] = [&pinned, &found].map(|text| text.lines().collect::<BTreeSet<_>>());
    let sign = |line| if pinned.contains(line) { '-' } else { '+' };
    let changes: Vec<_> =
        pinned.symmetric_difference(&found).map(|line| format!("{} {line}", sign(line))).collect();
    assert!(
        changes.is_empty(),
        "{path} differs. If that is meant, run this test with VMRACE_PIN=1.\n{}",
        changes.join("\n")
    );
}

#[test]
fn openj9_vm() {
    assert_pinned("openj9");
}

#[test]
fn openj9_access() {
    assert_pinned("openj9-access");
}

#[test]
fn barriers() {
    assert_pinned("hotspot-field-entry");
    assert_pinned("openj9-value-profile");
}

#[test]
fn hotspot() {
    assert_pinned("hotspot");
}
