//! The gate's reading of the file, which a mistake in a test cannot upset.

use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

use super::{ConfigError, Entry, Rule, Source};

/// The part of a `hookproof.toml` that `hookproof gate` acts on.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rules {
    /// Where they were read from.
    pub path: PathBuf,
    /// In the file's order.
    pub rules: Vec<Rule>,
    /// See [`Config::trusted_projects`](super::Config::trusted_projects).
    pub trusted_projects: Vec<String>,
}

impl Rules {
    /// Reads the rules strictly and passes over the rest. A file that is not there has none.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Self::parse(&super::read_file(path)?.text, path)
    }

    /// As [`Rules::load`], from text; `path` is what errors name.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        let source = Source::new(text, path);
        let pruned;
        let document = match DeTable::parse(text) {
            Ok(document) => document,
            Err(_) => {
                pruned = without_tests(text);
                DeTable::parse(&pruned).map_err(|error| source.toml_error(&error))?
            }
        };
        let table = document.get_ref();
        source.check_version(table)?;
        // A rule under a misspelt or missing header would otherwise be passed over, leaving the gate open.
        for (key, value) in table.iter().filter(|(key, _)| key.get_ref() != Rule::HEADER) {
            if is_rule_key(key.get_ref()) || holds_rule(value.get_ref()) {
                return Err(source.error(key.span(), "a rule must stand under a header of its own, spelt `[[rule]]`"));
            }
        }
        let mut rules: Vec<Rule> = table.get(Rule::HEADER).map_or(Ok(Vec::new()), |list| source.deserialize(list))?;
        source.finish(&mut rules, table)?;
        // A mistake here can only withhold trust, so it need not lock anyone out.
        let trusted_projects = table.get("trusted-projects").and_then(|list| source.deserialize(list).ok());
        Ok(Self { path: path.to_owned(), rules, trusted_projects: trusted_projects.unwrap_or_default() })
    }
}

fn is_rule_key(key: &str) -> bool {
    matches!(key, "run" | "write" | "read")
}

fn holds_rule(value: &DeValue) -> bool {
    match value {
        DeValue::Array(entries) => entries.iter().any(|entry| holds_rule(entry.get_ref())),
        DeValue::Table(table) => table
            .iter()
            .any(|(key, value)| value.get_ref().is_array() && (is_rule_key(key.get_ref()) || key.get_ref() == "tool")),
        _ => false,
    }
}

/// The text with its `[[test]]` and `[[ignore]]` tables blanked out, and every other byte in its place.
fn without_tests(text: &str) -> String {
    let mut is_blanking = false;
    let mut pruned = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let first_word =
            line.trim_start_matches([' ', '\t', '[']).split([']', '.', '=', '#']).next().unwrap_or_default().trim();
        let is_name =
            !first_word.is_empty() && first_word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'"');
        // A line of a `setup` script may start with `[` too, but not with a lone name after it.
        if line.trim_start().starts_with('[') && is_name {
            is_blanking = matches!(first_word, "test" | "tests" | "ignore");
        }
        if is_blanking && !(is_rule_key(first_word) && line.contains("= [")) {
            pruned.extend(line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        } else {
            pruned.push_str(line);
        }
    }
    pruned
}
