//! A recording as one self-contained web page. `page/` holds its template, style and script.

mod data;
mod links;
mod listing;

pub use listing::Sources;

use crate::BadInput;
use crate::output::counted;
use crate::recording::Recording;
use crate::scenario::Memory;
use crate::story;
use anstream::adapter::strip_str;
use data::Timeline;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

/// Browsers cannot lay out a page that is much taller than this many rows.
const STEPS_MAX: usize = 200_000;

const TEMPLATE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPT: &str = concat!(
    include_str!("page/execution.js"),
    include_str!("page/rows.js"),
    include_str!("page/arrows.js"),
    include_str!("page/chart.js"),
    include_str!("page/inspector.js"),
    include_str!("page/address.js"),
    include_str!("page/controls.js"),
);

/// The page for `recording`. It loads nothing, and runs only its own script.
///
/// # Errors
/// If the recording has more than 200,000 steps, or is a mere [outline](Recording::is_outline).
pub fn page(recording: &Recording, sources: Sources) -> Result<String, BadInput> {
    admit(recording.length().max(recording.trace.steps.len()))?;
    if recording.is_outline() {
        let error = BadInput::new("the recording has its decisions, but not its steps");
        return Err(error.help("only a replay on the model that made it brings those back"));
    }
    let (scenario, broken) = (&recording.scenario, recording.broken());
    let untitled = if broken.is_some() { "A counterexample" } else { "A passing run" };
    let context = context! {
        title => scenario.title.as_deref().unwrap_or(untitled),
        model => scenario.model.as_str(),
        case => recording.case.as_deref(),
        suspected => scenario.suspected == Some(true),
        confirmed => scenario.confirmed == Some(true),
        property => broken.map(|it| it.property.as_str()),
        message => broken.map(|it| it.message.as_str()),
        memory => scenario.memory.filter(|&it| it != Memory::Sc).map(Memory::word),
        scenario => scenario.to_toml(),
        story => strip_str(&story::tell(&recording.trace)).to_string(),
        timeline => Serde(Timeline::of(recording, sources)),
        style => Value::from_safe_string(STYLE.to_owned()),
        script => Value::from_safe_string(SCRIPT.to_owned()),
    };
    // The name's extension turns auto-escaping on.
    let page = Environment::new().render_named_str("page.html", TEMPLATE, context);
    Ok(page.expect("the template is sound, whatever the recording"))
}

/// Refuses an execution of more `steps` than a page holds.
pub(crate) fn admit(steps: usize) -> Result<(), BadInput> {
    if steps <= STEPS_MAX {
        return Ok(());
    }
    let (most, steps) = (counted(STEPS_MAX, "step"), counted(steps, "step"));
    let error = BadInput::new(format!("a page holds {most}, and the recording has {steps}"));
    Err(error.help("record the failure again without --no-shrink"))
}
