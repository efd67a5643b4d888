//! A reader-writer lock.

use std::collections::BTreeSet;

use super::excuse_not_holding;
use crate::engine::Event;
use crate::step::{Cause, Wait};
use crate::{
    Actor, ActorId, Cell, ModelBuilder, ProtectionKind, Site, StepResult, Stop, Tx, View, value,
};

#[value]
enum Holders {
    Readers(BTreeSet<ActorId>),
    Writer { by: ActorId, depth: u32 },
}

/// Which side of an [`RwLock`] to take.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Side {
    /// Shared with other readers. It is not re-entrant.
    Read,
    /// Exclusive. The writer may take it again.
    Write,
}

/// A reader-writer lock. A waiting writer does not hold new readers off.
#[derive(Clone, Copy)]
pub struct RwLock(Cell<Holders>);

impl RwLock {
    /// Declares a lock.
    pub fn new(model: &mut ModelBuilder, name: &str) -> Self {
        Self(model.lock_cell(name, Holders::Readers(BTreeSet::new())))
    }

    /// Who holds it for writing.
    pub fn writer(self, view: &View) -> Option<ActorId> {
        match view.peek(self.0) {
            Holders::Writer { by, .. } => Some(*by),
            Holders::Readers(_) => None,
        }
    }

    /// Takes one side, blocking until that is possible.
    #[track_caller]
    pub fn enter(self, me: &mut Actor, side: Side) -> impl Future<Output = ()> {
        let (site, label) =
            (Site::here(), if side == Side::Read { "read-locks" } else { "write-locks" });
        me.atomic(label, move |tx| self.lock_at(tx, side, site)).on(self.0.id).acquire().fair()
    }

    /// Gives up the side that the actor holds.
    #[track_caller]
    pub fn exit(self, me: &mut Actor) -> impl Future<Output = ()> {
        let step = me.atomic("unlocks", move |tx| {
            self.unlock(tx);
            Ok(())
        });
        // Readers share the word, so this is a read-modify-write and cannot be buffered.
        step.on(self.0.id).release().routine()
    }

    /// [`enter`](Self::enter), within a step.
    #[track_caller]
    pub fn lock(self, tx: &mut Tx, side: Side) -> StepResult {
        self.lock_at(tx, side, Site::here())
    }

    /// Takes one side if that is possible now, and tells whether it was.
    #[track_caller]
    pub fn try_lock(self, tx: &mut Tx, side: Side) -> bool {
        self.lock_at(tx, side, Site::here()).is_ok()
    }

    /// [`exit`](Self::exit), within a step.
    pub fn unlock(self, tx: &mut Tx) {
        let actor = tx.actor();
        let rest = match tx.get(self.0) {
            Holders::Writer { by, depth: 1 } if by == actor => Holders::Readers(BTreeSet::new()),
            Holders::Writer { by, depth } if by == actor => {
                Holders::Writer { by, depth: depth - 1 }
            }
            Holders::Readers(readers) if readers.contains(&actor) => {
                Holders::Readers(readers.into_iter().filter(|&reader| reader != actor).collect())
            }
            _ => {
                return excuse_not_holding(
                    tx,
                    &format!("unlocks {}", tx.model.cell_name(self.0.id)),
                );
            }
        };
        tx.write(self.0, rest);
        tx.record(|view| Event::Unlocks { lock: view.name_of(self.0) });
    }

    fn lock_at(self, tx: &mut Tx, side: Side, site: Site) -> StepResult {
        if !tx.applies_to(self.0.id, ProtectionKind::Lock, site) {
            return Ok(());
        }
        let actor = tx.actor();
        let blocked = |reason, holder| Err(Stop(Cause::Blocked(Wait { reason, holder })));
        let holders = match (tx.get(self.0), side) {
            (Holders::Writer { by, depth }, Side::Write) if by == actor => {
                Holders::Writer { by, depth: depth + 1 }
            }
            (Holders::Writer { by, .. }, _) => return blocked("the writer to leave", Some(by)),
            (Holders::Readers(mut readers), Side::Read) => {
                readers.insert(actor);
                Holders::Readers(readers)
            }
            (Holders::Readers(readers), Side::Write) => match readers.first() {
                Some(&reader) => return blocked("the readers to leave", Some(reader)),
                None => Holders::Writer { by: actor, depth: 1 },
            },
        };
        tx.write(self.0, holders);
        tx.record(|view| Event::Locks { lock: view.name_of(self.0) });
        Ok(())
    }
}
