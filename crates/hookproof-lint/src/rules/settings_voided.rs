use hookproof_engine::{Cost, FlawKind};

use crate::{Check, Death, Example, Project, Report, Rule, Rung, mend};

pub static RULE: Rule = Rule {
    name: "settings-voided",
    rung: Rung::Registration,
    summary: "Bad JSON or one bad value makes Claude Code skip the whole file.",
    explanation: "\
A comment, a trailing comma, `\"timeout\": \"30\"`, a matcher that is a list, or a wrong type in an unrelated setting \
such as `model` is enough. Every hook and every permission rule in the file is then lost, and `claude -p` says nothing. \
Which values void a file depends on the release: in 2.1.358 a bad entry under another event than `PreToolUse` or \
`PermissionRequest` is dropped alone, and is reported as `invalid-entry`.

`--fix` mends commas, quotes, encodings and values of the wrong type. `--unsafe-fixes` also removes comments, and \
unrelated settings whose meaning cannot be told.",
    bad: Example::BASH.command("echo 'no shell today' >&2; exit 2").fields(r#""timeout": "30""#),
    good: Example::BASH.command("echo 'no shell today' >&2; exit 2").fields(r#""timeout": 30"#),
    check: Check::Project(check),
};

fn check(project: &Project, report: &mut Report) {
    for (flaw, victims) in project.registry.flaws.iter().zip(mend::victims(project)) {
        // Misplaced hooks that void a file with nothing else in it are `file-not-loaded` alone.
        let loses_more =
            |place: &hookproof_engine::Place| place.document.value.as_object().is_some_and(|keys| keys.len() > 1);
        if flaw.cost == Cost::DropsEntry || mend::is_nesting(flaw) && !flaw.place.as_ref().is_some_and(loses_more) {
            continue;
        }
        let fix = mend::fix_for(flaw);
        let help = match (&fix, flaw.kind) {
            (Some(fix), _) => fix.title.clone(),
            (None, FlawKind::Unreadable) => "make it a regular, readable JSON file".to_owned(),
            (None, _) => "mend this; until then nothing in the file takes effect".to_owned(),
        };
        report
            .error(flaw.location.clone(), format!("{}, because {}", flaw.cost, flaw.message))
            .help(help)
            .kills(Death::NeverRuns)
            .about(victims)
            .fix(fix);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{mends, quiet};

    const GATE: Example = Example::BASH.command("exit 2");

    #[test]
    fn values_get_the_type_that_was_meant() {
        mends(&RULE, GATE.fields(r#""timeout": "30""#), r#""timeout": 30}"#);
        mends(&RULE, GATE.fields(r#""timeout": 0"#), r#""exit 2"}"#);
        mends(&RULE, GATE.fields(r#""async": "false""#), r#""async": false"#);
        mends(&RULE, GATE.fields(r#""onFailure": "deny""#), r#""onFailure": "block""#);
        mends(&RULE, GATE.fields(r#""type": "Command""#), r#""type": "command""#);
        mends(&RULE, GATE.settings(r#""permissions": {"deny": "WebFetch"}"#), r#"["WebFetch"]"#);
    }

    #[test]
    fn entries_get_the_shape_that_was_meant() {
        macro_rules! settings {
            ($text:literal) => {
                Example::EMPTY.files(&[(".claude/settings.json", $text)])
            };
        }
        mends(
            &RULE,
            settings!(r#"{"hooks": {"PreToolUse": [{"matcher": ["Edit", "Write"], "hooks": [],}]}}"#),
            r#""Edit|Write", "hooks": []}"#,
        );
        mends(
            &RULE,
            settings!(r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "command": "x"}]}}"#),
            r#"{"matcher": "Bash", "hooks": [{"command": "x", "type": "command"}]}"#,
        );
        mends(
            &RULE,
            settings!(r#"{"hooks": {"PreToolUse": "x"}}"#),
            r#"[{"hooks": [{"type": "command", "command": "x"}]}]"#,
        );
        mends(&RULE, settings!(r#"{"hooks": [{"event": "PreToolUse", "hooks": []}]}"#), r#""PreToolUse": ["#);
    }

    #[test]
    fn what_claude_code_tolerates_is_quiet() {
        quiet(&RULE, GATE.settings(r#""madeUp": 1"#));
        quiet(&RULE, Example::EMPTY.files(&[(".claude/settings.json", "\u{feff}{}\r\n")]));
    }
}
