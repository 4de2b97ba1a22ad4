//! Which plugins a session has, and where each one's files are.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::{Hold, HoldCause, Registry, Scope, Trust};
use crate::files::{entries, normalise, read_json};

/// A folder that may hold a plugin.
pub(super) struct Candidate {
    pub root: PathBuf,
    /// The part of its id after the `@`.
    pub marketplace: String,
    /// The name under which it was installed.
    pub name: Option<String>,
    pub hold: Option<Hold>,
}

#[derive(Deserialize)]
struct Installed {
    plugins: BTreeMap<String, Vec<Installation>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Installation {
    install_path: PathBuf,
    project_path: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Marketplace {
    source: Value,
    install_location: PathBuf,
}

impl Registry {
    /// `--plugin-dir` first, since such a plugin takes the place of an installed one of the same name.
    pub(super) fn plugin_candidates(&self) -> Vec<Candidate> {
        let candidate =
            |root, marketplace: &str, hold| Candidate { root, marketplace: marketplace.to_owned(), name: None, hold };
        let flagged = self.launch.plugin_dirs.iter().map(|dir| normalise(&self.launch.project_dir.join(dir)));
        let mut found: Vec<_> = flagged.map(|root| candidate(root, "inline", None)).collect();
        if let Some(dir) = self.user_dir() {
            found.extend(self.installed_plugins(&dir.join("plugins")));
        }
        for (scope, dir) in self.component_dirs().into_iter().filter(|(scope, _)| self.launch.loads(*scope)) {
            for root in entries(&dir.join("skills")).into_iter().filter(|root| is_plugin(root)) {
                let is_held = scope == Scope::Project && self.lacks_own_trust();
                found.push(candidate(root, "skills-dir", is_held.then(|| HoldCause::Untrusted.into())));
            }
        }
        found
    }

    /// Whether this very folder is untrusted. An audit of someone else's project assumes that its owner trusts it.
    pub(super) fn lacks_own_trust(&self) -> bool {
        !self.launch.project_only && self.trust() != Trust::Trusted
    }

    fn installed_plugins(&self, dir: &Path) -> Vec<Candidate> {
        let mut switches = BTreeMap::new();
        for (_, settings) in &self.layers {
            let table = settings.child("enabledPlugins");
            switches.extend(table.entries().map(|(id, place)| (id.to_owned(), place)));
        }
        if switches.is_empty() {
            return Vec::new();
        }
        let installed =
            read_json(&dir.join("installed_plugins.json")).map(|all: Installed| all.plugins).unwrap_or_default();
        let marketplaces: HashMap<String, Marketplace> =
            read_json(&dir.join("known_marketplaces.json")).unwrap_or_default();
        let is_for_this_project = |installation: &&Installation| {
            installation
                .project_path
                .as_ref()
                .is_none_or(|path| Trust::key(path) == Trust::key(&self.launch.project_dir))
        };
        let locate = |(id, switch): (String, crate::Place)| {
            let (name, marketplace) = id.split_once('@')?;
            let root = marketplaces
                .get(marketplace)?
                .in_place(name)
                .or_else(|| Some(installed.get(&id)?.iter().find(is_for_this_project)?.install_path.clone()))?;
            let is_off = switch.value() == Some(&Value::Bool(false));
            let hold = is_off.then_some(Hold { cause: HoldCause::PluginDisabled, place: Some(switch) });
            Some(Candidate { root, marketplace: marketplace.to_owned(), name: Some(name.to_owned()), hold })
        };
        switches.into_iter().filter_map(locate).collect()
    }
}

impl Marketplace {
    /// The plugins of a marketplace in a local folder are used where they lie, not from the cache.
    fn in_place(&self, name: &str) -> Option<PathBuf> {
        if self.source["source"] != "directory" {
            return None;
        }
        let catalogue: Value = read_json(&self.install_location.join(".claude-plugin/marketplace.json"))?;
        let entry = catalogue["plugins"].as_array()?.iter().find(|entry| entry["name"] == name)?;
        Some(normalise(&self.install_location.join(entry["source"].as_str()?)))
    }
}

/// Whether a folder has a plugin's manifest.
pub fn is_plugin(dir: &Path) -> bool {
    dir.join(super::plugin::MANIFEST).is_file()
}
