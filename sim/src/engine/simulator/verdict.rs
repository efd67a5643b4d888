//! From how a sampled run ended to its verdict.

use std::iter::successors;

use super::{Seed, StepBound};
use crate::Model;
use crate::engine::budget::Meter;
use crate::engine::replay::confirm_within;
use crate::engine::run::End;
use crate::engine::{Decision, GaveUp, Schedule, Verdict, hang};

/// A run that never ended is examined after so many steps, then four times as many, and so on.
const FIRST_EXAMINED: usize = 256;
/// A hang that begins later than this is not looked for.
const LAST_EXAMINED: usize = 1 << 20;

/// `rerun` answers the first so many decisions of the same run.
pub(in crate::engine) fn conclude(
    model: &Model,
    (seed, bound): (Seed, StepBound),
    end: End,
    meter: &Meter<'_>,
    rerun: impl FnOnce(usize) -> Result<Vec<Decision>, GaveUp>,
) -> Result<Verdict, GaveUp> {
    let (property, schedule) = match end {
        End::Passed => return Ok(Verdict::NoViolation),
        End::GaveUp(reason) => return Err(*reason),
        End::Broke(property) => {
            (property, Schedule { decisions: rerun(usize::MAX)?, loop_start: None })
        }
        End::Stalled => match (first_hang(model, &rerun(LAST_EXAMINED)?, meter), bound) {
            (Ok(Some(hang)), _) => hang,
            (Ok(None), StepBound::Asked(steps)) if steps < LAST_EXAMINED as u64 / 4 => {
                return Ok(Verdict::NoViolation);
            }
            (Err(reason @ (GaveUp::Time | GaveUp::Interrupted)), _) => return Err(reason),
            (_, StepBound::Asked(steps)) => return Err(GaveUp::Stalled(steps)),
            (_, StepBound::Budget(steps)) => return Err(GaveUp::Steps(steps)),
        },
    };
    Ok(confirm_within(model, (property, schedule), Some(seed), meter))
}

/// Only the answer for the whole run can be "it does not hang".
fn first_hang(
    model: &Model,
    decisions: &[Decision],
    meter: &Meter<'_>,
) -> Result<Option<hang::Hang>, GaveUp> {
    let lengths = successors(Some(FIRST_EXAMINED), |length| Some(length * 4));
    for length in lengths.take_while(|&length| length < decisions.len() / 8) {
        if let Some(hang) = hang::examine(model, &decisions[..length], meter)? {
            return Ok(Some(hang));
        }
    }
    hang::examine(model, decisions, meter)
}
