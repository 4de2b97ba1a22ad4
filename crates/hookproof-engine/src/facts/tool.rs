//! Claude Code's built-in tools.

use super::shape::Shape::{Any, Boolean, OneOf, Text};
use super::shape::{ARRAY, Field, RECORD, TEXTS, optional, required};

/// A built-in tool.
#[derive(Debug, Clone, Copy)]
pub struct Tool {
    /// Its name in `tool_name`.
    pub name: &'static str,
    /// Earlier names, which matchers and rules may still use.
    pub aliases: &'static [&'static str],
    /// What it acts on.
    pub kind: ToolKind,
    /// Whether an ordinary session has it.
    pub availability: Availability,
    /// The fields of `tool_input`. Empty when they are not known.
    pub input: &'static [Field],
    /// The input field that a rule such as `Bash(git *)` or `Edit(src/**)` is compared with.
    pub primary: Option<&'static str>,
    /// A harmless input, as JSON.
    pub sample_input: &'static str,
    /// A typical `tool_response`, as JSON.
    pub sample_response: &'static str,
}

/// What a tool acts on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    /// It runs a command line.
    Shell,
    /// It reads or searches files.
    ReadsFiles,
    /// It creates or changes a file.
    WritesFiles,
    /// Anything else.
    Other,
}

/// Whether a session has a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Availability {
    /// Every recorded release offers it.
    Always,
    /// It depends on the release, the build, the platform, the model or a setting.
    Sometimes,
    /// No recorded release has it.
    Retired,
}

impl Tool {
    /// The tool with this exact name or alias.
    pub fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name || tool.aliases.contains(&name))
    }

    /// The present name of a tool that may go by an alias.
    pub fn canonical(name: &str) -> &str {
        Self::named(name).map_or(name, |tool| tool.name)
    }
}

const fn always(name: &'static str, input: &'static [Field]) -> Tool {
    Tool {
        name,
        aliases: &[],
        kind: ToolKind::Other,
        availability: Availability::Always,
        input,
        primary: None,
        sample_input: "{}",
        sample_response: "{}",
    }
}

const fn sometimes(name: &'static str, input: &'static [Field]) -> Tool {
    Tool { availability: Availability::Sometimes, ..always(name, input) }
}

const fn retired(name: &'static str, input: &'static [Field]) -> Tool {
    Tool { availability: Availability::Retired, ..always(name, input) }
}

impl Tool {
    const fn on(self, kind: ToolKind, primary: &'static str, sample_input: &'static str) -> Self {
        Self { kind, primary: Some(primary), sample_input, ..self }
    }

    const fn giving(self, sample_response: &'static str) -> Self {
        Self { sample_response, ..self }
    }

    const fn once(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }
}

const fn text(name: &'static str) -> Field {
    required(name, Text)
}

/// An optional field whose type no verdict depends on.
const fn also(name: &'static str) -> Field {
    optional(name, Any)
}

const SHELL: &[Field] = &[
    text("command"),
    optional("description", Text),
    also("timeout"),
    also("run_in_background"),
    also("dangerouslyDisableSandbox"),
    optional("allowed_domains", TEXTS),
];
const SHELL_RESPONSE: &str =
    r#"{"stdout":"","stderr":"","interrupted":false,"isImage":false,"noOutputExpected":false}"#;
const A_FILE: &str = r#"{"file_path":"README.md"}"#;

/// Every built-in tool of the recorded releases, and the retired ones that matchers still name.
#[rustfmt::skip]
pub static TOOLS: &[Tool] = &[
    always("Bash", SHELL).on(ToolKind::Shell, "command", r#"{"command":"git status"}"#).giving(SHELL_RESPONSE),
    sometimes("PowerShell", SHELL).on(ToolKind::Shell, "command", r#"{"command":"git status"}"#).giving(SHELL_RESPONSE),
    sometimes("Monitor", &[text("description"), also("timeout_ms"), optional("command", Text), also("persistent"), also("ws")])
        .on(ToolKind::Shell, "command", r#"{"description":"watch","command":"git status"}"#),
    always("Read", &[text("file_path"), also("offset"), also("limit"), also("pages"), also("allow_large")])
        .on(ToolKind::ReadsFiles, "file_path", A_FILE)
        .giving(r#"{"type":"text","file":{"filePath":"","content":"","numLines":1,"startLine":1,"totalLines":1}}"#),
    always("Write", &[text("file_path"), text("content")])
        .on(ToolKind::WritesFiles, "file_path", r#"{"file_path":"notes.txt","content":"x\n"}"#)
        .giving(r#"{"type":"create","filePath":"","content":"","structuredPatch":[],"originalFile":null,"userModified":false}"#),
    always("Edit", &[text("file_path"), text("old_string"), text("new_string"), optional("replace_all", Boolean)])
        .on(ToolKind::WritesFiles, "file_path", r#"{"file_path":"notes.txt","old_string":"x","new_string":"y"}"#)
        .giving(r#"{"filePath":"","oldString":"","newString":"","originalFile":"","structuredPatch":[],"userModified":false,"replaceAll":false}"#),
    always("NotebookEdit", &[text("notebook_path"), text("new_source"), also("cell_id"), also("cell_type"), also("edit_mode")])
        .on(ToolKind::WritesFiles, "notebook_path", r#"{"notebook_path":"notes.ipynb","new_source":"x"}"#),
    sometimes("Glob", &[text("pattern"), optional("path", Text)]).on(ToolKind::ReadsFiles, "path", r#"{"pattern":"*.md"}"#),
    sometimes("Grep", &[
        text("pattern"), optional("path", Text), also("glob"), also("output_mode"), also("-A"), also("-B"), also("-C"),
        also("context"), also("-n"), also("-i"), also("-o"), also("type"), also("head_limit"), also("offset"), also("multiline"),
    ]).on(ToolKind::ReadsFiles, "path", r#"{"pattern":"TODO"}"#),
    always("WebFetch", &[text("url"), text("prompt"), also("offset")])
        .on(ToolKind::Other, "url", r#"{"url":"https://example.com/","prompt":"summarise"}"#),
    always("WebSearch", &[text("query"), optional("allowed_domains", TEXTS), optional("blocked_domains", TEXTS)])
        .on(ToolKind::Other, "query", r#"{"query":"weather"}"#),
    always("Agent", &[
        text("description"), text("prompt"), also("subagent_type"), also("model"), also("effort"), also("run_in_background"),
        also("name"), also("team_name"), also("mode"), also("isolation"),
    ]).once(&["Task"]).on(ToolKind::Other, "subagent_type", r#"{"description":"look","prompt":"look","subagent_type":"general-purpose"}"#),
    always("Skill", &[text("skill"), also("args")]).on(ToolKind::Other, "skill", r#"{"skill":"review"}"#),
    always("AskUserQuestion", &[required("questions", ARRAY), also("answers"), also("annotations"), also("metadata")]),
    always("EnterPlanMode", &[]),
    always("ExitPlanMode", &[also("plan"), also("planFilePath"), also("allowedPrompts")]),
    always("EnterWorktree", &[also("name"), also("path")]),
    always("ExitWorktree", &[required("action", OneOf(&["keep", "remove"])), also("discard_changes")]),
    always("CronCreate", &[text("cron"), text("prompt"), also("recurring"), also("durable")]),
    always("CronDelete", &[text("id")]),
    always("CronList", &[]),
    always("ReportFindings", &[required("findings", ARRAY), also("level")]),
    always("ScheduleWakeup", &[also("delaySeconds"), also("reason"), also("prompt"), also("stop"), also("noop")]),
    always("SendMessage", &[]),
    always("TaskStop", &[also("task_id"), also("shell_id")]).once(&["KillShell", "KillBash"]),
    always("Workflow", &[
        also("script"), also("name"), also("description"), also("title"), also("args"), also("scriptPath"), also("resumeFromRunId"),
    ]),
    sometimes("TaskCreate", &[text("subject"), text("description"), also("activeForm"), optional("metadata", RECORD)]),
    sometimes("TaskGet", &[text("taskId")]),
    sometimes("TaskList", &[]),
    sometimes("TaskUpdate", &[
        text("taskId"), also("subject"), also("description"), also("activeForm"), also("status"), also("addBlocks"),
        also("addBlockedBy"), also("owner"), also("metadata"),
    ]),
    sometimes("TaskOutput", &[]).once(&["BashOutputTool", "AgentOutputTool"]),
    sometimes("TodoWrite", &[required("todos", ARRAY)]),
    sometimes("ToolSearch", &[text("query"), also("max_results")]),
    sometimes("ListMcpResourcesTool", &[also("server")]),
    sometimes("ReadMcpResourceTool", &[text("server"), text("uri")]),
    sometimes("PushNotification", &[text("message"), also("status")]),
    sometimes("RemoteTrigger", &[text("action"), also("trigger_id"), also("session_id"), also("cursor"), also("body")]),
    sometimes("Artifact", &[]),
    sometimes("ListAgents", &[]),
    sometimes("LSP", &[]),
    sometimes("SendUserFile", &[]),
    sometimes("ShareOnboardingGuide", &[]),
    sometimes("StructuredOutput", &[]),
    sometimes("WaitForMcpServers", &[]),
    retired("MultiEdit", &[text("file_path"), required("edits", ARRAY)])
        .on(ToolKind::WritesFiles, "file_path", r#"{"file_path":"notes.txt","edits":[]}"#),
    retired("NotebookRead", &[text("notebook_path")]),
    retired("LS", &[text("path")]),
    retired("TodoRead", &[]),
    retired("BashOutput", &[]),
    retired("SlashCommand", &[text("command")]),
    retired("TeamCreate", &[]),
    retired("TeamDelete", &[]),
];
