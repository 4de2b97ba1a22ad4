//! The report as JSON.

use std::borrow::Cow;

use hookproof_engine::Location;
use hookproof_history::{HookStatus, Problem, Reading, Status, Time};
use serde::Serialize;

use super::Report;
use crate::terminal::relative;

#[derive(Serialize)]
pub struct Document<'a> {
    since: Option<Time>,
    problems: Vec<Placed<'a, Problem>>,
    hooks: Vec<Placed<'a, HookStatus>>,
    projects: Vec<Extent<'a>>,
    read: &'a Reading,
}

/// A problem or a hook, with its project and the place of its registration.
#[derive(Serialize)]
struct Placed<'a, T> {
    project: Cow<'a, str>,
    file: Option<String>,
    line: Option<usize>,
    #[serde(flatten)]
    item: &'a T,
}

#[derive(Serialize)]
struct Extent<'a> {
    project: Cow<'a, str>,
    sessions: usize,
    calls: u64,
    first: Option<Time>,
    last: Option<Time>,
}

impl<'a> Document<'a> {
    pub fn of(report: &'a Report<'_>) -> Self {
        let mut document = Self {
            since: report.since,
            problems: Vec::new(),
            hooks: Vec::new(),
            projects: Vec::new(),
            read: &report.reading,
        };
        for status in &report.projects {
            document.problems.extend(status.problems.iter().map(|it| placed(it, it.location.as_ref(), status, report)));
            document.hooks.extend(status.hooks.iter().map(|it| placed(it, it.location.as_ref(), status, report)));
            let (first, last) = status.span.unzip();
            let project = status.project.to_string_lossy();
            document.projects.push(Extent { project, sessions: status.sessions, calls: status.calls, first, last });
        }
        document
    }
}

fn placed<'a, T>(item: &'a T, location: Option<&Location>, status: &'a Status, report: &Report<'_>) -> Placed<'a, T> {
    let file = location.map(|at| relative(at.path(), report.environment));
    Placed { project: status.project.to_string_lossy(), file, line: location.map(Location::line), item }
}
