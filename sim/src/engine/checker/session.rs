//! The order of the work: scout, sweep until the reduction holds, then explain or audit.

use super::audit::audit;
use super::expander::Flaw;
use super::liveness::find_loop;
use super::path::decisions_to;
use super::reduction::Visible;
use super::scout::scout;
use super::sweep::{Keep, Sweep};
use super::symmetry::{Asymmetry, Group};
use super::worker::{Space, Walker, Worker};
use super::{Halt, Limits, Search};
use crate::Model;
use crate::engine::tables::dictionary::{Code, Dictionary};
use crate::engine::tables::layout::Layout;
use crate::engine::tables::learner::Learner;
use crate::engine::{Dice, GaveUp, Report, Schedule, Verdict, confirm};

/// Transitions that the scout takes without a conflict before the first sweep.
const FIRST_SCOUTING: u64 = 500;
/// A shortest counterexample is looked for among this many unreduced states.
const SHORTEST_WITHIN: u64 = 2_000_000;
/// Once the model is known to be faulty, a violation is looked for among this many states.
const FAULTY_WITHIN: u64 = 100_000;

pub struct Session<'a> {
    dictionary: &'a Dictionary,
    initial: Vec<Code>,
    roomy: Layout,
    group: Option<Group>,
    /// `None` without reduction.
    visible: Option<Visible>,
    workers: Vec<Worker>,
    limits: Limits<'a>,
    dice: Dice,
    report: Report,
}

impl<'a> Session<'a> {
    pub fn run(model: &Model, search: &Search, limits: Limits<'_>) -> Result<Report, Asymmetry> {
        let dictionary = Dictionary::new(model);
        let initial = match Learner::initial(&dictionary) {
            Ok(initial) => initial,
            Err(fault) => return Ok(Report::new(Verdict::Incomplete(fault))),
        };
        // Hidden steps and rearrangements would both distort who is owed a turn.
        let only_safety = model.leads_tos().next().is_none();
        let mut session = Session {
            dictionary: &dictionary,
            initial,
            roomy: Layout::roomy(&dictionary),
            group: Group::of(&dictionary).filter(|_| search.symmetry && only_safety),
            visible: (search.reduction && only_safety).then(Visible::default),
            workers: (0..limits.jobs).map(|_| Worker::new(&dictionary)).collect(),
            limits,
            dice: Dice::new(0),
            report: Report::new(Verdict::NoViolation),
        };
        let verdict = match session.decide(if only_safety { Keep::Nothing } else { Keep::Levels }) {
            Ok(verdict) => verdict,
            Err(Halt::GaveUp(reason)) => Verdict::Incomplete(reason),
            Err(Halt::Asymmetry(asymmetry)) => return Err(asymmetry),
            Err(Halt::Conflicts(_)) => unreachable!("conflicts restart the sweep"),
        };
        Ok(session.finish(verdict))
    }

    fn finish(mut self, verdict: Verdict) -> Report {
        for worker in self.workers {
            self.report.findings.merge(worker.knowledge.findings);
        }
        self.report.findings.counters.clear();
        Report { verdict, ..self.report }
    }

    fn decide(&mut self, keep: Keep) -> Result<Verdict, Halt> {
        self.probe_initial_symmetry()?;
        if let Err(fault @ GaveUp::ModelFault(_)) = self.scout(FIRST_SCOUTING) {
            // The fault may lie beyond a violation, as when a mutated protocol loses its way.
            return match self.shortest(FAULTY_WITHIN) {
                Ok(Some(verdict)) => Ok(verdict),
                _ => Err(fault.into()),
            };
        }
        loop {
            match self.sweep(keep) {
                Err(Halt::Conflicts(conflicts)) => {
                    self.visible.iter_mut().for_each(|visible| visible.extend(&conflicts));
                    // The more a restart has cost, the more it pays to prevent the next.
                    match self.scout(self.report.states.unwrap_or_default() / 8) {
                        Ok(()) | Err(GaveUp::ModelFault(_)) => {}
                        Err(reason) => return Err(reason.into()),
                    }
                }
                verdict => return verdict,
            }
        }
    }

    fn sweep(&mut self, keep: Keep) -> Result<Verdict, Halt> {
        let mut sweep = Sweep::new(
            self.dictionary,
            self.group.as_ref(),
            self.visible.as_ref(),
            &self.limits,
            keep,
        );
        let flaw = sweep.run(&self.initial, &mut self.workers);
        self.report.states = Some(sweep.states());
        if let Some((flaw, _)) = flaw? {
            drop(sweep);
            return self.explain(flaw);
        }
        if let Some((property, schedule)) = find_loop(&sweep, &mut self.workers[0], &self.limits)? {
            return Ok(confirm(&self.dictionary.model, property, schedule, None));
        }
        if let Some(limit) = sweep.exceeded {
            return Err(GaveUp::Limit(limit.to_owned()).into());
        }
        drop(sweep);
        self.walk(|walker, initial, _| audit(&mut walker.expander.tables, initial))?;
        Ok(Verdict::Verified)
    }

    /// Sweeps again for the flaw just found, this time keeping the levels. Only then does it look
    /// for a shorter way there, which may use up the budget.
    fn explain(&mut self, flaw: Flaw) -> Result<Verdict, Halt> {
        let mut sweep = Sweep::new(
            self.dictionary,
            self.group.as_ref(),
            self.visible.as_ref(),
            &self.limits,
            Keep::Levels,
        );
        let found =
            counterexample(&mut sweep, &self.initial, &mut self.workers).inspect_err(|_| {
                let property = self.dictionary.model.property_name(flaw.property());
                self.report
                    .remarks
                    .push(format!("{property} fails, but finding the way there took too much"));
            })?;
        drop(sweep);
        let lost =
            || GaveUp::ModelFault("a violation cannot be found again: hidden state".to_owned());
        let found = found.ok_or_else(lost)?;
        if self.visible.is_none() {
            return Ok(found);
        }
        match self.shortest(SHORTEST_WITHIN) {
            Ok(Some(shortest)) => Ok(shortest),
            Err(Halt::Asymmetry(asymmetry)) => Err(asymmetry.into()),
            _ => {
                self.report.remarks.push("the counterexample may not be the shortest".to_owned());
                Ok(found)
            }
        }
    }

    /// Unreduced, so that reduction changes neither a counterexample's length nor its property.
    fn shortest(&mut self, within: u64) -> Result<Option<Verdict>, Halt> {
        let limits = Limits { states: within.min(self.limits.states), ..self.limits };
        let mut sweep =
            Sweep::new(self.dictionary, self.group.as_ref(), None, &limits, Keep::Levels);
        counterexample(&mut sweep, &self.initial, &mut self.workers)
    }

    fn scout(&mut self, transitions: u64) -> Result<(), GaveUp> {
        let limits = self.limits;
        loop {
            let conflicts = self
                .walk(|walker, initial, dice| scout(walker, initial, dice, transitions, &limits))?;
            match &mut self.visible {
                Some(visible) if !conflicts.is_empty() => visible.extend(conflicts),
                _ => return Ok(()),
            }
        }
    }

    fn probe_initial_symmetry(&mut self) -> Result<(), Asymmetry> {
        self.walk(|Walker { expander, arranger }, initial, _| {
            let initial = expander.tables.layout.state_of(initial.iter().copied());
            arranger
                .as_mut()
                .map_or(Ok(()), |arranger| arranger.probe_initial(&mut expander.tables, &initial))
        })
    }

    /// Works on states that are not stored, and so need not be packed tightly.
    fn walk<R>(&mut self, work: impl FnOnce(&mut Walker<'_>, &[Code], &mut Dice) -> R) -> R {
        let space = Space {
            dictionary: self.dictionary,
            layout: &self.roomy,
            group: self.group.as_ref(),
            visible: self.visible.as_ref(),
        };
        work(&mut self.workers[0].walker(space), &self.initial, &mut self.dice)
    }
}

fn counterexample(
    sweep: &mut Sweep<'_>,
    initial: &[Code],
    workers: &mut [Worker],
) -> Result<Option<Verdict>, Halt> {
    let Some((flaw, state)) = sweep.run(initial, workers)? else {
        return Ok(None);
    };
    let decisions =
        decisions_to(sweep, &mut workers[0], sweep.levels.len() - 1, &state, Some(flaw))?;
    let property = flaw.property();
    Ok(Some(confirm(
        &sweep.space().dictionary.model,
        property,
        Schedule { decisions, loop_start: None },
        None,
    )))
}
