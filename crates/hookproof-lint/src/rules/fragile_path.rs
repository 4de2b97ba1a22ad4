use std::path::Path;

use hookproof_engine::{Action, Event, Scope};
use hookproof_script::{Launch, Place, Source, Span};
use hookproof_shell::syntax::{Expansion, Word};

use super::cannot_start::exits_two;
use crate::{Check, Death, Example, Fix, Report, Rule, Rung, Safety, Severity, Target};

const HOOK: Example =
    Example::BASH.script("guard.py", "import sys\n\nprint(\"no shell today\", file=sys.stderr)\nsys.exit(2)\n");

pub static RULE: Rule = Rule {
    name: "fragile-path",
    rung: Rung::Registration,
    summary: "The hook starts only from one directory, on one machine, or while the path has no space.",
    explanation: "\
Hooks start in the directory that Claude has moved to, so a relative path stops working at the first `cd`. A script \
that is run directly then lets everything through; one that is given to `python3`, `uv run` or `sh` exits 2 and blocks \
everything, the `cd` back included. An unquoted `$CLAUDE_PROJECT_DIR` splits at a space. A path under one person's home \
folder, in settings that a team shares, works for that person alone.

`--fix` quotes the variable, and starts the path from `$CLAUDE_PROJECT_DIR` or `$CLAUDE_PLUGIN_ROOT`.",
    bad: HOOK.command("python3 .claude/hooks/guard.py"),
    good: HOOK.command("python3 \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.py"),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let Action::Command { command, args, powershell: false } = &target.hook.handler.action else { return };
    let mut is_foreign = false;
    for launch in &target.facts.launches {
        check_relative(target, launch, report);
        is_foreign |= launch.in_command && check_machine(target, launch, report);
    }
    check_own_files(target, report);
    let Some(script) = hookproof_shell::parse(command).ok().filter(|_| args.is_none()) else { return };
    let whole = Span::whole(&Source { place: Place::Command, text: command.clone() }.into());
    let commands = script.simple_commands();
    let is_echo = |words: &[Word]| words.first().is_some_and(|word| matches!(word.raw.as_str(), "echo" | "printf"));
    let words = commands.iter().filter(|it| !is_echo(&it.words)).flat_map(|it| &it.words);
    let words: Vec<_> =
        words.filter(|word| command.get(word.start..word.start + word.raw.len()) == Some(&word.raw)).collect();
    check_quoting(target, &words, &whole, report);
    let personal = words.iter().find(|word| is_personal(word.raw.trim_matches(['"', '\''])));
    if let Some(word) = personal.filter(|_| !is_foreign && is_shared(target)) {
        report
            .warning(
                target.locate(&whole.with(word.start..word.start + word.raw.len())),
                "these settings are shared, and this path is on one machine only",
            )
            .help(format!("start from ${}, or move the hook to settings.local.json", target.own_root().1));
    }
}

fn check_relative(target: &Target<'_>, launch: &Launch, report: &mut Report) {
    let (word, hook) = (launch.target(), target.hook);
    // For a plugin, the project's folder is no better a start than the working directory.
    let starts_from_project = word.expansions.first().is_some_and(|variable| variable.name == "CLAUDE_PROJECT_DIR");
    let is_astray = hook.origin.plugin.is_some() && launch.in_command && starts_from_project;
    let Some((value, path)) = word.value.as_deref().zip(word.path.as_deref()).filter(|_| word.relative || is_astray)
    else {
        return;
    };
    let (root, variable) = target.own_root();
    let own = path.strip_prefix(target.project.root()).map_or(path.to_owned(), |below| root.join(below));
    let is_code = launch.in_command || target.facts.files.iter().any(|file| file.path == path);
    if !is_code || is_for_windows(word) || value.starts_with(['~', '$']) || !own.is_file() {
        return;
    }
    let edit = target.spell(&own).map(|spelt| target.replace(&word.at, spelt));
    let is_shell = launch.in_command
        || target.facts.files.iter().any(|it| {
            Some(it.path.as_path()) == word.at.path() && it.language == Some(hookproof_script::Language::Shell)
        });
    let safety = if launch.in_command { Safety::Safe } else { Safety::Unsafe };
    let fix = Fix::new(safety, format!("start the path from ${variable}"), edit.filter(|_| is_shell));
    let finding = if hook.origin.plugin.is_some() {
        // The user's project may have such a file too.
        if launch.guarded || own.extension().is_none() {
            return;
        }
        report
            .error(
                target.locate(&word.at),
                "this path is sought in the user's project, and the script is in the plugin",
            )
            .kills(launch.in_command.then_some(Death::NeverRuns))
    } else {
        let locks = hook.event.has_veto()
            && !hook.event.is_stop()
            && !launch.guarded
            && !launch.failure_handled
            && exits_two(launch);
        let result = match () {
            () if launch.in_command && (locks || target.fails_closed()) => "the hook blocks whatever it matches",
            () if target.intent.is_gate => "the gate is open",
            () => "the hook does nothing",
        };
        // A session that starts afresh is in the project's folder.
        let starts_afresh =
            hook.event == Event::Setup || hook.event == Event::SessionStart && !hook.matcher.matches("compact");
        let is_harmless = starts_afresh || launch.guarded && !target.intent.is_gate;
        let severity = if is_harmless { Severity::Advice } else { Severity::Warning };
        report.add(
            severity,
            target.locate(&word.at),
            format!("once Claude changes directory, this path is not found and {result}"),
        )
    };
    finding.help(format!("start the path from \"${variable}\"")).fix(fix);
}

/// A gate's own rules are as easily lost as its script.
fn check_own_files(target: &Target<'_>, report: &mut Report) {
    let own = target.project.root().join(".claude");
    let mut reads = target.facts.relative_reads.iter();
    if let Some((_, at)) = reads.find(|(path, _)| target.intent.is_gate && path.starts_with(&own) && path.is_file()) {
        report
            .warning(target.locate(at), "once Claude changes directory, the gate does not find this file")
            .help("start the path from CLAUDE_PROJECT_DIR, or from the script's own folder");
    }
}

/// Reports a script that is named by a path of one machine, and says whether it did.
fn check_machine(target: &Target<'_>, launch: &Launch, report: &mut Report) -> bool {
    let word = launch.target();
    let (Some(value), Some(path)) = (word.value.as_deref(), word.path.as_deref()) else { return false };
    let (root, variable) = target.own_root();
    let written = word.at.text().trim_matches(['"', '\'']);
    let is_spelt_out = word.expansions.is_empty() && (Path::new(written).has_root() || is_personal(written));
    let below_home = Path::new(value).strip_prefix(target.project.home()).ok();
    let in_home = below_home.is_some() && !path.starts_with(root) && !launch.guarded;
    // `~/code/app/hook.sh` says where one person keeps the checkout. In dotfiles, the checkout is the home folder.
    let is_spelt_out = is_spelt_out
        || below_home
            .zip(path.strip_prefix(root).ok())
            .is_some_and(|(named, own)| named != own && word.expansions.iter().all(|it| it.name == "HOME"));
    // `~` is everybody's home, and each of them may have installed the script.
    let may_be_installed = in_home && !is_spelt_out && (path.is_file() || !target.intent.is_gate);
    if !is_shared(target) || !(is_spelt_out && (path.starts_with(root) || is_personal(written)) || in_home) {
        return false;
    }
    let severity = if may_be_installed { Severity::Advice } else { Severity::Warning };
    let edit = target.spell(path).filter(|_| path.is_file()).map(|spelt| target.replace(&word.at, spelt));
    report
        .add(severity, target.locate(&word.at), "these settings are shared, and this path is on one machine only")
        .help(format!("start from ${variable}, or move the hook to settings.local.json"))
        .fix(Fix::safe(format!("start the path from ${variable}"), edit));
    true
}

fn check_quoting(target: &Target<'_>, words: &[&Word], whole: &Span, report: &mut Report) {
    let paths = target.registry().path_variables(target.hook);
    let mut bare = Vec::new();
    for word in words {
        for part in word.parts.iter().filter(|part| !part.quoted) {
            let Some(Expansion::Variable { name, .. }) = part.expansion.as_deref() else { continue };
            let (Some((_, path)), Some(offset)) =
                (paths.iter().find(|(known, _)| known == name), word.raw.find(&part.text))
            else {
                continue;
            };
            bare.push((name, path, whole.with(word.start + offset..word.start + offset + part.text.len())));
        }
    }
    let Some((name, path, first)) = bare.first() else { return };
    let edits = bare.iter().map(|(_, _, at)| target.replace(at, format!("\"{}\"", at.text())));
    let split = target.own_launches().find(|launch| launch.target().at.contains(first));
    let finding = if path.to_string_lossy().contains(' ') && !target.project.is_audit() {
        let locks = target.fails_closed() || target.hook.event.has_veto() && split.is_some_and(exits_two);
        report
            .error(
                target.locate(first),
                format!("${name} has a space in it, so the shell splits this path and the hook fails"),
            )
            .kills(split.map(|_| if locks { Death::BlocksEverything } else { Death::NeverRuns }))
    } else {
        report.warning(
            target.locate(first),
            format!("wherever ${name} has a space in it, the shell splits this path and the hook fails"),
        )
    };
    finding.label("not quoted").fix(Fix::safe("put it in double quotes", edits));
}

/// Whether other people get the same settings.
fn is_shared(target: &Target<'_>) -> bool {
    matches!(target.hook.origin.scope, Scope::Project | Scope::Plugin) && target.project.root() != target.project.home()
}

/// Whether a word is a path as only Windows spells one, seen from another system.
pub(super) fn is_for_windows(word: &hookproof_script::Word) -> bool {
    let written = word.at.text().trim_matches(['"', '\'']);
    let has_separator =
        written.split('\\').skip(1).any(|rest| rest.starts_with(|it: char| it.is_alphanumeric() || it == '.'));
    !cfg!(windows)
        && (written.get(1..2) == Some(":") || has_separator || written.starts_with('%') || written.contains("$env:"))
}

fn is_personal(path: &str) -> bool {
    let path = path.replace('\\', "/");
    let on_drive =
        path.get(1..3) == Some(":/") && !path[3..].starts_with("Program Files") && !path[3..].starts_with("Windows");
    let homes = ["/Users/", "/home/", "/root/", "/Volumes/", "/mnt/c/Users/", "/c/Users/"];
    on_drive || homes.iter().any(|home| path.starts_with(home)) && !path.starts_with("/home/linuxbrew/")
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::Severity::{Advice, Warning};
    use crate::testing::{mends, quiet, reports};

    const ANCHORED: &str = r#"python3 \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.py"#;

    #[test]
    fn paths_are_anchored_and_quoted() {
        mends(&RULE, HOOK.command("python3 ./.claude/hooks/guard.py"), ANCHORED);
        mends(&RULE, HOOK.command("python3 $CLAUDE_PROJECT_DIR/.claude/hooks/guard.py"), ANCHORED);
        mends(&RULE, HOOK.command("python3 /Users/someone/app/.claude/hooks/guard.py"), ANCHORED);
        mends(
            &RULE,
            HOOK.command("python3").fields(r#""args": [".claude/hooks/guard.py"]"#),
            r#"["${CLAUDE_PROJECT_DIR}/.claude"#,
        );
        reports(&RULE, Warning, HOOK.command("cd /home/someone/app && make"));
    }

    #[test]
    fn the_message_says_what_a_miss_comes_to() {
        assert!(reports(&RULE, Warning, RULE.bad).message.ends_with("blocks whatever it matches"));
        reports(
            &RULE,
            Advice,
            Example::hook("SessionStart", "startup").script("a.sh", "true\n").command("bash .claude/hooks/a.sh"),
        );
    }

    #[test]
    fn anchored_paths_are_quiet() {
        quiet(&RULE, HOOK.command("cd \"$CLAUDE_PROJECT_DIR\" && python3 .claude/hooks/guard.py"));
        quiet(&RULE, HOOK.command("/usr/bin/env python3 \"${CLAUDE_PROJECT_DIR:-.}/.claude/hooks/guard.py\""));
        quiet(&RULE, HOOK.command("root=$CLAUDE_PROJECT_DIR; python3 \"$root\"/.claude/hooks/guard.py"));
        quiet(&RULE, HOOK.command("python3").fields(r#""args": ["${CLAUDE_PROJECT_DIR}/.claude/hooks/guard.py"]"#));
    }
}
