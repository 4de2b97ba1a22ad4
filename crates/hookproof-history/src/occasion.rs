//! What the sources tell of, before it is joined with today's hooks.

use std::path::PathBuf;
use std::sync::Arc;

use hookproof_engine::{Completion, Event, Payload, PermissionMode, Registry, Tool, Version};
use hookproof_runtime::journal::{Decided, Note};
use serde::Serialize;
use serde_json::Value;

use crate::Time;

/// Something that hooks may run for: a tool call, a prompt, the end of a turn.
#[derive(Debug, Clone)]
pub struct Occasion {
    /// Its event. A call is a [`Event::PreToolUse`], and holds the evidence of its later events too.
    pub event: Event,
    /// What matchers are compared with, where that is known: for a call, the tool.
    pub subject: Option<String>,
    /// When it began.
    pub time: Time,
    /// The time of its last record.
    pub end: Time,
    /// How things stood.
    pub context: Arc<Context>,
    /// The call, if it is one.
    pub call: Option<ToolCall>,
    /// For a Stop: how many Stops in a row before it were blocked.
    pub(crate) blocked_before: u32,
    /// Whether the transcript lists every hook that ran, the silent ones too.
    pub(crate) lists_every_run: bool,
    /// The same in every copy, for a session that is forked takes its past along.
    pub(crate) identity: u64,
    pub(crate) sightings: Vec<Sighting>,
}

/// How things stood in a session.
#[derive(Debug, Clone, Default)]
pub struct Context {
    /// The session's id.
    pub session: Arc<str>,
    /// One id for the session and all its forks. They share a past, which the logs have under only one of their ids.
    pub(crate) family: Arc<str>,
    /// The file that tells of it.
    pub transcript: PathBuf,
    /// When the session began.
    pub began: Time,
    /// The directory that Claude was in.
    pub cwd: PathBuf,
    /// The release of Claude Code.
    pub version: Option<Version>,
    /// The permission mode at the last prompt.
    pub permission_mode: Option<PermissionMode>,
    /// Whether this is a subagent's transcript.
    pub is_subagent: bool,
    /// The type of subagent at work.
    pub agent: Option<String>,
}

/// A tool call.
#[derive(Debug, Clone)]
pub struct ToolCall {
    /// Its `tool_use_id`.
    pub id: String,
    /// Its input as JSON text, which is parsed only when needed.
    pub input: Vec<u8>,
    /// What became of it.
    pub fate: Fate,
    /// What Claude was told, if it was refused.
    pub refusal: String,
}

/// What became of a tool call. Each displays as a predicate.
#[allow(missing_docs, reason = "each is described by its message")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    #[strum(to_string = "ran")]
    Ran,
    #[strum(to_string = "ran, and reported an error")]
    RanAndFailed,
    #[strum(to_string = "was blocked by a hook")]
    Blocked,
    /// To 2.1.251, a hook's JSON denial looks just like a refusal at the prompt.
    #[strum(to_string = "was refused")]
    Refused,
    #[strum(to_string = "was turned down before any hook ran")]
    Invalid,
    #[strum(to_string = "has no result on record")]
    Unknown,
}

impl Fate {
    /// Whether the tool was started.
    pub fn went_ahead(self) -> bool {
        matches!(self, Self::Ran | Self::RanAndFailed)
    }
}

/// Where evidence comes from.
#[allow(missing_docs, reason = "the names say it")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[strum(to_string = "transcript")]
    Transcript,
    #[strum(to_string = "debug log")]
    DebugLog,
    #[strum(to_string = "journal")]
    Journal,
}

/// One source's word on one run of a hook.
#[derive(Debug, Clone)]
pub(crate) struct Sighting {
    pub source: Source,
    pub event: Event,
    pub time: Time,
    pub label: Label,
    pub seen: Seen,
    pub duration_ms: Option<u32>,
}

/// How a source names a hook.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Label {
    /// By its command, URL, prompt or status message.
    Text(String),
    /// By the name that `hookproof wrap` has for it.
    Wrapped(String),
    /// As `hookproof gate`.
    Gate,
    Nameless,
}

/// What a source says that a hook did.
#[derive(Debug, Clone)]
pub(crate) enum Seen {
    /// It ran, and nothing more is said.
    Ran,
    /// It ended so, and Claude Code waited for that.
    Ended(Completion),
    /// Claude Code reported it as an error that does not block.
    Failed(Completion),
    /// It ended so, in the background.
    Background(Completion),
    /// Claude Code took this objection from it.
    Objected(String),
    Journalled(Decided, Option<Note>),
}

impl Occasion {
    /// The tool, or an empty name for what is no call.
    pub fn tool(&self) -> &str {
        self.subject.as_deref().filter(|_| self.call.is_some()).unwrap_or_default()
    }

    /// The call's input; null for what is no call.
    pub fn input(&self) -> Value {
        self.call.as_ref().map(|call| crate::transcript::parse(&call.input)).unwrap_or_default()
    }

    /// The command, path or URL of a call, else its whole input. Secrets are not masked.
    pub fn summary(&self) -> String {
        summarise(self.tool(), &self.input())
    }

    /// What became of the call, if it is one.
    pub fn fate(&self) -> Option<Fate> {
        self.call.as_ref().map(|call| call.fate)
    }

    /// The payload that one of a call's events has today.
    pub fn payload(&self, event: Event, registry: &Registry) -> Payload {
        let mut payload = Payload::in_dir(event, registry, &self.context.cwd);
        payload.set_call(self.tool(), Some(self.input()), registry);
        payload.set("transcript_path", self.context.transcript.to_string_lossy());
        if let Some(mode) = self.context.permission_mode.filter(|_| registry.launch.permission_mode.is_none()) {
            payload.set("permission_mode", mode.to_string());
        }
        if let Some(agent) = &self.context.agent {
            payload.set("agent_id", "a0000000000000000");
            payload.set("agent_type", agent.as_str());
        }
        payload
    }

    /// Only what matchers and `if` rules look at, which is far quicker to make.
    pub(crate) fn bare_payload(&self, event: Event, registry: &Registry) -> Payload {
        let mut payload = Payload { event, cwd: self.context.cwd.clone(), fields: serde_json::Map::new() };
        payload.set_call(self.tool(), Some(self.input()), registry);
        payload
    }

    /// The events that fired for it, as far as a transcript shows.
    pub(crate) fn events(&self) -> &[Event] {
        match self.fate() {
            // The call that it is about is an occasion of another transcript.
            None if self.event.is_tool_event() => &[],
            None => std::slice::from_ref(&self.event),
            Some(Fate::Invalid) => &[],
            Some(Fate::Ran) => &[Event::PreToolUse, Event::PostToolUse],
            Some(Fate::RanAndFailed) => &[Event::PreToolUse, Event::PostToolUseFailure],
            Some(_) => &[Event::PreToolUse],
        }
    }
}

/// The command, path or URL in a tool's input, else all of the input.
pub fn summarise(tool: &str, input: &Value) -> String {
    let primary = Tool::named(tool).and_then(|tool| input.get(tool.primary?)?.as_str());
    primary.map_or_else(|| input.to_string(), str::to_owned)
}
