//! The steps that can be taken in a state, and which of them commute.

use crate::engine::budget::Meter;
use crate::engine::{Attempt, Choice, Choices, Decision, GaveUp, Machine};
use crate::{ActorId, CellId};

/// Each is held for every state of an execution.
const MOST_MOVES: usize = 10_000;

/// One way for one actor to step, with the cells that it touches in the present state.
#[derive(Clone)]
pub(super) struct Move {
    pub decision: Decision,
    pub is_optional: bool,
    reads: Vec<CellId>,
    writes: Vec<CellId>,
}

impl Move {
    pub fn actor(&self) -> ActorId {
        self.decision.actor
    }

    /// Whether each does the same after the other. A step is a function of the cells that it reads,
    /// so its footprint cannot change unless one of those is written.
    pub fn commutes_with(&self, other: &Self) -> bool {
        self.actor() != other.actor() && !self.disturbs(other) && !other.disturbs(self)
    }

    fn disturbs(&self, other: &Self) -> bool {
        (self.writes.iter()).any(|cell| other.reads.contains(cell) || other.writes.contains(cell))
    }
}

/// Every move that does not block, ordered by actor.
pub(super) fn enabled(machine: &mut Machine, meter: &Meter<'_>) -> Result<Vec<Move>, GaveUp> {
    let mut moves = Vec::new();
    for actor in machine.model().actors() {
        let mut next = (!machine.has_ended(actor)).then(Vec::new);
        while let Some(choices) = next {
            if machine.probe(actor, Choices::StartingWith(&choices)) != Attempt::Blocked {
                moves.push(Move {
                    decision: machine.decision(),
                    is_optional: machine.tx().headway.optional,
                    reads: machine.reads(),
                    writes: machine.writes().to_vec(),
                });
            }
            next = next_combination(&machine.choices());
            if next.is_some() {
                meter.check()?;
            }
            if moves.len() > MOST_MOVES {
                return Err(GaveUp::Limit(format!(
                    "loom takes {MOST_MOVES} ways on from one state"
                )));
            }
        }
    }
    Ok(moves)
}

fn next_combination(made: &[Choice]) -> Option<Vec<u32>> {
    let open = (made.iter()).rposition(|choice| choice.taken + 1 < choice.arity)?;
    let mut next: Vec<u32> = made[..=open].iter().map(|choice| choice.taken).collect();
    next[open] += 1;
    Some(next)
}
