//! Source text and places in it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{Error, ErrorKind};

/// A guest program's text, with a name for messages. Cheap to clone.
///
/// ```
/// let source = tuber::Source::new("rule.sl", "\u{feff}one\r\ntwo");
/// assert_eq!(source.text(), "one\ntwo");
/// ```
#[derive(Clone)]
pub struct Source(Arc<Text>);

struct Text {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// The most bytes that [`Source::decode`] accepts.
    pub const MAX_BYTES: usize = 64 << 20;

    /// Drops a byte order mark, and turns every line ending into `\n`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self(Arc::new(Text { name: name.into(), text, line_starts: OnceLock::new() }))
    }

    /// Refuses a source of more than [`Source::MAX_BYTES`], for a parser to call first.
    ///
    /// # Errors
    /// A limit error that names the source.
    pub fn check_size(name: &str, bytes: usize) -> Result<(), Error> {
        if bytes <= Self::MAX_BYTES {
            return Ok(());
        }
        let message = format!("{name} is larger than the limit of {} MiB", Self::MAX_BYTES >> 20);
        Err(Error::new(ErrorKind::Limit(super::Limit::SourceSize), message))
    }

    /// The name that messages show.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The text, which spans index.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The place of `span`, clipped to the text's characters.
    pub fn location(&self, span: Span) -> Location {
        let clip = |offset: usize| self.text().floor_char_boundary(offset);
        Location { source: self.clone(), span: Span::new(clip(span.start()), clip(span.end())) }
    }

    fn line_starts(&self) -> &[usize] {
        self.0.line_starts.get_or_init(|| {
            let after_ends = self.text().match_indices('\n').map(|(offset, _)| offset + 1);
            std::iter::once(0).chain(after_ends).collect()
        })
    }
}

/// Sources are equal if one is a clone of the other.
impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Source {}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// A range of bytes in a source's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The bytes from `start` up to `end`.
    pub fn new(start: usize, end: usize) -> Self {
        let narrow = |offset: usize| u32::try_from(offset).unwrap_or(u32::MAX);
        Self { start: narrow(start), end: narrow(end.max(start)) }
    }

    /// The first byte.
    pub fn start(self) -> usize {
        self.start as usize
    }

    /// The byte after the last.
    pub fn end(self) -> usize {
        self.end as usize
    }

    /// From the start of this span to the end of `last`.
    #[must_use]
    pub fn to(self, last: Self) -> Self {
        Self::new(self.start(), last.end())
    }
}

/// A span in its source. Displays as `rule.sl line 3 col 7`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    source: Source,
    span: Span,
}

impl Location {
    /// The source that this is in.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The bytes that this covers.
    pub fn span(&self) -> Span {
        self.span
    }

    /// The line of the start, from 1.
    pub fn line(&self) -> usize {
        self.source.line_starts().partition_point(|&start| start <= self.span.start())
    }

    /// The column of the start, in characters, from 1.
    pub fn column(&self) -> usize {
        self.source.text()[self.line_start()..self.span.start()].chars().count() + 1
    }

    pub(super) fn line_start(&self) -> usize {
        self.source.line_starts()[self.line() - 1]
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} line {} col {}", self.source.name(), self.line(), self.column())
    }
}
