use std::collections::{HashMap, HashSet};

use hookproof_engine::Event;
use hookproof_script::{Ending, Language, Mask, MaskKind, Span, Status};

use super::refusal_exit_code::turn_failure_into_two;
use crate::fix::script::{Edits, after, before, exit_statement, find_in};
use crate::{Check, Death, Example, Fix, Report, Rule, Rung, Safety, Target};

pub static RULE: Rule = Rule {
    name: "exit-code-masked",
    rung: Rung::Decision,
    summary: "Something between a gate's exit 2 and Claude Code swallows it.",
    explanation: "\
Claude Code sees only the status of the whole command. An exit 2 is lost to `|| true`, to a pipe into `tee` or `tail`, \
to a later command, to a subshell (every stage of a pipeline is one), to Python's bare `except:`, to `process.exit(0)` \
after `process.exitCode = 2`, and when nothing exits with what `main()` returns.

The rule is quiet when the status is passed on, when JSON carries the refusal, and about `|| true` on an observer.

`--fix` passes the status on.",
    bad: Example::BASH.script("guard.sh", GUARD).command(r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh || true"#),
    good: Example::BASH.script("guard.sh", GUARD),
    check: Check::Hook(check),
};

const GUARD: &str = r#"#!/bin/sh
case "$(cat)" in *"rm -rf"*) echo "recursive delete is not allowed" >&2; exit 2;; esac
"#;

fn check(target: &Target<'_>, report: &mut Report) {
    let (facts, intent, event) = (target.facts, target.intent, target.hook.event);
    if !event.has_veto() {
        return;
    }
    check_piped_checks(target, report);
    // The last construct that is given a status is the one that drops it.
    let masks: HashMap<_, _> = facts.masks.iter().map(|mask| (&mask.exit, mask)).collect();
    let death = (!intent.can_refuse()).then_some(Death::NeverBlocks);
    let mut seen = HashSet::new();
    for (ending, _) in intent.refusing(facts).filter(|(_, reading)| !reading.objects()) {
        let Some(exit) = intent.masked_exit(ending) else { continue };
        let mask = masks.get(exit).copied();
        let at = mask.map_or(exit, |mask| &mask.at);
        if !seen.insert(at) {
            continue;
        }
        let (cause, help) = match mask.map(|mask| mask.kind) {
            Some(MaskKind::Or) => ("`||` replaces the exit 2", "let the gate's status through"),
            Some(MaskKind::Pipe) => {
                ("a pipeline's status is its last command's", "make the gate the last command, or set pipefail")
            }
            Some(MaskKind::Substitution) => {
                ("an exit inside `$(…)` ends only the substitution", "test its status, and exit with it")
            }
            Some(MaskKind::Background) => ("nothing waits for a command in the background", "run it in the foreground"),
            Some(MaskKind::Handler) => {
                ("this handler catches the exit too", "catch `Exception`, which leaves an exit alone")
            }
            Some(MaskKind::Overridden) => ("another status replaces the 2", "keep the status"),
            Some(MaskKind::Returned) => ("the 2 that this returns is thrown away", "exit with what it returns"),
            Some(MaskKind::Ignored) | None => {
                ("the exit 2 ends only a subshell or a child, and the hook goes on", "pass its status on")
            }
        };
        let shown = at.with(at.end - at.text().trim_start().len()..at.end);
        let finding = report
            .error(target.locate(&shown), format!("{cause}, so {}", event.spec().otherwise))
            .help(help)
            .kills(death);
        // A wrapper that turns any failure into exit 1.
        let one = ending.literal.as_ref().filter(|literal| literal.text() == "1");
        // After `if ! gate`, `$?` is always 0.
        let negated =
            find_in(&ending.at, "$?").filter(|_| mask.is_none() && before(&ending.at).trim_end().ends_with("then"));
        let by_status = || {
            let edit = one.or(negated.as_ref()).and_then(|status| target.replace(status, "2"));
            Fix::risky("exit 2", [edit]).map(Fix::failing_closed).or_else(|| turn_failure_into_two(target, ending))
        };
        let by_mask = mask
            .and_then(|mask| unmasked(target, ending, mask))
            .and_then(|(safety, edits)| Fix::new(safety, help, edits));
        finding.fix(by_mask.or_else(by_status));
        if mask.is_some() {
            finding.related(target.locate(exit), "the refusal");
        }
    }
}

/// A check whose output is piped on has no status left to act on.
fn check_piped_checks(target: &Target<'_>, report: &mut Report) {
    let can_fail =
        target.facts.endings.iter().any(|ending| matches!(&ending.status, Status::FailureOf(name) if name != "cd"));
    if !target.intent.refusals.is_empty() || can_fail || target.hook.handler.in_background {
        return;
    }
    let is_piped = |at: &Span| {
        after(at)
            .trim_start()
            .strip_prefix('|')
            .is_some_and(|rest| ["tail", "head", "tee"].iter().any(|filter| rest.trim_start().starts_with(filter)))
    };
    let is_verdict = |at: &Span| {
        matches!(target.hook.event, Event::TaskCompleted | Event::TeammateIdle) || at.source.text.contains("exit 2")
    };
    if let Some(launch) =
        target.facts.launches.iter().find(|launch| launch.is_check() && is_piped(&launch.at) && is_verdict(&launch.at))
    {
        report
            .warning(
                target.locate(&launch.at),
                format!(
                    "a pipeline's status is its last command's, so when this fails {}",
                    target.hook.event.spec().otherwise
                ),
            )
            .help("keep its output in a variable, and on failure print that to stderr and exit 2");
    }
}

fn unmasked(target: &Target<'_>, ending: &Ending, mask: &Mask) -> Option<(Safety, Edits)> {
    let (at, text) = (&mask.at, mask.at.text().trim());
    let pass_on = || target.insert_after(at, "; [ $? -ne 2 ] || exit 2");
    let language = target.language_round(at)?;
    let edit = match mask.kind {
        MaskKind::Or
            if matches!(text.trim_start_matches('|').trim(), "true" | ":" | "exit 0")
                && after(at).trim().is_empty() =>
        {
            target.replace(at, "")
        }
        MaskKind::Or => {
            find_in(at, "||").and_then(|or| target.insert_after(&or, " { [ $? -ne 2 ] || exit 2; false; } ||"))
        }
        MaskKind::Pipe => {
            // Only `cat` can go without anything being lost, such as a log.
            let safety = if text.trim_start_matches('|').trim() == "cat" { Safety::Safe } else { Safety::Unsafe };
            return Some((safety, vec![target.replace(at, "").filter(|_| after(at).trim().is_empty())]));
        }
        MaskKind::Ignored | MaskKind::Returned if language == Language::Shell => {
            pass_on().filter(|_| !text.contains("xargs"))
        }
        MaskKind::Substitution => {
            let line = at.lines();
            let (declared, value) = line.text().trim().split_once('=')?;
            let name = declared.rsplit(' ').next().filter(|_| value.trim_matches('"') == text)?;
            let statement = find_in(&line, line.text().trim())?;
            // `local` has a status of its own, so it gets a command of its own.
            let declaration = if declared == name { String::new() } else { format!("{declared}; ") };
            target
                .replace(&statement, format!("{declaration}{name}={value}; [ $? -ne 2 ] || exit 2"))
                .filter(|_| matches!(declared.strip_suffix(name), Some("" | "local ")))
        }
        MaskKind::Background => {
            let rest = at.with(at.end..at.source.text.len());
            find_in(&rest, "&").and_then(|sign| target.replace(&at.with(at.end..sign.end), ""))
        }
        MaskKind::Handler => match find_in(at, "BaseException") {
            Some(class) => target.replace(&class, "Exception"),
            None => target.replace(at, "except Exception").filter(|_| text == "except"),
        },
        MaskKind::Overridden if text.starts_with("process.exit(") && matches!(after(at).trim(), "" | ";") => {
            target.replace(&at.with(at.start..at.source.text.len()), "")
        }
        MaskKind::Overridden if text.starts_with("process.exit(") => {
            ending.literal.as_ref().filter(|it| at.contains(it)).and_then(|zero| target.replace(zero, ""))
        }
        MaskKind::Overridden if ending.literal.is_some() && matches!(language, Language::Shell | Language::Python) => {
            return Some((
                Safety::Unsafe,
                vec![target.replace(&ending.at, if language == Language::Shell { ":" } else { "pass" })],
            ));
        }
        MaskKind::Returned if text.contains(".then(") && before(&mask.exit).ends_with("return ") => {
            target.replace(&mask.exit, exit_statement(language, 2))
        }
        MaskKind::Returned if at.text().starts_with("main(") || after(at).trim().trim_start_matches(';').is_empty() => {
            let call = at.with(at.start..at.start + text.trim_end_matches(';').len());
            let is_async = at.source.text.contains("async ") && !text.starts_with("await");
            let exit = match language {
                Language::Python => format!("sys.exit({})", call.text()),
                _ if is_async => format!(
                    "Promise.resolve({}).then((code) => {{ process.exitCode = code; }})",
                    call.text().trim_start_matches("void ")
                ),
                _ => format!("process.exitCode = {}", call.text()),
            };
            return Some((
                Safety::Safe,
                [target.importing(at, language, &["sys"]), vec![target.replace(&call, exit)]].concat(),
            ));
        }
        _ => None,
    };
    Some((Safety::Safe, vec![edit]))
}
