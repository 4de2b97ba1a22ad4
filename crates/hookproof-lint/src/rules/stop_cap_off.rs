use hookproof_engine::{Action, STOP_CAP_VARIABLE};

use super::stop_loop::{LOOPING, blocks, endless};
use crate::{Check, Edit, Example, Fix, Report, Rule, Rung, Severity, Target};

const HOOK: Example = Example::hook("Stop", "").script("tested.sh", LOOPING);

pub static RULE: Rule = Rule {
    name: "stop-cap-off",
    rung: Rung::Lockout,
    summary: "The cap on Stop hooks is lifted, and a Stop hook can keep the turn going.",
    explanation: "\
`CLAUDE_CODE_STOP_HOOK_BLOCK_CAP=0` takes away the one thing that ends a loop when a Stop hook's own bound fails. It is \
an error beside a hook that has no bound, and a warning beside any other that can block.

`--unsafe-fixes` removes the setting.",
    bad: HOOK.settings(r#""env": {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "0"}"#),
    good: HOOK.settings(r#""env": {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "20"}"#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let (hook, registry) = (target.hook, target.registry());
    let asks_a_model =
        hook.event.is_stop() && matches!(hook.handler.action, Action::Prompt { .. } | Action::Agent { .. });
    let setting = registry.variable_setting(STOP_CAP_VARIABLE);
    let is_lifted = || registry.stop_cap().is_none() && (setting.is_some() || !target.project.is_audit());
    if !(asks_a_model || blocks(target).next().is_some()) || !is_lifted() {
        return;
    }
    let (severity, result) = match endless(target) {
        Some(_) => (Severity::Error, "nothing ends the turn while Claude cannot satisfy a Stop hook"),
        None => (Severity::Warning, "nothing ends the turn if a Stop hook's own bound fails"),
    };
    report
        .add(
            severity,
            setting.as_ref().map_or_else(|| hook.location(), |place| place.key_location()),
            format!("with {STOP_CAP_VARIABLE}=0, {result}"),
        )
        .help("remove the setting, or give it a number above 0")
        .fix(Fix::risky("remove the setting", setting.as_ref().map(Edit::remove)));
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::rules::stop_loop::GUARDED;
    use crate::testing::{quiet, reports};

    #[test]
    fn it_matters_as_far_as_a_hook_can_block() {
        reports(&RULE, Severity::Error, RULE.bad);
        reports(&RULE, Severity::Warning, RULE.bad.script("tested.sh", GUARDED));
        quiet(&RULE, RULE.bad.script("tested.sh", "#!/bin/sh\ndate >> ~/turns.log\n"));
    }
}
