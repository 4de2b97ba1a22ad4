//! Other ways to a protected file.

use hookproof_engine::{Event, MatcherKind, Rule as Permission};
use hookproof_script::Pattern;

use crate::rules::if_never_matches::one_handler_for_each;
use crate::{Edit, Fix, Project, Report, Severity, Target};

/// What else in the project stands in the way.
pub(super) struct Guards {
    watches_shell: bool,
    denies_reads: bool,
    /// Whether Write and Edit each have a gate of their own.
    watch_each_apart: bool,
}

impl Guards {
    pub fn of(project: &Project) -> Self {
        let restrictions = project.registry.restrictions();
        let is_shell_gate =
            |it: Target<'_>| it.hook.event == Event::PreToolUse && it.intent.is_gate && it.hook.matcher.matches("Bash");
        let has_own_gate = |tool: &str| {
            project.targets().any(|it| {
                it.hook.event == Event::PreToolUse && it.intent.is_gate && it.hook.matcher.text() == Some(tool)
            })
        };
        Self {
            watch_each_apart: has_own_gate("Write") && has_own_gate("Edit"),
            watches_shell: project.targets().any(is_shell_gate) || restrictions.iter().any(|it| it.rule == "Bash"),
            denies_reads: restrictions.iter().any(|it| it.rule.starts_with("Read(")),
        }
    }
}

pub(super) fn check(target: &Target<'_>, copies: &[Target<'_>], guards: &Guards, report: &mut Report) {
    let (hook, facts) = (target.hook, target.facts);
    let rule = hook.handler.condition.as_deref().map(Permission::parse);
    let sees = |target: &Target<'_>, tool: &str| {
        let condition = target.hook.handler.condition.as_deref().map(Permission::parse);
        target.hook.matcher.matches(tool)
            && condition.is_none_or(|own| own.tool == tool && own.pattern == rule.and_then(|it| it.pattern))
    };
    let decides_on = |name: &str| {
        let is_it = |field: &str| field.strip_prefix("tool_input.") == Some(name);
        target.intent.refusing(facts).any(|(ending, _)| facts.patterns_before(ending).any(|(field, ..)| is_it(field)))
    };
    let guards_paths =
        decides_on("file_path") || rule.is_some_and(|rule| rule.pattern.is_some() && rule.tool != "Bash");
    let reads = |name: &str| facts.field_reads.iter().any(|read| read.field.strip_prefix("tool_input.") == Some(name));
    let matcher = hook.group.child("matcher");

    for (seen, missed, own_field, other_field) in
        [("Write", "Edit", "content", "new_string"), ("Edit", "Write", "new_string", "content")]
    {
        if !sees(target, seen) {
            continue;
        }
        let tools_tested = || {
            facts.tests.iter().filter(|test| test.subject.field() == Some("tool_name")).filter_map(|it| it.pattern())
        };
        // A test of the tool may just as well be an exemption.
        let is_needed = |pattern: &&Pattern| {
            target.intent.refusing(facts).all(|(ending, _)| {
                facts.patterns_before(ending).any(|(_, own, it)| it.holds && it.required && own.at == pattern.at)
            })
        };
        let names = |tool: &str| {
            tools_tested().find(|pattern| pattern.text.split(|it: char| !it.is_alphabetic()).any(|word| word == tool))
        };
        if copies.iter().take(64).any(|copy| sees(copy, missed)) {
            if let Some(test) = names(seen)
                .filter(is_needed)
                .filter(|_| guards_paths && sees(target, missed) && names(missed).is_none() && !reads(own_field))
            {
                report.warning(
                    target.locate(&test.at),
                    format!("this gate looks only at {seen}, so {missed} changes the same files unchecked"),
                );
            } else if let Some(read) = facts.field_reads.iter().find(|it| {
                it.field.ends_with(own_field)
                    && decides_on(own_field)
                    && !reads(other_field)
                    && sees(target, missed)
                    && facts.is_complete()
            }) {
                report
                    .warning(
                        target.locate(&read.at),
                        format!("{missed} sends its text as `{other_field}`, so this gate never looks at it"),
                    )
                    .help(format!("read `{other_field}` too"));
            }
        } else if guards_paths || decides_on(own_field) {
            // A gate that forbids only making a file, or judges whole contents, is about Write on purpose.
            let asks_if_it_exists = facts
                .tests
                .iter()
                .any(|it| matches!(it.check, hookproof_script::Check::Exists) && it.subject.field().is_some());
            let speaks_of_making =
                target.intent.refusing(facts).flat_map(|(ending, _)| facts.writes_before(ending)).any(|write| {
                    let text = write.text.sample().to_lowercase();
                    ["creat", "new file", "overwrit"].iter().any(|word| text.contains(word))
                });
            let is_deliberate = guards.watch_each_apart
                || seen == "Write" && (asks_if_it_exists || speaks_of_making)
                || reads(own_field) && !guards_paths;
            let at = if rule.is_some() { hook.place.child("if").location() } else { matcher.location() };
            report
                .add(
                    if is_deliberate { Severity::Advice } else { Severity::Warning },
                    at,
                    format!("this gate sees only {seen}, so {missed} changes the same files unchecked"),
                )
                .help(format!("let it see {missed} too"))
                .fix(widen(target, missed).filter(|_| !is_deliberate));
        }
    }
    if !guards_paths || *hook.matcher.kind() == MatcherKind::Everything {
        return;
    }
    if sees(target, "Read") && !guards.denies_reads {
        report
            .advice(
                matcher.location(),
                "an `@file` in a prompt is read without a tool call, so this gate never sees it",
            )
            .help("add a Read(…) rule to `permissions.deny`");
    } else if !guards.watches_shell && (sees(target, "Edit") || sees(target, "Write")) {
        report
            .advice(matcher.location(), "no gate watches Bash, so `sed -i` or `>` changes the same files unchecked")
            .help("a `write` rule of `hookproof gate` covers the tools and the shell alike");
    }
}

fn widen(target: &Target<'_>, tool: &str) -> Option<Fix> {
    let hook = target.hook;
    let mut edits = Vec::new();
    if !hook.matcher.matches(tool) {
        let text = hook.matcher.text()?;
        let added = if *hook.matcher.kind() == MatcherKind::Regex { format!("^{tool}$") } else { tool.to_owned() };
        edits.push(Edit::set(&hook.group.child("matcher"), format!("{text}|{added}")));
    }
    if let Some(own) = hook.handler.condition.as_deref() {
        let other = own.find('(').map_or(tool.to_owned(), |open| format!("{tool}{}", &own[open..]));
        edits.extend(one_handler_for_each(&hook.place, &[own, &other]));
    }
    Fix::risky(format!("let it see {tool} too"), edits)
}
