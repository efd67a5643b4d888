//! Reading and writing recordings.

use super::{FORMAT, Recording};
use crate::bad_input::{BadInput, read_text};
use crate::files;
use serde::Deserialize;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use vmrace_sim::Id;
use vmrace_sim::engine::{Ending, Schedule};

const MEGABYTES_MAX: u64 = 1024;

/// What every format has, so that a newer file is refused for its version and not for its keys.
#[derive(Deserialize)]
#[serde(expecting = "a recording")]
struct Header {
    format: u32,
}

#[derive(Deserialize)]
struct Length {
    schedule: Schedule,
}

impl Recording {
    /// Reads the recording at `path`.
    ///
    /// # Errors
    /// If it cannot be read, is cut off or damaged, or has a format that this vmrace does not know.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, BadInput> {
        Self::read_if(path.as_ref(), |_| Ok(()))
    }

    /// As [`Self::read`], if `admit` accepts its [length](Self::length). That is known long before
    /// the steps are.
    pub(crate) fn read_if(
        path: &Path,
        admit: impl FnOnce(usize) -> Result<(), BadInput>,
    ) -> Result<Self, BadInput> {
        let text = read_text(path, "recording", MEGABYTES_MAX)?;
        let length =
            serde_json::from_str(&text).map_or(0, |it: Length| it.schedule.decisions.len());
        admit(length).and_then(|()| Self::parse(&text)).map_err(|it| it.in_file(path.display()))
    }

    /// Reads a recording from `text`.
    ///
    /// # Errors
    /// As for [`Self::read`].
    pub fn parse(text: &str) -> Result<Self, BadInput> {
        let refuse = |error: serde_json::Error| match error.classify() {
            serde_json::error::Category::Eof => {
                BadInput::new(format!("the recording is cut off: {error}"))
            }
            _ => BadInput::new(format!("this is not a recording, or a damaged one: {error}")),
        };
        let Header { format } = serde_json::from_str(text).map_err(refuse)?;
        if !(1..=FORMAT).contains(&format) {
            let error =
                format!("the recording has format {format}, and this vmrace reads 1 to {FORMAT}");
            return Err(BadInput::new(error).help("replay it with the vmrace that wrote it"));
        }
        let recording: Self = serde_json::from_str(text).map_err(refuse)?;
        match recording.damage() {
            Some(damage) => Err(BadInput::new(format!("the recording is damaged: {damage}"))),
            None => Ok(recording.migrated()),
        }
    }

    /// What would trip up whoever tells its story.
    fn damage(&self) -> Option<&'static str> {
        let (steps, broken) = (&self.trace.steps, self.broken());
        let length = if self.is_outline() { self.length() } else { steps.len() };
        let waiters = broken.iter().flat_map(|it| &it.waiters);
        let mut actors = (steps.iter().map(|step| step.actor))
            .chain(broken.iter().flat_map(|it| it.cycle.iter().copied()))
            .chain(waiters.flat_map(|it| it.holder.into_iter().chain([it.actor])));
        let mut loops =
            broken.and_then(|it| it.loop_start).into_iter().chain(self.schedule.loop_start);
        if matches!(self.trace.ending, Ending::Diverged(_)) {
            Some("it ends neither in a violation nor in a pass")
        } else if actors.any(|actor| actor.index() >= self.trace.actors.len()) {
            Some("it mentions an actor that it does not list")
        } else if loops.any(|start| start > length) {
            Some("its loop starts after its last step")
        } else if !self.scenario.cases.is_empty() {
            Some("its scenario has cases")
        } else {
            None
        }
    }

    /// The text of its file. That of a long recording is an [outline](Self::is_outline), on one line.
    pub fn to_json(&self) -> String {
        let json = match self.is_long() {
            true => serde_json::to_string(&self.outline()),
            false => serde_json::to_string_pretty(self),
        };
        json.expect("every part of a recording has a JSON form") + "\n"
    }

    /// Writes it to `path`, all at once or not at all. If that held something else, it is kept
    /// under the name returned.
    ///
    /// # Errors
    /// If the file system refuses.
    pub fn write(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        files::replace_and_keep(path, &self.to_json())
    }

    /// Writes it into `folder`, under a name that begins with `stem` and that only failures with
    /// the same model, workload and [`Cause`](super::Cause) share.
    ///
    /// # Errors
    /// If the file system refuses.
    pub fn write_into(&self, folder: &Path, stem: &str) -> io::Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        let cause = (self.broken().is_some() && !self.is_outline()).then(|| self.cause());
        // Without a known cause, only its seed tells it from another.
        let seed = self.seed.filter(|_| cause.is_none());
        let scenario = crate::scenario::Scenario { seed, ..self.scenario.clone() };
        (scenario.to_toml(), cause).hash(&mut hasher);
        let words = [stem, self.case.as_deref().unwrap_or_default()].join("-");
        let words = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let name: String = words.flat_map(|word| word.chars().chain(['-'])).take(100).collect();
        let path = folder.join(format!("{name}{:012x}.recording.json", hasher.finish() >> 16));
        files::replace(&path, &self.to_json())?;
        Ok(path)
    }
}
