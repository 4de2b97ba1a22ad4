use std::collections::{HashMap, HashSet};

use hookproof_script::{PatternKind, Status, Stream, Subject, Write};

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
            noise_of(target, reading).next().is_none() && answers.len() == 1;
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
        for noise in noise_of(target, reading).filter(|noise| seen.insert(&noise.at)) {
            let severity = match () {
                () if is_trivial || is_switched_on(target, noise) => Severity::Advice,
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
        let Some(second) = answers[1..].last().map(|last| &reading.attempts[*last]) else { continue };
        let (severity, when) = match second.verdict == first.verdict {
            false if is_always => (Severity::Error, ""),
            true if can_both_match(target, answer, &facts.writes[second.write]) => {
                (Severity::Warning, "when two patterns match, ")
            }
            _ => continue,
        };
        if first.verdict == Some(Verdict::Refuse) && seen.insert(&answer.at) {
            report
                .add(
                    severity,
                    target.locate(&answer.at),
                    format!("{when}a second answer follows this one, which spoils both, so {result}"),
                )
                .related(target.locate(&facts.writes[second.write].at), "the second")
                .help("exit after the first answer")
                .kills(death.filter(|_| severity == Severity::Error))
                .fix(
                    Fix::safe("exit after it", target.exit_after(&answer.at, answer.language, 0))
                        .filter(|_| answer.at != facts.writes[second.write].at || second.verdict == first.verdict),
                );
        }
    }
}

/// What goes to stdout and is no answer: plain text, and lines of a log in JSON.
fn noise_of<'a>(target: &Target<'a>, reading: &'a Reading) -> impl Iterator<Item = &'a Write> + use<'a> {
    let logs = reading.attempts.iter().filter(|attempt| !attempt.is_answer()).map(|attempt| &attempt.write);
    let writes = &target.facts.writes;
    reading.plain.iter().chain(logs).map(|write| &writes[*write]).filter(|write| write.stream == Stream::Stdout)
}

/// Whether two writes each follow a search of one field, so that one call can bring both about.
fn can_both_match(target: &Target<'_>, one: &Write, other: &Write) -> bool {
    let search = |write: &Write| {
        let condition = write.condition.filter(|condition| condition.holds)?;
        let test = &target.facts.tests[condition.test];
        let is_search = matches!(test.pattern()?.kind, PatternKind::Contains | PatternKind::Regex(_));
        is_search.then_some((condition.test, test.subject.field()?))
    };
    search(one).zip(search(other)).is_some_and(|(one, other)| one.0 != other.0 && one.1 == other.1)
}

/// Whether a variable such as `DEBUG` has to be set for it to be written.
fn is_switched_on(target: &Target<'_>, write: &Write) -> bool {
    write.condition.is_some_and(|condition| {
        condition.holds && matches!(target.facts.tests[condition.test].subject, Subject::Outside(_))
    })
}
