use hookproof_engine::{Call, Place, Rule as Permission, Tool, ToolKind};
use serde_json::json;

use crate::alternatives::{split_outside_brackets, tool_meant_by};
use crate::{Check, Death, Edit, Example, Fix, Report, Rule, Rung, Target};

const GATE: Example = Example::BASH.command("echo 'that is for the release job' >&2; exit 2");

pub static RULE: Rule = Rule {
    name: "if-never-matches",
    rung: Rung::Matcher,
    summary: "The handler's `if` admits no call, so the hook never runs.",
    explanation: "\
`if` holds exactly one permission rule, such as `Bash(git push *)` or `Edit(src/**)`, and works only on the events that \
are about a tool call. It has no `&&`, `||` or lists, its pattern is no regular expression, and a command line is split \
into its commands before they are compared with it. Its tool must be one that the matcher lets through.

`--fix` gives each rule a handler of its own, and mends the tool's name and the pattern. `--unsafe-fixes` also removes \
an `if` from an event that has no tool, and adds the rule's tool to the matcher.",
    bad: GATE.fields(r#""if": "Bash(npm publish *) || Bash(npm unpublish *)""#),
    good: GATE.fields(r#""if": "Bash(npm *publish *)""#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let Some(text) = target.hook.handler.condition.as_deref() else { return };
    if let Some((cause, help, fix)) = judge(target, text) {
        let at = target.hook.place.child("if").location();
        report.error(at, format!("this hook never runs, because {cause}")).help(help).kills(Death::NeverRuns).fix(fix);
    }
}

/// The cause, the help and the fix, if the rule admits nothing.
fn judge(target: &Target<'_>, text: &str) -> Option<(String, String, Option<Fix>)> {
    let (hook, place) = (target.hook, target.hook.place.child("if"));
    if !hook.event.is_tool_event() {
        let fix = Fix::risky("remove the `if`", [Edit::remove(&place)]);
        return Some((
            format!("`if` needs a tool call, and {} has none", hook.event),
            "remove it, and filter in the script".to_owned(),
            fix,
        ));
    }
    let write = |cause: &str, rules: Vec<String>| {
        let help = if let [only] = &rules[..] {
            format!("write {only}")
        } else {
            "give each rule a handler of its own".to_owned()
        };
        let fix =
            Fix::safe(&help, one_handler_for_each(&hook.place, &rules.iter().map(String::as_str).collect::<Vec<_>>()));
        Some((cause.to_owned(), help, fix))
    };
    let removal = || {
        Fix::risky(
            "remove the `if`, since the script tests the call",
            target.tests_the_call().then(|| Edit::remove(&place)),
        )
    };
    let explain = |cause: &str, help: &str| Some((cause.to_owned(), help.to_owned(), removal()));
    let parts = split_outside_brackets(text, &['|', '&', ',', ';', ' ']).into_iter().map(|range| &text[range]);
    let parts: Vec<_> = parts.filter(|part| !matches!(part.to_lowercase().as_str(), "" | "or" | "and")).collect();
    let is_tool = |name: &str| Tool::named(name).is_some() || name.starts_with("mcp__");
    if parts != [text] && !parts.is_empty() && parts.iter().all(|part| is_tool(Permission::parse(part).tool)) {
        return write("`if` takes one rule, with no operators or lists", share_pattern(&parts));
    }
    let Permission { tool, pattern } = Permission::parse(text);
    if !is_tool(tool) {
        let is_name = tool.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let is_command = hook.matcher.text() == Some("Bash") && !text.contains(['(', '=', '$', '[', '!']);
        return match tool_meant_by(tool).filter(|_| is_name) {
            Some(meant) => write(&format!("there is no tool `{tool}`"), vec![text.replacen(tool, meant, 1)]),
            None if is_name && tool.starts_with(char::is_uppercase) => None,
            None if is_command => write(
                "`if` must name a tool",
                vec![format!("Bash({text}{})", if text.ends_with('*') { "" } else { " *" })],
            ),
            None => {
                explain("`if` is not a permission rule", "write one rule, such as Bash(git push *) or Edit(src/**)")
            }
        };
    }
    if !hook.matcher.matches(tool) && !tool.contains('*') && hook.matcher.try_match(tool).is_ok() {
        let matcher = hook.matcher.text().unwrap_or_default();
        let is_alone = hook.group.child("hooks").items().count() == 1;
        let fix = Fix::risky(
            format!("match {tool} too"),
            is_alone.then(|| Edit::set(&hook.group.child("matcher"), format!("{matcher}|{tool}"))),
        );
        return Some((
            format!("its `if` is about {tool}, which the matcher keeps out"),
            format!("put it in a group that matches {tool}"),
            fix,
        ));
    }
    let Some(known) = Tool::named(tool) else {
        let admits = Permission::parse(text).admits(
            &Call { tool: &tool.replace('*', "x"), input: &json!({}), cwd: target.project.root() },
            target.registry(),
        );
        return if admits {
            None
        } else {
            explain("`if` takes an MCP tool only by its whole name, with no pattern", "select it with the matcher")
        };
    };
    let pattern = pattern?;
    if known.kind == ToolKind::Shell {
        let rule = |pattern: &str| format!("{tool}({})", pattern.trim());
        let is_quoted = pattern.contains(['"', '\'']);
        let branches: Vec<_> = pattern.split('|').filter(|branch| !branch.trim().is_empty()).collect();
        let is_regex =
            pattern.starts_with('^') || pattern.starts_with(".*") || pattern.contains("\\s") || pattern.contains("\\b");
        return match () {
            () if is_regex => explain(
                "its pattern is a regular expression, and `if` knows only `*`",
                "write it with `*`, as in Bash(git push *)",
            ),
            () if pattern.contains("&&") && !is_quoted => {
                explain("a command line is split at `&&` before it is compared", "name one command")
            }
            () if branches.len() > 1 && !is_quoted && !pattern.contains(" | ") => {
                write("its pattern has no `|`", branches.into_iter().map(rule).collect())
            }
            () if branches.len() > 1 && !is_quoted => {
                explain("a command line is split at `|` before it is compared", "name one command")
            }
            () => None,
        };
    }
    if known.kind != ToolKind::Other {
        let branches: Vec<_> = pattern.split('|').map(|branch| format!("{tool}({})", branch.trim())).collect();
        return if branches.len() > 1 { write("its pattern has no `|`", branches) } else { None };
    }
    let sample =
        pattern.strip_prefix("domain:").map_or(pattern.to_owned(), |host| format!("https://{host}/")).replace('*', "x");
    let input = json!({known.primary.unwrap_or_default(): sample});
    let admits =
        Permission::parse(text).admits(&Call { tool, input: &input, cwd: target.project.root() }, target.registry());
    if admits { None } else { explain(&format!("`if` compares no pattern for {tool}"), "test the input in the script") }
}

/// In `Edit|Write(*.py)`, the one pattern is meant for both.
pub(super) fn share_pattern(rules: &[&str]) -> Vec<String> {
    let is_on_files = |tool: &str| {
        Tool::named(tool).is_some_and(|it| matches!(it.kind, ToolKind::WritesFiles | ToolKind::ReadsFiles))
    };
    let shared = rules
        .last()
        .map(|last| Permission::parse(last))
        .filter(|last| is_on_files(last.tool))
        .and_then(|last| last.pattern);
    let complete =
        |rule: &&str| shared.filter(|_| is_on_files(rule)).map_or((*rule).to_owned(), |it| format!("{rule}({it})"));
    rules.iter().map(complete).collect()
}

/// Gives a handler the first rule as its `if`, and a copy of it for each of the others.
pub(super) fn one_handler_for_each(handler: &Place, rules: &[&str]) -> Vec<Option<Edit>> {
    let copy = |rule: &&str| {
        let mut copy = handler.value()?.as_object()?.clone();
        copy.insert("if".to_owned(), (*rule).into());
        Edit::insert_after(handler, &copy.into())
    };
    rules
        .iter()
        .take(1)
        .map(|rule| Edit::set(&handler.child("if"), *rule))
        .chain(rules.iter().skip(1).map(copy))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::Error;
    use crate::testing::{mends, quiet, reports};

    #[test]
    fn each_rule_gets_a_handler() {
        mends(&RULE, RULE.bad, r#""if": "Bash(npm publish *)"},"#);
        mends(&RULE, GATE.fields(r#""if": "Bash(rm *|dd *)""#), r#""if": "Bash(dd *)""#);
        mends(
            &RULE,
            Example::hook("PreToolUse", "").command("true").fields(r#""if": "Edit|Write(*.py)""#),
            r#""Edit(*.py)""#,
        );
        mends(&RULE, GATE.fields(r#""if": "bash(rm *)""#), r#""Bash(rm *)""#);
        mends(&RULE, GATE.fields(r#""if": "git push""#), r#""Bash(git push *)""#);
        mends(&RULE, GATE.fields(r#""if": "Edit(*.py)""#), r#""Bash|Edit""#);
    }

    #[test]
    fn what_is_no_rule_is_reported_and_rules_are_quiet() {
        reports(&RULE, Error, Example::hook("Stop", "").command("true").fields(r#""if": "Bash(git *)""#));
        reports(&RULE, Error, GATE.fields(r#""if": "tool_input.command.includes('rm')""#));
        reports(&RULE, Error, GATE.fields(r#""if": "Bash(^git\\s+push)""#));
        quiet(&RULE, GATE.fields(r#""if": "Bash(git commit:*)""#));
        quiet(&RULE, GATE.fields(r#""if": "Bash(/usr/bin/git *)""#));
        quiet(&RULE, GATE.fields(r#""if": "Bash""#));
        quiet(
            &RULE,
            Example::hook("PreToolUse", "Edit|Write").command("true").fields(r#""if": "Edit(src/**/*.{ts,tsx})""#),
        );
    }
}
