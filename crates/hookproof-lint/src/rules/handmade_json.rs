use std::collections::HashSet;

use hookproof_script::{Hole, Language, Status, Stream, Subject, Write, is_talkative};

use crate::fix::script::Edits;
use crate::{Check, Example, Fix, Report, Rule, Rung, Severity, Target};

pub static RULE: Rule = Rule {
    name: "handmade-json",
    rung: Rung::Decision,
    summary: "Run-time text is pasted into JSON without an encoder.",
    explanation: "\
One quote, backslash or line break in the pasted text makes the answer invalid, and Claude Code throws it away. A gate \
that quotes the command in its reason is thus open to every command with a quote in it.

The rule is quiet about constants, numbers, and text that has been escaped. Where exit 2 blocks whatever becomes of the \
JSON, or the text is seldom odd, it is advice.

`--unsafe-fixes` encodes the text in place.",
    bad: Example::BASH.script(
        "guard.sh",
        r#"#!/bin/bash
command=$(jq -r .tool_input.command) || exit 2
if [[ "$command" == *"rm -rf"* ]]; then
  echo "{\"decision\": \"block\", \"reason\": \"refused: $command\"}"
fi
"#,
    ),
    good: Example::BASH.script(
        "guard.sh",
        r#"#!/bin/bash
command=$(jq -r .tool_input.command) || exit 2
if [[ "$command" == *"rm -rf"* ]]; then
  jq -n --arg reason "refused: $command" '{decision: "block", reason: $reason}'
fi
"#,
    ),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let mut seen = HashSet::new();
    for (ending, reading, refuses) in target.intent.endings(target.facts) {
        for attempt in reading.attempts.iter().filter(|attempt| !attempt.text.native && attempt.is_answer()) {
            let write = &target.facts.writes[attempt.write];
            for (_, hole) in attempt.text.holes().filter(|(_, hole)| !hole.safe && write.stream == Stream::Stdout) {
                let (what, is_often_odd) = match &hole.subject {
                    Subject::Payload { field, .. } if field.is_empty() => ("the payload".to_owned(), true),
                    Subject::Payload { field, .. } => (format!("`{field}`"), field != "cwd"),
                    Subject::Program(name) => (format!("the output of {name}"), is_talkative(name)),
                    Subject::File(_) => ("a file's text".to_owned(), hole.least > 0),
                    Subject::Error => ("an error's message".to_owned(), true),
                    Subject::Outside(_) | Subject::Unknown => continue,
                };
                if !seen.insert(&hole.at) {
                    continue;
                }
                let result = if refuses && ending.status != Status::Code(2) {
                    target.hook.event.spec().otherwise
                } else {
                    "what it says is lost"
                };
                let severity =
                    if is_often_odd && ending.status != Status::Code(2) { Severity::Warning } else { Severity::Advice };
                report
                    .add(
                        severity,
                        target.locate(&hole.at),
                        format!(
                            "if {what} holds a quote, a backslash or a line break, the JSON is invalid and {result}"
                        ),
                    )
                    .help("build the answer with `jq -n --arg`, `json.dumps` or `JSON.stringify`")
                    .fix(Fix::risky("encode the text", encoded(target, write, hole)));
            }
        }
    }
}

fn encoded(target: &Target<'_>, write: &Write, hole: &Hole) -> Edits {
    let written = hole.at.text();
    let wrap = |open: &str, close: &str, encode: fn(&str) -> String| match written
        .strip_prefix(open)
        .and_then(|rest| rest.strip_suffix(close))
    {
        Some(inner) => format!("{open}{}{close}", encode(inner)),
        None => encode(written),
    };
    let replacement = match write.language {
        Language::Shell => {
            wrap("\"", "\"", |text| format!("$(jq -rn --arg text \"{text}\" '$text | tojson | .[1:-1]')"))
        }
        Language::Python => wrap("{", "}", |text| format!("json.dumps(str({text}))[1:-1]")),
        _ => wrap("${", "}", |text| format!("JSON.stringify(String({text})).slice(1, -1)")),
    };
    let is_possible = target.language_round(&hole.at) == Some(write.language)
        && !written.starts_with('(')
        && !written.contains('!')
        && (write.language != Language::Shell
            || (written.contains('$') && target.facts.launches.iter().any(|launch| launch.name() == "jq")));
    [
        target.importing(&hole.at, write.language, &["json"]),
        vec![target.replace(&hole.at, replacement).filter(|_| is_possible)],
    ]
    .concat()
}
