//! Taking each case in turn through search, explanation and recording.

use super::chronicler::Chronicler;
use super::reporter::{Finished, Reporter};
use super::results::Results;
use crate::BadInput;
use crate::command::allowance::{Allowance, Share};
use crate::command::args::Selection;
use crate::command::attempt::Attempt;
use crate::command::plan::{Entry, Plan};
use crate::command::recorder::{Folder, Recorder};
use crate::command::shell::complain;
use crate::output::{printable_path, tell, warn};
use crate::recording::Recording;
use crate::scenario::{Case, Engine, Mention, Overrides};
use crate::search::{Baseline, Idle, Outcome, Search, Shard, Status};
use std::time::Duration;
use vmrace_models::runtime::Catalog;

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
        self.results.keep_apart_from(&self.selection.paths)?;
        let mut reporter = Reporter::new(self.results);
        let ended = self.run_cases(&mut reporter);
        reporter.finish(ended)
    }

    fn run_cases(&mut self, reporter: &mut Reporter<'_>) -> anyhow::Result<()> {
        let mut plan =
            Plan::read(self.selection, &self.overrides, self.catalog, &self.search.budget)?;
        plan.refused.iter().for_each(|(scenario, error)| reporter.refuse(scenario, error));
        let mut recorder = Recorder::new(&self.results.recording, &plan)?;
        let attempts = plan.attempts(self.search.engine);
        let attempted = self.share_out(&mut plan, &attempts)?;
        if let Seeds::For(duration) = &mut self.seeds {
            *duration /= attempted;
        }
        if self.results.coverage {
            reporter.baseline = self.baseline(&mut plan, attempted);
        }
        let (mut passed, mut idle) = (false, None);
        for entry in &plan.entries {
            reporter.begin(entry)?;
            for case in &entry.cases {
                if !attempts(entry.mention, case) {
                    let reason = format!("`{}` is not among its `engines`", self.search.engine);
                    reporter.skip(entry, case, &reason)?;
                } else if case.runs == 0 {
                    reporter.skip(entry, case, "this shard has none of its seeds")?;
                } else {
                    let finished = self.attempt(entry, case, &mut recorder)?;
                    passed |= finished.outcome.passed();
                    match self.idle_override(entry, &finished.outcome) {
                        Some(reason) => reporter.skip(entry, case, idle.insert(reason))?,
                        None => reporter.report(entry, &finished)?,
                    }
                }
            }
        }
        recorder.finish();
        if let Some(reason) = idle.filter(|_| !passed) {
            let error = BadInput::new(format!("no case passes with what --set chose: {reason}"));
            complain(&error);
            reporter.refuse("--set", &error);
        }
        Ok(())
    }

    /// Why to skip a case of a folder that would pass, but has no use for what `--set` chose.
    fn idle_override(&self, entry: &Entry, outcome: &Outcome) -> Option<String> {
        let overrides = &self.overrides.protocols;
        let is_set =
            |key: &str| overrides.iter().any(|(it, _)| it.trim().eq_ignore_ascii_case(key));
        let is_override = |idle: &Idle| matches!(idle, Idle::Revision { key, .. } if is_set(key));
        let is_skipped = entry.mention != Mention::Named && outcome.idle.iter().all(is_override);
        outcome.idle.first().filter(|_| is_skipped).map(Idle::to_string)
    }

    /// Leaves each case the seeds of this shard, and counts those that will run: at least one.
    fn share_out(
        &self,
        plan: &mut Plan,
        attempts: impl Fn(Mention, &Case) -> bool,
    ) -> Result<u32, BadInput> {
        let (mut suited, mut attempted) = (0, 0);
        for entry in &mut plan.entries {
            for case in entry.cases.iter_mut().filter(|case| attempts(entry.mention, case)) {
                self.shard.narrow(case);
                suited += 1;
                attempted += u32::from(case.runs > 0);
            }
        }
        if attempted > 0 || !plan.refused.is_empty() {
            Ok(attempted.max(1))
        } else if suited > 0 {
            let error = BadInput::new("this shard has none of the seeds, so it ran nothing");
            Err(error.help("raise --runs, or use fewer shards"))
        } else {
            let error = format!("no case here lists `{}` among its `engines`", self.search.engine);
            Err(BadInput::new(error).help("name a file to attempt it anyway"))
        }
    }

    /// The known steps, for which each of the `attempted` cases pays up to half of its time.
    fn baseline(&self, plan: &mut Plan, attempted: u32) -> Option<Baseline> {
        let mut budget = self.search.budget.clone();
        budget.time = budget.time.map(|time| time.saturating_mul(attempted));
        let allowance = Allowance::start(&budget, Duration::ZERO);
        let (catalog, cases) = (self.catalog.clone(), plan.cases().cloned().collect::<Vec<_>>());
        let sampled =
            allowance.spend(Share::Half, move |it| Baseline::sample(&catalog, &cases, &it));
        plan.entries.iter_mut().for_each(|it| it.time_spent += allowance.spent() / attempted);
        let baseline = sampled.ok().and_then(|done| done.result);
        if baseline.is_none() {
            warn("the budget left no room to find the steps that --coverage compares with");
        }
        baseline
    }

    fn attempt(
        &self,
        entry: &Entry,
        case: &Case,
        recorder: &mut Recorder<'_>,
    ) -> anyhow::Result<Finished> {
        let subject = case.name.as_deref().unwrap_or_default();
        let attempt = Attempt::begin(&self.search, subject, entry, case, self.catalog)?;
        let outcome = match self.seeds {
            Seeds::UntilFailure => attempt.outcome(),
            Seeds::All => attempt.campaign(None, announcer(recorder.folder(entry))),
            Seeds::For(time) => attempt.campaign(Some(time), announcer(recorder.folder(entry))),
        };
        let is_wanted = entry.mention == Mention::Named && !self.results.json;
        let is_told = is_wanted || outcome.status() != Status::AsExpected;
        let is_saved = recorder.is_asked_for() || self.results.explanation.saves();
        let time = attempt.allowance.spent();
        let mut finished = Finished { outcome, story: String::new(), time, unwritten: Vec::new() };
        let is_campaign = self.seeds != Seeds::UntilFailure;
        let is_one_run = self.search.engine == Engine::Run && self.overrides.runs == Some(1);
        let is_pass_wanted = is_one_run && finished.outcome.passed();
        let mut chronicler = Chronicler {
            catalog: self.catalog,
            overrides: &self.overrides,
            search: &self.search,
            arguments: &self.results.explanation,
            entry,
            attempt: &attempt,
            recorder,
        };
        if is_pass_wanted {
            chronicler.add_pass(&mut finished)?;
        } else if is_told || is_saved || is_campaign {
            chronicler.add_failures(&mut finished, is_campaign)?;
        }
        if !is_told && (self.results.json || !is_pass_wanted) {
            finished.story.clear();
        }
        Ok(finished)
    }
}

/// Records each cause of a campaign as soon as it is met, so that a kill loses none.
fn announcer(folder: Option<Folder>) -> impl FnMut(&Recording) + Send + 'static {
    move |recording| {
        // Each is recorded again once the campaign is over, which is when an error counts.
        if let Some(Ok(path)) = folder.as_ref().map(|folder| folder.save(recording)) {
            tell!("\rfound {}; recorded as {}", recording.cause(), printable_path(&path));
        }
    }
}
