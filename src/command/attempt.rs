//! Building one case and searching it, within its budget.

use super::allowance::{Allowance, Done, Share};
use super::plan::Entry;
use crate::BadInput;
use crate::recording::Recording;
use crate::report::progress;
use crate::scenario::Case;
use crate::search::{Campaign, Failure, Fate, Outcome, Search};
use std::time::Duration;
use vmrace_models::runtime::Catalog;
use vmrace_sim::engine::{Counterexample, GaveUp, Report, Seed, Simulator, Verdict};
use vmrace_sim::{Model, ModelBuilder, Protection};

pub struct Attempt<'a> {
    pub allowance: Allowance,
    search: Search,
    case: &'a Case,
    model: Result<Model, GaveUp>,
}

impl<'a> Attempt<'a> {
    /// Starts the clock, and builds the model. The line of progress calls it `subject`.
    pub fn begin(
        search: &Search,
        subject: &str,
        entry: &Entry,
        case: &'a Case,
        catalog: &Catalog,
    ) -> Result<Self, BadInput> {
        let search = progress::watched(search, subject);
        let allowance = Allowance::start(&search.budget, entry.time_spent);
        let model = entry.build(case, catalog, &allowance)?;
        Ok(Self { allowance, search, case, model })
    }

    /// Does `work` with what is left of the budget.
    pub fn spend<T: Send + 'static>(
        &self,
        share: Share,
        work: impl FnOnce(&Search, &Case, &Model) -> T + Send + 'static,
    ) -> Result<Done<T>, GaveUp> {
        let (search, case, model) = (self.search.clone(), self.case.clone(), self.model.clone()?);
        self.allowance.spend(share, move |budget| work(&Search { budget, ..search }, &case, &model))
    }

    /// Searches up to the first violation.
    pub fn outcome(&self) -> Outcome {
        self.conclude(self.try_outcome())
    }

    /// Tries all the seeds, or as many as fit into `duration`.
    pub fn campaign(
        &self,
        duration: Option<Duration>,
        on_new_cause: impl FnMut(&Recording) + Send + 'static,
    ) -> Outcome {
        let fits = duration.zip(self.search.budget.time).is_some_and(|(asked, most)| asked <= most);
        self.conclude(self.spend(Share::Rest, move |search, case, model| {
            // What the building took is no reason to call a campaign of the right length cut short.
            let duration = if fits { duration.min(search.budget.time) } else { duration };
            Campaign { search, case, model, duration }.run(on_new_cause)
        }))
    }

    /// The run of the case's first seed, which is known to pass.
    pub fn passing_run(&self) -> Result<Recording, GaveUp> {
        let record = |search: &Search, case: &Case, model: &Model| {
            let seed = Seed(case.seed);
            let schedule = Simulator::new(model, &search.sampling(case)).schedule(seed)?;
            Recording::of_pass(case, model, seed, schedule, &search.budget)
        };
        self.spend(Share::Overtime, record)?.result
    }

    /// Searches with `protection` switched off.
    pub fn mutant(&self, protection: Protection) -> Fate {
        match self.spend(Share::Rest, move |it, case, model| it.mutate(case, model, protection)) {
            Ok(Done { result: Fate::Undecided(_), stopped: Some(reason) }) | Err(reason) => {
                Fate::Undecided(reason)
            }
            Ok(done) => done.result,
        }
    }

    fn try_outcome(&self) -> Result<Done<Outcome>, GaveUp> {
        let Done { result: report, stopped } = self.spend(Share::Rest, Search::report)?;
        let model = self.model.clone()?;
        let outcome = |report, failures| {
            let result = Outcome::new(self.case, self.search.engine, &model, report, failures);
            Ok(Done { result, stopped })
        };
        match &report.verdict {
            Verdict::Violation(found) => {
                let failure = Failure::new(self.record(&model, found));
                outcome(report, vec![failure])
            }
            Verdict::Incomplete(_) => outcome(report, Vec::new()),
            // Whether a pass counts may take further runs to say.
            _ => {
                self.spend(Share::Overtime, |search, case, model| search.judge(case, model, report))
            }
        }
    }

    /// The verdict stands, even if there is nothing left to write the steps down with.
    fn record(&self, model: &Model, found: &Counterexample) -> Recording {
        let copy = found.clone();
        let work = move |search: &Search, case: &Case, model: &Model| {
            Recording::within(case, search.engine, model, &copy, &search.budget)
        };
        match self.spend(Share::Overtime, work) {
            Ok(done) => done.result,
            Err(_) => Recording::untold(self.case, self.search.engine, model, found),
        }
    }

    fn conclude(&self, done: Result<Done<Outcome>, GaveUp>) -> Outcome {
        let Done { result: mut outcome, stopped } = match done {
            Ok(done) => done,
            Err(reason) => return self.given_up(reason),
        };
        if let (Verdict::Incomplete(reason @ GaveUp::Interrupted), Some(cause)) =
            (&mut outcome.report.verdict, stopped)
        {
            *reason = cause;
        }
        outcome
    }

    fn given_up(&self, reason: GaveUp) -> Outcome {
        let model = self.model.clone().unwrap_or_else(|_| ModelBuilder::new().build());
        let report = Report::new(Verdict::Incomplete(reason));
        let mut outcome = Outcome::new(self.case, self.search.engine, &model, report, Vec::new());
        outcome.report.remarks.clear();
        outcome
    }
}
