//! The rules and wrapped hooks that a user has switched off.

mod flip;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hookproof_engine::{Environment, ReadError, SourceFile};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::flip::{FlipError, Target, disable, enable, in_force, targets};
use crate::store::{open_private, state_dir};

const VERSION: u32 = 1;

/// What a switch acts on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// A rule of `hookproof gate`.
    Rule,
    /// A hook under `hookproof wrap`.
    Hook,
}

/// One thing that is off.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    /// What it acts on.
    pub kind: Kind,
    /// The rule's or hook's name.
    pub name: String,
    /// The project that the rule or hook belongs to, with links resolved; `None` for the user's own.
    pub project: Option<PathBuf>,
    /// When it comes back on by itself.
    pub until: Option<Timestamp>,
}

/// The switches that are in force.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Switches {
    version: u32,
    /// In the order in which they were made.
    pub off: Vec<Switch>,
}

/// Why the switches cannot be read or saved.
#[derive(Debug, thiserror::Error)]
pub enum SwitchesError {
    /// There is no Claude Code folder.
    #[error("there is nowhere to keep switches: neither HOME nor CLAUDE_CONFIG_DIR is set")]
    NoHome,
    /// The file cannot be used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
}

fn path(environment: &Environment) -> Result<PathBuf, SwitchesError> {
    Ok(state_dir(environment).ok_or(SwitchesError::NoHome)?.join("switches.json"))
}

/// A project's folder as switches name it.
pub(crate) fn project_key(project: &Path) -> PathBuf {
    project.canonicalize().unwrap_or_else(|_| project.to_owned())
}

impl Switch {
    /// "off", with the local time at which that ends.
    pub fn state(&self) -> String {
        let local = self.until.map(|until| until.to_zoned_datetime(jiff::tz::TimeZone::system()));
        local.map_or_else(|| "off".to_owned(), |until| format!("off until {}", until.strftime("%Y-%m-%d %H:%M %Z")))
    }

    /// Whether it bears on a session that was started in `folder`.
    pub fn holds_in(&self, folder: &Path) -> bool {
        self.project.as_ref().is_none_or(|own| match self.kind {
            Kind::Hook => project_key(folder) == *own,
            // A project's rules also hold in its subfolders.
            Kind::Rule => project_key(folder).starts_with(own),
        })
    }
}

impl Switches {
    /// Reads the user's switches, leaving out those that have run out.
    pub fn load(environment: &Environment) -> Result<Self, SwitchesError> {
        let Ok(path) = path(environment) else { return Ok(Self::default()) };
        let error = |cause: String| SwitchesError::File { path: path.clone(), cause };
        let mut switches: Self = match SourceFile::read(&path, 1 << 20) {
            Ok(file) => serde_json::from_str(&file.text)
                .map_err(|cause| error(format!("{cause}; delete it to start afresh")))?,
            Err(ReadError::Missing) => return Ok(Self::default()),
            Err(cause) => return Err(error(cause.to_string())),
        };
        if switches.version > VERSION {
            return Err(error("a newer hookproof wrote it".to_owned()));
        }
        let now = Timestamp::try_from(environment.now).unwrap_or_default();
        switches.off.retain(|switch| switch.until.is_none_or(|until| now < until));
        Ok(switches)
    }

    /// The switch on a rule of `project`'s file, or with `None` of the user's.
    pub fn on_rule(&self, name: &str, project: Option<&Path>) -> Option<&Switch> {
        self.named(Kind::Rule, name).find(|switch| switch.project == project.map(project_key))
    }

    /// The switch on the hook of this name that runs in `project`. It does not bind a managed hook.
    pub fn on_hook(&self, name: &str, project: &Path) -> Option<&Switch> {
        self.named(Kind::Hook, name).find(|switch| switch.holds_in(project))
    }

    fn named(&self, kind: Kind, name: &str) -> impl Iterator<Item = &Switch> {
        self.off.iter().filter(move |switch| switch.kind == kind && switch.name == name)
    }

    /// Changes the stored switches, one writer at a time and all at once.
    pub(crate) fn update<T>(
        environment: &Environment,
        change: impl FnOnce(&mut Vec<Switch>) -> T,
    ) -> Result<T, SwitchesError> {
        let path = path(environment)?;
        let error = |cause: io::Error| SwitchesError::File { path: path.clone(), cause: cause.to_string() };
        let lock = open_private(&path.with_extension("lock")).map_err(error)?;
        lock.lock().map_err(error)?;
        let mut switches = Self { version: VERSION, ..Self::load(environment)? };
        let result = change(&mut switches.off);
        switches.save(&path).map_err(error)?;
        Ok(result)
    }

    fn save(&self, path: &Path) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        writeln!(file, "{}", serde_json::to_string_pretty(self)?)?;
        file.persist(path)?;
        Ok(())
    }
}
