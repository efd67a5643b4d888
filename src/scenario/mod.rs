//! Scenario files: a workload, the revisions to run it under, and what should come of it.
//!
//! A [`Scenario`] is the file's contents as plain data, which can be edited and written back. A
//! [`ScenarioFile`] also remembers the text, to point at mistakes. A [`Case`] is one thing to run:
//! a scenario with one of its `[[cases]]` merged in, every name checked and every revision pinned.

mod case;
mod file;
mod find;
mod found;
mod keywords;
mod merge;
mod schema;
pub(crate) mod shipped;
mod wording;

pub use case::{Case, Expectation, Overrides};
pub use file::ScenarioFile;
pub(crate) use find::find;
pub(crate) use found::{Found, Mention};
pub use keywords::{Engine, Memory, Strategy};
pub use schema::{Bug, Scenario, Variation};
