use std::collections::HashSet;

use hookproof_engine::Action;
use hookproof_script::{Ending, Language, Status, Termination};

use crate::fix::script::{Edits, arguments_of, exit_statement, separator};
use crate::{Check, Death, Edit, Example, Fix, Reading, Report, Rule, Rung, Safety, Severity, Target, Trigger};

pub static RULE: Rule = Rule {
    name: "refusal-exit-code",
    rung: Rung::Decision,
    summary: "A gate refuses with an exit code that does not block.",
    explanation: "\
Only exit 2 blocks. Any other failure, exit 1 included, shows a notice and lets the action go ahead. That is also the \
status of Python's `sys.exit(\"message\")`, of an error that nothing catches, and of most failing test runners.

An ending counts as a refusal when the payload has just matched a pattern, a test or build has just failed, or its \
message says that something is blocked. The rule is quiet about an exit 1 for bad usage or bad input, about one whose \
message calls itself a warning, and about one beside JSON that denies.

`--fix` makes it exit 2.",
    bad: Example::BASH.script(
        "guard.sh",
        r#"#!/bin/bash
command=$(jq -r .tool_input.command) || exit 2
if [[ "$command" == *"rm -rf"* ]]; then
  echo "recursive delete is not allowed" >&2
  exit 1
fi
"#,
    ),
    good: Example::BASH.script(
        "guard.sh",
        r#"#!/bin/bash
command=$(jq -r .tool_input.command) || exit 2
if [[ "$command" == *"rm -rf"* ]]; then
  echo "recursive delete is not allowed" >&2
  exit 2
fi
"#,
    ),
    check: Check::Gate(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let (intent, event) = (target.intent, target.hook.event);
    if !event.has_veto() || !event.spec().heeds_exit_2 {
        return;
    }
    let mut seen = HashSet::new();
    let death = (!intent.can_refuse()).then_some(Death::NeverBlocks);
    for (ending, reading) in intent.refusing(target.facts) {
        // A masked exit 2, and bad JSON with exit 0, have rules of their own.
        let is_others =
            intent.masked_exit(ending).is_some() || (reading.verdict().is_some() && ending.status == Status::Code(0));
        if reading.objects() || is_others || matches!(ending.status, Status::Code(2) | Status::Unknown) {
            continue;
        }
        let said = intent.own_writes(target.facts, ending).next_back().filter(|_| ending.status == Status::Code(0));
        let at = said.map_or(&ending.at, |write| &write.at);
        if !seen.insert(at) {
            continue;
        }
        let (severity, how) = match (&ending.status, ending.termination) {
            (Status::FailureOf(program), _) => {
                (Severity::Warning, format!("passes on the status of {program}, which is seldom 2"))
            }
            (_, Termination::Raise) => (Severity::Error, "refuses by raising an error, which exits 1".to_owned()),
            (Status::Code(0), _) => (Severity::Error, "prints its refusal and exits 0".to_owned()),
            (Status::Code(code), _)
                if reading.trigger == Trigger::Match
                    || reading.wording.announces_block
                    || (reading.wording.refuses && !event.is_stop()) =>
            {
                (Severity::Error, format!("refuses with exit {code}"))
            }
            (Status::Code(code), _) => (Severity::Warning, format!("reports a failure with exit {code}")),
            (Status::Unknown, _) => continue,
        };
        report
            .add(severity, target.locate(at), format!("this gate {how}, so {}", event.spec().otherwise))
            .label(format!("only exit 2 blocks on {event}"))
            .help("exit 2")
            .kills(death.filter(|_| severity == Severity::Error))
            .fix(exit_two(target, ending, reading).or_else(|| turn_failure_into_two(target, ending)));
    }
}

fn exit_two(target: &Target<'_>, ending: &Ending, reading: &Reading) -> Option<Fix> {
    let is_refusal = |index| target.intent.refusals.binary_search(&index).is_ok();
    let only_refuses = target.intent.endings(target.facts).all(|(other, _, refuses)| refuses || other.at != ending.at);
    let last_write = || target.intent.own_writes(target.facts, ending).next_back();
    let (safety, edits) = match (target.own_literal(ending, is_refusal), &ending.status, ending.termination) {
        (Some(literal), ..) => (Safety::Safe, vec![target.replace(literal, "2")]),
        (None, Status::Code(0), _) => {
            (Safety::Unsafe, last_write().map(|write| target.exit_after(&write.at, write.language, 2))?)
        }
        // The number also serves errors, which would then block too.
        (None, Status::Code(_), _) if ending.literal.is_some() => {
            (Safety::Unsafe, vec![target.replace(target.own_literal(ending, |_| true)?, "2")])
        }
        (None, _, Termination::Exit | Termination::Raise)
            if target.language_round(&ending.at)? != Language::Shell && only_refuses =>
        {
            (
                if ending.termination == Termination::Exit { Safety::Safe } else { Safety::Unsafe },
                spelt_out(target, ending, last_write()?.language)?,
            )
        }
        (None, _, Termination::End | Termination::Errexit) => {
            (Safety::Unsafe, vec![target.insert_after(&ending.at, " || exit 2")])
        }
        _ => return None,
    };
    let is_on_the_payload = matches!(reading.trigger, Trigger::Match | Trigger::Check)
        && (safety == Safety::Safe || ending.literal.is_none());
    Fix::new(safety, "exit 2", edits).map(|fix| if is_on_the_payload { fix } else { fix.failing_closed() })
}

/// Where the status is worked out rather than written, the handler's command can still put a 2 in its place.
pub(super) fn turn_failure_into_two(target: &Target<'_>, ending: &Ending) -> Option<Fix> {
    let Action::Command { command, args: None, .. } = &target.hook.handler.action else { return None };
    let edit = Edit::set(&target.hook.place.child("command"), format!("{command} || exit 2"));
    Fix::risky("exit 2 whenever it fails", [edit]).filter(|_| ending.status != Status::Code(0)).map(Fix::failing_closed)
}

/// Turns `sys.exit(message)` or `throw new Error(message)` into a write and an exit.
fn spelt_out(target: &Target<'_>, ending: &Ending, language: Language) -> Option<Edits> {
    let (message, between) =
        (arguments_of(&ending.at).filter(|it| !it.text().trim().is_empty())?, separator(&ending.at));
    let exit = exit_statement(language, 2);
    let statements = match language {
        Language::Python => format!("print({}, file=sys.stderr){between}{exit}", message.text()),
        _ if between == "; " || !crate::fix::script::before(&ending.at).trim_end().ends_with(['{', ';']) => {
            format!("{{ console.error({}); {exit}; }}", message.text())
        }
        _ => format!("console.error({});{between}{exit};", message.text()),
    };
    Some([target.importing(&ending.at, language, &["sys"]), vec![target.replace(&ending.at, statements)]].concat())
}
