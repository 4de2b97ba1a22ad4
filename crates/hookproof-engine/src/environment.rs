//! The machine as the engine sees it. This is the only place that reads the process's own environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::Version;
use crate::files::{ReadError, SourceFile, normalise, read_json, real_path};

/// A set of environment variables.
pub type Variables = BTreeMap<OsString, OsString>;

/// The operating system whose conventions apply.
#[allow(missing_docs, reason = "the names say it")]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Linux,
    MacOs,
    Windows,
}

impl Platform {
    /// The one that this program was built for.
    pub const HOST: Self = match () {
        () if cfg!(windows) => Self::Windows,
        () if cfg!(target_os = "macos") => Self::MacOs,
        () => Self::Linux,
    };
}

/// The variables, working directory, platform and time that Claude Code would be started with.
#[derive(Debug, Clone)]
pub struct Environment {
    /// Every variable.
    pub variables: Variables,
    /// Against which relative paths are resolved.
    pub current_dir: PathBuf,
    /// Whose conventions apply.
    pub platform: Platform,
    /// When the command started.
    pub now: SystemTime,
    /// Bytes that are read in the place of files', by [`real_path`], so that an edit can be judged before it is saved.
    pub drafts: Arc<BTreeMap<PathBuf, Vec<u8>>>,
}

impl Environment {
    /// Reads this process's environment.
    #[allow(clippy::disallowed_methods, reason = "this is the one place")]
    pub fn of_this_process() -> std::io::Result<Self> {
        Ok(Self::new(std::env::vars_os(), std::env::current_dir()?))
    }

    /// An environment with nothing but the given variables.
    pub fn new<N: Into<OsString>, V: Into<OsString>>(
        variables: impl IntoIterator<Item = (N, V)>,
        current_dir: impl Into<PathBuf>,
    ) -> Self {
        Self {
            variables: variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            current_dir: current_dir.into(),
            platform: Platform::HOST,
            now: SystemTime::now(),
            drafts: Arc::default(),
        }
    }

    /// A variable's value, unless it is unset or empty.
    pub fn var_os(&self, name: &str) -> Option<&OsStr> {
        let value = match self.platform {
            Platform::Windows => self.variables.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1),
            _ => self.variables.get(OsStr::new(name)),
        };
        value.map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// A variable's value, unless it is unset, empty or not Unicode.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.var_os(name)?.to_str()
    }

    /// Whether Claude Code would take the variable for true.
    pub fn is_on(&self, name: &str) -> bool {
        self.var(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.trim().to_lowercase().as_str()))
    }

    /// `path` made absolute, with `.` and `..` worked out and symbolic links left alone.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        normalise(&self.current_dir.join(path))
    }

    /// Like [`SourceFile::read`], but a draft takes the place of its file.
    pub fn read(&self, path: &Path, limit: u64) -> Result<SourceFile, ReadError> {
        match (!self.drafts.is_empty()).then(|| self.drafts.get(&real_path(path))).flatten() {
            Some(bytes) if bytes.len() as u64 > limit => Err(ReadError::TooLarge(limit)),
            Some(bytes) => Ok(SourceFile::decode(path, bytes)),
            None => SourceFile::read(path, limit),
        }
    }

    /// The user's home folder.
    pub fn home(&self) -> Option<&Path> {
        self.var_os(if self.platform == Platform::Windows { "USERPROFILE" } else { "HOME" }).map(Path::new)
    }

    /// The user's Claude Code folder: `CLAUDE_CONFIG_DIR`, else `~/.claude`.
    pub fn config_dir(&self) -> Option<PathBuf> {
        self.var_os("CLAUDE_CONFIG_DIR").map(|dir| self.absolute(dir)).or_else(|| Some(self.home()?.join(".claude")))
    }

    /// The file in which Claude Code keeps its own state, trusted folders included.
    pub fn state_file(&self) -> Option<PathBuf> {
        let folder = self.var_os("CLAUDE_CONFIG_DIR").map(Path::new).or_else(|| self.home())?;
        Some(self.absolute(folder).join(".claude.json"))
    }

    /// The folder of managed settings: `HOOKPROOF_MANAGED_DIR`, else the platform's.
    pub fn managed_dir(&self) -> PathBuf {
        match (self.var_os("HOOKPROOF_MANAGED_DIR"), self.platform) {
            (Some(dir), _) => self.absolute(dir),
            (None, Platform::Linux) => "/etc/claude-code".into(),
            (None, Platform::MacOs) => "/Library/Application Support/ClaudeCode".into(),
            (None, Platform::Windows) => r"C:\Program Files\ClaudeCode".into(),
        }
    }

    /// The first program of this name on `PATH`.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let endings: &[&str] = if self.platform == Platform::Windows { &[".exe", ".cmd", ".bat", ""] } else { &[""] };
        std::env::split_paths(self.var_os("PATH")?)
            .flat_map(|dir| endings.iter().map(move |ending| dir.join(format!("{name}{ending}"))))
            .map(|path| self.current_dir.join(path))
            .find(|path| is_executable(path))
    }

    /// The shell that runs hooks: `/bin/sh`, even for `"shell": "bash"`. On Windows it is Git Bash, if that is installed.
    pub fn posix_shell(&self) -> Option<PathBuf> {
        if self.platform != Platform::Windows {
            return Some("/bin/sh".into());
        }
        let beside_git = || Some(self.find_program("git")?.parent()?.parent()?.join("bin").join("bash.exe"));
        self.var_os("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from).or_else(beside_git).filter(|it| it.is_file())
    }

    /// The version of the Claude Code on `PATH`, where its place on disk tells. It is never started.
    pub fn installed_version(&self) -> Option<Version> {
        #[derive(serde::Deserialize)]
        struct Package {
            name: String,
            version: Version,
        }
        let program = self.find_program("claude")?.canonicalize().ok()?;
        // The native installer and Homebrew name the file or its folder after the version; npm has a package.json.
        program.ancestors().take(3).find_map(|path| {
            let named = path.file_name()?.to_str()?.parse().ok().filter(|_| path.to_string_lossy().contains("claude"));
            named.or_else(|| {
                let package: Package = read_json(&path.join("package.json"))?;
                package.name.starts_with("@anthropic-ai/claude-code").then_some(package.version)
            })
        })
    }
}

/// Whether `path` is a file that may be run.
pub fn is_executable(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(unix)]
    let may_run = std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o111 != 0;
    #[cfg(not(unix))]
    let may_run = true;
    metadata.is_file() && may_run
}
