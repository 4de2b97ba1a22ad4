use std::collections::HashSet;

use hookproof_engine::{Audience, Event};
use hookproof_script::{Check as Question, Hole, Status, Stream, Subject, Write, is_talkative};

use crate::{Check, Example, Reading, Report, Rule, Rung, Target, Trigger, Wording};

pub static RULE: Rule = Rule {
    name: "message-unseen",
    rung: Rung::Decision,
    summary: "A warning or a piece of context reaches only the debug log.",
    explanation: "\
When a hook exits 0, its stderr goes to the debug log, and so does plain stdout on every event but a few such as \
`SessionStart` and `UserPromptSubmit`. To reach Claude, answer with `hookSpecificOutput.additionalContext`; to reach \
the user, with `systemMessage`. After a tool, stderr with exit 2 reaches Claude too.

The rule reports text that is worded as a warning or as advice, a summary of several lines, and what a checker such as \
`tsc` prints. It is quiet about progress notes and about reports of the hook's own errors.",
    bad: Example::BASH.command(r#"grep -q 'git push' && echo "Warning: run the tests first" >&2; exit 0"#),
    good: Example::BASH
        .command(r#"grep -q 'git push' && echo '{"systemMessage": "Warning: run the tests first"}'; exit 0"#),
    check: Check::Hook(check),
};

/// Plain text of this many characters and several lines is written to be read.
const SUMMARY: usize = 80;

fn check(target: &Target<'_>, report: &mut Report) {
    let (facts, event) = (target.facts, target.hook.event);
    if matches!(event, Event::WorktreeCreate | Event::SessionEnd) {
        return;
    }
    let successes = facts.endings.iter().filter(|ending| ending.status == Status::Code(0));
    let before_success: HashSet<_> =
        successes.flat_map(|ending| facts.writes_before(ending)).map(|write| &write.at).collect();
    // One message is often printed in many lines, under one condition.
    let (mut seen, mut conditions) = (HashSet::new(), HashSet::new());
    for (ending, reading, refuses) in target.intent.endings(facts) {
        let is_told = !reading.answer.to_model.is_empty()
            || reading.objects()
            || (!reading.attempts.is_empty() && !reading.answer.to_user.is_empty());
        let is_error = facts
            .tests_before(ending)
            .any(|(test, condition)| matches!(test.check, Question::Raises(_)) && condition.holds);
        if refuses
            || is_told
            || is_error
            || reading.is_opaque
            || !ending.exits_two.is_empty()
            || ending.status == Status::Unknown
        {
            continue;
        }
        for &index in &ending.writes {
            let write = &facts.writes[index];
            let is_unseen = match write.stream {
                Stream::Stdout => {
                    reading.plain.contains(&index)
                        && reading.attempts.is_empty()
                        && (event.spec().stdout_to == Audience::Nobody || !before_success.contains(&write.at))
                }
                Stream::Stderr => ending.status == Status::Code(0),
                Stream::Device | Stream::Elsewhere => false,
            };
            if is_unseen
                && seen.insert(&write.at)
                && is_message(target, index, reading)
                && conditions.insert(write.condition)
            {
                let channel = if write.stream == Stream::Stderr {
                    "with exit 0, stderr".to_owned()
                } else {
                    format!("on {event}, plain stdout")
                };
                report
                    .warning(
                        target.locate(&write.at),
                        format!("{channel} reaches only the debug log, so nobody sees this"),
                    )
                    .help(help(event));
            }
        }
    }
}

fn is_message(target: &Target<'_>, index: usize, reading: &Reading) -> bool {
    let (facts, write) = (target.facts, &target.facts.writes[index]);
    let cause = write.condition.map(|condition| (&facts.tests[condition.test], condition.holds));
    if is_checker_output(target, write) {
        return !target.intent.is_before_objection(index) && !target.intent.is_gate;
    }
    let is_document = |hole: &Hole| matches!(&hole.subject, Subject::File(Some(path)) if path.extension().is_some_and(|it| it == "md"));
    if write.stream == Stream::Stdout && write.text.holes().any(|(_, hole)| is_document(hole)) {
        return true;
    }
    let sample = write.text.sample();
    let wording = Wording::of(&sample);
    let is_own_trouble = match cause {
        Some((test, false)) if matches!(test.check, Question::Installed) => true,
        Some((test, true)) if matches!(test.subject, Subject::Outside(_)) => true,
        Some((test, _)) if matches!(test.check, Question::Exists) => wording.reports_fault,
        _ => wording.reports_fault && reading.trigger != Trigger::Match || sample.trim_start().starts_with('{'),
    };
    let is_on_match = cause.is_some_and(|(test, holds)| {
        holds
            && test.pattern().is_some()
            && (matches!(test.subject, Subject::File(_))
                || test.subject.field().is_some_and(|field| field != "tool_name"))
    });
    let is_summary = write.stream == Stream::Stdout
        && match sample.trim().lines().count() {
            0 | 1 => false,
            2 => sample.chars().count() >= SUMMARY,
            _ => true,
        };
    let is_sentence =
        sample.split_whitespace().count() >= 4 && !wording.is_progress && !sample.trim_end().ends_with("...");
    // Logs go to stderr, except where it is all that a hook for context writes.
    let is_for_reading = match write.stream {
        Stream::Stdout => sample.split_whitespace().count() > 5,
        _ => {
            target.hook.event.spec().stdout_to == Audience::Claude
                && !target.intent.is_gate
                && facts.writes.len() <= 4
                && facts.writes.iter().all(|other| other.stream != Stream::Stdout)
                && facts.file_changes.is_empty()
        }
    };
    !is_own_trouble
        && (wording.advises
            || (!target.intent.is_before_objection(index)
                && (is_summary
                    || (is_sentence && (is_on_match || is_for_reading || wording.refuses || wording.demands)))))
}

fn is_checker_output(target: &Target<'_>, write: &Write) -> bool {
    let mut programs = write
        .text
        .holes()
        .filter_map(|(_, hole)| if let Subject::Program(name) = &hole.subject { Some(name) } else { None });
    programs.any(|name| {
        is_talkative(name)
            && target.facts.launches.iter().any(|launch| launch.is_check() && launch.at.text().contains(name.as_str()))
    })
}

fn help(event: Event) -> &'static str {
    let has_context =
        event.spec().output.is_some_and(|fields| fields.iter().any(|field| field.name == "additionalContext"));
    match event {
        _ if event.spec().stdout_to == Audience::Claude => "print it to stdout and exit 0, and Claude sees it",
        Event::PostToolUse | Event::PostToolUseFailure => {
            "write it to stderr and exit 2, or answer with `hookSpecificOutput.additionalContext`"
        }
        _ if has_context && !event.is_stop() => {
            "answer with `hookSpecificOutput.additionalContext` for Claude, or `systemMessage` for the user"
        }
        _ => "answer with `systemMessage` for the user",
    }
}
