//! Paths and folders, as Claude Code finds its way among them.

use std::path::{Component, Path, PathBuf};

use super::SourceFile;

/// `path` with `.` and `..` worked out by name alone.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            Component::ParentDir if normal.has_root() => {}
            other => normal.push(other),
        }
    }
    normal
}

/// `path` with its symbolic links resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real_path(folder).join(name),
        _ => path.to_owned(),
    })
}

/// The nearest folder at or above `dir` that has a `.git`.
pub fn repository_root(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| folder.join(".git").exists())
}

/// The main checkout of the repository at `root`, which is `root` itself unless that is a linked worktree.
pub fn main_checkout(root: &Path) -> PathBuf {
    let linked = || {
        let text = |path: &Path| SourceFile::read(path, 4096).ok().map(|file| file.text);
        let git_dir = root.join(text(&root.join(".git"))?.strip_prefix("gitdir:")?.trim());
        // A submodule has a `.git` file too, but no `commondir`.
        let common = normalise(&git_dir.join(text(&git_dir.join("commondir"))?.trim()));
        Some(if common.ends_with(".git") { common.parent()?.to_owned() } else { common })
    };
    linked().unwrap_or_else(|| root.to_owned())
}

/// What is in a folder, by name. A folder that cannot be read is empty.
pub(crate) fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The files with this extension at any depth below `dir`, by name. Links are followed, and loops left alone.
pub(crate) fn files_below(dir: &Path, extension: &str) -> Vec<PathBuf> {
    const DEEPEST: usize = 8;
    // Most projects have no such folder, and a walk takes several system calls to find that out.
    if !dir.is_dir() {
        return Vec::new();
    }
    let walk = walkdir::WalkDir::new(dir).follow_links(true).max_depth(DEEPEST).sort_by_file_name();
    let files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(walkdir::DirEntry::into_path).filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}
