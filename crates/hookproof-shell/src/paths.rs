//! Paths as text, parted by `/` whatever the platform, so that a Windows path can be judged anywhere.

/// Whether `path` starts with a Windows drive, as `C:/` does.
pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// `path` as seen from the absolute folder `base`. Any `..` is kept, because it may follow a symbolic link.
pub fn absolute(base: &str, path: &str) -> String {
    let slashed = path.replace('\\', "/");
    let path = slashed.strip_prefix("//?/").unwrap_or(&slashed);
    match path.as_bytes() {
        // Git Bash spells `C:/x` as `/c/x`.
        [b'/', letter] | [b'/', letter, b'/', ..] if has_drive(base) && letter.is_ascii_alphabetic() => {
            format!("{}:/{}", char::from(letter.to_ascii_uppercase()), path[2..].trim_start_matches('/'))
        }
        [b'/', ..] => path.to_owned(),
        _ if has_drive(path) => path.to_owned(),
        _ => format!("{}/{path}", base.trim_end_matches('/')),
    }
}

/// An absolute path without `.`, `..` or doubled slashes, worked out from its text alone.
pub fn normalize(path: &str) -> String {
    let (drive, rest) = path.split_at(if has_drive(path) { 2 } else { 0 });
    let mut names = Vec::new();
    for name in rest.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    format!("{}/{}", drive.to_ascii_uppercase(), names.join("/"))
}

/// The part of `path` below `folder`, if it is inside it. Both must be normalized.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The last name in `path`.
pub(crate) fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}
