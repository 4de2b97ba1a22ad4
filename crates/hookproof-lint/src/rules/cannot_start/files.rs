//! Scripts that are there, and that the system or their interpreter will not take.

use std::path::Path;

use hookproof_engine::{Action, Platform, read_json};
use hookproof_script::{Language, Launch, Reach, ScriptFile, Span};
use serde_json::Value;

use super::Failure;
use crate::fix::script::{after, find_in};
use crate::project::find::file_name;
use crate::{Chore, Edit, Fix, Report, Severity, Target};

/// A script that is started by its own name needs a run bit and a first line that the system can follow.
pub(super) fn check_direct_run(target: &Target<'_>, launch: &Launch, report: &mut Report) {
    let is_direct =
        launch.script.is_none() && !launch.supplied && target.registry().environment.platform != Platform::Windows;
    let Some(path) = launch.program.path.as_ref().filter(|path| is_direct && path.is_file()) else { return };
    let (failure, name) = (Failure::of_launch(target, launch, false), file_name(path));
    if !target.project.is_executable(path) {
        failure
            .report(report, target.locate(&launch.program.at), &format!("{name} is not executable"))
            .help(format!("chmod +x {name}, and commit the mode"))
            .fix(Fix::safe(format!("make {name} executable"), [Some(Edit::File(path.clone(), Chore::MakeExecutable))]));
    }
    let Some(file) = target.facts.files.iter().find(|file| file.path == *path) else { return };
    let text = &file.source.text;
    let first = Span::whole(&file.source).with(0..text.find('\n').unwrap_or(text.len()));
    match first.text().strip_prefix("#!") {
        Some(line) if line.ends_with('\r') && file.language != Some(Language::Shell) => {
            line_ends(target, file, failure, report)
        }
        Some(line) => check_interpreter(target, &first, line, failure, report),
        None => check_lack_of_shebang(target, file, &first, failure, report),
    }
}

fn check_interpreter(target: &Target<'_>, first: &Span, line: &str, failure: Failure, report: &mut Report) {
    let environment = &target.registry().environment;
    let words: Vec<_> = line.split_whitespace().collect();
    let (at, Some(&program)) = (target.locate(first), words.first()) else { return };
    let by_env = words[1..]
        .iter()
        .find(|word| !word.starts_with('-') && !word.contains('='))
        .filter(|_| program.ends_with("/env"));
    if by_env.is_some() && words.len() > 2 && !words[1].starts_with("-S") {
        let is_linux = environment.platform == Platform::Linux && !target.project.is_audit();
        let failure = if is_linux { failure } else { Failure { severity: Severity::Warning, death: None } };
        let fix =
            Fix::safe("write env -S", [target.replace(first, format!("#!{program} -S {}", words[1..].join(" ")))]);
        failure.report(report, at, "Linux hands env the rest of this line as one name").fix(fix);
        return;
    }
    let name = by_env.copied().unwrap_or(program);
    let is_missing = !Path::new(program).exists() || by_env.is_some() && environment.find_program(name).is_none();
    if is_missing && !target.project.is_audit() {
        let bare = file_name(Path::new(name));
        let found = [bare, &format!("{}3", bare.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'))]
            .into_iter()
            .find(|it| environment.find_program(it).is_some())
            .map(str::to_owned);
        let line =
            found.filter(|_| words.len() <= 1 + usize::from(by_env.is_some())).map(|it| format!("#!/usr/bin/env {it}"));
        failure
            .report(report, at, &format!("its interpreter {name} is not installed"))
            .help(line.as_ref().map_or_else(|| format!("install {bare}"), |line| format!("write {line}")))
            .fix(line.and_then(|line| Fix::safe(format!("write {line}"), [target.replace(first, line)])));
    }
}

fn check_lack_of_shebang(target: &Target<'_>, file: &ScriptFile, first: &Span, failure: Failure, report: &mut Report) {
    // A shell reads a file that has no first line as its own kind; in exec form there is no shell.
    let has_shell =
        !matches!(target.hook.handler.action, Action::Command { args: Some(_), .. }) || file.from.path().is_some();
    let interpreter = match file.language {
        Some(Language::Python) => "python3",
        Some(Language::JavaScript) => "node",
        Some(Language::TypeScript) => "-S npx tsx",
        Some(Language::Shell) if !has_shell || first.text().starts_with("\u{feff}#!") => "bash",
        _ => return,
    };
    failure
        .report(
            report,
            target.locate(first),
            &format!("{} does not begin with #!, so the system cannot tell what runs it", file_name(&file.path)),
        )
        .fix(crate::rules::shell_syntax::begin_with(target, file, &format!("#!/usr/bin/env {interpreter}")));
}

/// A script that is given to the interpreter of another language.
pub(super) fn check_interpreter_fits(target: &Target<'_>, launch: &Launch, report: &mut Report) {
    let Some(path) = launch.script.as_ref().and_then(|word| word.path.as_ref()) else { return };
    let Some(file) = target.facts.files.iter().find(|file| file.path == *path && file.from == launch.at) else {
        return;
    };
    let (own, interpreter) = match path.extension().and_then(|extension| extension.to_str()) {
        Some("py") => (Language::Python, "python3"),
        Some("js" | "mjs" | "cjs") => (Language::JavaScript, "node"),
        Some("sh") => (Language::Shell, "bash"),
        _ => return,
    };
    let does_not_parse = target.facts.syntax_faults.iter().any(|fault| fault.at.path() == Some(path));
    if does_not_parse && file.language.is_some_and(|read_as| read_as != own && read_as != Language::TypeScript) {
        Failure::of_launch(target, launch, file.language == Some(Language::Shell))
            .report(
                report,
                target.locate(&launch.program.at),
                &format!("{} cannot run {}", launch.name(), file_name(path)),
            )
            .fix(Fix::safe(format!("write {interpreter}"), [target.replace(&launch.program.at, interpreter)]));
    }
}

pub(super) fn check_content(target: &Target<'_>, file: &ScriptFile, report: &mut Report) {
    let is_main = file.from.path().is_none() && file.reach == Reach::Run;
    let failure = if is_main { Failure::of_hook(target) } else { Failure { severity: Severity::Error, death: None } };
    let is_windows = target.registry().environment.platform == Platform::Windows;
    if file.language == Some(Language::Shell) && has_windows_line_ends(file) && !is_windows {
        // Given to a shell, it gets as far as a syntax error or a bad `exit`, and both give status 2.
        let is_given = target.own_launches().any(|launch| launch.at == file.from && launch.script.is_some());
        line_ends(target, file, if is_given { Failure::exiting(target, true) } else { failure }, report);
    }
    let is_node = |launch: &Launch| launch.name().starts_with("node");
    let by_node = || {
        target.facts.launches.iter().any(is_node)
            || file.source.text.lines().next().is_some_and(|it| it.ends_with("node"))
    };
    if by_node() {
        check_node_imports(target, file, failure, report);
    }
    check_relative_import(target, file, report);
    if let Some(used) = file.commonjs.as_ref().filter(|_| module_kind(&file.path) == Some(ModuleKind::Es) && by_node())
    {
        const REQUIRE: &str =
            "import { createRequire } from \"node:module\";\nconst require = createRequire(import.meta.url);\n";
        let text = &file.source.text;
        let start = if text.starts_with("#!") { text.find('\n').map_or(text.len(), |end| end + 1) } else { 0 };
        let only_requires =
            !["module.exports", "require.main", "__dirname", "__filename"].iter().any(|it| text.contains(it));
        failure
            .report(report, target.locate(used), "Node reads this file as an ES module, which has no CommonJS names")
            .help("rename the file to .cjs, or use import")
            .fix(Fix::safe("define require", only_requires.then(|| target.replace(&used.with(start..start), REQUIRE))));
    }
}

pub(in crate::rules) fn has_windows_line_ends(file: &ScriptFile) -> bool {
    let is_code = |line: &&str| line.starts_with("#!") || !line.trim_start().starts_with('#');
    file.source.text.split('\n').find(is_code).is_some_and(|line| line.ends_with('\r'))
}

fn line_ends(target: &Target<'_>, file: &ScriptFile, failure: Failure, report: &mut Report) {
    let (whole, text) = (Span::whole(&file.source), &file.source.text);
    let returns = text.match_indices("\r\n").map(|(at, _)| target.replace(&whole.with(at..at + 1), ""));
    failure
        .report(
            report,
            target.locate(&whole.with(0..text.find('\r').unwrap_or_default())),
            &format!("{} has Windows line ends", file_name(&file.path)),
        )
        .help("save it with LF line ends, and keep them so with `eol=lf` in .gitattributes")
        .fix(Fix::safe("use LF line ends", returns));
}

/// Without a loader, Node takes no `import` in CommonJS, and guesses no extension for one in an ES module.
fn check_node_imports(target: &Target<'_>, file: &ScriptFile, failure: Failure, report: &mut Report) {
    let has_loader = |launch: &Launch| {
        ["--import", "--loader", "-loader", "--require", " -r ", "tsx", "bun"]
            .iter()
            .any(|it| launch.at.text().contains(it))
    };
    if target.facts.launches.iter().any(has_loader) {
        return;
    }
    if let Some(import) = file.first_import.as_ref().filter(|_| module_kind(&file.path) == Some(ModuleKind::CommonJs)) {
        failure
            .report(report, target.locate(import), "Node reads this file as CommonJS, which has no `import` statement")
            .help("rename the file to .mjs, or use require");
    }
    let statement = file.from.text().trim_end_matches([';', '"', '\'']);
    let (Some(stem), Some(extension)) = (file.path.file_stem(), file.path.extension()) else { return };
    if file.reach == Reach::Imported
        && statement.starts_with("import ")
        && statement.ends_with(&format!("/{}", stem.display()))
    {
        let specifier = file.from.with(file.from.start..file.from.start + statement.len());
        Failure::of_hook(target)
            .report(report, target.locate(&file.from), "Node wants the file's extension in an `import`")
            .fix(Fix::safe(
                "add the extension",
                [target.insert_after(&specifier, format!(".{}", extension.display()))],
            ));
    }
}

/// A script that Python is given by its path belongs to no package.
fn check_relative_import(target: &Target<'_>, file: &ScriptFile, report: &mut Report) {
    let is_started = |launch: &Launch| launch.in_command && launch.target().path.as_deref() == file.from.path();
    // One that is indented may stand in a `try`.
    let is_relative = file.from.lines().text().starts_with("from .") && file.reach == Reach::Imported;
    if is_relative && target.facts.launches.iter().any(is_started) {
        let dot = find_in(&file.from, ".").filter(|dot| after(dot).starts_with(char::is_alphabetic));
        Failure::of_hook(target)
            .report(report, target.locate(&file.from), "a script that is run by its path cannot make a relative import")
            .fix(Fix::safe("drop the dot", dot.map(|dot| target.replace(&dot, ""))));
    }
}

#[derive(PartialEq)]
enum ModuleKind {
    CommonJs,
    Es,
}

/// How Node reads a file, where its name or its package decides that.
fn module_kind(path: &Path) -> Option<ModuleKind> {
    let package = || path.ancestors().skip(1).find_map(|folder| read_json::<Value>(&folder.join("package.json")));
    match path.extension()?.to_str()? {
        "mjs" => Some(ModuleKind::Es),
        "cjs" => Some(ModuleKind::CommonJs),
        "js" => match package()?["type"].as_str()? {
            "module" => Some(ModuleKind::Es),
            _ => Some(ModuleKind::CommonJs),
        },
        _ => None,
    }
}
