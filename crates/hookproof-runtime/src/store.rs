//! The private folder in which hookproof keeps a user's journal, switches and counters.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use hookproof_engine::Environment;

/// `hookproof` in the user's Claude Code folder, or `None` for a user without a home.
pub fn state_dir(environment: &Environment) -> Option<PathBuf> {
    Some(environment.config_dir()?.join("hookproof"))
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(path)
}

/// Opens a regular file to read and append. If need be it is created, with its folder, for the user's eyes only.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = match (options.open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            create_private_folder(folder)?;
            options.open(path)?
        }
        (opened, _) => opened?,
    };
    // A write to a pipe could wait for ever.
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}
