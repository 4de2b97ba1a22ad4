use hookproof_runtime::OwnHook;
use hookproof_runtime::switches::{self, Kind};

use super::gate_misconfigured::rule_location;
use crate::{Check, Example, Project, Report, Rule, Rung};

const HOOK: Example = Example::BASH.command("hookproof wrap --gate --name no-shell -- false");

pub static RULE: Rule = Rule {
    name: "switched-off",
    rung: Rung::Registration,
    summary: "`hookproof disable` holds a rule or a wrapped hook back.",
    explanation: "\
A switch is kept in the user's Claude Code folder, so nothing in the project shows it, and one made without `--for` \
lasts until `hookproof enable`.",
    bad: HOOK.files(&[(
        "~/.claude/hookproof/switches.json",
        r#"{"version": 1, "off": [{"kind": "hook", "name": "no-shell"}]}"#,
    )]),
    good: HOOK,
    check: Check::Project(check),
};

fn check(project: &Project, report: &mut Report) {
    for switch in switches::in_force(&project.registry) {
        let is_named =
            |own| matches!(own, OwnHook::Wrap(wrapped) if switch.kind == Kind::Hook && wrapped.name == switch.name);
        let hooks: Vec<_> =
            project.targets().filter(|it| OwnHook::within(&it.hook.handler).is_some_and(is_named)).collect();
        let of_rule = || {
            let files = project.gate().files;
            let mut own = files.iter().filter(|file| file.project.is_some() == switch.project.is_some());
            own.find_map(|file| {
                let rule = file.rules.as_ref().ok()?.rules.iter().find(|rule| rule.name == switch.name)?;
                Some(rule_location(&file.path, Some(&rule.place)))
            })
        };
        let Some(at) = hooks.first().map(|target| target.hook.location()).or_else(of_rule) else { continue };
        report
            .warning(at, format!("the {} {} is switched {}", switch.kind, switch.name, switch.state()))
            .help(format!("hookproof enable {}", hookproof_shell::quote(&switch.name)))
            .about(hooks.iter().map(|target| target.index));
    }
}
