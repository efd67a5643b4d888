//! Random walks ahead of a sweep. They reach deep states at once, so they meet most conflicts and
//! most values before those could cost the sweep a restart or a repacking.

use super::Limits;
use super::reduction::Visible;
use super::worker::Walker;
use crate::engine::tables::dictionary::Code;
use crate::engine::{Dice, GaveUp};

const LONGEST_WALK: usize = 1_000;

/// Takes about `transitions` from the initial state, and answers the conflicts that it met. It
/// stops at the first state that has any, since they change the transitions. `walker` must have a
/// roomy layout.
pub fn scout(
    walker: &mut Walker<'_>,
    initial: &[Code],
    dice: &mut Dice,
    transitions: u64,
    limits: &Limits<'_>,
) -> Result<Visible, GaveUp> {
    let expander = &mut walker.expander;
    let (mut taken, mut successors) = (0, Vec::new());
    while taken < transitions && expander.conflicts.is_empty() {
        limits.meter.check()?;
        expander.tables.trim(limits.tree_bytes);
        let mut state = expander.tables.layout.state_of(initial.iter().copied());
        for _ in 0..LONGEST_WALK {
            taken += 1;
            successors.clear();
            expander.expand(&state, &mut successors)?;
            if successors.is_empty() || !expander.conflicts.is_empty() {
                break;
            }
            state = successors.swap_remove(dice.below(successors.len()));
        }
    }
    Ok(std::mem::take(&mut expander.conflicts))
}
