//! Where the recordings of `check` and `run` go.

use super::outputs::{cannot_write, leads_to};
use super::plan::{Entry, Plan};
use crate::BadInput;
use crate::output::warn;
use crate::recording::Recording;
use anyhow::Context;
use clap::{Args, ValueHint};
use std::path::{Path, PathBuf};

const FOLDER: &str = "vmrace-recordings";

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// Write the scenario's counterexample here, even if it is expected; with `--runs 1`, a pass too
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub record: Option<PathBuf>,
    /// Write every counterexample into this folder [default: those that are shown, into
    /// vmrace-recordings]
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    record_dir: Option<PathBuf>,
    /// Write no recording
    #[arg(long, conflicts_with_all = ["record", "record_dir"])]
    no_record: bool,
}

pub struct Recorder<'a> {
    arguments: &'a Arguments,
    /// `--record`, until a counterexample has gone there.
    file: Option<&'a Path>,
}

impl<'a> Recorder<'a> {
    pub fn new(arguments: &'a Arguments, plan: &Plan) -> Result<Self, BadInput> {
        let file = arguments.record.as_deref();
        if let Some(file) = file {
            if plan.entries.len() + plan.refused.len() > 1 {
                let error = BadInput::new("--record is for one scenario, and there are several");
                return Err(error.help("use --record-dir"));
            }
            if file.is_dir() {
                return Err(BadInput::new("--record names a folder").help("use --record-dir"));
            }
            if leads_to(file, "toml") {
                let error = BadInput::new("--record names a scenario file");
                return Err(error.help("a recording is JSON: call it NAME.recording.json"));
            }
        }
        Ok(Self { arguments, file })
    }

    /// Whether the user asked for recordings, and so wants those that are not shown too.
    pub fn is_asked_for(&self) -> bool {
        self.arguments.record.is_some() || self.arguments.record_dir.is_some()
    }

    /// Says so if `--record` was given nothing to write, since a file may be there from before.
    pub fn finish(self) {
        if let Some(file) = self.file {
            let (file, advice) =
                (file.display(), "with `run --runs 1`, the simulator records a pass too");
            warn(&format!("there is no counterexample to write to {file}; {advice}"));
        }
    }

    /// Writes `recording`: to `--record` if it is the first, and otherwise into the folder.
    pub fn save(
        &mut self,
        entry: &Entry,
        recording: &Recording,
    ) -> anyhow::Result<Option<PathBuf>> {
        let Some(file) = self.file.take() else {
            return self.save_in_folder(entry, recording);
        };
        let kept = recording.write(file).with_context(|| cannot_write(file))?;
        if let Some(kept) = kept {
            warn(&format!("what {} held is now in {}", file.display(), kept.display()));
        }
        Ok(Some(file.to_owned()))
    }

    /// Where the recordings of `entry` go that have no name of their own, if anywhere.
    pub fn folder(&self, entry: &Entry) -> Option<Folder> {
        let Arguments { record, record_dir, no_record } = self.arguments;
        let beside = record.as_deref().and_then(Path::parent);
        let path = record_dir.as_deref().or(beside).unwrap_or(Path::new(FOLDER)).to_owned();
        let stem = entry.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        (!no_record).then_some(Folder { path, stem })
    }

    fn save_in_folder(
        &self,
        entry: &Entry,
        recording: &Recording,
    ) -> anyhow::Result<Option<PathBuf>> {
        match self.folder(entry).map(|folder| folder.save(recording)).transpose() {
            // A read-only working directory should not cost a verdict.
            Err(error) if !self.is_asked_for() => {
                warn(&format!("{error:#}"));
                Ok(None)
            }
            written => written,
        }
    }
}

pub struct Folder {
    path: PathBuf,
    /// How the names of its recordings begin.
    stem: String,
}

impl Folder {
    pub fn save(&self, recording: &Recording) -> anyhow::Result<PathBuf> {
        (recording.write_into(&self.path, &self.stem))
            .with_context(|| format!("cannot write a recording into {}", self.path.display()))
    }
}
