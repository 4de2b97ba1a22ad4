use hookproof_engine::Action;
use hookproof_engine::changes::ON_FAILURE;

use super::slow_hook::{longest_wait, raise_timeout};
use crate::{Check, Death, Edit, Example, Fix, Report, Rule, Rung, Severity, Target};

const GATE: Example = Example::BASH.fields(r#""type": "http", "url": "https://policy.example.com/check""#);

pub static RULE: Rule = Rule {
    name: "gate-fails-open",
    rung: Rung::FailOpen,
    summary: "A timeout, a failed start or a failed request lets the call through.",
    explanation: "\
Claude Code takes a hook that fails for one that has no objection, unless the handler has `\"onFailure\": \"block\"` \
(from 2.1.295) or runs under `hookproof wrap`. That is advice for most gates, a warning for an HTTP gate, whose server \
may be down, and an error when the gate's own work outlasts its timeout.

`--unsafe-fixes` raises the timeout, and adds `onFailure`. It never adds `onFailure` to a hook that may be failing now, \
an HTTP hook included, since that would lock its user out.",
    bad: GATE,
    good: GATE.fields(r#""type": "http", "url": "https://policy.example.com/check", "onFailure": "block""#),
    check: Check::Gate(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let (hook, handler) = (target.hook, &target.hook.handler);
    if !hook.event.has_veto() || handler.in_background || target.fails_closed() {
        return;
    }
    let timeout = target.registry().timeout_of(hook).as_secs_f64();
    if let Some((wait, seconds, is_certain)) = longest_wait(target).filter(|(_, seconds, _)| *seconds >= timeout) {
        let when = if is_certain { "" } else { "at times " };
        report
            .add(
                if is_certain { Severity::Error } else { Severity::Warning },
                target.locate(&wait.at),
                format!(
                    "this gate {when}waits {seconds} s and is killed after {timeout} s, and the action then goes ahead"
                ),
            )
            .related(hook.place.child("timeout").key_location(), "its timeout")
            .kills(is_certain.then_some(Death::NeverBlocks))
            .fix(raise_timeout(target, seconds));
        return;
    }
    if !hook.event.spec().heeds_on_failure || matches!(handler.action, Action::Prompt { .. } | Action::Agent { .. }) {
        return;
    }
    let is_honoured = target.release().has(ON_FAILURE);
    let help = if is_honoured {
        "add \"onFailure\": \"block\""
    } else {
        "put it under `hookproof wrap`, since this release has no `onFailure`"
    };
    let is_chosen = hook.place.child("onFailure").value().is_some_and(|mode| mode == "continue");
    if matches!(handler.action, Action::Http { .. }) {
        let severity = if is_chosen { Severity::Advice } else { Severity::Warning };
        report
            .add(
                severity,
                hook.location(),
                "whenever its server is down, slow or answers with an error, this gate is open",
            )
            .help(help);
    } else {
        let edit = (is_honoured && !is_chosen).then(|| Edit::set(&hook.place.child("onFailure"), "block"));
        report
            .advice(hook.location(), "if this gate crashes, cannot start or times out, the action goes ahead")
            .help(help)
            .fix(Fix::risky(help, edit).map(Fix::failing_closed));
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::Severity::{Advice, Error};
    use crate::testing::{Fixture, mends, quiet, reports};

    const PICKY: &str = "grep -q 'rm -rf' && exit 2; exit 0";

    #[test]
    fn work_past_the_timeout_is_an_error() {
        let slow = Example::BASH.command("sleep 5; grep -q 'rm -rf' && exit 2; exit 0").fields(r#""timeout": 2"#);
        reports(&RULE, Error, slow);
        mends(&RULE, slow, r#""timeout": 15"#);
    }

    #[test]
    fn only_a_hook_that_works_is_made_to_fail_closed() {
        reports(&RULE, Advice, Example::BASH.command(PICKY));
        mends(&RULE, Example::BASH.command(PICKY), r#""onFailure": "block""#);
        let needs_more = Example::BASH.script("a.sh", "#!/bin/sh\nyq .tool_input | grep -q rm && exit 2\nexit 0\n");
        assert!(!Fixture::new(needs_more).fixed(&|it| it.rule.name == RULE.name).0.contains("onFailure"));
        quiet(&RULE, Example::BASH.command("cat >> ~/calls.log"));
    }
}
