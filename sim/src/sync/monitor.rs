//! A re-entrant lock with wait and notify.

use std::collections::BTreeSet;

use super::excuse_not_holding;
use crate::step::{Cause, Order, Wait};
use crate::{
    Actor, ActorId, Cell, Cells, Id, ModelBuilder, ProtectionKind, Site, StepResult, Stop, Tx,
    View, value,
};

#[value]
#[derive(Copy)]
struct Held {
    by: ActorId,
    depth: u32,
}

/// A re-entrant lock with wait and notify. One that nobody waits on is a plain mutex.
#[derive(Clone, Copy)]
pub struct Monitor {
    held: Cell<Option<Held>>,
    waiters: Cell<BTreeSet<ActorId>>,
}

/// One [`Monitor`] for each id of type `I`.
#[derive(Clone, Copy)]
pub struct Monitors<I> {
    held: Cells<I, Option<Held>>,
    waiters: Cells<I, BTreeSet<ActorId>>,
}

/// What can end a wait.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum WakeUp {
    /// Only a notification, so that a lost one shows as a deadlock.
    Notified,
    /// Also a timeout or a spurious wake-up, at any moment.
    AnyTime,
}

impl<I: Id> Monitors<I> {
    /// Declares the monitors.
    pub fn new(model: &mut ModelBuilder, name: &str) -> Self {
        let held = model.cells(name, |_| None);
        Self { held, waiters: model.cells(&format!("waiters on {name}"), |_| BTreeSet::new()) }
    }

    /// The monitor of `id`.
    #[track_caller]
    pub fn at(self, id: I) -> Monitor {
        Monitor { held: self.held.at(id), waiters: self.waiters.at(id) }
    }
}

impl Monitor {
    /// Declares a monitor.
    pub fn new(model: &mut ModelBuilder, name: &str) -> Self {
        let held = model.cell(name, None);
        Self { held, waiters: model.cell(&format!("waiters on {name}"), BTreeSet::new()) }
    }

    /// Who holds it.
    pub fn owner(self, view: &View) -> Option<ActorId> {
        view.get(self.held).map(|held| held.by)
    }

    /// Locks it, blocking while another actor holds it.
    #[track_caller]
    pub fn enter(self, me: &mut Actor) -> impl Future<Output = ()> {
        let site = Site::here();
        me.atomic("locks", move |tx| self.lock_at(tx, site))
            .on(self.held.id)
            .acquire()
            .fair()
            .routine()
    }

    /// Locks it unless another actor holds it, and tells which.
    #[track_caller]
    pub fn try_enter(self, me: &mut Actor) -> impl Future<Output = bool> {
        let site = Site::here();
        let step = me.atomic("tries to lock", move |tx| Ok(self.lock_at(tx, site).is_ok()));
        step.on(self.held.id).acquire()
    }

    /// Undoes one [`enter`](Self::enter).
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

    /// Gives up every level of the lock, sleeps until woken, and takes them all again.
    #[track_caller]
    pub fn wait(self, me: &mut Actor, wake_up: WakeUp) -> impl Future<Output = ()> {
        let site = Site::here();
        me.call(async move |me| {
            let sleep = me.atomic("starts to wait on", |tx| Ok(self.sleep(tx, site)));
            let Some(held) = sleep.on(self.held.id).at(site).await else {
                return;
            };
            let wake = me.atomic("wakes and relocks", |tx| self.wake(tx, wake_up, held));
            wake.on(self.held.id).at(site).fair().await;
        })
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(self, me: &mut Actor) -> impl Future<Output = ()> {
        let site = Site::here();
        let step = me.atomic("notifies all on", move |tx| {
            self.wake_all_at(tx, site);
            Ok(())
        });
        step.on(self.held.id).acquire()
    }

    /// Wakes any one waiter.
    #[track_caller]
    pub fn notify_one(self, me: &mut Actor) -> impl Future<Output = ()> {
        let site = Site::here();
        let step = me.atomic("notifies one on", move |tx| {
            let mut waiters = tx.get(self.waiters);
            if tx.may_store(self.waiters, site) && !waiters.is_empty() {
                let woken = tx.choose(&Vec::from_iter(waiters.iter().copied()))?;
                waiters.remove(&woken);
                tx.write(self.waiters, waiters);
            }
            Ok(())
        });
        step.on(self.held.id).acquire().fair()
    }

    /// [`enter`](Self::enter), within a step.
    #[track_caller]
    pub fn lock(self, tx: &mut Tx) -> StepResult {
        self.lock_at(tx, Site::here())
    }

    /// [`exit`](Self::exit), within a step.
    pub fn unlock(self, tx: &mut Tx) {
        if let Some(held) = self.after_unlock(tx) {
            tx.write(self.held, held);
        }
    }

    /// [`notify_all`](Self::notify_all), within a step.
    #[track_caller]
    pub fn wake_all(self, tx: &mut Tx) {
        self.wake_all_at(tx, Site::here());
    }

    fn lock_at(self, tx: &mut Tx, site: Site) -> StepResult {
        if tx.applies(ProtectionKind::Lock, site) {
            let depth = self.depth_unless_contended(tx)? + 1;
            tx.write(self.held, Some(Held { by: tx.actor(), depth }));
        }
        Ok(())
    }

    fn depth_unless_contended(self, tx: &Tx) -> StepResult<u32> {
        match tx.get(self.held) {
            Some(held) if held.by != tx.actor() => {
                Err(Stop(Cause::Blocked(Wait { reason: "the lock", holder: Some(held.by) })))
            }
            held => Ok(held.map_or(0, |held| held.depth)),
        }
    }

    fn held_by_actor(self, tx: &Tx, doing: &str) -> Option<Held> {
        let held = tx.get(self.held).filter(|held| held.by == tx.actor());
        if held.is_none() {
            excuse_not_holding(tx, &format!("{doing} {}", tx.model.cell_name(self.held.id)));
        }
        held
    }

    /// What the lock word becomes, unless it stays as it is.
    fn after_unlock(self, tx: &Tx) -> Option<Option<Held>> {
        let held = self.held_by_actor(tx, "unlocks")?;
        Some((held.depth > 1).then(|| Held { depth: held.depth - 1, ..held }))
    }

    /// What to restore on waking, unless the wait is switched off.
    fn sleep(self, tx: &mut Tx, site: Site) -> Option<Option<Held>> {
        if !tx.applies(ProtectionKind::Wait, site) {
            return None;
        }
        let held = self.held_by_actor(tx, "waits on");
        if held.is_some() {
            tx.write(self.held, None);
        }
        let mut waiters = tx.get(self.waiters);
        waiters.insert(tx.actor());
        tx.write(self.waiters, waiters);
        Some(held)
    }

    fn wake(self, tx: &mut Tx, wake_up: WakeUp, held: Option<Held>) -> StepResult {
        let mut waiters = tx.get(self.waiters);
        if waiters.remove(&tx.actor()) {
            if wake_up == WakeUp::Notified {
                return tx.block("a notification");
            }
            tx.write(self.waiters, waiters);
        }
        if held.is_some() {
            self.depth_unless_contended(tx)?;
            tx.write(self.held, held);
        }
        Ok(())
    }

    fn wake_all_at(self, tx: &mut Tx, site: Site) {
        // With nobody waiting it writes nothing, and so is no fence.
        if tx.may_store(self.waiters, site) && !tx.peek(self.waiters).is_empty() {
            tx.write(self.waiters, BTreeSet::new());
        }
    }
}
