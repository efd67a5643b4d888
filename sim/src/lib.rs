//! The modelling API of vmrace, and the engines that run what is written with it.
//!
//! A protocol is written once, as `async` code over [`Cell`]s. Each `.await` of a step is a point
//! at which another [`Actor`] may run, and an engine decides which.
//!
//! ```
//! use vmrace_sim::engine::{Sampling, simulate};
//! use vmrace_sim::{ModelBuilder, ensure};
//!
//! let mut model = ModelBuilder::new();
//! let exclusive = model.property("exclusive");
//! let busy = model.cell("busy", false);
//! let inside = model.ghost_cell("inside", 0_u8);
//! for name in ["left", "right"] {
//!     model.actor(name, async move |me| {
//!         busy.wait_until(me, |busy| !busy).await;
//!         busy.store(me, true).await;
//!         me.ghost("enters", |tx| {
//!             ensure!(tx, exclusive, tx.get(inside) == 0, "both are inside");
//!             tx.set(inside, 1);
//!             Ok(())
//!         })
//!         .await;
//!         inside.store(me, 0).await;
//!         busy.store(me, false).await;
//!     });
//! }
//! let report = simulate(&model.build(), &Sampling::default());
//! assert_eq!(report.verdict.broken_property(), Some("exclusive"));
//! ```

// Lets `#[value]` name this crate from inside it.
extern crate self as vmrace_sim;

pub mod engine;
mod model;
mod step;
pub mod sync;
pub mod toolbox;
mod values;

pub use model::{
    Cell, CellId, Cells, Counter, DEADLOCK, Member, MemoryModel, Model, ModelBuilder, Obligation,
    Parked, Property, Protection, ProtectionKind, Purpose, Site, Witness,
};
pub use model::{Piece, Role, Unjudged};
pub use step::{Actor, ActorId, Flow, Order, Retry, Step, StepResult, Steps, Stop, Tx, View};
pub use values::{Id, IdSet, Value, readable};
pub use vmrace_macros::value;

/// What the macros expand to. Implementing these by hand voids a "verified".
#[doc(hidden)]
pub mod private {
    pub use crate::values::{
        Label, Readable, Renamer, Structural, field, field_change, write_fields, write_name,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../tests/hidden_state.md")]
mod hidden_state {}
