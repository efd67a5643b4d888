//! Showing each case as it ends, and the totals after the last.

use super::results::Results;
use crate::BadInput;
use crate::command::outputs::write_report;
use crate::command::plan::Entry;
use crate::command::shell::complain;
use crate::output::{ASIDE, counted, printable, say, tell};
use crate::report::junit::Junit;
use crate::report::{json, text};
use crate::scenario::{Case, Mention};
use crate::search::{Baseline, Outcome, Status};
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

/// A case whose search is over.
pub struct Finished {
    pub outcome: Outcome,
    /// Empty unless its failures are to be told.
    pub story: String,
    pub time: Duration,
    /// Why each recording or scenario that was asked for is missing.
    pub unwritten: Vec<anyhow::Error>,
}

impl Finished {
    /// What came of `writing`. An error is kept for after the verdict.
    pub fn wrote<T>(&mut self, writing: anyhow::Result<Option<T>>) -> Option<T> {
        writing.map_err(|error| self.unwritten.push(error)).ok().flatten()
    }
}

pub struct Reporter<'a> {
    results: &'a Results,
    pub baseline: Option<Baseline>,
    junit: Junit,
    statuses: Vec<Status>,
    skipped: usize,
    /// Whether every file that was asked for has been written.
    is_all_written: bool,
    started: Instant,
}

impl<'a> Reporter<'a> {
    pub fn new(results: &'a Results) -> Self {
        Self {
            results,
            baseline: None,
            junit: Junit::default(),
            statuses: Vec::new(),
            skipped: 0,
            is_all_written: true,
            started: Instant::now(),
        }
    }

    pub fn refuse(&mut self, scenario: &str, error: &BadInput) {
        self.junit.add_bad_input(scenario, error);
        self.statuses.push(Status::BadInput);
    }

    pub fn begin(&self, entry: &Entry) -> io::Result<()> {
        if self.results.json { Ok(()) } else { say!("{}", entry.heading()) }
    }

    pub fn skip(&mut self, entry: &Entry, case: &Case, reason: &str) -> io::Result<()> {
        self.skipped += 1;
        self.junit.add_skipped(entry.file.label(), case, reason);
        let name = name_column(entry, case);
        if self.results.json {
            // Every line of JSON has a verdict, and a skipped case has none.
            tell!("skip  {}  {name}{reason}", printable(entry.file.label()));
            return Ok(());
        }
        say!("  {ASIDE}skip  {name}{reason}{ASIDE:#}")
    }

    pub fn report(&mut self, entry: &Entry, finished: &Finished) -> io::Result<()> {
        self.show(entry, finished)?;
        for error in &finished.unwritten {
            complain(&BadInput::new(format!("{error:#}")));
            self.is_all_written = false;
        }
        Ok(())
    }

    fn show(&mut self, entry: &Entry, finished: &Finished) -> io::Result<()> {
        let Finished { outcome, story, time, .. } = finished;
        self.statuses.push(outcome.status());
        self.junit.add_outcome(entry.file.label(), outcome, story, *time);
        let baseline = self.baseline.as_ref().filter(|_| outcome.passed());
        let missed = baseline.map(|baseline| baseline.missed_by(outcome));
        if self.results.json {
            return json::print(&json::Line::new(entry.file.label(), outcome, missed.as_deref()));
        }
        let (badge, name) = (text::badge(outcome.status()), name_column(entry, &outcome.case));
        say!("  {badge}  {name}{}", printable(&text::verdict(outcome)))?;
        let mut details = text::remarks(outcome);
        if outcome.passed() && (entry.mention == Mention::Named || self.results.coverage) {
            details.extend(text::findings(outcome));
        }
        details.extend(missed.iter().flat_map(|missed| text::coverage(outcome, missed)));
        for detail in details {
            say!("        {ASIDE}{}{ASIDE:#}", printable(&detail))?;
        }
        if story.is_empty() { Ok(()) } else { say!("{story}") }
    }

    /// Writes the JUnit report however the cases `ended`, or an earlier one would pass for it.
    pub fn finish(mut self, ended: anyhow::Result<()>) -> anyhow::Result<Status> {
        if let Err(error) = &ended {
            let cause = error.downcast_ref::<BadInput>().cloned();
            let cause = cause.unwrap_or_else(|| BadInput::new(format!("{error:#}")));
            self.junit.add_bad_input("the command", &cause);
        }
        if let Some(path) = &self.results.junit {
            write_report(path, &self.junit.to_xml()?)?;
        }
        ended?;
        if !self.results.json && self.statuses.len() + self.skipped > 1 {
            say!("\n{}", self.totals())?;
        }
        let worst = self.statuses.into_iter().max().unwrap_or(Status::AsExpected);
        Ok(if self.is_all_written { worst } else { Status::BadInput })
    }

    fn totals(&self) -> String {
        let count = |status| self.statuses.iter().filter(|&&it| it == status).count();
        let mut totals = format!("{} as expected", counted(count(Status::AsExpected), "case"));
        let others = [
            (count(Status::NotAsExpected), "not as expected"),
            (count(Status::GaveUp), "incomplete"),
            (self.skipped, "skipped"),
            (count(Status::BadInput), "refused as bad input"),
        ];
        for (count, words) in others.into_iter().filter(|&(count, _)| count > 0) {
            totals += &format!(", {count} {words}");
        }
        // Saved results stay the same from run to run, so that they can be compared.
        if io::stdout().is_terminal() {
            totals += &format!(" ({:.1} s)", self.started.elapsed().as_secs_f64());
        }
        totals
    }
}

/// The case's name, padded to line up with its scenario's other cases.
fn name_column(entry: &Entry, case: &Case) -> String {
    let lengths = entry.cases.iter().filter_map(|case| Some(case.name.as_ref()?.chars().count()));
    let width = lengths.max().unwrap_or(0).min(40);
    (case.name.as_deref()).map(|name| format!("{:width$}  ", printable(name))).unwrap_or_default()
}
