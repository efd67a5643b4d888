//! Testing a declared symmetry against what the model does.

use super::group::Permutation;
use super::{Arranger, Asymmetry};
use crate::engine::checker::Halt;
use crate::engine::checker::expander::{Expander, Expansion};
use crate::engine::checker::layout::State;
use crate::engine::checker::tables::Tables;

/// Until a worker has made this many comparisons, it tests each state under every permutation.
const THOROUGH: usize = 20_000;

impl Arranger<'_> {
    /// Fails unless every permutation leaves the initial state, and who is a daemon, as it is.
    pub fn probe_initial(
        &mut self,
        tables: &mut Tables<'_>,
        initial: &Vec<u64>,
    ) -> Result<(), Asymmetry> {
        let (dictionary, group) = (tables.dictionary, self.group);
        let daemon =
            |slot| dictionary.actor_in(slot).map(|actor| dictionary.model.is_daemon(actor));
        let mut alike =
            (0..dictionary.slots()).all(|slot| daemon(slot) == daemon(group.first_like(slot)));
        // The exchanges of neighbours come first, and generate the rest.
        for &permutation in group.listed.iter().take(super::group::MOST_MEMBERS) {
            alike &= self.permuted(tables, initial, permutation)?.as_ref() == Some(initial);
        }
        if alike { Ok(()) } else { Err(Asymmetry("the threads do not start alike".to_owned())) }
    }

    /// Whether every state is still being tested.
    pub fn is_thorough(&self) -> bool {
        self.mappings.comparisons < THOROUGH
    }

    /// Fails if a rearrangement of `state` does not lead to the same rearrangement of `successors`.
    /// Answers `None` if the layout is too narrow to tell.
    pub fn probe<S: State>(
        &mut self,
        expander: &mut Expander<'_>,
        state: &S,
        (expansion, successors): (Expansion, &[S]),
    ) -> Result<Option<()>, Halt> {
        let listed = &self.group.listed;
        let turn = self.mappings.comparisons % listed.len();
        for &permutation in if self.is_thorough() { listed } else { &listed[turn..=turn] } {
            self.mappings.comparisons += 1;
            let Some(mut expected) =
                self.all_permuted(&mut expander.tables, successors, permutation)?
            else {
                return Ok(None);
            };
            let Some(twin) = self.permuted(&mut expander.tables, state, permutation)? else {
                return Ok(None);
            };
            let mut found = Vec::new();
            let twins = expander.expand(&twin, &mut found)?;
            if twins.overflowed {
                return Ok(None);
            }
            let gist = |expansion: Expansion| (expansion.flaw, expansion.exceeded.is_some());
            if gist(twins) != gist(expansion) || as_set(&mut found) != as_set(&mut expected) {
                return Err(Asymmetry(blame(&expander.tables, &found, &expected)).into());
            }
        }
        Ok(Some(()))
    }

    /// Adds the outcome of each other arrangement of a final state. `None` if one does not fit.
    pub fn observe<S: State>(
        &mut self,
        tables: &mut Tables<'_>,
        state: &S,
    ) -> Result<Option<()>, Halt> {
        for &permutation in &self.group.listed {
            let Some(twin) = self.permuted(tables, state, permutation)? else {
                return Ok(None);
            };
            tables.observe(twin.as_ref())?;
        }
        Ok(Some(()))
    }

    fn all_permuted<S: State>(
        &mut self,
        tables: &mut Tables<'_>,
        states: &[S],
        permutation: Permutation,
    ) -> Result<Option<Vec<S>>, Asymmetry> {
        states.iter().map(|state| self.permuted(tables, state, permutation)).collect()
    }
}

fn as_set<S: State>(states: &mut Vec<S>) -> &[S] {
    states.sort_unstable_by(|left, right| left.as_ref().cmp(right.as_ref()));
    states.dedup();
    states
}

/// Names the slots in which an unmatched successor differs from the nearest on the other side.
fn blame<S: State>(tables: &Tables<'_>, found: &[S], expected: &[S]) -> String {
    let (dictionary, layout) = (tables.dictionary, tables.layout);
    let differing = |one: &S, other: &S| -> Vec<usize> {
        (0..dictionary.slots())
            .filter(|&slot| layout.get(one.as_ref(), slot) != layout.get(other.as_ref(), slot))
            .collect()
    };
    let nearest = |own: &[S], others: &[S]| {
        let unmatched = own.iter().find(|state| !others.contains(state))?;
        others.iter().map(|other| differing(unmatched, other)).min_by_key(Vec::len)
    };
    let name = |slot| match dictionary.actor_in(slot) {
        Some(actor) => dictionary.model.name(actor).to_owned(),
        None => dictionary.model.cell_name(crate::Id::new(slot)),
    };
    match nearest(found, expected).or_else(|| nearest(expected, found)) {
        Some(slots) => format!(
            "their order decides {}",
            slots.into_iter().map(name).collect::<Vec<_>>().join(", ")
        ),
        None => "their order decides whether a step or a property fails".to_owned(),
    }
}
