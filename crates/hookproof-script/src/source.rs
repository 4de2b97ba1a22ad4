//! Source text, and places in it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A language that has a front end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// `sh`, `bash` and their relatives.
    Shell,
    /// Python 3.
    Python,
    /// JavaScript, as a module or as CommonJS.
    JavaScript,
    /// TypeScript.
    TypeScript,
}

/// Where a piece of source text is kept.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The handler's `command`.
    Command,
    /// One of the handler's `args`, in exec form.
    Argument(usize),
    /// A file.
    File(PathBuf),
}

/// A command or a script, as it is stored. Code embedded in it (`python3 -c`, a heredoc, a `jq` filter) has no
/// source of its own: its spans point into this text.
#[derive(Debug)]
pub struct Source {
    /// Where it is kept.
    pub place: Place,
    /// The text, with any byte order mark and carriage returns. A byte that is not UTF-8 stands as `?`, so that
    /// offsets are those of the file.
    pub text: String,
}

/// A range of bytes in a source.
#[derive(Clone)]
pub struct Span {
    /// The text that the offsets count in.
    pub source: Arc<Source>,
    /// The first byte.
    pub start: usize,
    /// The byte after the last.
    pub end: usize,
}

impl Span {
    /// The whole of a source.
    pub fn whole(source: &Arc<Source>) -> Self {
        Self { source: Arc::clone(source), start: 0, end: source.text.len() }
    }

    /// Another range of the same source.
    #[must_use]
    pub fn with(&self, range: Range<usize>) -> Self {
        Self { source: Arc::clone(&self.source), start: range.start, end: range.end }
    }

    /// The offsets.
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The text that it covers.
    pub fn text(&self) -> &str {
        self.source.text.get(self.range()).unwrap_or_default()
    }

    /// The file that it is in, or `None` for the handler's own command and arguments.
    pub fn path(&self) -> Option<&Path> {
        match &self.source.place {
            Place::File(path) => Some(path),
            Place::Command | Place::Argument(_) => None,
        }
    }

    /// Whether `other` lies within it.
    pub fn contains(&self, other: &Self) -> bool {
        self.start <= other.start && other.end <= self.end && self.source.place == other.source.place
    }

    /// The whole lines that it touches, without the last line feed.
    #[must_use]
    pub fn lines(&self) -> Self {
        let text = &self.source.text;
        let start = text.get(..self.start).and_then(|before| before.rfind('\n')).map_or(0, |at| at + 1);
        let end = text.get(self.end..).and_then(|after| after.find('\n')).map_or(text.len(), |at| self.end + at);
        self.with(start..end)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range() == other.range() && self.source.place == other.source.place
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.range().hash(state);
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let excerpt: String = self.text().chars().take(48).collect();
        write!(formatter, "{}:{excerpt:?}", self.start)
    }
}
