//! A throwaway copy of the project, for machines without overlays. Paths are translated on the way in and out.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use hookproof_engine::normalise;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::plan::Plan;
use super::props::symlink;

/// Folders of installed or built files. Where the original cannot be written to, a link serves.
const BULKY: &[&str] = &["node_modules", ".venv", "venv", "target", ".next", ".gradle", ".tox", "objects"];

/// Folders below the home folder in which hooks make files.
const HOME_WORK: &[&str] = &[".claude", ".claude/hooks", ".config", ".local", ".local/share", ".local/state"];

/// Folders below the home folder that start empty, since programs lock and rewrite what is in them.
const HOME_CACHES: &[&str] = &[".cache", ".npm", ".claude/logs", ".local/state/hookproof", ".claude/hookproof"];

const MOST_BYTES: u64 = 2 << 30;
const MOST_FILES: usize = 200_000;

pub(super) struct ProjectCopy {
    _dir: TempDir,
    pub root: PathBuf,
    /// Each real folder with its stand-in, the longest first.
    pairs: Vec<(String, String)>,
    at_start: Vec<(u64, Option<SystemTime>)>,
}

impl ProjectCopy {
    /// With `confined`, the originals are read-only: bulky folders are linked, and the home folder gets a stand-in too.
    pub fn make(plan: &Plan, confined: bool) -> io::Result<Self> {
        let dir = tempfile::Builder::new().prefix("hookproof-copy-").tempdir()?;
        let root = if cfg!(windows) { dir.path().to_owned() } else { dir.path().canonicalize()? };
        // Under its own name, which a gate may test.
        let project = root.join("work").join(plan.project.file_name().unwrap_or("project".as_ref()));
        let skipped = [plan.hidden.as_slice(), &[root.clone(), plan.props.clone()]].concat();
        copy_tree(&plan.project, &project, &skipped, confined)?;
        detach_worktree(&plan.project, &project, &root.join("git"), confined)?;
        fs::create_dir(root.join("tmp"))?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut pairs = vec![(text(&plan.project), text(&project))];
        if let Some(home) =
            plan.home.as_ref().filter(|home| confined && home.parent().is_some() && !home.starts_with(&plan.project))
        {
            mirror_home(home, &root.join("home"), Path::new(""))?;
            pairs.push((text(home), text(&root.join("home"))));
        }
        Ok(Self { at_start: fingerprint(&root), _dir: dir, root, pairs })
    }

    pub fn is_clean(&self) -> bool {
        fingerprint(&self.root) == self.at_start
    }

    /// A value in which each real path has become the copy's.
    pub fn inward<T: Serialize + DeserializeOwned>(&self, value: &T) -> io::Result<T> {
        translate(value, &self.pairs.iter().map(|(real, copy)| (real.as_str(), copy.as_str())).collect::<Vec<_>>())
    }

    /// A value in which each of the copy's paths has become the real one.
    pub fn outward<T: Serialize + DeserializeOwned>(&self, value: &T) -> io::Result<T> {
        translate(value, &self.pairs.iter().map(|(real, copy)| (copy.as_str(), real.as_str())).collect::<Vec<_>>())
    }
}

fn translate<T: Serialize + DeserializeOwned>(value: &T, pairs: &[(&str, &str)]) -> io::Result<T> {
    fn visit(value: &mut Value, pairs: &[(&str, &str)]) {
        match value {
            Value::String(text) => *text = replace_paths(text, pairs),
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, pairs)),
            Value::Object(fields) => fields.values_mut().for_each(|field| visit(field, pairs)),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value)?;
    visit(&mut value, pairs);
    Ok(serde_json::from_value(value)?)
}

/// Replaces each folder where it stands as a whole path or the start of one. Earlier pairs go first.
fn replace_paths(text: &str, pairs: &[(&str, &str)]) -> String {
    let Some(((from, to), others)) = pairs.split_first() else { return text.to_owned() };
    let in_name = |it: char| it.is_alphanumeric() || matches!(it, '_' | '-' | '.');
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(from) {
        if !text[..at].ends_with(in_name) && !text[at + from.len()..].starts_with(in_name) {
            replaced = replaced + &replace_paths(&text[done..at], others) + to;
            done = at + from.len();
        }
    }
    replaced + &replace_paths(&text[done..], others)
}

fn fingerprint(root: &Path) -> Vec<(u64, Option<SystemTime>)> {
    WalkDir::new(root)
        .into_iter()
        .filter_map(|entry| entry.ok()?.metadata().ok())
        .map(|it| (it.len(), it.modified().ok()))
        .collect()
}

fn copy_tree(from: &Path, to: &Path, skipped: &[PathBuf], link_bulk: bool) -> io::Result<()> {
    // Listed before anything is copied, so that a project past the limits is refused at once.
    let (mut entries, mut bytes) = (Vec::new(), 0);
    let mut walk = WalkDir::new(from).into_iter().filter_entry(|entry| !skipped.iter().any(|it| it == entry.path()));
    while let Some(entry) = walk.next() {
        // What cannot be read here could not be read by a hook either.
        let Ok(entry) = entry else { continue };
        let is_bulky = link_bulk && entry.depth() > 0 && entry.file_type().is_dir() && is_bulky(entry.path());
        if is_bulky {
            walk.skip_current_dir();
        }
        bytes += entry.metadata().map_or(0, |it| it.len());
        entries.push((entry, is_bulky));
        if bytes > MOST_BYTES || entries.len() > MOST_FILES {
            let limit = format!("{} GiB or {MOST_FILES} files", MOST_BYTES >> 30);
            return Err(io::Error::other(format!("{} is too large to copy (over {limit})", from.display())));
        }
    }
    for (entry, is_bulky) in entries {
        let (source, kind) = (entry.path(), entry.file_type());
        let copy = to.join(source.strip_prefix(from).unwrap_or(source));
        if is_bulky && source.ends_with("objects") {
            // Git writes its new objects to the copy, and borrows the old ones.
            fs::create_dir_all(copy.join("info"))?;
            fs::write(copy.join("info/alternates"), source.as_os_str().as_encoded_bytes())?;
        } else if is_bulky {
            symlink(source, &copy)?;
        } else if kind.is_dir() {
            fs::create_dir_all(&copy)?;
        } else if kind.is_symlink() {
            // A link into the project must lead into the copy, or a write through it would reach the original.
            let target = normalise(&source.with_file_name("").join(fs::read_link(source)?));
            symlink(&target.strip_prefix(from).map_or_else(|_| target.clone(), |rest| to.join(rest)), &copy)?;
        } else if kind.is_file() {
            fs::copy(source, &copy)
                .map(drop)
                .or_else(|error| if fs::File::open(source).is_err() { Ok(()) } else { Err(error) })?;
        }
    }
    Ok(())
}

fn is_bulky(dir: &Path) -> bool {
    BULKY.iter().any(|name| dir.ends_with(name)) && (!dir.ends_with("objects") || dir.with_file_name("HEAD").is_file())
}

/// In a linked worktree or a submodule, `.git` is a file that leads back to the real repository.
fn detach_worktree(real: &Path, copy: &Path, git_copy: &Path, link_bulk: bool) -> io::Result<()> {
    let Ok(pointer) = fs::read_to_string(copy.join(".git")) else { return Ok(()) };
    let own = normalise(&real.join(pointer.trim().trim_start_matches("gitdir:").trim()));
    let common =
        fs::read_to_string(own.join("commondir")).map_or_else(|_| own.clone(), |it| normalise(&own.join(it.trim())));
    copy_tree(&common, git_copy, &[], link_bulk)?;
    if let Ok(config) = fs::read_to_string(git_copy.join("config")) {
        let kept: Vec<_> = config.lines().filter(|line| !line.trim_start().starts_with("worktree =")).collect();
        fs::write(git_copy.join("config"), kept.join("\n") + "\n")?;
    }
    let own_copy = git_copy.join(own.strip_prefix(&common).unwrap_or(Path::new("")));
    fs::remove_file(copy.join(".git"))?;
    fs::write(copy.join(".git"), format!("gitdir: {}\n", own_copy.display()))
}

/// Fills a stand-in for the home folder with links, so that old files can be read and new ones made.
fn mirror_home(home: &Path, stand_in: &Path, below: &Path) -> io::Result<()> {
    fs::create_dir(stand_in.join(below))?;
    for entry in fs::read_dir(home.join(below)).into_iter().flatten().flatten() {
        let name = below.join(entry.file_name());
        let is_among = |list: &[&str]| list.iter().any(|it| name == Path::new(it));
        if is_among(HOME_CACHES) {
            fs::create_dir(stand_in.join(&name))?;
        } else if is_among(HOME_WORK) {
            mirror_home(home, stand_in, &name)?;
        } else {
            symlink(&entry.path(), &stand_in.join(&name))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::replace_paths;

    #[test]
    fn only_whole_paths_are_translated() {
        let pairs = [("/home/a/app", "/copy/app"), ("/home/a", "/copy/home")];
        let text = r#"cd /home/a/app/src "/home/a/app" /home/a/apple /x/home/a /home/ab"#;
        assert_eq!(replace_paths(text, &pairs), r#"cd /copy/app/src "/copy/app" /copy/home/apple /x/home/a /home/ab"#);
    }
}
