//! Which verdict follows from what the two revisions predict and what a JVM did.

use crate::confirm::Verdict::{self, CannotTell, Confirmed, Refuted};
use crate::confirm::dialect::Symptom;
use crate::confirm::fact::{Fact, Facts};
use crate::confirm::transcript::{Ending, Transcript};
use crate::confirm::trial::Predictions;

/// A letter stands for the facts of a step. The failure is in the second.
fn verdict(faulty: &str, repaired: &str, jvm: &str, ending: Ending) -> Verdict {
    let steps = |letters: &str| {
        let facts = |letter: char| {
            let mut facts = Facts::default();
            facts.extend([Fact(letter.into())]);
            facts
        };
        letters.chars().map(facts).collect::<Vec<_>>()
    };
    let symptom = Some(Symptom::Says(&["bad return"]));
    let predictions =
        Predictions { faulty: steps(faulty), repaired: steps(repaired), failure: 1, symptom };
    predictions.judge(&Transcript { steps: steps(jvm), ending }).result
}

#[test]
fn the_jvm_must_side_with_one_revision_against_the_other() {
    assert_eq!(verdict("aaf", "aar", "aaf", Ending::Done), Confirmed);
    assert_eq!(verdict("aaf", "aar", "aar", Ending::Done), Refuted);
    assert_eq!(verdict("aaf", "aar", "aax", Ending::Done), CannotTell);
    assert_eq!(verdict("aaa", "aaa", "aaa", Ending::Done), CannotTell);
}

#[test]
fn a_jvm_that_strays_before_the_decisive_step_shows_nothing() {
    assert_eq!(verdict("aaf", "aar", "xaf", Ending::Done), CannotTell);
    assert_eq!(verdict("aaf", "aar", "xar", Ending::Done), CannotTell);
    assert_eq!(verdict("faf", "rar", "raf", Ending::Done), CannotTell);
}

#[test]
fn a_difference_before_the_failure_is_not_the_failure() {
    assert_eq!(verdict("faa", "raa", "faa", Ending::Done), CannotTell);
}

#[test]
fn only_the_predicted_crash_confirms_and_only_once_it_is_due() {
    let died = |line: &str| Ending::Died(vec![line.to_owned()]);
    assert_eq!(verdict("aaf", "aar", "a", died("a bad return")), Confirmed);
    assert_eq!(verdict("aaa", "aaa", "aa", died("a bad return")), Confirmed);
    assert_eq!(verdict("aaf", "aar", "", died("a bad return")), CannotTell);
    assert_eq!(verdict("aaf", "aar", "a", died("out of memory")), CannotTell);
    assert_eq!(verdict("aaf", "aar", "a", Ending::Hung), CannotTell);
}
