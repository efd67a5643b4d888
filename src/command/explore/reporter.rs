//! Telling and saving each finding as it comes, and the summary at the end.

use super::{Arguments, json, text};
use crate::BadInput;
use crate::command::explain::save;
use crate::command::outputs::{cannot_write, write_report};
use crate::explore::{Exploration, Finding, Summary};
use crate::output::{counted, say};
use crate::report::junit::Junit;
use crate::report::{self, progress};
use crate::scenario::Scenario;
use crate::search::{Baseline, Status};
use crate::shrink::regression;
use crate::story;
use anyhow::Context;
use indicatif::ProgressBar;
use std::path::{Path, PathBuf};
use vmrace_models::runtime::Catalog;
use vmrace_sim::engine::Budget;

pub struct Reporter<'a> {
    arguments: &'a Arguments,
    exploration: &'a Exploration,
    catalog: &'a Catalog,
    line: ProgressBar,
    junit: Junit,
    findings: usize,
}

impl<'a> Reporter<'a> {
    /// Refuses a folder that cannot be made now, and not after an hour's search.
    pub fn new(
        arguments: &'a Arguments,
        exploration: &'a Exploration,
        catalog: &'a Catalog,
    ) -> anyhow::Result<Self> {
        if let Some(folder) = &arguments.save {
            std::fs::create_dir_all(folder).with_context(|| cannot_write(folder))?;
        }
        let (line, junit) = (progress::line(), Junit::default());
        Ok(Self { arguments, exploration, catalog, line, junit, findings: 0 })
    }

    pub fn progress(&self, summary: &Summary) {
        let findings = counted(summary.findings.len(), "finding");
        self.line.set_message(format!("{}, {findings}", text::effort(summary)));
    }

    pub fn found(&mut self, finding: &Finding) -> anyhow::Result<()> {
        self.findings += 1;
        let saved = self.arguments.save.as_deref().map(|it| self.save(finding, it)).transpose()?;
        let mut recording = finding.recording.clone();
        // Without a diagnosis the story is only longer.
        _ = recording.diagnose(self.catalog, &Budget::default());
        let story = story::tell_in(self.arguments.telling.detail(), &recording.trace);
        let told = text::finding(self.findings, finding, &story, saved.as_deref());
        let name = format!("finding {}: {}", self.findings, text::title(finding));
        let message = &recording.violation().message;
        self.junit.add_test(&self.suite(), &name, Status::NotAsExpected, message, &told);
        self.line.suspend(|| match self.arguments.json {
            true => {
                report::json::print(&json::Found::new(self.findings, finding, saved.as_deref()))
            }
            false => say!("{told}"),
        })?;
        Ok(())
    }

    fn save(&self, finding: &Finding, folder: &Path) -> anyhow::Result<PathBuf> {
        let scenario = regression(&finding.recording, self.catalog).map_err(BadInput::from)?;
        let scenario = Scenario { title: Some(text::title(finding)), ..scenario };
        let plain = |c: char| if c.is_alphanumeric() { c } else { '-' };
        let property: String = finding.recording.property().chars().map(plain).collect();
        save(&scenario, &folder.join(format!("{}-{property}.toml", self.findings)))
    }

    fn suite(&self) -> String {
        format!("explore {}", self.exploration.model)
    }

    pub fn finish(mut self, summary: &Summary) -> anyhow::Result<()> {
        self.line.finish_and_clear();
        let missed = self.arguments.coverage.then(|| self.missed_steps(summary)).flatten();
        let told = text::summary(self.exploration, summary, missed.as_deref());
        if let Some(path) = &self.arguments.junit {
            // Each finding is a failed test already.
            let doubt = summary.doubt().filter(|_| summary.findings.is_empty());
            let status = if doubt.is_some() { Status::GaveUp } else { Status::AsExpected };
            self.junit.add_test(&self.suite(), "search", status, &doubt.unwrap_or_default(), &told);
            write_report(path, &self.junit.to_xml()?)?;
        }
        match self.arguments.json {
            true => report::json::print(&json::Sum::new(self.exploration, summary, missed))?,
            false => say!("{told}")?,
        }
        Ok(())
    }

    fn missed_steps(&self, summary: &Summary) -> Option<Vec<String>> {
        let Exploration { model, interrupt, .. } = self.exploration;
        let budget = Budget { interrupt: interrupt.clone(), ..Budget::default() };
        let missed =
            Baseline::of_model(self.catalog, model, &budget)?.missed(model, &summary.steps);
        Some(
            missed
                .iter()
                .map(|&(site, label)| format!("{} {label}", report::text::site(site)))
                .collect(),
        )
    }
}
