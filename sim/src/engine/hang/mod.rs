//! Hangs. A thread hangs in a state from which it has no way at all on to its end, or to the next
//! round of its `forever`. That needs no fairness: a thread that can merely starve does not hang.
//!
//! Every engine asks here, so the question has one answer. It is settled by visiting the states
//! that can follow, one step at a time, with neither reduction nor symmetry.

mod region;
mod round;

pub(super) use region::{Escape, Region, Way};

use super::account::Account;
use super::budget::Meter;
use super::tables::dictionary::Dictionary;
use super::tables::layout::Layout;
use super::tables::learner::Learner;
use super::tables::merges::check_merges;
use super::tables::{Knowledge, Tables};
use super::{Decision, GaveUp, Schedule};
use crate::values::Label;
use crate::{Model, Property};

/// An engine that stores no states of its own visits this many, to judge one of its executions.
const MOST_EXAMINED: usize = 200_000;

/// An execution in which a thread hangs, and the property that it is said to break: a leads-to
/// property of the model's that fails with it, or else [`DEADLOCK`](crate::DEADLOCK).
pub(super) type Hang = (Property, Schedule);

/// The hang that `decisions` lead into, if they do.
///
/// # Errors
/// If there are too many states to tell.
pub(super) fn examine(
    model: &Model,
    decisions: &[Decision],
    meter: &Meter<'_>,
) -> Result<Option<Hang>, GaveUp> {
    after(model, decisions, meter, |tables, initial, state| {
        let stuck = Region::new(tables, MOST_EXAMINED).stuck(state, Escape::Progress)?;
        (!stuck.is_empty()).then(|| explain(tables, initial, decisions)).transpose()
    })
}

/// The threads that hang after `decisions`.
pub(super) fn stuck(
    model: &Model,
    decisions: &[Decision],
    meter: &Meter<'_>,
) -> Result<Vec<Label>, GaveUp> {
    after(model, decisions, meter, |tables, initial, state| {
        let stuck = Region::new(tables, usize::MAX).stuck(state, Escape::Progress)?;
        // A loop that counts its rounds in hidden state only seems to have no way out.
        check_merges(tables.dictionary, &Vec::from_iter(tables.layout.codes(initial)))?;
        Ok(stuck)
    })
}

/// Carries on from `decisions`, after which a thread hangs, to where nothing new can happen.
/// `tables` must have a roomy layout.
pub(super) fn explain(
    tables: &mut Tables<'_>,
    initial: &[u64],
    decisions: &[Decision],
) -> Result<Hang, GaveUp> {
    round::settle(Region::new(tables, usize::MAX), initial, decisions)
}

/// Gives `work` fresh tables, the initial state, and the state after `decisions`.
fn after<R>(
    model: &Model,
    decisions: &[Decision],
    meter: &Meter<'_>,
    work: impl FnOnce(&mut Tables<'_>, &[u64], &[u64]) -> Result<R, GaveUp>,
) -> Result<R, GaveUp> {
    let dictionary = Dictionary::new(model, Account::new(meter))?;
    let (layout, mut knowledge) = (Layout::roomy(&dictionary), Knowledge::new(&dictionary));
    let initial = layout.state_of(Learner::initial(&dictionary)?);
    let mut tables = Tables::new(&dictionary, &layout, &mut knowledge);
    let follow = |state: Vec<u64>, decision| tables.follow(&state, decision);
    let state = decisions.iter().try_fold(initial.clone(), follow)?;
    work(&mut tables, &initial, &state)
}
