use hookproof_engine::MatcherKind;

use crate::{Check, Edit, Example, Fix, Report, Rule, Rung, Target};

pub static RULE: Rule = Rule {
    name: "matcher-ignored",
    rung: Rung::Matcher,
    summary: "A matcher stands on an event that has none.",
    explanation: "\
Events such as `Stop` and `UserPromptSubmit` have nothing for a matcher to be compared with. Claude Code ignores the \
matcher and runs the hook every time, so any filtering has to be done in the script. A matcher that means \
\"everything\", such as `*` or `.*`, misleads nobody and is not reported.

`--unsafe-fixes` removes the matcher.",
    bad: Example::hook("UserPromptSubmit", "deploy").command("echo 'Read docs/deploy.md first.'"),
    good: Example::hook("UserPromptSubmit", "")
        .command("jq -r .prompt | grep -q deploy && echo 'Read docs/deploy.md first.' || true"),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let hook = target.hook;
    let means_everything = *hook.matcher.kind() == MatcherKind::Everything
        || hook.matcher.text().is_some_and(|text| matches!(text.trim(), "" | ".*" | ".+" | "^.*$" | "**" | "(.*)"));
    if hook.event.spec().subject.is_some() || means_everything {
        return;
    }
    let matcher = hook.group.child("matcher");
    report
        .warning(matcher.location(), format!("{} has no matcher, so this hook runs every time", hook.event))
        .label("ignored")
        .help("remove the matcher, and filter in the script")
        .fix(Fix::risky("remove the matcher", [Edit::remove(&matcher)]));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::Warning;
    use crate::testing::{quiet, reports};

    #[test]
    fn only_a_real_matcher_on_an_event_without_one_is_reported() {
        reports(&RULE, Warning, Example::hook("Stop", "Bash").command("true"));
        quiet(&RULE, Example::hook("Stop", "*").command("true"));
        quiet(&RULE, Example::hook("Stop", ".*").command("true"));
        quiet(&RULE, Example::hook("SessionStart", "startup").command("true"));
    }
}
