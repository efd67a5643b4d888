//! Taking each case in turn through search, explanation and recording.

use super::reporter::{Finished, Reporter};
use super::results::Results;
use crate::BadInput;
use crate::command::args::Selection;
use crate::command::explain::{Explanation, explain};
use crate::command::plan::{Entry, Plan};
use crate::command::recorder::Recorder;
use crate::command::shell::CommandLine;
use crate::output::{counted, printable, tell};
use crate::recording::Recording;
use crate::report::progress;
use crate::scenario::{Case, Engine, Mention, Overrides};
use crate::search::{Baseline, Campaign, Outcome, Search, Shard, Status};
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use vmrace_models::runtime::Catalog;
use vmrace_sim::engine::{GaveUp, Report, Verdict};

/// How far a sampling engine goes through a case's seeds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seeds {
    UntilFailure,
    All,
    For(Duration),
}

pub struct Session<'a> {
    pub catalog: &'a Catalog,
    pub selection: &'a Selection,
    pub overrides: Overrides,
    pub search: Search,
    pub seeds: Seeds,
    pub shard: Shard,
    pub results: &'a Results,
}

impl Session<'_> {
    pub fn run(mut self) -> anyhow::Result<Status> {
        let mut plan = Plan::read(self.selection, &self.overrides, self.catalog)?;
        let mut recorder = Recorder::new(&self.results.recording, &plan)?;
        let attempts = plan.attempts(self.search.engine);
        let mut attempted = 0;
        for entry in &mut plan.entries {
            entry.cases.iter_mut().for_each(|case| self.shard.narrow(case));
            attempted += entry.cases.iter().filter(|case| attempts(entry.mention, case)).count();
        }
        if attempted == 0 && plan.refused.is_empty() {
            let error = format!("no case here lists `{}` among its `engines`", self.search.engine);
            return Err(BadInput::new(error).help("name a file to attempt it anyway").into());
        }
        if let Seeds::For(duration) = &mut self.seeds {
            *duration /= u32::try_from(attempted)?.max(1);
        }
        let baseline = (self.results.coverage)
            .then(|| Baseline::sample(self.catalog, &plan.cases().collect::<Vec<_>>()));
        let mut reporter = Reporter::new(self.results, baseline, &plan.refused);
        for entry in &plan.entries {
            reporter.begin(entry)?;
            for case in &entry.cases {
                if !attempts(entry.mention, case) {
                    let reason = format!("`{}` is not among its `engines`", self.search.engine);
                    reporter.skip(entry, case, &reason)?;
                } else if case.runs == 0 {
                    reporter.skip(entry, case, "this shard has none of its seeds")?;
                } else {
                    reporter.report(entry, &self.attempt(entry, case, &mut recorder)?)?;
                }
            }
        }
        reporter.finish()
    }

    fn attempt(
        &self,
        entry: &Entry,
        case: &Case,
        recorder: &mut Recorder<'_>,
    ) -> anyhow::Result<Finished> {
        let started = Instant::now();
        let outcome = self.outcome(entry, case, recorder)?;
        let is_wanted = entry.mention == Mention::Named && !self.results.json;
        let is_told = is_wanted || outcome.status() != Status::AsExpected;
        let is_saved = recorder.is_asked_for() || self.results.explanation.saves();
        let time = started.elapsed();
        let mut finished = Finished { outcome, story: String::new(), time, unwritten: Vec::new() };
        if is_told || is_saved || self.seeds != Seeds::UntilFailure {
            self.explain_and_record(entry, &mut finished, started, recorder)?;
        }
        if !is_told {
            finished.story.clear();
        }
        Ok(finished)
    }

    fn outcome(
        &self,
        entry: &Entry,
        case: &Case,
        recorder: &Recorder<'_>,
    ) -> anyhow::Result<Outcome> {
        let model = entry.build(case, self.catalog)?;
        if self.search.budget.interrupt.load(Ordering::Relaxed) {
            let report = Report::new(Verdict::Incomplete(GaveUp::Interrupted));
            return Ok(Outcome::new(case, self.search.engine, &model, report, Vec::new()));
        }
        let search = progress::watched(&self.search, case.name.as_deref().unwrap_or_default());
        let duration = match self.seeds {
            Seeds::UntilFailure => return Ok(search.outcome(case, &model)),
            Seeds::All => None,
            Seeds::For(duration) => Some(duration),
        };
        let campaign = Campaign { search: &search, case, model: &model, duration };
        Ok(campaign.run(|recording| {
            // Each is recorded again once the campaign is over, which is when an error counts.
            if let Ok(Some(path)) = recorder.save_in_folder(entry, recording) {
                let (cause, path) = (recording.cause(), path.display().to_string());
                tell!("\rfound {cause}; recorded as {}", printable(&path));
            }
        }))
    }

    /// Adds the story of each failure, with the commands that reproduce it.
    fn explain_and_record(
        &self,
        entry: &Entry,
        finished: &mut Finished,
        started: Instant,
        recorder: &mut Recorder<'_>,
    ) -> anyhow::Result<()> {
        let Finished { outcome, story: text, unwritten, .. } = finished;
        let mut written = |path: anyhow::Result<Option<PathBuf>>| {
            path.map_err(|error| unwritten.push(error)).ok().flatten()
        };
        let arguments = &self.results.explanation;
        for failure in &mut outcome.failures {
            let found = &failure.recording;
            let mut search = self.search.clone();
            search.budget.time = search.budget.time.map(|it| it.saturating_sub(started.elapsed()));
            let Explanation { recording, mut story } =
                explain(found, arguments, &search, self.catalog)?;
            if let Some(path) = written(arguments.save(&recording, self.catalog)) {
                writeln!(story, "Saved as a scenario in {}", printable(&path.to_string_lossy()))?;
            }
            failure.saved = written(recorder.save(entry, &recording));
            if self.seeds != Seeds::UntilFailure {
                let runs = counted(outcome.report.executions.unwrap_or(0), "run");
                writeln!(text, "\n{}: {} of {runs}", found.cause(), failure.count)?;
            }
            writeln!(text, "\n{story}")?;
            writeln!(text, "reproduce: {}", self.reproduction(entry, found))?;
            if let Some(path) = &failure.saved {
                writeln!(text, "replay:    {}", CommandLine::new("replay", path))?;
            }
        }
        Ok(())
    }

    /// The command that finds `found` again, and nothing else.
    fn reproduction(&self, entry: &Entry, found: &Recording) -> CommandLine {
        let (overrides, search) = (&self.overrides, &self.search);
        let command = if search.engine.samples() { "run" } else { "check" };
        let mut line = CommandLine::new(command, &entry.path);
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
