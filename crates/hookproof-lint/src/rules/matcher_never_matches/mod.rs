mod mcp;

use std::collections::HashSet;

use hookproof_config::settings::locate_in_string;
use hookproof_engine::{Event, Hook, MatcherError, MatcherKind, Rule as Permission, TOOLS, Tool};

use self::mcp::Servers;
use super::if_never_matches::{one_handler_for_each, share_pattern};
use crate::alternatives::{Alternative, is_current, split_outside_brackets, tool_meant_by};
use crate::project::stray::guess_matcher;
use crate::spelling::{nearest, respelt};
use crate::{Check, Death, Edit, Example, Fix, Project, Report, Rule, Rung, Safety, Severity, Target};

const REFUSE: &str = "echo 'pushing is for the release job' >&2; exit 2";

pub static RULE: Rule = Rule {
    name: "matcher-never-matches",
    rung: Rung::Matcher,
    summary: "The matcher, or one of its alternatives, matches nothing that the event sends.",
    explanation: "\
On a tool event a matcher is compared with the tool's name alone, by case. Plain names, separated by `|` or `,`, must \
match whole; anything else is a JavaScript regular expression. So `bash`, `Bash Write`, `Bash(git *)` and `*.py` match \
nothing, and neither does a bare MCP server such as `mcp__memory`. The tools of a plugin's server are called \
`mcp__plugin_PLUGIN_SERVER__TOOL`. Other events compare their matcher with one field, such as `source` on \
`SessionStart`. A tool of another release beside a live one, as in `Edit|MultiEdit|Write`, is not reported.

`--fix` mends case, separators and MCP names, and moves a permission rule to `if`. `--unsafe-fixes` also translates the \
tool names of other agents, such as `Shell`.",
    bad: Example::hook("PreToolUse", "Bash(git push *)").command(REFUSE),
    good: Example::BASH.command(REFUSE).fields(r#""if": "Bash(git push *)""#),
    check: Check::Project(check),
};

/// Why one alternative matches nothing.
struct Miss {
    cause: String,
    /// What to write in its place.
    meant: Option<(Safety, String)>,
    /// Whether it may be a name that only this program does not know.
    is_doubtful: bool,
}

impl Miss {
    fn new(cause: impl Into<String>, meant: Option<(Safety, String)>) -> Self {
        Self { cause: cause.into(), meant, is_doubtful: false }
    }
}

fn check(project: &Project, report: &mut Report) {
    let servers = std::cell::LazyCell::new(|| Servers::of(project));
    let targets: Vec<_> =
        project.targets().filter(|it| !it.is_off() && it.hook.event.spec().subject.is_some()).collect();
    for group in targets.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.hook.matcher, &b.hook.matcher)) {
        let hook = group[0].hook;
        if *hook.matcher.kind() == MatcherKind::Everything {
            continue;
        }
        let first = report.findings.len();
        match hook.matcher.try_match("Bash") {
            Err(error) => check_invalid(hook, &error, report),
            Ok(_) => check_alternatives(project, hook, &|| &servers, report),
        }
        for finding in &mut report.findings[first..] {
            finding.hooks.extend(group.iter().map(|it| it.index));
            if let ([only], None, Some(_)) = (group, &finding.fix, finding.death) {
                finding.fix(match_what_it_reads(only));
            }
        }
    }
}

/// A script that tests the call itself shows, by the fields that it reads, which tools it is for.
fn match_what_it_reads(target: &Target<'_>) -> Option<Fix> {
    let is_for_mcp = target.hook.matcher.text().is_some_and(|text| text.contains("mcp"));
    let tools = Some(guess_matcher(target.facts)).filter(|tools| {
        !tools.is_empty() && !is_for_mcp && target.hook.event.is_tool_event() && target.tests_the_call()
    })?;
    Fix::risky(format!("match {tools}"), [Edit::set(&target.hook.group.child("matcher"), tools)])
}

fn check_invalid(hook: &Hook, error: &MatcherError, report: &mut Report) {
    let (place, text) = (hook.group.child("matcher"), hook.matcher.text().unwrap_or_default());
    if matches!(error, MatcherError::TooSlow) {
        report
            .warning(place.location(), format!("this matcher could not be judged: {error}"))
            .help("list the tools by name");
        return;
    }
    let is_wildcard = |name: &str| name.trim_matches('*').chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let as_regex =
        text.split('|').all(is_wildcard).then(|| text.replace(".*", "*").replace("**", "*").replace('*', ".*"));
    let fix = as_regex.and_then(|regex| Fix::safe(format!("write {regex}"), [Edit::set(&place, regex)]));
    let finding =
        report.error(place.location(), format!("this hook never runs, because its matcher matches nothing: {error}"));
    finding.kills(Death::NeverRuns).fix(fix.or_else(|| move_to_if(hook)));
    if finding.fix.is_none() && hook.event.is_tool_event() {
        finding.help("name tools in the matcher, and put paths and commands in `if`, as in Edit(*.py)");
    }
}

fn check_alternatives<'a>(project: &Project, hook: &Hook, servers: &dyn Fn() -> &'a Servers, report: &mut Report) {
    let alternatives = Alternative::all_of(hook, project.release());
    let is_regex = *hook.matcher.kind() == MatcherKind::Regex;
    let judge = |alternative: &Alternative<'_>| match hook.event.is_tool_event() {
        true if alternative.text.contains("mcp") => servers().judge(alternative.text, is_regex),
        true => judge_tool(alternative, is_regex),
        false => judge_value(alternative, hook.event),
    };
    let misses: Vec<_> = alternatives.iter().filter_map(|it| Some((it, judge(it)?))).collect();
    let is_dead = misses.len() == alternatives.len();
    let place = hook.group.child("matcher");
    for (alternative, miss) in &misses {
        let is_covered = miss.meant.as_ref().is_some_and(|(_, meant)| hook.matcher.matches(Tool::canonical(meant)));
        let severity = match (is_dead, miss.is_doubtful) {
            _ if is_spare_group(project, hook, alternative) => continue,
            (true, false) => Severity::Error,
            (true, true) => Severity::Warning,
            (false, _) if is_covered || Tool::named(alternative.text).is_some() => continue,
            (false, false) => Severity::Warning,
            (false, true) => Severity::Advice,
        };
        let result = if is_dead { "this hook never runs" } else { "this alternative matches nothing" };
        let edit = |meant: &String| Some(Edit::InString(place.clone(), alternative.range.clone(), meant.clone()));
        let fix =
            miss.meant.as_ref().and_then(|(safety, meant)| Fix::new(*safety, format!("write {meant}"), [edit(meant)]));
        let finding = report.add(
            severity,
            locate_in_string(&place, alternative.range.clone()),
            format!("{result}, because {}", miss.cause),
        );
        finding.kills((severity == Severity::Error).then_some(Death::NeverRuns)).fix(fix.or_else(|| move_to_if(hook)));
        if finding.fix.is_none() && hook.event.is_tool_event() {
            finding.help("name tools in the matcher, and put paths and commands in `if`, as in Bash(git push *)");
        }
        // One finding says it for a matcher that is a list of permission rules or an expression.
        if is_dead && miss.meant.is_none() {
            break;
        }
    }
}

/// Whether it names a tool of another release, and the same handler also stands under a live tool.
fn is_spare_group(project: &Project, hook: &Hook, alternative: &Alternative<'_>) -> bool {
    let is_twin = |other: &Hook| {
        other.event == hook.event
            && other.handler.action == hook.handler.action
            && other.matcher.text() != hook.matcher.text()
            && TOOLS.iter().any(|tool| is_current(tool) && other.matcher.matches(tool.name))
    };
    Tool::named(alternative.text).is_some_and(|tool| !is_current(tool))
        && hook.matcher.text() == Some(alternative.text)
        && project.registry.hooks.iter().any(is_twin)
}

fn judge_tool(alternative: &Alternative<'_>, is_regex: bool) -> Option<Miss> {
    let text = alternative.text;
    if alternative.tools().any(is_current) {
        return None;
    }
    if let Some(tool) = alternative.tools().next() {
        let heir = (tool.name == "MultiEdit").then(|| (Safety::Unsafe, "Edit".to_owned()));
        return Some(Miss::new(format!("Claude Code no longer has a {} tool", tool.name), heir));
    }
    let is_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let words: Vec<_> = text.split(|it| !is_name(it)).filter(|word| !word.is_empty()).collect();
    let is_list = text.chars().all(|it| is_name(it) || " ,;&+/".contains(it)) && words.len() > 1;
    if is_list && words.iter().all(|word| Tool::named(word).is_some())
        || text.trim() != text && Tool::named(text.trim()).is_some()
    {
        return Some(Miss::new("only `|` separates these names", Some((Safety::Safe, words.join("|")))));
    }
    let first = words.first().copied().unwrap_or_default();
    let rest = text.split_once(first).map_or("", |(_, rest)| rest);
    let unusable = text.replace("(?:", "(").replace("(?!", "(").replace("(?=", "(");
    let names_more = unusable.contains([' ', ':', '/', '"', '\'', '=', '&', '<', '>', '@']) || text.contains("\\.");
    if names_more || tool_meant_by(first).is_some() && rest.starts_with(['(', '[', '\\']) {
        return Some(Miss::new("a matcher is compared with the tool's name alone, never with its input", None));
    }
    let meant: Option<Vec<_>> = words.iter().map(|word| tool_meant_by(word)).collect();
    match meant {
        Some(meant) if !meant.is_empty() && meant != words => {
            let is_case = words.iter().zip(&meant).all(|(word, tool)| respelt(word, [*tool]).is_some());
            // Unanchored and in lower case, it may be meant for an MCP tool.
            if is_regex && (!is_case || text.starts_with(".*")) {
                return None;
            }
            let spelt =
                words.iter().zip(&meant).fold(text.to_owned(), |text, (word, tool)| text.replacen(word, tool, 1));
            Some(match is_case {
                true => Miss::new(
                    format!("tool names are compared by case, and none is `{text}`"),
                    Some((Safety::Safe, spelt)),
                ),
                false => Miss::new(format!("there is no tool `{text}`"), Some((Safety::Unsafe, spelt))),
            })
        }
        _ if is_regex => None,
        // Every built-in tool's name starts with a capital, so only such a name may be that of a newer one.
        _ => Some(Miss {
            is_doubtful: text.starts_with(char::is_uppercase),
            ..Miss::new(format!("there is no tool `{text}`"), None)
        }),
    }
}

fn judge_value(alternative: &Alternative<'_>, event: Event) -> Option<Miss> {
    let (subject, text) = (event.spec().subject?, alternative.text);
    let (field, values) = (subject.field, subject.values);
    if values.is_empty() {
        // Releases keep adding notifications, so only a near miss of the two usual ones counts.
        let is_near = |usual: &&str| {
            text.len() > 3 && (usual.starts_with(&text.to_lowercase()) || nearest(text, [*usual]).is_some())
        };
        if let Some(usual) = ["permission_prompt", "idle_prompt"].into_iter().find(is_near)
            && event == Event::Notification
            && !alternative.matcher.matches(usual)
        {
            return Some(Miss::new(
                format!("that notification is called {usual}"),
                Some((Safety::Safe, usual.to_owned())),
            ));
        }
        let names_a_tool = Tool::named(text).is_some() && matches!(event, Event::Notification | Event::FileChanged);
        return names_a_tool
            .then(|| Miss::new(format!("{event} compares its matcher with `{field}`, not with a tool's name"), None));
    }
    if values.iter().any(|value| alternative.matcher.matches(value)) {
        return None;
    }
    let meant = nearest(text, values.iter().copied())
        .or_else(|| values.iter().copied().find(|it| text.len() > 3 && it.starts_with(text)));
    let cause = format!("{event} compares its matcher with `{field}`, which is one of {}", values.join(", "));
    let is_doubtful = meant.is_none() && event == Event::StopFailure;
    Some(Miss { is_doubtful, ..Miss::new(cause, meant.map(|value| (Safety::Safe, value.to_owned()))) })
}

/// Turns a matcher of permission rules into the tools' names, and a handler for each rule.
fn move_to_if(hook: &Hook) -> Option<Fix> {
    let text = hook.matcher.text().filter(|_| hook.event.is_tool_event())?;
    let mut rules = Vec::new();
    let written: Vec<_> =
        split_outside_brackets(text, &['|', ',']).into_iter().map(|range| text[range].trim()).collect();
    for written in share_pattern(&written) {
        let with_brackets = written
            .split_once(':')
            .filter(|(tool, _)| Tool::named(tool).is_some())
            .map(|(tool, pattern)| format!("{tool}({pattern})"));
        let rule = Permission::parse(with_brackets.as_ref().unwrap_or(&written));
        let tool = Tool::named(rule.tool).or_else(|| Tool::named(respelt(rule.tool, tool_meant_by(rule.tool))?))?.name;
        match rule.pattern {
            Some(patterns) => {
                rules.extend(patterns.split('|').map(|it| (tool, format!("{tool}({})", it.trim().replace(".*", "*")))))
            }
            None => rules.push((tool, tool.to_owned())),
        }
    }
    let mut seen = HashSet::new();
    let tools: Vec<_> = rules.iter().map(|(tool, _)| *tool).filter(|tool| seen.insert(*tool)).collect();
    let mut edits = vec![Edit::set(&hook.group.child("matcher"), tools.join("|"))];
    for handler in hook.group.child("hooks").items() {
        let rules: Vec<_> = rules.iter().map(|(_, rule)| rule.as_str()).collect();
        if handler.child("if").value().is_none() {
            edits.extend(one_handler_for_each(&handler, &rules));
        }
    }
    Fix::safe(format!("match {}, and move the rest to `if`", tools.join("|")), edits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::{Advice, Error, Warning};
    use crate::testing::{mends, quiet, reports};

    const fn on(matcher: &'static str) -> Example {
        Example::hook("PreToolUse", matcher).command("true")
    }

    #[test]
    fn what_was_meant_is_written() {
        mends(&RULE, on("bash"), r#""Bash""#);
        mends(&RULE, on("Edit|write"), r#""Edit|Write""#);
        mends(&RULE, on("^(edit|write)$"), r#""^(Edit|Write)$""#);
        mends(&RULE, on("Bash Write"), r#""Bash|Write""#);
        mends(&RULE, on("Shell"), r#""Bash""#);
        mends(&RULE, on("*Edit"), r#"".*Edit""#);
        mends(&RULE, on("mcp__memory"), r#""mcp__memory__.*""#);
        mends(&RULE, on("Write|Edit(*.py)"), r#""if": "Write(*.py)""#);
        mends(&RULE, on("Bash(git push:*)"), r#""if": "Bash(git push:*)""#);
        mends(&RULE, Example::hook("SessionStart", "Startup").command("true"), r#""startup""#);
    }

    #[test]
    fn a_server_is_held_to_its_configured_name() {
        const PLUGIN: &[(&str, &str)] = &[
            (".claude/skills/tools/.claude-plugin/plugin.json", r#"{"name": "tools"}"#),
            (".claude/skills/tools/.mcp.json", r#"{"mcpServers": {"db": {}}}"#),
        ];
        mends(&RULE, on("mcp__db__.*").files(PLUGIN), "mcp__plugin_tools_db__.*");
        mends(
            &RULE,
            on("mcp__my_db__drop").files(&[(".mcp.json", r#"{"mcpServers": {"my-db": {}}}"#)]),
            "mcp__my-db__drop",
        );
    }

    #[test]
    fn severity_follows_what_is_lost() {
        reports(&RULE, Error, on("MultiEdit"));
        reports(&RULE, Error, on(r#"tool == "Bash""#));
        reports(&RULE, Error, on(r".*\.py$"));
        reports(&RULE, Error, Example::hook("PreCompact", "Bash").command("true"));
        reports(&RULE, Warning, on("Teleport"));
        reports(&RULE, Advice, on("Edit|Teleport"));
    }

    #[test]
    fn look_alikes_are_quiet() {
        for matcher in [
            "Edit|MultiEdit|Write",
            "Write|Create",
            "Task",
            "Bash*",
            "Edit, Write",
            ".*",
            ".*delete.*",
            "mcp__*",
            "mcp__a__b",
            "^(?!Read).*",
        ] {
            quiet(&RULE, on(matcher));
        }
        quiet(&RULE, Example::hook("SubagentStop", "reviewer").command("true"));
    }
}
