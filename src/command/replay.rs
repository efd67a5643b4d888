//! `vmrace replay`.

use super::allowance::{Allowance, Share};
use super::explain::Telling;
use super::outputs::{keep_apart, report_path, write_report};
use crate::output::{BAD, GOOD, HEADING, counted, printable, say, tell};
use crate::recording::{Divergence, Recording, Replay};
use crate::report::json;
use crate::scenario::Overrides;
use crate::search::Status;
use crate::timeline::{self, Sources};
use crate::{BadInput, story};
use clap::{Args, ValueHint};
use std::io;
use std::path::PathBuf;
use std::time::Duration;
use vmrace_models::runtime::{Catalog, InputError};
use vmrace_sim::engine::{Budget, Ending, Trace};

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
    let (recording, catalog) = (read(arguments)?, catalog.clone());
    let is_told = arguments.html.is_some() || !arguments.json;
    let work = move |budget| {
        let mut recording = recording;
        let replayed = run_again(&mut recording, &catalog, is_told.then_some(&budget));
        (recording, replayed)
    };
    let allowance = Allowance::start(&Budget::default(), Duration::ZERO);
    let (recording, replayed) = match allowance.spend(Share::Rest, work) {
        Ok(done) => done.result,
        Err(reason) => {
            tell!("incomplete: {reason}");
            return Ok(Status::GaveUp);
        }
    };
    if let Some(path) = &arguments.html {
        let is_faithful = replayed.as_ref().is_ok_and(|it| it.divergence.is_none());
        let sources = if is_faithful { Sources::Quoted } else { Sources::Named };
        write_report(path, &timeline::page(&recording, sources)?)?;
    }
    if !arguments.json {
        show(arguments, &recording)?;
    }
    let now = replayed.map_err(|mut error| {
        error.message.insert_str(0, "the recorded scenario cannot be built: ");
        BadInput::from(error).in_file(arguments.recording.display())
    })?;
    if arguments.json {
        print_json(arguments, &recording, &now)?;
    } else {
        print_conclusion(&recording, &now)?;
    }
    Ok(if now.divergence.is_none() { Status::AsExpected } else { Status::NotAsExpected })
}

/// A faithful replay leaves `recording` with today's source lines, and its cause if there is a budget
/// for `experiments`. Otherwise the stored steps are all there is.
fn run_again(
    recording: &mut Recording,
    catalog: &Catalog,
    experiments: Option<&Budget>,
) -> Result<Now, InputError> {
    let Replay { trace, divergence } = recording.replay(catalog, &Overrides::default())?;
    let broken = broken_property(&trace).map(str::to_owned);
    let now = Now { verdict: verdict(&trace), broken, steps: trace.steps.len(), divergence };
    if now.divergence.is_none() {
        recording.trace = trace;
        experiments.map(|budget| recording.diagnose(catalog, budget)).transpose()?;
    }
    Ok(now)
}

/// What the recorded decisions do on today's model.
struct Now {
    verdict: &'static str,
    broken: Option<String>,
    steps: usize,
    divergence: Option<Divergence>,
}

fn read(arguments: &Arguments) -> Result<Recording, BadInput> {
    let Some(page) = &arguments.html else { return Recording::read(&arguments.recording) };
    keep_apart("--html", page, [&arguments.recording])?;
    Recording::read_if(&arguments.recording, timeline::admit)
}

fn page_path(text: &str) -> Result<PathBuf, &'static str> {
    report_path(text.into(), "a page is called NAME.html")
}

fn show(arguments: &Arguments, recording: &Recording) -> io::Result<()> {
    let scenario = &recording.scenario;
    let title = printable(scenario.title.as_ref().unwrap_or(&scenario.model));
    let case = recording.case.as_deref().map(|case| format!(" ({})", printable(case)));
    say!("{HEADING}{title}{HEADING:#}{}\n", case.unwrap_or_default())?;
    if recording.is_outline() {
        return say!("The file does not spell out its {}.\n", counted(recording.length(), "step"));
    }
    say!("{}", story::tell_in(arguments.telling.detail(), &recording.trace))
}

fn print_conclusion(recording: &Recording, now: &Now) -> io::Result<()> {
    let property = broken_property(&recording.trace);
    let Some(Divergence { step, recorded, replayed }) = &now.divergence else {
        let ending = property.map(|it| format!("violation of {}", printable(it)));
        return say!("{GOOD}reproduced{GOOD:#}: {}", ending.as_deref().unwrap_or("a passing run"));
    };
    let above = if recording.is_outline() { "" } else { "; above are the steps as recorded" };
    say!("{BAD}diverges{BAD:#} at step {step}{above}")?;
    say!("  recorded: {}", printable(recorded))?;
    say!("  now:      {}", printable(replayed))?;
    match property.filter(|_| now.broken.as_deref() == property) {
        Some(property) => say!("The recorded decisions still break {}.", printable(property)),
        None => Ok(()),
    }
}

fn print_json(arguments: &Arguments, recording: &Recording, now: &Now) -> io::Result<()> {
    let divergence = |it: &Divergence| format!("diverges at step {}: {}", it.step, it.replayed);
    json::print(&json::Line {
        scenario: &arguments.recording.to_string_lossy(),
        case: recording.case.as_deref(),
        expected: broken_property(&recording.trace).unwrap_or("pass").to_owned(),
        verdict: now.verdict,
        property: now.broken.as_deref(),
        seed: recording.seed,
        steps: Some(now.steps as u64),
        as_expected: now.divergence.is_none(),
        suspected: recording.scenario.suspected == Some(true),
        confirmed: recording.scenario.confirmed == Some(true),
        engine: Some(recording.engine),
        reason: now.divergence.as_ref().map(divergence),
        ..json::Line::default()
    })
}

fn verdict(trace: &Trace) -> &'static str {
    match trace.ending {
        Ending::Violation(_) => "violation",
        Ending::NoViolation => "no-violation",
        Ending::Diverged(_) => "incomplete",
    }
}

fn broken_property(trace: &Trace) -> Option<&str> {
    match &trace.ending {
        Ending::Violation(violation) => Some(&violation.property),
        _ => None,
    }
}
