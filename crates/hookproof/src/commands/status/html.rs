//! The report as one page. It has no script and loads nothing, and its policy forbids both.

use std::fmt::Write;

use hookproof_history::{HookStatus, LATENCY_BOUNDS, Latency, Problem, Slot, Status, TIMELINE_SLOTS, Time};

use super::{HEADINGS, Report, duration, extent, figures, remarks};
use crate::terminal::{line, shown_location};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>hookproof status</title>
"#;
/// A browser is slow to lay out more rows than this.
const MOST_CALLS: usize = 1_000;
const PLOT_HEIGHT: f64 = 72.0;

pub fn render(report: &Report<'_>) -> String {
    let mut page = format!("{HEAD}<style>\n{}</style>\n<h1>hookproof status</h1>\n", include_str!("page.css"));
    let _ = writeln!(page, "<p>{}</p>", report.summary());
    for project in &report.projects {
        let _ = writeln!(
            page,
            "<h2>{}</h2>\n<p class=dim>{}</p>",
            text(&project.project.to_string_lossy()),
            extent(project)
        );
        project.problems.iter().for_each(|problem| write_problem(&mut page, problem));
        project.hooks.iter().for_each(|hook| write_hook(&mut page, hook, project, report));
    }
    page.push_str("<footer class=dim>\n");
    page.extend(report.notes().iter().map(|note| format!("<p>{}</p>\n", text(note))));
    let _ = writeln!(
        page,
        "<p>Made at {}. Secrets are masked.</p>\n</footer>\n</html>",
        Time::from(report.environment.now).local()
    );
    page
}

/// Someone else's text, safe between tags.
fn text(raw: &str) -> String {
    line(raw).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn write_problem(page: &mut String, problem: &Problem) {
    let Problem { severity, kind, .. } = problem;
    let _ = writeln!(
        page,
        "<article class={severity}>\n<h3>{} <small>{severity}[{kind}]</small></h3>",
        text(&problem.message)
    );
    if !problem.calls.is_empty() {
        page.push_str("<div class=calls><table>\n<tr><th>Time<th>Tool<th>Call<th>The hook\n");
        for call in problem.calls.iter().take(MOST_CALLS) {
            let (tool, command, detail) = (text(&call.tool), text(&call.command), text(&call.detail));
            let _ = writeln!(
                page,
                "<tr><td>{}<td>{tool}<td><code>{command}</code><td class=dim>{detail}",
                call.time.local()
            );
        }
        page.push_str("</table></div>\n");
        if problem.count > MOST_CALLS as u64 {
            let _ = writeln!(page, "<p class=dim>These are the latest {MOST_CALLS} of {}.</p>", problem.count);
        }
    }
    let _ = writeln!(page, "<p>{}</p>\n</article>", text(&problem.help));
}

fn write_hook(page: &mut String, hook: &HookStatus, project: &Status, report: &Report<'_>) {
    let (name, matcher) = (text(&hook.name), text(hook.matcher.as_deref().unwrap_or_default()));
    let _ = writeln!(
        page,
        "<article>\n<h3>{name} <small>{} {matcher}</small> <small class=remark>{}</small></h3>",
        hook.event,
        remarks(hook)
    );
    let place = hook.location.as_ref().map(|at| shown_location(at, report.environment)).unwrap_or_default();
    let _ = writeln!(
        page,
        "<p class=dim><code>{}</code><br>{}</p>\n<dl>",
        text(hook.command.as_deref().unwrap_or_default()),
        text(&place)
    );
    for (heading, figure) in HEADINGS.iter().zip(figures(hook, report.environment.now.into())) {
        let _ = writeln!(page, "<div><dt>{heading}<dd>{figure}</div>");
    }
    page.push_str("</dl>\n<div class=plots>\n");
    if let Some(span) = project.span {
        write_timeline(page, &hook.timeline, span);
    }
    match &hook.latency {
        Some(latency) => write_latency(page, latency),
        None => page.push_str("<figure><figcaption>Latency: no run was timed</figcaption></figure>\n"),
    }
    page.push_str("</div>\n</article>\n");
}

fn write_timeline(page: &mut String, slots: &[Slot], (first, last): (Time, Time)) {
    let tallest =
        slots.iter().map(|slot| slot.expected.max(slot.passed + slot.refused + slot.wrong)).max().unwrap_or(0);
    let keys = [("expected", "expected"), ("passed", "passed"), ("refused", "refused"), ("wrong", "went wrong")];
    let legend: String =
        keys.iter().map(|(class, label)| format!("<span class=\"key {class}\">{label}</span>")).collect();
    open_plot(page, &format!("Timeline, up to {tallest} a bar {legend}"), "Timeline", TIMELINE_SLOTS);
    for (index, Slot { expected, passed, refused, wrong }) in slots.iter().enumerate() {
        let start = first.plus((last.0 - first.0) * index as i64 / TIMELINE_SLOTS as i64).local();
        let runs = passed + refused + wrong;
        if runs + expected > 0 {
            let _ = write!(
                page,
                "<g><title>From {start}: {expected} expected, {passed} passed, {refused} refused, {wrong} went wrong</title>"
            );
            // The bars stand behind one another, the tallest first, so a rare failure is never too thin to see.
            let layers = [
                ("expected", *expected, *expected),
                ("passed", *passed, runs),
                ("refused", *refused, refused + wrong),
                ("wrong", *wrong, *wrong),
            ];
            layers
                .iter()
                .filter(|layer| layer.1 > 0)
                .for_each(|(class, _, top)| write_bar(page, class, index, *top, tallest));
            page.push_str("</g>\n");
        }
    }
    let _ = writeln!(
        page,
        "</svg><div class=axis><span>{}</span><span>{}</span></div></figure>",
        first.local(),
        last.local()
    );
}

fn write_latency(page: &mut String, latency: &Latency) {
    let tallest = latency.histogram.iter().copied().max().unwrap_or(0);
    open_plot(
        page,
        &format!("Latency of {}", hookproof_history::counted(latency.timed_runs as u64, "timed run")),
        "Latency",
        latency.histogram.len(),
    );
    for (index, count) in latency.histogram.iter().enumerate().filter(|(_, count)| **count > 0) {
        let bin = LATENCY_BOUNDS
            .get(index)
            .map_or("longer".to_owned(), |bound| format!("up to {}", duration((*bound).into())));
        let _ = write!(page, "<g><title>{bin}: {count}</title>");
        write_bar(page, "passed", index, *count, tallest);
        page.push_str("</g>\n");
    }
    // A label ends where its bin does. There is room for every second one.
    let label = |bound: &u32| format!("<span>{}</span>", duration((*bound).into()).replace(".0", ""));
    let labels: String = LATENCY_BOUNDS.iter().skip(1).step_by(2).map(label).collect();
    let _ = writeln!(page, "</svg><div class=\"axis bins\">{labels}<span>more</span></div></figure>");
}

fn open_plot(page: &mut String, caption: &str, label: &str, bars: usize) {
    let _ = writeln!(
        page,
        "<figure><figcaption>{caption}</figcaption><svg role=img aria-label={label} viewBox=\"0 0 {bars} {PLOT_HEIGHT}\" preserveAspectRatio=none>"
    );
}

fn write_bar(page: &mut String, class: &str, index: usize, value: u64, tallest: u64) {
    let height = (value as f64 / tallest as f64 * PLOT_HEIGHT).max(3.0);
    let _ = write!(
        page,
        "<rect class=\"{class}\" x=\"{index}\" y=\"{:.1}\" width=\".85\" height=\"{height:.1}\"/>",
        PLOT_HEIGHT - height
    );
}
