//! Comparing what a step or a claim does with what its image does.

use fixedbitset::FixedBitSet;

use super::group::Permutation;
use super::proof::Support;
use super::{Arranger, Asymmetry};
use crate::engine::GaveUp;
use crate::engine::checker::Halt;
use crate::engine::tables::dictionary::{Code, Slot};
use crate::engine::tables::learner::End;
use crate::engine::tables::trees::{LeafId, Root};
use crate::engine::tables::{Claim, Tables};
use crate::values::Label;
use crate::{ActorId, Id};

/// What has a tree.
#[derive(Clone, Copy)]
pub enum Subject {
    Step(ActorId),
    Claim(Claim),
}

/// How one way through a subject ends, and what it changes.
#[derive(PartialEq, Eq)]
struct Effect {
    /// `None` if it is taken: the local state is among the writes.
    end: Option<End>,
    optional: bool,
    writes: Vec<(Slot, Code)>,
    rounds: Vec<Label>,
}

impl Subject {
    /// Its tree, and each way through that in `state`. An actor must not have ended.
    pub(super) fn ways(
        self,
        tables: &mut Tables<'_>,
        state: &[u64],
    ) -> Result<(Root, Vec<LeafId>), GaveUp> {
        match self {
            Self::Step(actor) => {
                let leaves = tables.step(state, actor)?;
                let root = tables.root(actor, tables.local_of(state, actor));
                Ok((root.expect("it has just been looked up"), leaves))
            }
            Self::Claim(claim) => Ok((tables.claim_root(claim), vec![tables.judge(state, claim)?])),
        }
    }

    /// The slots that `leaf` writes, its actor's included.
    pub(super) fn writes(
        self,
        tables: &Tables<'_>,
        leaf: LeafId,
    ) -> impl Iterator<Item = (Slot, Code)> {
        let leaf = tables.known.trees.leaf(leaf);
        let own = match (self, leaf.end) {
            (Self::Step(actor), End::Taken(local)) => {
                Some((tables.dictionary.slot_of(actor), local))
            }
            _ => None,
        };
        tables.known.trees.writes(leaf).filter(move |_| own.is_some()).chain(own)
    }
}

impl Arranger<'_> {
    /// Fails unless the image of `subject` does the image of what `leaves` do. Answers the cells of
    /// `state` that this also depends on.
    pub(super) fn compare(
        &mut self,
        tables: &mut Tables<'_>,
        subject: Subject,
        state: &Vec<u64>,
        leaves: &[LeafId],
        permutation: Permutation,
        support: &Support,
    ) -> Result<Vec<Slot>, Halt> {
        let group = self.group;
        let twin = self.permuted(tables, state, permutation)?.expect("any code fits");
        let image = match subject {
            Subject::Step(actor) => {
                let slot = group.slot_image(tables.dictionary.slot_of(actor), permutation);
                Subject::Step(tables.dictionary.actor_in(slot).expect("actors stay actors"))
            }
            Subject::Claim(claim) => Subject::Claim(group.claims.image(group, claim, permutation)),
        };
        let (root, twins) = image.ways(tables, &twin)?;
        let (inverse, mut added) = (permutation.inverse(), tables.reads(root, &twin, None));
        added.iter_mut().for_each(|cell| *cell = group.slot_image(*cell, inverse));
        let mut is_known = FixedBitSet::with_capacity(tables.layout.slots());
        is_known.extend(support.cells.iter().copied());
        added.retain(|&cell| !is_known.put(cell));
        // Writing back what was read is no effect, whoever does it.
        let is_idle = |tables: &Tables<'_>, (slot, code): (Slot, Code)| {
            tables.layout.get(&twin, slot) == code && is_known[group.slot_image(slot, inverse)]
        };
        let expected = self.effects(tables, subject, leaves, permutation, is_idle)?;
        let found = self.effects(tables, image, &twins, Permutation::IDENTITY, is_idle)?;
        match difference(&expected, &found).or_else(|| difference(&found, &expected)) {
            Some(slots) => Err(blame(tables, &slots).into()),
            None => Ok(added),
        }
    }

    /// Blocked ways are left out, since they do nothing.
    fn effects(
        &mut self,
        tables: &mut Tables<'_>,
        subject: Subject,
        leaves: &[LeafId],
        permutation: Permutation,
        is_idle: impl Fn(&Tables<'_>, (Slot, Code)) -> bool,
    ) -> Result<Vec<Effect>, Asymmetry> {
        let (group, mut effects) = (self.group, Vec::new());
        for &leaf in leaves {
            let end = match tables.known.trees.leaf(leaf).end {
                End::Blocked => continue,
                End::Taken(_) => None,
                end => Some(end),
            };
            let mut writes = Vec::from_iter(subject.writes(tables, leaf));
            for write in &mut writes {
                let target = group.slot_image(write.0, permutation);
                *write =
                    (target, self.mappings.rename(group, tables, permutation, *write, target)?);
            }
            writes.retain(|&write| !is_idle(tables, write));
            writes.sort_unstable();
            let headway = tables.known.trees.headway(leaf);
            let rounds = headway.rounds.iter().map(|&it| group.label_image(it, permutation));
            effects.push(Effect {
                end,
                optional: headway.optional,
                writes,
                rounds: rounds.collect(),
            });
        }
        Ok(effects)
    }
}

/// If one of `own` is not among `others`: the slots in which it differs from the nearest.
fn difference(own: &[Effect], others: &[Effect]) -> Option<Vec<Slot>> {
    let odd = own.iter().find(|effect| !others.contains(effect))?;
    let differing = |other: &Effect| {
        let writes = odd.writes.iter().chain(&other.writes);
        let unshared = writes.filter(|it| !(odd.writes.contains(it) && other.writes.contains(it)));
        let mut slots = Vec::from_iter(unshared.map(|&(slot, _)| slot));
        slots.sort_unstable();
        slots.dedup();
        slots
    };
    let alike = others.iter().filter(|other| other.end == odd.end);
    Some(alike.map(differing).min_by_key(Vec::len).unwrap_or_default())
}

fn blame(tables: &Tables<'_>, slots: &[Slot]) -> Asymmetry {
    let dictionary = tables.dictionary;
    let name = |&slot: &Slot| match dictionary.actor_in(slot) {
        Some(actor) => dictionary.model.name(actor).to_owned(),
        None => dictionary.model.cell_name(Id::new(slot)),
    };
    Asymmetry(match slots {
        [] => "their order decides whether a step waits or a property fails".to_owned(),
        _ => format!("their order decides {}", Vec::from_iter(slots.iter().map(name)).join(", ")),
    })
}
