//! A rule's path patterns, anchored in the file system.

use std::borrow::Cow;

use hookproof_engine::{Environment, Platform};
use hookproof_shell::{Glob, Relation, Search, SearchTooLarge, paths};

use super::call::Touch;

/// A folder that patterns are relative to.
#[derive(Clone)]
pub(super) struct Root {
    spelt: String,
    resolved: String,
}

impl Root {
    pub fn new(folder: &std::path::Path) -> Self {
        let spelt = paths::normalize(&paths::absolute("", &folder.to_string_lossy()));
        Self { resolved: resolve("", &spelt), spelt }
    }

    /// Claude Code keeps a worktree inside the project, and the project's patterns hold there too.
    pub fn worktree_of(&self, path: &str) -> Option<Self> {
        const WORKTREES: &str = ".claude/worktrees/";
        let name = paths::below(&self.spelt, path)?.strip_prefix(WORKTREES)?.split('/').next()?;
        Some(Self::new(format!("{}/{WORKTREES}{name}", self.spelt).as_ref()))
    }

    /// `path` as a message shows it.
    pub fn shorten<'a>(&self, path: &'a str) -> &'a str {
        let below = paths::below(&self.spelt, path).or_else(|| paths::below(&self.resolved, path));
        below.filter(|rest| !rest.is_empty()).unwrap_or(path)
    }
}

/// One pattern.
struct Anchored {
    is_exception: bool,
    /// The spellings of the folder that the pattern's leading plain names lead to.
    bases: Vec<String>,
    /// What must follow a base.
    rest: Glob,
    /// Tried on a path that is under no base: always if the pattern starts with `**/`, else only on a Windows path
    /// that cannot be placed because the project's own is not one.
    anywhere: Option<(Glob, bool)>,
}

pub(super) struct Protected {
    patterns: Vec<Anchored>,
    ignores_case: bool,
}

impl Protected {
    pub fn new(patterns: &[String], roots: &[Root], ignores_case: bool, environment: &Environment) -> Self {
        let ignores_case = ignores_case || environment.platform != Platform::Linux;
        let anchor = |pattern: &String| Anchored::new(pattern, roots, ignores_case, environment);
        Self { patterns: patterns.iter().filter_map(anchor).collect(), ignores_case }
    }

    /// Exactly these files and folders, whatever characters their names hold.
    pub fn exactly(files: impl Iterator<Item = String>, environment: &Environment) -> Self {
        let ignores_case = environment.platform != Platform::Linux;
        // Neighbours share a folder, which is resolved once.
        let mut folder = (String::new(), String::new());
        let anchor = |file: String| {
            let (parent, name) = file.rsplit_once('/')?;
            if folder.0 != parent {
                folder = (parent.to_owned(), resolve("", parent));
            }
            let bases =
                [paths::normalize(&file), resolve(&folder.1, name)].map(|base| fold(&base, ignores_case).into_owned());
            Some(Anchored { is_exception: false, bases: bases.into(), rest: Glob::new("**").ok()?, anywhere: None })
        };
        Self { patterns: files.filter_map(anchor).collect(), ignores_case }
    }

    /// As in `.gitignore`, the last pattern that matches decides.
    fn relation(&self, path: &str) -> Relation {
        let path = fold(path, self.ignores_case);
        self.patterns.iter().fold(Relation::Unrelated, |so_far, pattern| {
            match (pattern.relation(&path), pattern.is_exception) {
                (Relation::Covered, true) => Relation::Unrelated,
                (_, true) => so_far,
                (relation, false) => so_far.max(relation),
            }
        })
    }

    /// The first protected path that `touch` reaches.
    pub fn reached_by(&self, touch: &Touch, search: &mut Search) -> Result<Option<String>, SearchTooLarge> {
        for path in touch.spellings() {
            let found = match self.relation(path) {
                Relation::Covered => Some(path.clone()),
                Relation::Above => search.first_covered(&touch.access, path, &|entry| self.relation(entry))?,
                Relation::Unrelated => None,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}

fn fold(text: &str, ignores_case: bool) -> Cow<'_, str> {
    if ignores_case { text.to_lowercase().into() } else { text.into() }
}

impl Anchored {
    fn new(pattern: &str, roots: &[Root], ignores_case: bool, environment: &Environment) -> Option<Self> {
        let (is_exception, pattern) = pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest));
        let pattern = with_home(&pattern.replace('\\', "/"), environment).into_owned();
        let glob = |text: &str| Glob::new(&fold(text, ignores_case)).ok();
        let is_absolute = pattern.starts_with('/') || paths::has_drive(&pattern);
        let (plain, rest) = match pattern.find(['*', '?', '[', '{']) {
            _ if !pattern.trim_end_matches('/').contains('/') && pattern != "." => ("", pattern.clone()),
            Some(wildcard) => {
                let (plain, rest) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
                (plain, format!("./{rest}"))
            }
            None => (pattern.as_str(), "**".to_owned()),
        };
        let mut bases = Vec::new();
        if is_absolute {
            bases.extend([paths::normalize(plain), resolve("", plain)]);
        }
        // In `.gitignore` and in permission rules a leading slash means the project's root.
        let top = || format!("/{}", plain.split('/').nth(1).unwrap_or_default());
        if !is_absolute || (pattern.starts_with('/') && !std::path::Path::new(&top()).exists()) {
            for Root { spelt, resolved } in roots {
                bases.extend([paths::normalize(&format!("{spelt}/{plain}")), resolve(resolved, plain)]);
            }
        }
        bases.dedup();
        let is_on_windows = roots.iter().any(|root| paths::has_drive(&root.spelt));
        let anywhere = match () {
            () if pattern.starts_with("**/") => Some((glob(&pattern)?, true)),
            () if is_absolute || is_on_windows => None,
            () => Some((glob(&format!("**/{pattern}"))?, false)),
        };
        let bases = bases.iter().map(|base| fold(base, ignores_case).into_owned()).collect();
        Some(Self { is_exception, bases, rest: glob(&rest)?, anywhere })
    }

    fn relation(&self, path: &str) -> Relation {
        let inside = self.bases.iter().filter_map(|base| Some(self.rest.relation(paths::below(base, path)?))).max();
        let is_above = self.bases.iter().any(|base| paths::below(path, base).is_some());
        let outside = match &self.anywhere {
            Some((glob, always)) if inside.is_none() && !is_above && (*always || paths::has_drive(path)) => {
                Some(glob.relation(path))
            }
            _ => None,
        };
        inside.max(outside).max(is_above.then_some(Relation::Above)).unwrap_or(Relation::Unrelated)
    }
}

/// `path` with a leading `~` written out.
pub(super) fn with_home<'a>(path: &'a str, environment: &Environment) -> Cow<'a, str> {
    match (path.strip_prefix('~'), environment.home()) {
        (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            (home.to_string_lossy().replace('\\', "/") + rest).into()
        }
        _ => path.into(),
    }
}

/// `path` below the already resolved `base`, with its links followed. Unlike `canonicalize` it works on a path that
/// does not exist yet, and follows a link whose target does not.
pub(super) fn resolve(base: &str, path: &str) -> String {
    const MOST_LINKS: usize = 40;
    let mut resolved = base.trim_end_matches('/').to_owned();
    let mut pending: Vec<_> = path.rsplit('/').map(Cow::from).collect();
    let mut links = 0;
    // The depth below the first name that is not there, where there can be no links to look for.
    let mut missing = 0_usize;
    while let Some(name) = pending.pop() {
        let parent = resolved.len();
        match &*name {
            "" | "." => continue,
            ".." => {
                resolved.truncate(resolved.rfind('/').unwrap_or(parent));
                missing = missing.saturating_sub(1);
                continue;
            }
            drive if resolved.is_empty() && paths::has_drive(drive) => resolved.push_str(drive),
            name => resolved.extend(["/", name]),
        }
        match (missing == 0 && links < MOST_LINKS).then(|| std::fs::read_link(&resolved)) {
            Some(Ok(target)) => {
                let target = target.to_string_lossy().replace('\\', "/").replace("//?/", "");
                resolved.truncate(if target.starts_with('/') || paths::has_drive(&target) { 0 } else { parent });
                pending.extend(target.rsplit('/').map(|name| Cow::from(name.to_owned())));
                links += 1;
            }
            Some(Err(error)) if error.kind() != std::io::ErrorKind::NotFound => {}
            _ => missing += 1,
        }
    }
    paths::normalize(&resolved)
}
