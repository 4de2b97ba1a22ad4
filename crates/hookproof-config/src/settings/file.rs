//! One settings file, opened to be edited.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookproof_engine::{Document, Event, Place, ReadError, SETTINGS_LIMIT, SourceFile};
use serde_json::Value;

use super::{TextEdit, append, encode, write_atomically};

/// Why a settings file cannot be edited. Nothing has been written.
#[derive(Debug, thiserror::Error)]
#[error("{} cannot be edited: {reason}", path.display())]
pub struct SettingsError {
    /// The file.
    pub path: PathBuf,
    /// The cause, as a clause.
    pub reason: String,
}

/// A settings file in memory. It is valid JSON before and after every edit.
#[derive(Debug, Clone)]
pub struct SettingsFile {
    root: Place,
}

impl SettingsFile {
    /// Reads a file. One that is missing or blank is an empty object.
    pub fn open(path: &Path) -> Result<Self, SettingsError> {
        const EMPTY: &str = "{}\n";
        match SourceFile::read(path, SETTINGS_LIMIT) {
            Ok(file) if !file.text.trim().is_empty() => Self::parse(file),
            Ok(_) | Err(ReadError::Missing) => Self::parse(SourceFile::new(path, EMPTY)),
            Err(error) => Err(SettingsError { path: path.to_owned(), reason: error.to_string() }),
        }
    }

    /// Takes text that is already in memory.
    pub fn parse(file: SourceFile) -> Result<Self, SettingsError> {
        let path = file.path.clone();
        let reason = match Document::parse_json(Arc::new(file)) {
            (_, Some(error)) => format!("line {} is not valid JSON: {}", error.location.line(), error.message),
            (Some(document), None) if document.value.is_object() => return Ok(Self { root: document.root() }),
            _ => "it does not hold a JSON object".to_owned(),
        };
        Err(SettingsError { path, reason })
    }

    /// The place of the whole file as it now stands. Places taken before an edit are stale after it.
    pub fn root(&self) -> &Place {
        &self.root
    }

    /// The text as it now stands.
    pub fn source(&self) -> &Arc<SourceFile> {
        &self.root.document.file
    }

    /// Makes one edit, as in `file.edit(|root| set(&root.along(&route), &value))`.
    pub fn edit(&mut self, make: impl FnOnce(&Place) -> Option<TextEdit>) -> Result<(), SettingsError> {
        let edit = make(&self.root).ok_or_else(|| self.error("it does not have the shape of settings there"))?;
        let mut edited = SourceFile::new(&self.source().path, edit.applied());
        edited.encoding = self.source().encoding;
        *self = Self::parse(edited)?;
        Ok(())
    }

    /// Adds a group, an object with `hooks` and perhaps `matcher`, after the event's other groups.
    pub fn add_group(&mut self, event: Event, group: &Value) -> Result<(), SettingsError> {
        self.edit(|root| append(&root.child("hooks").child(event.name()), group))
    }

    /// Writes the file in the encoding that it had.
    pub fn save(&self) -> Result<(), SettingsError> {
        let file = self.source();
        let bytes = encode(&file.text, file.encoding).ok_or_else(|| self.error("some of its bytes are not UTF-8"))?;
        if bytes.len() as u64 > SETTINGS_LIMIT {
            return Err(self.error("it would grow past the size that Claude Code reads"));
        }
        write_atomically(&file.path, &bytes).map_err(|error| self.error(error.to_string()))
    }

    fn error(&self, reason: impl Into<String>) -> SettingsError {
        SettingsError { path: self.source().path.clone(), reason: reason.into() }
    }
}
