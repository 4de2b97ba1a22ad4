//! The formats with one line for each finding.

use hookproof_lint::{Finding, Severity};

use super::{Run, diagnostic, human};
use crate::terminal::{line, relative, shown_location};

pub fn concise(run: &Run<'_>) -> String {
    let mended = run.projects.iter().map(|project| human::mended(project, run));
    let findings = run.findings().filter(|finding| run.shows(finding)).map(|finding| {
        format!("{}: {}\n", shown_location(&finding.primary.at, run.environment), diagnostic::headline(finding))
    });
    mended.chain(findings).chain([human::summary(run)]).collect()
}

/// GitHub Actions' workflow commands.
pub fn github(run: &Run<'_>) -> String {
    let data = |text: &str| line(text).replace('%', "%25");
    let annotation = |finding: &Finding| {
        let at = &finding.primary.at;
        let level = match finding.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Advice => "notice",
        };
        let file = data(&relative(at.path(), run.environment)).replace(':', "%3A").replace(',', "%2C");
        let help = finding.help.as_ref().map(|help| format!("%0Ahelp: {}", data(help))).unwrap_or_default();
        let (line, column, rule, message) = (at.line(), at.column(), finding.rule.name, data(&finding.message));
        format!("::{level} file={file},line={line},col={column},title=hookproof ({rule})::{message}{help}\n")
    };
    run.findings().map(annotation).collect()
}
