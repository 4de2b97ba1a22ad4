//! Permission rules, which serve as a handler's `if` and in `permissions.deny` and `permissions.ask`.

use std::path::Path;

use hookproof_shell::SimpleCommand;
use hookproof_shell::syntax::Command;
use serde_json::Value;

use super::command_line::{Analysis, Invocation, analyse};
use super::paths::{self, Anchors, posix};
use super::{powershell, stars_match};
use crate::changes::{
    ANCHORED_FOLDER_RULES, IF_SEES_THROUGH_WRAPPERS, READ_RULES_COVER_WRITES, RULES_SEE_NESTED_COMMANDS,
};
use crate::registry::as_text;
use crate::{Registry, Release, Tool, ToolKind};

/// `Tool` or `Tool(pattern)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule<'a> {
    /// The tool's present name; for text that is no rule, all of it.
    pub tool: &'a str,
    /// What stands between the first `(` and the last `)`, unless that is empty or `*`.
    pub pattern: Option<&'a str>,
}

/// A tool call.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// `tool_name`.
    pub tool: &'a str,
    /// `tool_input`.
    pub input: &'a Value,
    /// The directory that Claude is in.
    pub cwd: &'a Path,
}

impl Call<'_> {
    fn kind(&self) -> ToolKind {
        Tool::named(self.tool).map_or(ToolKind::Other, |tool| tool.kind)
    }

    /// The input that a rule's pattern is compared with.
    pub fn primary_input(&self) -> Option<&str> {
        self.input[Tool::named(self.tool)?.primary?].as_str()
    }

    fn anchors(&self, source: &Path, registry: &Registry) -> Anchors {
        let text = |path: &Path| posix(&path.to_string_lossy());
        Anchors { current: text(self.cwd), source: text(source), home: registry.environment.home().map(text) }
    }
}

impl<'a> Rule<'a> {
    /// Splits a rule as Claude Code does, which never fails: `A(x) || B(y)` is one rule with a pattern that nothing fits.
    pub fn parse(text: &'a str) -> Self {
        let (tool, pattern) = match text.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            Some((tool, pattern)) if !tool.is_empty() => (tool, Some(pattern)),
            _ => (text, None),
        };
        Self { tool: Tool::canonical(tool), pattern: pattern.filter(|pattern| !matches!(*pattern, "" | "*")) }
    }

    /// Whether a handler with this rule as its `if` is run for the call.
    pub fn admits(&self, call: &Call<'_>, registry: &Registry) -> bool {
        let release = &registry.launch.release;
        let is_monitored = call.tool == "Monitor" && self.tool == "Bash";
        if self.tool != call.tool && !is_monitored {
            return false;
        }
        let Some(pattern) = self.pattern else { return true };
        match (call.kind(), call.primary_input()) {
            (ToolKind::Shell, Some(line)) if call.tool == "PowerShell" => powershell_matches(pattern, line),
            (ToolKind::Shell, Some(line)) => admits_command(pattern, line, release),
            (_, _) if matches!(call.tool, "Glob" | "Grep") => {
                call.input["pattern"].as_str().is_some_and(|sought| stars_match(pattern, sought))
            }
            (ToolKind::ReadsFiles | ToolKind::WritesFiles, Some(path)) => {
                let anchors = call.anchors(&registry.launch.project_dir, registry);
                paths::covers(pattern, path, &anchors, || !release.has(ANCHORED_FOLDER_RULES))
                    || pattern.starts_with('*') && stars_match(pattern, &posix(path))
            }
            _ => false,
        }
    }

    /// Whether this rule, as a deny or an ask rule, applies to the call. `source` is the folder that `/` stands for.
    pub fn restricts(&self, call: &Call<'_>, source: &Path, registry: &Registry) -> bool {
        let Some(pattern) = self.pattern else {
            let names_server = self.tool.starts_with("mcp__") && call.tool.starts_with(&format!("{}__", self.tool));
            return names_server || stars_match(self.tool, call.tool);
        };
        let covers = |path: &str| paths::covers(pattern, path, &call.anchors(source, registry), || true);
        match (self.tool, call.kind(), call.primary_input()) {
            ("Edit", ToolKind::WritesFiles, Some(path)) | ("Read", ToolKind::ReadsFiles, Some(path)) => covers(path),
            ("Read", ToolKind::WritesFiles, Some(path)) => {
                covers(path)
                    && (call.tool == "Edit"
                        || call.tool == "Write" && registry.launch.release.has(READ_RULES_COVER_WRITES))
            }
            (tool, _, _) if tool != call.tool => false,
            _ if names_parameter(pattern, call) => true,
            ("PowerShell", _, Some(line)) => powershell_matches(pattern, line),
            (_, ToolKind::Shell, Some(line)) => restricts_command(pattern, line, &registry.launch.release),
            ("WebFetch", _, Some(url)) => names_domain(pattern, url),
            (_, ToolKind::Other, Some(value)) => stars_match(pattern, value),
            _ => false,
        }
    }
}

/// Whether one command, its words joined by spaces, fits a `Bash(…)` pattern.
fn fits(pattern: &str, command: &str) -> bool {
    let starts_with_word =
        |prefix: &str| command.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let pattern = pattern.replace("\\(", "(").replace("\\)", ")");
    match pattern.strip_suffix(":*") {
        Some(prefix) => starts_with_word(prefix),
        None => {
            let pattern = pattern.trim();
            stars_match(pattern, command)
                || pattern.strip_suffix(" *").is_some_and(|bare| !bare.contains('*') && bare == command)
        }
    }
}

fn fits_plainly(pattern: &str, invocation: &Invocation) -> bool {
    let command = invocation.words.join(" ");
    fits(pattern, &command) || command.strip_prefix("xargs ").is_some_and(|inner| fits(pattern, inner))
}

fn fits_unwrapped(pattern: &str, invocation: &Invocation) -> bool {
    invocation.written.as_ref().is_some_and(|written| fits(pattern, written))
        || fits(pattern, invocation.words.join(" ").trim_end())
        || invocation.wrapped().any(|words| fits(pattern, &words.join(" ")))
}

fn admits_command(pattern: &str, line: &str, release: &Release) -> bool {
    match analyse(line) {
        Analysis::Commands(commands) => {
            commands.iter().any(|command| fits_plainly(pattern, command))
                || commands.iter().any(|command| fits_unwrapped(pattern, command))
                    && release.has(IF_SEES_THROUGH_WRAPPERS)
        }
        Analysis::Programs(programs) => {
            let name = [":*", " *", "*"].iter().find_map(|ending| pattern.strip_suffix(ending));
            let names_only_a_program = name.is_some_and(|name| !name.contains([' ', '*']));
            !names_only_a_program || programs.iter().any(|program| fits(pattern, program))
        }
        Analysis::Opaque => true,
    }
}

fn restricts_command(pattern: &str, line: &str, release: &Release) -> bool {
    let covers = |command: &Invocation| fits_plainly(pattern, command) || fits_unwrapped(pattern, command);
    if fits(pattern, line.trim()) {
        return true;
    }
    if let Analysis::Commands(commands) = analyse(line) {
        return commands.iter().any(covers);
    }
    let Ok(script) = hookproof_shell::parse(line) else { return false };
    let covers_as_written = |command: &SimpleCommand| covers(&Invocation::as_written(command));
    let may_cover = |command| covers_as_written(command) || covers(&Invocation::at_its_shortest(command));
    let mut outermost = script.pipelines.iter().flat_map(|pipeline| &pipeline.commands);
    outermost.any(|command| matches!(command, Command::Simple(command) if covers_as_written(command)))
        || script.simple_commands().into_iter().any(may_cover) && release.has(RULES_SEE_NESTED_COMMANDS)
}

fn powershell_matches(pattern: &str, line: &str) -> bool {
    let pattern = powershell::canonical(pattern);
    powershell::commands(line).iter().any(|command| fits(&pattern, command))
}

/// `Agent(model:opus)`: any input field but the primary one may be named.
fn names_parameter(pattern: &str, call: &Call<'_>) -> bool {
    pattern.split_once(':').is_some_and(|(field, wanted)| {
        let is_primary =
            Tool::named(call.tool).is_some_and(|tool| tool.primary == Some(field.trim()) && tool.name != "Agent");
        !is_primary && call.input.get(field.trim()).is_some_and(|value| stars_match(wanted.trim(), &as_text(value)))
    })
}

fn names_domain(pattern: &str, url: &str) -> bool {
    let (Some(domain), Ok(url)) = (pattern.strip_prefix("domain:"), url.to_lowercase().parse::<ureq::http::Uri>())
    else {
        return false;
    };
    let (domain, host) =
        (domain.trim_end_matches('.').to_lowercase(), url.host().unwrap_or_default().trim_end_matches('.'));
    // Only a leading wildcard may stand for several labels.
    stars_match(&domain, host) && (domain.starts_with('*') || domain.split('.').count() == host.split('.').count())
}
