//! The record of what `gate` and `wrap` saw and decided: one JSON object a line.
//!
//! An entry is one `write` to a file opened for appending, so writers need no lock and never wait for each other.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use hookproof_engine::Environment;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::store::{open_private, state_dir};

/// A user's journal.
#[derive(Debug, Clone)]
pub struct Journal {
    current: PathBuf,
    previous: PathBuf,
}

/// One run of a hook, or one change of a switch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// The version of the format. Later versions only add fields and values.
    pub version: u32,
    /// When the run began.
    pub time: Timestamp,
    /// What wrote it.
    pub by: Writer,
    /// The wrapped hook, the rule that decided, or what was switched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What came of it.
    pub decision: Decided,
    /// Why, where that is not just the hook's own answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<Note>,
    /// The event's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// The tool's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The project's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The payload's `session_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The payload's `tool_use_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<String>,
    /// The wrapped hook's own exit status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<i32>,
    /// How long the run took.
    pub duration_ms: u64,
    /// The start of the command, path or prompt. Only with `--journal-text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// What wrote an entry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Writer {
    /// `hookproof gate`
    Gate,
    /// `hookproof wrap`
    Wrap,
    /// `hookproof disable`
    Disable,
    /// `hookproof enable`
    Enable,
    /// Something in a later release.
    #[default]
    #[serde(other)]
    Other,
}

/// What Claude Code was told.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Decided {
    /// The event's action is held back.
    Block,
    /// The call is put off.
    Defer,
    /// A person is asked.
    Ask,
    /// The wrapped hook approved the call.
    Allow,
    /// No objection.
    #[default]
    None,
    /// Something in a later release.
    #[serde(other)]
    Other,
}

/// Why a run came out as it did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Note {
    /// A bypass token lifted the rule or hook.
    Bypassed,
    /// The rule or hook is switched off.
    SwitchedOff,
    /// The hook, a `when` command or hookproof itself broke.
    Failed,
    /// The hook ran out of time.
    TimedOut,
    /// The hook exited 0 after a program that it needs was not found.
    MissingProgram,
    /// The hook's JSON was dug out of other output.
    AnswerRecovered,
    /// The hook's reason was on the wrong stream.
    ReasonRecovered,
    /// A Stop hook had blocked too many times in a row.
    LoopBounded,
    /// The command could not be followed.
    NotUnderstood,
    /// The call would have changed rules, switches or settings.
    TouchesGate,
    /// Something in a later release.
    #[serde(other)]
    Other,
}

/// All that a journal holds.
#[derive(Debug, Default)]
pub struct Contents {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Lines that are not entries, as when a writer was killed part-way.
    pub damaged_lines: usize,
}

impl Entry {
    /// The format that this release writes.
    pub const VERSION: u32 = 1;
    /// The most bytes kept of any one field.
    const LONGEST_FIELD: usize = 1024;

    /// An entry for the present moment.
    pub fn new(by: Writer, environment: &Environment) -> Self {
        let time = Timestamp::try_from(environment.now).unwrap_or_default();
        Self { version: Self::VERSION, time, by, ..Self::default() }
    }

    fn line(mut self) -> serde_json::Result<Vec<u8>> {
        let Self { name, event, tool, project, session, tool_use_id, text, .. } = &mut self;
        for field in [name, event, tool, project, session, tool_use_id, text].into_iter().flatten() {
            field.truncate(field.floor_char_boundary(Self::LONGEST_FIELD));
        }
        let mut line = serde_json::to_vec(&self)?;
        line.push(b'\n');
        Ok(line)
    }
}

impl Journal {
    /// Past this size the file takes the place of the one before it, so a journal holds between one and two of these.
    pub const FILE_LIMIT: u64 = 8 << 20;

    /// The user's journal, or `None` for a user without a home.
    pub fn of(environment: &Environment) -> Option<Self> {
        let folder = state_dir(environment)?;
        Some(Self { current: folder.join("journal.jsonl"), previous: folder.join("journal.1.jsonl") })
    }

    /// The file that is being written.
    pub fn path(&self) -> &Path {
        &self.current
    }

    /// Whether older entries may have been dropped to keep its size down.
    pub fn has_rotated(&self) -> bool {
        self.previous.exists()
    }

    /// Adds an entry.
    pub fn append(&self, entry: Entry) -> io::Result<()> {
        let mut file = open_private(&self.current)?;
        let mut line = entry.line()?;
        let last = file.seek(SeekFrom::End(-1)).ok();
        let mut byte = [b'\n'];
        if last.is_some() {
            file.read_exact(&mut byte)?;
        }
        // A writer that was killed may have left half a line, which must not swallow this one.
        if byte != [b'\n'] {
            line.insert(0, b'\n');
        }
        file.write_all(&line)?;
        if last.is_some_and(|length| length >= Self::FILE_LIMIT) { self.rotate(&file) } else { Ok(()) }
    }

    fn rotate(&self, full: &File) -> io::Result<()> {
        // Whoever gets the lock second finds a new, small file at the path, and leaves it.
        if full.try_lock().is_ok() && fs::metadata(&self.current).is_ok_and(|file| file.len() > Self::FILE_LIMIT) {
            fs::rename(&self.current, &self.previous)?;
        }
        Ok(())
    }

    /// Reads every entry. A journal that was never written is empty.
    pub fn read(&self) -> io::Result<Contents> {
        let mut contents = Contents::default();
        for path in [&self.previous, &self.current].into_iter().filter(|path| path.is_file()) {
            for line in fs::read(path)?.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
                match serde_json::from_slice::<Entry>(line) {
                    Ok(entry) if entry.version > 0 => contents.entries.push(entry),
                    _ => contents.damaged_lines += 1,
                }
            }
        }
        Ok(contents)
    }
}

/// Journals a hook's run. A journal that cannot be written must not change the decision, so a failure is dropped.
pub(crate) fn record(environment: &Environment, mut entry: Entry) {
    let elapsed = environment.now.elapsed().unwrap_or_default();
    entry.duration_ms = elapsed.as_millis().try_into().unwrap_or(u64::MAX);
    if let Some(journal) = Journal::of(environment) {
        let _ = journal.append(entry);
    }
}
