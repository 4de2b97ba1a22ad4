//! What a rule is.

use serde::Serialize;

use crate::spelling::nearest;
use crate::{Example, Project, RULES, Report, Target};

/// The questions that a hook must pass, in the order in which Claude Code puts them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Rung {
    /// Is it loaded, and can it start?
    Registration,
    /// Does the event reach it?
    Matcher,
    /// Does it read what the event sends?
    Payload,
    /// Does Claude Code understand its answer, on an event that has a veto?
    Decision,
    /// When it breaks, does the call go through?
    FailOpen,
    /// Can it loop, stall or shut everything out?
    Lockout,
}

/// One kind of fault, with its page. `explain`, docs/rules.md and SARIF are all made from these fields.
#[derive(Debug)]
pub struct Rule {
    /// Its name, which says what is wrong.
    pub name: &'static str,
    /// Where on the ladder the fault lies.
    pub rung: Rung,
    /// The fault in one sentence.
    pub summary: &'static str,
    /// Markdown: what Claude Code does, when the rule is quiet, and what `--fix` does.
    pub explanation: &'static str,
    /// A project that it reports. A test makes sure.
    pub bad: Example,
    /// The same project, mended. A test makes sure.
    pub good: Example,
    /// Its logic.
    pub check: Check,
}

/// What a rule looks at.
#[derive(Debug, Clone, Copy)]
pub enum Check {
    /// The whole project, once. The rule says which hooks a finding is about.
    Project(fn(&Project, &mut Report)),
    /// Each hook in turn, loaded or not. Each finding is about that hook.
    Hook(fn(&Target<'_>, &mut Report)),
    /// Like [`Check::Hook`], for gates alone.
    Gate(fn(&Target<'_>, &mut Report)),
}

impl Rule {
    /// The rule with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        RULES.iter().copied().find(|rule| rule.name == name)
    }

    /// What to tell someone who gave a name that no rule has.
    pub fn unknown(name: &str) -> String {
        match nearest(name, RULES.iter().map(|rule| rule.name)) {
            Some(meant) => format!("there is no rule {name:?}; did you mean {meant}?"),
            None => format!("there is no rule {name:?}; `hookproof explain` lists them"),
        }
    }

    /// Its page, as Markdown under a heading of this level.
    pub fn page(&self, level: usize) -> String {
        let Self { name, rung, summary, explanation, .. } = self;
        let mut page = format!("{} {name}\n\n{summary} Rung: {rung}.\n", "#".repeat(level));
        explanation.split("\n\n").for_each(|paragraph| page += &format!("\n{}", wrap(paragraph)));
        let (bad, good) = (self.bad.laid_out(), self.good.laid_out());
        for (title, files, other) in [("Reported", &bad, &good), ("Mended", &good, &bad)] {
            // Settings that only start the script are left out, and the cure shows only what it changes.
            let is_shown = |file: &&(String, String)| {
                !other.contains(file)
                    || title == "Reported" && (file.0 != ".claude/settings.json" || !self.bad.is_usual())
            };
            page += &format!("\n{title}:\n");
            for (path, text) in files.iter().filter(is_shown) {
                let language = path.rsplit('.').next().unwrap_or_default();
                page += &format!("\n`{path}`\n\n```{language}\n{}\n```\n", text.trim_end().replace('\r', "␍"));
            }
        }
        page
    }

    /// Every rule's page after a table of them all: the text of docs/rules.md.
    pub fn manual() -> String {
        let mut text = "# Rules\n\n\
            The rules of [`hookproof check`](check.md). `hookproof explain RULE` prints one of these pages, and\n\
            `hookproof explain --all > docs/rules.md` writes this file. Where an example shows no settings, its script is\n\
            registered on `PreToolUse` for `Bash`.\n\n| Rung | Rule | Fault |\n|---|---|---|\n"
            .to_owned();
        for Self { rung, name, summary, .. } in RULES {
            text += &format!("| {rung} | [`{name}`](#{name}) | {} |\n", summary.replace('|', "\\|"));
        }
        RULES.iter().fold(text, |text, rule| text + "\n" + &rule.page(2))
    }
}

/// Breaks long lines at spaces.
fn wrap(paragraph: &str) -> String {
    const WIDTH: usize = 100;
    let mut wrapped = String::new();
    for line in paragraph.lines() {
        let mut column = 0;
        for word in line.split(' ') {
            // At the start of a line, a dash or a number would begin a list.
            let may_lead =
                !word.starts_with(['-', '+', '*', '#', '>', '|']) && !word.starts_with(|it: char| it.is_ascii_digit());
            if column + word.len() > WIDTH && may_lead && !line.starts_with('|') {
                wrapped.pop();
                wrapped.push_str(if line.starts_with("- ") { "\n  " } else { "\n" });
                column = 0;
            }
            wrapped.extend([word, " "]);
            column += word.len() + 1;
        }
        wrapped.pop();
        wrapped.push('\n');
    }
    wrapped
}
