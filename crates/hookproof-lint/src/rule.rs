//! What a rule is.

use serde::Serialize;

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

    /// The rule that a misspelt name may mean.
    pub fn nearest(name: &str) -> Option<&'static Self> {
        let scored = RULES.iter().map(|rule| (strsim::jaro_winkler(name, rule.name), *rule));
        scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, rule)| rule)
    }
}
