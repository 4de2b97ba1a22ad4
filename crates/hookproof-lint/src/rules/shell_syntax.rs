use hookproof_engine::{Action, real_path};
use hookproof_script::{Language, Reach, ScriptFile, Span, SyntaxFault, SyntaxFaultKind};

use super::cannot_start::has_windows_line_ends;
use crate::project::find::file_name;
use crate::{Check, Death, Example, Fix, Report, Rule, Rung, Severity, Target};

pub static RULE: Rule = Rule {
    name: "shell-syntax",
    rung: Rung::Registration,
    summary: "The code has a syntax error, or is bash and is run by `sh`.",
    explanation: "\
A hook's command is run by `/bin/sh`, even with `\"shell\": \"bash\"`, and so is a script without a `#!` line. On Debian \
and Ubuntu that is dash. There `[[` is not found, so its test is false and a gate stays open; arrays and `<<<` are \
syntax errors, which exit 2 and so block every matching call. It is an error where `sh` is dash, and a warning \
elsewhere. Python or JavaScript that does not parse is reported too, as a warning.

`--fix` has bash run the code: it changes the `#!` line or the interpreter, or wraps an inline program in `bash -c`.",
    bad: Example::BASH.script("guard.sh", "#!/bin/sh\n[[ $(cat) == *\"rm -rf\"* ]] && { echo refused >&2; exit 2; }\nexit 0\n"),
    good: Example::BASH.script("guard.sh", "#!/bin/bash\n[[ $(cat) == *\"rm -rf\"* ]] && { echo refused >&2; exit 2; }\nexit 0\n"),
    check: Check::Hook(check),
};

const BASH: &str = "#!/usr/bin/env bash";

fn check(target: &Target<'_>, report: &mut Report) {
    let faults = &target.facts.syntax_faults;
    let mut seen = std::collections::HashSet::new();
    // The worst fault of each file stands for the rest, since one change mends them all.
    let is_mild = |fault: &&SyntaxFault| matches!(fault.kind, SyntaxFaultKind::Bashism { fatal: false, .. });
    for fault in faults.iter().filter(|it| !is_mild(it)).chain(faults.iter().filter(is_mild)) {
        let file = target.facts.files.iter().find(|file| Some(file.path.as_path()) == fault.at.path());
        if seen.insert(fault.at.path())
            && !file.is_some_and(|it| it.language == Some(Language::Shell) && has_windows_line_ends(it))
        {
            describe(target, fault, file, report);
        }
    }
}

fn describe(target: &Target<'_>, fault: &SyntaxFault, file: Option<&ScriptFile>, report: &mut Report) {
    let (hook, at) = (target.hook, target.locate(&fault.at));
    let is_main = file.is_none_or(|file| file.from.path().is_none());
    let is_masked = target.own_launches().any(|launch| launch.failure_handled) && file.is_some();
    let blocks =
        hook.event.has_veto() && hook.event.spec().heeds_exit_2 && !hook.handler.in_background && is_main && !is_masked;
    let (stops, death) = match blocks {
        true => ("exits 2, which blocks whatever the hook matches", Death::BlocksEverything),
        false => ("stops", Death::NeverRuns),
    };
    match (fault.kind, fault.language) {
        (SyntaxFaultKind::Unparsed, Language::Shell) => {
            report.error(at, format!("this is a syntax error, so the shell {stops}")).kills(is_main.then_some(death));
        }
        (SyntaxFaultKind::Unparsed, language) => {
            // The TypeScript grammar trails the language.
            let severity = if language == Language::TypeScript { Severity::Advice } else { Severity::Warning };
            report.add(
                severity,
                at,
                "this does not parse; if the interpreter agrees, the hook crashes before it does anything",
            );
        }
        (SyntaxFaultKind::Bashism { construct, fatal }, _) => {
            let sh = target.registry().environment.find_program("sh").filter(|_| !target.project.is_audit());
            let is_dash = sh.is_some_and(|sh| file_name(&real_path(&sh)) == "dash");
            let result = if fatal { stops } else { "does something else than was meant" };
            let message = match is_dash {
                true => format!("sh runs this, and only bash has {construct}: it {result}"),
                false => format!(
                    "sh runs this, and only bash has {construct}: where that is dash, as on Debian and Ubuntu, it {result}"
                ),
            };
            report
                .add(if is_dash { Severity::Error } else { Severity::Warning }, at, message)
                .help("have bash run it")
                .kills((is_dash && fatal && is_main).then_some(death))
                .fix(use_bash(target, fault, file));
        }
    }
}

fn use_bash<'a>(target: &Target<'a>, fault: &SyntaxFault, mut file: Option<&'a ScriptFile>) -> Option<Fix> {
    let files = &target.facts.files;
    // A sourced file is read by the shell of whatever sources it.
    for _ in files {
        if let Some(sourced) = file.filter(|file| file.reach == Reach::Sourced) {
            file = files.iter().find(|other| Some(other.path.as_path()) == sourced.from.path());
        }
    }
    let starts_it = |at: &Span| file.map_or_else(|| at.contains(&fault.at), |file| file.from == *at);
    if let Some(launch) =
        target.facts.launches.iter().find(|it| matches!(it.name(), "sh" | "dash") && starts_it(&it.at))
    {
        return Fix::safe("run it with bash", [target.replace(&launch.program.at, "bash")]);
    }
    match (file, &target.hook.handler.action) {
        (Some(file), _) => begin_with(target, file, BASH),
        (None, Action::Command { command, args: None, .. }) => {
            let wrapped = format!("bash -c {}", hookproof_shell::quote(command));
            Fix::safe("wrap it in bash -c", [crate::Edit::set(&target.hook.place.child("command"), wrapped)])
        }
        _ => None,
    }
}

/// Makes a script begin with a `#!` line: its own, if something stands before that, or else this one.
pub(super) fn begin_with(target: &Target<'_>, file: &ScriptFile, line: &str) -> Option<Fix> {
    let (whole, text) = (Span::whole(&file.source), &file.source.text);
    let lead = text.len() - text.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}').len();
    let (range, new, title) = match (text[lead..].starts_with("#!"), lead) {
        (true, 0) => (0..text.lines().next()?.len(), line.to_owned(), format!("begin it with {line}")),
        (true, _) => (0..lead, String::new(), "move the #! line to the very top".to_owned()),
        (false, _) => (
            0..text.len() - text.trim_start_matches('\u{feff}').len(),
            format!("{line}\n"),
            format!("begin it with {line}"),
        ),
    };
    // Options such as `-e` must survive the change of shell.
    let options =
        text[range.clone()].split_once(" -").map(|(_, options)| format!("\nset -{options}")).unwrap_or_default();
    Fix::safe(title, [target.replace(&whole.with(range), new + &options)])
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::testing::{mends, quiet, reports};

    #[test]
    fn bash_is_made_to_run_it() {
        mends(&RULE, RULE.bad, "#!/usr/bin/env bash\n[[");
        mends(&RULE, Example::BASH.script("a.sh", "#!/bin/sh -e\na=(1 2)\n"), "#!/usr/bin/env bash\nset -e\na=");
        mends(&RULE, Example::BASH.script("a.sh", "\n#!/bin/bash\na=(1 2)\n"), "#!/bin/bash\na=");
        mends(
            &RULE,
            Example::BASH.script("a.sh", "#!/bin/bash\na=(1 2)\n").command("sh .claude/hooks/a.sh"),
            "\"bash .claude",
        );
        mends(&RULE, Example::BASH.command("grep -q x <<< \"$(cat)\""), "bash -c 'grep");
    }

    #[test]
    fn a_syntax_error_locks_and_portable_code_is_quiet() {
        assert_eq!(
            reports(&RULE, Severity::Error, Example::BASH.command("echo 'oops")).death,
            Some(Death::BlocksEverything)
        );
        quiet(&RULE, Example::BASH.command("bash -c '[[ -f x ]] || exit 0'"));
        quiet(&RULE, Example::BASH.command("[ -f x ] && echo '[[ x ]]'"));
    }
}
