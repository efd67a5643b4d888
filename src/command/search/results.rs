//! The options of `check` and `run` that say where results go.

use crate::command::outputs::report_path;
use crate::command::{explain, recorder};
use clap::{Args, ValueHint};
use std::path::PathBuf;

/// What to do with the outcomes.
#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct Results {
    /// Print one line of JSON for each case
    #[arg(long)]
    pub json: bool,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = junit_path)]
    pub junit: Option<PathBuf>,
    /// List the witnesses and protocol steps that each passing case never reached
    #[arg(long)]
    pub coverage: bool,
    #[command(flatten)]
    pub recording: recorder::Arguments,
    #[command(flatten)]
    pub explanation: explain::Arguments,
}

fn junit_path(text: &str) -> Result<PathBuf, &'static str> {
    report_path(text.into(), "a JUnit report is called NAME.xml")
}
