use std::collections::HashSet;

use hookproof_engine::Event;
use hookproof_script::{
    Check as Question, Ending, Facts, GapKind, Hazard, HazardKind, Language, Launch, Span, Subject,
};

use crate::{Check, Death, Example, Fix, Report, Rule, Rung, Severity, Target, Trigger, Wording};

pub static RULE: Rule = Rule {
    name: "missing-dependency",
    rung: Rung::FailOpen,
    summary: "Without `jq` or another program, a gate lets everything through.",
    explanation: "\
If `jq` is not installed, `$(jq …)` is empty, nothing matches, and the script exits 0; `onFailure` does not catch that. \
A Python or Node module that is not installed makes the gate crash, which does not block either.

The rule reads the gate again as it would run without the program, and reports it if no refusal is left. It is an error \
when the program that reads the payload is missing on this machine. It is advice when the script checks for the program \
and says that it goes on without it, and for an interpreter that most machines have.

`--unsafe-fixes` adds a check that exits 2, if the program is installed now.",
    bad: Example::BASH.script(
        "guard.sh",
        r#"#!/bin/bash
command=$(jq -r .tool_input.command)
case "$command" in *"rm -rf"*) echo "recursive delete is not allowed" >&2; exit 2;; esac
"#,
    ),
    good: Example::BASH.script(
        "guard.sh",
        r#"#!/bin/bash
command -v jq >/dev/null || { echo "this hook needs jq" >&2; exit 2; }
command=$(jq -r .tool_input.command)
case "$command" in *"rm -rf"*) echo "recursive delete is not allowed" >&2; exit 2;; esac
"#,
    ),
    check: Check::Gate(check),
};

const PARSERS: [&str; 4] = ["jq", "gojq", "jaq", "yq"];
/// What every system has.
const BASIC: &str = "cat grep egrep fgrep sed awk tr cut head tail sort uniq wc tee xargs dirname basename date mkdir rm \
    touch mv cp sleep find ls printf echo env sh bash source . mktemp readlink realpath stat seq git";
/// With more programs than this, the rest are not tried.
const MAX_TRIED: usize = 4;

fn check(target: &Target<'_>, report: &mut Report) {
    let event = target.hook.event;
    if !event.has_veto() || !target.intent.can_refuse() && target.intent.refusals.is_empty() {
        return;
    }
    check_modules(target, report);
    // Where the analysis was cut short, a refusal that is not seen may still be there.
    if target.facts.gaps.iter().any(|gap| gap.kind == GapKind::Limit) {
        return;
    }
    let environment = &target.registry().environment;
    let mut seen = HashSet::new();
    // The interpreter that the command itself names is `cannot-start`'s.
    let is_candidate = |launch: &&Launch| {
        let is_interpreter = launch.in_command && launch.script.is_some();
        let is_at_hand =
            launch.program.path.is_some() || launch.supplied || BASIC.split(' ').any(|name| name == launch.name());
        !(is_interpreter || is_at_hand || launch.name().is_empty())
    };
    let programs = target.facts.launches.iter().filter(is_candidate).filter(|launch| seen.insert(launch.name()));
    let programs =
        programs.map(|launch| (launch, target.project.is_audit() || environment.find_program(launch.name()).is_some()));
    let is_often_missing = |name: &str| PARSERS.contains(&name) || name == "python";
    for (launch, is_installed) in
        programs.filter(|(launch, is_installed)| !is_installed || is_often_missing(launch.name())).take(MAX_TRIED)
    {
        let name = launch.name();
        let is_parser =
            PARSERS.contains(&name) || launch.gets_payload && (name.starts_with("python") || name == "node");
        // Blocking a Stop for want of a program would keep Claude working for ever.
        let can_close = event.spec().heeds_on_failure && event != Event::UserPromptSubmit;
        if (is_installed && !can_close) || !is_open_without(target, name) {
            continue;
        }
        let probe = target.facts.tests.iter().find(
            |test| matches!((&test.check, &test.subject), (Question::Installed, Subject::Program(own)) if own == name),
        );
        let is_chosen =
            probe.is_some_and(|probe| Wording::chooses_to_fail_open(&probe.at) || says_so(target.facts, &probe.at));
        let (severity, state) = match (is_installed, is_parser) {
            (false, true) => (Severity::Error, format!("{name} is not installed here")),
            (false, false) => {
                (if is_chosen { Severity::Advice } else { Severity::Warning }, format!("{name} is not installed here"))
            }
            (true, _) => (
                if is_chosen { Severity::Advice } else { Severity::Warning },
                format!("on a machine without {name} nothing is refused"),
            ),
        };
        let guard = format!("command -v {name} >/dev/null || {{ echo \"this hook needs {name}\" >&2; exit 2; }}");
        let fix = Fix::risky(format!("check for {name}"), [target.prepend(&launch.at, Language::Shell, &[guard])]);
        report
            .add(
                severity,
                target.locate(probe.map_or(&launch.program.at, |probe| &probe.at)),
                format!("{state}, and {}", event.spec().otherwise),
            )
            .help(if is_installed { format!("exit 2 when {name} is missing") } else { format!("install {name}") })
            .kills((severity == Severity::Error).then_some(Death::NeverBlocks))
            .fix(fix.filter(|_| environment.find_program(name).is_some() && probe.is_none()).map(Fix::failing_closed));
    }
}

/// Whether the refusals that depend on the call all vanish, and nothing blocks in their place.
fn is_open_without(target: &Target<'_>, program: &str) -> bool {
    let without = target.project.analyse(target.hook, &[program]);
    let is_on_the_call =
        |facts: &Facts, ending: &Ending| facts.patterns_before(ending).any(|(.., condition)| condition.holds);
    let incidental = target.intent.refusing(target.facts).filter(|(ending, _)| !is_on_the_call(target.facts, ending));
    let incidental: HashSet<_> = incidental.map(|(ending, _)| &ending.at).collect();
    let has_main_refusals =
        target.intent.refusing(target.facts).any(|(ending, _)| is_on_the_call(target.facts, ending));
    let mut endings = without.intent.endings(&without.facts);
    let counts = |ending: &Ending, trigger| {
        !has_main_refusals
            || trigger == Trigger::Error
            || is_on_the_call(&without.facts, ending)
            || !incidental.contains(&ending.at)
    };
    !endings.any(|(ending, reading, refuses)| (reading.objects() || refuses) && counts(ending, reading.trigger))
}

/// Whether the script prints something when a program is missing.
fn says_so(facts: &Facts, probe: &Span) -> bool {
    facts.writes.iter().any(|write| {
        write.condition.is_some_and(|condition| !condition.holds && facts.tests[condition.test].at == *probe)
    })
}

fn check_modules(target: &Target<'_>, report: &mut Report) {
    let (facts, event) = (target.facts, target.hook.event);
    let is_supplied = facts
        .launches
        .iter()
        .any(|launch| launch.supplied || launch.program.path.is_some() && launch.script.is_some())
        || facts.files.iter().any(|file| file.source.text.lines().next().is_some_and(|first| first.contains("uv ")));
    let is_handled = |hazard: &Hazard| {
        let through = |ending: &Ending| {
            facts.tests_before(ending).any(|(test, condition)| {
                condition.holds && matches!(test.check, Question::Raises(catch) if Some(catch) == hazard.caught)
            })
        };
        let mut after = target.intent.endings(facts).filter(|(ending, ..)| through(ending)).peekable();
        hazard.caught.is_some_and(|catch| {
            Wording::chooses_to_fail_open(&facts.catches[catch].at)
                || after.peek().is_none()
                || after.any(|(_, reading, _)| reading.objects())
        })
    };
    let mut seen = HashSet::new();
    for hazard in facts.hazards.iter().filter(|_| !is_supplied && !target.hook.handler.blocks_on_failure) {
        let HazardKind::Import(module) = &hazard.kind else { continue };
        let package = module.split(['.', '/']).next().unwrap_or(module);
        let is_vendored = || {
            hazard
                .at
                .path()
                .is_some_and(|path| path.ancestors().any(|folder| folder.join("node_modules").join(package).exists()))
        };
        if seen.insert(package) && !is_handled(hazard) && !is_vendored() {
            let severity = if event.spec().heeds_on_failure { Severity::Warning } else { Severity::Advice };
            report
                .add(
                    severity,
                    target.locate(&hazard.at),
                    format!(
                        "on a machine without the module {module} nothing is refused, and {}",
                        event.spec().otherwise
                    ),
                )
                .help("do without it, or exit 2 when the import fails");
        }
    }
}
