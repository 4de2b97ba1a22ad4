//! Files that hold hooks where Claude Code does not look.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookproof_engine::{Document, Event, Origin, Place, Registry, SETTINGS_LIMIT, Scope, real_path, repository_root};
use serde_json::Value;

use super::find::{entries, file_name};

/// A file with hooks that Claude Code never reads.
#[derive(Debug)]
pub struct UnreadFile {
    /// Its content.
    pub root: Place,
    /// Its hooks, as indexes into the registry's. A format of the author's own invention gives none.
    pub hooks: Range<usize>,
    /// The file in which they would be read.
    pub home: PathBuf,
    /// Whether it is the settings of the repository, which Claude Code reads only when started at the root.
    pub is_above: bool,
    /// Whether it may be there for others to copy, at the root of a repository that hands out its settings.
    pub may_be_template: bool,
}

/// Looks in the places where people put hooks by mistake, and adds what it finds to the registry, held back.
pub(super) fn find(registry: &mut Registry) -> Vec<UnreadFile> {
    let root = registry.launch.project_dir.clone();
    let mut candidates: Vec<(PathBuf, Origin, PathBuf)> = Vec::new();
    let mut add = |paths: Vec<PathBuf>, origin: Origin, home: PathBuf| {
        candidates.extend(paths.into_iter().map(|path| (path, origin.clone(), home.clone())));
    };
    let in_claude_folder = |folder: &Path| [entries(folder), entries(&folder.join("hooks"))].concat();
    let beside = |folder: &Path, names: &[&str]| names.iter().map(|name| folder.join(name)).collect::<Vec<_>>();

    let mut paths = in_claude_folder(&root.join(".claude"));
    paths.extend(beside(&root, &[".claude.json", "claude.json", ".mcp.json", ".claude-code/settings.json"]));
    paths.extend(["settings", "config"].iter().flat_map(|folder| entries(&root.join(".claude").join(folder))));
    let at_root = beside(&root, &["settings.json", "hooks.json", "claude/settings.json"]);
    if registry.hooks.iter().all(|hook| hook.origin.scope < Scope::Project)
        && registry.plugins.iter().all(|plugin| !plugin.root.starts_with(&root))
    {
        paths.extend(at_root.iter().cloned());
    }
    let has_own_scripts = root.join(".claude/hooks").is_dir();
    let above = repository_root(&root).filter(|top| *top != root && !registry.launch.project_only);
    let above = above.map(|top| top.join(".claude/settings.json"));
    paths.extend(above.clone());
    add(paths, Scope::Project.into(), root.join(".claude/settings.json"));
    if let Some(folder) = registry.environment.config_dir().filter(|_| !registry.launch.project_only) {
        let paths = [in_claude_folder(&folder), registry.environment.state_file().into_iter().collect()].concat();
        add(paths, Scope::User.into(), folder.join("settings.json"));
    }
    for plugin in &registry.plugins {
        let names = ["hooks.json", ".claude-plugin/hooks.json", ".claude-plugin/hooks/hooks.json", "hooks/hook.json"];
        let origin = Origin { plugin: Some(Arc::clone(plugin)), ..Scope::Plugin.into() };
        let is_for_claude =
            |path: &PathBuf| *path != plugin.root.join("hooks.json") || !plugin.root.join("hooks/hooks.json").exists();
        let paths = beside(&plugin.root, &names).into_iter().filter(is_for_claude).collect();
        add(paths, origin, plugin.root.join("hooks/hooks.json"));
    }

    let mut found: Vec<UnreadFile> = Vec::new();
    for (path, origin, home) in candidates {
        let is_known = |path: &Path| {
            let listed = registry.files.iter().map(|file| &file.path);
            let mut known = listed.chain(found.iter().map(|file| &file.root.document.file.path));
            known.clone().any(|other| other == path)
                || path.exists() && known.any(|other| real_path(other) == real_path(path))
        };
        if !could_be_meant(&path) || !path.is_file() || is_known(&path) {
            continue;
        }
        let Some(root) = read_hooks(registry, &path) else { continue };
        let first = registry.hooks.len();
        let hooks = first..first + registry.add_unread_file(&path, origin);
        found.push(UnreadFile {
            root,
            hooks,
            home,
            is_above: above.as_ref() == Some(&path),
            may_be_template: at_root.contains(&path) && !has_own_scripts,
        });
    }
    found
}

/// Whether the name suggests a file that its author expects to be read, rather than a spare copy or a variant.
fn could_be_meant(path: &Path) -> bool {
    let name = file_name(path).to_lowercase();
    let Some(stem) = [".json", ".jsonc", ".json5"].iter().find_map(|extension| name.strip_suffix(extension)) else {
        return false;
    };
    let words = "settings setting setings local hooks hook config claude mcp project user managed code";
    stem.split(['.', '-', '_']).all(|word| word.is_empty() || words.split(' ').any(|known| known == word))
}

fn read_hooks(registry: &Registry, path: &Path) -> Option<Place> {
    let file = registry.environment.read(path, SETTINGS_LIMIT).ok()?;
    let is_named_for_hooks = file_name(path).starts_with("hook");
    if !is_named_for_hooks && !file.text.contains("\"hooks\"") {
        return None;
    }
    let root = Document::parse_json(Arc::new(file)).0?.root();
    let table = root.document.value.get("hooks").unwrap_or(&root.document.value);
    let names_an_event = |(key, value): (&String, &Value)| Event::meant_by(key).is_some() && runs_something(value);
    let has_events = table.as_object().is_some_and(|table| table.iter().any(names_an_event));
    (has_events || is_named_for_hooks && runs_something(table)).then_some(root)
}

fn runs_something(value: &Value) -> bool {
    match value {
        Value::Object(entries) => entries.iter().any(|(key, value)| {
            ["command", "commands", "script", "run", "prompt", "url"].contains(&key.as_str())
                || ["pre-", "post-", "on-", "before-", "after-"].iter().any(|start| key.starts_with(start))
                    && value.get(0).is_some()
                || runs_something(value)
        }),
        Value::Array(items) => items.iter().any(runs_something),
        Value::String(text) => {
            [".sh", ".py", ".js", ".ts"].iter().any(|extension| text.ends_with(extension)) && !text.contains('*')
        }
        _ => false,
    }
}
