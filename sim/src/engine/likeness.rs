//! Telling two models apart by running them side by side.

use super::{Attempt, Choices, Dice, Machine, contain};
use crate::{ActorId, Model};

const RUNS: u64 = 200;
const STEPS_PER_RUN: usize = 500;

/// Whether a sample of executions goes the same way in both models: the same lines of code write
/// the same values.
pub fn run_alike(left: &Model, right: &Model) -> bool {
    let is_same_size =
        left.actors().len() == right.actors().len() && left.cells().len() == right.cells().len();
    let sample = || {
        let mut pair = [left, right].map(Machine::new);
        left.cells().all(|cell| pair[0].tx().get_any(cell) == pair[1].tx().get_any(cell))
            && (0..RUNS).all(|seed| one_run_is_alike(&mut pair, seed))
    };
    is_same_size && contain(sample) == Ok(true)
}

fn one_run_is_alike(pair: &mut [Machine; 2], seed: u64) -> bool {
    for machine in pair.iter_mut() {
        machine.load_dice(Dice::new(seed));
        machine.restart();
    }
    let mut dice = Dice::new(!seed);
    let mut actors: Vec<ActorId> = pair[0].model().actors().collect();
    for _ in 0..STEPS_PER_RUN {
        if actors.is_empty() {
            break;
        }
        let index = dice.below(actors.len());
        let [left, right] = pair.each_mut().map(|machine| {
            let pending = machine.pending(actors[index]);
            let attempt = machine.step(actors[index], Choices::Any);
            let writes = machine.writes();
            let values: Vec<_> = writes.iter().map(|&it| (it, machine.tx().get_any(it))).collect();
            (attempt, pending, values)
        });
        match left.0 {
            _ if left != right => return false,
            Attempt::Taken | Attempt::Blocked => {}
            Attempt::Impossible => drop(actors.swap_remove(index)),
            Attempt::Failed(_) | Attempt::Exceeded(_) => break,
        }
    }
    true
}
