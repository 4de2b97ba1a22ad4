//! The rules that read scripts, tried on the same faults in every language and in many ways of writing them.
//!
//! A case in `idioms/*.txt` starts with `== EXPECTED [fixed] [on EVENT MATCHER] [$ COMMAND]`. EXPECTED is the rule that
//! must report it, or `healthy` if no rule may give more than advice. With `fixed`, the fixes must leave a hook that the
//! rule is quiet about. Each `-- NAME` starts a file in `.claude/hooks`, and the first is the hook's script.

use crate::testing::Fixture;
use crate::{Example, Finding, Severity};

/// The rules for which advice counts as a report.
const MAY_BE_ADVICE: [&str; 2] = ["uncaught-error", "windows-separator"];

fn example(header: &'static str, body: &'static str) -> Example {
    let (header, command) =
        header.split_once(" $ ").map_or((header, None), |(header, command)| (header, Some(command)));
    let place = header.split_once(" on ").map_or("PreToolUse Bash", |(_, place)| place);
    let (event, matcher) = place.split_once(' ').unwrap_or((place, ""));
    let mut files = body.split("\n-- ").skip(1).map(|file| file.split_once('\n').unwrap());
    let mut example = Example::hook(event, matcher);
    if let Some((name, text)) = files.next() {
        example = example.script(name, format!("{}\n", text.trim_end()).leak());
    }
    let others: Vec<_> = files.map(|(name, text)| (&*format!(".claude/hooks/{name}").leak(), text)).collect();
    command.map_or(example, |command| example.command(command)).files(others.leak())
}

fn describe(findings: &[Finding]) -> String {
    findings.iter().map(|it| format!("\n    {} {}: {}", it.severity, it.rule.name, it.message)).collect()
}

fn fault(header: &'static str, body: &'static str) -> Option<String> {
    let expected = header.split(' ').next()?;
    let fixture = Fixture::new(example(header, body));
    let findings = fixture.project().findings();
    let is_loud = |finding: &Finding| finding.severity != Severity::Advice;
    let is_expected = |finding: &Finding| finding.rule.name == expected;
    if expected == "healthy" {
        return findings.iter().any(is_loud).then(|| describe(&findings));
    }
    if !findings.iter().any(|it| is_expected(it) && (is_loud(it) || MAY_BE_ADVICE.contains(&expected))) {
        return Some(describe(&findings));
    }
    if header.split(' ').nth(1) != Some("fixed") {
        return None;
    }
    let (text, left) = fixture.fixed(&|_| true);
    let is_mended = !left.iter().any(|it| (is_expected(it) && is_loud(it)) || it.severity == Severity::Error);
    (!is_mended).then(|| format!("{}\n  after fixing:\n{text}", describe(&left)))
}

fn try_all(cases: &'static str) {
    let faults = cases.split("\n== ").skip(1).filter_map(|case| {
        let (header, body) = case.split_at(case.find('\n').unwrap_or(case.len()));
        let line = cases[..case.as_ptr().addr() - cases.as_ptr().addr()].lines().count();
        fault(header, body).map(|fault| format!("line {line}: {header}{fault}\n"))
    });
    let faults: String = faults.collect();
    assert!(faults.is_empty(), "\n{faults}");
}

#[test]
fn shell() {
    try_all(include_str!("../idioms/shell.txt"));
}

#[test]
fn python() {
    try_all(include_str!("../idioms/python.txt"));
}

#[test]
fn javascript() {
    try_all(include_str!("../idioms/javascript.txt"));
}

#[test]
fn typescript() {
    try_all(include_str!("../idioms/typescript.txt"));
}
