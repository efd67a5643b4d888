//! A condition variable.

use std::collections::BTreeSet;

use super::wait_set::WaitSet;
use super::waking::Early;
use super::{Allowance, Mutex, Times, Woke};
use crate::{Actor, ModelBuilder, Site};

/// A condition variable, for use with a [`Mutex`]. A notification that finds no waiter is lost.
#[derive(Clone, Copy)]
pub struct Condvar {
    sleepers: WaitSet,
    spurious: Allowance,
}

impl Condvar {
    /// Declares one whose waits, like real ones, may end spuriously any number of times.
    pub fn new(model: &mut ModelBuilder, name: &str) -> Self {
        Self::with_spurious(model, name, Times::Any)
    }

    /// Declares one whose waits, all together, may end spuriously so many `times`.
    pub fn with_spurious(model: &mut ModelBuilder, name: &str, times: Times) -> Self {
        let waiters = model.lock_cell(name, BTreeSet::new());
        let spurious = Allowance::of_wake_ups(model, name, times);
        Self { sleepers: WaitSet { waiters, subject: waiters.id }, spurious }
    }

    /// Gives up `mutex`, sleeps until woken, and takes it again.
    #[track_caller]
    pub fn wait(self, me: &mut Actor, mutex: Mutex) -> impl Future<Output = Woke> {
        self.sleep(me, mutex, Early { timeout: false, spurious: self.spurious })
    }

    /// A [`wait`](Self::wait) that can time out at any moment, and does if nothing else ends it.
    #[track_caller]
    pub fn wait_timeout(self, me: &mut Actor, mutex: Mutex) -> impl Future<Output = Woke> {
        self.sleep(me, mutex, Early { timeout: true, spurious: self.spurious })
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.sleepers.notify_all(me)
    }

    /// Wakes any one waiter.
    #[track_caller]
    pub fn notify_one(self, me: &mut Actor) -> impl Future<Output = ()> {
        self.sleepers.notify_one(me)
    }

    #[track_caller]
    fn sleep(self, me: &mut Actor, mutex: Mutex, early: Early) -> impl Future<Output = Woke> {
        let site = Site::here();
        me.call(async move |me| self.sleepers.wait(me, mutex.word(), early, site).await)
    }
}
