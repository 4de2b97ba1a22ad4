//! The entries below a folder that a recursive command reaches, and a bounded search among them.

use std::collections::VecDeque;
use std::io::Read;
use std::ops::RangeInclusive;

use super::Access;
use crate::{Relation, paths, wildcard_matches};

/// Which entries below a folder a command such as `rm -r`, `grep -r` or `find` reaches.
#[derive(Debug, Clone)]
pub struct Selection {
    pub(super) picks: Filter,
    /// Folders that are not entered.
    pub(super) skips: Filter,
    /// The folder itself is at depth 0.
    pub(super) depths: RangeInclusive<usize>,
    /// If any are given, only files that hold one of these lower-case texts: a search shows nothing of the others.
    pub(super) needles: Vec<String>,
    /// The folder as the command spells it, which is what [`Filter::Path`] sees.
    pub(super) spelling: String,
    /// Whether the command only tidies what it reaches, as `git restore .` and a formatter do, and writes nothing new.
    pub is_tidying: bool,
}

/// A test of one entry.
#[derive(Debug, Clone)]
pub(super) enum Filter {
    Always,
    /// A test that is not modelled, such as `-newer`.
    Maybe,
    Name(String),
    /// Compared with the name in lower case.
    LowerName(String),
    Path(String),
    Hidden,
    Folder,
    Empty,
    Not(Box<Filter>),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

struct Entry {
    path: String,
    spelling: String,
    is_folder: bool,
    depth: usize,
}

impl Filter {
    pub const NEVER: Self = Self::Any(Vec::new());

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Any of the patterns of an `--include` or `--exclude` option.
    pub fn any_glob<'a>(patterns: impl Iterator<Item = &'a str>) -> Self {
        let spellings = patterns.flat_map(|pattern| crate::glob::expand_braces(pattern).unwrap_or_default());
        let filter = |pattern: String| {
            let pattern = pattern.trim_start_matches("**/").trim_start_matches("./");
            let pattern = pattern.trim_end_matches("/**").trim_end_matches("/*").trim_matches('/');
            if pattern.contains('/') { Self::Path(format!("*{pattern}")) } else { Self::Name(pattern.to_owned()) }
        };
        Self::Any(spellings.take(Selection::MAX_TESTS).map(filter).collect())
    }

    /// Whether the test can come out as `wanted`.
    fn can_be(&self, wanted: bool, entry: &Entry) -> bool {
        let name = paths::file_name(&entry.path);
        let holds = match self {
            Self::Maybe => return true,
            Self::Not(filter) => return filter.can_be(!wanted, entry),
            Self::All(filters) | Self::Any(filters) => {
                let mut each = filters.iter().map(|filter| filter.can_be(wanted, entry));
                let needs_all = matches!(self, Self::All(_)) == wanted;
                return if needs_all { each.all(|can| can) } else { each.any(|can| can) };
            }
            Self::Always => true,
            Self::Name(pattern) => wildcard_matches(pattern, name),
            Self::LowerName(pattern) => wildcard_matches(pattern, &name.to_lowercase()),
            Self::Path(pattern) => wildcard_matches(pattern, &entry.spelling),
            Self::Hidden => entry.depth > 0 && name.starts_with('.'),
            Self::Folder => entry.is_folder,
            Self::Empty if entry.is_folder => std::fs::read_dir(&entry.path).is_ok_and(|mut all| all.next().is_none()),
            Self::Empty => std::fs::symlink_metadata(&entry.path).is_ok_and(|file| file.len() == 0),
        };
        holds == wanted
    }

    fn size(&self) -> usize {
        match self {
            Self::Not(filter) => 1 + filter.size(),
            Self::All(filters) | Self::Any(filters) => 1 + filters.iter().map(Self::size).sum::<usize>(),
            Self::Name(pattern) | Self::LowerName(pattern) | Self::Path(pattern) => 1 + pattern.len() / 64,
            _ => 1,
        }
    }
}

impl Selection {
    pub(super) const MAX_TESTS: usize = 256;

    /// A folder with all that is in it.
    pub fn everything() -> Self {
        let (needles, spelling) = (Vec::new(), ".".to_owned());
        Self {
            picks: Filter::Always,
            skips: Filter::NEVER,
            depths: 0..=usize::MAX,
            needles,
            spelling,
            is_tidying: false,
        }
    }

    /// What a search for the regular expression `pattern` shows something of, among the files that match `glob`.
    pub fn searched(pattern: &str, glob: Option<&str>) -> Self {
        match glob {
            Some(glob) => match glob.strip_prefix('!') {
                Some(excluded) => Self::searched(pattern, None).without(Filter::any_glob([excluded].into_iter())),
                None => Self { picks: Filter::any_glob([glob].into_iter()), ..Self::everything() },
            },
            None => Self { needles: needles(&[pattern], false), ..Self::everything() },
        }
    }

    /// Leaves out the files that `excluded` matches, and the folders with all that is in them.
    pub(super) fn without(self, excluded: Filter) -> Self {
        let picks = Filter::All(vec![self.picks, excluded.clone().negated()]);
        Self { picks, skips: Filter::Any(vec![self.skips, excluded]), ..self }
    }

    pub(super) fn size(&self) -> usize {
        self.picks.size() + self.skips.size() + self.needles.len()
    }

    fn takes(&self, entry: &Entry) -> bool {
        self.depths.contains(&entry.depth) && self.picks.can_be(true, entry)
    }

    fn finds_needle(&self, entry: &Entry, search: &mut Search) -> Result<bool, SearchTooLarge> {
        const LARGEST: u64 = 1 << 20;
        if self.needles.is_empty() || entry.is_folder {
            return Ok(self.needles.is_empty());
        }
        // Opening a pipe or a device could wait for ever.
        if !std::fs::metadata(&entry.path).is_ok_and(|metadata| metadata.is_file() && metadata.len() < LARGEST) {
            return Ok(true);
        }
        let mut bytes = Vec::new();
        let read = std::fs::File::open(&entry.path).and_then(|file| file.take(LARGEST).read_to_end(&mut bytes));
        search.spend(10 + bytes.len() * self.needles.len() / 4096)?;
        bytes.make_ascii_lowercase();
        Ok(read.is_err() || self.needles.iter().any(|needle| memchr::memmem::find(&bytes, needle.as_bytes()).is_some()))
    }
}

/// Texts of which a line must hold one to match any of `patterns`. Empty if that cannot be told.
pub(super) fn needles(patterns: &[&str], are_plain: bool) -> Vec<String> {
    let longest_run = |alternative: &str| {
        if are_plain {
            return alternative.to_owned();
        }
        let mut runs = vec![String::new()];
        let mut characters = alternative.chars().peekable();
        while let Some(character) = characters.next() {
            let is_escape = character == '\\' && characters.next().is_some();
            let is_optional = matches!(characters.peek(), Some('*' | '?' | '\\'));
            match runs.last_mut() {
                Some(run) if !is_escape && !is_optional && !".*+?^$".contains(character) => run.push(character),
                _ => runs.push(String::new()),
            }
        }
        runs.into_iter().max_by_key(String::len).unwrap_or_default()
    };
    // A group, class or count can make any of its text optional; an escaped one does so in basic syntax.
    let is_simple = |pattern: &str| are_plain || !pattern.contains(['[', '{', ')']);
    let is_known = |pattern: &str| pattern.is_ascii() && pattern.len() < 1024 && !pattern.contains("\\x");
    let alternatives =
        patterns.iter().flat_map(|pattern| pattern.split(if are_plain { &['\n'][..] } else { &['\n', '|'] }));
    let needles: Vec<_> =
        alternatives.map(|text| longest_run(text.trim_end_matches('\\')).to_ascii_lowercase()).collect();
    let is_sound = patterns.iter().all(|pattern| is_simple(pattern) && is_known(pattern));
    if is_sound && !needles.iter().any(String::is_empty) { needles } else { Vec::new() }
}

/// A folder holds too much to be searched in the time that a hook has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("it reaches too many files to check")]
pub struct SearchTooLarge;

/// Looks on disk for the protected paths that recursive commands reach. One budget covers all its searches.
#[derive(Debug)]
pub struct Search {
    entries_left: usize,
}

impl Default for Search {
    fn default() -> Self {
        Self { entries_left: 2_000_000 }
    }
}

impl Search {
    /// The first path that `access` reaches below `root`, its resolved path, and that `relation` calls covered.
    pub fn first_covered(
        &mut self,
        access: &Access,
        root: &str,
        relation: &dyn Fn(&str) -> Relation,
    ) -> Result<Option<String>, SearchTooLarge> {
        self.below(root, &access.steps, relation)
    }

    fn spend(&mut self, entries: usize) -> Result<(), SearchTooLarge> {
        self.entries_left = self.entries_left.checked_sub(entries).ok_or(SearchTooLarge)?;
        Ok(())
    }

    fn below(
        &mut self,
        root: &str,
        steps: &[Selection],
        relation: &dyn Fn(&str) -> Relation,
    ) -> Result<Option<String>, SearchTooLarge> {
        let Some((step, later)) = steps.split_first() else { return Ok(None) };
        let cost = 1 + step.size() / 16;
        // Breadth first, because what people protect is seldom deep.
        let mut folders = VecDeque::from([Entry {
            path: root.to_owned(),
            spelling: step.spelling.clone(),
            is_folder: true,
            depth: 0,
        }]);
        if step.takes(&folders[0])
            && let Some(found) = self.below(root, later, relation)?
        {
            return Ok(Some(found));
        }
        while let Some(folder) = folders.pop_front() {
            self.spend(4)?;
            for child in std::fs::read_dir(&folder.path).into_iter().flatten().flatten() {
                self.spend(cost)?;
                let name = child.file_name().to_string_lossy().into_owned();
                let join = |parent: &str| format!("{}/{name}", parent.trim_end_matches('/'));
                let path = join(&folder.path);
                let standing = relation(&path);
                if standing == Relation::Unrelated {
                    continue;
                }
                let is_folder = child.file_type().is_ok_and(|kind| kind.is_dir());
                let entry = Entry { path, spelling: join(&folder.spelling), is_folder, depth: folder.depth + 1 };
                if standing == Relation::Covered && step.takes(&entry) && step.finds_needle(&entry, self)? {
                    return Ok(Some(entry.path));
                }
                if !is_folder || (standing == Relation::Above && is_bulk(&name, &entry.path, relation)) {
                    continue;
                }
                if step.takes(&entry)
                    && let Some(found) = self.below(&entry.path, later, relation)?
                {
                    return Ok(Some(found));
                }
                if entry.depth < *step.depths.end() && step.skips.can_be(false, &entry) {
                    folders.push_back(entry);
                }
            }
        }
        Ok(None)
    }
}

/// Whether a folder is one of the huge, generated ones, and only a pattern that matches at any depth leads into it.
fn is_bulk(name: &str, path: &str, relation: &dyn Fn(&str) -> Relation) -> bool {
    let sibling = || relation(&format!("{path}{}", super::UNKNOWN));
    matches!(name, ".git" | "node_modules" | "target" | ".venv" | "__pycache__") && sibling() != Relation::Unrelated
}
