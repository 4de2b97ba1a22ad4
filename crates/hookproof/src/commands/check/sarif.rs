//! `--format sarif`: SARIF 2.1.0.

use std::path::Path;

use hookproof_engine::{Environment, Location};
use hookproof_lint::{Finding, RULES, Row, Rule, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Run;
use crate::terminal::relative;

pub fn log(run: &Run<'_>, problems: &[String]) -> Value {
    let diagnoses = run.projects.iter().map(|project| &project.diagnosis);
    let results = diagnoses.flat_map(|it| it.findings.iter().map(|finding| result(finding, &it.rows, run.environment)));
    let notifications = problems.iter().map(|problem| json!({"level": "error", "message": {"text": problem}}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "hookproof",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": RULES.iter().map(|rule| descriptor(rule)).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": problems.is_empty(),
                "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Vec<_>>(),
        }],
    })
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "help": {"text": rule.explanation, "markdown": rule.page(1)},
        "properties": {"tags": [rule.rung]},
    })
}

fn result(finding: &Finding, rows: &[Row], environment: &Environment) -> Value {
    let at = &finding.primary.at;
    let registrations = finding.hooks.iter().map(|&hook| (&rows[hook].at, "registered here"));
    let related = finding.related.iter().map(|label| (&label.at, label.text.as_str()));
    let related = related.chain(registrations.filter(|(hook, _)| hook.path() != at.path())).enumerate();
    let related = related.map(
        |(id, (at, text))| json!({"id": id, "message": {"text": text}, "physicalLocation": physical(at, environment)}),
    );
    let help = finding.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
    json!({
        "ruleId": finding.rule.name,
        "ruleIndex": RULES.iter().position(|rule| rule.name == finding.rule.name),
        "level": match finding.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Advice => "note",
        },
        "message": {"text": format!("{}{help}", finding.message)},
        "locations": [{"physicalLocation": physical(at, environment)}],
        "relatedLocations": related.collect::<Vec<_>>(),
    })
}

fn physical(at: &Location, environment: &Environment) -> Value {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let path = relative(at.path(), environment);
    let encoded = utf8_percent_encode(path.trim_start_matches('/'), RESERVED);
    let uri = if Path::new(&path).is_absolute() { format!("file:///{encoded}") } else { encoded.to_string() };
    let ((line, column), (end_line, end_column)) = (at.file.position(at.span.start), at.file.position(at.span.end));
    json!({
        "artifactLocation": {"uri": uri},
        "region": {"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column},
    })
}
