//! Random walks ahead of a sweep. They reach deep states at once, so they meet most conflicts and
//! most values before those could cost the sweep a restart or a repacking.

use super::Halt;
use super::expander::{Expander, Flaw};
use super::reduction::Visible;
use crate::engine::tables::dictionary::Code;
use crate::engine::{Dice, GaveUp};

const LONGEST_WALK: usize = 1_000;

/// A walk that has come to a flaw.
pub struct Sighting {
    pub flaw: Flaw,
    pub path: Vec<Vec<u64>>,
}

/// Takes about `transitions` from the initial state, and answers the conflicts that it met. The first
/// flaw goes into `sighting`, where it outlasts an error. It stops at the first state that has conflicts, since they change the transitions.
/// `expander` must have a roomy layout and no arranger.
pub fn scout(
    expander: &mut Expander<'_>,
    initial: &[Code],
    dice: &mut Dice,
    (transitions, tree_bytes): (u64, usize),
    sighting: &mut Option<Sighting>,
) -> Result<Visible, GaveUp> {
    let (mut taken, mut successors) = (0, Vec::new());
    while taken < transitions && expander.conflicts.is_empty() {
        expander.tables.dictionary.account.check()?;
        expander.tables.trim(tree_bytes);
        let mut path = vec![expander.tables.layout.state_of(initial.iter().copied())];
        while let Some(state) = path.last().filter(|_| path.len() <= LONGEST_WALK) {
            taken += 1;
            successors.clear();
            let flaw = match expander.expand(state, &mut successors) {
                Ok(expansion) => expansion.flaw,
                Err(Halt::GaveUp(reason)) => return Err(reason),
                Err(_) => unreachable!("only an arranger finds an asymmetry"),
            };
            if let Some(flaw) = flaw {
                sighting.get_or_insert_with(|| Sighting { flaw, path: path.clone() });
            }
            if successors.is_empty() || !expander.conflicts.is_empty() {
                break;
            }
            path.push(successors.swap_remove(dice.below(successors.len())));
        }
    }
    Ok(std::mem::take(&mut expander.conflicts))
}
