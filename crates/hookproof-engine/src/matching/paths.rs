//! The path patterns of rules such as `Edit(src/**)`, which follow gitignore.

use std::path::Path;

use ignore::gitignore::GitignoreBuilder;

/// The folders that a pattern may start from, each in the form that [`posix`] gives.
pub(super) struct Anchors {
    /// For `src/**` and `./src/**`.
    pub current: String,
    /// For `/src/**`.
    pub source: String,
    /// For `~/src/**`.
    pub home: Option<String>,
}

/// A path as rules see it: `C:\Users\a` is `/c/Users/a`.
pub(super) fn posix(path: &str) -> String {
    match path.as_bytes() {
        [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic() => {
            format!("/{}{}", char::from(drive.to_ascii_lowercase()), path[2..].replace('\\', "/"))
        }
        _ => path.to_owned(),
    }
}

/// Whether `pattern` covers the absolute `path`. `any_depth` is asked whether `src/**` also means a nested `src`.
pub(super) fn covers(pattern: &str, path: &str, anchors: &Anchors, any_depth: impl Fn() -> bool) -> bool {
    let (root, glob) = if pattern.starts_with("//") {
        ("/", &pattern[1..])
    } else if pattern.starts_with("~/") {
        let Some(home) = &anchors.home else { return false };
        (home.as_str(), &pattern[1..])
    } else if pattern.starts_with('/') {
        (anchors.source.as_str(), pattern)
    } else {
        (anchors.current.as_str(), pattern.strip_prefix("./").unwrap_or(pattern))
    };
    let path = posix(path);
    let Ok(relative) = Path::new(&path).strip_prefix(root) else { return false };
    match glob.strip_suffix("/**") {
        Some(folder) if !folder.is_empty() && !folder.contains('/') => {
            ignores(&format!("/{folder}"), relative) || ignores(folder, relative) && any_depth()
        }
        Some(folder) if !folder.is_empty() => ignores(folder, relative),
        _ => ignores(glob, relative),
    }
}

fn ignores(glob: &str, relative: &Path) -> bool {
    // Braces are plain characters in gitignore, though not in this library.
    let glob = glob.replace('{', "[{]").replace('}', "[}]");
    let mut builder = GitignoreBuilder::new("");
    let built =
        builder.case_insensitive(true).and_then(|builder| builder.add_line(None, &glob)).and_then(|it| it.build());
    built.is_ok_and(|patterns| patterns.matched_path_or_any_parents(relative, false).is_ignore())
}
