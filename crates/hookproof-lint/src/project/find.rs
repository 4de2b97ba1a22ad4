//! Finding projects and plugins by their folders.

use std::path::{Path, PathBuf};

use hookproof_engine::{SETTINGS_LIMIT, SourceFile, is_plugin, normalise, read_json, repository_root};
use serde_json::Value;

/// Every project and plugin at or below a folder, by name, and the folders that could not be entered.
///
/// Folders that git ignores are skipped, but a project is found even when git ignores its `.claude`.
pub fn find_projects(top: &Path) -> (Vec<PathBuf>, Vec<String>) {
    let is_in_repository = repository_root(top).is_some();
    let mut walk = ignore::WalkBuilder::new(top);
    walk.hidden(false).ignore(false).git_global(false).parents(is_in_repository).require_git(is_in_repository);
    walk.filter_entry(|entry| {
        // A plugin among a project's skills is loaded with that project.
        let is_skipped = [".git", "node_modules", ".claude/skills"].iter().any(|name| entry.path().ends_with(name));
        entry.file_type().is_some_and(|kind| kind.is_dir()) && !is_skipped
    });
    let (mut found, mut problems) = (Vec::new(), Vec::new());
    for entry in walk.build() {
        match entry {
            Ok(entry) if entry.path().join(".claude").is_dir() || holds_plugin(entry.path()) => {
                found.push(entry.into_path());
            }
            Ok(_) => {}
            Err(error) => problems.push(error.to_string()),
        }
    }
    found.sort();
    (found, problems)
}

/// Whether a folder is a Claude Code plugin. The manifest is optional, but other agents have a `hooks/hooks.json` too.
pub(super) fn holds_plugin(folder: &Path) -> bool {
    let names_its_root = || {
        SourceFile::read(&folder.join("hooks/hooks.json"), SETTINGS_LIMIT)
            .is_ok_and(|file| file.text.contains("CLAUDE_PLUGIN_ROOT"))
    };
    let is_agent_folder = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    is_plugin(folder) || !is_agent_folder && names_its_root()
}

/// The plugins that a marketplace in this folder keeps below itself, each with its name.
pub(crate) fn marketplace_plugins(folder: &Path) -> Vec<(String, PathBuf)> {
    let catalogue: Value = read_json(&folder.join(".claude-plugin/marketplace.json")).unwrap_or_default();
    let local = |entry: &Value| {
        let root = normalise(&folder.join(entry["source"].as_str()?));
        (root.starts_with(folder) && root.is_dir()).then_some((entry["name"].as_str()?.to_owned(), root))
    };
    catalogue["plugins"].as_array().into_iter().flatten().filter_map(local).collect()
}

/// What is in a folder, by name.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
