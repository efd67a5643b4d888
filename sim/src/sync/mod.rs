//! Locks, built from cells and steps.
//!
//! Each operation comes as a step of its own, and in a form that takes a [`Tx`] for use
//! inside a coarser step. As steps, taking a lock is strongly fair and has acquire ordering, and
//! giving it up is a release store.

mod monitor;
mod rw_lock;

pub use monitor::{Monitor, Monitors, WakeUp};
pub use rw_lock::{RwLock, Side};

use crate::Tx;

/// Only an actor whose taking of a lock was mutated away may give it up without holding it.
fn excuse_not_holding(tx: &Tx, what: &str) {
    assert!(tx.model.disabled.is_some(), "{} {what} without holding it", tx.model.name(tx.actor()));
}
