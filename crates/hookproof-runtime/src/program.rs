//! How a registered hook names hookproof: the native binary, by a path that survives an upgrade.

use std::io;
use std::path::{Path, PathBuf};

use hookproof_engine::Environment;
use hookproof_shell::quote;

use crate::store::{create_private_folder, state_dir};

/// Folders that package runners empty, or name anew for each release.
const PASSING_FOLDERS: [&str; 6] = ["_npx", ".cache", "Caches", "archive-v0", ".pnpm", "dlx"];

/// Where hooks are to find hookproof.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Program {
    /// By its bare name, on `PATH`.
    OnPath,
    /// At this path below the project.
    InProject(PathBuf),
    /// Where it is.
    At(PathBuf),
    /// At a copy, because the running binary is in a place that will not last, or has another name.
    Copied(PathBuf),
}

impl Program {
    /// Chooses for the running binary, `executable`, and makes or refreshes the copy if one is needed. A hook that is
    /// registered for one `project` may name a path inside it.
    pub fn settle(executable: &Path, project: Option<&Path>, environment: &Environment) -> io::Result<Self> {
        let real = hookproof_engine::real_path(executable);
        // What npm puts on PATH is a shim that starts Node, and a virtual environment is on PATH only while it is active.
        let is_lasting = |found: &PathBuf| {
            let is_in_virtualenv = found.ancestors().nth(2).is_some_and(|root| root.join("pyvenv.cfg").exists());
            hookproof_engine::real_path(found) == real && !is_in_virtualenv && !is_passing(found)
        };
        if environment.find_program("hookproof").as_ref().is_some_and(is_lasting) {
            return Ok(Self::OnPath);
        }
        // A hook is known for hookproof's own by the program's name.
        let is_renamed = real.file_stem().is_none_or(|name| name != "hookproof");
        let below = project.and_then(|project| real.strip_prefix(project).ok());
        match (below, state_dir(environment)) {
            (Some(below), _) if !is_passing(below) && !is_renamed => Ok(Self::InProject(below.to_owned())),
            (_, Some(folder)) if is_passing(&real) || is_renamed => copy(&real, &folder.join("bin")).map(Self::Copied),
            _ => Ok(Self::At(real)),
        }
    }

    /// As a word of a shell command.
    pub fn word(&self) -> String {
        let spell = |path: &Path| {
            let text = path.to_string_lossy();
            quote(&if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }).into_owned()
        };
        match self {
            Self::OnPath => "hookproof".to_owned(),
            Self::InProject(below) => format!("\"$CLAUDE_PROJECT_DIR\"/{}", spell(below)),
            Self::At(path) | Self::Copied(path) => spell(path),
        }
    }
}

fn is_passing(path: &Path) -> bool {
    let mut names = path.iter().filter_map(|name| name.to_str());
    names.any(|name| PASSING_FOLDERS.contains(&name) || name.contains(env!("CARGO_PKG_VERSION")))
}

/// The old copy is replaced in one step, since a hook may start it at any moment.
fn copy(executable: &Path, folder: &Path) -> io::Result<PathBuf> {
    create_private_folder(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    std::fs::copy(executable, &draft)?;
    let copy = folder.join(format!("hookproof{}", std::env::consts::EXE_SUFFIX));
    draft.persist(&copy)?;
    Ok(copy)
}
