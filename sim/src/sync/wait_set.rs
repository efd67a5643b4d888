//! The sleepers of a [`Condvar`](super::Condvar) or a [`Monitor`](super::Monitor).

use std::collections::BTreeSet;

use super::Woke;
use super::lock_word::{Held, LockWord};
use super::waking::Early;
use crate::engine::Event;
use crate::{Actor, ActorId, Cell, CellId, ProtectionKind, Site, StepResult, Tx, View};

#[derive(Clone, Copy)]
pub(super) struct WaitSet {
    pub waiters: Cell<BTreeSet<ActorId>>,
    /// The cell by whose name stories call it.
    pub subject: CellId,
}

impl WaitSet {
    /// Gives up `lock`, sleeps, and takes it again.
    pub async fn wait(self, me: &mut Actor, lock: LockWord, early: Early, site: Site) -> Woke {
        let sleep = me.atomic("starts to wait on", |tx| Ok(self.sleep(tx, lock, site)));
        let Some(held) = sleep.on(self.subject).at(site).release().await else {
            return Woke::Spuriously;
        };
        let wake = me.atomic("wakes and relocks", |tx| self.wake(tx, lock, held, early));
        let woke = wake.on(lock.held.id).at(site).acquire().fair().await;
        // A step of its own: others can take the lock, and notify in vain, after a timeout.
        if woke != Woke::Notified {
            let relock = me.atomic("relocks", |tx| lock.restore(tx, held));
            relock.on(lock.held.id).at(site).acquire().fair().routine().await;
        }
        woke
    }

    #[track_caller]
    pub fn notify_all(self, me: &mut Actor) -> impl Future<Output = ()> {
        let site = Site::here();
        let step = me.atomic("notifies all on", move |tx| {
            self.wake_all(tx, site);
            Ok(())
        });
        step.on(self.subject).relaxed()
    }

    #[track_caller]
    pub fn notify_one(self, me: &mut Actor) -> impl Future<Output = ()> {
        let site = Site::here();
        let step = me.atomic("notifies one on", move |tx| {
            let (mut waiters, mut woken) = (tx.get(self.waiters), None);
            if !tx.may_store(self.waiters, site) {
                return Ok(());
            }
            if !waiters.is_empty() {
                woken = waiters.take(&tx.choose(&Vec::from_iter(waiters.iter().copied()))?);
                tx.write(self.waiters, waiters);
            }
            tx.record(|view| self.notifies(view, woken));
            Ok(())
        });
        step.on(self.subject).relaxed().fair()
    }

    pub fn wake_all(self, tx: &mut Tx, site: Site) {
        if !tx.may_store(self.waiters, site) {
            return;
        }
        tx.record(|view| self.notifies(view, view.get(self.waiters)));
        // With nobody waiting it writes nothing, and so is no fence.
        if !tx.peek(self.waiters).is_empty() {
            tx.write(self.waiters, BTreeSet::new());
        }
    }

    fn notifies(self, view: &View, woken: impl IntoIterator<Item = ActorId>) -> Event {
        Event::Notifies { on: view.model.cell_name(self.subject), woken: Vec::from_iter(woken) }
    }

    /// What to restore on waking, unless the wait is switched off.
    fn sleep(self, tx: &mut Tx, lock: LockWord, site: Site) -> Option<Option<Held>> {
        if !tx.applies(ProtectionKind::Wait, site) {
            return None;
        }
        let held = lock.surrender(tx);
        let mut waiters = tx.get(self.waiters);
        waiters.insert(tx.actor());
        tx.write(self.waiters, waiters);
        tx.record(|view| Event::Waits { on: view.model.cell_name(self.subject) });
        Some(held)
    }

    fn wake(
        self,
        tx: &mut Tx,
        lock: LockWord,
        held: Option<Held>,
        early: Early,
    ) -> StepResult<Woke> {
        let mut waiters = tx.get(self.waiters);
        if !waiters.remove(&tx.actor()) {
            return lock.restore(tx, held).map(|()| Woke::Notified);
        }
        let Some(woke) = early.wake(tx) else {
            return tx.block("a notification");
        };
        tx.write(self.waiters, waiters);
        tx.headline(|model| format!("{} {}", woke.words(), model.cell_name(self.subject)));
        Ok(woke)
    }
}
