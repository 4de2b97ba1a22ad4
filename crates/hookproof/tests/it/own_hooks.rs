//! What the tests of `gate`, `wrap`, `init` and the switches share.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, World};

pub const RULES: &str = "project/.claude/hookproof.toml";
pub const USER_RULES: &str = "home/.claude/hookproof.toml";
pub const JOURNAL: &str = "home/.claude/hookproof/journal.jsonl";

pub fn call(tool: &str, input: &Value) -> String {
    json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/case/project", "tool_name": tool, "tool_input": input})
        .to_string()
}

pub fn bash(command: &str) -> String {
    call("Bash", &json!({"command": command}))
}

/// A rule named `name` against running `program`, with further keys.
pub fn rule(name: &str, program: &str, more: &str) -> String {
    format!("[[rule]]\nname = \"{name}\"\nrun = [\"{program}\"]\n{more}\n")
}

impl World {
    /// The binary as Claude Code would start it, with itself on `PATH`.
    pub fn as_hook(&self, args: &[&str]) -> Command {
        if std::fs::create_dir(self.path("bin")).is_ok() {
            std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hookproof"), self.path("bin/hookproof")).unwrap();
        }
        let mut command = self.command(args);
        command
            .env("CLAUDE_PROJECT_DIR", self.path("project"))
            .env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command
    }

    pub fn hook(&self, args: &[&str], payload: &str) -> Ran {
        self.finish(&mut self.as_hook(args), &self.localise(payload))
    }

    /// What plain `hookproof gate` decides about a command.
    pub fn gate(&self, command: &str) -> &'static str {
        self.hook(&["gate"], &bash(command)).decision()
    }

    pub fn journal(&self) -> Vec<Value> {
        self.read(JOURNAL).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Ran {
    /// What a PreToolUse hook's answer comes to.
    pub fn decision(&self) -> &'static str {
        let said = |decision: &str| {
            self.stdout.starts_with('{') && self.json()["hookSpecificOutput"]["permissionDecision"] == decision
        };
        match self.status {
            2 => "block",
            0 if said("deny") => "block",
            0 if said("ask") => "ask",
            0 if said("allow") => "allow",
            0 => "pass",
            _ => "error",
        }
    }
}
