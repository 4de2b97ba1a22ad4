//! Putting edited text back on disk.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use hookproof_engine::Encoding;

/// Text as a file with this encoding holds it; `None` if the file had bytes that decoding lost.
pub fn encode(text: &str, encoding: Encoding) -> Option<Vec<u8>> {
    let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    Some(match encoding {
        Encoding::Utf8 => text.into(),
        Encoding::Utf8Bom => format!("\u{feff}{text}").into(),
        Encoding::Utf16Le => units().flat_map(u16::to_le_bytes).collect(),
        Encoding::Utf16Be => units().flat_map(u16::to_be_bytes).collect(),
        Encoding::Lossy => return None,
    })
}

/// Replaces a file's content in one step, so that a reader sees all of the old or all of the new. A symbolic link
/// stays one, the mode and the owner stay as they are, and a missing file is made with its folders.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = match path.canonicalize() {
        Ok(target) => target,
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => path.to_owned(),
        Err(error) => return Err(error),
    };
    let old = target.metadata().ok();
    if old.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let folder = target.parent().unwrap_or(&target);
    fs::create_dir_all(folder)?;
    // Made as any file is, since a temporary file's own mode is private.
    let mut draft =
        tempfile::Builder::new().prefix(".hookproof-").make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(metadata) = &old {
        // Only root may give a file away, and for anyone else the draft has the right owner already.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(&draft, Some(metadata.uid()), Some(metadata.gid()));
        }
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    Ok(())
}
