mod commands;
mod files;

use std::collections::HashMap;

use hookproof_engine::Event;

use crate::{Check, Example, Project, Report, Rule, Rung, Target};

const GATE: &str = r#"#!/bin/sh
case $(jq -r .tool_input.file_path) in
  *.env) echo "secrets are edited by hand" >&2; exit 2 ;;
esac
"#;
const NO_SHELL: &str = r#""permissions": {"deny": ["Bash"]}"#;

pub static RULE: Rule = Rule {
    name: "coverage-gap",
    rung: Rung::Matcher,
    summary: "The gate misses an ordinary way to do what it forbids.",
    explanation: "\
Everyday routes are warnings: a gate on paths that sees `Write` and not `Edit`, or the reverse; a gate on content that \
reads `content` and not `new_string`; a pattern tied to the start of the command line, which `cd app && git push` walks \
past. Rarer ones are advice: an `if`, being a prefix rule, misses `git -C . push`, `/usr/bin/git` and `bash -c`; the \
shell can write a protected file; an `@file` in a prompt is read without any tool call; and a command that fails goes \
to `PostToolUseFailure`, not `PostToolUse`.

`--unsafe-fixes` widens the matcher, the `if` or the pattern.",
    bad: Example::hook("PreToolUse", "Write").script("guard.sh", GATE).settings(NO_SHELL),
    good: Example::hook("PreToolUse", "Edit|Write").script("guard.sh", GATE).settings(NO_SHELL),
    check: Check::Project(check),
};

fn check(project: &Project, report: &mut Report) {
    let targets: Vec<_> = project.targets().filter(|target| !target.is_off()).collect();
    // One script may be registered several times, once for each route.
    let script_of =
        |target: &Target<'_>| target.facts.files.first().map(|file| file.path.clone()).ok_or_else(|| target.name());
    let mut copies: HashMap<_, Vec<Target<'_>>> = HashMap::new();
    targets.iter().for_each(|it| copies.entry((it.hook.event, script_of(it))).or_default().push(*it));
    let guards = files::Guards::of(project);
    let hears_failures = targets.iter().any(|target| target.hook.event == Event::PostToolUseFailure);
    for target in &targets {
        report.hook = Some(target.index);
        if target.hook.event == Event::PreToolUse && target.intent.is_gate {
            let copies = &copies[&(target.hook.event, script_of(target))];
            files::check(target, copies, &guards, report);
            commands::check_anchors(target, report);
            commands::check_condition(target, copies, report);
        } else if target.hook.event == Event::PostToolUse && !hears_failures {
            check_failures(target, report);
        }
    }
}

fn check_failures(target: &Target<'_>, report: &mut Report) {
    let tells_failure = |field: &str| {
        let name = field.strip_prefix("tool_response.").unwrap_or_default().to_lowercase().replace('_', "");
        matches!(name.as_str(), "exitcode" | "returncode" | "error" | "iserror")
    };
    let objects = target.intent.readings.iter().any(|reading| reading.objects() || !reading.answer.to_model.is_empty());
    if let Some(read) =
        target.facts.field_reads.iter().find(|read| objects && read.tested && tells_failure(&read.field))
    {
        report
            .advice(
                target.locate(&read.at),
                "a call that fails goes to PostToolUseFailure, so this hook never sees one",
            )
            .help("register it on PostToolUseFailure, and read `error`");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::{Advice, Warning};
    use crate::testing::{mends, quiet, reports};

    const REFUSE: Example = Example::BASH.command("echo refused >&2; exit 2");

    #[test]
    fn a_gate_on_files_sees_both_tools() {
        mends(&RULE, RULE.bad, r#""Write|Edit""#);
        let only_edit = Example::hook("PreToolUse", "Edit|Write").command("exit 2").fields(r#""if": "Edit(infra/**)""#);
        mends(&RULE, only_edit.settings(NO_SHELL), r#""Write(infra/**)""#);
        reports(
            &RULE,
            Warning,
            Example::hook("PreToolUse", "Edit|Write")
                .command("jq -r .tool_input.content | grep -q AKIA && exit 2; exit 0"),
        );
        reports(&RULE, Advice, Example::hook("PreToolUse", "Edit|Write").script("guard.sh", GATE));
    }

    #[test]
    fn a_pattern_tied_to_the_start_misses_a_later_command() {
        mends(
            &RULE,
            Example::BASH.command("jq -r .tool_input.command | grep -qE '^git push' && exit 2; exit 0"),
            "(^|[;&|(] *)git push",
        );
        mends(
            &RULE,
            Example::BASH.command("case $(jq -r .tool_input.command) in git\\ push*) exit 2;; esac"),
            "in *git",
        );
        quiet(
            &RULE,
            Example::BASH.command("jq -r .tool_input.command | grep -qE '(^|&& *)git push' && exit 2; exit 0"),
        );
        quiet(&RULE, Example::BASH.command("jq -r .tool_input.command | grep -qE '^(ls|cat) ' || exit 2"));
    }

    #[test]
    fn an_if_is_a_prefix_rule() {
        reports(&RULE, Advice, REFUSE.fields(r#""if": "Bash(git push *)""#));
        mends(&RULE, REFUSE.fields(r#""if": "Bash(git push *)""#), "Bash(git -* push*)");
        quiet(&RULE, REFUSE);
    }
}
