//! Testing a declared symmetry against what the model does.

use super::group::Permutation;
use super::{Arranger, Asymmetry};
use crate::engine::checker::Halt;
use crate::engine::checker::expander::{Expander, Expansion};
use crate::engine::tables::Tables;
use crate::engine::tables::layout::State;

const ORDER_DECIDES_FAILURE: &str = "their order decides whether a step or a property fails";

/// How much one worker has tested, from which follows how much it can afford to.
#[derive(Default)]
pub struct Effort {
    states: usize,
    comparisons: usize,
}

impl Effort {
    /// Up to this many comparisons every state is tested in full, which proves a small search.
    const THOROUGH: usize = 20_000;
    /// Up to this many, and one more for every 32nd state, so is each in which something is new.
    const FOR_NOVELTIES: usize = 100_000;
    /// One state in this many is tested in any case.
    const INTERVAL: usize = 64;

    /// The permutations under which to test the next state.
    #[inline]
    fn next<'a>(&mut self, all: &'a [Permutation], is_novel: bool) -> &'a [Permutation] {
        self.states += 1;
        let allowance =
            if is_novel { Self::FOR_NOVELTIES + self.states / 32 } else { Self::THOROUGH };
        let chosen = if self.comparisons < allowance {
            all
        } else if is_novel || self.states.is_multiple_of(Self::INTERVAL) {
            std::slice::from_ref(&all[self.comparisons % all.len()])
        } else {
            &[]
        };
        self.comparisons += chosen.len();
        chosen
    }
}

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

    /// Tests the state that `expander` has just expanded, as far as that is due. Answers `None` if
    /// the layout is too narrow to tell.
    #[inline]
    pub fn probe<S: State>(
        &mut self,
        expander: &mut Expander<'_>,
        state: &S,
        result: (Expansion, &[S]),
    ) -> Result<Option<()>, Halt> {
        let novelties = expander.tables.novelties.clone();
        let permutations = self.mappings.effort.next(&self.group.listed, !novelties.is_empty());
        for &permutation in permutations {
            if self.compare(expander, state, result, permutation)?.is_none() {
                return Ok(None);
            }
        }
        // An invariant that only some threads have takes no new way in the arrangement stored.
        if !novelties.is_empty() && permutations.len() == self.group.listed.len() {
            for successor in result.1 {
                self.compare_invariants(&mut expander.tables, successor)?;
            }
        }
        novelties.into_iter().for_each(|leaf| expander.tables.known.trees.make_familiar(leaf));
        Ok(Some(()))
    }

    /// Fails if the invariants say one thing of `state` and another of some rearrangement of it.
    fn compare_invariants<S: State>(
        &mut self,
        tables: &mut Tables<'_>,
        state: &S,
    ) -> Result<(), Halt> {
        let broken = tables.check_invariants(state.as_ref())?.err();
        for &permutation in &self.group.listed {
            let twin =
                self.permuted(tables, state, permutation)?.expect("`compare` found that it fits");
            if broken != tables.check_invariants(twin.as_ref())?.err() {
                return Err(Asymmetry(ORDER_DECIDES_FAILURE.to_owned()).into());
            }
        }
        Ok(())
    }

    /// Fails if the rearranged state does not lead to the rearranged successors.
    fn compare<S: State>(
        &mut self,
        expander: &mut Expander<'_>,
        state: &S,
        (expansion, successors): (Expansion, &[S]),
        permutation: Permutation,
    ) -> Result<Option<()>, Halt> {
        let tables = &mut expander.tables;
        let expected = self.all_permuted(tables, successors, permutation)?;
        let Some((mut expected, twin)) = expected.zip(self.permuted(tables, state, permutation)?)
        else {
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
        None => ORDER_DECIDES_FAILURE.to_owned(),
    }
}
