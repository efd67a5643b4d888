//! A deterministic concurrency simulator and model checker for JVM runtime protocols.
//!
//! This crate is the `vmrace` command as a library. Write a protocol with [`sim`], offer it to
//! scenario files as a [`Runtime`](models::runtime::Runtime), and a one-line `main` gives it every
//! engine and report:
//!
//! ```no_run
//! # #[cfg(not(feature = "command"))] fn main() {}
//! # #[cfg(feature = "command")]
//! fn main() -> std::process::ExitCode {
//!     // Add yours with `.with(MyRuntime)`.
//!     vmrace::main(&vmrace::models::catalog())
//! }
//! ```
//!
//! Under `cargo test`, use [`assert_scenarios`] for scenario files, or [`assert_verified`] for a
//! model alone. For more control, read a [`scenario`], [`search`] its cases, and keep what fails as
//! a [`recording`]. To find a workload that fails, [`explore`].
//!
//! # Features
//!
//! All are on by default. With `default-features = false` you keep modelling, the shipped models,
//! scenario files, the checker, the simulator, recordings and stories, and need no C compiler.
//!
//! | Feature | Adds |
//! |---|---|
//! | `command` | `vmrace::main` and the `vmrace` program. It turns `timeline` on. |
//! | `timeline` | Recordings as web pages. |
//! | `loom`, `shuttle` | Those engines. Without one, a search on it is `incomplete`. |
//! | `mimalloc` | The program's allocator, which is written in C. |

// The default build finds what is truly unused. A lean one would only name the command's helpers.
#![cfg_attr(not(feature = "command"), allow(dead_code, unused_imports, unused_macros))]

pub use vmrace_models as models;
pub use vmrace_sim as sim;

mod bad_input;
#[cfg(feature = "command")]
mod command;
#[cfg(feature = "command")]
mod confirm;
pub mod explore;
mod files;
mod output;
pub mod recording;
mod report;
pub mod scenario;
pub mod search;
pub mod shrink;
pub mod story;
mod testing;
#[cfg(feature = "timeline")]
pub mod timeline;

#[cfg(doctest)]
#[doc = include_str!("../docs/modelling.md")]
struct ModellingPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/toolbox.md")]
struct ToolboxPage;

pub use bad_input::BadInput;
#[cfg(feature = "command")]
pub use command::main;
pub use testing::{assert_scenarios, assert_verified};
