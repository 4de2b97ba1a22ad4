use std::collections::HashSet;

use hookproof_engine::Availability;
use hookproof_script::{Hazard, HazardKind, Status, Termination};

use crate::{Check, Death, Example, Fix, Report, Rule, Rung, Severity, Target, Trigger};

pub static RULE: Rule = Rule {
    name: "uncaught-error",
    rung: Rung::FailOpen,
    summary: "A gate can crash with a status that does not block.",
    explanation: "\
An uncaught error exits 1, and so does a failing command under `set -e`. Claude Code shows a notice and goes ahead.

It is an error when the crash is certain: a file or module that does not exist, a name that nothing defines, \
`((count++))` from zero. It is a warning when an ordinary call brings it on: a field that one of the matched tools \
lacks, or a `grep` that finds nothing under `set -e`. Otherwise it is advice.

Wrap the gate in a handler that exits 2, or set `\"onFailure\": \"block\"`.",
    bad: Example::BASH.script(
        "guard.py",
        r#"import json, pathlib, sys

banned = (pathlib.Path(__file__).parent / "banned.txt").read_text().split("\n")
if any(word in json.load(sys.stdin)["tool_input"]["command"] for word in banned):
    print("that command is not allowed", file=sys.stderr)
    sys.exit(2)
"#,
    ),
    good: Example::BASH.fields(r#""onFailure": "block""#).script(
        "guard.py",
        r#"import json, sys

if "rm -rf" in json.load(sys.stdin)["tool_input"]["command"]:
    print("that command is not allowed", file=sys.stderr)
    sys.exit(2)
"#,
    ),
    check: Check::Gate(check),
};

const HELP: &str = "catch the error and exit 2, or set \"onFailure\": \"block\"";

fn check(target: &Target<'_>, report: &mut Report) {
    let (facts, event) = (target.facts, target.hook.event);
    let is_closed = target.hook.handler.blocks_on_failure
        && event.spec().heeds_on_failure
        && target.release().has(hookproof_engine::changes::ON_FAILURE);
    let last_tests =
        || target.intent.refusing(facts).map(|(ending, _)| ending.conditions.last().map_or(0, |it| it.test + 1));
    let (Some(first), Some(last), true) = (last_tests().min(), last_tests().max(), event.has_veto()) else { return };
    let result = if is_closed { event.spec().veto.unwrap_or_default() } else { event.spec().otherwise };
    let mut seen = HashSet::new();
    let mut doubt = None;
    for hazard in
        facts.hazards.iter().filter(|it| it.caught.is_none() && it.tests_before <= last && seen.insert(&it.at))
    {
        match cause(target, hazard) {
            Some((Severity::Advice, cause)) => doubt = doubt.or(Some((&hazard.at, cause))),
            Some((severity, cause)) => {
                let death = if is_closed { Death::BlocksEverything } else { Death::NeverBlocks };
                let is_fatal = severity == Severity::Error
                    && hazard.tests_before < first
                    && hazard.kind != HazardKind::EmptyResult;
                let finding = report.add(
                    severity,
                    target.locate(&hazard.at),
                    format!("{cause}, so the gate crashes and {result}"),
                );
                finding.kills(is_fatal.then_some(death));
                if hazard.kind == HazardKind::EmptyResult {
                    finding.help("add `|| true`").fix(counting_from_zero(target, hazard));
                }
            }
            None => {}
        }
    }
    for (ending, reading, _) in target.intent.endings(facts).filter(|(ending, reading, refuses)| {
        !refuses && !reading.objects() && ending.termination == Termination::Errexit
    }) {
        let is_before_a_check = ending.conditions.last().is_some_and(|it| it.test + 1 < last);
        let is_empty_search = ending.status == Status::Code(1)
            && reading.trigger == Trigger::Mismatch
            && ending.at.text().contains("grep");
        if is_empty_search && is_before_a_check && seen.insert(&ending.at) {
            report
                .warning(
                    target.locate(&ending.at),
                    format!("when this finds nothing, `set -e` ends the gate before its other checks, and {result}"),
                )
                .help("add `|| true`")
                .fix(Fix::risky("add `|| true`", [target.insert_after(&ending.at, " || true")]));
        } else if is_before_a_check {
            doubt = doubt.or(Some((&ending.at, "if this fails under `set -e`".to_owned())));
        }
    }
    if let Some((at, cause)) = doubt.filter(|_| !is_closed && event.spec().heeds_on_failure) {
        report.advice(target.locate(at), format!("{cause}, the gate crashes and {result}")).help(HELP);
    }
}

fn cause(target: &Target<'_>, hazard: &Hazard) -> Option<(Severity, String)> {
    Some(match &hazard.kind {
        HazardKind::MissingFile(path) => match path.strip_prefix(target.project.root()) {
            Ok(path) => (Severity::Error, format!("{} does not exist", path.display())),
            Err(_) => (Severity::Warning, format!("{} does not exist on this machine", path.display())),
        },
        HazardKind::Undefined(name)
            if name.starts_with(char::is_lowercase)
                && target.language_round(&hazard.at) != Some(hookproof_script::Language::Shell) =>
        {
            (Severity::Error, format!("`{name}` is never defined or imported"))
        }
        HazardKind::Undefined(name)
            if target.facts.is_complete()
                && !target.registry().variables_for(target.hook).contains_key(std::ffi::OsStr::new(name))
                && !matches!(
                    name.as_str(),
                    "PATH"
                        | "USER"
                        | "SHELL"
                        | "OSTYPE"
                        | "BASH_VERSION"
                        | "BASH_VERSINFO"
                        | "IFS"
                        | "UID"
                        | "EUID"
                        | "HOSTNAME"
                ) =>
        {
            (Severity::Advice, format!("if {name} is not set"))
        }
        HazardKind::EmptyResult => (Severity::Error, "under `set -e`, counting up from zero this way fails".to_owned()),
        HazardKind::Field(read) => {
            let read = &target.facts.field_reads[*read];
            let key = read.field.strip_prefix("tool_input.").filter(|_| target.is_sent(read))?;
            let has =
                |tool: &hookproof_engine::Tool| tool.input.iter().any(|field| field.name == key && field.required);
            let tools = target.tools_at(read).unwrap_or_else(|| target.matched_tools().collect());
            let lacking = tools.into_iter().find(|tool| tool.availability == Availability::Always && !has(tool))?;
            let asks_the_tool = target.facts.field_reads.iter().any(|other| other.field == "tool_name" && other.tested);
            (
                if asks_the_tool { Severity::Advice } else { Severity::Warning },
                format!("a {} call can lack `{key}`", lacking.name),
            )
        }
        HazardKind::Parse => (Severity::Advice, "if the payload cannot be parsed".to_owned()),
        HazardKind::Operation => (Severity::Advice, "if this fails".to_owned()),
        HazardKind::Import(_) | HazardKind::Undefined(_) => return None,
    })
}

fn counting_from_zero(target: &Target<'_>, hazard: &Hazard) -> Option<Fix> {
    let close = crate::fix::script::after(&hazard.at)
        .starts_with("))")
        .then(|| hazard.at.with(hazard.at.start..hazard.at.end + 2));
    Fix::safe("add `|| true`", [close.and_then(|close| target.insert_after(&close, " || true"))])
}
