//! Finding hangs during a sweep, without keeping the graph.
//!
//! A thread that hangs still hangs in some set of states that nothing leads out of. Put all states
//! in any one order: the greatest of that set leads to no greater state, however far. Few states
//! are such peaks, and nearly all the others show it in one transition.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::Halt;
use super::expander::Expander;
use crate::engine::GaveUp;
use crate::engine::hang::{Escape, Region};
use crate::engine::tables::dictionary::{Code, Slot};
use crate::engine::tables::layout::{Layout, State};

/// So many states are expanded in search of a greater one, before the slower question is asked.
const MOST_CLIMBED: usize = 48;

pub struct Peaks {
    /// The slots that can differ, actors first. An actor's codes mostly grow as it runs.
    order: Vec<Slot>,
}

impl Peaks {
    pub fn new(expander: &Expander<'_>) -> Self {
        let (dictionary, layout) = (expander.tables.dictionary, expander.tables.layout);
        let cells = dictionary.model.cells().len();
        let slots = (cells..dictionary.slots()).chain(0..cells);
        Self { order: slots.filter(|&slot| layout.has_bits(slot)).collect() }
    }

    /// Whether a thread hangs in `state`, which `expander` has just expanded. It may answer no if
    /// the thread hangs in a greater state too.
    #[inline]
    pub fn hangs<S: State>(
        &self,
        expander: &mut Expander<'_>,
        state: &S,
        successors: &[S],
    ) -> Result<bool, Halt> {
        let layout = expander.tables.layout;
        if expander.forced(successors).any(|next| self.is_greater(layout, next, state)) {
            return Ok(false);
        }
        // The sweep must not learn of conflicts in an order that depends on the codes.
        let conflicts = std::mem::take(&mut expander.conflicts);
        let hangs = self.examine(expander, state, successors);
        expander.conflicts = conflicts;
        match hangs {
            // It rules out a pass, but a violation that the sweep has yet to meet says more.
            Err(Halt::GaveUp(fault @ GaveUp::ModelFault(_))) => {
                expander.tables.dictionary.fault.get_or_init(|| fault);
                Ok(false)
            }
            hangs => hangs,
        }
    }

    #[cold]
    fn examine<S: State>(
        &self,
        expander: &mut Expander<'_>,
        state: &S,
        successors: &[S],
    ) -> Result<bool, Halt> {
        if self.can_climb(expander, state, successors)? {
            return Ok(false);
        }
        expander.prove_tasks(state.as_ref())?;
        let stuck = expander.roomily(state.as_ref(), |tables, _, state| {
            Region::new(tables, usize::MAX).stuck(state, Escape::NoReturn)
        })?;
        Ok(!stuck.is_empty())
    }

    /// Best first, by the sweep's own transitions.
    fn can_climb<S: State>(
        &self,
        expander: &mut Expander<'_>,
        peak: &S,
        successors: &[S],
    ) -> Result<bool, Halt> {
        let layout = expander.tables.layout;
        let (mut seen, mut open) = (FxHashSet::from_iter([peak.clone()]), BinaryHeap::new());
        let mut successors = successors.to_vec();
        for _ in 0..MOST_CLIMBED {
            for next in expander.forced(&successors) {
                if self.is_greater(layout, next, peak) {
                    return Ok(true);
                }
                if seen.insert(next.clone()) {
                    open.push((self.height(layout, next), next.clone()));
                }
            }
            let Some((_, state)) = open.pop() else { break };
            successors.clear();
            let expansion = expander.expand(&state, &mut successors)?;
            if expansion.overflowed {
                break;
            }
            // Nothing leads back from there, or the sweep will end there.
            if expansion.is_final || expansion.flaw.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn is_greater<S: State>(&self, layout: &Layout, one: &S, other: &S) -> bool {
        let codes = |&slot| (layout.get(one.as_ref(), slot), layout.get(other.as_ref(), slot));
        self.order.iter().map(codes).find(|(one, other)| one != other).is_some_and(|(a, b)| a > b)
    }

    /// Enough of the order to say which state to try first.
    fn height<S: State>(&self, layout: &Layout, state: &S) -> [Code; 8] {
        let code = |&slot| layout.get(state.as_ref(), slot);
        std::array::from_fn(|place| self.order.get(place).map_or(0, code))
    }
}
