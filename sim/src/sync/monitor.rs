//! A re-entrant lock with wait and notify.

use std::collections::BTreeSet;

use super::lock_word::{Held, LockWord};
use super::wait_set::WaitSet;
use super::waking::Early;
use super::{Allowance, Woke};
use crate::{Actor, ActorId, Cell, Cells, Id, ModelBuilder, Site, StepResult, Tx, View};

/// A re-entrant lock with wait and notify.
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

/// What can end a wait on a [`Monitor`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum WakeUp {
    /// Only a notification, so that a lost one shows as a deadlock.
    Notified,
    /// Also a spurious wake-up, which may come but need not: a lost notification is still a
    /// deadlock. This is `Object.wait()`.
    Spurious,
    /// Also a timeout, which comes at any moment and makes up for a lost notification.
    AnyTime,
}

impl WakeUp {
    fn early(self) -> Early {
        match self {
            Self::Notified => Early { timeout: false, spurious: Allowance::Nothing },
            Self::Spurious => Early { timeout: false, spurious: Allowance::Unlimited },
            Self::AnyTime => Early { timeout: true, spurious: Allowance::Nothing },
        }
    }
}

impl<I: Id> Monitors<I> {
    /// Declares the monitors.
    pub fn new(model: &mut ModelBuilder, name: &str) -> Self {
        let held = model.lock_cells(name, |_| None);
        Self { held, waiters: model.lock_cells(&format!("waiters on {name}"), |_| BTreeSet::new()) }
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
        let held = model.lock_cell(name, None);
        Self { held, waiters: model.lock_cell(&format!("waiters on {name}"), BTreeSet::new()) }
    }

    /// Who holds it.
    pub fn owner(self, view: &View) -> Option<ActorId> {
        self.word().owner(view)
    }

    /// Locks it, blocking while another actor holds it.
    #[track_caller]
    pub fn enter(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.word().enter(me)
    }

    /// Locks it unless another actor holds it, and tells which.
    #[track_caller]
    pub fn try_enter(self, me: &mut Actor) -> impl Future<Output = bool> {
        self.word().try_enter(me)
    }

    /// Undoes one [`enter`](Self::enter).
    #[track_caller]
    pub fn exit(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.word().exit(me)
    }

    /// Gives up every level of the lock, sleeps until woken, and takes them all again.
    #[track_caller]
    pub fn wait(self, me: &mut Actor, wake_up: WakeUp) -> impl Future<Output = ()> {
        let (site, early) = (Site::here(), wake_up.early());
        me.call(async move |me| _ = self.sleepers().wait(me, self.word(), early, site).await)
    }

    /// A [`wait`](Self::wait) that answers why it ended.
    #[track_caller]
    pub fn wait_why(self, me: &mut Actor, wake_up: WakeUp) -> impl Future<Output = Woke> {
        let (site, early) = (Site::here(), wake_up.early());
        me.call(async move |me| self.sleepers().wait(me, self.word(), early, site).await)
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.sleepers().notify_all(me)
    }

    /// Wakes any one waiter.
    #[track_caller]
    pub fn notify_one(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.sleepers().notify_one(me)
    }

    /// [`enter`](Self::enter), within a step.
    #[track_caller]
    pub fn lock(self, tx: &mut Tx) -> StepResult {
        self.word().lock(tx, Site::here())
    }

    /// [`exit`](Self::exit), within a step.
    pub fn unlock(self, tx: &mut Tx) {
        self.word().unlock(tx);
    }

    /// [`notify_all`](Self::notify_all), within a step.
    #[track_caller]
    pub fn wake_all(self, tx: &mut Tx) {
        self.sleepers().wake_all(tx, Site::here());
    }

    fn word(self) -> LockWord {
        LockWord { held: self.held, reentrant: true }
    }

    fn sleepers(self) -> WaitSet {
        WaitSet { waiters: self.waiters, subject: self.held.id }
    }
}
