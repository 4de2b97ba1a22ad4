//! What a hook's command does, found by reading it and never by running it.
//!
//! [`Analyzer::command`] follows a handler's command into the scripts that it runs, and returns [`Facts`] that name no
//! language. Each fact has a [`Span`] in the command or in a file, so that a fix is an edit at that span.

mod facts;
mod front;
mod interpreters;
mod ir;
mod library;
mod machine;
mod source;

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub use facts::*;
pub use library::{is_familiar, is_reporter, is_talkative};
pub use source::{Language, Place, Source, Span};

/// A handler's command.
#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    /// A line for `/bin/sh`.
    Shell(&'a str),
    /// A program and its arguments, in which only `${NAME}` of a known variable is replaced.
    Exec(&'a str, &'a [String]),
}

/// What is known about a run before it starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// The directory in which the hook starts.
    pub directory: PathBuf,
    /// The variables whose values are known, such as `CLAUDE_PROJECT_DIR` and `HOME`. Any other may hold anything.
    pub variables: BTreeMap<String, String>,
    /// The payload's `hook_event_name`, so that a script that serves several events is read for this one.
    pub event: Option<String>,
    /// Programs to treat as not installed, to learn what happens without them.
    pub missing: Vec<String>,
    /// Folders that stand for others, as a dotfiles repository stands for the home folder: a file that is not found
    /// under the first of a pair is sought under the second.
    pub stand_ins: Vec<(PathBuf, PathBuf)>,
}

/// A larger script is not read.
pub const MAX_SCRIPT_BYTES: u64 = 2 << 20;

/// Reads commands and scripts. It parses each file once, so make a new one when files have changed.
#[derive(Debug, Default)]
pub struct Analyzer {
    drafts: BTreeMap<PathBuf, Vec<u8>>,
    sources: Mutex<HashMap<PathBuf, Result<Arc<Source>, GapKind>>>,
    modules: Mutex<HashMap<(Place, Language), Arc<ir::Module>>>,
}

impl Analyzer {
    /// One that reads these bytes in place of the files whose canonical paths they are given under.
    pub fn with_drafts(drafts: BTreeMap<PathBuf, Vec<u8>>) -> Self {
        Self { drafts, ..Self::default() }
    }

    /// What a handler's command does.
    pub fn command(&self, command: Command<'_>, context: &Context) -> Facts {
        machine::Machine::run(self, context, command)
    }

    /// What a script would do as a hook, started by the interpreter that its first line or its extension names.
    pub fn script(&self, path: &Path, context: &Context) -> Facts {
        self.command(Command::Exec(&context.directory.join(path).to_string_lossy(), &[]), context)
    }

    fn source(&self, path: &Path) -> Result<Arc<Source>, GapKind> {
        cached(&self.sources, path.to_owned(), || {
            let draft = (!self.drafts.is_empty()).then(|| self.drafts.get(&path.canonicalize().ok()?)).flatten();
            Ok(decode(path, &draft.cloned().map_or_else(|| read(path), Ok)?))
        })
    }

    fn module(&self, source: &Arc<Source>, language: Language) -> Arc<ir::Module> {
        let lower = || Arc::new(front::lower(language, &front::Code::of(&Span::whole(source))));
        cached(&self.modules, (source.place.clone(), language), lower)
    }
}

/// The lock is not held while the value is made, so threads never wait for one another's parsing.
fn cached<K: std::hash::Hash + Eq, V: Clone>(cache: &Mutex<HashMap<K, V>>, key: K, make: impl FnOnce() -> V) -> V {
    let lock = || cache.lock().unwrap_or_else(PoisonError::into_inner);
    let known = lock().get(&key).cloned();
    known.unwrap_or_else(|| {
        let made = make();
        lock().entry(key).or_insert(made).clone()
    })
}

fn read(path: &Path) -> Result<Vec<u8>, GapKind> {
    /// A binary shows itself by a zero byte this early.
    const HEAD: u64 = 512;
    let unreadable = |_| GapKind::Unreadable(path.to_owned());
    // Opening a named pipe would wait for ever.
    let metadata =
        path.metadata().ok().filter(std::fs::Metadata::is_file).ok_or_else(|| GapKind::Unreadable(path.to_owned()))?;
    let mut bytes = Vec::with_capacity(metadata.len().min(MAX_SCRIPT_BYTES) as usize + 1);
    let is_too_large = metadata.len() > MAX_SCRIPT_BYTES;
    let file = std::fs::File::open(path).map_err(unreadable)?;
    file.take(if is_too_large { HEAD } else { MAX_SCRIPT_BYTES }).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.iter().take(HEAD as usize).any(|byte| *byte == 0) {
        return Err(GapKind::Foreign(path.file_name().unwrap_or_default().to_string_lossy().into_owned()));
    }
    if is_too_large { Err(GapKind::Limit) } else { Ok(bytes) }
}

fn decode(path: &Path, bytes: &[u8]) -> Arc<Source> {
    let text = bytes
        .utf8_chunks()
        .flat_map(|chunk| std::iter::once(chunk.valid()).chain(chunk.invalid().iter().map(|_| "?")))
        .collect();
    Arc::new(Source { place: Place::File(path.to_owned()), text })
}
