//! vmrace's models of OpenJ9 and HotSpot, and the workload language that drives them.
//!
//! A [`runtime::Runtime`] is what a scenario names with `model = "..."`. It turns the scenario's
//! [`workload`] and its choice of protocol revisions into a model that any engine can run.
//! The shipped ones are JVMs on the [`kernel`], to which a user's crate can add protocols.

// Lets `#[slot]` name this crate from inside it.
extern crate self as vmrace_models;

pub mod barriers;
pub mod hotspot;
pub mod kernel;
pub mod openj9;
pub mod openj9_access;
pub mod runtime;
pub mod workload;

use runtime::Catalog;

/// The models that ship with vmrace.
pub fn catalog() -> Catalog {
    Catalog::empty()
        .with(openj9::OpenJ9::default())
        .with(hotspot::HotSpot::default())
        .with(openj9_access::OpenJ9Access::default())
        .with(barriers::field_entry())
        .with(barriers::value_profile())
}
