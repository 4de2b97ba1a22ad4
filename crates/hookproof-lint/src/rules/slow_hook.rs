use hookproof_engine::changes::OUTPUT_GRACE;
use hookproof_engine::{Event, Scope};
use hookproof_script::{Language, Launch, Wait};

use crate::{Check, Death, Edit, Example, Fix, Report, Rule, Rung, Severity, Target};

const ARCHIVE: Example = Example::hook("SessionEnd", "").command("sleep 3; date >> ~/sessions.log");

pub static RULE: Rule = Rule {
    name: "slow-hook",
    rung: Rung::Lockout,
    summary: "The hook outlasts its time, stalls every prompt, or leaves a child holding its output.",
    explanation: "\
A `SessionEnd` hook without a `timeout` of its own is killed after 1.5 seconds, and a plugin's `timeout` does not help. \
Every prompt waits for `UserPromptSubmit` hooks, so a test run, a build or a sleep there is paid for each time; the cure \
is a rarer event, not a longer timeout or `async`. A process that is left in the background with the hook's stdout or \
stderr keeps Claude Code waiting for those to close.

`--fix` redirects such a process. `--unsafe-fixes` raises a timeout.",
    bad: ARCHIVE,
    good: ARCHIVE.fields(r#""timeout": 10"#),
    check: Check::Hook(check),
};

/// The seconds for which nobody minds a prompt being held up.
const PATIENCE: f64 = 2.0;

fn check(target: &Target<'_>, report: &mut Report) {
    let hook = target.hook;
    if hook.handler.in_background {
        return;
    }
    check_children(target, report);
    let timeout = target.registry().timeout_of(hook).as_secs_f64();
    let heavy = target
        .facts
        .launches
        .iter()
        .filter(|launch| !launch.background && is_heavy(launch))
        .min_by_key(|it| it.conditional);
    // A gate that is killed and lets the action through is `gate-fails-open`.
    let is_open_gate = target.intent.is_gate && hook.event.has_veto() && !target.fails_closed();
    match (longest_wait(target), heavy, hook.event) {
        (Some((wait, seconds, is_certain)), ..) if seconds >= timeout && !is_open_gate => {
            let (when, locks) =
                (if is_certain { "" } else { "at times " }, hook.event.has_veto() && target.fails_closed());
            let result = if locks { ", which blocks whatever it matches" } else { "" };
            report
                .add(
                    if is_certain { Severity::Error } else { Severity::Warning },
                    target.locate(&wait.at),
                    format!("this hook {when}waits {seconds} s and is killed after {timeout} s{result}"),
                )
                .help(longer_help(target))
                .kills((locks && is_certain).then_some(Death::BlocksEverything))
                .fix(raise_timeout(target, seconds));
        }
        (_, Some(launch), Event::SessionEnd) if timeout < PATIENCE => {
            report
                .warning(
                    target.locate(&launch.at),
                    format!("this hook is killed after {timeout} s, which is seldom enough for {}", launch.name()),
                )
                .help(longer_help(target))
                .fix(raise_timeout(target, 25.0));
        }
        (Some((wait, seconds, true)), _, Event::UserPromptSubmit) if seconds >= PATIENCE => {
            report.warning(target.locate(&wait.at), format!("every prompt waits {seconds} s for this")).help(RARER);
        }
        (_, Some(launch), Event::UserPromptSubmit) => {
            let is_rare = launch.conditional
                && target
                    .facts
                    .tests
                    .iter()
                    .any(|test| test.pattern().is_some() || matches!(test.check, hookproof_script::Check::Exceeds));
            let severity = if is_rare { Severity::Advice } else { Severity::Warning };
            report
                .add(severity, target.locate(&launch.at), format!("every prompt waits for {} to finish", launch.name()))
                .help(RARER);
        }
        (_, _, Event::SessionEnd) if timeout < PATIENCE => {
            if let Some(call) = target.facts.network.first() {
                report
                    .advice(
                        target.locate(call),
                        format!("this hook is killed after {timeout} s, which a slow network outlasts"),
                    )
                    .help(longer_help(target));
            }
        }
        _ => {}
    }
}

const RARER: &str = "move the work to a rarer event, such as SessionStart or Stop";

fn longer_help(target: &Target<'_>) -> &'static str {
    match (target.hook.event, target.hook.origin.scope) {
        (Event::SessionEnd, Scope::Plugin) => {
            "hand the work to a detached process, since a plugin's timeout does not count here"
        }
        _ => "give it a longer `timeout`",
    }
}

fn check_children(target: &Target<'_>, report: &mut Report) {
    /// Programs that are gone within a second or two.
    const BRIEF: &str = "afplay aplay paplay play say espeak osascript notify-send terminal-notifier open xdg-open touch rm mv cp date cat jq echo printf";
    let facts = target.facts;
    let Some(child) = facts.launches.iter().find(|launch| launch.background && launch.holds_output) else { return };
    if facts.launches.iter().any(|launch| launch.name() == "wait")
        || child.at.source.text.lines().any(|line| line.split_whitespace().next() == Some("wait"))
    {
        return;
    }
    let is_brief = facts
        .launches
        .iter()
        .filter(|it| it.background && it.holds_output)
        .all(|it| BRIEF.split(' ').any(|name| name == it.name()));
    let result = match target.release().version() >= OUTPUT_GRACE.since {
        true => "waits for it and then cuts its output off",
        false => "waits until it ends",
    };
    let is_shell = child.in_command
        || facts
            .files
            .iter()
            .any(|it| Some(it.path.as_path()) == child.at.path() && it.language == Some(Language::Shell));
    let is_whole_job = child.at.source.text[child.at.end..].trim_start_matches(' ').starts_with('&');
    let redirect = if child.at.text().contains('>') { " 2>/dev/null" } else { " >/dev/null 2>&1" };
    report
        .add(
            if is_brief { Severity::Advice } else { Severity::Warning },
            target.locate(&child.at),
            format!("this is left running with the hook's output, so Claude Code {result}"),
        )
        .help("redirect its stdout and stderr")
        .fix(Fix::safe(
            "redirect its output",
            (is_shell && is_whole_job).then(|| target.insert_after(&child.at, redirect)),
        ));
}

/// The longest sleep, the seconds that the hook may sleep in all, and whether it always does.
pub(super) fn longest_wait<'a>(target: &Target<'a>) -> Option<(&'a Wait, f64, bool)> {
    let waits = || target.facts.waits.iter().filter(|wait| !wait.background);
    let longest = waits().max_by(|a, b| a.seconds.total_cmp(&b.seconds))?;
    let certain: f64 = waits().filter(|wait| !wait.conditional).map(|wait| wait.seconds).sum();
    Some(if longest.conditional { (longest, certain + longest.seconds, false) } else { (longest, certain, true) })
}

/// Whether the program usually takes seconds: a test run, a build, an installation, a model.
pub(super) fn is_heavy(launch: &Launch) -> bool {
    let first = launch
        .arguments
        .iter()
        .filter_map(|word| word.value.as_deref())
        .find(|word| !word.starts_with('-'))
        .unwrap_or_default();
    let asks_version =
        launch.arguments.iter().any(|word| matches!(word.value.as_deref(), Some("--version" | "-v" | "-V" | "--help")));
    !asks_version
        && match launch.name() {
            "pytest" | "jest" | "vitest" | "tsc" | "mypy" | "pyright" | "mvn" | "gradle" | "gradlew" | "xcodebuild"
            | "tox" | "rspec" => true,
            "npm" | "pnpm" | "yarn" | "bun" | "pip" | "pip3" => {
                let is_long = |word: &str| ["test", "build", "install", "ci", "lint", "typecheck"].contains(&word);
                launch.script.is_none()
                    && launch.arguments.iter().filter_map(|word| word.value.as_deref()).take(2).any(is_long)
            }
            "cargo" | "go" | "dotnet" | "make" | "docker" => ["test", "build", "check", "clippy"].contains(&first),
            "git" => ["push", "pull", "fetch", "clone"].contains(&first),
            "claude" => {
                launch.arguments.iter().any(|word| matches!(word.value.as_deref(), Some("-p" | "--print" | "install")))
            }
            name => name.starts_with("python") && matches!(first, "pytest" | "unittest" | "mypy"),
        }
}

/// A timeout with room for work of this length.
pub(super) fn raise_timeout(target: &Target<'_>, seconds: f64) -> Option<Fix> {
    let hook = target.hook;
    let timeout = (2.0 * seconds + 5.0).ceil() as u32;
    let helps = hook.event != Event::SessionEnd || hook.origin.scope != Scope::Plugin && seconds < 60.0;
    Fix::risky(
        format!("raise its timeout to {timeout}"),
        helps.then(|| Edit::set(&hook.place.child("timeout"), timeout)),
    )
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::Severity::{Advice, Warning};
    use crate::testing::{mends, quiet, reports};

    const PROMPT: Example = Example::hook("UserPromptSubmit", "");
    const START: Example = Example::hook("SessionStart", "");

    #[test]
    fn slow_work_counts_where_somebody_waits() {
        mends(&RULE, RULE.bad, r#""timeout": 11"#);
        reports(&RULE, Warning, Example::hook("SessionEnd", "").command("git push"));
        reports(&RULE, Warning, PROMPT.command("npm test | tail -n 3"));
        reports(&RULE, Warning, PROMPT.command("sleep 5"));
        quiet(&RULE, PROMPT.command("git status --short; npm --version"));
        quiet(&RULE, START.command("npm install"));
    }

    #[test]
    fn a_child_must_let_go_of_the_output() {
        mends(&RULE, START.command("npm run dev & echo started"), "npm run dev >/dev/null 2>&1 &");
        reports(&RULE, Advice, START.command("afplay ding.aiff &"));
        quiet(&RULE, START.command("nohup npm run dev >log 2>&1 &"));
    }
}
