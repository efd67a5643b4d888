//! Locks and waits, built from cells and steps.
//!
//! Taking a lock is strongly fair and has acquire ordering, and giving it up has release ordering.
//! [`Monitor`] and [`RwLock`] also have operations that take a [`Tx`], for use inside a coarser
//! step.

mod condvar;
mod lock_word;
mod monitor;
mod mutex;
mod parker;
mod rw_lock;
mod wait_set;
mod waking;

pub use condvar::Condvar;
pub use monitor::{Monitor, Monitors, WakeUp};
pub use mutex::{Mutex, Mutexes};
pub(crate) use parker::raise;
pub use parker::{Parker, Parkers};
pub use rw_lock::{RwLock, Side};
pub(crate) use waking::Allowance;
pub use waking::{Times, Woke};

use crate::Tx;

/// Only an actor whose taking of a lock was mutated away may give it up without holding it.
fn excuse_not_holding(tx: &Tx, what: &str) {
    assert!(tx.model.disabled.is_some(), "{} {what} without holding it", tx.model.name(tx.actor()));
}
