//! The options of `check` and `run` that say where results go.

use crate::BadInput;
use crate::command::outputs::{junit_path, keep_apart};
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

impl Results {
    /// Refuses a file that would take the place of one of `inputs`, or of another result.
    pub fn keep_apart_from(&self, inputs: &[PathBuf]) -> Result<(), BadInput> {
        let record = &self.recording.record;
        if let Some(record) = record {
            keep_apart("--record", record, inputs)?;
        }
        let others = inputs.iter().chain(record);
        self.junit.as_ref().map_or(Ok(()), |junit| keep_apart("--junit", junit, others))
    }
}
