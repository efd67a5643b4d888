//! Turning a counterexample into what the user is shown.

use super::allowance::{Allowance, Share};
use super::outputs::{cannot_write, has_extension};
use crate::output::{ASIDE, counted, warn};
use crate::recording::Recording;
use crate::scenario::Scenario;
use crate::shrink::{Size, regression_within, try_shrinking};
use crate::story::{self, Detail};
use crate::{BadInput, files};
use anyhow::Context;
use clap::{Args, ValueHint};
use std::path::{Path, PathBuf};
use std::sync::Arc;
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
    /// Show every step of a counterexample, and not only its cause; with `--runs 1`, of a pass too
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

    pub fn is_full(&self) -> bool {
        self.telling.full
    }

    /// Writes the workload of `failure` as a scenario, if that was asked for.
    pub fn save(
        &self,
        failure: &Arc<Recording>,
        allowance: &Allowance,
        catalog: &Catalog,
    ) -> anyhow::Result<Option<PathBuf>> {
        let Some(wanted) = &self.save_scenario else { return Ok(None) };
        let (failure, catalog) = (Arc::clone(failure), catalog.clone());
        let work = move |budget| regression_within(&failure, &catalog, &budget);
        let done = allowance.spend(Share::Overtime, work).with_context(|| cannot_write(wanted))?;
        save(&done.result.map_err(BadInput::from)?, wanted).map(Some)
    }
}

/// An execution, ready to show.
pub struct Explanation {
    /// The execution that the story tells. This is the one to record.
    pub recording: Arc<Recording>,
    /// The story, ending in a newline. It may have colours.
    pub story: String,
}

/// Called for each execution that is to be shown or recorded.
pub fn explain(
    found: &mut Arc<Recording>,
    arguments: &Arguments,
    allowance: &Allowance,
    catalog: &Catalog,
) -> anyhow::Result<Explanation> {
    let shrinks = arguments.shrink || (found.engine.samples() && !arguments.no_shrink);
    let (mut smaller, shrinking) = match shrinks && found.broken().is_some() && !found.is_outline()
    {
        true => shrunk(found, allowance, catalog)?,
        false => (None, String::new()),
    };
    let recording = smaller.as_mut().unwrap_or(found);
    diagnose(recording, allowance, catalog);
    let recording = Arc::clone(recording);
    let (told, detail) = (Arc::clone(&recording), arguments.telling.detail());
    let tell = move |_| (!told.is_outline()).then(|| story::tell_in(detail, &told.trace));
    let story = allowance.spend(Share::Overtime, tell).ok().and_then(|done| done.result);
    let story = story.unwrap_or_else(|| {
        let steps = counted(recording.length(), "step");
        format!("The budget left no room to tell these {steps}. A replay tells them.\n")
    });
    Ok(Explanation { recording, story: story + &shrinking })
}

/// Adds the cause to `recording`, if there is room for the experiments.
fn diagnose(recording: &mut Arc<Recording>, allowance: &Allowance, catalog: &Catalog) {
    let (shared, catalog) = (Arc::clone(recording), catalog.clone());
    let done = allowance.spend(Share::Half, move |budget| shared.diagnosis(&catalog, &budget));
    // A long trace is too large to copy, so it goes without if work that was left behind holds it.
    if let (Ok(done), Some(recording)) = (done, Arc::get_mut(recording)) {
        recording.trace.diagnosis = done.result.ok().flatten();
    }
}

/// A smaller form of `found`, if there is time to find one, and a few lines on how it differs.
fn shrunk(
    found: &Arc<Recording>,
    allowance: &Allowance,
    catalog: &Catalog,
) -> Result<(Option<Arc<Recording>>, String), BadInput> {
    let (original, catalog) = (Arc::clone(found), catalog.clone());
    let work = move |budget| try_shrinking(&original, &catalog, &budget);
    let (smaller, is_finished) = match allowance.spend(Share::Half, work) {
        Ok(done) => done.result?,
        Err(_) => (None, false),
    };
    let mut text = smaller.as_ref().map(|it| comparison(found, it)).unwrap_or_default();
    if !is_finished {
        text += "Shrinking stopped early, so a smaller failure may exist.\n";
    }
    Ok((smaller.map(Arc::new), text))
}

fn comparison(found: &Recording, smaller: &Recording) -> String {
    let (before, after) = (Size::of(found), Size::of(smaller));
    let mut text = String::new();
    if smaller.schedule != found.schedule || before != after {
        text += &format!("\nShrunk from {before} {ASIDE}(--no-shrink tells that run){ASIDE:#}\n");
        text += &format!("         to {after}\n");
    }
    if smaller.scenario.threads != found.scenario.threads {
        text += &story::cast(&smaller.scenario.threads);
    }
    text
}

/// Writes `NAME.toml`, or `NAME-2.toml` and so on if that holds something else.
pub fn save(scenario: &Scenario, wanted: &Path) -> anyhow::Result<PathBuf> {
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
