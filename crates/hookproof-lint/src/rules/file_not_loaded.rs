use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use hookproof_engine::{Event, HoldCause, Hook, Location, SETTINGS_LIMIT, SourceFile, Standing};

use crate::project::find::{entries, file_name};
use crate::spelling::find_word;
use crate::{Check, Death, Example, Fix, Project, Report, Rule, Rung, Severity, UnreadFile, mend};

const HOOKS: &str = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "date >> ~/turns.log"}]}]}}"#;

pub static RULE: Rule = Rule {
    name: "file-not-loaded",
    rung: Rung::Registration,
    summary: "Hooks stand in a file, or at a level, that Claude Code never reads.",
    explanation: "\
A project's hooks are read from under the key `hooks` in `.claude/settings.json` and `.claude/settings.local.json`, a \
user's from `~/.claude/settings.json`, and a plugin's from `hooks/hooks.json` and its manifest. `.claude/hooks.json`, \
`~/.claude/settings.local.json`, `~/.claude.json` and the frontmatter of a plugin's agents are not among them. Started \
in a subfolder, Claude Code does not load the repository's `.claude/settings.json` either. Templates such as \
`settings.example.json`, and a file whose hooks are all registered elsewhere too, are not reported.

`--fix` corrects the nesting. `--unsafe-fixes` copies the hooks into the right file, and leaves the wrong one for you \
to delete.",
    bad: Example::EMPTY.files(&[(".claude/hooks.json", HOOKS)]),
    good: Example::EMPTY.files(&[(".claude/settings.json", HOOKS)]),
    check: Check::Project(check),
};

fn check(project: &Project, report: &mut Report) {
    let registry = &project.registry;
    for (flaw, victims) in registry.flaws.iter().zip(mend::victims(project)).filter(|(flaw, _)| mend::is_nesting(flaw))
    {
        let key = flaw.place.as_ref().map(mend::key_of).unwrap_or_default().to_lowercase();
        let is_parked =
            key.starts_with(['_', '/', '#', '$']) || ["disabled", "example"].iter().any(|it| key.contains(it));
        let severity = if is_parked { Severity::Advice } else { Severity::Error };
        report
            .add(
                severity,
                flaw.location.clone(),
                "these hooks never run, because events must stand directly under the top-level `hooks`",
            )
            .help("move them there")
            .kills((!is_parked).then_some(Death::NeverRuns))
            .about(victims)
            .fix(mend::fix_for(flaw).filter(|_| !is_parked));
    }
    project.unread.iter().for_each(|file| check_file(project, file, report));
    check_other_formats(project, report);

    let mut agents: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, hook) in registry.hooks.iter().enumerate() {
        if matches!(&hook.standing, Standing::HeldBack(hold) if hold.cause == HoldCause::PluginAgent) {
            agents.entry(&hook.place.document.file.path).or_default().push(index);
        }
    }
    for hooks in agents.into_values() {
        let at = registry.hooks[hooks[0]].place.document.root().child("hooks").key_location();
        report
            .error(at, "these hooks never run, because Claude Code ignores hooks in a plugin's agents")
            .help("move them to the plugin's hooks/hooks.json")
            .kills(Death::NeverRuns)
            .about(hooks);
    }
}

/// Settings are JSON, so there is nothing to parse or to move.
fn check_other_formats(project: &Project, report: &mut Report) {
    let is_meant = |path: &PathBuf| {
        let (stem, extension) = file_name(path).split_once('.').unwrap_or_default();
        ["hooks", "settings", "config"].contains(&stem) && ["yaml", "yml", "toml"].contains(&extension)
    };
    for path in entries(&project.root().join(".claude")).into_iter().filter(is_meant) {
        let Ok(file) = SourceFile::read(&path, SETTINGS_LIMIT) else { continue };
        let as_key = |event: &Event| {
            find_word(&file.text, event.name())
                .filter(|start| file.text[start + event.name().len()..].starts_with([':', ']']))
        };
        let Some(start) = Event::ALL.iter().filter_map(as_key).min().filter(|_| !is_consulted(project, &path)) else {
            continue;
        };
        report
            .error(
                Location { file: file.into(), span: start..start },
                format!("these hooks never run, because Claude Code does not read {}", file_name(&path)),
            )
            .help("write them as JSON, under `hooks` in .claude/settings.json");
    }
}

fn is_read(hook: &Hook) -> bool {
    !matches!(&hook.standing, Standing::HeldBack(hold) if hold.cause == HoldCause::FileNotRead)
}

/// Whether a hook that does run may take the file for its own configuration.
fn is_consulted(project: &Project, path: &Path) -> bool {
    let names_it = |text: &str| text.contains(file_name(path));
    project.targets().filter(|target| is_read(target.hook)).any(|target| {
        names_it(&target.hook.handler.action.summary())
            || target.facts.files.iter().any(|script| names_it(&script.source.text))
    })
}

fn check_file(project: &Project, file: &UnreadFile, report: &mut Report) {
    let (registry, path) = (&project.registry, &file.root.document.file.path);
    let elsewhere: HashSet<_> =
        project.targets().filter(|it| is_read(it.hook)).map(|it| (it.hook.event, it.name())).collect();
    let is_lost = |index: &usize| !elsewhere.contains(&(registry.hooks[*index].event, project.target(*index).name()));
    let lost: Vec<_> = file.hooks.clone().filter(is_lost).collect();
    if lost.is_empty() && !file.hooks.is_empty() || file.hooks.is_empty() && is_consulted(project, path) {
        return;
    }
    let table = Some(file.root.child("hooks")).filter(|it| it.value().is_some()).unwrap_or_else(|| file.root.clone());
    let home = file.home.strip_prefix(project.root()).unwrap_or(&file.home).display();
    if file.is_above {
        report
            .warning(
                table.key_location(),
                "started in this subfolder, Claude Code does not load the repository's hooks",
            )
            .help("start Claude Code at the repository's root")
            .kills(Death::NeverRuns)
            .about(lost);
        return;
    }
    let mut moved = serde_json::Map::new();
    let groups: BTreeMap<(Event, String), _> = (lost.iter().map(|&index| &registry.hooks[index]))
        .map(|hook| ((hook.event, hook.group.route.to_string()), hook.group.value()))
        .collect();
    for ((event, _), group) in groups {
        let slot = moved.entry(event.name()).or_insert(serde_json::json!([]));
        slot.as_array_mut().into_iter().for_each(|groups| groups.extend(group.cloned()));
    }
    let edit = (!lost.is_empty()).then(|| mend::move_hooks(&moved.into(), &file.home, &registry.environment));
    let severity = match (file.may_be_template, project.is_audit()) {
        (false, _) => Severity::Error,
        (true, false) => Severity::Warning,
        (true, true) => Severity::Advice,
    };
    report
        .add(
            severity,
            table.key_location(),
            format!("these hooks never run, because Claude Code does not read {}", file_name(path)),
        )
        .help(format!("move them under `hooks` in {home}"))
        .kills((severity != Severity::Advice).then_some(Death::NeverRuns))
        .about(lost)
        .fix(Fix::risky(format!("copy its hooks to {home}"), edit));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::Error;
    use crate::testing::{mends, quiet, reports};

    #[test]
    fn hooks_are_moved_to_where_they_are_read() {
        mends(&RULE, RULE.bad, "turns.log");
        mends(
            &RULE,
            Example::hook("Stop", "").command("true").files(&[(".claude/hooks/hooks.json", HOOKS)]),
            r#"]}, {"hooks": [{"type"#,
        );
        mends(
            &RULE,
            Example::EMPTY.files(&[(".claude/settings.json", r#"{"Stop": [{"hooks": []}]}"#)]),
            r#"{"hooks": {"Stop": ["#,
        );
        mends(
            &RULE,
            Example::EMPTY.files(&[(".claude/settings.json", r#"{"hooks": {"hooks": {"Stop": []}}}"#)]),
            r#"{"hooks": {"Stop": []}}"#,
        );
    }

    #[test]
    fn the_users_wrong_files_and_invented_formats_count() {
        reports(&RULE, Error, Example::EMPTY.files(&[("~/.claude/settings.local.json", HOOKS)]));
        reports(&RULE, Error, Example::EMPTY.files(&[("~/.claude.json", HOOKS)]));
        reports(
            &RULE,
            Error,
            Example::EMPTY.files(&[(".claude/hooks.yaml", "hooks:\n  Stop:\n    - command: make\n")]),
        );
        reports(
            &RULE,
            Error,
            Example::EMPTY.files(&[(".claude/hooks.json", r#"{"after-edit": {"command": "make"}}"#)]),
        );
    }

    #[test]
    fn templates_and_copies_are_quiet() {
        quiet(&RULE, Example::EMPTY.files(&[(".claude/settings.example.json", HOOKS)]));
        quiet(&RULE, Example::EMPTY.files(&[(".claude/settings.json", HOOKS), (".claude/hooks.json", HOOKS)]));
        quiet(&RULE, Example::EMPTY.files(&[(".claude/hooks/config.json", r#"{"hooks": {"sound": true}}"#)]));
    }
}
