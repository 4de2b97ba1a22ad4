//! What each event sends, accepts and does.

use std::time::Duration;

use super::changes;
use super::event::Audience::{Claude, Nobody, User};
use super::event::{Event, EventSpec, HandlerTypes, Moment, Subject};
use super::{outputs, payloads};

const fn subject(field: &'static str, values: &'static [&'static str]) -> Option<Subject> {
    Some(Subject { field, values })
}

const TOOL_NAME: Option<Subject> = subject("tool_name", &[]);

/// An event whose hooks run for their side effects alone.
const IGNORES: EventSpec = EventSpec {
    when: "",
    since: None,
    subject: None,
    moment: Moment::Session,
    payload: &[],
    output: None,
    veto: None,
    otherwise: "Claude Code carries on",
    objection_to: Nobody,
    heeds_exit_2: false,
    heeds_decision: false,
    heeds_continue: false,
    heeds_on_failure: true,
    stdout_to: Nobody,
    notices_to: Nobody,
    handlers: HandlerTypes::Http,
    timeout: Duration::from_secs(600),
    has_env_file: false,
};

/// An event that shows the user a hook's stderr on exit 2.
const REPORTS: EventSpec = EventSpec { objection_to: User, heeds_exit_2: true, ..IGNORES };

/// An event at the start of a session or a subagent.
const STARTS: EventSpec = EventSpec { notices_to: User, output: Some(outputs::CONTEXT), ..REPORTS };

/// An event inside a turn, on which every kind of answer counts.
const DECIDES: EventSpec = EventSpec {
    moment: Moment::Turn,
    output: Some(outputs::CONTEXT),
    objection_to: Claude,
    heeds_decision: true,
    heeds_continue: true,
    handlers: HandlerTypes::Model,
    ..STARTS
};

/// An event on which a block means "keep working".
const PERSISTS: EventSpec = EventSpec { heeds_on_failure: false, ..DECIDES };

/// An event that carries what the user typed.
const PROMPTS: EventSpec = EventSpec { moment: Moment::Prompt, objection_to: User, stdout_to: Claude, ..DECIDES };

const WATCHES: EventSpec = EventSpec { output: Some(outputs::WATCH), notices_to: User, has_env_file: true, ..REPORTS };

const ELICITS: EventSpec = EventSpec {
    subject: subject("mcp_server_name", &[]),
    output: Some(outputs::ELICITATION),
    heeds_exit_2: true,
    heeds_decision: true,
    ..IGNORES
};

/// Declares the table: each event as its differences from one of the kinds above.
macro_rules! events {
    ($($event:ident: $kind:ident { $($field:ident: $value:expr,)* })*) => {
        impl Event {
            /// What this event sends, accepts and does.
            pub fn spec(self) -> &'static EventSpec {
                match self {
                    $(Self::$event => &const { EventSpec { $($field: $value,)* ..$kind } },)*
                }
            }
        }
    };
}

events! {
    Setup: STARTS {
        when: "Claude Code is started with --init, --init-only or --maintenance",
        subject: subject("trigger", &["init", "maintenance"]),
        moment: Moment::Start,
        payload: payloads::SETUP,
        handlers: HandlerTypes::Local,
        has_env_file: true,
    }
    SessionStart: STARTS {
        when: "a session begins or resumes",
        subject: subject("source", &["startup", "resume", "clear", "compact", "fork"]),
        moment: Moment::Start,
        payload: payloads::SESSION_START,
        output: Some(outputs::SESSION_START),
        otherwise: "the session starts",
        stdout_to: Claude,
        handlers: HandlerTypes::Local,
        has_env_file: true,
    }
    InstructionsLoaded: IGNORES {
        when: "a CLAUDE.md or a rules file is read",
        subject: subject("load_reason", &["session_start", "nested_traversal", "path_glob_match", "include", "compact"]),
        moment: Moment::Start,
        payload: payloads::INSTRUCTIONS_LOADED,
    }
    UserPromptSubmit: PROMPTS {
        when: "the user sends a prompt",
        payload: payloads::USER_PROMPT_SUBMIT,
        output: Some(outputs::USER_PROMPT_SUBMIT),
        veto: Some("the prompt is erased, and Claude never sees it"),
        otherwise: "the prompt goes to Claude",
        timeout: Duration::from_secs(30),
    }
    UserPromptExpansion: PROMPTS {
        when: "a typed slash command becomes a prompt",
        subject: subject("command_name", &[]),
        payload: payloads::USER_PROMPT_EXPANSION,
        output: Some(outputs::USER_PROMPT_EXPANSION),
        veto: Some("the command is not expanded"),
        otherwise: "the command's prompt goes to Claude",
    }
    PreSkillShellCommand: DECIDES {
        when: "a shell command in a skill's text is about to run",
        since: Some(changes::PRE_SKILL_SHELL_COMMAND),
        subject: TOOL_NAME,
        payload: payloads::PRE_SKILL_SHELL_COMMAND,
        output: Some(outputs::PRE_SKILL_SHELL_COMMAND),
        veto: Some("the skill's command does not run"),
        otherwise: "the skill's command runs",
        objection_to: User,
    }
    PreToolUse: DECIDES {
        when: "a tool call is about to run",
        subject: TOOL_NAME,
        payload: payloads::PRE_TOOL_USE,
        output: Some(outputs::PRE_TOOL_USE),
        veto: Some("the call is denied"),
        otherwise: "the call goes on to the usual permission check",
    }
    PermissionRequest: DECIDES {
        when: "the user is about to be asked for permission",
        subject: TOOL_NAME,
        payload: payloads::PERMISSION_REQUEST,
        output: Some(outputs::PERMISSION_REQUEST),
        veto: Some("the call is denied"),
        otherwise: "the user is asked",
        heeds_exit_2: false,
        heeds_decision: false,
        heeds_continue: false,
    }
    PermissionDenied: IGNORES {
        when: "auto mode has denied a tool call",
        subject: TOOL_NAME,
        moment: Moment::Turn,
        payload: payloads::PERMISSION_DENIED,
        output: Some(outputs::PERMISSION_DENIED),
        otherwise: "the call stays denied",
        handlers: HandlerTypes::Model,
    }
    PostToolUse: DECIDES {
        when: "a tool call has succeeded",
        subject: TOOL_NAME,
        payload: payloads::POST_TOOL_USE,
        output: Some(outputs::POST_TOOL_USE),
        otherwise: "the call has already run, and Claude carries on",
    }
    PostToolUseFailure: DECIDES {
        when: "a tool call has failed",
        subject: TOOL_NAME,
        payload: payloads::POST_TOOL_USE_FAILURE,
        otherwise: "the call has already failed, and Claude carries on",
        heeds_continue: false,
    }
    PostToolBatch: DECIDES {
        when: "every tool call of one reply has ended",
        payload: payloads::POST_TOOL_BATCH,
        veto: Some("the turn ends before Claude sees the results"),
        otherwise: "the results go to Claude",
        objection_to: User,
    }
    MessageDisplay: IGNORES {
        when: "Claude's text is about to be shown",
        payload: payloads::MESSAGE_DISPLAY,
        output: Some(outputs::MESSAGE_DISPLAY),
        timeout: Duration::from_secs(10),
    }
    Notification: IGNORES {
        when: "Claude Code notifies the user",
        subject: subject("notification_type", &[]),
        payload: payloads::NOTIFICATION,
        output: Some(outputs::CONTEXT),
    }
    SubagentStart: STARTS {
        when: "a subagent starts",
        subject: subject("agent_type", &[]),
        payload: payloads::SUBAGENT_START,
        otherwise: "the subagent starts",
    }
    SubagentStop: PERSISTS {
        when: "a subagent has finished",
        subject: subject("agent_type", &[]),
        payload: payloads::SUBAGENT_STOP,
        veto: Some("the subagent keeps working"),
        otherwise: "the subagent ends",
    }
    TaskCreated: DECIDES {
        when: "a task is being created",
        moment: Moment::Session,
        payload: payloads::TASK,
        output: None,
        veto: Some("the task is not created"),
        otherwise: "the task is created",
        heeds_continue: false,
    }
    TaskCompleted: PERSISTS {
        when: "a task is being marked as done",
        moment: Moment::Session,
        payload: payloads::TASK,
        output: None,
        veto: Some("the task stays open"),
        otherwise: "the task is marked as done",
    }
    Stop: PERSISTS {
        when: "Claude has finished its reply",
        payload: payloads::STOP,
        veto: Some("Claude keeps working"),
        otherwise: "the turn ends",
    }
    StopFailure: IGNORES {
        when: "an API error has ended the turn",
        subject: subject("error", payloads::API_ERRORS),
        moment: Moment::FailedTurn,
        payload: payloads::STOP_FAILURE,
    }
    Interrupt: IGNORES {
        when: "a turn has been interrupted",
        since: Some(changes::INTERRUPT),
        subject: subject("source", &["user", "session", "system"]),
        moment: Moment::Turn,
        payload: payloads::INTERRUPT,
    }
    TeammateIdle: PERSISTS {
        when: "a teammate is about to go idle",
        moment: Moment::Prompt,
        payload: payloads::TEAMMATE_IDLE,
        output: None,
        veto: Some("the teammate keeps working"),
        otherwise: "the teammate goes idle",
    }
    ConfigChange: IGNORES {
        when: "a settings or skill file has changed",
        subject: subject("source", &["user_settings", "project_settings", "local_settings", "policy_settings", "skills"]),
        payload: payloads::CONFIG_CHANGE,
        veto: Some("the running session keeps its old settings"),
        otherwise: "the change takes effect",
        heeds_exit_2: true,
        heeds_decision: true,
    }
    CwdChanged: WATCHES {
        when: "the working directory has changed",
        payload: payloads::CWD_CHANGED,
    }
    DirectoryAdded: IGNORES {
        when: "a working directory has been added",
        since: Some(changes::DIRECTORY_ADDED),
        subject: subject("source", &["slash_command", "register_repo_root"]),
        payload: payloads::DIRECTORY_ADDED,
        notices_to: Claude,
    }
    FileChanged: WATCHES {
        when: "a watched file has changed",
        subject: subject("file_path", &[]),
        payload: payloads::FILE_CHANGED,
    }
    WorktreeCreate: REPORTS {
        when: "a worktree is needed; the hook replaces git",
        moment: Moment::Start,
        payload: payloads::WORKTREE_CREATE,
        output: Some(outputs::WORKTREE_CREATE),
        veto: Some("no worktree is created"),
        otherwise: "the worktree is used",
    }
    WorktreeRemove: IGNORES {
        when: "a worktree is being removed",
        payload: payloads::WORKTREE_REMOVE,
    }
    PreCompact: REPORTS {
        when: "the conversation is about to be compacted",
        subject: subject("trigger", &["manual", "auto"]),
        payload: payloads::PRE_COMPACT,
        veto: Some("the conversation is not compacted"),
        otherwise: "the conversation is compacted",
        heeds_decision: true,
    }
    PostCompact: REPORTS {
        when: "the conversation has been compacted",
        subject: subject("trigger", &["manual", "auto"]),
        payload: payloads::POST_COMPACT,
    }
    PreModelSwitch: STARTS {
        when: "the model is about to be changed",
        since: Some(changes::MODEL_SWITCH),
        subject: subject("to_model", &[]),
        payload: payloads::MODEL_SWITCH,
        output: Some(outputs::PRE_MODEL_SWITCH),
        veto: Some("the model is not changed"),
        otherwise: "the model is changed",
        heeds_decision: true,
        timeout: Duration::from_secs(30),
    }
    PostModelSwitch: STARTS {
        when: "the model has been changed",
        since: Some(changes::MODEL_SWITCH),
        subject: subject("to_model", &[]),
        payload: payloads::MODEL_SWITCH,
        stdout_to: Claude,
        timeout: Duration::from_secs(30),
    }
    Elicitation: ELICITS {
        when: "an MCP server asks the user for input",
        payload: payloads::ELICITATION,
        veto: Some("the server's request is declined"),
        otherwise: "the user is asked",
    }
    ElicitationResult: ELICITS {
        when: "the user has answered an MCP server",
        payload: payloads::ELICITATION_RESULT,
        veto: Some("the answer becomes a refusal"),
        otherwise: "the answer goes to the server",
    }
    SessionEnd: REPORTS {
        when: "a session ends",
        subject: subject("reason", &["other", "clear", "resume", "logout", "prompt_input_exit"]),
        payload: payloads::SESSION_END,
        otherwise: "the session ends",
        timeout: Duration::from_millis(1500),
    }
}
