//! What a command line would do: the commands that it runs and the paths that they touch.
//!
//! The line is interpreted without running anything. Both sides of every branch are taken, and whatever only a real
//! run could tell stands in the text as [`UNKNOWN`]. The disk is read to expand globs and to tell files from folders.

mod builtins;
mod expand;
mod files;
mod find;
mod flow;
mod inline;
mod output;
mod powershell;
mod run;
mod selection;
mod state;
mod text;
mod unlisted;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use selection::{Search, SearchTooLarge, Selection};

use self::state::State;
use self::text::Text;
use crate::syntax::Command;
use crate::{ParseError, paths};

/// Stands, inside a word or a path, for text that only running the command would give.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// The work allowed for one line. A unit is about a word, a folder's entry or 256 bytes of text.
const MAX_WORK: usize = 1_000_000;

/// Where a command line starts.
pub struct Context<'a> {
    /// The working directory: absolute, parted by `/`.
    pub directory: &'a str,
    /// Looks up a variable that the line itself does not set.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

/// The language of a command line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// bash, and other shells as far as they agree with it.
    Bash,
    /// PowerShell, as far as it consists of commands with arguments.
    PowerShell,
}

/// Everything that a command line might do.
#[derive(Debug, Default)]
pub struct Effects {
    /// Each command, once with its launcher and once without.
    pub invocations: Vec<Invocation>,
    /// What a program that is not known may start, going by its arguments: `git push` for `some-wrapper git push`.
    pub guesses: Vec<Invocation>,
    /// Each path that is read or written.
    pub accesses: Vec<Access>,
    /// Why the lists may be incomplete.
    pub doubt: Option<Doubt>,
}

/// A command that might run.
#[derive(Debug, Clone)]
pub struct Invocation {
    /// The program and its arguments, expanded.
    pub words: Vec<String>,
    /// The variables that the line sets to 1 in its environment.
    pub tokens: Vec<String>,
}

/// A path that might be touched.
#[derive(Debug, Clone)]
pub struct Access {
    /// How it is touched.
    pub mode: Mode,
    /// Absolute and parted by `/`, but not normalized.
    pub path: String,
    /// Empty if only `path` is touched. Otherwise each step picks entries below those that the step before picked.
    pub steps: Vec<Selection>,
    /// The variables that the line sets to 1 in the environment of the command that touches it.
    pub tokens: Vec<String>,
}

/// How a path is touched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Its content is shown, copied or used.
    Read,
    /// It is created, changed, moved or deleted.
    Write,
}

/// Why a command line could not be followed to the end.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    /// The line, or one that it hands to a shell, does not parse.
    #[error("it cannot be parsed: {0}")]
    Unparsed(ParseError),
    /// Its loops, expansions or nesting pass the limits.
    #[error("it expands too far to be followed")]
    TooComplex,
}

/// Works out what `line` would do.
pub fn effects(line: &str, dialect: Dialect, context: &Context) -> Effects {
    let mut walker = Walker {
        context,
        effects: Effects::default(),
        work: 0,
        depth: 0,
        is_elsewhere: false,
        is_guessing: false,
        functions: HashMap::new(),
        called: Vec::new(),
        written: HashMap::new(),
        made_folders: HashSet::new(),
        deferred: Vec::new(),
    };
    let state = State::at(context.directory);
    match dialect {
        Dialect::Bash => walker.line(line, state, &unknown()),
        Dialect::PowerShell => walker.line(&powershell::as_bash(line), state, &unknown()),
    };
    walker.effects
}

fn unknown() -> Text {
    UNKNOWN.to_string().into()
}

/// Text that is costly to work out. A private-use character stands for it until a command needs it.
#[derive(Clone)]
enum Deferred {
    /// The paths that `find` and its kin list below a folder.
    Listing(String, Selection),
    /// The content of a file.
    Content(String),
}

const FIRST_DEFERRED: u32 = 0x10_0000;

/// Whether a character stands for other text.
pub(crate) fn is_placeholder(character: char) -> bool {
    character == UNKNOWN || u32::from(character) >= FIRST_DEFERRED
}

struct Walker<'a> {
    context: &'a Context<'a>,
    effects: Effects,
    work: usize,
    depth: usize,
    /// Set inside `ssh` and containers, where only the end of a path means what it does here.
    is_elsewhere: bool,
    /// Set inside text that may be no command at all.
    is_guessing: bool,
    functions: HashMap<String, Arc<Command>>,
    /// The functions that are running.
    called: Vec<String>,
    /// The files that the line has written so far, with their content.
    written: HashMap<String, Text>,
    made_folders: HashSet<String>,
    deferred: Vec<Deferred>,
}

impl Walker<'_> {
    /// Whether there is still room for this much work.
    fn spend(&mut self, units: usize) -> bool {
        self.work = self.work.saturating_add(units);
        if self.work > MAX_WORK {
            self.effects.doubt.get_or_insert(Doubt::TooComplex);
        }
        self.work <= MAX_WORK
    }

    fn spend_on(&mut self, text: &str) -> bool {
        self.spend(1 + text.len() / 256)
    }

    fn give_up(&mut self) {
        self.spend(usize::MAX);
    }

    /// Every recursion passes through here.
    fn deeper<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == 2 * crate::MAX_DEPTH {
            self.give_up();
        }
        if !self.spend(4) {
            return None;
        }
        self.depth += 1;
        let walked = walk(self);
        self.depth -= 1;
        Some(walked)
    }

    fn defer(&mut self, deferred: Deferred) -> char {
        let code = u32::try_from(self.deferred.len()).ok().and_then(|index| char::from_u32(FIRST_DEFERRED + index));
        self.deferred.push(deferred);
        code.unwrap_or_else(|| {
            self.give_up();
            UNKNOWN
        })
    }

    fn deferred(&self, character: char) -> Option<&Deferred> {
        self.deferred.get(u32::from(character).checked_sub(FIRST_DEFERRED)? as usize)
    }

    /// Records that `path`, or what `within` picks below it, is touched.
    fn touch(&mut self, mode: Mode, path: &str, within: Option<&Selection>, state: &State) {
        const LONGEST_PATH: usize = 32_767;
        if matches!(path, "" | "-") || path.len() > LONGEST_PATH || !self.spend_on(path) {
            return;
        }
        if self.is_elsewhere {
            // Only a pattern that holds at any depth, such as `**/.env`, can match this.
            let path = format!("/{UNKNOWN}{}", paths::normalize(path));
            return self.effects.accesses.push(Access { mode, path, steps: Vec::new(), tokens: state.tokens() });
        }
        let mut steps = Vec::new();
        let mut characters = path.chars();
        let first = characters.next().and_then(|first| self.deferred(first));
        let path = match (first, characters.as_str()) {
            (Some(Deferred::Listing(root, selection)), _) => {
                steps.push(selection.clone());
                root.clone()
            }
            // An unknown folder before a known path is most often the project's own, as in `$ROOT/infra`.
            (_, rest) if path.starts_with(is_placeholder) && rest.len() > 1 && rest.starts_with('/') => {
                state.absolute(&rest[1..])
            }
            _ => state.absolute(path),
        };
        steps.extend(within.cloned());
        self.spend(state.size() + steps.iter().map(Selection::size).sum::<usize>());
        self.effects.accesses.push(Access { mode, path, steps, tokens: state.tokens() });
    }

    /// What reading `path` gives.
    fn content(&mut self, path: &str, state: &State) -> Text {
        let path = paths::normalize(&state.absolute(path));
        match self.written.get(&path) {
            Some(text) => text.clone(),
            None => self.defer(Deferred::Content(path)).to_string().into(),
        }
    }

    fn written(&self, path: &str, state: &State) -> Option<Text> {
        self.written.get(&paths::normalize(&state.absolute(path))).cloned()
    }

    fn is_folder(&mut self, path: &str, state: &State) -> bool {
        let path = state.absolute(path);
        self.spend(10) && (self.made_folders.contains(&paths::normalize(&path)) || std::path::Path::new(&path).is_dir())
    }

    fn exists(&mut self, path: &str, state: &State) -> bool {
        let is_listing = path.starts_with(|first| matches!(self.deferred(first), Some(Deferred::Listing(..))));
        is_listing || (self.spend(10) && std::path::Path::new(&state.absolute(path)).exists())
    }
}
