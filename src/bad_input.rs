//! Input that vmrace refuses, shown with its file, line and cause.

use crate::output::printable;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use vmrace_models::runtime::InputError;

/// A scenario, recording or argument that cannot be used. The command exits with status 2.
#[derive(Clone, Debug)]
pub struct BadInput {
    message: String,
    help: Option<String>,
    place: Option<Box<Place>>,
}

#[derive(Clone, Debug)]
struct Place {
    file: String,
    excerpt: Option<(String, Range<usize>)>,
}

impl BadInput {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        InputError::new(message.to_string()).into()
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn in_file(self, file: impl fmt::Display) -> Self {
        let (file, excerpt) = (file.to_string(), None);
        let place = Some(Box::new(Place { file, excerpt }));
        Self { place, ..self }
    }

    pub(crate) fn in_text(self, file: &str, text: &str, span: Range<usize>) -> Self {
        let span = text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end);
        let (file, excerpt) = (file.to_owned(), Some((text.to_owned(), span)));
        let place = Some(Box::new(Place { file, excerpt }));
        Self { place, ..self }
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The whole diagnostic with colours, for a stream that strips them where they are unwanted.
    pub(crate) fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let message = printable(&self.message);
        let mut group = Group::with_title(Level::ERROR.primary_title(message));
        if let Some(Place { file, excerpt }) = self.place.as_deref() {
            let file = printable(file);
            group = match excerpt {
                Some((text, span)) => {
                    let mark = AnnotationKind::Primary.span(span.clone());
                    group.element(Snippet::source(text).path(file).annotation(mark))
                }
                None => group.element(Origin::path(file)),
            };
        }
        let help = self.help.as_deref().map(printable);
        let help = help.as_deref().map(|help| Level::HELP.message(help));
        renderer.render(&[group.elements(help)])
    }
}

impl From<InputError> for BadInput {
    fn from(error: InputError) -> Self {
        Self { message: error.message, help: error.help, place: None }
    }
}

impl fmt::Display for BadInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

impl std::error::Error for BadInput {}

/// Reads a file of at most `megabytes`, in UTF-8 or in the encoding that its byte order mark names.
pub(crate) fn read_text(path: &Path, what: &str, megabytes: u64) -> Result<String, BadInput> {
    let refuse = |cause: String| BadInput::new(cause).in_file(path.display());
    let limit = megabytes << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("cannot read the {what}: {error}")))?;
    if bytes.len() as u64 > limit {
        return Err(refuse(format!("the {what} is past the limit of {megabytes} MB")));
    }
    // A stray byte of a legacy encoding does no harm in a comment or title, and no name admits the
    // character that replaces it.
    Ok(match encoding_rs::UTF_8.decode(&bytes).0 {
        // It is UTF-8 as it stands, and may be too large to copy.
        Cow::Borrowed(text) if text.len() == bytes.len() => {
            String::from_utf8(bytes).expect("it has just been decoded")
        }
        text => text.into_owned(),
    })
}
