//! The lock inside a [`Mutex`](super::Mutex) or a [`Monitor`](super::Monitor).

use super::excuse_not_holding;
use crate::engine::Event;
use crate::step::{Cause, Order, Wait};
use crate::{Actor, ActorId, Cell, ProtectionKind, Site, StepResult, Stop, Tx, View, value};

#[value]
#[derive(Copy)]
pub(super) struct Held {
    by: ActorId,
    depth: u32,
}

#[derive(Clone, Copy)]
pub(super) struct LockWord {
    pub held: Cell<Option<Held>>,
    pub reentrant: bool,
}

impl LockWord {
    pub fn owner(self, view: &View) -> Option<ActorId> {
        view.get(self.held).map(|held| held.by)
    }

    #[track_caller]
    pub fn enter(self, me: &mut Actor) -> impl Future<Output = ()> {
        let site = Site::here();
        let step = me.atomic("locks", move |tx| self.lock(tx, site));
        step.on(self.held.id).acquire().fair().routine()
    }

    #[track_caller]
    pub fn try_enter(self, me: &mut Actor) -> impl Future<Output = bool> {
        let site = Site::here();
        let step = me.atomic("tries to lock", move |tx| {
            Ok(self.lock(tx, site).inspect_err(|_| tx.acquire_nothing()).is_ok())
        });
        step.on(self.held.id).acquire()
    }

    #[track_caller]
    pub fn exit(self, me: &mut Actor) -> impl Future<Output = ()> {
        let step = me.unfenced("unlocks", move |tx| {
            if let Some(held) = self.after_unlock(tx) {
                tx.store(self.held, held, Order::Release);
            }
            Ok(())
        });
        step.on(self.held.id).routine()
    }

    pub fn lock(self, tx: &mut Tx, site: Site) -> StepResult {
        if tx.applies_to(self.held.id, ProtectionKind::Lock, site) {
            let depth = self.depth_unless_contended(tx)? + 1;
            self.take(tx, Held { by: tx.actor(), depth });
        }
        Ok(())
    }

    pub fn unlock(self, tx: &mut Tx) {
        if let Some(held) = self.after_unlock(tx) {
            tx.write(self.held, held);
        }
    }

    /// Gives up every level for a wait, and answers what to [`restore`](Self::restore).
    pub fn surrender(self, tx: &mut Tx) -> Option<Held> {
        self.give_up(tx, "waits on").inspect(|_| tx.write(self.held, None))
    }

    pub fn restore(self, tx: &mut Tx, held: Option<Held>) -> StepResult {
        if let Some(held) = held {
            self.depth_unless_contended(tx)?;
            self.take(tx, held);
        }
        Ok(())
    }

    fn take(self, tx: &mut Tx, held: Held) {
        tx.write(self.held, Some(held));
        tx.record(|view| Event::Locks { lock: view.name_of(self.held) });
    }

    fn depth_unless_contended(self, tx: &Tx) -> StepResult<u32> {
        match tx.get(self.held) {
            Some(held) if held.by != tx.actor() || !self.reentrant => {
                Err(Stop(Cause::Blocked(Wait { reason: "the lock", holder: Some(held.by) })))
            }
            held => Ok(held.map_or(0, |held| held.depth)),
        }
    }

    /// How the actor holds it. The caller writes the word.
    fn give_up(self, tx: &mut Tx, doing: &str) -> Option<Held> {
        let held = tx.get(self.held).filter(|held| held.by == tx.actor());
        match held {
            Some(_) => tx.record(|view| Event::Unlocks { lock: view.name_of(self.held) }),
            None => excuse_not_holding(tx, &format!("{doing} {}", tx.name_of(self.held))),
        }
        held
    }

    /// What the word becomes, unless it stays as it is.
    fn after_unlock(self, tx: &mut Tx) -> Option<Option<Held>> {
        let held = self.give_up(tx, "unlocks")?;
        Some((held.depth > 1).then(|| Held { depth: held.depth - 1, ..held }))
    }
}
