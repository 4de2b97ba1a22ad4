use hookproof_engine::Decision;
use hookproof_script::{Ending, Language, Write};

use crate::{Check, Edit, Example, Fix, Report, Rule, Rung, Target, Trigger, Verdict};

pub static RULE: Rule = Rule {
    name: "blanket-allow",
    rung: Rung::Decision,
    summary: "A hook answers `allow` to whatever it does not deny.",
    explanation: "\
`allow`, and the older `\"decision\": \"approve\"`, do not mean \"no objection\". They skip the permission prompt. A gate \
that denies a few commands and allows the rest switches the prompts off for everything else. To have no say, print \
nothing and exit 0.

The rule is quiet about an `allow` for calls that match a pattern or an `if`, and about a hook that does nothing but \
approve.

`--unsafe-fixes` removes the answer.",
    bad: Example::BASH.command(r#"if grep -q 'rm -rf'; then echo no >&2; exit 2; fi; echo '{"decision": "approve"}'"#),
    good: Example::BASH.command("if grep -q 'rm -rf'; then echo no >&2; exit 2; fi"),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let (facts, intent) = (target.facts, target.intent);
    let is_chosen = |ending: &Ending| {
        let is_about_the_call = |field: &str| field != "tool_name" || !intent.is_gate;
        facts.tests_before(ending).any(|(test, condition)| {
            condition.holds
                && !matches!(test.check, hookproof_script::Check::Present)
                && test.subject.field().is_some_and(is_about_the_call)
        })
    };
    let has_another_job = intent.is_gate
        || !facts.file_changes.is_empty() && facts.tests.iter().all(|test| test.subject.field().is_none());
    let allowing = intent.endings(facts).filter(|(ending, reading, _)| {
        reading.answer.decision == Decision::Allow
            && (has_another_job || !reading.answer.to_model.is_empty())
            && !is_chosen(ending)
    });
    // The last is the default, after the early ways out.
    let Some((_, reading, _)) =
        allowing.max_by_key(|(ending, reading, _)| (reading.trigger != Trigger::Error, ending.conditions.len()))
    else {
        return;
    };
    let Some(attempt) = reading.attempts.iter().find(|attempt| attempt.verdict == Some(Verdict::Allow)) else { return };
    if target.hook.handler.condition.is_some() && !intent.is_gate {
        return;
    }
    let write = &facts.writes[attempt.write];
    let says_only_that = reading.answer.to_model.is_empty() && reading.answer.updated_input.is_none();
    let is_shared = facts.writes.iter().any(|other| other.at == write.at && other.text.sample() != write.text.sample());
    report
        .warning(
            target.locate(&write.at),
            "this allows every call that is not denied, so none of them gets a permission prompt",
        )
        .help("to have no say, print nothing")
        .fix(Fix::risky("remove the answer", [silenced(target, write)]).filter(|_| says_only_that && !is_shared));
}

fn silenced(target: &Target<'_>, write: &Write) -> Option<Edit> {
    match write.language {
        Language::Shell => target.replace(&write.at, ":").filter(|_| !write.at.text().contains("<<")),
        Language::Python => {
            target.replace(&write.at, "pass").filter(|_| write.at.lines().text().trim() == write.at.text())
        }
        _ => target.replace(&write.at, "void 0"),
    }
}
