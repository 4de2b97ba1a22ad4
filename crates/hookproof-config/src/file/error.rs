//! Errors that point into the file.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hookproof_engine::{SourceFile, paste_damage};

/// A stretch of the file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// In bytes of the decoded text.
    pub span: Range<usize>,
}

/// Why a `hookproof.toml` cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    /// The file.
    pub path: PathBuf,
    /// `None` if the file could not be read at all.
    pub place: Option<Place>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.path.display())?;
        if let Some(Place { line, column, .. }) = &self.place {
            write!(formatter, ":{line}:{column}")?;
        }
        write!(formatter, ": {}", self.message)
    }
}

/// What is wrong with an entry, and the key to point at. A key that is absent points at the entry's header.
pub(super) struct Fault {
    pub key: &'static str,
    pub message: String,
}

impl Fault {
    pub fn new(key: &'static str, message: impl Into<String>) -> Self {
        Self { key, message: message.into() }
    }

    pub fn unless(holds: bool, key: &'static str, message: &str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::new(key, message)) }
    }
}

/// The text that is being read.
pub(super) struct Source(SourceFile);

impl Source {
    pub fn new(text: &str, path: &Path) -> Self {
        Self(SourceFile::new(path, text))
    }

    pub fn place(&self, span: Range<usize>) -> Place {
        let (line, column) = self.0.position(span.start);
        Place { line, column, span }
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> ConfigError {
        ConfigError { path: self.0.path.clone(), place: Some(self.place(span)), message: message.into() }
    }

    pub fn toml_error(&self, error: &toml::de::Error) -> ConfigError {
        let span = error.span().unwrap_or_default();
        let pasted = paste_damage(&self.0, span.start);
        self.error(span, pasted.unwrap_or_else(|| error.message().to_owned()))
    }
}
