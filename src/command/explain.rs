//! Turning a counterexample into what the user is shown.

use crate::recording::Recording;
use crate::story;
use clap::Args;
use vmrace_models::runtime::Catalog;

/// The options of `check` and `run` that shape an explanation.
#[derive(Args)]
#[group(skip)]
pub struct Arguments {}

/// A failure, ready to show.
pub struct Explanation {
    /// The execution that the story tells. This is the one to record.
    pub recording: Recording,
    /// The story, ending in a newline. It may have colours.
    pub story: String,
}

/// Called for each counterexample that is to be shown or recorded.
pub fn explain(
    found: &Recording,
    _arguments: &Arguments,
    _catalog: &Catalog,
) -> anyhow::Result<Explanation> {
    Ok(Explanation {
        recording: found.clone(),
        story: story::tell(&found.trace),
    })
}
