//! Reading one plugin: its manifest, its hook files and its components.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::installed::Candidate;
use super::table::FileReader;
use super::{Cost, FlawKind, Origin, Plugin, Registry, Scope, Standing};
use crate::changes::{BOM_IN_COMPONENTS, LENIENT_MANIFEST};
use crate::facts::shape::Shape::{Either, List, Object, Such, Text};
use crate::facts::shape::{RECORD, TEXTS, optional, required};
use crate::files::normalise;
use crate::{Encoding, Location, Place, ReadError, SETTINGS_LIMIT, Shape, SourceFile};

pub(super) const MANIFEST: &str = ".claude-plugin/plugin.json";

const NAME: Shape =
    Such("a name without spaces", |value| value.as_str().is_some_and(|it| !it.is_empty() && !it.contains(' ')));
const HOOKS_SOURCE: Shape = Such("a path like \"./hooks.json\", or an object of events", |value| {
    value.is_object() || value.as_str().is_some_and(|path| path.starts_with("./") && path.ends_with(".json"))
});
const PATH: Shape =
    Such("a path that starts with \"./\"", |value| value.as_str().is_some_and(|it| it == "." || it.starts_with("./")));
const PATHS: Shape = Either(&PATH, &List(&PATH));
const HOOKS_FILE_SHAPE: Shape = Object(&[optional("description", Text)]);
const MANIFEST_SHAPE: Shape = Object(&[
    required("name", NAME),
    optional("hooks", Either(&HOOKS_SOURCE, &List(&HOOKS_SOURCE))),
    optional("commands", Either(&PATHS, &RECORD)),
    optional("agents", PATHS),
    optional("skills", PATHS),
    optional("version", Text),
    optional("description", Text).until(LENIENT_MANIFEST),
    optional("author", Object(&[required("name", Text)])).until(LENIENT_MANIFEST),
    optional("homepage", Text).until(LENIENT_MANIFEST),
    optional("repository", Text).until(LENIENT_MANIFEST),
    optional("license", Text).until(LENIENT_MANIFEST),
    optional("keywords", TEXTS).until(LENIENT_MANIFEST),
    optional("userConfig", RECORD),
]);

impl Registry {
    pub(super) fn read_plugins(&mut self) {
        for candidate in self.plugin_candidates() {
            let plugin = Arc::new(self.identify(&candidate));
            let is_shadowed = |other: &Arc<Plugin>| other.name == plugin.name && other.id.ends_with("@inline");
            if candidate.marketplace != "inline" && self.plugins.iter().any(is_shadowed) {
                continue;
            }
            let first_hook = self.hooks.len();
            self.read_plugin(&plugin);
            if let Some(hold) = candidate.hold {
                self.strike_hooks_from(first_hook, &Standing::HeldBack(hold));
            }
            self.plugins.push(plugin);
        }
    }

    fn identify(&self, candidate: &Candidate) -> Plugin {
        let manifest: Value = crate::read_json(&candidate.root.join(MANIFEST)).unwrap_or_default();
        let folder = || candidate.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name =
            manifest["name"].as_str().map(str::to_owned).or_else(|| candidate.name.clone()).unwrap_or_else(folder);
        let id = format!("{}@{}", candidate.name.as_ref().unwrap_or(&name), candidate.marketplace);
        // A project cannot set a plugin's options.
        let chosen = self.layers.iter().filter(|(scope, _)| !matches!(scope, Scope::Project | Scope::Local));
        let chosen: Vec<_> = chosen.map(|(_, root)| &root.document.value["pluginConfigs"][&id]["options"]).collect();
        let option = |(key, declared): (&String, &Value)| {
            let value = chosen.iter().rev().find_map(|options| options.get(key)).or_else(|| declared.get("default"))?;
            Some((key.clone(), super::as_text(value)))
        };
        let options = manifest["userConfig"].as_object().into_iter().flatten().filter_map(option).collect();
        Plugin { name, id, root: candidate.root.clone(), options }
    }

    fn read_plugin(&mut self, plugin: &Arc<Plugin>) {
        let origin = Arc::new(Origin { plugin: Some(Arc::clone(plugin)), ..Scope::Plugin.into() });
        let first_hook = self.hooks.len();
        let mut hook_files = vec![plugin.root.join("hooks/hooks.json")];

        let path = plugin.root.join(MANIFEST);
        let mut reader = FileReader::new(self, Arc::clone(&origin), Cost::VoidsPlugin);
        let text = reader.registry.environment.read(&path, SETTINGS_LIMIT);
        reader.reject_mark(&text, |reader| !reader.registry.launch.release.has(BOM_IN_COMPONENTS));
        let manifest = reader.open(&path, text, Cost::VoidsPlugin);
        if let Some(manifest) = &manifest {
            let violations = MANIFEST_SHAPE.check(&manifest.document.value, &reader.registry.launch.release);
            reader.violations(manifest, violations, Cost::VoidsPlugin);
            reader.read_manifest_hooks(&manifest.child("hooks"), &plugin.root, &mut hook_files);
            reader.read_beside_hooks(manifest);
        }
        let fatal = reader.close(&path, manifest.as_ref());

        for path in hook_files {
            let mut reader = FileReader::new(self, Arc::clone(&origin), Cost::VoidsFile);
            let text = reader.registry.environment.read(&path, SETTINGS_LIMIT);
            reader.reject_mark(&text, |_| true);
            let root = reader.open(&path, text, Cost::VoidsFile);
            if let Some(root) = &root {
                let violations = HOOKS_FILE_SHAPE.check(&root.document.value, &reader.registry.launch.release);
                reader.violations(root, violations, Cost::VoidsFile);
                reader.read_wrapped(root);
                reader.registry.modules.extend(root.child("modules").items());
            }
            reader.close(&path, root.as_ref());
        }
        self.read_components(&origin, &plugin.root);
        if let Some(flaw) = fatal {
            self.strike_hooks_from(first_hook, &Standing::Lost(flaw));
        }
    }
}

impl FileReader<'_> {
    /// Reads the tables written in the manifest, and adds the files that it names to `files`.
    fn read_manifest_hooks(&mut self, hooks: &Place, root: &Path, files: &mut Vec<PathBuf>) {
        match hooks.value() {
            Some(Value::Array(_)) => hooks.items().for_each(|item| self.read_manifest_hooks(&item, root, files)),
            Some(Value::Object(_)) => self.read_table(hooks),
            Some(Value::String(name)) => {
                let path = normalise(&root.join(name));
                if !path.starts_with(root) || !path.exists() {
                    let message = format!("the plugin has no file {name}");
                    self.flaw(FlawKind::Unreadable, Cost::DropsEntry, message, hooks.location(), Some(hooks));
                } else if !files.contains(&path) {
                    files.push(path);
                }
            }
            _ => {}
        }
    }

    /// Settings may start with a byte-order mark; some other files may not.
    pub(super) fn reject_mark(&mut self, text: &Result<SourceFile, ReadError>, is_fatal: impl Fn(&Self) -> bool) {
        let Ok(file) = text else { return };
        let message = match file.encoding {
            Encoding::Utf8Bom if is_fatal(self) => "it starts with a byte-order mark; save it as UTF-8 without one",
            Encoding::Utf16Le => "it is saved as UTF-16; save it as UTF-8",
            _ => return,
        };
        self.flaw(FlawKind::Syntax, self.worst, message.to_owned(), Location::start_of(&file.path), None);
    }
}
