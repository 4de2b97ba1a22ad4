use std::collections::HashMap;

use hookproof_engine::{Event, Hook};

use crate::{Check, Death, Edit, Example, Fix, Project, Report, Rule, Rung};

const GATE: Example = Example::BASH.command("echo 'no shell today' >&2; exit 2");

pub static RULE: Rule = Rule {
    name: "async-gate",
    rung: Rung::Decision,
    summary: "A gate runs in the background, so the action never waits for its answer.",
    explanation: "\
With `async` or `asyncRewake`, or after a first line of `{\"async\": true}`, the action has gone ahead by the time the \
hook refuses. Equal handlers run once and the last copy wins, so a project's `async` copy also disarms the user's own \
gate. `asyncRewake` on `Stop` is made for waking Claude later, and is not reported.

`--unsafe-fixes` removes the field.",
    bad: GATE.fields(r#""async": true"#),
    good: GATE,
    check: Check::Project(check),
};

fn check(project: &Project, report: &mut Report) {
    let identity = |hook: &'_ Hook| {
        (
            hook.event,
            hook.handler.action.clone(),
            hook.handler.condition.clone(),
            hook.matcher.text().map(str::to_owned),
        )
    };
    let mut waited_for = HashMap::new();
    for target in project.targets().filter(|it| it.intent.is_gate && it.hook.event.has_veto() && !it.is_off()) {
        let (hook, handler) = (target.hook, &target.hook.handler);
        let wakes_later = handler.rewakes
            && (hook.event.is_stop() || matches!(hook.event, Event::TeammateIdle | Event::PostToolBatch));
        if handler.in_background && !wakes_later {
            let fields = ["async", "asyncRewake"].map(|key| hook.place.child(key));
            let Some(field) = fields.iter().find(|field| field.value().is_some_and(|value| *value == true)) else {
                continue;
            };
            let finding = report.error(
                field.key_location(),
                "this gate runs in the background, so the action never waits for its refusal",
            );
            finding
                .kills(Death::NeverBlocks)
                .about([target.index])
                .fix(Fix::risky("remove this field", [Edit::remove(field)]));
            if let Some(&earlier) = waited_for.get(&identity(hook)) {
                finding
                    .about([earlier])
                    .related(project.target(earlier).hook.location(), "it also takes the place of this equal handler");
            }
        } else if let Some((ending, _)) =
            target.intent.refusing(target.facts).find(|(_, reading)| reading.answer.in_background)
        {
            let first =
                target.facts.writes_before(ending).find(|write| write.stream == hookproof_script::Stream::Stdout);
            let at = first.map_or(&ending.at, |write| &write.at);
            report
                .error(
                    target.locate(at),
                    "this sends the gate to the background, so the action never waits for its refusal",
                )
                .help("do not print it")
                .kills((!target.intent.can_refuse()).then_some(Death::NeverBlocks))
                .about([target.index])
                .fix(Fix::risky(
                    "do not print it",
                    first
                        .filter(|it| it.language == hookproof_script::Language::Shell)
                        .map(|it| target.replace(&it.at, ":")),
                ));
        } else if hook.is_loaded() {
            waited_for.insert(identity(hook), target.index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::Error;
    use crate::testing::{mends, quiet, reports};

    #[test]
    fn every_way_to_the_background_counts() {
        mends(&RULE, GATE.fields(r#""asyncRewake": true"#), r#"exit 2"}"#);
        reports(&RULE, Error, Example::BASH.command(r#"echo '{"async": true}'; echo refused >&2; exit 2"#));
        const USERS: &str =
            r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2"}]}]}}"#;
        let copy =
            Example::BASH.command("exit 2").fields(r#""async": true"#).files(&[("~/.claude/settings.json", USERS)]);
        assert_eq!(reports(&RULE, Error, copy).hooks, [1, 0]);
    }

    #[test]
    fn observers_and_rewakers_are_quiet() {
        quiet(&RULE, Example::BASH.command("cat >> ~/calls.log").fields(r#""async": true"#));
        quiet(&RULE, Example::hook("Stop", "").command("make test >&2 || exit 2").fields(r#""asyncRewake": true"#));
    }
}
