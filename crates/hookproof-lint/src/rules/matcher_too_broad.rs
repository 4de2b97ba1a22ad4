use hookproof_config::settings::locate_in_string;
use hookproof_engine::{MatcherKind, Tool};

use crate::alternatives::{Alternative, is_current};
use crate::{Check, Edit, Example, Fix, Report, Rule, Rung, Severity, Target};

const LOG: &str = "jq -r .tool_input.file_path >> ~/edits.log";

pub static RULE: Rule = Rule {
    name: "matcher-too-broad",
    rung: Rung::Matcher,
    summary: "The matcher catches tools that its author did not name.",
    explanation: "\
One character outside letters, digits, `_`, `-` and the separators makes the whole matcher a regular expression, and \
that is not anchored. `Edit.*` then also matches `NotebookEdit`, and the `Write` in `Write|mcp__.*` matches \
`TodoWrite`. An empty alternative, as in `a.* || b.*`, matches every tool. For an observer, a plain name that only \
happens to stand in a regular expression is advice.

`--fix` removes an empty alternative. `--unsafe-fixes` anchors the others.",
    bad: Example::hook("PostToolUse", "Edit.*").command(LOG),
    good: Example::hook("PostToolUse", "Edit").command(LOG),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let hook = target.hook;
    if !hook.event.is_tool_event() || *hook.matcher.kind() != MatcherKind::Regex || hook.matcher.try_match("").is_err()
    {
        return;
    }
    let (place, whole) = (hook.group.child("matcher"), hook.matcher.text().unwrap_or_default());
    let alternatives = Alternative::all_of(hook, target.release());
    if alternatives.iter().any(|alternative| alternative.text == ".*") {
        return;
    }
    if alternatives.iter().any(|alternative| alternative.text.is_empty())
        || whole.contains("|)") && hook.matcher.matches("")
    {
        let kept: Vec<_> =
            alternatives.iter().map(|alternative| alternative.text).filter(|text| !text.is_empty()).collect();
        let is_expression = whole.contains("==") || kept.len() == alternatives.len();
        report
            .warning(place.location(), "this hook runs for every tool, because an empty alternative matches any name")
            .help("separate tool names with one `|`; a matcher is no expression")
            .fix(Fix::safe(
                "remove the empty alternative",
                (!is_expression).then(|| Edit::set(&place, kept.join("|"))),
            ));
        return;
    }
    for alternative in &alternatives {
        let (name, is_prefix) =
            alternative.text.strip_suffix(".*").map_or((alternative.text, false), |name| (name, true));
        let is_meant = |tool: &Tool| {
            tool.name == Tool::canonical(name) || is_prefix && tool.name.starts_with(name) || whole.contains(tool.name)
        };
        let caught: Vec<_> = Tool::named(name)
            .iter()
            .flat_map(|_| alternative.tools())
            .filter(|it| is_current(it) && it.name.contains(name) && !is_meant(it))
            .collect();
        let Some(first) = caught.first() else { continue };
        let is_of_a_kind = caught.iter().all(|tool| Tool::named(name).is_some_and(|named| named.kind == tool.kind));
        let severity =
            if is_prefix || target.intent.is_gate && !is_of_a_kind { Severity::Warning } else { Severity::Advice };
        let anchored = if is_prefix { format!("^{}", alternative.text) } else { format!("^{name}$") };
        let edit = Edit::InString(place.clone(), alternative.range.clone(), anchored.clone());
        let message =
            format!("this hook also runs for {}, because a regular expression matches anywhere in a name", first.name);
        report
            .add(severity, locate_in_string(&place, alternative.range.clone()), message)
            .fix(Fix::risky(format!("write {anchored}"), [Some(edit)]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::{Advice, Warning};
    use crate::testing::{mends, quiet, reports};

    const fn on(matcher: &'static str) -> Example {
        Example::hook("PostToolUse", matcher).command("true")
    }

    #[test]
    fn strays_are_named_and_shut_out() {
        mends(&RULE, on("Edit.*"), r#""^Edit.*""#);
        mends(&RULE, on("Bash|mcp__.*|"), r#""Bash|mcp__.*""#);
        reports(&RULE, Warning, on(r#"tool == "Edit" || tool == "Write""#));
        reports(&RULE, Advice, on("Write|mcp__.*"));
    }

    #[test]
    fn matchers_that_say_what_they_mean_are_quiet() {
        for matcher in [
            "Edit|Write",
            "Edit|",
            "^(Edit|Write)$",
            "Task.*",
            ".*Edit",
            "Bash|mcp__.*",
            "Edit|NotebookEdit|mcp__.*",
            ".*",
        ] {
            quiet(&RULE, on(matcher));
        }
    }
}
