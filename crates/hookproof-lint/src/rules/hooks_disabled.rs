use std::collections::BTreeMap;

use hookproof_engine::{HoldCause, Standing};

use crate::{Check, Death, Edit, Example, Fix, Project, Report, Rule, Rung};

const HOOK: Example = Example::BASH.command("echo 'no shell today' >&2; exit 2");

pub static RULE: Rule = Rule {
    name: "hooks-disabled",
    rung: Rung::Registration,
    summary: "A setting or a flag holds valid hooks back.",
    explanation: "\
`disableAllHooks`, a managed `allowManagedHooksOnly` or `strictPluginOnlyCustomization`, `allowedHttpHookUrls`, \
`--bare` and the variables `CLAUDE_CODE_SIMPLE` and `CLAUDE_CODE_SAFE_MODE` each switch hooks off without a word. The finding points at the file that decides. In 2.1.358 a project's \
`\"disableAllHooks\": false` does not override the user's `true`; a local one does.

`--unsafe-fixes` removes `disableAllHooks`.",
    bad: HOOK.files(&[(".claude/settings.local.json", r#"{"disableAllHooks": true}"#)]),
    good: HOOK.files(&[(".claude/settings.local.json", "{}")]),
    check: Check::Project(check),
};

fn check(project: &Project, report: &mut Report) {
    let mut held: BTreeMap<_, (_, Vec<usize>)> = BTreeMap::new();
    for (index, hook) in project.registry.hooks.iter().enumerate() {
        let Standing::HeldBack(hold) = &hook.standing else { continue };
        let help = match hold.cause {
            HoldCause::DisableAllHooks => "remove `disableAllHooks`",
            HoldCause::ManagedHooksOnly | HoldCause::PluginHooksOnly => {
                "ask whoever manages this machine to allow them, or to take them over"
            }
            HoldCause::UrlNotAllowed => "add the URL to `allowedHttpHookUrls`",
            HoldCause::Bare => "start Claude Code without --bare and CLAUDE_CODE_SIMPLE",
            HoldCause::SafeMode => "unset CLAUDE_CODE_SAFE_MODE",
            HoldCause::DoesNotStart => "mend the managed settings",
            _ => continue,
        };
        held.entry((help, hold.cause.to_string())).or_insert((hold, Vec::new())).1.push(index);
    }
    for ((help, cause), (hold, hooks)) in held {
        let first = &project.registry.hooks[hooks[0]];
        let at = hold.place.as_ref().map_or_else(|| first.location(), |place| place.key_location());
        let subject =
            if hooks.len() == 1 { "1 hook never runs".to_owned() } else { format!("{} hooks never run", hooks.len()) };
        let switch = hold.place.as_ref().filter(|_| hold.cause == HoldCause::DisableAllHooks);
        report
            .error(at, format!("{subject}, because {cause}"))
            .help(help)
            .kills(Death::NeverRuns)
            .about(hooks)
            .fix(Fix::risky(help, switch.map(Edit::remove)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::Error;
    use crate::testing::{mends, quiet, reports};

    #[test]
    fn the_file_that_decides_is_named() {
        let overruled = HOOK
            .settings(r#""disableAllHooks": false"#)
            .files(&[("~/.claude/settings.json", r#"{"disableAllHooks": true}"#)]);
        assert!(reports(&RULE, Error, overruled).primary.at.path().ends_with("home/.claude/settings.json"));
        mends(&RULE, RULE.bad, "{}");
        quiet(&RULE, Example::EMPTY.files(&[(".claude/settings.json", r#"{"disableAllHooks": true}"#)]));
    }
}
