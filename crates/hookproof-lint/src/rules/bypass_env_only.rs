use std::collections::HashSet;

use hookproof_engine::ToolKind;

use crate::{Check, Example, Report, Rule, Rung, Severity, Target};

pub static RULE: Rule = Rule {
    name: "bypass-env-only",
    rung: Rung::Payload,
    summary: "A gate offers an inline `VAR=1` bypass that only its own environment could carry.",
    explanation: "\
In `SKIP=1 git push` the variable is part of the command's text. The hook runs before that command and inherits Claude \
Code's environment, so it never sees the variable, and Claude tries the bypass again and again.

The rule is quiet when the script also looks for the variable in the command, or when the message says to export it or \
to put it in the settings. A message that does not say where to set it is advice.",
    bad: Example::BASH.script(
        "guard.sh",
        r#"#!/bin/bash
command=$(jq -r .tool_input.command) || exit 2
[ "${PUSH_OK:-}" = 1 ] && exit 0
case "$command" in *"git push"*) echo "to push, run PUSH_OK=1 git push" >&2; exit 2;; esac
"#,
    ),
    good: Example::BASH.script(
        "guard.sh",
        r#"#!/bin/bash
command=$(jq -r .tool_input.command) || exit 2
case "$command" in
  "PUSH_OK=1 "*) ;;
  *"git push"*) echo "to push, run PUSH_OK=1 git push" >&2; exit 2;;
esac
"#,
    ),
    check: Check::Gate(check),
};

const INLINE: &[&str] = &[
    "prefix",
    "prepend",
    "re-run",
    "rerun",
    "retry",
    "run with",
    "run it with",
    "run as",
    "inline",
    "in front",
    "before the command",
];
const ELSEWHERE: &[&str] =
    &["export ", "settings", "environment", "launch", "start claude", "restart", " claude", "shell profile", "env var"];
/// Words after `NAME=1` that start the rest of a sentence rather than a command.
const PROSE: &[&str] =
    &["to", "in", "if", "and", "or", "for", "when", "as", "on", "is", "before", "first", "then", "only", "env"];

fn check(target: &Target<'_>, report: &mut Report) {
    let facts = target.facts;
    if facts.outside_reads.is_empty() || !target.matched_tools().any(|tool| tool.kind == ToolKind::Shell) {
        return;
    }
    let mut seen = HashSet::new();
    let writes =
        target.intent.refusing(facts).flat_map(|(ending, _)| &ending.writes).filter(|write| seen.insert(**write));
    let messages: Vec<_> = writes
        .map(|write| &facts.writes[*write])
        .map(|write| (write, write.text.sample()))
        .filter(|(_, text)| text.contains('='))
        .collect();
    let mut names = HashSet::new();
    for read in facts.outside_reads.iter().filter(|read| !read.is_argument() && names.insert(&read.name)) {
        let offer = format!("{}=", read.name);
        let Some((write, message)) = messages.iter().find(|(_, message)| message.contains(&offer)) else { continue };
        let is_sought = |test: &hookproof_script::Test| {
            test.subject.field().is_some()
                && test.pattern().map_or(test.at.text(), |pattern| &pattern.text).contains(&read.name)
        };
        let (_, rest) = message.split_once(&offer).unwrap_or_default();
        let next = rest.split(['\n', '`', '"', '\\']).next().and_then(|line| line.split_whitespace().nth(1));
        let is_before_command = next.is_some_and(|word| {
            word.starts_with(|first: char| first.is_ascii_lowercase() || "<…".contains(first)) && !PROSE.contains(&word)
        });
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.to_lowercase().contains(phrase));
        let switches_on = target.intent.refusing(facts).flat_map(|(ending, _)| facts.tests_before(ending)).any(
            |(test, condition)| {
                condition.holds
                    && test.pattern().is_some_and(|pattern| pattern.text != "0")
                    && matches!(&test.subject, hookproof_script::Subject::Outside(name) if *name == read.name)
            },
        );
        if switches_on
            || facts.tests.iter().any(is_sought)
            || (says(ELSEWHERE) && !says(INLINE))
            || next == Some("claude")
        {
            continue;
        }
        let severity = if is_before_command || says(INLINE) { Severity::Warning } else { Severity::Advice };
        report
            .add(
                severity,
                target.locate(&read.at),
                format!("`{offer}1` before a command never reaches the hook, so the bypass does not work"),
            )
            .label("this reads the hook's own environment")
            .related(target.locate(&write.at), "offered here")
            .help(format!("also look for `{offer}` in `tool_input.command`"));
    }
}
