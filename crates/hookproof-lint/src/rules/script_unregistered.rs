use serde_json::json;

use crate::{Check, Death, Example, Fix, Project, Report, Rule, Rung, Severity, mend};

const GATE: &str = r#"#!/bin/sh
case $(jq -r .tool_input.command) in
  *"terraform destroy"*) echo "this needs a person" >&2; exit 2 ;;
esac
"#;

pub static RULE: Rule = Rule {
    name: "script-unregistered",
    rung: Rung::Registration,
    summary: "A hook script is there, and no handler reaches it.",
    explanation: "\
Putting a script in `.claude/hooks` or `~/.claude/hooks` does nothing by itself, and its unit tests pass all the same. \
It is an error when a `CLAUDE.md` calls the script a hook, since Claude and its user then both rely on it. Helpers \
that a hook sources, imports or starts, tests, and scripts that do not read a payload are not reported. It is advice \
when a template names the script, or when another hook chooses what to run at run time.

`--unsafe-fixes` registers a gate, on the event and the tools that its code suggests.",
    bad: Example::EMPTY.files(&[(".claude/hooks/guard.sh", GATE)]),
    good: Example::BASH.script("guard.sh", GATE),
    check: Check::Project(check),
};

fn check(project: &Project, report: &mut Report) {
    for stray in &project.strays {
        let is_gate = stray.analysis.intent.is_gate;
        let severity = match (&stray.claim, &stray.doubt) {
            (_, Some(_)) => Severity::Advice,
            (Some(_), _) => Severity::Error,
            _ => Severity::Warning,
        };
        let what = if is_gate { "gate" } else { "hook script" };
        let message = match &stray.doubt {
            Some(doubt) => format!("no handler is seen to run this {what}, though {doubt}"),
            None => format!("no handler runs this {what}"),
        };
        let settings = stray.settings.strip_prefix(project.root()).unwrap_or(&stray.settings).display();
        let tools = if stray.matcher.is_empty() { String::new() } else { format!(" for {}", stray.matcher) };
        let title = format!("register it on {}{tools} in {settings}", stray.event);
        let table = json!({stray.event.name(): [stray.group()]});
        let edit = (is_gate && stray.doubt.is_none())
            .then(|| mend::move_hooks(&table, &stray.settings, &project.registry.environment));
        let finding = report
            .add(severity, stray.at.clone(), message)
            .help(format!("{title}, or delete it"))
            .kills(stray.doubt.is_none().then_some(Death::NeverRuns))
            .fix(Fix::risky(title, edit));
        if let Some(claim) = &stray.claim {
            finding.related(claim.clone(), "this calls it a hook");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::{Advice, Error, Warning};
    use crate::testing::{mends, quiet, reports};

    #[test]
    fn severity_follows_the_evidence() {
        reports(&RULE, Warning, Example::EMPTY.files(&[("~/.claude/hooks/guard.sh", GATE)]));
        reports(
            &RULE,
            Error,
            Example::EMPTY.files(&[(".claude/hooks/guard.sh", GATE), ("CLAUDE.md", "The hook guard.sh stops that.")]),
        );
        reports(
            &RULE,
            Advice,
            Example::EMPTY.files(&[(".claude/hooks/guard.sh", GATE), (".claude/settings.example.json", "guard.sh")]),
        );
        mends(&RULE, RULE.bad, r#""matcher": "Bash""#);
    }

    #[test]
    fn helpers_tests_and_tools_are_quiet() {
        quiet(
            &RULE,
            Example::BASH
                .script("run.sh", "#!/bin/sh\nexec \"$(dirname \"$0\")/guard.sh\"\n")
                .files(&[(".claude/hooks/guard.sh", GATE)]),
        );
        quiet(
            &RULE,
            Example::EMPTY.files(&[(".claude/hooks/test_guard.sh", GATE), (".claude/hooks/lib/guard.sh", GATE)]),
        );
        quiet(
            &RULE,
            Example::EMPTY.files(&[(".claude/hooks/tidy.sh", "#!/bin/sh\n[ $# = 1 ] || exit 2\nrm \"$1\"\n")]),
        );
    }
}
