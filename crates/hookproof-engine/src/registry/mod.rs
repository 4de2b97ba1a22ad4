//! From files to the hooks that Claude Code would have, and those that it would lose.

mod components;
mod flaw;
mod hook;
mod installed;
mod launch;
mod plugin;
mod policy;
mod settings;
mod table;
mod trust;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

pub use flaw::{Cost, Flaw, FlawKind};
pub use hook::{Action, Component, ComponentKind, Handler, Hold, HoldCause, Hook, Origin, Plugin, Scope, Standing};
pub use installed::is_plugin;
pub use launch::{Launch, PermissionMode};
pub use trust::Trust;

use crate::{Document, Environment, Place, SETTINGS_LIMIT, STOP_CAP, STOP_CAP_VARIABLE, SourceFile};

/// Everything that one start of Claude Code makes of its configuration. Loading it runs nothing and cannot fail:
/// whatever is wrong with a file becomes a [`Flaw`].
#[derive(Debug, Clone)]
pub struct Registry {
    /// How Claude Code is started.
    pub launch: Launch,
    /// Its environment, with the `env` of the settings applied.
    pub environment: Environment,
    /// Every handler found, in the order of loading, whatever its [`Standing`].
    pub hooks: Vec<Hook>,
    /// Everything that Claude Code rejects or passes over.
    pub flaws: Vec<Flaw>,
    /// The settings and plugin files that were looked for, and the Markdown files that have hooks.
    pub files: Vec<ConfigFile>,
    /// The plugins that were found, enabled or not.
    pub plugins: Vec<Arc<Plugin>>,
    /// The entries of plugins' `modules`: JavaScript that runs inside Claude Code, which the engine does not model.
    pub modules: Vec<Place>,
    /// The settings files that count, the weakest first.
    pub layers: Vec<(Scope, Place)>,
    trust: OnceLock<Trust>,
}

/// A file in which hooks were looked for.
#[derive(Debug, Clone)]
pub struct ConfigFile {
    /// Where it is, or would be.
    pub path: PathBuf,
    /// Whose it is.
    pub origin: Arc<Origin>,
    /// What became of it.
    pub state: FileState,
    /// Its content, as far as that could be parsed.
    pub document: Option<Arc<Document>>,
}

/// What became of a [`ConfigFile`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileState {
    /// There is no such file.
    Absent,
    /// It was read.
    Read,
    /// All its hooks are lost to the flaw with this index in [`Registry::flaws`].
    Skipped(usize),
}

impl Registry {
    /// Reads what Claude Code would read.
    pub fn load(environment: &Environment, launch: Launch) -> Self {
        let mut registry = Self::empty(environment, launch);
        registry.read_settings();
        registry.read_plugins();
        for (scope, dir) in registry.component_dirs() {
            registry.read_components(&scope.into(), &dir);
        }
        registry.apply_variables();
        registry.apply_policy();
        registry
    }

    /// A registry in which nothing has been read.
    pub fn empty(environment: &Environment, launch: Launch) -> Self {
        Self {
            launch,
            environment: environment.clone(),
            hooks: Vec::new(),
            flaws: Vec::new(),
            files: Vec::new(),
            plugins: Vec::new(),
            modules: Vec::new(),
            layers: Vec::new(),
            trust: OnceLock::new(),
        }
    }

    /// A registry of one file, read as if it were the settings of `scope`. It shows whether edited text would load,
    /// and what a file that Claude Code never reads would hold.
    pub fn of_settings(environment: &Environment, launch: Launch, scope: Scope, file: SourceFile) -> Self {
        let mut registry = Self::empty(environment, launch);
        registry.add_settings(scope, &file.path.clone(), Ok(file));
        registry
    }

    /// Adds the hooks of a JSON file that Claude Code never reads, held back as [`HoldCause::FileNotRead`], and returns
    /// how many there are.
    pub fn add_unread_file(&mut self, path: &Path, origin: Origin) -> usize {
        let Ok(file) = self.environment.read(path, SETTINGS_LIMIT) else { return 0 };
        let stray = Self::of_settings(&self.environment, self.launch.clone(), Scope::Project, file).hooks;
        let (count, origin) = (stray.len(), Arc::new(origin));
        let standing = Standing::HeldBack(HoldCause::FileNotRead.into());
        self.hooks.extend(stray.into_iter().map(|hook| Hook {
            origin: Arc::clone(&origin),
            standing: standing.clone(),
            ..hook
        }));
        count
    }

    /// Why a hook does not run, as a clause; `None` for one that is loaded.
    pub fn why_not_loaded(&self, hook: &Hook) -> Option<String> {
        Some(match &hook.standing {
            Standing::Loaded => return None,
            Standing::Dormant => format!("it waits for the {} to be used", hook.origin),
            Standing::Lost(index) => format!("{}: {}", self.flaws[*index].cost, self.flaws[*index].message),
            Standing::HeldBack(hold) => hold.cause.to_string(),
        })
    }

    /// Where the cause of [`Registry::why_not_loaded`] is written, if it is.
    pub fn cause_location(&self, hook: &Hook) -> Option<crate::Location> {
        match &hook.standing {
            Standing::Lost(index) => Some(self.flaws[*index].location.clone()),
            Standing::HeldBack(hold) => hold.place.as_ref().map(Place::key_location),
            Standing::Loaded | Standing::Dormant => None,
        }
    }

    /// What Claude Code's records say of the project's folder. They are read on the first call.
    pub fn trust(&self) -> Trust {
        *self.trust.get_or_init(|| Trust::of(&self.launch.project_dir, &self.environment))
    }

    /// A top-level setting, in the strongest layer that has it.
    pub fn setting(&self, key: &str) -> Option<Place> {
        self.layers.iter().rev().map(|(_, root)| root.child(key)).find(|place| place.value().is_some())
    }

    /// The permission mode that the session starts in.
    pub fn permission_mode(&self) -> PermissionMode {
        let configured =
            |(_, root): &(Scope, Place)| root.document.value["permissions"]["defaultMode"].as_str()?.parse().ok();
        self.launch.permission_mode.or_else(|| self.layers.iter().rev().find_map(configured)).unwrap_or_default()
    }

    /// How many times in a row Stop hooks may keep a turn going; `None` for no limit.
    pub fn stop_cap(&self) -> Option<u32> {
        let cap = self.environment.var(STOP_CAP_VARIABLE).and_then(|text| text.trim().parse().ok()).unwrap_or(STOP_CAP);
        (cap > 0).then_some(cap)
    }

    /// The strings of a list setting from every layer; `None` when no layer has it.
    pub(crate) fn merged_list(&self, key: &str) -> Option<Vec<String>> {
        let lists: Vec<_> = self.layers.iter().filter_map(|(_, root)| root.document.value[key].as_array()).collect();
        (!lists.is_empty()).then(|| lists.into_iter().flatten().map(as_text).collect())
    }

    fn user_dir(&self) -> Option<PathBuf> {
        self.environment.config_dir().filter(|_| !self.launch.project_only)
    }

    /// Gives the hooks from `first` on a new standing, except those that already have a reason not to run.
    fn strike_hooks_from(&mut self, first: usize, standing: &Standing) {
        let running = |hook: &&mut Hook| matches!(hook.standing, Standing::Loaded | Standing::Dormant);
        self.hooks[first..].iter_mut().filter(running).for_each(|hook| hook.standing = standing.clone());
    }
}

/// A JSON value as JavaScript would put it in a string.
pub(crate) fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        Value::Object(_) => "[object Object]".to_owned(),
        other => other.to_string(),
    }
}
