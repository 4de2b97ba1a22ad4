//! What a rule has to say.

use hookproof_engine::Location;
use serde::Serialize;

use crate::{Fix, Rule};

/// How much a finding matters. The gravest sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    /// It is broken now.
    Error,
    /// It breaks under an ordinary condition, which the message names.
    Warning,
    /// Hardening, or a doubt that reading could not settle.
    Advice,
}

/// How a fault makes a hook useless altogether.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Death {
    /// It is not loaded, not reached, or cannot start.
    #[strum(to_string = "never runs")]
    NeverRuns,
    /// It runs, and the action goes ahead whatever it finds.
    #[strum(to_string = "never blocks")]
    NeverBlocks,
    /// It fails in a way that Claude Code takes for a refusal.
    #[strum(to_string = "blocks everything")]
    BlocksEverything,
}

/// A stretch of a file, with a few words about it.
#[derive(Debug, Clone)]
pub struct Label {
    /// The stretch.
    pub at: Location,
    /// The words; may be empty.
    pub text: String,
}

/// One fault. The methods that add to it can be chained.
#[derive(Debug, Clone)]
pub struct Finding {
    /// The rule that found it.
    pub rule: &'static Rule,
    /// How much it matters.
    pub severity: Severity,
    /// What happens as a result, as a clause without a full stop.
    pub message: String,
    /// Where the fault is.
    pub primary: Label,
    /// Other places that explain it. The hook's registration is shown without being listed here.
    pub related: Vec<Label>,
    /// What to do.
    pub help: Option<String>,
    /// The edits that do it.
    pub fix: Option<Fix>,
    /// The hooks that it is about, as indexes into the registry's.
    pub hooks: Vec<usize>,
    /// Set when this fault alone makes those hooks useless.
    pub death: Option<Death>,
}

impl Finding {
    /// The words under the primary location.
    pub fn label(&mut self, text: impl Into<String>) -> &mut Self {
        self.primary.text = text.into();
        self
    }

    /// Adds a place that explains it.
    pub fn related(&mut self, at: Location, text: impl Into<String>) -> &mut Self {
        self.related.push(Label { at, text: text.into() });
        self
    }

    /// Says what to do.
    pub fn help(&mut self, text: impl Into<String>) -> &mut Self {
        self.help = Some(text.into());
        self
    }

    /// Offers a fix, if one could be worked out.
    pub fn fix(&mut self, fix: Option<Fix>) -> &mut Self {
        self.fix = fix;
        self
    }

    /// Says that this fault alone makes the hook useless.
    pub fn kills(&mut self, death: impl Into<Option<Death>>) -> &mut Self {
        self.death = death.into();
        self
    }

    /// Names the hooks that it is about.
    pub fn about(&mut self, hooks: impl IntoIterator<Item = usize>) -> &mut Self {
        self.hooks.extend(hooks);
        self
    }
}

/// Where a rule puts its findings. Equal findings from several hooks are merged later, so a rule need not care.
#[derive(Debug)]
pub struct Report {
    pub(crate) rule: &'static Rule,
    pub(crate) hook: Option<usize>,
    pub(crate) findings: Vec<Finding>,
}

impl Report {
    /// Adds a finding.
    pub fn add(&mut self, severity: Severity, at: Location, message: impl Into<String>) -> &mut Finding {
        self.findings.push_mut(Finding {
            rule: self.rule,
            severity,
            message: message.into(),
            primary: Label { at, text: String::new() },
            related: Vec::new(),
            help: None,
            fix: None,
            hooks: self.hook.into_iter().collect(),
            death: None,
        })
    }

    /// Adds a [`Severity::Error`].
    pub fn error(&mut self, at: Location, message: impl Into<String>) -> &mut Finding {
        self.add(Severity::Error, at, message)
    }

    /// Adds a [`Severity::Warning`].
    pub fn warning(&mut self, at: Location, message: impl Into<String>) -> &mut Finding {
        self.add(Severity::Warning, at, message)
    }

    /// Adds a [`Severity::Advice`].
    pub fn advice(&mut self, at: Location, message: impl Into<String>) -> &mut Finding {
        self.add(Severity::Advice, at, message)
    }
}
