//! The report that `--junit` writes: a suite for each scenario, and a test for each case.

use super::text;
use crate::BadInput;
use crate::scenario::Case;
use crate::search::{Outcome, Status};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::time::Duration;

#[derive(Default)]
pub struct Junit {
    suites: Vec<TestSuite>,
}

impl Junit {
    pub fn add_outcome(&mut self, scenario: &str, outcome: &Outcome, story: &str, time: Duration) {
        let status = test_status(outcome.status(), &text::verdict(outcome), story);
        let mut test = TestCase::new(test_name(scenario, &outcome.case), status);
        let lines = [vec![text::verdict(outcome)], text::remarks(outcome)].concat();
        test.set_time(time).set_system_out(lines.join("\n"));
        self.add(scenario, test);
    }

    pub fn add_test(&mut self, suite: &str, name: &str, status: Status, message: &str, text: &str) {
        let mut test = TestCase::new(name, test_status(status, message, text));
        test.set_system_out(anstream::adapter::strip_str(text).to_string());
        self.add(suite, test);
    }

    pub fn add_skipped(&mut self, scenario: &str, case: &Case, reason: &str) {
        let mut status = TestCaseStatus::skipped();
        status.set_message(reason);
        self.add(scenario, TestCase::new(test_name(scenario, case), status));
    }

    pub fn add_bad_input(&mut self, scenario: &str, error: &BadInput) {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(error.message()).set_description(error.to_string());
        self.add(scenario, TestCase::new(scenario, status));
    }

    fn add(&mut self, scenario: &str, mut test: TestCase) {
        test.set_classname(scenario);
        let mut suite = (self.suites.pop_if(|suite| suite.name.as_str() == scenario))
            .unwrap_or_else(|| TestSuite::new(scenario));
        suite.add_test_case(test);
        self.suites.push(suite);
    }

    pub fn to_xml(&self) -> anyhow::Result<String> {
        let mut report = Report::new("vmrace");
        report.add_test_suites(self.suites.iter().cloned());
        // The writer drops control characters, but not these two, which XML forbids as well.
        Ok(report.to_string()?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
    }
}

fn test_status(status: Status, message: &str, story: &str) -> TestCaseStatus {
    let mut status = match status {
        Status::AsExpected => TestCaseStatus::success(),
        Status::NotAsExpected => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::GaveUp | Status::BadInput => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_message(message).set_description(anstream::adapter::strip_str(story).to_string());
    status
}

fn test_name(scenario: &str, case: &Case) -> String {
    let parts: Vec<&str> =
        [&case.title, &case.name].into_iter().flatten().map(|it| &**it).collect();
    if parts.is_empty() { scenario.to_owned() } else { parts.join(": ") }
}
