//! `[[ignore]]`: findings that `hookproof check` leaves out.

use hookproof_shell::{Glob, Relation};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Entry, Fault, Place};

/// Findings that `hookproof check` leaves out.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    /// Its header in the file.
    #[serde(skip)]
    pub place: Place,
    /// The name of a rule of `check`, such as "fragile-path".
    pub rule: String,
    /// Only in the files that match this pattern; in all of them if it is left out.
    pub file: Option<String>,
    /// Why the finding does not matter here.
    pub reason: String,
}

impl Ignore {
    /// Whether it covers a finding of `rule` in `file`, which is relative to the project if it is inside it.
    pub fn covers(&self, rule: &str, file: &str) -> bool {
        let matches = |glob: Glob| glob.relation(&file.replace('\\', "/")) == Relation::Covered;
        self.rule == rule && self.file.as_deref().is_none_or(|pattern| Glob::new(pattern).is_ok_and(matches))
    }
}

impl Entry for Ignore {
    const HEADER: &'static str = "ignore";

    fn set_place(&mut self, place: Place) {
        self.place = place;
    }

    fn validate(&self, _earlier: &[Self]) -> Result<(), Fault> {
        if let Some(Err(error)) = self.file.as_deref().map(Glob::new) {
            return Err(Fault::new("file", format!("this is not a path pattern: {error}")));
        }
        Fault::unless(!self.reason.trim().is_empty(), "reason", "say why the finding is ignored")
    }
}
