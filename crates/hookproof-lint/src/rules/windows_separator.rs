use hookproof_engine::{Action, Platform};
use hookproof_script::{PatternKind, Span, Subject, Test};

use crate::{Check, Example, Report, Rule, Rung, Severity, Target};

pub static RULE: Rule = Rule {
    name: "windows-separator",
    rung: Rung::Payload,
    summary: "A gate compares a tool's path with forward slashes only.",
    explanation: "\
On Windows a tool's path arrives with backslashes, even under Git Bash, so a pattern such as `*/infra/*` never matches \
and the gate is open. It is advice, and a warning on Windows or in a project whose hooks name Windows paths or programs.

The rule is quiet once the script turns backslashes into slashes, or compares only the file's name.",
    bad: Example::hook("PreToolUse", "Edit|Write").script(
        "guard.sh",
        r#"#!/bin/bash
path=$(jq -r .tool_input.file_path) || exit 2
case "$path" in */infra/*) echo "infra is protected" >&2; exit 2;; esac
"#,
    ),
    good: Example::hook("PreToolUse", "Edit|Write").script(
        "guard.sh",
        r#"#!/bin/bash
path=$(jq -r .tool_input.file_path) || exit 2
case "${path//\\//}" in */infra/*) echo "infra is protected" >&2; exit 2;; esac
"#,
    ),
    check: Check::Gate(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let tests = target.intent.refusing(target.facts).flat_map(|(ending, _)| target.facts.tests_before(ending));
    let mut on_paths = tests
        .filter(|(test, condition)| condition.holds && is_on_raw_path(test))
        .filter_map(|(test, _)| test.pattern());
    let allows_backslash = |test: &Test| {
        test.pattern().is_some_and(|pattern| {
            pattern.text.contains(if matches!(pattern.kind, PatternKind::Regex(_) | PatternKind::Glob) {
                "\\\\"
            } else {
                "\\"
            })
        })
    };
    // A slash that only stands for "anything but a slash", or beside the start, matches a Windows path too.
    let needs_slash = |text: &str| text.replace("[^/]", "").contains('/');
    let is_cut_at_slashes =
        |at: &Span| ["split('/')", "split(\"/\")"].iter().any(|call| at.lines().text().contains(call));
    let Some(pattern) = on_paths.find(|pattern| needs_slash(&pattern.text) || is_cut_at_slashes(&pattern.at)) else {
        return;
    };
    if target.facts.tests.iter().any(|test| is_on_raw_path(test) && allows_backslash(test)) {
        return;
    }
    let severity = if is_on_windows(target) { Severity::Warning } else { Severity::Advice };
    report
        .add(
            severity,
            target.locate(&pattern.at),
            "on Windows the path has backslashes, so this does not match and the call goes through",
        )
        .help("replace each backslash in the path with a slash first");
}

fn is_on_raw_path(test: &Test) -> bool {
    matches!(&test.subject, Subject::Payload { field, portable: false, .. } if field.starts_with("tool_input.") && field.ends_with("path"))
}

fn is_on_windows(target: &Target<'_>) -> bool {
    const NEARBY: usize = 200;
    let names_windows = |hook: &hookproof_engine::Hook| match &hook.handler.action {
        Action::Command { command, powershell, .. } => {
            *powershell
                || command.starts_with("powershell")
                || ["C:\\", "C:/", "D:\\", "D:/", ".ps1", "%USERPROFILE%"].iter().any(|sign| command.contains(sign))
        }
        _ => false,
    };
    target.registry().environment.platform == Platform::Windows
        || target.registry().hooks.iter().take(NEARBY).any(names_windows)
}
