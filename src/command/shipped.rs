//! `vmrace shipped`.

use super::outputs::cannot_write;
use crate::output::{counted, printable_path, say};
use crate::scenario::shipped::{self, Shipped};
use crate::search::Status;
use crate::{BadInput, files};
use anyhow::Context;
use clap::{Args, ValueHint};
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Arguments {
    /// Write them into this folder
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    write: Option<PathBuf>,
}

pub fn shipped(arguments: &Arguments) -> anyhow::Result<Status> {
    let all = shipped::all();
    match &arguments.write {
        Some(folder) => write(&all, folder)?,
        None => list(&all)?,
    }
    Ok(Status::AsExpected)
}

fn list(all: &[Shipped]) -> anyhow::Result<()> {
    let width = all.iter().map(|it| it.label().len()).max().unwrap_or(0);
    for scenario in all {
        let title = scenario.read()?.scenario().title.clone().unwrap_or_default();
        say!("{:width$}  {title}", scenario.label())?;
    }
    Ok(())
}

fn write(all: &[Shipped], folder: &Path) -> anyhow::Result<()> {
    let is_edited =
        |it: &&Shipped| fs::read(folder.join(it.path)).is_ok_and(|old| old != it.text.as_bytes());
    if let Some(edited) = all.iter().find(is_edited) {
        let error = BadInput::new("this differs from the shipped scenario, so nothing was written");
        return Err(error
            .in_file(folder.join(edited.path).display())
            .help("choose another folder")
            .into());
    }
    for scenario in all {
        let path = folder.join(scenario.path);
        let is_written =
            files::create(&path, scenario.text).with_context(|| cannot_write(&path))?;
        anyhow::ensure!(is_written, "{}: something else is there", cannot_write(&path));
    }
    Ok(say!("wrote {} into {}", counted(all.len(), "scenario"), printable_path(folder))?)
}
