//! Reading a scenario, and pointing at what is wrong with it.

use super::wording::reword;
use super::{Case, Overrides, Scenario};
use crate::bad_input::{BadInput, read_text};
use std::ops::Range;
use std::path::Path;
use toml::de::{DeTable, DeValue};
use vmrace_models::runtime::{Catalog, InputError, Key, Location};

const MEGABYTES_MAX: u64 = 1;

/// A scenario, and the text that it was read from.
#[derive(Clone, Debug)]
pub struct ScenarioFile {
    label: String,
    text: String,
    scenario: Scenario,
}

impl ScenarioFile {
    /// Reads the scenario at `path`.
    ///
    /// # Errors
    /// If the file cannot be read, is not TOML, or has a key or value that no scenario has.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, BadInput> {
        let path = path.as_ref();
        let text = read_text(path, "scenario", MEGABYTES_MAX)?;
        Self::parse(&path.display().to_string(), &text)
    }

    /// Reads a scenario from `text`. Messages call it `label`.
    ///
    /// # Errors
    /// As for [`Self::read`].
    pub fn parse(label: &str, text: &str) -> Result<Self, BadInput> {
        let scenario = toml::from_str(text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            BadInput::from(reword(error.message(), text.get(span.start..)))
                .in_text(label, text, span)
        })?;
        Ok(Self { label: label.to_owned(), text: text.to_owned(), scenario })
    }

    /// Its path, as results show it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Its contents.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// Its cases, with `overrides` applied.
    ///
    /// # Errors
    /// As for [`Scenario::cases`].
    pub fn cases(&self, catalog: &Catalog, overrides: &Overrides) -> Result<Vec<Case>, BadInput> {
        (self.scenario.cases(catalog, overrides)).map_err(|error| self.blame(error))
    }

    /// Shows `error` at its place in the text.
    pub fn blame(&self, error: InputError) -> BadInput {
        match self.span(&error.location) {
            Some(span) => BadInput::from(error).in_text(&self.label, &self.text, span),
            None => BadInput::from(error).in_file(&self.label),
        }
    }

    /// The text of the value at `location`, or of the innermost value around it that is written.
    fn span(&self, location: &Location) -> Option<Range<usize>> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut span) = (&root, None);
        for key in location.keys() {
            let inner = match key {
                Key::Name(name) => value.get(name.as_str()),
                Key::Index(index) => value.get(*index),
            };
            let Some(inner) = inner else { break };
            (value, span) = (inner.get_ref(), Some(inner.span()));
        }
        span
    }
}
