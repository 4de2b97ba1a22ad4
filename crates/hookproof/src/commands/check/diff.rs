//! `--diff`: what `--fix` would write, as a patch that `git apply` takes.

use std::fmt::Write;
use std::io::IsTerminal;

use hookproof_engine::SourceFile;
use hookproof_lint::Change;
use similar::TextDiff;

use super::Run;
use crate::terminal::{BAD, BOLD, GOOD, line, relative};

pub fn render(run: &Run<'_>) -> String {
    let changes = run.projects.iter().flat_map(|project| &project.changes);
    changes.map(|change| of_file(change, &line(&relative(&change.path, run.environment)))).collect()
}

fn of_file(change: &Change, name: &str) -> String {
    let text_of =
        |bytes: &[u8]| str::from_utf8(bytes).map_or_else(|_| SourceFile::decode("", bytes).text, str::to_owned);
    let (before, after) = (text_of(change.before.as_deref().unwrap_or_default()), text_of(&change.after));
    let mut text = format!("{BOLD}diff --git a/{name} b/{name}{BOLD:#}\n");
    if change.before.is_none() {
        text += "new file mode 100644\n";
    } else if change.makes_executable {
        text += "old mode 100644\nnew mode 100755\n";
    }
    if before == after {
        return text;
    }
    let old_name = if change.before.is_some() { format!("a/{name}") } else { "/dev/null".to_owned() };
    let _ = writeln!(text, "{BOLD}--- {old_name}\n+++ b/{name}{BOLD:#}");
    let is_for_a_person = std::io::stdout().is_terminal();
    for each in TextDiff::from_lines(&before, &after).unified_diff().to_string().split_terminator('\n') {
        let style = match each.chars().next() {
            Some('+') => GOOD,
            Some('-') => BAD,
            _ => anstyle::Style::new(),
        };
        // A patch needs its tabs and line ends as they are.
        let (body, end) = each.strip_suffix('\r').filter(|_| !is_for_a_person).map_or((each, ""), |body| (body, "\r"));
        let _ = writeln!(text, "{style}{}{style:#}{end}", body.split('\t').map(line).collect::<Vec<_>>().join("\t"));
    }
    text
}
