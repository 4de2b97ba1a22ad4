use std::collections::HashSet;

use hookproof_engine::Availability;
use hookproof_script::{PatternKind, Text};

use crate::{Check, Example, Report, Rule, Rung, Severity, Target};

pub static RULE: Rule = Rule {
    name: "partial-updated-input",
    rung: Rung::Decision,
    summary: "`updatedInput` drops the call's other fields.",
    explanation: "\
`updatedInput` replaces the whole input; it is not merged. Without a required field the call fails. Without an optional \
one, such as Bash's `timeout` or `run_in_background`, the call quietly does something else than Claude asked for.

Copy `tool_input`, and change the copy.",
    bad: Example::BASH.command(
        r#"jq '{hookSpecificOutput: {hookEventName: "PreToolUse", updatedInput: {command: ("nice " + .tool_input.command)}}}'"#,
    ),
    good: Example::BASH.command(
        r#"jq '{hookSpecificOutput: {hookEventName: "PreToolUse", updatedInput: (.tool_input + {command: ("nice " + .tool_input.command)})}}'"#,
    ),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let mut seen = HashSet::new();
    for (ending, reading, _) in target.intent.endings(target.facts) {
        let Some(input) = reading.answer.updated_input.as_ref().and_then(|input| input.as_object()) else { continue };
        let Some(write) = reading.attempts.last().map(|attempt| &target.facts.writes[attempt.write]) else { continue };
        let patterns = target.facts.patterns_before(ending).filter(|(field, pattern, condition)| {
            *field == "tool_name" && pattern.kind == PatternKind::Equals && condition.holds
        });
        let named: Vec<_> = patterns.map(|(_, pattern, _)| pattern.text.as_str()).collect();
        let mut tools = target.matched_tools().filter(|tool| {
            tool.availability == Availability::Always
                && (named.is_empty() || named.contains(&tool.name))
                && tool.input.iter().any(|field| input.contains_key(field.name))
        });
        let Some(tool) = tools.next().filter(|_| !input.contains_key(Text::STAND_IN) && seen.insert(&write.at)) else {
            continue;
        };
        let dropped = || tool.input.iter().filter(|field| !input.contains_key(field.name));
        let (severity, message) = match dropped().find(|field| field.required) {
            Some(field) => (
                Severity::Error,
                format!(
                    "`updatedInput` replaces the whole input, and without `{}` the {} call fails",
                    field.name, tool.name
                ),
            ),
            None => {
                let names: Vec<_> = dropped().take(3).map(|field| format!("`{}`", field.name)).collect();
                if names.is_empty() {
                    continue;
                }
                let severity = if input.len() == 1 { Severity::Warning } else { Severity::Advice };
                (
                    severity,
                    format!("`updatedInput` replaces the whole input, so the call loses its {}", names.join(", ")),
                )
            }
        };
        report.add(severity, target.locate(&write.at), message).help("start from a copy of `tool_input`");
    }
}
