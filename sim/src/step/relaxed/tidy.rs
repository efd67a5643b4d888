//! Forgetting what no actor can tell any more, so that equal states are equal and loops close.

use super::audience::Interest;
use super::horizon::{Floor, Position};
use super::memory::Memory;
use super::sight::Sight;
use crate::step::Fencing;
use crate::{ActorId, CellId, Tx, value};

/// What an actor does next, which tells how old a store it could still come upon.
#[value]
#[derive(Copy)]
pub(super) enum Stance {
    Unfenced,
    /// Its next step begins with a full fence.
    Fencing,
    Ended,
}

impl Tx {
    /// Drops the stores that no actor can reach, and all that speaks of them. `own` is the stance
    /// of the actor that steps.
    pub(super) fn drop_unreachable(&self, memory: &mut Memory, own: Stance) {
        let stance = |actor| if actor == self.actor { own } else { self.stance(actor) };
        for cell in memory.cells_with_at_least(2) {
            let oldest = self.oldest_in_reach(memory, cell, stance);
            memory.drop_before(cell, oldest);
        }
        let Memory { timelines, sights, fenced, .. } = memory;
        timelines.retain(|_, timeline| !timeline.is_settled());
        sights.retain(|actor, sight| {
            sight.simplify();
            if *sight != Sight::default() && stance(actor) != Stance::Unfenced {
                sight.forget_all_but_seen();
                if sight.overtaken.is_empty() {
                    sight.seen.keep_beyond(fenced);
                }
            }
            *sight != Sight::default()
        });
    }

    fn oldest_in_reach(
        &self,
        memory: &Memory,
        cell: CellId,
        stance: impl Fn(ActorId) -> Stance,
    ) -> Position {
        let newest = memory.timelines.get(cell).map_or(0, |timeline| timeline.newest());
        if self.model.family(cell).is_never_stale {
            return newest;
        }
        let mut oldest = newest;
        for &actor in &self.relaxed().threads {
            let floor = |fencing| memory.floor(actor, cell, fencing).loads;
            let interest = self.model.audience.as_ref().map(|it| it.interest(actor, cell));
            // The stance is read only where it matters, since every read is a conflict.
            if interest == Some(Interest::None) || floor(Fencing::PLAIN) >= oldest {
                continue;
            }
            oldest = oldest.min(match stance(actor) {
                Stance::Ended => newest,
                Stance::Unfenced if interest != Some(Interest::Fenced) => floor(Fencing::PLAIN),
                _ => floor(Fencing::FULL),
            });
        }
        oldest
    }
}

impl Memory {
    fn cells_with_at_least(&self, slots: usize) -> Vec<CellId> {
        let long = self.timelines.iter().filter(|(_, timeline)| timeline.0.len() >= slots);
        long.map(|(cell, _)| cell).collect()
    }

    pub fn drop_before(&mut self, cell: CellId, oldest: Position) {
        if oldest > 0 {
            self.timeline(cell).0.drain(..oldest as usize);
            self.horizons().for_each(|it| it.renumber(cell, |old| old.saturating_sub(oldest)));
        }
    }

    /// A loop can store for ever while another actor does not look. So once a value has come round
    /// three times, its later rounds become one slot. That only ever adds to what can be loaded.
    pub fn fold_loops(&mut self) {
        for cell in self.cells_with_at_least(4) {
            while let Some(stretch) = {
                let marks = self.marks(cell);
                self.timeline(cell).repetition(&marks)
            } {
                let (first, last) = (*stretch.start(), *stretch.end());
                self.timeline(cell).fold(stretch);
                let new = |old: Position| old.min(first) + old.saturating_sub(last);
                self.horizons().for_each(|horizon| horizon.renumber(cell, new));
            }
        }
    }

    /// The positions of `cell` that must stay exact: those of actors, and of the newest stores,
    /// through which locks are handed on. There are only so many of either.
    fn marks(&mut self, cell: CellId) -> Vec<Position> {
        let mut floors: Vec<Floor> = vec![self.fenced.get(cell)];
        for (_, sight) in self.sights.iter_mut() {
            floors.extend(sight.horizons().map(|horizon| horizon.get(cell)));
        }
        for (_, timeline) in self.timelines.iter() {
            floors.push(timeline.slot(timeline.newest()).stores[0].carries.get(cell));
        }
        floors.into_iter().map(|floor| floor.loads).collect()
    }
}
