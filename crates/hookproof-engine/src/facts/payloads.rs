//! The fields that each event sends, with a typical value for those that are always there.

use super::event::PayloadField;

/// The fields that any event's payload may have.
pub const COMMON_PAYLOAD_FIELDS: &[&str] = &[
    "session_id",
    "transcript_path",
    "cwd",
    "hook_event_name",
    "prompt_id",
    "permission_mode",
    "agent_id",
    "agent_type",
    "effort",
    "model",
    "context_window",
];

pub(super) const API_ERRORS: &[&str] = &[
    "rate_limit",
    "overloaded",
    "authentication_failed",
    "oauth_org_not_allowed",
    "account_on_hold",
    "verification_required",
    "billing_error",
    "invalid_request",
    "model_not_found",
    "server_error",
    "max_output_tokens",
    "cloud_credential_error",
    "unknown",
];

/// Declares lists of fields. `name = JSON` is always sent, and a bare name only sometimes. In a sample, `$CWD` stands
/// for the working directory.
macro_rules! payloads {
    ($($list:ident { $($name:ident $(= $sample:tt)?),* })*) => {
        $(pub(super) const $list: &[PayloadField] =
            &[$(PayloadField { name: stringify!($name), sample: payloads!(@sample $($sample)?) }),*];)*
    };
    (@sample) => { None };
    (@sample $sample:tt) => { Some(stringify!($sample)) };
}

payloads! {
    SETUP { trigger = "init" }
    SESSION_START {
        source = "startup", session_title, seconds_since_last_response, context_tokens, prompt_cache_likely_expired,
        estimated_cache_write_usd
    }
    INSTRUCTIONS_LOADED {
        file_path = "$CWD/CLAUDE.md", memory_type = "Project", load_reason = "session_start", globs, trigger_file_path,
        parent_file_path
    }
    USER_PROMPT_SUBMIT { prompt = "go", source, session_title, attachments }
    USER_PROMPT_EXPANSION {
        expansion_type = "slash_command", command_name = "review", command_args = "",
        command_source = "projectSettings", prompt = "/review"
    }
    PRE_SKILL_SHELL_COMMAND {
        tool_name = "Bash", tool_input = {}, tool_use_id = "toolu_0", command_name = "review",
        command_source = "projectSettings", invoked_by = "user"
    }
    PRE_TOOL_USE { tool_name = "Bash", tool_input = {}, tool_use_id = "toolu_0", mcp_server }
    PERMISSION_REQUEST { tool_name = "Bash", tool_input = {}, permission_suggestions = [], mcp_server }
    PERMISSION_DENIED {
        tool_name = "Bash", tool_input = {}, tool_use_id = "toolu_0", reason = "Blocked by classifier", mcp_server
    }
    POST_TOOL_USE {
        tool_name = "Bash", tool_input = {}, tool_response = {}, tool_use_id = "toolu_0", duration_ms = 10, mcp_server
    }
    POST_TOOL_USE_FAILURE {
        tool_name = "Bash", tool_input = {}, tool_use_id = "toolu_0", error = "Exit code 1", is_interrupt = false,
        duration_ms = 10, mcp_server
    }
    POST_TOOL_BATCH { tool_calls = [] }
    MESSAGE_DISPLAY {
        turn_id = "00000000-0000-4000-8000-000000000002", message_id = "00000000-0000-4000-8000-000000000003",
        index = 0, final = true, delta = "done"
    }
    NOTIFICATION { message = "Claude needs your permission", title, notification_type = "permission_prompt" }
    SUBAGENT_START { agent_id = "a0000000000000000", agent_type = "general-purpose" }
    SUBAGENT_STOP {
        stop_hook_active = false, agent_id = "a0000000000000000", agent_type = "general-purpose",
        agent_transcript_path = "", last_assistant_message = "done", background_tasks = [], session_crons = []
    }
    TASK { task_id = "1", task_subject = "Add a test", task_description = "Add a test", teammate_name, team_name }
    STOP { stop_hook_active = false, last_assistant_message = "done", background_tasks = [], session_crons = [] }
    STOP_FAILURE { error = "rate_limit", error_details, last_assistant_message = "API Error: Rate limit reached" }
    INTERRUPT { source = "user", reason = "stop", via = "client" }
    TEAMMATE_IDLE { teammate_name = "researcher", team_name = "team" }
    CONFIG_CHANGE { source = "project_settings", file_path = "$CWD/.claude/settings.json" }
    CWD_CHANGED { old_cwd = "$CWD", new_cwd = "$CWD" }
    DIRECTORY_ADDED { directory = "$CWD", source = "slash_command" }
    FILE_CHANGED { file_path = "$CWD/.envrc", event = "change" }
    WORKTREE_CREATE { name = "feature" }
    WORKTREE_REMOVE { worktree_path = "$CWD/.claude/worktrees/feature" }
    PRE_COMPACT { trigger = "manual", custom_instructions = null }
    POST_COMPACT { trigger = "manual", compact_summary = "done" }
    MODEL_SWITCH {
        from_model = "claude-opus-5-6", to_model = "claude-sonnet-5", requested_model = "sonnet", source = "command",
        context_tokens = 0, prompt_cache_warm = false, cache_ttl = "5m", estimated_cache_write_usd = 0,
        pricing = "catalog"
    }
    ELICITATION {
        mcp_server_name = "server", message = "Your name?", mode = "form", url, elicitation_id,
        requested_schema = {"type": "object", "properties": {}}
    }
    ELICITATION_RESULT { mcp_server_name = "server", elicitation_id, mode = "form", action = "accept", content = {} }
    SESSION_END { reason = "other" }
}
