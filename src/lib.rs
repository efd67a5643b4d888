//! A deterministic concurrency simulator and model checker for JVM runtime protocols.
//!
//! This crate is the `vmrace` command as a library. Write a protocol with [`sim`], offer it to
//! scenario files as a [`Runtime`](models::runtime::Runtime), and a one-line `main` gives it every
//! engine and report:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     // Add yours with `.with(MyRuntime)`.
//!     vmrace::main(&vmrace::models::catalog())
//! }
//! ```
//!
//! Under `cargo test`, use [`assert_scenarios`] for scenario files, or [`assert_verified`] for a
//! model alone. For more control, read a [`scenario`], [`search`] its cases, and keep what fails as
//! a [`recording`].

pub use vmrace_models as models;
pub use vmrace_sim as sim;

mod bad_input;
mod command;
mod output;
pub mod recording;
pub mod scenario;
pub mod search;
pub mod shrink;
pub mod story;
mod testing;
pub mod timeline;

#[cfg(doctest)]
#[doc = include_str!("../docs/modelling.md")]
struct ModellingPage;

pub use bad_input::BadInput;
pub use command::main;
pub use testing::{assert_scenarios, assert_verified};
