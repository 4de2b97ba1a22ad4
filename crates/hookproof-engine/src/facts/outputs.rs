//! The JSON that a hook may answer with.

use super::shape::Shape::{Any, Boolean, List, OneOf, Tagged, Text};
use super::shape::{Field, RECORD, TEXTS, optional, required};

/// The top-level fields of an answer, on every event. Each event's own are in [`crate::EventSpec::output`].
pub const ANSWER_FIELDS: &[Field] = &[
    optional("continue", Boolean),
    optional("stopReason", Text),
    optional("suppressOutput", Boolean),
    optional("systemMessage", Text),
    optional("terminalSequence", Text),
    optional("decision", OneOf(&["approve", "block"])),
    optional("reason", Text),
    optional("hookSpecificOutput", RECORD),
];

const ADDITIONAL_CONTEXT: Field = optional("additionalContext", Text);
const PERMISSION: Field = optional("permissionDecision", OneOf(&["allow", "deny", "ask", "defer"]));
const PERMISSION_REASON: Field = optional("permissionDecisionReason", Text);
const UPDATED_INPUT: Field = optional("updatedInput", RECORD);
const WATCH_PATHS: Field = optional("watchPaths", TEXTS);
const SESSION_TITLE: Field = optional("sessionTitle", Text);
const HIDE_PROMPT: Field = optional("suppressOriginalPrompt", Boolean);

pub(super) const CONTEXT: &[Field] = &[ADDITIONAL_CONTEXT];
pub(super) const WATCH: &[Field] = &[WATCH_PATHS];
pub(super) const SESSION_START: &[Field] = &[
    ADDITIONAL_CONTEXT,
    optional("initialUserMessage", Text),
    SESSION_TITLE,
    WATCH_PATHS,
    optional("reloadSkills", Boolean),
];
pub(super) const USER_PROMPT_SUBMIT: &[Field] = &[ADDITIONAL_CONTEXT, SESSION_TITLE, HIDE_PROMPT];
pub(super) const USER_PROMPT_EXPANSION: &[Field] = &[ADDITIONAL_CONTEXT, HIDE_PROMPT];
pub(super) const PRE_SKILL_SHELL_COMMAND: &[Field] = &[PERMISSION, PERMISSION_REASON, UPDATED_INPUT];
pub(super) const PRE_TOOL_USE: &[Field] = &[PERMISSION, PERMISSION_REASON, UPDATED_INPUT, ADDITIONAL_CONTEXT];
pub(super) const PERMISSION_REQUEST: &[Field] = &[required(
    "decision",
    Tagged(
        "behavior",
        &[
            ("allow", &[UPDATED_INPUT, optional("updatedPermissions", List(&RECORD))]),
            ("deny", &[optional("message", Text), optional("interrupt", Boolean)]),
        ],
    ),
)];
pub(super) const PERMISSION_DENIED: &[Field] = &[optional("retry", Boolean)];
pub(super) const POST_TOOL_USE: &[Field] = &[
    ADDITIONAL_CONTEXT,
    optional("classifierContext", Text),
    optional("updatedToolOutput", Any),
    optional("updatedMCPToolOutput", Any),
];
pub(super) const MESSAGE_DISPLAY: &[Field] = &[optional("displayContent", Text)];
pub(super) const WORKTREE_CREATE: &[Field] = &[required("worktreePath", Text)];
pub(super) const PRE_MODEL_SWITCH: &[Field] =
    &[optional("permissionDecision", OneOf(&["allow", "deny", "ask"])), PERMISSION_REASON];
pub(super) const ELICITATION: &[Field] =
    &[optional("action", OneOf(&["accept", "decline", "cancel"])), optional("content", RECORD)];
