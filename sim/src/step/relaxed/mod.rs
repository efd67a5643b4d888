//! Relaxed memory: what portable code may assume on ARM and POWER.
//!
//! A cell holds its newest store. The older ones that some actor can still reach, and how far each
//! actor has come along them, are one more ordinary cell, a [`Memory`]. Which store a load sees and
//! where a store takes effect are ordinary choices of the step, and any but the newest is
//! [optional](Tx::optional). So no engine knows of it.
//!
//! A step's body only chooses its loads (`loader`) and collects its stores. Both change the
//! [`Memory`] when the step closes (`closing`).

mod audience;
mod closing;
mod diary;
mod horizon;
mod loader;
mod memory;
mod sight;
mod table;
mod tidy;
mod timeline;

use std::collections::BTreeSet;

pub(crate) use audience::{Audience, narrowing};
pub(crate) use diary::Deed;
use horizon::Floor;
pub(crate) use loader::Loader;
use memory::Memory;
use tidy::Stance;

use super::{Order, Pending};
use crate::{Actor, ActorId, Cell, CellId, Cells, Flow, ModelBuilder, Site, Tx, View};

/// The cells in which a model keeps its relaxed memory.
pub(crate) struct Relaxed {
    memory: Cell<Memory>,
    stances: Cells<ActorId, Stance>,
    /// The actors that have a sight of their own: no signal handler, and not memory itself.
    threads: Vec<ActorId>,
}

impl Relaxed {
    pub fn add_to(model: &mut ModelBuilder) {
        let rules = &model.parts.rules;
        let threads = model.ids().filter(|&actor| !rules.is_handler(actor)).collect();
        // Only a leads-to property can tell that a load stays stale for ever.
        if !model.parts.leads_tos.is_empty() {
            model.daemon("memory", async |me| me.forever(async |me| settle(me).await).await);
        }
        let memory = model.ghost_cell("stale values", Memory::default());
        let stances = model.ghost_cells("next step of", |_| Stance::Unfenced);
        model.parts.relaxed = Some(Self { memory, stances, threads });
    }
}

/// Being weakly fair, this step makes a spin see the newest store in the end.
async fn settle(me: &mut Actor) {
    let step = me.ghost("lets every store reach every thread", |tx| {
        if !tx.memory().has_missed {
            return tx.block("a stale load");
        }
        tx.write(tx.relaxed().memory, Memory::default());
        Ok(())
    });
    step.routine().await;
}

impl View {
    fn relaxed(&self) -> &Relaxed {
        self.model.parts.relaxed.as_ref().expect("relaxed memory")
    }

    fn memory(&self) -> &Memory {
        self.peek(self.relaxed().memory)
    }

    fn stance(&self, actor: ActorId) -> Stance {
        self.get(self.relaxed().stances.at(actor))
    }
}

impl Tx {
    /// Takes note that `actor` has come to `next`, or to its end. Stores that its next fence will
    /// put out of reach can go now, which spares the states that differ only in them.
    pub(crate) fn arrive(&mut self, actor: ActorId, next: Option<&Pending>) {
        let stance = match next {
            None => Stance::Ended,
            // A handler could run first.
            Some(_) if self.model.parts.rules.takes_signals(actor) => Stance::Unfenced,
            Some(step) if step.fencing.order == Order::Full => Stance::Fencing,
            Some(_) => Stance::Unfenced,
        };
        if stance != self.stance(actor) {
            self.write(self.relaxed().stances.at(actor), stance);
        }
        if stance != Stance::Unfenced && !self.memory().is_empty() {
            let mut memory = self.memory().clone();
            self.drop_unreachable(&mut memory, stance);
            self.keep(memory);
        }
    }

    fn keep(&mut self, memory: Memory) {
        if memory != *self.memory() {
            self.write(self.relaxed().memory, memory);
        }
    }

    /// Changes memory in the body of a step. No store moves, so the loads chosen so far stand.
    fn change_memory(&mut self, change: impl FnOnce(&mut Memory)) {
        let mut memory = self.memory().clone();
        change(&mut memory);
        self.keep(memory);
        self.view.loader.has_changed_memory = true;
    }

    /// Runs a full fence on behalf of `actor`.
    pub(super) fn force_fence(&mut self, actor: ActorId, site: Site) {
        self.change_memory(|memory| memory.fence(actor));
        self.write_down_fence(actor, Order::Full, site);
    }

    /// Whether the actor has yet to see the newest store to `cell`.
    pub(super) fn lags_behind(&self, cell: CellId) -> bool {
        self.is_tracked(cell) && self.memory().has_newer(cell, self.floor(cell))
    }

    /// Has the actor see the newest store to `cell`, and orders nothing else.
    pub(super) fn skip_to_newest(&mut self, cell: CellId) {
        if self.lags_behind(cell) {
            let actor = self.actor;
            self.change_memory(|memory| {
                let newest = Floor::at(memory.timeline(cell).newest());
                memory.sights.entry(actor).seen.raise(cell, newest);
            });
        }
    }
}

impl Actor {
    /// Fences every other thread, in any order, between two fences of the actor's own.
    pub(super) async fn fence_all_threads(&mut self, site: Site) {
        let threads = BTreeSet::from_iter(self.stage.borrow().tx.relaxed().threads.iter().copied());
        self.repeat(threads, async |me, rest: BTreeSet<ActorId>| {
            let step = me.unfenced("fences another processor", |tx| {
                let mut rest = rest.clone();
                rest.remove(&tx.actor);
                if !rest.is_empty() {
                    let other = tx.choose(&Vec::from_iter(rest.iter().copied()))?;
                    tx.headline(|model| format!("fences the processor of {}", model.name(other)));
                    tx.fence_for(other, site)?;
                    rest.remove(&other);
                }
                if rest.is_empty() {
                    tx.fence_for(tx.actor, site)?;
                }
                Ok(rest)
            });
            match step.at(site).await {
                rest if rest.is_empty() => Flow::Break(()),
                rest => Flow::Continue(rest),
            }
        })
        .await;
    }
}
