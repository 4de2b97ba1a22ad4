//! One finding with its code.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use hookproof_engine::Environment;
use hookproof_lint::{Finding, Label, Row, Safety, Severity};
use unicode_width::UnicodeWidthStr;

use crate::terminal::{BAD, BOLD, DIM, DOUBTFUL, brief, line, shown_location};

/// How many characters of a line are shown on either side of the fault, and of the fault itself.
const REACH: usize = 60;
const LONGEST_MESSAGE: usize = 600;

pub fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Error => BAD.bold(),
        Severity::Warning => DOUBTFUL.bold(),
        Severity::Advice => AnsiColor::Cyan.on_default().bold(),
    }
}

/// `error[rule]: message`.
pub fn headline(finding: &Finding) -> String {
    let (style, message) = (style_of(finding.severity), brief(&finding.message, LONGEST_MESSAGE));
    format!("{style}{}[{}]{style:#}: {BOLD}{message}{BOLD:#}", finding.severity, finding.rule.name)
}

/// `alike` are the findings that are folded into this one.
pub fn render(finding: &Finding, alike: &[&Finding], rows: &[Row], environment: &Environment) -> String {
    const MOST_PLACES: usize = 5;
    let at = &finding.primary.at;
    let margin = " ".repeat(at.line().to_string().len() + 1);
    let margin = &margin[..];
    let mut text = format!("{}\n{margin}{DIM}-->{DIM:#} {}\n", headline(finding), shown_location(at, environment));
    text += &excerpt(&finding.primary, style_of(finding.severity), margin);

    let mut note = |place, words: &str| {
        let _ = writeln!(text, "{margin}{DIM}:::{DIM:#} {}  {}", shown_location(place, environment), brief(words, 160));
    };
    finding.related.iter().take(MOST_PLACES).for_each(|label| note(&label.at, &label.text));
    let mut registrations = finding.hooks.iter().map(|&hook| &rows[hook].at).filter(|hook| hook.path() != at.path());
    if let Some(first) = registrations.next() {
        match registrations.count() {
            0 => note(first, "registered here"),
            more => note(first, &format!("registered here, and {more} more")),
        }
    }
    for other in alike.iter().take(MOST_PLACES) {
        note(&other.primary.at, if other.message == finding.message { "likewise" } else { &other.message });
    }
    if alike.len() > MOST_PLACES {
        let _ = writeln!(text, "{margin}{DIM}:::{DIM:#} and {} more, which --all shows", alike.len() - MOST_PLACES);
    }
    let flag = finding.fix.as_ref().map(|fix| match (fix.safety, finding.severity) {
        (Safety::Safe, Severity::Error | Severity::Warning) => format!("  {DIM}[--fix]{DIM:#}"),
        _ => format!("  {DIM}[--fix --unsafe-fixes]{DIM:#}"),
    });
    if let Some(help) = finding.help.as_ref().or(finding.fix.as_ref().map(|fix| &fix.title)) {
        let _ = writeln!(text, "{BOLD}help{BOLD:#}: {}{}", brief(help, LONGEST_MESSAGE), flag.unwrap_or_default());
    }
    text
}

/// The fault's first line, underlined, after the line before it.
fn excerpt(label: &Label, style: Style, margin: &str) -> String {
    let (file, number) = (&label.at.file, label.at.line());
    let span = file.line_span(number);
    let whole = file.text[span.clone()].trim_end_matches(['\r', '\n']);
    if file.text.is_empty() || whole.contains('\0') {
        return String::new();
    }
    let offset = |at: usize| whole.floor_char_boundary(at.saturating_sub(span.start));
    let (start, end) = (offset(label.at.span.start), offset(label.at.span.end.max(label.at.span.start)));
    let shown = |text: &str| line(&text.replace('\t', "    "));
    let head = |text: &str, reach: usize| match text.char_indices().nth(reach) {
        Some((cut, _)) => (shown(&text[..cut]) + "…", true),
        None => (shown(text), false),
    };
    let before = match whole[..start].char_indices().nth_back(REACH) {
        Some((cut, _)) => format!("…{}", shown(&whole[cut..start])),
        None => shown(&whole[..start]),
    };
    let (fault, is_cut) = head(&whole[start..end], REACH);
    let after = if is_cut { String::new() } else { head(&whole[end..], REACH / 2).0 };

    let width = margin.len();
    let mut text = format!("{margin} {DIM}|{DIM:#}\n");
    let previous = file.text[file.line_span(number - 1)].trim_end();
    if number > 1 && !previous.is_empty() {
        let _ = writeln!(text, "{DIM}{:>width$} |{DIM:#} {}", number - 1, head(previous, 2 * REACH).0);
    }
    let _ = writeln!(text, "{DIM}{number:>width$} |{DIM:#} {before}{fault}{after}");
    let underline = format!("{} {}", "^".repeat(fault.width().max(1)), brief(&label.text, 160));
    let _ =
        writeln!(text, "{margin} {DIM}|{DIM:#} {}{style}{}{style:#}", " ".repeat(before.width()), underline.trim_end());
    text
}
