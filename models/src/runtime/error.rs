//! Bad input, and where in the scenario it is.

use std::fmt;

/// The most names that one message lists.
const LISTED_MAX: usize = 50;

/// One step on the way from the top of a scenario to a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    /// A key of a table.
    Name(String),
    /// An element of a list.
    Index(usize),
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// A value's place in a scenario, such as `threads[1].run[0]`.
///
/// It is a path rather than a line and column, so that it also fits scenarios that were written in
/// Rust or stored in a recording. Whoever has the text turns it into a span.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location(Vec<Key>);

impl Location {
    /// The place of a top-level key.
    pub fn of(key: &str) -> Self {
        Self(vec![key.into()])
    }

    /// The place of the `index`th `[[threads]]` table.
    pub fn group(index: usize) -> Self {
        Self::of("threads").join(index)
    }

    /// The place where the revision of the protocol `key` is chosen.
    pub fn protocol(key: &str) -> Self {
        Self::of("protocols").join(key)
    }

    /// The place of `key` within this value.
    #[must_use]
    pub fn join(&self, key: impl Into<Key>) -> Self {
        Self(self.0.iter().cloned().chain([key.into()]).collect())
    }

    /// The path, outermost first. It is empty for the scenario as a whole.
    pub fn keys(&self) -> &[Key] {
        &self.0
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, key) in self.0.iter().enumerate() {
            match key {
                Key::Name(name) if depth == 0 => write!(f, "{name}")?,
                Key::Name(name) => write!(f, ".{name}")?,
                Key::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

/// Why a scenario cannot be turned into a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}{}", .help.as_ref().map(|help| format!(": {help}")).unwrap_or_default())]
pub struct InputError {
    /// The cause.
    pub message: String,
    /// What to write instead.
    pub help: Option<String>,
    /// The offending value.
    pub location: Location,
}

impl InputError {
    /// An error that has no place yet.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, location: Location::default() }
    }

    /// Says that `name` is no `what`, and suggests the nearest of `known`, or else lists them.
    pub fn unknown(what: &str, name: &str, known: &[impl AsRef<str>]) -> Self {
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        let help = match nearest(name, &known) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if known.is_empty() => "there are none here".to_owned(),
            None if known.len() > LISTED_MAX => {
                format!("choose from `{}` and others", known[..LISTED_MAX].join("`, `"))
            }
            None => format!("choose from `{}`", known.join("`, `")),
        };
        Self::new(format!("unknown {what} `{name}`")).help(help)
    }

    /// Adds advice.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Points at a value.
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        self.location = location;
        self
    }
}

/// Finds the candidate called `name`, whatever its letter case and the spaces around it.
///
/// # Errors
/// [`InputError::unknown`], if there is none.
pub fn look_up<T>(
    what: &str,
    name: &str,
    candidates: impl IntoIterator<Item = T>,
    name_of: impl Fn(&T) -> &str,
) -> Result<T, InputError> {
    let mut known = Vec::new();
    for candidate in candidates {
        if name_of(&candidate).eq_ignore_ascii_case(name.trim()) {
            return Ok(candidate);
        }
        known.push(name_of(&candidate).to_owned());
    }
    Err(InputError::unknown(what, name, &known))
}

fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    /// Below this share of matching letters, a guess misleads more than it helps.
    const SIMILAR: f64 = 0.5;
    let name: String = name.trim().to_lowercase().chars().take(100).collect();
    let similarity =
        |known: &str| strsim::normalized_damerau_levenshtein(&name, &known.to_lowercase());
    (known.iter().rev())
        .map(|&known| (similarity(known), known))
        .filter(|&(similarity, _)| similarity >= SIMILAR)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, known)| known)
}
