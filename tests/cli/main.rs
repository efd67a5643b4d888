//! The command end to end, its library as a user's crate sees it, and the shipped scenarios.

mod bad_input;
mod budgets;
mod campaigns;
mod causes;
#[cfg(unix)]
mod confirm;
mod corpus;
mod explore;
mod files;
mod hangs;
mod interface;
mod lock_model;
mod mangled;
mod own_model;
mod pins;
mod recordings;
mod released;
mod sandbox;
mod scripts;
mod shrinking;
mod stories;
mod timeline;
mod tutorial;
mod vacuity;
mod verdicts;
