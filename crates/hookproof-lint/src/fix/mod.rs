//! Edits that mend a finding.

pub(crate) mod answer;
pub(crate) mod apply;
pub(crate) mod script;

use std::ops::Range;
use std::path::{Path, PathBuf};

pub use apply::{Change, FixOptions, Repair, repair};
use hookproof_config::settings::{self, TextEdit};
use hookproof_engine::{Location, Place};
use serde::Serialize;
use serde_json::Value;

/// How far a fix can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Safety {
    /// It restores what the author plainly meant.
    Safe,
    /// It takes judgement.
    Unsafe,
}

/// One change. Those that may be impossible are made as an `Option`, and a fix with an impossible edit is no fix.
#[derive(Debug, Clone)]
pub enum Edit {
    /// Replaces a stretch of a file.
    Text(TextEdit),
    /// Replaces a range of a string in a settings file, counted in the decoded string.
    InString(Place, Range<usize>, String),
    /// Changes a file as a whole.
    File(PathBuf, Chore),
}

/// A change to a file that leaves its text as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chore {
    /// It gets its run bit.
    MakeExecutable,
    /// It is saved as UTF-8 without a byte-order mark.
    SaveAsUtf8,
}

impl Edit {
    /// Replaces a stretch of a file.
    pub fn replace(at: Location, text: impl Into<String>) -> Option<Self> {
        Some(Self::Text(TextEdit { at, text: text.into() }))
    }

    /// Gives a place in the settings its value.
    pub fn set(place: &Place, value: impl Into<Value>) -> Option<Self> {
        settings::set(place, &value.into()).map(Self::Text)
    }

    /// Adds an item to an array in the settings, which is made if it is missing.
    pub fn append(array: &Place, value: &Value) -> Option<Self> {
        settings::append(array, value).map(Self::Text)
    }

    /// Adds an item after this one.
    pub fn insert_after(item: &Place, value: &Value) -> Option<Self> {
        settings::insert_after(item, value).map(Self::Text)
    }

    /// Takes a key or an item out of the settings.
    pub fn remove(place: &Place) -> Option<Self> {
        settings::remove(place).map(Self::Text)
    }

    /// Gives a key in the settings another name.
    pub fn rename(place: &Place, name: &str) -> Option<Self> {
        settings::rename(place, name).map(Self::Text)
    }
}

/// Edits that are made together or not at all.
#[derive(Debug, Clone)]
pub struct Fix {
    /// How far it can be trusted.
    pub safety: Safety,
    /// What it does, in the imperative.
    pub title: String,
    /// The changes to text.
    pub edits: Vec<TextEdit>,
    /// The changes to files as a whole.
    pub chores: Vec<(PathBuf, Chore)>,
    /// Whether it makes a failure of the hook block.
    pub fails_closed: bool,
}

impl Fix {
    /// A fix that restores what the author plainly meant.
    pub fn safe(title: impl Into<String>, edits: impl IntoIterator<Item = Option<Edit>>) -> Option<Self> {
        Self::new(Safety::Safe, title, edits)
    }

    /// A fix that takes judgement, and needs `--unsafe-fixes`.
    pub fn risky(title: impl Into<String>, edits: impl IntoIterator<Item = Option<Edit>>) -> Option<Self> {
        Self::new(Safety::Unsafe, title, edits)
    }

    /// A fix, unless it has no edits or one of them is impossible.
    pub fn new(
        safety: Safety,
        title: impl Into<String>,
        edits: impl IntoIterator<Item = Option<Edit>>,
    ) -> Option<Self> {
        let mut fix = Self { safety, title: title.into(), edits: Vec::new(), chores: Vec::new(), fails_closed: false };
        let mut strings: Vec<(Place, Vec<_>)> = Vec::new();
        for edit in edits {
            match edit? {
                Edit::Text(edit) => fix.edits.push(edit),
                Edit::File(path, chore) => fix.chores.push((path, chore)),
                Edit::InString(place, range, text) => match strings.iter_mut().find(|it| it.0.route == place.route) {
                    Some((_, changes)) => changes.push((range, text)),
                    None => strings.push((place, vec![(range, text)])),
                },
            }
        }
        for (place, changes) in strings {
            fix.edits.push(settings::replace_in_string(&place, &changes)?);
        }
        (!fix.edits.is_empty() || !fix.chores.is_empty()).then_some(fix)
    }

    /// Marks it as making a failure block. It is then withheld from a hook that fails now, which would lock its user out.
    #[must_use]
    pub fn failing_closed(self) -> Self {
        Self { fails_closed: true, ..self }
    }

    /// The files that it changes.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.edits.iter().map(|edit| edit.at.path()).chain(self.chores.iter().map(|(path, _)| path.as_path()))
    }
}
