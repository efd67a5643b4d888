//! `vmrace replay`.

use super::explain::Telling;
use super::outputs::{keep_apart, report_path, write_report};
use crate::output::{BAD, GOOD, HEADING, printable, say};
use crate::recording::{Divergence, Recording, Replay};
use crate::report::json;
use crate::scenario::Overrides;
use crate::search::Status;
use crate::timeline::{self, Sources};
use crate::{BadInput, story};
use clap::{Args, ValueHint};
use std::io;
use std::path::PathBuf;
use vmrace_models::runtime::Catalog;
use vmrace_sim::engine::{Ending, Trace};

#[derive(Args)]
pub struct Arguments {
    /// A file that `check` or `run` wrote
    #[arg(value_hint = ValueHint::FilePath)]
    recording: PathBuf,
    /// Print one line of JSON in place of the story
    #[arg(long)]
    json: bool,
    /// Also write a timeline, as one self-contained web page
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = page_path)]
    html: Option<PathBuf>,
    #[command(flatten)]
    telling: Telling,
}

pub fn replay(arguments: &Arguments, catalog: &Catalog) -> anyhow::Result<Status> {
    if let Some(path) = &arguments.html {
        keep_apart("--html", path, [&arguments.recording])?;
    }
    let recording = Recording::read(&arguments.recording)?;
    let replay = recording.replay(catalog, &Overrides::default());
    // A faithful replay has today's source lines. Otherwise the stored steps are all there is.
    let trace = match &replay {
        Ok(Replay { trace, divergence: None }) => trace,
        _ => &recording.trace,
    };
    if let Some(path) = &arguments.html {
        let is_faithful = replay.as_ref().is_ok_and(|it| it.divergence.is_none());
        let sources = if is_faithful { Sources::Quoted } else { Sources::Named };
        let page =
            timeline::page(&Recording { trace: trace.clone(), ..recording.clone() }, sources)?;
        write_report(path, &page)?;
    }
    show(arguments, &recording, trace)?;
    let replay = replay.map_err(|mut error| {
        error.message.insert_str(0, "the recorded scenario cannot be built: ");
        BadInput::from(error).in_file(arguments.recording.display())
    })?;
    if arguments.json {
        print_json(arguments, &recording, &replay)?;
    } else {
        print_conclusion(&recording, &replay)?;
    }
    Ok(if replay.divergence.is_none() { Status::AsExpected } else { Status::NotAsExpected })
}

fn page_path(text: &str) -> Result<PathBuf, &'static str> {
    report_path(text.into(), "a page is called NAME.html")
}

fn show(arguments: &Arguments, recording: &Recording, trace: &Trace) -> anyhow::Result<()> {
    if !arguments.json {
        let scenario = &recording.scenario;
        let title = printable(scenario.title.as_ref().unwrap_or(&scenario.model));
        let case = recording.case.as_deref().map(|case| format!(" ({})", printable(case)));
        say!("{HEADING}{title}{HEADING:#}{}\n", case.unwrap_or_default())?;
        say!("{}", story::tell_in(arguments.telling.detail(), trace))?;
    }
    Ok(())
}

fn print_conclusion(recording: &Recording, replay: &Replay) -> io::Result<()> {
    let property = printable(recording.property());
    let Some(Divergence { step, recorded, replayed }) = &replay.divergence else {
        return say!("{GOOD}reproduced{GOOD:#}: violation of {property}");
    };
    say!("{BAD}diverges{BAD:#} at step {step}; above are the steps as recorded")?;
    say!("  recorded: {}", printable(recorded))?;
    say!("  now:      {}", printable(replayed))?;
    if broken_property(&replay.trace) == Some(recording.property()) {
        say!("The recorded decisions still break {property}.")?;
    }
    Ok(())
}

fn print_json(arguments: &Arguments, recording: &Recording, replay: &Replay) -> io::Result<()> {
    let divergence = |it: &Divergence| format!("diverges at step {}: {}", it.step, it.replayed);
    json::print(&json::Line {
        scenario: &arguments.recording.to_string_lossy(),
        case: recording.case.as_deref(),
        expected: recording.property().to_owned(),
        verdict: match replay.trace.ending {
            Ending::Violation(_) => "violation",
            Ending::NoViolation => "no-violation",
            Ending::Diverged(_) => "incomplete",
        },
        property: broken_property(&replay.trace),
        seed: recording.seed,
        steps: Some(replay.trace.steps.len() as u64),
        as_expected: replay.divergence.is_none(),
        suspected: recording.scenario.suspected == Some(true),
        engine: Some(recording.engine),
        reason: replay.divergence.as_ref().map(divergence),
        ..json::Line::default()
    })
}

fn broken_property(trace: &Trace) -> Option<&str> {
    match &trace.ending {
        Ending::Violation(violation) => Some(&violation.property),
        _ => None,
    }
}
