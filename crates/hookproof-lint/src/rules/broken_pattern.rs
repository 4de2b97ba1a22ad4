use std::collections::HashSet;

use hookproof_script::{Dialect, Pattern, PatternKind, Span, Subject, Test};

use crate::fix::script::{before, find_in};
use crate::regex_syntax::{self, Token};
use crate::{Check, Edit, Example, Fix, Report, Rule, Rung, Severity, Target};

pub static RULE: Rule = Rule {
    name: "broken-pattern",
    rung: Rung::Payload,
    summary: "A pattern is one that its own engine rejects, or can never match.",
    explanation: "\
A pattern that cannot match looks like one that found nothing. The rule knows:

- syntax that the engine rejects: an open bracket, a `*` with nothing before it;
- Perl's `(?!…)`, `\\d` and `\\x27` given to `grep -E` or bash, and `(a|b)` given to plain `grep`;
- a pattern that starts with a dash, which `grep` takes for an option;
- a regular expression or a glob in quotes inside `[[ ]]`, and a `\\s` that bash or a string literal eats;
- a capital letter tested against text that was put in lower case, and a tool's name that is old or in the wrong case;
- a value that `jq` has left in its quotes, and another engine's syntax in Python or JavaScript;
- a relative path compared with `file_path`, which always arrives absolute.

`--fix` mends those whose meaning is plain.",
    bad: Example::BASH
        .command("jq -r .tool_input.command | grep -qE 'push --force(?!-with-lease)' && exit 2 || exit 0"),
    good: Example::BASH.command("jq -r .tool_input.command | grep -qE 'push --force( |$)' && exit 2 || exit 0"),
    check: Check::Hook(check),
};

/// What is wrong with a pattern.
struct Fault {
    severity: Severity,
    message: String,
    help: &'static str,
    edit: Option<Edit>,
}

fn fault(message: impl Into<String>, help: &'static str, edit: Option<Edit>) -> Option<Fault> {
    Some(Fault { severity: Severity::Error, message: message.into(), help, edit })
}

fn doubt(fault: Option<Fault>) -> Option<Fault> {
    fault.map(|fault| Fault { severity: Severity::Warning, ..fault })
}

fn check(target: &Target<'_>, report: &mut Report) {
    let mut seen = HashSet::new();
    for test in &target.facts.tests {
        let Some(pattern) = test.pattern().filter(|pattern| seen.insert((&pattern.at, &pattern.text))) else {
            continue;
        };
        let found = match pattern.kind {
            PatternKind::MistakenOption => fault(
                "grep takes this pattern for an option and fails, so it never matches",
                "put `-e` before the pattern",
                target.insert_before(&pattern.at, "-e "),
            ),
            PatternKind::Regex(dialect) => {
                in_bash(target, test, pattern).or_else(|| in_regex(target, test, pattern, dialect))
            }
            _ => in_plain_text(target, test, pattern),
        };
        if let Some(Fault { severity, message, help, edit }) = found
            .or_else(|| in_quotes(target, test, pattern))
            .or_else(|| in_case(pattern))
            .or_else(|| in_tool_name(target, test, pattern))
            .or_else(|| in_path(target, test, pattern))
        {
            let severity = if target.intent.is_gate { severity } else { severity.max(Severity::Warning) };
            report.add(severity, target.locate(&pattern.at), message).help(help).fix(Fix::safe(help, [edit]));
        }
    }
}

/// What stands on the right of an operator in `[[ ]]`.
fn right_side(test: &Test, operator: &str) -> Option<Span> {
    let found = find_in(&test.at, operator)?;
    Some(test.at.with(found.end..test.at.end))
}

fn unquoted(written: &str) -> Option<&str> {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote)))
}

fn in_bash(target: &Target<'_>, test: &Test, pattern: &Pattern) -> Option<Fault> {
    let written = right_side(test, " =~ ")?;
    if let Some(inner) = unquoted(written.text()) {
        let is_regex = [r"\.\*", r"\[\[:", r"\\s", r"\\\.", r"\]\+"].iter().any(|sign| pattern.text.contains(sign))
            || pattern.text.starts_with(r"\^")
            || pattern.text.ends_with(r"\$")
            || (pattern.text.contains(r"\|") && !pattern.text.contains(r" \|") && !pattern.text.starts_with(r"\|"));
        let is_simple = !inner.contains(['\\', ';', '&', '<', '>', '"', '\'']);
        let edit = target.replace(&written, inner.replace(' ', "\\ ")).filter(|_| is_simple);
        return fault(
            "in quotes, the right side of `=~` is plain text, so this never matches as a pattern",
            "take the quotes away",
            edit,
        )
        .filter(|_| is_regex);
    }
    let text = written.text();
    let eaten =
        regex_syntax::tokens(text, false).find(|token| matches!(token, Token::Escape('s' | 'b' | 'w' | 'd' | 'S')));
    let Some(Token::Escape(letter)) = eaten.filter(|_| !text.contains(['"', '\''])) else { return None };
    let mended = text.replace(r"\s", "[[:space:]]").replace(r"\d", "[0-9]").replace(r"\w", "[[:alnum:]_]");
    let edit = target.replace(&written, &mended).filter(|_| !mended.contains(r"\b") && !mended.contains(r"\S"));
    fault(
        format!("bash drops the backslash of `\\{letter}` here, so this looks for the letter {letter}"),
        "use a class such as `[[:space:]]`",
        edit,
    )
}

fn in_regex(target: &Target<'_>, test: &Test, pattern: &Pattern, dialect: Dialect) -> Option<Fault> {
    let (text, is_posix) = (pattern.text.as_str(), matches!(dialect, Dialect::Basic | Dialect::Extended));
    let tokens: Vec<_> = regex_syntax::tokens(text, is_posix).collect();
    let rewrite = |from: &str, to: &str| {
        target
            .replace(&pattern.at, pattern.at.text().replace(from, to))
            .filter(|_| pattern.at.text().trim_matches('/') == text)
    };
    if let Some(problem) = regex_syntax::problem(&tokens, dialect).filter(|_| !text.starts_with("(?x")) {
        return fault(format!("this is no valid regular expression: {problem}"), "mend the pattern", None);
    }
    if is_posix
        && tokens.windows(2).any(|pair| pair == [Token::Plain('('), Token::Plain('?')])
        && dialect == Dialect::Extended
    {
        return fault(
            "`(?` is Perl's syntax, which POSIX patterns lack, so this does not match what it should",
            "spell the pattern without lookaround",
            None,
        );
    }
    if let Some(fault) = in_other_dialect(text, dialect, &rewrite) {
        return Some(fault);
    }
    if is_posix && tokens.contains(&Token::Escape('d')) {
        let message = "`\\d` is no digit to GNU grep or to bash, so this does not match on Linux";
        return doubt(fault(message, "write `[0-9]`", rewrite(r"\d", "[0-9]").filter(|_| !text.contains(r"[\d"))));
    }
    if is_posix && tokens.iter().any(|token| matches!(token, Token::Class(class) if class.contains(r"\x2"))) {
        return doubt(fault(
            "in a POSIX bracket `\\x27` is four characters and no quote, so quoted text slips past",
            "write the character itself",
            None,
        ));
    }
    if dialect == Dialect::Basic && regex_syntax::looks_extended(text) {
        let grep = find_in(&test.at, "grep").filter(|_| !text.contains(r"\|") && !text.contains(r"\("));
        let message = "to plain `grep` the characters `|`, `(` and `+` stand for themselves, so this does not match what it should";
        return fault(
            message,
            "add `-E`",
            grep.filter(|_| test.at.contains(&pattern.at)).and_then(|grep| target.insert_after(&grep, " -E")),
        );
    }
    let is_after_a_gap =
        |start: usize| start == 0 || [" ", ".*", r"\s", r"\s+"].iter().any(|gap| text[..start].ends_with(gap));
    if text.match_indices(r"\b-").chain(text.match_indices(r"\b\.env")).any(|(start, _)| is_after_a_gap(start)) {
        return doubt(fault(
            "`\\b` needs a letter before this character, so this does not match after a space",
            "leave the `\\b` out",
            None,
        ));
    }
    if text.contains('\x08') {
        let is_plain = dialect == Dialect::Python
            && before(&pattern.at).ends_with(['"', '\''])
            && !pattern.at.text().contains(r"\\");
        let edit = target
            .insert_before(&pattern.at.with(pattern.at.start.saturating_sub(1)..pattern.at.end), "r")
            .filter(|_| is_plain);
        return fault(
            "in an ordinary string `\\b` is a backspace, so this never matches",
            "use a raw string, or double the backslash",
            edit,
        );
    }
    let is_eaten = |escape: &&str| pattern.at.text().replace(r"\\", "").contains(escape) && !text.contains(escape);
    let eaten = [r"\s", r"\d", r"\w"].into_iter().find(is_eaten).filter(|_| dialect == Dialect::JavaScript)?;
    let edit = target
        .replace(&pattern.at, pattern.at.text().replace('\\', r"\\"))
        .filter(|_| !pattern.at.text().contains(r"\\"));
    fault(
        format!("a string drops the backslash of `{eaten}`, so this looks for a letter"),
        "double the backslash",
        edit,
    )
}

/// Syntax that Python or JavaScript does not share with the engine that the pattern was written for.
fn in_other_dialect(text: &str, dialect: Dialect, rewrite: &dyn Fn(&str, &str) -> Option<Edit>) -> Option<Fault> {
    const CLASSES: [(&str, &str); 5] = [
        ("[:space:]", r"\s"),
        ("[:blank:]", r" \t"),
        ("[:digit:]", "0-9"),
        ("[:alpha:]", "a-zA-Z"),
        ("[:alnum:]", "a-zA-Z0-9"),
    ];
    let groups = |opener| text.split(opener).skip(1);
    let has_long_lookbehind = || {
        let bodies = groups("(?<!").chain(groups("(?<=")).filter_map(|rest| rest.split(')').next());
        bodies.flat_map(|body| regex_syntax::tokens(body, false)).any(|token| matches!(token, Token::Plain('+' | '*')))
    };
    let class = CLASSES.into_iter().find(|(class, _)| text.contains(class));
    match dialect {
        Dialect::Python | Dialect::JavaScript if let Some((class, members)) = class => fault(
            format!("`{class}` is POSIX syntax, and here stands for its own letters"),
            "list the characters",
            rewrite(class, members),
        ),
        Dialect::JavaScript if text.starts_with("(?i)") => {
            fault("JavaScript rejects `(?i)`, so this raises an error", "pass the flag `i`", None)
        }
        Dialect::Python if groups("(?<").any(|rest| rest.starts_with(char::is_alphabetic)) => fault(
            "Python rejects `(?<name>…)`, so this raises an error",
            "write `(?P<name>…)`",
            rewrite("(?<", "(?P<").filter(|_| groups("(?<").count() == 1),
        ),
        Dialect::Python if has_long_lookbehind() => {
            fault("Python rejects a lookbehind of varying length, so this raises an error", "give it one length", None)
        }
        _ => None,
    }
}

/// A pattern that is tied to an end of a string which `jq` has left in its quotes.
fn in_quotes(target: &Target<'_>, test: &Test, pattern: &Pattern) -> Option<Fault> {
    let (jq, text) = (find_in(pattern.quoted_by.as_ref()?, "jq ")?, pattern.text.as_str());
    let is_string = ["command", "file_path", "tool_name", "prompt", "url"]
        .iter()
        .any(|key| test.subject.field().is_some_and(|field| field.ends_with(key)));
    let is_tied = match pattern.kind {
        PatternKind::Contains | PatternKind::MistakenOption => false,
        PatternKind::Regex(_) => !text.contains('|') && (text.starts_with('^') || text.ends_with('$')),
        PatternKind::Glob => !text.starts_with('*') || !text.ends_with('*'),
        PatternKind::Equals | PatternKind::Prefix | PatternKind::Suffix => text != "null",
    };
    fault(
        "without `-r`, jq leaves the value in quotes, so this never matches",
        "give jq `-r`",
        target.insert_after(&jq, "-r "),
    )
    .filter(|_| is_string && is_tied && !text.contains('"'))
}

fn in_plain_text(target: &Target<'_>, test: &Test, pattern: &Pattern) -> Option<Fault> {
    let (text, field) = (pattern.text.as_str(), test.subject.field()?);
    let written = right_side(test, " == ").filter(|_| before(&test.at).trim_end().ends_with(['[', '|', '&']));
    let is_glob = pattern.kind != PatternKind::Glob
        && ((field.ends_with("path") && (text.starts_with("*.") || text.contains("/*") || text.starts_with("*/")))
            || (pattern.kind == PatternKind::Equals && text.len() > 2 && text.starts_with('*') && text.ends_with('*')));
    let has_glob_twin = || {
        target
            .facts
            .tests
            .iter()
            .filter_map(Test::pattern)
            .any(|other| other.at == pattern.at && (other.kind != pattern.kind || other.text != text))
    };
    if is_glob && !has_glob_twin() {
        let edit = written
            .filter(|written| unquoted(written.text()) == Some(text) && before(&test.at).trim_end().ends_with("[["))
            .and_then(|written| target.replace(&written, text.replace(' ', "\\ ")));
        return fault(
            "this is compared as plain text, so its `*` is no wildcard and it never matches",
            "match it as a glob",
            edit,
        );
    }
    let is_regex = (pattern.kind != PatternKind::Glob || text.starts_with(".*") && field.ends_with("command"))
        && !field.is_empty()
        && (text.contains(r"\s+")
            || text.contains(r"\s*")
            || text
                .split(".*")
                .skip(1)
                .any(|rest| rest.starts_with(|next: char| next.is_alphanumeric() || "|-".contains(next))));
    doubt(fault(
        "this is compared as plain text, so it does not work as a regular expression",
        "match it as a regular expression",
        None,
    ))
    .filter(|_| is_regex && !has_glob_twin())
}

fn in_case(pattern: &Pattern) -> Option<Fault> {
    let has_capital = match pattern.kind {
        PatternKind::Regex(_) | PatternKind::Glob => {
            // One dead alternative among several is most often a spare.
            let tokens: Vec<_> = regex_syntax::tokens(&pattern.text, false).collect();
            !pattern.text.contains("(?")
                && !tokens.contains(&Token::Plain('|'))
                && tokens.iter().any(|token| matches!(token, Token::Plain('A'..='Z')))
        }
        _ => pattern.text.contains(|letter: char| letter.is_ascii_uppercase()),
    };
    doubt(fault(
        "the text was put in lower case, so a pattern with a capital never matches it",
        "write the pattern in lower case",
        None,
    ))
    .filter(|_| pattern.lowered && has_capital)
}

fn in_tool_name(target: &Target<'_>, test: &Test, pattern: &Pattern) -> Option<Fault> {
    if test.subject.field() != Some("tool_name") || pattern.kind != PatternKind::Equals || pattern.ignore_case {
        return None;
    }
    let tool = target
        .matched_tools()
        .find(|tool| tool.name.eq_ignore_ascii_case(&pattern.text) || tool.aliases.contains(&&*pattern.text))?;
    // The other spelling may be for another client.
    let is_also_right = target.facts.tests.iter().filter_map(Test::pattern).any(|other| other.text.contains(tool.name));
    let edit = target.replace(&pattern.at, tool.name).filter(|_| pattern.at.text() == pattern.text);
    fault(
        format!("the tool is named `{}`, so this never matches", tool.name),
        "spell the name as Claude Code does",
        edit,
    )
    .filter(|_| !is_also_right)
    // An old name was right once, and is most often one branch among many.
    .map(|fault| {
        if tool.aliases.contains(&&*pattern.text) { Fault { severity: Severity::Warning, ..fault } } else { fault }
    })
}

fn in_path(target: &Target<'_>, test: &Test, pattern: &Pattern) -> Option<Fault> {
    let is_whole_path = |test: &Test| matches!(&test.subject, Subject::Payload { field, piece: false, .. } if field == "tool_input.file_path");
    let start = match pattern.kind {
        PatternKind::Equals | PatternKind::Prefix | PatternKind::Glob => pattern.text.as_str(),
        PatternKind::Regex(_) if !pattern.text.contains('|') => pattern
            .text
            .strip_prefix('^')?
            .trim_start_matches("(?:")
            .trim_start_matches(r"\.")
            .trim_start_matches(r"\/"),
        _ => return None,
    };
    let is_regex = matches!(pattern.kind, PatternKind::Regex(_));
    let is_relative = start
        .starts_with(|first: char| first.is_ascii_alphanumeric() || (!is_regex && "._~".contains(first)))
        && !pattern.text.contains("^\\/")
        && !pattern.text.contains("(?:\\/")
        && !matches!(start, "null" | "None" | "undefined" | ".." | "../" | "./" | "~" | "~/" | ".")
        && !start.contains(':');
    if !is_whole_path(test) || !is_relative || !target.hook.event.is_tool_event() {
        return None;
    }
    // A script may take both kinds of path, with a pattern for each.
    let core = start
        .split(['*', '\\', '$', '[', '(', ')', '?'])
        .next()
        .unwrap_or_default()
        .trim_start_matches(['.', '~'])
        .trim_matches('/');
    let is_twin = |other: &Test| {
        other.pattern().is_some_and(|own| {
            own.text.contains(core)
                && (own.text != pattern.text || own.kind != pattern.kind || !is_whole_path(other))
                && !own.text.starts_with(core)
        }) || other.pattern().is_some_and(|own| {
            own.text.contains(core)
                && (matches!(own.kind, PatternKind::Contains | PatternKind::Suffix) || !is_whole_path(other))
        })
    };
    if target.facts.tests.iter().take(4096).any(is_twin) {
        return None;
    }
    let is_shell_glob = !is_regex
        && (test.at == pattern.at || before(&test.at).trim_end().ends_with("[["))
        && !before(&pattern.at).ends_with(['"', '\'']);
    let edit = target
        .insert_before(&pattern.at, "*/")
        .filter(|_| is_shell_glob && !start.starts_with('~') && test.at.contains(&pattern.at));
    fault(
        "`file_path` always arrives absolute, so this relative path never matches",
        "allow for the folders before it",
        edit,
    )
}
