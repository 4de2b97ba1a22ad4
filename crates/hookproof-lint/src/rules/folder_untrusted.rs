use hookproof_engine::{HoldCause, Hook, Standing, Trust};

use crate::{Check, Death, Example, Project, Report, Rule, Rung, Severity};

const HOOK: Example = Example::BASH.command("echo 'no shell today' >&2; exit 2");

pub static RULE: Rule = Rule {
    name: "folder-untrusted",
    rung: Rung::Registration,
    summary: "Interactive use holds every hook back until the folder is trusted.",
    explanation: "\
Until the trust dialog has been accepted, the hooks of every settings file wait, the user's own too. Trust is kept for \
the repository's root: a worktree shares the main checkout's, and a nested repository needs its own. `claude -p` trusts \
every folder, except for the hooks of a project's agents and plugins.

It is a warning when Claude Code has trust records on this machine and none covers the folder. Where it has none, as \
in CI, only hooks that `claude -p` would hold back too are reported, as advice.",
    bad: HOOK.files(&[("~/.claude.json", r#"{"projects": {"/elsewhere": {"hasTrustDialogAccepted": true}}}"#)]),
    good: HOOK.files(&[("~/.claude.json", r#"{"projects": {"/": {"hasTrustDialogAccepted": true}}}"#)]),
    check: Check::Project(check),
};

fn check(project: &Project, report: &mut Report) {
    let registry = &project.registry;
    if project.is_audit() || registry.hooks.is_empty() {
        return;
    }
    let is_held =
        |hook: &Hook| matches!(&hook.standing, Standing::HeldBack(hold) if hold.cause == HoldCause::Untrusted);
    let held: Vec<_> = project.targets().filter(|target| is_held(target.hook)).map(|target| target.index).collect();
    let help = "start Claude Code here once, and accept the trust dialog";
    if let Some(&first) = held.first() {
        let is_known = registry.trust() != Trust::NoRecords || registry.launch.interactive;
        report
            .add(
                if is_known { Severity::Warning } else { Severity::Advice },
                registry.hooks[first].location(),
                "this hook is held back until the folder is trusted",
            )
            .help(help)
            .kills(is_known.then_some(Death::NeverRuns))
            .about(held);
    } else if let Some(first) = registry.hooks.iter().find(|hook| hook.is_loaded())
        && registry.trust() == Trust::Untrusted
    {
        report
            .warning(
                first.location(),
                "this folder has not been trusted, so an interactive session holds every hook back",
            )
            .help(help);
    }
}
