//! Claude Code's version numbers, and what may be assumed of each.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

/// A Claude Code version number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// The releases that the engine has been compared with, oldest first.
    pub const RECORDED: [Self; 4] = [Self(2, 1, 209), Self(2, 1, 219), Self(2, 1, 251), Self::NEWEST];
    /// The newest recorded release.
    pub const NEWEST: Self = Self(2, 1, 358);

    /// Whether the engine has been compared with this very release.
    pub fn is_recorded(self) -> bool {
        Self::RECORDED.contains(&self)
    }
}

/// Text that is not a version number.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a Claude Code version; write it like 2.1.358")]
pub struct BadVersion(String);

impl FromStr for Version {
    type Err = BadVersion;

    fn from_str(text: &str) -> Result<Self, BadVersion> {
        let numbers: Result<Vec<u32>, _> = text.trim().trim_start_matches('v').split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major, minor, patch]) => Ok(Self(major, minor, patch)),
            _ => Err(BadVersion(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = BadVersion;

    fn try_from(text: String) -> Result<Self, BadVersion> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// Something that Claude Code started to do between two releases. They are listed in [`crate::changes`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    /// The last release known to be without it.
    pub absent_in: Version,
    /// The first release known to have it.
    pub since: Version,
    /// The new behaviour, as a clause.
    pub what: &'static str,
}

/// The Claude Code release being modelled.
///
/// It remembers each question that it could not answer for certain, so that a report can name the guesses that its
/// verdicts rest on. Clones share that memory. Ask [`Release::has`] last in a condition, when the answer matters.
#[derive(Debug, Clone)]
pub struct Release {
    version: Version,
    doubts: Arc<Mutex<BTreeSet<Change>>>,
}

impl Release {
    /// Models `version`.
    pub fn new(version: Version) -> Self {
        Self { version, doubts: Arc::default() }
    }

    /// Its number.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Whether it has the change. Between the two known releases the older behaviour is assumed, and a doubt is kept.
    pub fn has(&self, change: Change) -> bool {
        if change.absent_in < self.version && self.version < change.since {
            self.doubts.lock().unwrap_or_else(PoisonError::into_inner).insert(change);
        }
        self.version >= change.since
    }

    /// The changes that were asked about, and that this release may or may not have.
    pub fn doubts(&self) -> Vec<Change> {
        self.doubts.lock().unwrap_or_else(PoisonError::into_inner).iter().copied().collect()
    }
}

impl Default for Release {
    fn default() -> Self {
        Self::new(Version::NEWEST)
    }
}
