//! Saying why an access missed a store. Only a trace does, from a diary that is no part of the state.

use super::horizon::Position;
use super::memory::{Memory, Write};
use super::timeline::Spot;
use crate::engine::{Barrier, Event, Lack, Miss, MissedBy};
use crate::step::Order;
use crate::values::AnyValue;
use crate::{ActorId, CellId, Model, Site, Tx, readable};

/// A load, a store or a fence.
pub(crate) struct Deed {
    actor: ActorId,
    site: Site,
    order: Order,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    Load(CellId, AnyValue),
    Store(CellId, AnyValue),
    Fence,
}

/// An index into the diary.
type When = usize;

impl Tx {
    pub(super) fn write_down_load(&mut self, memory: &Memory, cell: CellId, spot: Spot) {
        if self.is_narrating() {
            let stored = memory.timelines.get(cell).map(|it| it.store(spot).value.clone());
            let value = stored.unwrap_or_else(|| self.get_any(cell));
            self.write_down(self.actor, self.site, self.fencing.order, Kind::Load(cell, value));
        }
    }

    pub(super) fn write_down_store(&mut self, write: &Write) {
        let order = if write.releases { Order::Release } else { Order::Relaxed };
        self.write_down(self.actor, self.site, order, Kind::Store(write.cell, write.value.clone()));
    }

    pub(super) fn write_down_fence(&mut self, actor: ActorId, order: Order, site: Site) {
        self.write_down(actor, site, order, Kind::Fence);
    }

    fn write_down(&mut self, actor: ActorId, site: Site, order: Order, kind: Kind) {
        if let Some(narration) = &mut self.narration {
            narration.deeds.push(Deed { actor, site, order, kind });
        }
    }

    /// Tells the trace that the step has come only as far as `position` among the stores of `cell`.
    pub(super) fn explain_miss(
        &mut self,
        memory: &Memory,
        cell: CellId,
        position: Position,
        by: MissedBy,
    ) {
        let (Some(narration), Some(timeline)) = (&self.narration, memory.timelines.get(cell))
        else {
            return;
        };
        let diary = Diary {
            deeds: self.diary.iter().chain(&narration.deeds).collect(),
            model: &self.model,
            reader: self.actor,
            site: self.site,
            cell,
        };
        let newer = timeline.spots(position + 1).map(|spot| &timeline.store(spot).value);
        let missed =
            Vec::from_iter(newer.filter_map(|value| diary.store_of(cell, value, When::MAX)));
        let Some((store, lacks)) = diary.explain(&missed) else {
            return;
        };
        let (store, mut notes) = (diary.deeds[store], Vec::new());
        let miss = Miss {
            by,
            cell: self.model.cell_name(cell),
            writer: store.actor,
            value: store.access().map(|(_, it)| readable(it).to_string()).unwrap_or_default(),
            source: store.site.into(),
            lacks: lacks.iter().map(|(_, lack)| lack.clone()).collect(),
        };
        notes.push((store.site, miss.to_string()));
        notes.extend(lacks.iter().map(|(site, lack)| (*site, lack.to_string())));
        if let Some(narration) = &mut self.narration {
            narration.notes.extend(notes);
            narration.events.push(Event::Misses(miss));
        }
    }
}

impl Deed {
    fn access(&self) -> Option<(CellId, &AnyValue)> {
        match &self.kind {
            Kind::Load(cell, value) | Kind::Store(cell, value) => Some((*cell, value)),
            Kind::Fence => None,
        }
    }
}

/// All that came before the access of `reader` to `cell` at `site`.
struct Diary<'a> {
    deeds: Vec<&'a Deed>,
    model: &'a Model,
    reader: ActorId,
    site: Site,
    cell: CellId,
}

type Lacks = Vec<(Site, Lack)>;

impl Diary<'_> {
    /// The latest store of `value` to `cell` before `end`.
    fn store_of(&self, cell: CellId, value: &AnyValue, end: When) -> Option<When> {
        let wanted = Kind::Store(cell, value.clone());
        self.deeds[..end.min(self.deeds.len())].iter().rposition(|deed| deed.kind == wanted)
    }

    /// The one of the `missed` stores that the reader had most reason to expect, and the barriers
    /// that would have brought it.
    fn explain(&self, missed: &[When]) -> Option<(When, Lacks)> {
        let announced =
            missed.iter().filter_map(|&store| Some((store, self.along_messages(store)?)));
        let best = announced.min_by_key(|(_, lacks)| lacks.len());
        best.or_else(|| missed.first().map(|&store| (store, self.full_fences(store))))
    }

    /// The fewest barriers lacking on a chain of messages from `store` to the reader: its actor
    /// stored something later, which another loaded, and so on.
    fn along_messages(&self, store: When) -> Option<Lacks> {
        // The deeds by which an actor has come to be later than `store`, and what lacks so far.
        let mut heard: Vec<(When, Lacks)> = vec![(store, Vec::new())];
        for (when, deed) in self.deeds.iter().enumerate().skip(store + 1) {
            let Kind::Load(cell, value) = &deed.kind else {
                continue;
            };
            let sent =
                self.store_of(*cell, value, when).filter(|&it| self.deeds[it].actor != deed.actor);
            let chains = sent.into_iter().flat_map(|sent| {
                let is_senders = move |(it, _): &&(When, Lacks)| {
                    *it <= sent && self.deeds[*it].actor == self.deeds[sent].actor
                };
                heard.iter().filter(is_senders).map(move |(since, lacks)| {
                    let unreleased = self.lack_of_release(*since, sent, store);
                    Vec::from_iter(lacks.iter().cloned().chain(unreleased))
                })
            });
            let best = chains.min_by_key(Vec::len);
            heard.extend(best.map(|lacks| (when, lacks)));
        }
        let of_reader =
            heard.into_iter().skip(1).filter(|(it, _)| self.deeds[*it].actor == self.reader);
        let complete = of_reader.map(|(load, mut lacks)| {
            lacks.extend(self.lack_of_acquire(load));
            lacks
        });
        complete.filter(|lacks| !lacks.is_empty()).min_by_key(Vec::len)
    }

    /// Unless the store `sent` passes on what its actor stored or loaded at `since`.
    fn lack_of_release(&self, since: When, sent: When, missed: When) -> Option<(Site, Lack)> {
        let (first, store) = (self.deeds[since], self.deeds[sent]);
        let is_ordered = match since == missed {
            true => self.has_fence(since, sent, Order::releases),
            false => first.order.acquires() || self.has_fence(since, sent, Order::acquires),
        };
        let barrier = if since == missed { Barrier::ReleaseOrStoreFence } else { Barrier::Release };
        (since != sent && !store.order.releases() && !is_ordered).then(|| self.lack(store, barrier))
    }

    fn lack_of_acquire(&self, load: When) -> Option<(Site, Lack)> {
        let deed = self.deeds[load];
        let is_ordered =
            deed.order.acquires() || self.has_fence(load, self.deeds.len(), Order::acquires);
        (!is_ordered).then(|| self.lack(deed, Barrier::Acquire))
    }

    /// With no message between them, only a full fence on each side orders two actors.
    fn full_fences(&self, store: When) -> Lacks {
        let is_fenced = |when| self.has_fence(when, self.deeds.len(), |order| order == Order::Full);
        let is_own = |deed: &&Deed| {
            deed.actor == self.reader && deed.access().is_some_and(|(cell, _)| cell != self.cell)
        };
        let mut lacks = Lacks::new();
        if !is_fenced(store) {
            lacks.push(self.lack(self.deeds[store], Barrier::FullFenceAfter));
        }
        if self.deeds.iter().rposition(is_own).is_some_and(|own| !is_fenced(own)) {
            lacks.push(self.lack_at(self.reader, self.cell, self.site, Barrier::FullFenceBefore));
        }
        lacks
    }

    /// Whether the actor of the deed `after` has run such a fence between that and `end`.
    fn has_fence(&self, after: When, end: When, wanted: impl Fn(Order) -> bool) -> bool {
        let actor = self.deeds[after].actor;
        let is_such = |it: &&Deed| it.actor == actor && it.kind == Kind::Fence && wanted(it.order);
        self.deeds[after..end].iter().any(is_such)
    }

    fn lack(&self, deed: &Deed, barrier: Barrier) -> (Site, Lack) {
        let cell = deed.access().map_or(self.cell, |(cell, _)| cell);
        self.lack_at(deed.actor, cell, deed.site, barrier)
    }

    fn lack_at(&self, actor: ActorId, cell: CellId, site: Site, barrier: Barrier) -> (Site, Lack) {
        (site, Lack { actor, barrier, cell: self.model.cell_name(cell), source: site.into() })
    }
}
