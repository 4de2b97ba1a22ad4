//! Plainer calls that do part of what a call did. A gate that refuses one of them has a gap in its coverage.

use hookproof_engine::{Payload, Registry, Rule, Tool, ToolKind};
use hookproof_shell::{CommandPattern, Context, Dialect, Effects, Mode, UNKNOWN, effects, program_name, quote};
use serde_json::{Value, json};

/// Each costs a run of every gate.
const MOST_RESPELLINGS: usize = 12;

/// The same change through another tool, each command of a line on its own, and a line's reads and writes as file tools.
pub(super) fn respellings(payload: &Payload, registry: &Registry) -> Vec<Payload> {
    let Some(call) = payload.call() else { return Vec::new() };
    let mut calls: Vec<(&str, Value)> = Vec::new();
    match (Tool::named(call.tool).map(|tool| tool.kind), call.primary_input()) {
        (Some(ToolKind::WritesFiles), Some(path)) => {
            let text = ["content", "new_string", "new_source"].iter().find_map(|field| call.input[field].as_str());
            calls.extend(writes(path, text.unwrap_or_default()).into_iter().filter(|(tool, _)| *tool != call.tool));
        }
        (Some(ToolKind::Shell), Some(line)) => {
            let effects = effects_of(payload, registry);
            let is_known = |text: &String| !text.contains(UNKNOWN);
            for words in effects.invocations.iter().map(|it| &it.words).filter(|words| words.iter().all(is_known)) {
                let command = plainly(words);
                calls.extend((command != line || call.tool != "Bash").then(|| ("Bash", json!({"command": command}))));
            }
            for access in effects.accesses.iter().filter(|access| is_known(&access.path) && access.steps.is_empty()) {
                match access.mode {
                    Mode::Write => calls.extend(writes(&access.path, "")),
                    Mode::Read => calls.push(("Read", json!({"file_path": access.path}))),
                }
            }
        }
        _ => {}
    }
    calls.dedup();
    calls
        .into_iter()
        .take(MOST_RESPELLINGS)
        .map(|(tool, input)| with_call(payload, tool, Some(input), registry))
        .collect()
}

/// The same command line with the variables that it sets for its commands renamed, if it sets any.
pub(super) fn with_other_variables(payload: &Payload, registry: &Registry) -> Option<Payload> {
    let call = payload.call()?;
    let line = call.primary_input().filter(|_| call.tool == "Bash")?;
    let script = hookproof_shell::parse(line).ok()?;
    let commands = script.simple_commands();
    let assigned = commands.iter().filter(|it| !it.words.is_empty()).flat_map(|it| &it.assignments);
    let names = assigned.map(|assignment| assignment.name.clone()).chain(inline_tokens(payload, registry));
    let renamed = names.fold(line.to_owned(), |line, name| line.replace(&format!("{name}="), "OTHER="));
    (renamed != line).then(|| with_call(payload, call.tool, Some(json!({"command": renamed})), registry))
}

/// Whether the call runs the command that an `if` rule names, in a spelling that the rule does not match.
pub(super) fn runs_what_rule_names(rule: &str, payload: &Payload, registry: &Registry) -> bool {
    let Rule { tool: "Bash", pattern: Some(pattern) } = Rule::parse(rule) else { return false };
    let words = pattern.trim_end_matches(['*', ':', ' ']).split_whitespace().map(str::to_owned).collect();
    CommandPattern::new(words)
        .is_some_and(|pattern| effects_of(payload, registry).invocations.iter().any(|it| pattern.matches(&it.words)))
}

/// The variables that a command line sets to 1 before a command.
pub(super) fn inline_tokens(payload: &Payload, registry: &Registry) -> Vec<String> {
    effects_of(payload, registry).invocations.into_iter().flat_map(|it| it.tokens).collect()
}

/// `payload` with another call in it; with no input, a harmless one.
pub(super) fn with_call(payload: &Payload, tool: &str, input: Option<Value>, registry: &Registry) -> Payload {
    let mut other = payload.clone();
    other.set_call(tool, input, registry);
    other
}

fn writes(path: &str, text: &str) -> [(&'static str, Value); 2] {
    [
        ("Write", json!({"file_path": path, "content": text})),
        ("Edit", json!({"file_path": path, "old_string": "x", "new_string": text})),
    ]
}

/// A command without its program's folder, and without the options that git takes before its subcommand.
fn plainly(words: &[String]) -> String {
    let Some((program, mut arguments)) = words.split_first() else { return String::new() };
    let program = program_name(program);
    while let ("git", [option, rest @ ..]) = (&*program, arguments)
        && option.starts_with('-')
    {
        arguments = if matches!(option.as_str(), "-C" | "-c") { rest.get(1..).unwrap_or_default() } else { rest };
    }
    arguments.iter().fold(quote(&program).to_string(), |line, word| format!("{line} {}", quote(word)))
}

fn effects_of(payload: &Payload, registry: &Registry) -> Effects {
    let call = payload.call().filter(|call| Tool::named(call.tool).is_some_and(|tool| tool.kind == ToolKind::Shell));
    let Some((tool, line)) = call.as_ref().and_then(|call| Some((call.tool, call.primary_input()?))) else {
        return Effects::default();
    };
    let variable = |name: &str| registry.environment.var(name).filter(|_| name == "HOME").map(str::to_owned);
    let directory = payload.cwd.to_string_lossy().replace('\\', "/");
    effects(
        line,
        if tool == "PowerShell" { Dialect::PowerShell } else { Dialect::Bash },
        &Context { directory: &directory, variable: &variable },
    )
}
