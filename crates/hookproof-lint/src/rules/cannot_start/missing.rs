//! Scripts and programs that are not there.

use std::path::{Path, PathBuf};

use hookproof_engine::normalise;
use hookproof_script::{GapKind, Language, Launch, Word};

use super::Failure;
use crate::project::find::file_name;
use crate::rules::fragile_path::is_for_windows;
use crate::spelling::nearest;
use crate::{Edit, Fix, Report, Safety, Severity, Target};

/// Folders and files that a build or an installation makes, and that a checkout therefore lacks.
const MADE_LATER: &[&str] = &["node_modules", ".venv", "venv", "dist", "build", "target", "vendor", "out", ".bin"];

/// Reports a launch whose program or script is missing, and says whether it did.
pub(super) fn check(target: &Target<'_>, launch: &Launch, report: &mut Report) -> bool {
    launch.in_command
        && (check_variable(target, launch, report)
            || check_program(target, launch, report)
            || check_interpreter_path(target, launch, report))
        || check_function(target, launch, report)
        || check_script(target, launch, report)
}

/// Whether the program exits 2 when it cannot open its script.
pub(in crate::rules) fn exits_two(launch: &Launch) -> bool {
    let is_uv = launch.wrappers.iter().any(|word| word.value.as_deref().is_some_and(|name| name.ends_with("uv")));
    is_uv || launch.script.is_some() && (launch.name().starts_with("python") || matches!(launch.name(), "sh" | "dash"))
}

/// A variable that looks like Claude Code's, and that it does not set.
fn check_variable(target: &Target<'_>, launch: &Launch, report: &mut Report) -> bool {
    let word = launch.target();
    let Some(variable) = word.expansions.first().filter(|_| word.value.is_none()) else { return false };
    let name = variable.name.as_str();
    let is_invented = ["CLAUDE_", "PROJECT_", "WORKSPACE", "workspace", "PLUGIN_", "REPO_"]
        .iter()
        .any(|start| name.starts_with(start));
    let is_set = target.registry().variables_for(target.hook).contains_key(std::ffi::OsStr::new(name))
        || word.at.source.text.contains(&format!("{name}="))
        || ["CLAUDE_CONFIG_DIR", "CLAUDE_ENV_FILE"].contains(&name)
        || name.starts_with("CLAUDE_PLUGIN_OPTION_");
    let is_probed = word.at.source.text.matches(name).count() > 1 && launch.conditional;
    if !is_invented
        || is_set
        || is_probed
        || variable.at.text().contains([':', '-'])
        || variable.at.start > word.at.start + 1
    {
        return false;
    }
    let (root, meant) = target.own_root();
    let rest = word.at.text()[variable.at.end - word.at.start..].replace('"', "");
    let is_there = root.join(rest.trim_start_matches('/')).is_file();
    if !is_there && !name.starts_with("CLAUDE_") {
        return false;
    }
    let fix = Fix::safe(format!("write ${meant}"), is_there.then(|| target.replace(&variable.at, format!("${meant}"))));
    Failure::of_launch(target, launch, exits_two(launch))
        .report(report, target.locate(&variable.at), &format!("Claude Code sets no ${name} here"))
        .help(format!("start from ${meant}"))
        .fix(fix);
    true
}

/// For a hook outside any plugin that names the plugin's folder.
pub(super) fn use_project_dir(target: &Target<'_>) -> Option<Fix> {
    const WRONG: &str = "${CLAUDE_PLUGIN_ROOT}";
    let place = target.hook.place.child("command");
    let command = place.value()?.as_str()?;
    let start = command.find(WRONG)?;
    let rest = command[start + WRONG.len()..].trim_start_matches('"').split([' ', '"']).next()?.trim_start_matches('/');
    let folder = ["", "/.claude"]
        .into_iter()
        .find(|it| target.project.root().join(it.trim_start_matches('/')).join(rest).is_file())?;
    let edit = Edit::InString(place.clone(), start..start + WRONG.len(), format!("${{CLAUDE_PROJECT_DIR}}{folder}"));
    Fix::safe("start from ${CLAUDE_PROJECT_DIR}", [Some(edit)])
}

fn check_program(target: &Target<'_>, launch: &Launch, report: &mut Report) -> bool {
    let environment = &target.registry().environment;
    let word = launch.wrappers.first().unwrap_or(&launch.program);
    let is_sought =
        |name: &&str| !name.contains(['/', '\\']) && !["source", ".", "exec", "command", "time", ""].contains(name);
    let Some(name) = word.value.as_deref().filter(is_sought) else { return false };
    // Without `jq` a gate does start, and `missing-dependency` says what it does then.
    let is_filter = name == "jq" && target.intent.is_gate;
    let sets_path =
        || word.at.source.text.contains("PATH=") || target.own_launches().any(|it| matches!(it.name(), "source" | "."));
    if target.project.is_audit()
        || launch.guarded
        || is_filter
        || environment.find_program(name).is_some()
        || sets_path()
    {
        return false;
    }
    let mut failure = Failure::of_launch(target, launch, false);
    if launch.failure_handled && !target.intent.is_gate {
        failure = Failure { severity: Severity::Advice, death: None };
    }
    let finding = failure.report(report, target.locate(&word.at), &format!("there is no {name} on PATH"));
    match (name, lookalike(target, Path::new(name))) {
        ("python", _) if environment.find_program("python3").is_some() => {
            finding.fix(Fix::safe("write python3", [target.replace(&word.at, "python3")]))
        }
        (_, Some(script)) if file_name(&script) == name => finding.fix(point_at(target, word, &script, Safety::Unsafe)),
        _ => finding.help(format!("install {name}, or name it by its whole path")),
    };
    true
}

/// An interpreter that is named by its path, as that of a virtual environment is.
fn check_interpreter_path(target: &Target<'_>, launch: &Launch, report: &mut Report) -> bool {
    let is_sure = launch.script.is_some()
        && !launch.conditional
        && !target.project.is_audit()
        && !is_for_windows(&launch.program);
    let Some(path) = launch.program.path.as_ref().filter(|path| is_sure && !path.exists()) else { return false };
    let name = if launch.name() == "python" { "python3" } else { launch.name() };
    let edit = target.registry().environment.find_program(name).map(|_| target.replace(&launch.program.at, name));
    let shown = path.strip_prefix(target.own_root().0).unwrap_or(path).display();
    Failure::of_launch(target, launch, false)
        .report(report, target.locate(&launch.program.at), &format!("{shown} does not exist"))
        .help(format!("install it there, or write {name}"))
        .fix(Fix::risky(format!("write {name}"), edit));
    true
}

/// A command that is nearly the name of one of the script's own functions.
fn check_function(target: &Target<'_>, launch: &Launch, report: &mut Report) -> bool {
    let (word, name) = (&launch.program.at, launch.name());
    let has_unread_code = || target.facts.gaps.iter().any(|gap| !matches!(gap.kind, GapKind::Program(_)));
    if word.text() != name || !name.contains('_') || launch.guarded || has_unread_code() {
        return false;
    }
    let lines = target
        .facts
        .files
        .iter()
        .filter(|file| file.language == Some(Language::Shell))
        .flat_map(|file| file.source.text.lines());
    let functions = lines.filter_map(|line| Some(line.split_once("()")?.0.trim().trim_start_matches("function ")));
    let Some(meant) =
        nearest(name, functions).filter(|meant| *meant != name && strsim::damerau_levenshtein(meant, name) == 1)
    else {
        return false;
    };
    Failure { severity: Severity::Error, death: None }
        .report(report, target.locate(word), &format!("there is no function {name}"))
        .fix(Fix::risky(format!("write {meant}"), [target.replace(word, meant)]));
    true
}

fn check_script(target: &Target<'_>, launch: &Launch, report: &mut Report) -> bool {
    let (project, word) = (target.project, launch.target());
    let (Some(value), Some(path)) = (&word.value, &word.path) else { return false };
    // Where the analysis has found the script in this checkout, `path` is that and no longer what the command names.
    let named = if Path::new(value).has_root() { normalise(Path::new(value)) } else { path.clone() };
    let root = target.own_root().0;
    let is_elsewhere =
        is_for_windows(word) || !named.starts_with(root) || target.hook.origin.plugin.is_some() && word.relative;
    // A user's or a plugin's hook is for any project, and may name what only some of them have.
    let is_for_any_project = named.starts_with(project.root()) && is_elsewhere && !is_for_windows(word);
    let is_mistyped = value.starts_with(['~', '$']);
    let is_optional = launch.guarded
        || launch.conditional
            && target.facts.tests.iter().any(|it| matches!(it.check, hookproof_script::Check::Exists));
    let lacks_extension =
        launch.name() == "node" && ["js", "cjs"].iter().any(|it| named.with_added_extension(it).is_file());
    if named.is_file() || named.is_dir() && launch.script.is_some() || lacks_extension || is_optional {
        return false;
    }
    if !is_mistyped && (is_for_any_project || is_elsewhere && project.is_audit()) {
        return true;
    }
    let mut failure = Failure::of_launch(target, launch, exits_two(launch));
    let at = target.locate(&word.at);
    if is_mistyped {
        let expanded = value.strip_prefix('~').map_or_else(|| value.clone(), |rest| format!("$HOME{rest}"));
        let fix = Fix::safe(format!("write \"{expanded}\""), [target.replace(&word.at, format!("\"{expanded}\""))]);
        let cause = if value.starts_with('~') {
            "the shell does not expand ~ inside quotes"
        } else {
            "the shell expands nothing inside single quotes"
        };
        failure.report(report, at, cause).fix(fix);
        return true;
    }
    let below = named.strip_prefix(root).unwrap_or(&named);
    let is_made_later = below.components().any(|part| MADE_LATER.iter().any(|name| part.as_os_str() == *name));
    if !launch.in_command && (is_elsewhere || word.relative) || project.is_audit() && is_made_later {
        failure = Failure { severity: Severity::Advice, death: None };
    } else if project.is_audit() && !launch.in_command {
        failure.severity = failure.severity.max(Severity::Warning);
    }
    let state = if named.exists() { "is not a regular file" } else { "does not exist" };
    let finding = failure.report(report, at, &format!("{} {state}", below.display()));
    match Some(path.clone())
        .filter(|found| found.is_file())
        .or_else(|| lookalike(target, &named))
        .filter(|_| launch.in_command)
    {
        Some(script) => finding.fix(point_at(target, word, &script, Safety::Unsafe)),
        None => finding.help("restore the file, or remove what starts it"),
    };
    true
}

/// The one script in the usual folders whose name is this one's, or nearly.
fn lookalike(target: &Target<'_>, missing: &Path) -> Option<PathBuf> {
    let root = target.own_root().0;
    let folders = [".claude/hooks", ".claude/scripts", ".claude", "hooks", "scripts"].map(|folder| root.join(folder));
    let own = missing.parent().filter(|folder| folder.starts_with(root)).map(Path::to_owned);
    let mut scripts: Vec<_> = own
        .iter()
        .chain(&folders)
        .flat_map(|folder| crate::project::find::entries(folder))
        .filter(|it| it.is_file())
        .collect();
    scripts.retain(|script| {
        script.extension() == missing.extension() && nearest(file_name(missing), [file_name(script)]).is_some()
    });
    scripts.sort();
    scripts.dedup();
    let exact = scripts.iter().find(|script| script.file_name() == missing.file_name()).cloned();
    exact.or_else(|| scripts.pop().filter(|_| scripts.is_empty()))
}

fn point_at(target: &Target<'_>, word: &Word, script: &Path, safety: Safety) -> Option<Fix> {
    let spelt = target.spell(script)?;
    Fix::new(safety, format!("write {spelt}"), [target.replace(&word.at, spelt)])
}
