//! What a hook's command does, found by reading it and never by running it.
//!
//! [`Analyzer::command`] follows a handler's command into the scripts that it runs, and returns [`Facts`] that name no
//! language. Each fact has a [`Span`] in the command or in a file, so that a fix is an edit at that span.

mod facts;
mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use facts::*;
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

/// Reads commands and scripts. It parses each file once, so make a new one when files have changed.
#[derive(Debug, Default)]
pub struct Analyzer {}

impl Analyzer {
    /// What a handler's command does.
    pub fn command(&self, command: Command<'_>, _context: &Context) -> Facts {
        let (Command::Shell(text) | Command::Exec(text, _)) = command;
        let at = Span::whole(&Arc::new(Source { place: Place::Command, text: text.to_owned() }));
        Facts { gaps: vec![Gap { at, kind: GapKind::Unparsed }], ..Facts::default() }
    }

    /// What a script would do as a hook, started by the interpreter that its first line or its extension names.
    pub fn script(&self, path: &Path, context: &Context) -> Facts {
        self.command(Command::Exec(&path.to_string_lossy(), &[]), context)
    }
}
