//! How Claude Code is started.

use std::path::PathBuf;

use serde::Serialize;

use crate::{Release, Scope};

/// Where Claude Code is started, and with which of the flags that bear on hooks.
#[derive(Debug, Clone)]
pub struct Launch {
    /// The folder that it is started in. Absolute.
    pub project_dir: PathBuf,
    /// Which release.
    pub release: Release,
    /// `--settings`: JSON, or the path of a file.
    pub settings: Option<String>,
    /// `--setting-sources`: which of the user, project and local layers are loaded.
    pub setting_sources: Vec<Scope>,
    /// `--plugin-dir`.
    pub plugin_dirs: Vec<PathBuf>,
    /// `--permission-mode`.
    pub permission_mode: Option<PermissionMode>,
    /// `--bare`.
    pub bare: bool,
    /// `--agent`: the agent that is at work, whose frontmatter hooks are therefore live.
    pub agent: Option<String>,
    /// The skills and commands that have been invoked, whose frontmatter hooks are therefore live.
    pub skills: Vec<String>,
    /// An interactive session needs the folder to be trusted, and ignores `defer`. Otherwise it is `claude -p`.
    pub interactive: bool,
    /// Reads nothing of the user's or the machine's, as when auditing someone else's repository.
    pub project_only: bool,
}

impl Launch {
    /// `claude -p` of the newest known release, with no flags.
    pub fn new(project_dir: impl Into<PathBuf>) -> Self {
        Self {
            project_dir: project_dir.into(),
            release: Release::default(),
            settings: None,
            setting_sources: vec![Scope::User, Scope::Project, Scope::Local],
            plugin_dirs: Vec::new(),
            permission_mode: None,
            bare: false,
            agent: None,
            skills: Vec::new(),
            interactive: false,
            project_only: false,
        }
    }

    pub(super) fn loads(&self, scope: Scope) -> bool {
        !matches!(scope, Scope::User | Scope::Project | Scope::Local) || self.setting_sources.contains(&scope)
    }
}

/// Claude Code's permission modes.
#[allow(missing_docs, reason = "they are Claude Code's own names")]
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames, Serialize,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum PermissionMode {
    #[default]
    #[strum(to_string = "default", serialize = "manual")]
    Default,
    AcceptEdits,
    Plan,
    Auto,
    DontAsk,
    BypassPermissions,
}
