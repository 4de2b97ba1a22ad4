//! The events, and the vocabulary in which their table is written.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::shape::Field;
use super::version::{Change, Release};

/// A point in Claude Code's work at which hooks run.
#[allow(missing_docs, reason = "each is described by `Event::spec`")]
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    Serialize,
    Deserialize,
)]
pub enum Event {
    Setup,
    SessionStart,
    InstructionsLoaded,
    UserPromptSubmit,
    UserPromptExpansion,
    PreSkillShellCommand,
    PreToolUse,
    PermissionRequest,
    PermissionDenied,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    MessageDisplay,
    Notification,
    SubagentStart,
    SubagentStop,
    TaskCreated,
    TaskCompleted,
    Stop,
    StopFailure,
    Interrupt,
    TeammateIdle,
    ConfigChange,
    CwdChanged,
    DirectoryAdded,
    FileChanged,
    WorktreeCreate,
    WorktreeRemove,
    PreCompact,
    PostCompact,
    PreModelSwitch,
    PostModelSwitch,
    Elicitation,
    ElicitationResult,
    SessionEnd,
}

impl Event {
    /// Every event, in the order of a session's life.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// Its name in settings and payloads.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The event that `name` plainly means, whatever its case and separators: `pre_tool_use`, say.
    pub fn meant_by(name: &str) -> Option<Self> {
        let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
        Self::ALL.iter().copied().find(|event| event.name().eq_ignore_ascii_case(&letters))
    }

    /// Whether the release has this event.
    pub fn exists_in(self, release: &Release) -> bool {
        self.spec().since.is_none_or(|change| release.has(change))
    }

    /// Whether it is about one tool call, so that matchers name tools and `if` works.
    pub fn is_tool_event(self) -> bool {
        self.spec().subject.is_some_and(|subject| subject.field == "tool_name")
    }

    /// Whether a hook can hold the event's action back.
    pub fn has_veto(self) -> bool {
        self.spec().veto.is_some()
    }

    /// Whether a block keeps Claude working, so that a hook can loop.
    pub fn is_stop(self) -> bool {
        matches!(self, Self::Stop | Self::SubagentStop)
    }
}

/// Everything that is particular to one event.
#[derive(Debug, Clone, Copy)]
pub struct EventSpec {
    /// When it fires, as a clause.
    pub when: &'static str,
    /// The release that brought it, if that is known.
    pub since: Option<Change>,
    /// What a matcher is compared with. With `None`, matchers are ignored.
    pub subject: Option<Subject>,
    /// How many of the common fields its payload has.
    pub moment: Moment,
    /// The payload's own fields.
    pub payload: &'static [PayloadField],
    /// The fields of its `hookSpecificOutput`. With `None`, that object is invalid for this event.
    pub output: Option<&'static [Field]>,
    /// What a block does, as a clause. With `None`, the event cannot be blocked.
    pub veto: Option<&'static str>,
    /// What happens when no hook blocks, as a clause.
    pub otherwise: &'static str,
    /// Who is given stderr on exit 2.
    pub objection_to: Audience,
    /// Whether exit 2 counts as an objection.
    pub heeds_exit_2: bool,
    /// Whether a top-level `"decision": "block"` counts as an objection.
    pub heeds_decision: bool,
    /// Whether `"continue": false` stops Claude.
    pub heeds_continue: bool,
    /// Whether `"onFailure": "block"` turns a failure into an objection.
    pub heeds_on_failure: bool,
    /// Who is given plain stdout on exit 0.
    pub stdout_to: Audience,
    /// Who is given `systemMessage` and the notice of a failed hook.
    pub notices_to: Audience,
    /// Which types of handler it runs.
    pub handlers: HandlerTypes,
    /// The timeout of a command, HTTP or MCP handler that sets none.
    pub timeout: Duration,
    /// Whether hooks are given `CLAUDE_ENV_FILE`.
    pub has_env_file: bool,
}

/// The payload field that an event's matchers are compared with.
#[derive(Debug, Clone, Copy)]
pub struct Subject {
    /// The field's name.
    pub field: &'static str,
    /// Every value that it takes; empty when they cannot be listed.
    pub values: &'static [&'static str],
}

/// How far into a session an event falls, which decides the common fields of its payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    /// `session_id`, `transcript_path`, `cwd` and `hook_event_name`.
    Start,
    /// `prompt_id` too.
    Session,
    /// `permission_mode` too.
    Prompt,
    /// `effort` too, and the model in releases that name it.
    Turn,
    /// As in a turn, but for `permission_mode`.
    FailedTurn,
}

/// One field of a payload.
#[derive(Debug, Clone, Copy)]
pub struct PayloadField {
    /// Its name.
    pub name: &'static str,
    /// A typical value as JSON, or `None` when the field is only sometimes sent.
    pub sample: Option<&'static str>,
}

/// Who reads a piece of text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Audience {
    /// The model.
    Claude,
    /// The person at the terminal.
    User,
    /// At most the debug log.
    Nobody,
}

/// Which types of handler an event runs. Each level includes the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HandlerTypes {
    /// `command` and `mcp_tool`.
    Local,
    /// `http` too.
    Http,
    /// `prompt` and `agent` too.
    Model,
}
