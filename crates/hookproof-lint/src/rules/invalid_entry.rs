use hookproof_engine::{Cost, FlawKind};

use crate::{Check, Death, Example, Project, Report, Rule, Rung, Severity, mend};

pub static RULE: Rule = Rule {
    name: "invalid-entry",
    rung: Rung::Registration,
    summary: "Claude Code drops one entry, and loads the rest of the file.",
    explanation: "\
The event is misspelt or came with a later release, the entry has the wrong shape, a later equal key overrides it, or \
its event does not run that type of handler.

`--fix` spells the event, mends the shape and joins equal keys. `--unsafe-fixes` also translates the event names of \
other agents, such as `BeforeTool`.",
    bad: Example::hook("PreTooluse", "Bash").command("echo 'no shell today' >&2; exit 2"),
    good: Example::BASH.command("echo 'no shell today' >&2; exit 2"),
    check: Check::Project(check),
};

fn check(project: &Project, report: &mut Report) {
    for (flaw, victims) in project.registry.flaws.iter().zip(mend::victims(project)) {
        if flaw.cost != Cost::DropsEntry || mend::is_nesting(flaw) {
            continue;
        }
        let key = flaw.place.as_ref().map(mend::key_of).unwrap_or_default();
        let is_empty = flaw.place.as_ref().and_then(|it| it.value()?.as_array()).is_some_and(Vec::is_empty);
        let is_parked = key.starts_with(['_', '/', '#', '$']) || key.to_lowercase().contains("disabled");
        let (severity, help) = match flaw.kind {
            FlawKind::UnknownEvent(_) if is_parked || is_empty => {
                (Severity::Advice, "remove it if it is no longer needed".to_owned())
            }
            FlawKind::UnknownEvent(meant) => match meant.or_else(|| mend::nearest_event(key)) {
                Some(event) => (Severity::Error, format!("spell it {event}")),
                None => {
                    (Severity::Error, "use one of Claude Code's events, such as PreToolUse with a matcher".to_owned())
                }
            },
            FlawKind::EventTooNew(_) => (Severity::Error, "update Claude Code, or use another event".to_owned()),
            FlawKind::UnsupportedType => (Severity::Error, "use a command handler on this event".to_owned()),
            FlawKind::DuplicateKey => (Severity::Error, "write the key once".to_owned()),
            _ => (Severity::Error, "mend this value".to_owned()),
        };
        let fix = mend::fix_for(flaw).filter(|_| severity == Severity::Error);
        report
            .add(severity, flaw.location.clone(), format!("{}, because {}", flaw.cost, flaw.message))
            .help(fix.as_ref().map_or(help, |fix| fix.title.clone()))
            .kills((severity == Severity::Error).then_some(Death::NeverRuns))
            .about(victims)
            .fix(fix);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{mends, reports};

    #[test]
    fn events_are_spelt_and_twins_joined() {
        mends(&RULE, Example::hook("pre_tool_use", "").command("true"), r#""PreToolUse""#);
        mends(&RULE, Example::hook("PostToolUes", "").command("true"), r#""PostToolUse""#);
        mends(&RULE, Example::hook("BeforeTool", "").command("true"), r#""PreToolUse""#);
        const TWINS: &str = r#"{"hooks": {"Stop": [{"hooks": [], "a": 1}], "Stop": [{"hooks": []}]}}"#;
        mends(
            &RULE,
            Example::EMPTY.files(&[(".claude/settings.json", TWINS)]),
            r#"{"Stop": [{"hooks": [], "a": 1}, {"hooks": []}]}"#,
        );
    }

    #[test]
    fn an_event_parked_under_another_name_is_only_advice() {
        reports(&RULE, Severity::Advice, Example::hook("_Stop", "").command("true"));
        reports(&RULE, Severity::Error, Example::hook("SessionStart", "").fields(r#""type": "prompt", "prompt": "x""#));
    }
}
