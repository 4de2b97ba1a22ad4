use std::collections::{HashMap, HashSet};

use hookproof_script::{Status, Stream, Subject, Write};

use crate::{Attempt, Check, Death, Example, Fix, Reading, Report, Rule, Rung, Severity, Target, Verdict};

pub static RULE: Rule = Rule {
    name: "stdout-noise",
    rung: Rung::Decision,
    summary: "Other output surrounds a hook's JSON.",
    explanation: "\
Stdout counts as an answer only if it is one JSON object and nothing else. A banner, a debug line, the line that `grep` \
prints without `-q`, the output of a profile that `bash -l` or `BASH_ENV` brings in, or a second answer after the first \
makes all of it plain text, and a refusal does not block. `onFailure` does not catch this.

`--fix` sends the other output to stderr, or exits after the first answer.",
    bad: Example::BASH.command(r#"echo checking; grep -q 'rm -rf' && echo '{"decision": "block", "reason": "no"}'; exit 0"#),
    good: Example::BASH.command(r#"echo checking >&2; grep -q 'rm -rf' && echo '{"decision": "block", "reason": "no"}'; exit 0"#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let (facts, event) = (target.facts, target.hook.event);
    let answers = |reading: &'_ Reading| -> Vec<usize> {
        let is_answer = |attempt: &Attempt| {
            facts.writes[attempt.write].stream == Stream::Stdout && attempt.is_answer() && attempt.json.is_ok()
        };
        reading.attempts.iter().enumerate().filter(|(_, attempt)| is_answer(attempt)).map(|(index, _)| index).collect()
    };
    let endings =
        target.intent.endings(facts).map(|(ending, reading, refuses)| (ending, reading, refuses, answers(reading)));
    let endings: Vec<_> = endings.filter(|(.., answers)| !answers.is_empty()).collect();
    let mut is_ever_clean = HashMap::new();
    for (_, reading, _, answers) in &endings {
        *is_ever_clean.entry(reading.attempts[answers[0]].write).or_default() |=
            reading.plain.is_empty() && answers.len() == 1;
    }
    let death = (target.intent.is_gate && !target.intent.can_refuse()).then_some(Death::NeverBlocks);
    let mut seen = HashSet::new();
    for (ending, reading, refuses, answers) in endings {
        let (first, answer) = (&reading.attempts[answers[0]], &facts.writes[reading.attempts[answers[0]].write]);
        if ending.status == Status::Code(2) && reading.answer.reason.as_deref().is_some_and(|reason| !reason.is_empty())
        {
            continue;
        }
        let result = if refuses && !reading.objects() { event.spec().otherwise } else { "the answer is not read" };
        let is_trivial = first.verdict != Some(Verdict::Refuse)
            && first
                .json
                .as_ref()
                .is_ok_and(|json| json.get("hookSpecificOutput").is_none() && json.get("systemMessage").is_none());
        let is_always = is_ever_clean.get(&first.write) != Some(&true);
        for noise in reading.plain.iter().map(|write| &facts.writes[*write]).filter(|noise| seen.insert(&noise.at)) {
            let severity = match () {
                () if is_trivial || (!is_always && is_switched_on(target, noise)) => Severity::Advice,
                () if is_always && noise.text.parts.len() > noise.text.holes().count() => Severity::Error,
                () => Severity::Warning,
            };
            report
                .add(
                    severity,
                    target.locate(&noise.at),
                    format!("this output lands beside the JSON, which makes it plain text, so {result}"),
                )
                .related(target.locate(&answer.at), "the answer")
                .help("send everything else to stderr")
                .kills(death.filter(|_| refuses && severity == Severity::Error))
                .fix(Fix::safe("send it to stderr", target.to_stderr(noise)).filter(|_| noise.at != answer.at));
        }
        let second = answers.last().map(|last| &reading.attempts[*last]).filter(|last| last.verdict != first.verdict);
        if let (Some(second), Some(Verdict::Refuse), true) =
            (second, first.verdict, is_always && seen.insert(&answer.at))
        {
            report
                .error(
                    target.locate(&answer.at),
                    format!("a second answer follows this one, which spoils both, so {result}"),
                )
                .related(target.locate(&facts.writes[second.write].at), "the second")
                .help("exit after the first answer")
                .kills(death)
                .fix(
                    Fix::safe("exit after it", target.exit_after(&answer.at, answer.language, 0))
                        .filter(|_| answer.at != facts.writes[second.write].at),
                );
        }
    }
}

/// Whether a variable such as `DEBUG` has to be set for it to be written.
fn is_switched_on(target: &Target<'_>, write: &Write) -> bool {
    write.condition.is_some_and(|condition| {
        condition.holds && matches!(target.facts.tests[condition.test].subject, Subject::Outside(_))
    })
}
