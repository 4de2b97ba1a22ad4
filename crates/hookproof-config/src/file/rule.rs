//! `[[rule]]`: what `hookproof gate` refuses.

use hookproof_shell::Glob;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Entry, Fault, Place};

/// Calls that `hookproof gate` refuses, or hands to a person. It applies when any of its patterns matches.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rule {
    /// Its header in the file.
    #[serde(skip)]
    pub place: Place,
    /// What messages, the journal and `hookproof disable` call it.
    pub name: String,
    /// Commands, such as "git push --force": the words in order, the flags in any place and spelling.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub run: Vec<String>,
    /// Paths that may not be written, moved or deleted. A leading `!` makes an exception.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write: Vec<String>,
    /// Paths that may not be read. A leading `!` makes an exception.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// Tools by name, with wildcards, such as "mcp__github__delete_*".
    #[serde(default, alias = "tools", skip_serializing_if = "Vec::is_empty")]
    pub tool: Vec<String>,
    /// A shell command, run once a pattern matches: exit 0 applies the rule, 1 skips it, anything else blocks.
    pub when: Option<String>,
    /// The seconds that `when` may take; 5 if it is left out.
    pub when_timeout: Option<f64>,
    /// What happens to a matching call.
    #[serde(default, skip_serializing_if = "RuleDecision::is_default")]
    pub decision: RuleDecision,
    /// A variable that lifts the rule when it is 1, in the environment or before the command.
    pub bypass: Option<String>,
    /// What Claude is told.
    pub reason: Option<String>,
}

/// What happens to a call that a rule matches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleDecision {
    /// It is refused.
    #[default]
    Block,
    /// A person decides.
    Ask,
}

impl RuleDecision {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Rule {
    /// The longest `when-timeout`, which is also all that the `when` commands of one call may take together.
    pub const MAX_WHEN_SECONDS: f64 = 50.0;

    /// The words of a `run` pattern, or `None` unless it is one plain command.
    pub fn words_of(pattern: &str) -> Option<Vec<String>> {
        // Nearly every pattern is bare words, and the gate reads them all on every call.
        if pattern.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -_./".contains(&byte)) {
            return Some(pattern.split_whitespace().map(str::to_owned).collect())
                .filter(|words: &Vec<_>| !words.is_empty());
        }
        let script = hookproof_shell::parse(pattern).ok()?;
        let is_plain = script.constructs().iter().all(|construct| *construct == hookproof_shell::Construct::Glob);
        match script.simple_commands()[..] {
            [command] if is_plain => Some(command.words.iter().map(hookproof_shell::Word::value).collect()),
            _ => None,
        }
    }
}

impl Entry for Rule {
    const HEADER: &'static str = "rule";

    fn set_place(&mut self, place: Place) {
        self.place = place;
    }

    fn validate(&self, earlier: &[Self]) -> Result<(), Fault> {
        Fault::unless(!self.name.trim().is_empty(), "name", "a rule's name cannot be empty")?;
        if let Some(first) = earlier.iter().find(|rule| rule.name == self.name) {
            return Err(Fault::new("name", format!("the rule on line {} already has this name", first.place.line)));
        }
        let has_patterns = [&self.run, &self.write, &self.read, &self.tool].iter().any(|list| !list.is_empty());
        Fault::unless(has_patterns, "", "this rule matches nothing; give it `run`, `write`, `read` or `tool`")?;
        if let Some(pattern) = self.run.iter().find(|pattern| Self::words_of(pattern).is_none()) {
            let advice = "write a program and its words, with no pipe, redirect or variable";
            return Err(Fault::new("run", format!("{pattern:?} is not one plain command; {advice}")));
        }
        validate_paths("write", &self.write)?;
        validate_paths("read", &self.read)?;
        if let Some(name) =
            self.tool.iter().find(|name| name.is_empty() || name.contains([' ', '|', '(']) || name.contains(".*"))
        {
            return Err(Fault::new(
                "tool",
                format!("{name:?} can match no tool; give one name, with `*` as the wildcard"),
            ));
        }
        Fault::unless(self.when.as_ref().is_none_or(|when| !when.trim().is_empty()), "when", "`when` is empty")?;
        if self.when_timeout.is_some_and(|seconds| !(seconds > 0.0 && seconds <= Self::MAX_WHEN_SECONDS)) {
            let most = Self::MAX_WHEN_SECONDS;
            return Err(Fault::new(
                "when-timeout",
                format!("`when-timeout` is in seconds, above 0 and at most {most}"),
            ));
        }
        let names_variable = self.bypass.as_deref().is_none_or(hookproof_shell::is_variable_name);
        Fault::unless(names_variable, "bypass", "`bypass` is a variable's name alone, such as \"PREFLIGHT_OK\"")
    }
}

fn validate_paths(key: &'static str, patterns: &[String]) -> Result<(), Fault> {
    for pattern in patterns {
        Glob::new(pattern.strip_prefix('!').unwrap_or(pattern))
            .map_err(|error| Fault::new(key, format!("{pattern:?} is not a path pattern: {error}")))?;
    }
    let protects = patterns.is_empty() || patterns.iter().any(|pattern| !pattern.starts_with('!'));
    Fault::unless(protects, key, "these patterns are all exceptions, so they match nothing")
}
