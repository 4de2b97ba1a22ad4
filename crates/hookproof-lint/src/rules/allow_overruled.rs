use hookproof_engine::{Call, Decision, Event, Rule as Permission, Tool};
use hookproof_script::{Pattern, PatternKind};
use serde_json::json;

use crate::{Check, Example, Report, Rule, Rung, Target};

const HOOK: Example = Example::BASH.script(
    "allow.sh",
    r#"#!/bin/sh
case $(jq -r .tool_input.command) in
  "git push --dry-run")
    echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}' ;;
esac
"#,
);

pub static RULE: Rule = Rule {
    name: "allow-overruled",
    rung: Rung::Decision,
    summary: "The hook answers `allow` to a call that a deny or an ask rule overrules.",
    explanation: "\
A hook's `allow` skips the usual prompt, and no more: `permissions.deny` still refuses the call, and `permissions.ask` \
still asks. So a hook cannot carve an exception out of such a rule. It is reported when a call made from the hook's own \
pattern, or from its `if`, meets one.",
    bad: HOOK.settings(r#""permissions": {"ask": ["Bash(git push *)"]}"#),
    good: HOOK.settings(r#""permissions": {"ask": ["Bash(git push --force *)"]}"#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let (hook, facts) = (target.hook, target.facts);
    if !matches!(hook.event, Event::PreToolUse | Event::PermissionRequest) {
        return;
    }
    let condition = hook.handler.condition.as_deref().map(Permission::parse);
    for (ending, ..) in
        target.intent.endings(facts).filter(|(_, reading, _)| reading.answer.decision == Decision::Allow)
    {
        let held = facts.patterns_before(ending).filter(|(_, _, condition)| condition.holds);
        let mut inputs: Vec<_> = held
            .filter_map(|(field, pattern, _)| Some((field.strip_prefix("tool_input.")?, sample(pattern)?)))
            .collect();
        let primary = |rule: Permission<'_>| {
            Some((Tool::named(rule.tool)?.primary?, rule.pattern?.trim_end_matches([':', '*', ' ']).replace('*', "x")))
        };
        if inputs.is_empty() {
            inputs.extend(condition.and_then(primary));
        }
        for (field, value) in inputs {
            let value = if field == "file_path" {
                target.project.root().join(value.trim_start_matches('/')).to_string_lossy().into_owned()
            } else {
                value
            };
            let input = json!({field: value});
            let tools = ["Bash", "Edit", "Write", "Read", "WebFetch"]
                .into_iter()
                .filter(|tool| hook.matcher.matches(tool) && condition.is_none_or(|it| it.tool == *tool));
            let tools = tools.filter(|tool| Tool::named(tool).is_some_and(|it| it.primary == Some(field)));
            let mut restrictions = tools.filter_map(|tool| {
                target.registry().restriction_on(&Call { tool, input: &input, cwd: target.project.root() })
            });
            // An ask rule is what brings a PermissionRequest about, so there the hook's answer stands.
            let Some(restriction) =
                restrictions.find(|it| hook.event == Event::PreToolUse || it.decision == Decision::Block)
            else {
                continue;
            };
            let result = if restriction.decision == Decision::Block { "is refused" } else { "is asked about" };
            let at = facts.writes_before(ending).next_back().map_or(&ending.at, |write| &write.at);
            report
                .warning(target.locate(at), format!("this allows `{value}`, which {result} all the same"))
                .related(restriction.place.location(), "this rule overrules any hook")
                .help("narrow the rule, or remove it and let the hook decide both ways");
            return;
        }
    }
}

/// Text that the pattern matches, where that is plain to see.
fn sample(pattern: &Pattern) -> Option<String> {
    let text = match pattern.kind {
        PatternKind::Regex(_) => {
            let spaced = ["\\s+", "\\s", "[[:space:]]+", " +"]
                .iter()
                .fold(pattern.text.clone(), |text, space| text.replace(space, " "));
            let bare =
                ["\\s*", " *", "\\b", ".*", "^", "$", "\\"].iter().fold(spaced, |text, mark| text.replace(mark, ""));
            // Of a group, the first branch will do, and a permission rule looks at no more than the start.
            let plain = bare.replace("(?:", "").replace(['(', '?'], "");
            plain.split(['[', '|', ')', '+', '{', '*']).next()?.to_owned()
        }
        PatternKind::Glob => pattern.text.replace('\\', "").replace("/*", "/x").replace('*', ""),
        _ => pattern.text.clone(),
    };
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::Warning;
    use crate::testing::{quiet, reports};

    #[test]
    fn only_a_rule_that_meets_the_allowed_call_counts() {
        reports(&RULE, Warning, HOOK.settings(r#""permissions": {"deny": ["Bash(git *)"]}"#));
        reports(&RULE, Warning, HOOK.settings(r#""permissions": {"ask": ["Bash"]}"#));
        quiet(&RULE, HOOK.settings(r#""permissions": {"deny": ["Bash(rm *)", "Read(.env)"]}"#));
    }
}
