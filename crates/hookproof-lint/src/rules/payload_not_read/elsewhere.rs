//! The payload is sought in a variable, an argument or a placeholder.

use std::collections::HashSet;

use hookproof_config::settings::locate_in_string;
use hookproof_engine::ToolKind;
use hookproof_script::{Language, OutsideRead, PatternKind, Subject};

use super::edits::from_stdin;
use crate::{Death, Edit, Fix, Report, Target};

/// What people expect in a variable, by the end of its name, and where it really is.
const EXPECTED: &[(&[&str], &str)] = &[
    (&["FILE_PATH", "FILE_PATHS", "FILEPATH", "FILE", "FILES", "INPUT_PATH", "FILE_NAME"], "tool_input.file_path"),
    (&["COMMAND", "CMD"], "tool_input.command"),
    (&["CONTENT"], "tool_input.content"),
    (&["TOOL_NAME", "TOOL"], "tool_name"),
    (&["TOOL_INPUT", "TOOL_INPUT_JSON", "TOOL_ARGS", "TOOL_ARGUMENTS", "TOOL_PARAMS", "TOOL_PARAMETERS"], "tool_input"),
    (&["OUTPUT", "RESULT", "RESPONSE"], "tool_response"),
    (&["PROMPT", "USER_MESSAGE", "USER_INPUT"], "prompt"),
    (&["NOTIFICATION", "NOTIFICATION_MESSAGE"], "message"),
    (&["HOOK_EVENT", "HOOK_EVENT_NAME"], "hook_event_name"),
    (&["STOP_HOOK_ACTIVE"], "stop_hook_active"),
    (&["TRANSCRIPT_PATH"], "transcript_path"),
    (&["INPUT", "PAYLOAD", "HOOK_DATA", "EVENT_DATA", "ARGUMENTS"], ""),
];
/// The words that may come before those ends.
const LEADS: &[&str] =
    &["CLAUDE", "CODE", "CC", "HOOK", "TOOL", "USE", "INPUT", "ARG", "BASH", "USER", "EDITED", "MODIFIED"];

pub(super) fn check_variables(target: &Target<'_>, report: &mut Report) {
    let facts = target.facts;
    let reads_stdin = !facts.field_reads.is_empty() || facts.tests.iter().any(|test| test.subject.field().is_some());
    let matched: HashSet<_> = facts
        .tests
        .iter()
        .filter(|test| test.pattern().is_some())
        .filter_map(|test| match &test.subject {
            Subject::Outside(name) => Some(name.as_str()),
            _ => None,
        })
        .collect();
    let sought = |read: &'_ OutsideRead| {
        let is_used = read.parsed || matched.contains(&*read.name);
        let field = expected_field(target, read, is_used).filter(|_| !read.has_fallback)?;
        // A script that reads stdin too has the variable for some other caller.
        let is_relied_on = if reads_stdin {
            is_used && decides_alone(target, &read.name)
        } else {
            facts.is_complete() || read.at.path().is_none() && facts.files.is_empty()
        };
        (is_relied_on && !target.registry().variables_for(target.hook).contains_key(std::ffi::OsStr::new(&read.name)))
            .then_some(field)
    };
    let wrong: Vec<_> = facts.outside_reads.iter().filter_map(|read| Some((read, sought(read)?))).collect();
    let mut seen = HashSet::new();
    for (read, field) in wrong.iter().filter(|(read, _)| seen.insert(&read.name)) {
        let what = if read.is_argument() {
            "a hook is given no arguments".to_owned()
        } else {
            format!("nothing sets {} for a hook", read.name)
        };
        let place =
            if field.is_empty() { "the JSON on stdin".to_owned() } else { format!("`{field}` from the JSON on stdin") };
        let is_free = facts.stdin_reads.iter().all(|read| read.at.text().contains("/dev/null"));
        report
            .error(target.locate(&read.at), format!("{what}, so this is always empty"))
            .help(format!("read {place}"))
            .kills(decides_alone(target, &read.name).then_some(Death::NeverBlocks))
            .fix(Fix::safe("read the payload from stdin", from_stdin(target, &wrong)).filter(|_| is_free));
    }
}

/// Whether every refusal needs this variable to match something.
fn decides_alone(target: &Target<'_>, name: &str) -> bool {
    let is_on = |subject: &Subject| matches!(subject, Subject::Outside(own) if own == name);
    let mut refusals = target.intent.refusing(target.facts);
    !target.intent.refusals.is_empty()
        && refusals.all(|(ending, _)| {
            target
                .facts
                .tests_before(ending)
                .any(|(test, condition)| condition.holds && test.pattern().is_some() && is_on(&test.subject))
        })
}

/// The field that a variable or an argument is expected to hold, if it is expected to hold any.
fn expected_field(target: &Target<'_>, read: &OutsideRead, is_used: bool) -> Option<&'static str> {
    let is_parsed = target.facts.outside_reads.iter().any(|other| other.parsed && other.name == read.name);
    let whole_or_input = || {
        if read.at.source.text.contains("tool_input") || !target.hook.event.is_tool_event() { "" } else { "tool_input" }
    };
    let primary = target.matched_tools().find_map(|tool| match tool.kind {
        ToolKind::Shell => Some("tool_input.command"),
        ToolKind::ReadsFiles | ToolKind::WritesFiles => Some("tool_input.file_path"),
        ToolKind::Other => None,
    });
    let patterns = || {
        target
            .facts
            .tests
            .iter()
            .filter(|test| test.subject == Subject::Outside(read.name.clone()))
            .filter_map(|test| test.pattern())
    };
    if read.is_argument() {
        let takes_options =
            patterns().any(|pattern| pattern.text.starts_with('-') && pattern.kind != PatternKind::Contains);
        let is_sought = read.name == "1" && is_used && !takes_options;
        return if is_parsed { Some(whole_or_input()) } else { primary.filter(|_| is_sought) };
    }
    let name = read.name.to_uppercase();
    let fits = |end: &str| {
        let lead = name.strip_suffix(end).filter(|lead| lead.is_empty() || lead.ends_with('_'));
        // A bare name such as FILE is as likely to be the script's own, set by code that was not followed.
        let is_plain =
            !["CLAUDE_", "TOOL_", "HOOK_", "USER_PROMPT", "STOP_HOOK"].iter().any(|start| name.starts_with(start));
        lead.is_some_and(|lead| lead.split_terminator('_').all(|word| LEADS.contains(&word)))
            && (!is_plain || read.at.path().is_none() || (is_used && read.language != Language::Shell))
    };
    match EXPECTED.iter().find(|(ends, _)| ends.iter().any(|end| fits(end))).map(|(_, field)| *field) {
        Some("tool_input" | "") if is_parsed => Some(whole_or_input()),
        None if is_parsed && target.intent.is_gate && decides_alone(target, &read.name) => Some(whole_or_input()),
        // A switch is compared whole, and a command or a path is searched.
        None if name.starts_with("CLAUDE_")
            && decides_alone(target, &read.name)
            && patterns().any(|it| it.kind != PatternKind::Equals) =>
        {
            primary
        }
        field => field,
    }
}

/// Nothing fills in a `{{tool_input.command}}` in the handler's command.
pub(super) fn check_placeholder(target: &Target<'_>, report: &mut Report) {
    let place = target.hook.place.child("command");
    let command = place.value().and_then(|value| value.as_str()).unwrap_or_default();
    for (start, _) in command.match_indices("{{") {
        let Some((inner, _)) = command[start + 2..].split_once("}}") else { break };
        let name = inner.trim().to_uppercase().replace('.', "_");
        let is_meant = |(ends, _): &&(&[&str], &str)| ends.iter().any(|end| name.ends_with(end));
        let Some((_, field)) = EXPECTED
            .iter()
            .find(is_meant)
            .filter(|_| !name.starts_with('_') && hookproof_shell::is_variable_name(&name))
        else {
            continue;
        };
        let (range, value) = (start..start + inner.len() + 4, format!("$(jq -r .{field})"));
        let is_simple = command.matches("{{").count() == 1
            && command[..start].ends_with('"')
            && target.facts.stdin_reads.is_empty();
        report
            .error(
                locate_in_string(&place, range.clone()),
                "Claude Code fills in no placeholders, so the hook gets this text as it stands",
            )
            .help(format!("write {value}"))
            .fix(Fix::safe(
                "read the payload from stdin",
                is_simple.then(|| Some(Edit::InString(place.clone(), range, value))),
            ));
    }
}
