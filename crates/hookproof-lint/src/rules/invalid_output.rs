use std::collections::HashSet;

use hookproof_engine::{ANSWER_FIELDS, Decision, Event, Output, OutputError};
use hookproof_script::{Ending, Language, Status, Stream, Subject, Text, Write};
use serde_json::Value;

use crate::fix::answer::reshaped;
use crate::fix::script::{Edits, arguments_of, find_in, with_blanks};
use crate::{Attempt, Check, Death, Example, Fix, Reading, Report, Rule, Rung, Severity, Target, Verdict};

pub static RULE: Rule = Rule {
    name: "invalid-output",
    rung: Rung::Decision,
    summary: "A hook answers with JSON that the event's schema rejects or ignores.",
    explanation: "\
Claude Code throws away an answer that does not parse, has a value outside the schema, or lacks `hookEventName`, and it \
ignores keys that it does not know or that stand at the wrong level. Either way a refusal does not block. On \
`PreToolUse` the values are `allow`, `deny` and `ask` under `hookSpecificOutput.permissionDecision`, or `block` under \
the older top-level `decision`. `\"continue\": false` lets the tool run, and `ask` together with exit 2 just blocks.

The rule is quiet about JSON that works and has spare keys, and about JSON that is only a line of a log.

`--fix` reshapes the object where it is written. Where it cannot, `--unsafe-fixes` refuses with exit 2 instead.",
    bad: Example::BASH.command(r#"grep -q 'rm -rf' && echo '{"permissionDecision": "deny", "reason": "no deleting"}'; exit 0"#),
    good: Example::BASH.command(r#"grep -q 'rm -rf' && echo '{"decision": "block", "reason": "no deleting"}'; exit 0"#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let mut seen = HashSet::new();
    let death = (target.intent.is_gate && !target.intent.can_refuse()).then_some(Death::NeverBlocks);
    let has_answer = target
        .intent
        .readings
        .iter()
        .any(|reading| !reading.attempts.is_empty() && !reading.answer.to_model.is_empty());
    for (ending, reading, refuses) in target.intent.endings(target.facts) {
        // What is wrong with a refusal on an event without a veto is the event.
        for attempt in reading.attempts.iter().filter(|_| !refuses || target.hook.event.has_veto()) {
            let write = &target.facts.writes[attempt.write];
            let Some((severity, at, message, fix)) = fault(target, ending, reading, attempt, write) else { continue };
            let at = at.and_then(|word| locate_word(&attempt.text, &word)).unwrap_or_else(|| write.at.clone());
            // An answer that depends on a variable is likely another client's.
            let is_for_others = !refuses
                && has_answer
                && target.facts.tests_before(ending).any(|(test, _)| matches!(test.subject, Subject::Outside(_)));
            if seen.insert((at.clone(), message.clone())) {
                let finding =
                    report.add(if is_for_others { Severity::Advice } else { severity }, target.locate(&at), message);
                finding
                    .help(help(target.hook.event, attempt))
                    .kills(death.filter(|_| refuses && severity == Severity::Error))
                    .fix(fix().or_else(|| {
                        refuse_by_status(target, ending, attempt).filter(|_| refuses && !reading.objects())
                    }));
            }
        }
    }
}

/// An answer that cannot be reshaped still makes a reason, and the exit status can do the refusing.
fn refuse_by_status(target: &Target<'_>, ending: &Ending, attempt: &Attempt) -> Option<Fix> {
    let write = &target.facts.writes[attempt.write];
    let is_elsewhere = |(other, _, refuses): (&Ending, _, bool)| {
        !refuses && target.facts.writes_before(other).any(|it| it.at == write.at)
    };
    let is_possible = attempt.verdict == Some(Verdict::Refuse)
        && write.stream == Stream::Stdout
        && ending.status == Status::Code(0)
        && target.hook.event.spec().heeds_exit_2
        && !target.intent.endings(target.facts).any(is_elsewhere);
    let edits = || [target.to_stderr(write), target.exit_after(&write.at, write.language, 2)].concat();
    is_possible.then(edits).and_then(|edits| Fix::risky("write it to stderr and exit 2", edits))
}

/// The severity, the key to point at, the message and the fix.
type Fault<'a> = (Severity, Option<String>, String, Box<dyn FnOnce() -> Option<Fix> + 'a>);

fn fault<'a>(
    target: &'a Target<'a>,
    ending: &'a Ending,
    reading: &Reading,
    attempt: &'a Attempt,
    write: &'a Write,
) -> Option<Fault<'a>> {
    let event = target.hook.event;
    let is_meant = matches!(attempt.verdict, Some(Verdict::Refuse | Verdict::Ask));
    let result = match attempt.verdict {
        _ if reading.answer.decision == Decision::Block => "only the exit status blocks",
        Some(Verdict::Refuse | Verdict::Ask) => event.spec().otherwise,
        _ => "the answer has no effect",
    };
    let severity = if reading.answer.decision == Decision::Block { Severity::Warning } else { Severity::Error };
    if write.stream != Stream::Stdout {
        let message = format!("this answer does not go to stdout, so {result}");
        let fix = Box::new(move || Fix::safe("write it to stdout", to_stdout(target, write)));
        return (is_meant && !reading.objects()).then_some((Severity::Error, None, message, fix));
    }
    if attempt.text.native {
        let fix = Box::new(move || Fix::safe("encode it as JSON", encoded(target, write)));
        return attempt.is_answer().then_some((
            severity,
            None,
            format!("this prints the language's own notation, which is not JSON, so {result}"),
            fix,
        ));
    }
    let json = match &attempt.json {
        Ok(json) => json,
        Err(error) => {
            let cause = error.split(" at line").next().unwrap_or_default();
            let is_certain = attempt.text.holes().all(|(_, hole)| hole.safe || hole.subject != Subject::Unknown)
                && attempt.text.parts.len() < 200;
            let fix = Box::new(move || Fix::safe("remove the comma", [without_trailing_comma(target, attempt)]));
            return (attempt.is_answer() && is_certain).then_some((
                severity,
                None,
                format!("this is not valid JSON ({cause}), so {result}"),
                fix,
            ));
        }
    };
    if !json.is_object() {
        let what = if json.is_string() { "is encoded twice" } else { "is a list, and not one object" };
        return Some((severity, None, format!("this answer {what}, so {result}"), Box::new(|| None)));
    }
    let reshape = Box::new(move || reshaped(target, attempt, json));
    match Output::check(json.clone(), event, target.release()) {
        Output::Invalid(OutputError::Schema(violations)) => {
            let is_known =
                |found: &Option<String>| !found.as_deref().is_some_and(|found| found.contains(Text::STAND_IN));
            let violation =
                violations.iter().find(|it| is_known(&it.found) && (it.found.is_some() || !has_unknown_keys(json)))?;
            let key =
                violation.route.to_string().rsplit('.').next().map(str::to_owned).filter(|_| violation.found.is_some());
            Some((severity, key, format!("{violation}, so {result}"), reshape))
        }
        Output::Invalid(error) => {
            Some((severity, Some("hookEventName".to_owned()), format!("{error}, so {result}"), reshape))
        }
        _ if attempt.verdict == Some(Verdict::Ask) && ending.status == Status::Code(2) && event.has_veto() => {
            let is_asking = |index: usize| target.intent.readings[index].verdict() == Some(Verdict::Ask);
            let fix = Box::new(move || {
                Fix::risky("exit 0", [target.own_literal(ending, is_asking).and_then(|two| target.replace(two, "0"))])
            });
            Some((
                Severity::Error,
                Some("ask".to_owned()),
                "exit 2 overrules this `ask`, so the call is blocked and nobody is asked".to_owned(),
                fix,
            ))
        }
        _ if is_meant
            && !reading.objects()
            && reading.attempts.len() == 1
            && reading.plain.is_empty()
            && event.has_veto() =>
        {
            let (key, _) = json.as_object()?.iter().find(|(key, value)| {
                Verdict::of_entry(key, value).is_some() || *key == "continue" || value.is_object()
            })?;
            let cause = if key == "continue" {
                "`continue: false` stops Claude only after the tool".to_owned()
            } else {
                format!("`{key}` means nothing here on {event}")
            };
            Some((Severity::Error, Some(key.clone()), format!("{cause}, so {result}"), reshape))
        }
        _ => {
            let key = ignored_key(json, event).filter(|_| {
                reading.answer.to_model.is_empty() && reading.answer.to_user.is_empty() && !reading.objects()
            })?;
            Some((
                if key == "permissionDecision" { Severity::Advice } else { Severity::Warning },
                Some(key.to_owned()),
                format!("`{key}` means nothing here on {event}, so nobody sees it"),
                reshape,
            ))
        }
    }
}

fn has_unknown_keys(json: &Value) -> bool {
    json["hookSpecificOutput"].get(Text::STAND_IN).is_some()
}

/// A key that is meant to tell somebody something, or to change the call, and is not in the schema.
fn ignored_key(json: &Value, event: Event) -> Option<&str> {
    const MEANT: [&str; 11] = [
        "additionalcontext",
        "context",
        "feedback",
        "message",
        "warning",
        "systemmessage",
        "updatedinput",
        "modifiedinput",
        "permissiondecision",
        "hookspecificoutput",
        "addtocontext",
    ];
    let specific = event.spec().output.unwrap_or_default();
    let levels = [(json, ANSWER_FIELDS), (&json["hookSpecificOutput"], specific)];
    let is_log = ["level", "timestamp", "time", "ts"].iter().any(|key| json.get(key).is_some());
    levels.into_iter().filter(|_| !is_log).find_map(|(object, fields)| {
        let mut entries = object
            .as_object()?
            .iter()
            .filter(|(key, value)| *value != "" && fields.iter().all(|field| field.name != *key));
        entries.find(|(key, _)| MEANT.contains(&&*key.to_lowercase().replace('_', ""))).map(|(key, _)| key.as_str())
    })
}

fn locate_word(text: &Text, word: &str) -> Option<hookproof_script::Span> {
    let start = text.sample().find(&format!("\"{word}\""))? + 1;
    text.locate(start..start + word.len())
}

fn help(event: Event, attempt: &Attempt) -> String {
    let inside = |fields: &str| {
        format!(r#"answer {{"hookSpecificOutput": {{"hookEventName": "{event}", {fields}}}}} on stdout, and exit 0"#)
    };
    match (event, attempt.verdict) {
        (_, Some(Verdict::Allow)) => "to let the action pass, print nothing".to_owned(),
        (Event::PreToolUse, Some(Verdict::Ask)) => {
            inside(r#""permissionDecision": "ask", "permissionDecisionReason": "…""#)
        }
        (Event::PreToolUse, Some(_)) => inside(r#""permissionDecision": "deny", "permissionDecisionReason": "…""#),
        (Event::PermissionRequest, _) => inside(r#""decision": {"behavior": "deny", "message": "…"}"#),
        (_, Some(_)) => r#"answer {"decision": "block", "reason": "…"} on stdout"#.to_owned(),
        _ if event.spec().output.is_some_and(|fields| fields.iter().any(|field| field.name == "additionalContext")) => {
            inside(r#""additionalContext": "…""#)
        }
        _ => r#"answer {"systemMessage": "…"} on stdout"#.to_owned(),
    }
}

fn to_stdout(target: &Target<'_>, write: &Write) -> Edits {
    let remove = |text: &str| target.replace(&with_blanks(&find_in(&write.at, text)?), "");
    let rename = |from: &str, to: &str| target.replace(&find_in(&write.writer, from)?, to);
    let edit = match &write.diverted {
        Some(redirect) => target.replace(&with_blanks(redirect), "").filter(|_| redirect.text().contains('>')),
        None => remove(">&2")
            .filter(|_| !write.at.text().contains("1>&2"))
            .or_else(|| remove("1>&2"))
            .or_else(|| remove(", file=sys.stderr")),
    };
    vec![edit.or_else(|| rename("console.error", "console.log")).or_else(|| rename("stderr", "stdout"))]
}

fn encoded(target: &Target<'_>, write: &Write) -> Edits {
    let encoder = if write.language == Language::Python { "json.dumps" } else { "JSON.stringify" };
    let wrap = arguments_of(&write.at)
        .filter(|value| !value.text().contains("flush="))
        .and_then(|value| target.replace(&value, format!("{encoder}({})", value.text())));
    [target.importing(&write.at, write.language, &["json"]), vec![wrap]].concat()
}

fn without_trailing_comma(target: &Target<'_>, attempt: &Attempt) -> Option<crate::Edit> {
    let sample = attempt.text.sample();
    let (comma, _) = sample.match_indices(',').find(|(at, _)| sample[at + 1..].trim_start().starts_with('}'))?;
    target.replace(&attempt.text.locate(comma..comma + 1)?, "")
}
