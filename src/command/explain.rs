//! Turning a counterexample into what the user is shown.

use super::outputs::{cannot_write, has_extension};
use crate::output::{ASIDE, warn};
use crate::recording::Recording;
use crate::scenario::Scenario;
use crate::search::Search;
use crate::shrink::{Shrunk, Size, regression, shrink};
use crate::story::{self, Detail};
use crate::{BadInput, files};
use anyhow::Context;
use clap::{Args, ValueHint};
use std::path::{Path, PathBuf};
use vmrace_models::runtime::Catalog;

/// The options of `check` and `run` that shape an explanation.
#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    telling: Telling,
    /// Cut a failure down to the threads and operations that it needs [default for `run`]
    #[arg(long, overrides_with = "no_shrink")]
    shrink: bool,
    /// Tell and record a failure as it was found [default for `check`]
    #[arg(long, overrides_with = "shrink")]
    no_shrink: bool,
    /// Write a failure's workload as a regression scenario; no other file is replaced
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = scenario_path)]
    save_scenario: Option<PathBuf>,
}

/// The options of every command that tells a story.
#[derive(Args)]
#[group(skip)]
pub struct Telling {
    /// Show every step of a counterexample, and not only its cause
    #[arg(long)]
    full: bool,
}

impl Telling {
    pub fn detail(&self) -> Detail {
        if self.full { Detail::Full } else { Detail::Cause }
    }
}

impl Arguments {
    /// Whether even a failure that is not shown must be explained.
    pub fn saves(&self) -> bool {
        self.save_scenario.is_some()
    }

    /// Writes the workload of `failure` as a scenario, if that was asked for.
    pub fn save(&self, failure: &Recording, catalog: &Catalog) -> anyhow::Result<Option<PathBuf>> {
        let Some(wanted) = &self.save_scenario else { return Ok(None) };
        save(&regression(failure, catalog).map_err(BadInput::from)?, wanted).map(Some)
    }
}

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
    arguments: &Arguments,
    search: &Search,
    catalog: &Catalog,
) -> anyhow::Result<Explanation> {
    let shrinks = arguments.shrink || (search.engine.samples() && !arguments.no_shrink);
    let shrunk = shrinks.then(|| shrink(found, catalog, &search.budget));
    let shrunk = shrunk.transpose().map_err(BadInput::from)?;
    let recording = shrunk.as_ref().map_or(found, |it| &it.recording).clone();
    let mut story = story::tell_in(arguments.telling.detail(), &recording.trace);
    story.extend(shrunk.map(|shrunk| comparison(found, &shrunk)));
    Ok(Explanation { recording, story })
}

fn comparison(found: &Recording, shrunk: &Shrunk) -> String {
    let (before, after) = (Size::of(found), Size::of(&shrunk.recording));
    let mut text = String::new();
    if shrunk.recording.schedule != found.schedule || before != after {
        text += &format!("\nShrunk from {before} {ASIDE}(--no-shrink tells that run){ASIDE:#}\n");
        text += &format!("         to {after}\n");
    }
    let threads = &shrunk.recording.scenario.threads;
    if *threads != found.scenario.threads {
        text += &story::cast(threads);
    }
    if !shrunk.is_finished {
        text += "Shrinking stopped early, so a smaller failure may exist.\n";
    }
    text
}

/// Writes `NAME.toml`, or `NAME-2.toml` and so on if that holds something else.
fn save(scenario: &Scenario, wanted: &Path) -> anyhow::Result<PathBuf> {
    let text = scenario.to_toml();
    let stem = wanted.file_stem().unwrap_or_default().to_string_lossy();
    let numbered = (2_u32..).map(|number| wanted.with_file_name(format!("{stem}-{number}.toml")));
    for path in [wanted.to_owned()].into_iter().chain(numbered) {
        if files::create(&path, &text).with_context(|| cannot_write(&path))? {
            if path != wanted {
                warn(&format!("{} is taken, so this is {}", wanted.display(), path.display()));
            }
            return Ok(path);
        }
    }
    unreachable!("the numbers outlast any folder")
}

fn scenario_path(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    has_extension(&path, "toml").then_some(path).ok_or("a scenario is called NAME.toml")
}
