//! The `env` of the settings, and the variables that switch hooks off.

use super::{Hold, HoldCause, Hook, Registry, Scope, as_text};
use crate::Place;
use crate::changes::{BARE_KEEPS_MANAGED, PROJECT_VARIABLES_FILTERED};

/// The same as `--bare`.
const BARE: &str = "CLAUDE_CODE_SIMPLE";
const SAFE_MODE: &str = "CLAUDE_CODE_SAFE_MODE";

/// What a project's own files may not set, along with every `XDG_…` folder.
const BEYOND_A_PROJECT: &[&str] = &[
    "APPDATA",
    "CLAUDE_CODE_PLUGIN_CACHE_DIR",
    "CLAUDE_CODE_TMPDIR",
    "CLAUDE_CONFIG_DIR",
    "HOME",
    "TEMP",
    "TMP",
    "TMPDIR",
    "USERPROFILE",
    BARE,
    SAFE_MODE,
];

impl Registry {
    /// The entry of a settings `env` that gives a variable its value.
    pub fn variable_setting(&self, name: &str) -> Option<Place> {
        self.variable_layer(name).map(|(_, place)| place)
    }

    fn variable_layer(&self, name: &str) -> Option<(Scope, Place)> {
        let mut entries = self.layers.iter().rev().map(|(scope, root)| (*scope, root.child("env").child(name)));
        entries.find(|(scope, place)| place.value().is_some() && self.may_set(*scope, name))
    }

    fn may_set(&self, scope: Scope, name: &str) -> bool {
        let is_guarded = is_projects(scope) && (name.starts_with("XDG_") || BEYOND_A_PROJECT.contains(&name));
        name != "CLAUDE_CODE_REMOTE" && !(is_guarded && self.launch.release.has(PROJECT_VARIABLES_FILTERED))
    }

    pub(super) fn apply_variables(&mut self) {
        for (scope, root) in &self.layers {
            for (name, value) in root.document.value["env"].as_object().into_iter().flatten() {
                if self.may_set(*scope, name) {
                    self.environment.variables.insert(name.into(), as_text(value).into());
                }
            }
        }
    }

    /// What holds the hook back in bare or safe mode.
    pub(super) fn mode_hold(&self, hook: &Hook) -> Option<Hold> {
        let scope = hook.origin.scope;
        let is_bare = self.launch.bare || self.environment.is_on(BARE);
        if is_bare && !(scope == Scope::Managed && self.launch.release.has(BARE_KEEPS_MANAGED)) {
            return Some(Hold { cause: HoldCause::Bare, place: self.variable_setting(BARE) });
        }
        if scope == Scope::Managed || !self.environment.is_on(SAFE_MODE) {
            return None;
        }
        let (source, place) = self.variable_layer(SAFE_MODE).unzip();
        // A project's variables are applied when the settings' hooks are already loaded.
        (scope == Scope::Plugin || !source.is_some_and(is_projects))
            .then_some(Hold { cause: HoldCause::SafeMode, place })
    }
}

fn is_projects(scope: Scope) -> bool {
    matches!(scope, Scope::Project | Scope::Local)
}
