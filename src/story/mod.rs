//! A trace told as a story: what is broken, and then who did what, at which line of the model.

mod cast;
mod dependencies;
mod slice;
mod table;
mod teller;

pub(crate) use cast::cast;
pub(crate) use dependencies::{Dependencies, Link};
pub(crate) use slice::slice;
pub(crate) use teller::abridged;

use teller::Teller;
use vmrace_sim::engine::Trace;

/// How much of a trace to tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The few steps that the violation depends on.
    Cause,
    /// Every step.
    Full,
}

/// The cause of the violation that `trace` ends in. The text has ANSI colours.
pub fn tell(trace: &Trace) -> String {
    tell_in(Detail::Cause, trace)
}

/// The story of `trace`, in the `detail` asked for. The text has ANSI colours.
pub fn tell_in(detail: Detail, trace: &Trace) -> String {
    Teller::new(trace, detail).lines().join("\n").trim_end().to_owned() + "\n"
}
