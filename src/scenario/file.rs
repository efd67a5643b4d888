//! Reading a scenario, and pointing at what is wrong with it.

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
            BadInput::from(reword(error.message())).in_text(label, text, span)
        })?;
        Ok(Self {
            label: label.to_owned(),
            text: text.to_owned(),
            scenario,
        })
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

/// Puts serde's messages into a scenario's words. serde hands over the offending key and the known
/// ones only as text, in backticks.
fn reword(message: &str) -> InputError {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), quoted.next()) {
        (Some("unknown field"), Some(key)) => {
            InputError::unknown("key", key, &quoted.collect::<Vec<_>>())
        }
        (Some("missing field"), Some(key)) => {
            InputError::new(format!("the key `{key}` is missing"))
        }
        _ => InputError::new(
            (message.replace("expected u64", "expected a whole number, 0 or more"))
                .replace("expected usize", "expected a whole number, 1 or more")
                .replace("expected a sequence", "expected a list")
                .replace("expected a map", "expected a table"),
        ),
    }
}
