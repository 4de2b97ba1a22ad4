use std::collections::HashSet;

use hookproof_engine::{Audience, Decision};
use hookproof_script::{Ending, Language, Span, Status, Stream, Write};

use crate::fix::answer::reshaped;
use crate::fix::script::{with_blanks, with_quotes};
use crate::{Check, Edit, Example, Fix, Reading, Report, Rule, Rung, Target, Verdict};

pub static RULE: Rule = Rule {
    name: "reason-lost",
    rung: Rung::Decision,
    summary: "A hook blocks, but its reason goes where Claude never sees it.",
    explanation: "\
With exit 2 the reason is stderr; plain stdout is thrown away. With JSON it is `permissionDecisionReason` or `reason`. \
Claude, blocked without a reason, tries the same thing another way.

The rule also knows stderr that the command sends elsewhere, and `/dev/stderr`, which a hook cannot open because it is \
a socket.

`--fix` sends the reason to stderr.",
    bad: Example::BASH.command(r#"case "$(cat)" in *"rm -rf"*) echo "use trash instead"; exit 2;; esac"#),
    good: Example::BASH.command(r#"case "$(cat)" in *"rm -rf"*) echo "use trash instead" >&2; exit 2;; esac"#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let (facts, spec) = (target.facts, target.hook.event.spec());
    let reader = match spec.objection_to {
        Audience::Claude => "Claude",
        Audience::User => "the user",
        Audience::Nobody => return,
    };
    let objections = target.intent.endings(facts).filter(|(_, reading, refuses)| {
        reading.answer.reason.is_some()
            && reading.answer.decision != Decision::Ask
            && reading.verdict() != Some(Verdict::Ask)
            && reading.answer.failure.is_none()
            && (*refuses || !target.hook.event.has_veto() || !reading.plain.is_empty())
    });
    let is_told = |ending: &Ending, reading: &Reading| {
        let is_own_stderr = |write: &Write| write.stream == Stream::Stderr;
        let has_own_stdout = || {
            target
                .intent
                .own_writes(facts, ending)
                .any(|write| write.stream == Stream::Stdout && write.text.parts.len() > write.text.holes().count())
        };
        // A banner on stderr is no reason, if the real one is on stdout.
        reading.answer.reason.as_deref() != Some("")
            && (!reading.attempts.is_empty()
                || target.intent.own_writes(facts, ending).any(is_own_stderr)
                || !has_own_stdout())
    };
    let ever_told: HashSet<_> = objections
        .clone()
        .filter(|(ending, reading, _)| is_told(ending, reading))
        .map(|(ending, ..)| &ending.at)
        .collect();
    let mut seen: HashSet<&Span> = HashSet::new();
    for (ending, reading, _) in
        objections.filter(|(ending, reading, _)| !is_told(ending, reading) && !reading.is_opaque)
    {
        let own: Vec<_> = target.intent.own_writes(facts, ending).collect();
        let diverted = facts.writes_before(ending).rev().find_map(|write| Some((write, write.diverted.as_ref()?)));
        let printed: Vec<_> = reading.plain.iter().map(|write| &facts.writes[*write]).collect();
        let answer = reading.attempts.iter().find(|attempt| facts.writes[attempt.write].stream == Stream::Stdout);
        let is_own = |write: &&Write| own.iter().any(|own| std::ptr::eq(*own, *write));
        let (at, cause, help, fix) = if let Some(attempt) = answer {
            let fix = attempt.json.as_ref().ok().and_then(|json| reshaped(target, attempt, json));
            (
                &facts.writes[attempt.write].at,
                "no reason is taken from this JSON",
                "give it as `permissionDecisionReason` or `reason` in a valid answer, or on stderr",
                fix,
            )
        } else if let Some((write, redirect)) = diverted.filter(|(write, _)| write.stream != Stream::Stderr) {
            let cause = if write.stream == Stream::Device {
                "a hook cannot open this device"
            } else {
                "this sends the gate's stderr elsewhere"
            };
            (
                redirect,
                cause,
                "leave the reason on descriptor 2",
                Fix::safe("leave the reason on stderr", [undiverted(target, write, redirect)]),
            )
        } else if let Some(last) = printed.iter().copied().rfind(is_own).or(printed.last().copied()) {
            let moved = printed.iter().copied().filter(|write| is_own(write) || std::ptr::eq(*write, last));
            let mut places = HashSet::new();
            let edits: Vec<_> =
                moved.filter(|write| places.insert(&write.at)).flat_map(|write| target.to_stderr(write)).collect();
            // Where stdout is context, a write that also serves a passing run has to stay there.
            let is_free = is_own(&last) || spec.stdout_to == Audience::Nobody;
            (
                &last.at,
                "with exit 2 stdout is thrown away",
                "write the reason to stderr",
                Fix::safe("write the reason to stderr", edits).filter(|_| is_free),
            )
        } else if facts.is_complete()
            && ending.status == Status::Code(2)
            && !ever_told.contains(&ending.at)
            && !has_run_a_program(target, ending)
        {
            (&ending.at, "nothing is written to stderr", "write the reason to stderr", None)
        } else {
            continue;
        };
        if seen.insert(at) {
            report.warning(target.locate(at), format!("{cause}, so {reader} is not told why")).help(help).fix(fix);
        }
    }
}

/// Whether a program that has failed may have given the reason itself.
fn has_run_a_program(target: &Target<'_>, ending: &Ending) -> bool {
    target
        .facts
        .tests_before(ending)
        .any(|(test, condition)| matches!(test.check, hookproof_script::Check::Succeeds) && !condition.holds)
}

fn undiverted(target: &Target<'_>, write: &Write, redirect: &Span) -> Option<Edit> {
    match (write.stream, write.language) {
        (Stream::Device, Language::Shell) => {
            target.replace(redirect, if redirect.text().contains('>') { ">&2" } else { return None })
        }
        (Stream::Device, _) => target.replace(&with_quotes(redirect), "2").filter(|_| redirect.text() == "/dev/stderr"),
        _ if redirect.text().starts_with("2>") => target.replace(&with_blanks(redirect), ""),
        _ => None,
    }
}
