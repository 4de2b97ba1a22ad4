//! The ladder as a table, a row for each hook.

use std::collections::BTreeMap;
use std::fmt::Write;

use hookproof_engine::Scope;
use hookproof_lint::{Fate, Mark, Row};
use unicode_width::UnicodeWidthStr;

use crate::terminal::{BAD, BOLD, DIM, DOUBTFUL, GOOD, brief};

const NARROWEST: usize = 19;
const WIDEST: usize = 40;
/// The columns of [`Row::RUNGS`].
const HEADINGS: [&str; 4] = ["loaded", "matches", "reads", "decides"];

pub fn render(rows: &[Row]) -> String {
    let width = rows.iter().map(|row| name(row).width()).max().unwrap_or_default().max(NARROWEST);
    let mut groups: BTreeMap<_, Vec<&Row>> = BTreeMap::new();
    for row in rows {
        let key = row.hook.as_ref().map(|hook| (hook.event, hook.matcher.text().unwrap_or_default()));
        groups.entry((key.is_none(), key)).or_default().push(row);
    }
    let mut text = format!("  {:width$}  {DIM}{}  if it breaks{DIM:#}\n", "", HEADINGS.join("  "));
    for ((_, key), rows) in groups {
        let heading =
            key.map_or("not registered".to_owned(), |(event, matcher)| format!("{event}  {}", brief(matcher, 70)));
        let _ = writeln!(text, "{BOLD}{}{BOLD:#}", heading.trim_end());
        for row in rows {
            let name = name(row);
            let _ = writeln!(text, "  {name}{}  {}", " ".repeat(width - name.width()), cells(row));
        }
    }
    text
}

/// The project's own settings are the usual place, so only others are named.
fn name(row: &Row) -> String {
    let origin =
        row.hook.as_ref().map(|hook| &hook.origin).filter(|it| it.scope != Scope::Project || it.component.is_some());
    let origin = origin.map(|origin| format!(" ({})", brief(&origin.to_string(), WIDEST / 2))).unwrap_or_default();
    brief(&row.name, WIDEST - origin.chars().count().min(WIDEST / 3)) + &origin
}

fn cells(row: &Row) -> String {
    let blank = if row.hook.is_some() { "·" } else { "" };
    let mut text = String::new();
    for (mark, heading) in row.marks.iter().zip(HEADINGS) {
        let (style, sign) = match mark {
            Mark::Passed => (GOOD, "✓"),
            Mark::Warned => (DOUBTFUL, "!"),
            Mark::Failed => (BAD, "✗"),
            Mark::NotAnalysed => (DOUBTFUL, "?"),
            Mark::NotAsked => (DIM, blank),
        };
        let _ = write!(text, "{style}{sign:^width$}{style:#}  ", width = heading.len());
    }
    let (style, breaks) = match row.fails_closed {
        Some(true) => (GOOD, "closed"),
        Some(false) => (DOUBTFUL, "open"),
        None => (DIM, blank),
    };
    let _ = write!(text, "{style}{breaks:^12}{style:#}  ");
    let style = match row.fate {
        Fate::Dead(_) => BAD,
        Fate::Flawed | Fate::NotAnalysed => DOUBTFUL,
        Fate::NoFaultFound => GOOD,
        Fate::Observer | Fate::Off => DIM,
    };
    let _ = write!(text, "{style}{}{style:#}", row.fate);
    if let (Fate::NotAnalysed, Some(gap)) = (row.fate, &row.gap) {
        let _ = write!(text, "{DIM}: {}{DIM:#}", brief(gap, 60));
    }
    text
}
