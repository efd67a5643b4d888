//! Threads, signals, allocation and specifications, built from cells and steps. Locks and waits
//! are in [`sync`](crate::sync).
//!
//! [`ModelBuilder::unfair_actor`](crate::ModelBuilder::unfair_actor) and
//! [`ModelBuilder::initially`](crate::ModelBuilder::initially) belong here too.

mod child;
mod initial;
mod linearizable;
mod nodes;
mod rules;
mod signal;

pub use child::Child;
pub use linearizable::{LINEARIZABLE, Linearizable};
pub use nodes::{NO_USE_AFTER_FREE, Nodes};
pub(crate) use rules::{Rules, govern};
pub use signal::Signal;
