//! `--format json`.

use std::collections::BTreeMap;

use hookproof_engine::{Environment, Event, Location, Standing};
use hookproof_lint::{Death, Fate, Finding, Mark, Row, Rung, Safety, Severity};
use serde::Serialize;

use super::Run;
use crate::session::ModelledJson;
use crate::terminal::relative;

#[derive(Serialize)]
pub struct Document<'a> {
    claude: ModelledJson,
    findings: Vec<FindingJson<'a>>,
    hooks: Vec<HookJson<'a>>,
    /// The findings that `--fix` mended, where they stood at the time.
    mended: Vec<FindingJson<'a>>,
    silenced: usize,
    problems: &'a [String],
}

#[derive(Serialize)]
struct Position {
    file: String,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    rule: &'static str,
    severity: Severity,
    rung: Rung,
    #[serde(flatten)]
    at: Position,
    message: &'a str,
    label: &'a str,
    help: Option<&'a str>,
    effect: Option<Death>,
    /// Indexes into the document's `hooks`.
    hooks: Vec<usize>,
    related: Vec<Related<'a>>,
    fix: Option<FixJson<'a>>,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(flatten)]
    at: Position,
    message: &'a str,
}

#[derive(Serialize)]
struct FixJson<'a> {
    safety: Safety,
    title: &'a str,
}

#[derive(Serialize)]
struct HookJson<'a> {
    name: &'a str,
    project: String,
    event: Event,
    matcher: Option<&'a str>,
    command: Option<String>,
    #[serde(flatten)]
    at: Position,
    registered: bool,
    loaded: bool,
    gate: bool,
    rungs: BTreeMap<Rung, Mark>,
    fails_closed: Option<bool>,
    not_analysed: Option<&'a str>,
    verdict: Fate,
}

impl<'a> Document<'a> {
    pub fn of(run: &'a Run<'_>, problems: &'a [String]) -> Self {
        let environment = run.environment;
        let (findings, hooks, mended, silenced) = Default::default();
        let mut document = Self { claude: run.modelled.to_json(), findings, hooks, mended, silenced, problems };
        for project in &run.projects {
            let (diagnosis, first) = (&project.diagnosis, document.hooks.len());
            let folder = Some(relative(&diagnosis.root, environment))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| ".".to_owned());
            document.findings.extend(diagnosis.findings.iter().map(|it| finding(it, Some(first), environment)));
            document.mended.extend(project.applied.iter().map(|it| finding(it, None, environment)));
            document.hooks.extend(diagnosis.rows.iter().map(|row| hook(row, folder.clone(), environment)));
            document.silenced += diagnosis.silenced;
        }
        document
    }
}

fn position(at: &Location, environment: &Environment) -> Position {
    let ((line, column), (end_line, end_column)) = (at.file.position(at.span.start), at.file.position(at.span.end));
    Position { file: relative(at.path(), environment), line, column, end_line, end_column }
}

fn finding<'a>(finding: &'a Finding, first_hook: Option<usize>, environment: &Environment) -> FindingJson<'a> {
    FindingJson {
        rule: finding.rule.name,
        severity: finding.severity,
        rung: finding.rule.rung,
        at: position(&finding.primary.at, environment),
        message: &finding.message,
        label: &finding.primary.text,
        help: finding.help.as_deref(),
        effect: finding.death,
        hooks: finding.hooks.iter().filter_map(|hook| Some(first_hook? + hook)).collect(),
        related: finding
            .related
            .iter()
            .map(|it| Related { at: position(&it.at, environment), message: &it.text })
            .collect(),
        fix: finding.fix.as_ref().map(|fix| FixJson { safety: fix.safety, title: &fix.title }),
    }
}

fn hook<'a>(row: &'a Row, project: String, environment: &Environment) -> HookJson<'a> {
    let hook = row.hook.as_ref();
    HookJson {
        name: &row.name,
        project,
        event: row.event,
        matcher: hook.and_then(|hook| hook.matcher.text()),
        command: hook.map(|hook| hook.handler.action.summary()),
        at: position(&row.at, environment),
        registered: hook.is_some(),
        loaded: hook.is_some_and(|hook| matches!(hook.standing, Standing::Loaded | Standing::Dormant)),
        gate: row.is_gate,
        rungs: Row::RUNGS.into_iter().zip(row.marks).collect(),
        fails_closed: row.fails_closed,
        not_analysed: row.gap.as_deref(),
        verdict: row.fate,
    }
}
