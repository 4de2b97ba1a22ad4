//! A group's `matcher`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use regress::Regex;

use crate::changes::{HYPHEN_IS_EXACT, LIST_MATCHERS};
use crate::{Event, Release, Tool};

/// A matcher, sorted into the way in which Claude Code reads it.
#[derive(Debug)]
pub struct Matcher {
    text: Option<String>,
    kind: MatcherKind,
    regex: OnceLock<Result<Arc<Regex>, String>>,
    gave_up: OnceLock<()>,
}

/// How Claude Code reads a matcher.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MatcherKind {
    /// Absent, empty or `*`.
    Everything,
    /// Only name characters and separators: each name is compared whole, and by case.
    Names(Vec<String>),
    /// Anything else: a JavaScript regular expression, not anchored.
    Regex,
}

/// Why a matcher matches nothing.
#[derive(Debug, Clone, thiserror::Error)]
pub enum MatcherError {
    /// JavaScript rejects it.
    #[error("it is not a valid regular expression: {0}")]
    Invalid(String),
    /// It backtracks without end.
    #[error("it backtracks so much that matching was given up")]
    TooSlow,
}

impl Matcher {
    /// Reads a matcher of `event`.
    pub fn new(text: Option<&str>, event: Event, release: &Release) -> Self {
        let takes_lists = !matches!(event, Event::FileChanged | Event::StopFailure);
        let is_plain = |character: char| match character {
            '-' => takes_lists && release.has(HYPHEN_IS_EXACT),
            ',' | ' ' => takes_lists && release.has(LIST_MATCHERS),
            _ => character.is_ascii_alphanumeric() || matches!(character, '_' | '|'),
        };
        let kind = match text {
            None | Some("" | "*") => MatcherKind::Everything,
            Some(text) if text.chars().all(is_plain) => MatcherKind::Names(
                text.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect(),
            ),
            Some(_) => MatcherKind::Regex,
        };
        Self { text: text.map(str::to_owned), kind, regex: OnceLock::new(), gave_up: OnceLock::new() }
    }

    /// The matcher as written.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// How it is read.
    pub fn kind(&self) -> &MatcherKind {
        &self.kind
    }

    /// Whether it matches a tool name or another subject. A tool also matches under its aliases.
    pub fn matches(&self, subject: &str) -> bool {
        self.try_match(subject).unwrap_or(false)
    }

    /// Like [`Matcher::matches`], but says when the matcher itself is at fault.
    pub fn try_match(&self, subject: &str) -> Result<bool, MatcherError> {
        match &self.kind {
            MatcherKind::Everything => Ok(true),
            MatcherKind::Names(names) => {
                Ok(names.iter().any(|name| name == subject || Tool::canonical(name) == subject))
            }
            MatcherKind::Regex => {
                let aliases = Tool::named(subject).map_or(&[][..], |tool| tool.aliases);
                aliases.iter().try_fold(self.search(subject)?, |found, alias| Ok(found || self.search(alias)?))
            }
        }
    }

    fn search(&self, subject: &str) -> Result<bool, MatcherError> {
        /// Longer patterns can overflow the stack of the compiler, and no list of tools needs more.
        const LONGEST: usize = 16 * 1024;
        let pattern = self.text().unwrap_or_default();
        if self.gave_up.get().is_some() || pattern.len() > LONGEST {
            return Err(MatcherError::TooSlow);
        }
        if let Some(found) = search_without_compiling(pattern, subject) {
            return Ok(found);
        }
        let compile = || Regex::new(pattern).map(Arc::new).map_err(|error| error.to_string());
        let regex = self.regex.get_or_init(compile).clone().map_err(MatcherError::Invalid)?;
        if !may_blow_up(pattern) {
            return Ok(regex.find(subject).is_some());
        }
        search_with_deadline(regex, subject.to_owned()).ok_or_else(|| {
            self.gave_up.get_or_init(|| ());
            MatcherError::TooSlow
        })
    }
}

/// Most patterns are names with `.*` in them, such as `mcp__github__.*`, and compiling each would take longer than a
/// quick hook runs. `None` for any other.
fn search_without_compiling(pattern: &str, subject: &str) -> Option<bool> {
    let is_name = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-|".contains(&byte));
    let holds = |alternative: &str| {
        alternative.split(".*").try_fold(subject, |rest, name| Some(rest.split_once(name)?.1)).is_some()
    };
    (is_name(subject) && pattern.split(".*").all(is_name)).then(|| pattern.split('|').any(holds))
}

/// Whether some alternative of the pattern has enough choice points to take long on a subject as short as a name.
fn may_blow_up(pattern: &str) -> bool {
    let choices = |text: &str| text.matches(['*', '+', '?', '{', '(']).count();
    let repeats_a_group = [")*", ")+", "){"].iter().any(|repeat| pattern.contains(repeat));
    let most = if pattern.contains('(') { Some(choices(pattern)) } else { pattern.split('|').map(choices).max() };
    repeats_a_group || most > Some(4)
}

/// The regex engine cannot be interrupted, so a search that overruns is left to its thread. Only a few may be left at
/// once; past that, risky patterns are given up untried.
fn search_with_deadline(regex: Arc<Regex>, subject: String) -> Option<bool> {
    const DEADLINE: Duration = Duration::from_millis(500);
    const MOST_ABANDONED: usize = 3;
    static ABANDONED: AtomicUsize = AtomicUsize::new(0);
    if ABANDONED.load(Ordering::Relaxed) >= MOST_ABANDONED {
        return None;
    }
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(regex.find(&subject).is_some())).ok()?;
    let found = receiver.recv_timeout(DEADLINE).ok();
    ABANDONED.fetch_add(usize::from(found.is_none()), Ordering::Relaxed);
    found
}
