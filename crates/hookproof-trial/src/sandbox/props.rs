//! Files that a trial makes for hooks to find: stand-in programs, a `PATH` with a program gone, a renamed project.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, io};

use tempfile::TempDir;

/// A folder that every cell can read and none can write.
pub(crate) struct Props {
    _dir: TempDir,
    root: PathBuf,
    /// The folders made so far, by what they hold.
    made: Mutex<HashMap<String, PathBuf>>,
}

pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    return if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        fs::copy(target, link).map(drop)
    };
}

impl Props {
    pub(super) fn new() -> io::Result<Self> {
        let dir = tempfile::Builder::new().prefix("hookproof-").tempdir()?;
        let root = if cfg!(windows) { dir.path().to_owned() } else { dir.path().canonicalize()? };
        Ok(Self { _dir: dir, root, made: Mutex::default() })
    }

    pub(super) fn path(&self) -> &Path {
        &self.root
    }

    /// A folder that `fill` has filled, once for each key.
    fn folder(&self, key: String, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<PathBuf> {
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(dir) = made.get(&key) {
            return Ok(dir.clone());
        }
        let dir = tempfile::Builder::new().prefix("p").tempdir_in(&self.root)?.keep();
        fill(&dir)?;
        made.insert(key, dir.clone());
        Ok(dir)
    }

    /// A file with this name and text, alone in its folder.
    pub fn file(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        Ok(self.folder(format!("file {name} {text}"), |dir| fs::write(dir.join(name), text))?.join(name))
    }

    /// A folder of programs, each a name with a script. One that names no interpreter is run by `sh`.
    pub fn programs(&self, scripts: &BTreeMap<String, String>) -> io::Result<PathBuf> {
        self.folder(format!("programs {scripts:?}"), |dir| {
            for (name, script) in scripts {
                let first_line = if script.starts_with("#!") { "" } else { "#!/bin/sh\n" };
                fs::write(dir.join(name), format!("{first_line}{}\n", script.replace("\r\n", "\n")))?;
                #[cfg(unix)]
                fs::set_permissions(dir.join(name), std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            }
            Ok(())
        })
    }

    /// `path` as it would be if `program` were not installed. A stub would not do: `command -v` would find it.
    pub fn path_without(&self, path: &OsStr, program: &str) -> io::Result<OsString> {
        let without = |dir: PathBuf| {
            if !dir.join(program).exists() {
                return Ok(dir);
            }
            let real = dir.canonicalize()?;
            self.folder(format!("without {program} {real:?}"), |links| {
                let others = fs::read_dir(&real)?.flatten().filter(|entry| entry.file_name() != program);
                others.into_iter().try_for_each(|entry| symlink(&entry.path(), &links.join(entry.file_name())))
            })
        };
        env::join_paths(env::split_paths(path).map(without).collect::<io::Result<Vec<_>>>()?).map_err(io::Error::other)
    }

    /// Another path to a folder, through a parent with this name.
    pub fn alias(&self, dir: &Path, parent: &str) -> io::Result<PathBuf> {
        let link = Path::new(parent).join(dir.file_name().unwrap_or("project".as_ref()));
        let base = self.folder(format!("alias {parent} {dir:?}"), |base| {
            fs::create_dir(base.join(parent))?;
            symlink(dir, &base.join(&link))
        });
        Ok(base?.join(link))
    }
}
