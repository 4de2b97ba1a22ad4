//! The report for a terminal: what is wrong, then a row for each hook.

use std::fmt::Write;

use hookproof_history::{Gravity, HookStatus, Problem, Status};

use super::{HEADINGS, Report, extent, figures, remarks};
use crate::terminal::{BAD, BOLD, DIM, DOUBTFUL, brief, line, shown_location};

/// How many of a problem's calls are shown without `--all`.
const FEW_CALLS: usize = 20;
const NAME_WIDTH: usize = 28;
const TEXT_WIDTH: usize = 140;

pub fn render(report: &Report<'_>, all: bool) -> String {
    let mut text = String::new();
    for project in &report.projects {
        let _ = writeln!(text, "{BOLD}{}{BOLD:#}: {}\n", line(&project.project.to_string_lossy()), extent(project));
        for problem in &project.problems {
            write_problem(&mut text, problem, report, if all { usize::MAX } else { FEW_CALLS });
        }
        write_table(&mut text, project, report);
    }
    let _ = writeln!(text, "{BOLD}{}{BOLD:#}", report.summary());
    text.extend(report.notes().iter().map(|note| format!("{DIM}{}{DIM:#}\n", line(note))));
    text
}

fn write_problem(text: &mut String, problem: &Problem, report: &Report<'_>, most: usize) {
    let style = if problem.severity == Gravity::Error { BAD } else { DOUBTFUL };
    let _ = writeln!(
        text,
        "{style}{}[{}]{style:#}: {BOLD}{}{BOLD:#}",
        problem.severity,
        problem.kind,
        line(&problem.message)
    );
    if let Some(location) = &problem.location {
        let _ = writeln!(text, "  --> {}", shown_location(location, report.environment));
    }
    let mut last_detail = "";
    for call in problem.calls.iter().take(most) {
        let _ = writeln!(
            text,
            "  {DIM}{}{DIM:#}  {}  {}",
            call.time.local(),
            brief(&call.tool, 60),
            brief(&call.command, TEXT_WIDTH)
        );
        if std::mem::replace(&mut last_detail, &call.detail) != call.detail {
            let _ = writeln!(text, "  {:19}  {DIM}{}{DIM:#}", "", brief(&call.detail, 2 * TEXT_WIDTH));
        }
    }
    let shown = problem.calls.len().min(most);
    if shown > 0 && problem.count > shown as u64 {
        let hint = if shown < problem.calls.len() { "; --all lists them" } else { "" };
        let _ = writeln!(text, "  … and {} more{hint}", problem.count - shown as u64);
    }
    let _ = writeln!(text, "help: {}\n", problem.help);
}

fn write_table(text: &mut String, project: &Status, report: &Report<'_>) {
    if project.hooks.is_empty() {
        return text.push_str("No hooks.\n\n");
    }
    let now = report.environment.now.into();
    let rows: Vec<_> = project.hooks.iter().map(|hook| (hook, figures(hook, now))).collect();
    let widths: Vec<_> = (0..HEADINGS.len())
        .map(|column| rows.iter().map(|(_, cells)| cells[column].len()).fold(HEADINGS[column].len(), usize::max))
        .collect();
    let name = |hook: &HookStatus| brief(&hook.name, NAME_WIDTH);
    let name_width = project.hooks.iter().map(|hook| name(hook).chars().count()).max().unwrap_or_default();
    let aligned =
        |cells: &[&str]| cells.iter().zip(&widths).map(|(cell, width)| format!("  {cell:>width$}")).collect::<String>();
    let _ = writeln!(text, "{DIM}  {:name_width$}{}{DIM:#}", "", aligned(&HEADINGS));
    for group in rows.chunk_by(|a, b| (a.0.event, &a.0.matcher) == (b.0.event, &b.0.matcher)) {
        let heading =
            format!("{}  {}", group[0].0.event, brief(group[0].0.matcher.as_deref().unwrap_or_default(), TEXT_WIDTH));
        let _ = writeln!(text, "{BOLD}{}{BOLD:#}", heading.trim_end());
        for (hook, cells) in group {
            let _ = write!(text, "  {:name_width$}{}", name(hook), aligned(&cells.each_ref().map(String::as_str)));
            let remarks = remarks(hook);
            let _ =
                if remarks.is_empty() { writeln!(text) } else { writeln!(text, "  {DOUBTFUL}{remarks}{DOUBTFUL:#}") };
        }
    }
    text.push('\n');
}
