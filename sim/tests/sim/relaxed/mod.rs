//! Relaxed memory.

mod cycles;
mod generated;
mod loops;
mod oracle;
mod program;
mod reports;
mod steps;
mod traces;
