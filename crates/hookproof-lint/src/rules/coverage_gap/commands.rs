//! Other spellings of a forbidden command.

use std::collections::HashSet;

use hookproof_engine::Rule as Permission;
use hookproof_script::{Dialect, Pattern, PatternKind, Subject};

use crate::rules::if_never_matches::one_handler_for_each;
use crate::{Edit, Fix, Report, Target};

const COMMAND: &str = "tool_input.command";

/// Patterns that lead to a refusal, and match only at the start of the whole line.
pub(super) fn check_anchors(target: &Target<'_>, report: &mut Report) {
    let facts = target.facts;
    let of_command =
        || facts.tests.iter().filter(|test| test.subject.field() == Some(COMMAND)).filter_map(|it| it.pattern());
    // A script that looks for separators has thought of this.
    if of_command()
        .any(|pattern| pattern.text.contains("&&") || pattern.text.contains(";&") || pattern.text.contains("&;"))
    {
        return;
    }
    let mut seen = HashSet::new();
    let mut anchored = Vec::new();
    for (ending, _) in target.intent.refusing(facts) {
        for (test, _) in facts.tests_before(ending).filter(|(_, condition)| condition.holds) {
            let is_whole = matches!(&test.subject, Subject::Payload { field, piece: false, .. } if field == COMMAND);
            let found = test
                .pattern()
                .filter(|it| is_whole && seen.insert(&it.at))
                .and_then(|it| Some((it, leading_word(it)?)));
            anchored.extend(found);
        }
    }
    let floating: Vec<_> = of_command().filter(|pattern| leading_word(pattern).is_none()).collect();
    anchored.retain(|(_, word)| {
        !floating.iter().take(64).any(|pattern| pattern.text.contains(word) && pattern.text.len() < word.len() + 16)
    });
    let Some((first, word)) = anchored.first() else { return };
    let edits: Vec<_> = anchored.iter().filter_map(|(pattern, _)| loosen(target, pattern)).map(Some).collect();
    report
        .warning(
            target.locate(&first.at),
            format!("this matches only at the start of the line, so `cd app && {word} …` gets through"),
        )
        .help("match after `&&`, `;` and `|` too")
        .fix(Fix::risky("match it after a separator too", edits));
}

/// The program that the line must start with, if the pattern demands one.
fn leading_word(pattern: &Pattern) -> Option<&str> {
    let rest = match pattern.kind {
        PatternKind::Prefix | PatternKind::Glob => pattern.text.as_str(),
        PatternKind::Regex(_) => {
            let mut rest = pattern.text.strip_prefix('^')?;
            while let Some(shorter) =
                ["(?:", "(", "\\s*", "[[:space:]]*", " *", "\\b"].iter().find_map(|it| rest.strip_prefix(it))
            {
                rest = shorter;
            }
            rest
        }
        _ => return None,
    };
    let word = &rest[..rest.find(|it: char| !it.is_ascii_alphanumeric() && it != '-').unwrap_or(rest.len())];
    (word.starts_with(|it: char| it.is_ascii_lowercase()) && word.len() > 1 && word != "cd").then_some(word)
}

fn loosen(target: &Target<'_>, pattern: &Pattern) -> Option<Edit> {
    let (at, written) = (&pattern.at, pattern.at.text());
    let before = &at.source.text[at.lines().start..at.start];
    match pattern.kind {
        // Python's `re.match` anchors a pattern that has no `^`.
        PatternKind::Regex(_) if !written.contains('^') => {
            let start = at.lines().start + before.rfind(".match(")?;
            target.replace(&at.with(start..start + ".match(".len()), ".search(")
        }
        PatternKind::Regex(dialect) => {
            let caret = at.start + written.find('^').filter(|caret| *caret <= 2)?;
            let is_bare_shell_word = caret == at.start && before.trim_end().ends_with("=~");
            let separator = match dialect {
                _ if before.contains("match(") && dialect == Dialect::Python => "(?:.*[;&|(] *)?",
                Dialect::Basic => "\\(^\\|[;&|(] *\\)",
                Dialect::Extended if is_bare_shell_word => "(^|[\\;\\&\\|][[:space:]]*)",
                Dialect::Extended => "(^|[;&|(] *)",
                Dialect::Perl | Dialect::Python | Dialect::JavaScript => "(?:^|[;&|(] *)",
            };
            target.replace(&at.with(caret..caret + 1), separator)
        }
        PatternKind::Glob | PatternKind::Prefix if written.ends_with('*') => target.insert_before(at, "*"),
        _ => {
            let loosened = [(".startsWith(", ".includes("), (".startswith(", ".count(")];
            let (call, other) =
                loosened.into_iter().find(|(call, _)| before.trim_end_matches(['"', '\'', '`']).ends_with(call))?;
            let start = at.lines().start + before.rfind(call)?;
            target.replace(&at.with(start..start + call.len()), other)
        }
    }
}

/// An `if` on Bash is compared with the start of each command.
pub(super) fn check_condition(target: &Target<'_>, copies: &[Target<'_>], report: &mut Report) {
    let hook = target.hook;
    let rule = hook.handler.condition.as_deref().map(Permission::parse).filter(|rule| rule.tool == "Bash");
    let Some(pattern) =
        rule.and_then(|rule| rule.pattern).filter(|pattern| !pattern.starts_with('*') && !pattern.contains([')', '|']))
    else {
        return;
    };
    let words: Vec<_> = pattern.trim_end_matches([':', '*', ' ']).split(' ').collect();
    let takes_options_first = matches!(words[..], ["git" | "kubectl" | "docker" | "terraform" | "npm" | "helm", next, ..] if !next.contains('*'));
    let conditions = || copies.iter().take(64).map(|copy| copy.hook.handler.condition.as_deref().unwrap_or("*"));
    let covers_options = conditions().any(|other| {
        other == "*" || other.contains(&format!("{} -*", words[0])) || other.contains(&format!("{} *", words[0]))
    });
    let (place, command) = (hook.place.child("if"), words.join(" "));
    // A script that tests the command itself loses only speed without its `if`.
    let (route, fix) = if target.tests_the_call() {
        (
            format!("bash -c '{command}'"),
            Fix::risky("remove the `if`, since the script tests the command", [Edit::remove(&place)]),
        )
    } else if takes_options_first && !covers_options {
        let wider = format!("Bash({} -* {}*)", words[0], words[1..].join(" "));
        let edits = one_handler_for_each(&hook.place, &[hook.handler.condition.as_deref().unwrap_or_default(), &wider]);
        let option = if words[0] == "git" { "-C ." } else { "--option" };
        (
            format!("{} {option} {}", words[0], words[1..].join(" ")),
            Fix::risky(format!("add a handler for {wider}"), edits),
        )
    } else if covers_options {
        return;
    } else {
        (format!("bash -c '{command}'"), None)
    };
    report
        .advice(place.location(), format!("`if` is a prefix rule, so `{route}` never reaches this gate"))
        .help("drop the `if` and test the command in the script, or use `hookproof gate`")
        .fix(fix);
}
