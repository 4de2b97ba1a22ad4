//! Workspace trust, as Claude Code records it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Environment;
use crate::files::{main_checkout, read_json, repository_root};

/// What Claude Code's records say of a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    /// There are no records on this machine.
    NoRecords,
    /// There are records, and none covers the folder.
    Untrusted,
    /// A parent is trusted. That is enough for settings files, and not for a project's agents and plugins.
    ThroughParent,
    /// The folder, or the repository that it belongs to, is trusted.
    Trusted,
}

#[derive(Deserialize)]
struct State {
    projects: HashMap<PathBuf, Project>,
}

#[derive(Deserialize)]
struct Project {
    #[serde(default, rename = "hasTrustDialogAccepted")]
    accepted: bool,
}

impl Trust {
    /// Looks a folder up.
    pub fn of(dir: &Path, environment: &Environment) -> Self {
        let Some(State { projects }) = environment.state_file().and_then(|path| read_json(&path)) else {
            return Self::NoRecords;
        };
        let accepted = |folder: &Path| projects.get(folder).is_some_and(|project| project.accepted);
        let root = repository_root(dir);
        // Trust from above does not reach into a repository.
        let mut parents = dir.ancestors().take_while(|folder| root.is_none_or(|root| folder.starts_with(root)));
        match () {
            () if accepted(&Self::key(dir)) => Self::Trusted,
            () if parents.any(accepted) => Self::ThroughParent,
            () if projects.is_empty() => Self::NoRecords,
            () => Self::Untrusted,
        }
    }

    /// The path under which trust in `dir` is recorded: its repository's main checkout, or else itself.
    pub fn key(dir: &Path) -> PathBuf {
        repository_root(dir).map_or_else(|| dir.to_owned(), main_checkout)
    }

    /// Whether an interactive session runs the hooks of settings files.
    pub fn allows_hooks(self) -> bool {
        matches!(self, Self::Trusted | Self::ThroughParent)
    }
}
