use std::path::Path;
use std::sync::Arc;

use hookproof_config::{Place, Rule as GateRule};
use hookproof_engine::{Event, Location, SETTINGS_LIMIT, SourceFile};
use hookproof_runtime::OwnHook;
use hookproof_runtime::gate::RulesFile;

use crate::{Check, Death, Example, Project, Report, Rule, Rung, Severity, Target};

const RULES: &[(&str, &str)] = &[(".claude/hookproof.toml", "[[rule]]\nname = \"infra\"\nwrite = [\"infra/**\"]\n")];
const GATE: &str = "hookproof gate --project || exit 2";

pub static RULE: Rule = Rule {
    name: "gate-misconfigured",
    rung: Rung::Registration,
    summary: "The rules in hookproof.toml are not applied as they are written.",
    explanation: "\
A `[[rule]]` does nothing by itself. `hookproof gate` must be registered on `PreToolUse`, with a matcher that reaches \
every tool that the rule is about, and the script of a `when` must exist. A file that cannot be read makes the gate \
block every call. `hookproof init` registers the gate correctly.",
    bad: Example::BASH.command(GATE).files(RULES),
    good: Example::hook("PreToolUse", "*").command(GATE).files(RULES),
    check: Check::Project(check),
};

/// A place in a `hookproof.toml`, or its start.
pub(super) fn rule_location(path: &Path, place: Option<&Place>) -> Location {
    match (SourceFile::read(path, SETTINGS_LIMIT), place) {
        (Ok(file), Some(place)) => Location { file: Arc::new(file), span: place.span.clone() },
        _ => Location::start_of(path),
    }
}

fn check(project: &Project, report: &mut Report) {
    let is_gate = |target: &Target<'_>| matches!(OwnHook::within(&target.hook.handler), Some(OwnHook::Gate(_)));
    let (gates, misplaced): (Vec<_>, Vec<_>) =
        project.targets().filter(is_gate).partition(|target| target.hook.event == Event::PreToolUse);
    for target in &misplaced {
        report
            .error(
                target.hook.location(),
                format!("the gate judges tool calls, and refuses every {} payload", target.hook.event),
            )
            .help("register it on PreToolUse")
            .kills(Death::BlocksEverything)
            .about([target.index]);
    }
    let files = project.gate().files;
    for file in &files {
        check_file(project, file, &gates, report);
    }
    let has_rules = files.iter().any(|file| file.rules.as_ref().map_or(true, |file| !file.rules.is_empty()));
    for target in &gates {
        let needs_file =
            matches!(OwnHook::within(&target.hook.handler), Some(OwnHook::Gate(options)) if options.project);
        let finding = if needs_file
            && !hookproof_config::project_file(project.root()).exists()
            && files.iter().all(|file| file.project.is_none())
        {
            report
                .error(target.hook.location(), "the gate blocks every call, because .claude/hookproof.toml is missing")
                .kills(Death::BlocksEverything)
        } else if has_rules {
            continue;
        } else {
            // The user's gate runs in many projects that have none.
            let severity = if needs_file { Severity::Warning } else { Severity::Advice };
            report.add(severity, target.hook.location(), "the gate has no rules here, so it refuses nothing")
        };
        finding.help("hookproof init").about([target.index]);
    }
}

fn check_file(project: &Project, file: &RulesFile, gates: &[Target<'_>], report: &mut Report) {
    let indices = || gates.iter().map(|target| target.index);
    let rules = match &file.rules {
        Ok(rules) => &rules.rules,
        Err(_) if gates.is_empty() => return,
        Err(error) => {
            let at = rule_location(&file.path, error.place.as_ref());
            report
                .error(at, format!("the gate blocks every call: {}", error.message))
                .kills(Death::BlocksEverything)
                .about(indices());
            return;
        }
    };
    let at = |rule: &GateRule| rule_location(&file.path, Some(&rule.place));
    if let (Some(first), []) = (rules.first(), gates) {
        // Whoever uses an audited project may have a gate of their own.
        let finding = if project.is_audit() { Report::advice } else { Report::error };
        finding(report, at(first), "no hook runs `hookproof gate`, so these rules are not applied")
            .help(if file.project.is_some() { "hookproof init" } else { "hookproof init --user" });
        return;
    }
    for rule in rules {
        let reaches = |tool: &str| {
            gates.iter().any(|gate| gate.hook.handler.condition.is_none() && gate.hook.matcher.matches(tool))
        };
        let missed: Vec<_> = tools_of(rule).into_iter().filter(|tool| !reaches(tool)).collect();
        if !missed.is_empty() {
            report
                .warning(
                    at(rule),
                    format!("the gate does not see every call of {}, so this rule misses them", missed.join(", ")),
                )
                .related(gates[0].hook.location(), "registered here")
                .help("give the gate the matcher \"*\", and no `if`")
                .about(indices());
        }
        let is_gone = |script: &&std::path::PathBuf| !script.exists() && !script.to_string_lossy().contains('$');
        for script in file.when_scripts(rule, &project.registry.environment).iter().filter(is_gone) {
            let shown = script.strip_prefix(project.root()).unwrap_or(script).display();
            report
                .error(
                    at(rule),
                    format!("its `when` starts {shown}, which does not exist, so every matching call is blocked"),
                )
                .about(indices());
        }
    }
}

/// The everyday tools through which a call could break the rule.
fn tools_of(rule: &GateRule) -> Vec<String> {
    let kinds: [(&[String], &[&str]); 3] =
        [(&rule.run, &["Bash"]), (&rule.write, &["Bash", "Write", "Edit"]), (&rule.read, &["Bash", "Read"])];
    let built_in = kinds.into_iter().filter(|(patterns, _)| !patterns.is_empty()).flat_map(|(_, tools)| tools);
    let sample =
        |pattern: &String| if pattern.matches("__").count() == 1 { format!("{pattern}__*") } else { pattern.clone() };
    let mut tools: Vec<_> = built_in.map(|tool| (*tool).to_owned()).chain(rule.tool.iter().map(sample)).collect();
    tools.sort();
    tools.dedup();
    tools
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::Error;
    use crate::testing::reports;

    #[test]
    fn rules_without_a_gate_and_a_gate_without_rules_are_errors() {
        reports(&RULE, Error, Example::EMPTY.files(RULES));
        reports(&RULE, Error, Example::BASH.command(GATE));
        reports(&RULE, Error, Example::hook("Stop", "").command("hookproof gate"));
    }
}
