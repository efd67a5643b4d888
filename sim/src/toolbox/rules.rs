//! What some tools ask of every step, whoever wrote it. No engine knows of these rules: they only
//! read and write cells.

use std::collections::{BTreeMap, BTreeSet};

use super::initial::SetUp;
use super::nodes::{Field, check_accesses};
use super::signal::Seat;
use crate::step::{Body, Pending};
use crate::{Actor, ActorId, CellId, ModelBuilder, StepResult, Tx};

/// The tools that a model uses.
#[derive(Default)]
pub(crate) struct Rules {
    /// Whether [`govern`] has anything to do. Other models pay only for this test.
    pub in_force: bool,
    /// How many actors there are before the memory model adds its own.
    pub threads: usize,
    pub(super) set_up: SetUp,
    pub(super) unfair: BTreeSet<ActorId>,
    pub(super) children: BTreeSet<ActorId>,
    /// For each thread that takes signals, and for its handlers.
    pub(super) seats: BTreeMap<ActorId, Seat>,
    /// The signals that have a handler.
    pub(super) handled: BTreeSet<CellId>,
    pub(super) fields: BTreeMap<CellId, Field>,
}

impl Rules {
    /// Whether `actor` is a signal handler, which steps as its thread.
    pub fn is_handler(&self, actor: ActorId) -> bool {
        self.seats.get(&actor).is_some_and(|seat| seat.thread != actor)
    }

    /// Whether a handler can step as `actor`.
    pub fn takes_signals(&self, actor: ActorId) -> bool {
        self.seats.contains_key(&actor)
    }
}

/// Takes `step` under the model's rules.
pub(crate) fn govern(tx: &mut Tx, step: &Pending, body: Body<'_>) -> StepResult {
    let actor = tx.actor;
    tx.model.parts.rules.set_up.admit(tx)?;
    if let Some(&seat) = tx.model.parts.rules.seats.get(&actor) {
        // A handler has its thread's locks, and sees memory as its thread does.
        tx.actor = seat.admit(tx)?;
    }
    if tx.model.parts.rules.unfair.contains(&tx.actor) {
        tx.optional();
    }
    let result = tx.take_step(step, &mut |tx| check_accesses(tx, step, body));
    tx.actor = actor;
    result
}

impl ModelBuilder {
    /// Adds a thread that may stop for ever before any of its steps, even while it holds a lock.
    /// That is no deadlock unless another thread needs it to go on.
    pub fn unfair_actor(
        &mut self,
        name: impl Into<String>,
        body: impl AsyncFn(&mut Actor) + Send + Sync + 'static,
    ) -> ActorId {
        let actor = self.daemon(name, body);
        self.rules().unfair.insert(actor);
        actor
    }

    /// Adds what the rules need once the model has declared all of its own.
    pub(crate) fn finish_rules(&mut self) {
        self.add_set_up();
        self.parts.rules.threads = self.parts.actors.len();
    }

    /// The rules, to add one.
    pub(super) fn rules(&mut self) -> &mut Rules {
        self.parts.rules.in_force = true;
        &mut self.parts.rules
    }
}
