mod exec_form;
mod files;
mod missing;

use hookproof_engine::{Action, Location};
use hookproof_script::{Launch, Status};

pub(super) use self::files::has_windows_line_ends;
pub(super) use self::missing::exits_two;
use crate::{Check, Death, Example, Finding, Report, Rule, Rung, Severity, Target};

const GATE: &str = "#!/bin/sh\necho 'no shell today' >&2\nexit 2\n";

pub static RULE: Rule = Rule {
    name: "cannot-start",
    rung: Rung::Registration,
    summary: "The hook's script or program cannot be started.",
    explanation: "\
The script, its interpreter or its program is missing; it has no run bit or no `#!` line; it has Windows line ends; a \
`~` or a variable stands where nothing expands it; exec form is given a whole command line; or an import or a `require` is one that \
Node or Python rejects there. Most of these exit 126 or 127, which blocks nothing. But `python3`, `uv run` and `sh` exit 2 \
when their script is missing, and then every matching call is refused. The way out of that is \
`claude --settings '{\"disableAllHooks\": true}'`.

A script that is given to an interpreter needs neither a run bit nor a `#!` line, and a launch that first asks whether \
its file or program exists is not reported. With `--recursive`, nothing is said of what is installed on this machine.

`--fix` sets the run bit, mends line ends, quoting and exec form, and adds a `#!` line. `--unsafe-fixes` also points a \
wrong path at the one script that it can mean.",
    bad: Example::BASH.command("\"~/.claude/hooks/guard.sh\"").files(&[("~/.claude/hooks/guard.sh", GATE)]),
    good: Example::BASH.command("\"$HOME/.claude/hooks/guard.sh\"").files(&[("~/.claude/hooks/guard.sh", GATE)]),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    if target.is_in_template() {
        return;
    }
    let hook = target.hook;
    let Action::Command { command, args, powershell } = &hook.handler.action else { return };
    if let Err(reason) = target.registry().command_line(hook, command, args.as_deref(), *powershell) {
        if !(*powershell && target.project.is_audit()) {
            Failure::of_hook(target).report(report, hook.location(), &reason).fix(missing::use_project_dir(target));
        }
        return;
    }
    if args.as_ref().is_some_and(|args| exec_form::check(target, command, args, report)) {
        return;
    }
    let mut seen = std::collections::HashSet::new();
    for launch in target.facts.launches.iter().filter(|launch| seen.insert(&launch.at)) {
        if !missing::check(target, launch, report) {
            files::check_direct_run(target, launch, report);
            files::check_interpreter_fits(target, launch, report);
        }
    }
    target.facts.files.iter().for_each(|file| files::check_content(target, file, report));
}

/// What comes of something that does not start.
#[derive(Clone, Copy)]
struct Failure {
    severity: Severity,
    death: Option<Death>,
}

impl Failure {
    /// The whole hook fails, with another status than 2.
    fn of_hook(target: &Target<'_>) -> Self {
        Self::exiting(target, false)
    }

    fn exiting(target: &Target<'_>, with_two: bool) -> Self {
        let (hook, spec) = (target.hook, target.hook.event.spec());
        // On Stop, Claude Code tells a missing file from a refusal.
        let is_heeded = spec.heeds_exit_2 && !hook.event.is_stop() && !hook.handler.in_background;
        let blocks = hook.event.has_veto() && (with_two && is_heeded || target.fails_closed());
        Self { severity: Severity::Error, death: Some(if blocks { Death::BlocksEverything } else { Death::NeverRuns }) }
    }

    /// One launch fails, with status 2 or another.
    fn of_launch(target: &Target<'_>, launch: &Launch, with_two: bool) -> Self {
        let passes_on = |status: &Status| matches!(status, Status::FailureOf(_) | Status::Code(2) | Status::Unknown);
        let is_last =
            || target.facts.launches.iter().rfind(|other| other.in_command).is_some_and(|last| last.at == launch.at);
        let is_whole_hook = launch.in_command
            && (!launch.conditional || is_last() && target.facts.tests.iter().all(|it| it.pattern().is_none()));
        match () {
            () if is_whole_hook && (is_last() || launch.target().path.is_some()) => Self::exiting(
                target,
                with_two && is_last() && target.facts.endings.iter().any(|it| passes_on(&it.status)),
            ),
            () if launch.failure_handled => Self { severity: Severity::Advice, death: None },
            () if launch.conditional => Self { severity: Severity::Warning, death: None },
            () => Self { severity: Severity::Error, death: None },
        }
    }

    fn report<'r>(self, report: &'r mut Report, at: Location, cause: &str) -> &'r mut Finding {
        let result = match self.death {
            Some(Death::BlocksEverything) => "this hook fails in a way that blocks whatever it matches",
            Some(_) => "this hook cannot start",
            None => "this step of the hook fails",
        };
        report.add(self.severity, at, format!("{result}, because {cause}")).kills(self.death)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::Severity::{Advice, Error};
    use crate::testing::{mends, quiet, reports};

    fn death(example: Example) -> Option<Death> {
        reports(&RULE, Error, example).death
    }

    #[test]
    fn the_interpreter_decides_whether_a_missing_script_opens_or_locks() {
        assert_eq!(death(Example::BASH.command("bash \"$CLAUDE_PROJECT_DIR\"/gone.sh")), Some(Death::NeverRuns));
        assert_eq!(
            death(Example::BASH.command("python3 \"$CLAUDE_PROJECT_DIR\"/gone.py")),
            Some(Death::BlocksEverything)
        );
        assert_eq!(death(Example::BASH.command("uv run gone.py")), Some(Death::BlocksEverything));
        assert_eq!(death(Example::BASH.command("python3 gone.py || true")), Some(Death::NeverRuns));
        assert_eq!(death(Example::hook("Stop", "").command("python3 gone.py")), Some(Death::NeverRuns));
        assert_eq!(
            death(Example::BASH.command("./gone.sh").fields(r#""onFailure": "block""#)),
            Some(Death::BlocksEverything)
        );
        assert_eq!(death(Example::BASH.command("no-such-program --check")), Some(Death::NeverRuns));
    }

    #[test]
    fn files_are_mended() {
        mends(
            &RULE,
            Example::BASH.script("a.py", "import sys\nsys.exit(0)\n").command("bash .claude/hooks/a.py"),
            "python3 .claude",
        );
        mends(&RULE, Example::BASH.script("a.sh", "\u{feff}#!/bin/bash\nexit 0\n"), "#!/bin/bash\nexit");
        mends(&RULE, Example::BASH.script("a.sh", "#!/bin/sh\r\nexit 0\r\n"), "#!/bin/sh\nexit 0\n");
        mends(
            &RULE,
            Example::BASH.script("a.py", "import sys\n").command("\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/a.py"),
            "#!/usr/bin/env python3\nimport",
        );
        mends(
            &RULE,
            Example::BASH.script("a.js", "require('fs');\n").files(&[("package.json", r#"{"type": "module"}"#)]),
            "createRequire",
        );
        mends(&RULE, Example::BASH.script("a.sh", "#!/usr/bin/env bash -e\nexit 0\n"), "env -S bash -e");
    }

    #[test]
    fn commands_are_mended() {
        const SCRIPT: Example = Example::BASH.script("a.py", "pass\n");
        mends(&RULE, RULE.bad, r#"\"$HOME/.claude"#);
        mends(
            &RULE,
            SCRIPT.command("python3 '$CLAUDE_PROJECT_DIR/.claude/hooks/a.py'"),
            r#"\"$CLAUDE_PROJECT_DIR/.claude/hooks/a.py\""#,
        );
        mends(&RULE, SCRIPT.command("python3 \"$CLAUDE_PROJECT_ROOT\"/.claude/hooks/a.py"), "$CLAUDE_PROJECT_DIR");
        mends(&RULE, SCRIPT.command("python3 \"${CLAUDE_PLUGIN_ROOT}\"/.claude/hooks/a.py"), "CLAUDE_PROJECT_DIR");
        mends(&RULE, SCRIPT.command("python3 /Users/someone/app/.claude/hooks/a.py"), "$CLAUDE_PROJECT_DIR");
        mends(&RULE, SCRIPT.command("python3 \"$CLAUDE_PROJECT_DIR\"/hooks/a.py"), "/.claude/hooks/a.py");
        mends(&RULE, SCRIPT.command("python \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/a.py"), "python3 ");
        mends(
            &RULE,
            SCRIPT.command("python3").fields(r#""args": ["$CLAUDE_PROJECT_DIR/.claude/hooks/a.py"]"#),
            "${CLAUDE_PROJECT_DIR}/",
        );
        mends(&RULE, SCRIPT.command("python3 -u").fields(r#""args": [".claude/hooks/a.py"]"#), r#"["-u", ".claude"#);
    }

    #[test]
    fn look_alikes_are_quiet() {
        quiet(&RULE, Example::BASH.script("a.sh", "exit 0\n").command("bash .claude/hooks/a.sh"));
        quiet(&RULE, Example::BASH.script("a.sh", "#!/data/odd/bash\nexit 0\n").command("bash .claude/hooks/a.sh"));
        quiet(&RULE, Example::BASH.script("a.py", "#!/usr/bin/env python3\r\npass\r\n"));
        quiet(
            &RULE,
            Example::BASH.script("a.cjs", "require('fs');\n").files(&[("package.json", r#"{"type": "module"}"#)]),
        );
        quiet(
            &RULE,
            Example::BASH.command("[ -x ./local.sh ] && ./local.sh; command -v ruff >/dev/null && ruff check"),
        );
        reports(&RULE, Advice, Example::hook("PostToolUse", "").command("prettier --write . || true"));
    }
}
