use std::collections::HashSet;

use hookproof_engine::Event;
use hookproof_script::{FieldRead, Language};

use crate::fix::script::{after, before, quote_of, with_quotes};
use crate::project::fields::sends;
use crate::{Check, Death, Edit, Example, Fix, Report, Rule, Rung, Severity, Target};

pub static RULE: Rule = Rule {
    name: "unknown-payload-field",
    rung: Rung::Payload,
    summary: "A script reads a field that the event or the tool does not send.",
    explanation: "\
A field that is absent reads as empty, so no pattern matches it and the hook does nothing. A tool's arguments are under \
`tool_input`, its result is `tool_response`, and a prompt is `prompt`.

The rule is quiet when the right field is read too, as a fallback or anywhere else, and when the script also serves an \
event that sends the field. A field that is only logged is a warning if its right name is plain, and otherwise advice.

`--fix` puts in the right name.",
    bad: Example::BASH.script(
        "guard.py",
        r#"import json, sys

command = json.load(sys.stdin).get("command", "")
if "rm -rf" in command:
    print("recursive delete is not allowed", file=sys.stderr)
    sys.exit(2)
"#,
    ),
    good: Example::BASH.script(
        "guard.py",
        r#"import json, sys

command = json.load(sys.stdin).get("tool_input", {}).get("command", "")
if "rm -rf" in command:
    print("recursive delete is not allowed", file=sys.stderr)
    sys.exit(2)
"#,
    ),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let reads = &target.facts.field_reads;
    let is_sent: Vec<_> = reads.iter().map(|read| target.is_sent(read)).collect();
    let sent = || reads.iter().zip(&is_sent).filter(|(_, is_sent)| **is_sent).map(|(read, _)| read);
    let sent_fields: HashSet<_> = sent().map(|read| read.field.as_str()).collect();
    let tests_what_is_sent = sent().any(|read| read.tested && read.field != "tool_name" && read.field != "tool_input");
    let wrong = || reads.iter().zip(&is_sent).filter(|(_, is_sent)| !**is_sent).map(|(read, _)| read);
    // A field below a wrong one is wrong only because of it, and what is asked of it is asked of that one.
    let is_below = |read: &FieldRead| {
        read.field.split_once('.').is_some_and(|(top, rest)| !sends(target.hook.event, top) || rest.contains('.'))
    };
    let tested: HashSet<_> = wrong().filter(|read| read.tested).flat_map(|read| [&*read.field, top_of(read)]).collect();
    let mut seen = HashSet::new();
    for read in wrong().filter(|read| !is_below(read) && seen.insert(&read.at)) {
        let meant = target.meant_field(read);
        let is_fallback = read.alternatives.iter().any(|other| is_sent[*other])
            || sent_fields.contains(&*read.field)
            || meant.as_deref().is_some_and(|meant| sent_fields.contains(meant) && !is_only_way(target, read));
        let is_used = tested.contains(&*read.field) || read.required;
        let is_others = meant.is_none() && is_for_another_hook(target, read);
        let severity = match (&meant, is_used) {
            _ if is_fallback || is_others => continue,
            (Some(_), true)
                if !read.field.starts_with("tool_input.") || target.tools_at(read).is_some() || !tests_what_is_sent =>
            {
                Severity::Error
            }
            (Some(_), _) => Severity::Warning,
            (None, true)
                if !tests_what_is_sent
                    && (target.intent.is_gate || (is_known_elsewhere(read) && is_matched(target, read))) =>
            {
                Severity::Error
            }
            (None, true) if read.field.starts_with("tool_response.") || read.required => Severity::Warning,
            (None, _) if is_known_elsewhere(read) => continue,
            (None, _) => Severity::Advice,
        };
        let sender = match (read.field.contains('.'), target.tools_at(read).as_deref()) {
            (true, Some([tool])) => tool.name.to_owned(),
            (true, _) => "the tool".to_owned(),
            (false, _) => target.hook.event.to_string(),
        };
        let outcome = if read.required { "reading it crashes the hook" } else { "it is always empty" };
        let finding =
            report.add(severity, target.locate(&read.at), format!("{sender} sends no `{}`, so {outcome}", read.field));
        finding.kills((severity == Severity::Error && is_only_way(target, read)).then_some(Death::NeverBlocks));
        match meant {
            Some(meant) => finding
                .help(format!("read `{meant}`"))
                .fix(Fix::safe(format!("read `{meant}`"), [renamed(target, read, &meant)])),
            None => finding.help(format!("`hookproof fire {}` shows what it sends", target.hook.event)),
        };
    }
}

fn top_of(read: &FieldRead) -> &str {
    read.field.split('.').next().unwrap_or_default()
}

/// Whether every refusal needs this field to match something.
pub(super) fn is_only_way(target: &Target<'_>, read: &FieldRead) -> bool {
    let is_within =
        |field: &str| field.strip_prefix(&read.field).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let mut refusals = target.intent.refusing(target.facts);
    !target.intent.refusals.is_empty()
        && refusals.all(|(ending, _)| {
            let matched = || target.facts.patterns_before(ending).filter(|(.., condition)| condition.holds);
            let mut alternatives =
                matched().filter(|(field, _, condition)| !condition.required && *field != "tool_name").peekable();
            matched().any(|(field, _, condition)| condition.required && is_within(field))
                || (alternatives.peek().is_some() && alternatives.all(|(field, ..)| is_within(field)))
        })
}

fn is_matched(target: &Target<'_>, read: &FieldRead) -> bool {
    target.facts.tests.iter().any(|test| {
        test.pattern().is_some() && test.subject.field().is_some_and(|field| field.starts_with(&read.field))
    })
}

/// Whether some other event or tool sends it.
fn is_known_elsewhere(read: &FieldRead) -> bool {
    match read.field.strip_prefix("tool_input.") {
        Some(key) => hookproof_engine::TOOLS.iter().flat_map(|tool| tool.input).any(|field| field.name == key),
        None => Event::ALL.iter().any(|event| sends(*event, &read.field)),
    }
}

/// Whether the script is also registered where the field is sent.
fn is_for_another_hook(target: &Target<'_>, read: &FieldRead) -> bool {
    const NEARBY: usize = 200;
    let shares = |other: &Target<'_>| other.facts.files.iter().any(|file| Some(&*file.path) == read.at.path());
    target
        .project
        .targets()
        .take(NEARBY)
        .any(|other| other.index != target.index && shares(&other) && other.is_sent(read))
}

fn renamed(target: &Target<'_>, read: &FieldRead, meant: &str) -> Option<Edit> {
    let (key, quote) = (read.field.rsplit('.').next()?, quote_of(&read.at));
    let (parent, name) = meant.split_once('.').map_or((None, meant), |(parent, name)| (Some(parent), name));
    let parent = parent.filter(|_| !read.field.contains('.'));
    if read.at.text() != key {
        return None;
    }
    let quoted = with_quotes(&read.at);
    let is_javascript =
        target.language_round(&read.at).is_some_and(|language| !matches!(language, Language::Shell | Language::Python));
    // In `const { key } = payload` the key is also the variable's name.
    if is_javascript && read.at == read.expression {
        let rest = after(&read.at).split([',', '}']).next()?.trim_end();
        let entry =
            if name == key || rest.trim_start().starts_with(':') { name.to_owned() } else { format!("{name}: {key}") };
        let whole = read.at.with(read.at.start..read.at.end + rest.len());
        return match parent {
            Some(_) if rest.contains(['{', '[', '(']) => None,
            Some(parent) => target.replace(&whole, format!("{parent}: {{ {entry}{rest} }} = {{}}")),
            None => target.replace(&read.at, entry),
        };
    }
    let Some(parent) = parent else { return target.replace(&read.at, name) };
    let (parent, name) = (format!("{quote}{parent}{quote}"), format!("{quote}{name}{quote}"));
    let replacement = match before(&quoted) {
        lead if lead.ends_with(".get(") => format!("{parent}, {{}}).get({name}"),
        lead if lead.ends_with('[') => format!("{parent}][{name}"),
        lead if lead.ends_with('.') => format!("{parent}{}{name}", if is_javascript { "?." } else { "." }),
        _ => return None,
    };
    target.replace(&quoted, replacement)
}
