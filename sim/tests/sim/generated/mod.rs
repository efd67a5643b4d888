//! Every engine against brute force, on random programs.
//!
//! `VMRACE_TEST_PROGRAMS=4000` gives each family that many, in place of the default.

mod arbitrary;
mod brute_force;
mod interpreter;
mod modelled;
mod program;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::num::NonZeroUsize;
use std::ops::Range;

use brute_force::Truth;
use program::{Memory, Program};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseResult, TestRng, TestRunner};
use vmrace_sim::Model;
use vmrace_sim::engine::{
    Budget, GaveUp, LoomSearch, Report, Sampling, Search, StepBound, Verdict, check,
    check_with_loom, simulate, simulate_with_shuttle,
};

const PROGRAMS: u32 = 60;

/// How many states the programs of a family have.
struct Size {
    states: Range<usize>,
    /// One of them counts as this many programs.
    weight: u32,
}

const SMALL: Size = Size { states: 0..3_000, weight: 1 };
/// Only these have levels wide enough for the checker to share out.
const LARGE: Size = Size { states: 20_000..60_000, weight: 60 };

/// How many programs showed each thing, so that agreement is not vacuous.
#[derive(Default, Debug)]
struct Census(RefCell<BTreeMap<&'static str, u32>>);

impl Census {
    fn count(&self, what: &'static str, seen: bool) {
        *self.0.borrow_mut().entry(what).or_default() += u32::from(seen);
    }

    #[track_caller]
    fn assert_at_least(&self, percent: u32, what: &str) {
        let counts = self.0.borrow();
        let seen = counts.get(what).copied().unwrap_or(0);
        assert!(100 * seen >= percent * counts["programs"], "too few show {what}: {counts:#?}");
    }
}

#[test]
fn engines_agree_with_brute_force() {
    let census = compare_all(arbitrary::sequentially_consistent(), SMALL);
    census.assert_at_least(20, "nothing broken");
    census.assert_at_least(10, program::DEADLOCK);
    census.assert_at_least(10, program::INVARIANT);
    census.assert_at_least(5, program::ASSERTION);
    census.assert_at_least(10, "an endless execution");
    census.assert_at_least(50, "a reduction");
    census.assert_at_least(40, "loom finishing");
}

#[test]
fn engines_agree_with_brute_force_on_store_buffers() {
    let census = compare_all(arbitrary::with_store_buffers(), SMALL);
    census.assert_at_least(20, "a weak outcome");
}

#[test]
fn the_checker_agrees_with_brute_force_on_fair_cycles() {
    let census = compare_all(arbitrary::with_obligations(), SMALL);
    census.assert_at_least(15, "starvation");
    census.assert_at_least(15, "progress in an endless execution");
    census.assert_at_least(1, "progress by strong fairness alone");
}

#[test]
fn symmetry_saves_states_and_changes_no_verdict() {
    compare_all(arbitrary::symmetric(), SMALL).assert_at_least(70, "a saving by symmetry");
}

#[test]
fn a_false_declaration_of_symmetry_changes_no_verdict() {
    compare_all(arbitrary::falsely_symmetric(), SMALL).assert_at_least(20, "nothing broken");
}

#[test]
fn large_searches_agree_with_brute_force() {
    compare_all(arbitrary::four_threads(), LARGE).assert_at_least(90, "a reduction");
}

fn compare_all(programs: impl Strategy<Value = Program>, size: Size) -> Census {
    let programs_wanted =
        env::var("VMRACE_TEST_PROGRAMS").map_or(PROGRAMS, |count| count.parse().unwrap());
    let cases = programs_wanted.div_ceil(size.weight);
    let config = Config {
        cases,
        max_global_rejects: u32::MAX,
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let census = Census::default();
    if let Err(failure) = runner.run(&programs, |program| compare(&program, &size, &census)) {
        panic!("{failure}");
    }
    println!("{:#?}", census.0.borrow());
    census
}

fn compare(program: &Program, size: &Size, census: &Census) -> TestCaseResult {
    let Some(truth) = brute_force::truth(program, &size.states) else {
        return Err(TestCaseError::reject("another size"));
    };
    let case = Case { model: modelled::model(program), truth, census };
    case.take_census(program);
    case.compare_checker(program)?;
    case.compare_loom()?;
    case.compare_samplers()
}

struct Case<'a> {
    model: Model,
    truth: Truth,
    census: &'a Census,
}

impl Case<'_> {
    fn take_census(&self, program: &Program) {
        let Self { truth, census, .. } = self;
        census.count("programs", true);
        census.count("nothing broken", truth.broken.is_empty());
        truth.broken.iter().for_each(|property| census.count(property, true));
        census.count("an endless execution", truth.can_run_for_ever);
        if program.pending.is_some() {
            let progresses = !truth.broken.contains(program::PROGRESS);
            census.count("starvation", truth.starves);
            census.count("progress in an endless execution", progresses && truth.can_run_for_ever);
            census.count(
                "progress by strong fairness alone",
                progresses && truth.starves_under_weak_fairness,
            );
        }
        if program.memory != Memory::Sc {
            let strong = Program { memory: Memory::Sc, ..program.clone() };
            let strong = brute_force::truth(&strong, &SMALL.states);
            census.count(
                "a weak outcome",
                strong.is_some_and(|strong| strong.outcomes != truth.outcomes),
            );
        }
    }

    fn compare_checker(&self, program: &Program) -> TestCaseResult {
        let checker = |reduction, symmetry, jobs| {
            let jobs = NonZeroUsize::new(jobs).unwrap();
            let search = Search { reduction, symmetry, jobs, ..Search::default() };
            let name = format!("checker, reduction {reduction}, symmetry {symmetry}, {jobs} jobs");
            self.compare_exhaustive(&name, |model| check(model, &search))
        };
        let plain = checker(false, false, 1)?;
        let reduced = checker(true, false, 1)?;
        self.census.count("a reduction", reduced.states < plain.states);
        let (in_parallel, alone) = if program.symmetric > 0 {
            let symmetric = checker(false, true, 1)?;
            self.census.count("a saving by symmetry", symmetric.states < plain.states);
            (checker(true, true, 2)?, checker(true, true, 1)?)
        } else {
            prop_assert_eq!(checker(false, false, 2)?, plain);
            (checker(true, false, 2)?, reduced)
        };
        prop_assert_eq!(in_parallel.first_broken, alone.first_broken);
        Ok(())
    }

    /// A search stops at its first violation, so each property also gets one of its own.
    fn compare_exhaustive(
        &self,
        name: &str,
        engine: impl Fn(&Model) -> Report,
    ) -> Result<Summary, TestCaseError> {
        let whole = engine(&self.model.checking(|_| false));
        prop_assert_eq!(&whole.verdict, &Verdict::Verified, "{}", name);
        prop_assert_eq!(&whole.findings.outcomes, &self.truth.outcomes, "{}", name);
        prop_assert_eq!(&whole.findings.witnesses, &self.truth.witnesses, "{}", name);
        for property in self.model.properties() {
            let verdict = engine(&self.model.checking(|other| other == property)).verdict;
            let right = if self.truth.broken.contains(property.as_str()) {
                verdict.broken_property() == Some(property)
            } else {
                verdict == Verdict::Verified
            };
            prop_assert!(right, "{name} on {property}: {verdict:?}, but {:?}", self.truth);
        }
        let verdict = engine(&self.model).verdict;
        let right = match verdict.broken_property() {
            Some(property) => self.truth.broken.contains(property),
            None => verdict == Verdict::Verified && self.truth.broken.is_empty(),
        };
        prop_assert!(right, "{name}: {verdict:?}, but {:?}", self.truth);
        Ok(Summary {
            states: whole.states,
            first_broken: verdict.broken_property().map(str::to_owned),
        })
    }

    fn compare_loom(&self) -> TestCaseResult {
        let loom = |model: &Model, preemption_bound| {
            let budget = Budget { states: Some(300), ..Budget::default() };
            check_with_loom(model, &LoomSearch { preemption_bound, budget })
        };
        let whole = loom(&self.model.checking(|_| false), None);
        let finished = whole.verdict != Verdict::Incomplete(GaveUp::States);
        self.census.count("loom finishing", finished);
        if finished {
            prop_assert!(!self.truth.can_run_for_ever, "loom: {:?}", whole.verdict);
            self.compare_exhaustive("loom", |model| loom(model, None))?;
        }
        self.compare_partial("loom, bounded", &loom(&self.model, Some(1)))
    }

    fn compare_samplers(&self) -> TestCaseResult {
        let sampling = |runs| Sampling { runs, bound: StepBound::Asked(60), ..Sampling::default() };
        for model in [&self.model, &self.model.checking(|_| false)] {
            self.compare_partial("simulator", &simulate(model, &sampling(10)))?;
            self.compare_partial("shuttle", &simulate_with_shuttle(model, &sampling(4)))?;
        }
        Ok(())
    }

    fn compare_partial(&self, name: &str, report: &Report) -> TestCaseResult {
        let Report { verdict, findings, .. } = report;
        let possible = match verdict.broken_property() {
            Some(property) => self.truth.broken.contains(property),
            None => matches!(verdict, Verdict::NoViolation | Verdict::Incomplete(GaveUp::States)),
        };
        prop_assert!(
            possible
                && findings.outcomes.is_subset(&self.truth.outcomes)
                && findings.witnesses.is_subset(&self.truth.witnesses),
            "{name}: {report:?}, but {:?}",
            self.truth
        );
        Ok(())
    }
}

/// What settings of one engine are compared by.
#[derive(PartialEq, Eq, Debug)]
struct Summary {
    states: Option<u64>,
    first_broken: Option<String>,
}
