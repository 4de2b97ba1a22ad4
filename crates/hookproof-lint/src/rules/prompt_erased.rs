use hookproof_engine::{Action, Decision, Event};

use crate::{Check, Example, Report, Rule, Rung, Target, Trigger};

const HOOK: Example = Example::hook("UserPromptSubmit", "");

pub static RULE: Rule = Rule {
    name: "prompt-erased",
    rung: Rung::Lockout,
    summary: "A gate on `UserPromptSubmit` throws the typed prompt away on a guess or a crash.",
    explanation: "\
A block on this event erases the prompt, however long it took to write. A pattern that matches by accident, a model's \
wrong verdict or a failure of the hook then costs the user their text. Context that tells Claude to hold back costs \
nothing when it is wrong. This is always advice, since keeping a secret from the model is worth the price.",
    bad: HOOK.command("jq -r .prompt | grep -qi deploy && { echo 'no deploys on Fridays' >&2; exit 2; }; exit 0"),
    good: HOOK.command("jq -r .prompt | grep -qi deploy && echo 'Do not deploy on Fridays.'; exit 0"),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let hook = target.hook;
    if hook.event != Event::UserPromptSubmit || hook.handler.in_background {
        return;
    }
    let blocks =
        || target.intent.endings(target.facts).filter(|(_, reading, _)| reading.answer.decision == Decision::Block);
    let crash = blocks().find(|(_, reading, _)| reading.trigger == Trigger::Error);
    let (at, cause) = match (crash, blocks().next()) {
        (Some((ending, ..)), _) => (target.locate(&ending.at), "this hook fails"),
        _ if target.fails_closed() => (hook.location(), "this hook fails"),
        (_, Some((ending, ..))) => (target.locate(&ending.at), "this hook guesses wrong"),
        _ if matches!(hook.handler.action, Action::Prompt { .. } | Action::Agent { .. }) => {
            (hook.location(), "the model guesses wrong")
        }
        _ => return,
    };
    report
        .advice(at, format!("whenever {cause}, the prompt that was typed is erased"))
        .help("add context for Claude instead, or save the prompt before blocking");
}
