//! What follows a case's search: stories, recordings, and the commands that reproduce them.

use super::reporter::Finished;
use crate::command::attempt::Attempt;
use crate::command::explain::{self, Explanation, explain};
use crate::command::plan::Entry;
use crate::command::recorder::Recorder;
use crate::command::shell::CommandLine;
use crate::output::{counted, printable_path};
use crate::recording::Recording;
use crate::scenario::{Engine, Overrides};
use crate::search::{Failure, Search};
use anyhow::Context;
use std::fmt::Write;
use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;
use vmrace_models::runtime::Catalog;

pub struct Chronicler<'a, 'r> {
    pub catalog: &'a Catalog,
    pub overrides: &'a Overrides,
    pub search: &'a Search,
    pub arguments: &'a explain::Arguments,
    pub entry: &'a Entry,
    pub attempt: &'a Attempt<'a>,
    pub recorder: &'a mut Recorder<'r>,
}

impl Chronicler<'_, '_> {
    /// Tells and records each failure.
    pub fn add_failures(
        &mut self,
        finished: &mut Finished,
        is_campaign: bool,
    ) -> anyhow::Result<()> {
        let allowance = &self.attempt.allowance;
        for Failure { recording: found, count, .. } in take(&mut finished.outcome.failures) {
            if is_campaign {
                let runs = counted(finished.outcome.report.executions.unwrap_or(0), "run");
                writeln!(finished.story, "\n{}: {count} of {runs}", found.cause())?;
            }
            let mut found = Arc::new(found);
            let Explanation { recording, mut story } =
                explain(&mut found, self.arguments, allowance, self.catalog)?;
            if let Some(path) =
                finished.wrote(self.arguments.save(&recording, allowance, self.catalog))
            {
                writeln!(story, "Saved as a scenario in {}", printable_path(&path))?;
            }
            writeln!(finished.story, "\n{story}")?;
            writeln!(finished.story, "reproduce: {}", self.reproduction(&found))?;
            let saved = self.record(&recording, finished)?;
            drop(recording);
            // Work that was left behind may still hold it.
            let recording = Arc::try_unwrap(found).unwrap_or_else(|shared| shared.outline());
            finished.outcome.failures.push(Failure { recording, count, saved });
        }
        Ok(())
    }

    /// Tells and records the case's only run, as far as either was asked for.
    pub fn add_pass(&mut self, finished: &mut Finished) -> anyhow::Result<()> {
        if !self.arguments.is_full() && !self.recorder.is_asked_for() {
            return Ok(());
        }
        let run = self.attempt.passing_run().context("cannot write the passing run down");
        let Some(mut run) = finished.wrote(run.map(|run| Some(Arc::new(run)))) else {
            return Ok(());
        };
        if self.arguments.is_full() {
            let told = explain(&mut run, self.arguments, &self.attempt.allowance, self.catalog)?;
            writeln!(finished.story, "\n{}", told.story)?;
        }
        if self.recorder.is_asked_for() {
            self.record(&run, finished)?;
        }
        Ok(())
    }

    fn record(
        &mut self,
        recording: &Recording,
        finished: &mut Finished,
    ) -> anyhow::Result<Option<PathBuf>> {
        let saved = finished.wrote(self.recorder.save(self.entry, recording));
        if let Some(path) = &saved {
            writeln!(finished.story, "replay:    {}", CommandLine::new("replay", path))?;
        }
        Ok(saved)
    }

    /// The command that finds `found` again, and nothing else.
    fn reproduction(&self, found: &Recording) -> CommandLine {
        let (overrides, search) = (self.overrides, self.search);
        let command = if search.engine.samples() { "run" } else { "check" };
        let mut line = CommandLine::new(command, &self.entry.path);
        line.option("case", found.case.as_ref());
        for (protocol, revision) in &overrides.protocols {
            line.option("set", Some(format!("{protocol}={revision}")));
        }
        line.option("expect", overrides.expect.as_ref());
        line.option("memory", overrides.memory);
        let is_foreign = matches!(search.engine, Engine::Loom | Engine::Shuttle);
        line.option("engine", is_foreign.then_some(search.engine));
        line.option("preemptions", search.preemptions);
        line.option("strategy", overrides.strategy);
        line.option("steps", overrides.steps);
        line.option("max-steps", search.steps_max);
        line.option("seed", found.seed);
        line.option("runs", found.seed.and(Some(1)));
        line.flag("no-reduction", !search.reduction);
        line.flag("no-symmetry", !search.symmetry);
        line
    }
}
