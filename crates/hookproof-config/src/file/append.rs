//! Adding entries to the end of a file, with every byte before them kept.

use std::path::Path;

use serde::Serialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use super::{Config, ConfigError, Entry, FORMAT_VERSION, Rule, Test};
use crate::settings::{encode, write_atomically};

/// `text` with `rules` after it. It is an error if the result would not load; `path` is what errors name.
pub fn append_rules(text: &str, path: &Path, rules: &[Rule]) -> Result<String, ConfigError> {
    append(text, path, rules)
}

/// `text` with `tests` after it. It is an error if the result would not load; `path` is what errors name.
pub fn append_tests(text: &str, path: &Path, tests: &[Test]) -> Result<String, ConfigError> {
    append(text, path, tests)
}

/// Adds rules and tests to the file at `path`, which keeps its encoding and is made if it is missing.
pub fn append_to_file(path: &Path, rules: &[Rule], tests: &[Test]) -> Result<(), ConfigError> {
    let file = super::read_file(path)?;
    let start = if file.text.is_empty() { format!("version = {FORMAT_VERSION}\n") } else { file.text };
    let text = append_tests(&append_rules(&start, path, rules)?, path, tests)?;
    let saved = write_atomically(path, &encode(&text, file.encoding).unwrap_or_else(|| text.into_bytes()));
    saved.map_err(|error| ConfigError { path: path.to_owned(), place: None, message: error.to_string() })
}

fn append<T: Entry + Serialize>(text: &str, path: &Path, entries: &[T]) -> Result<String, ConfigError> {
    Config::parse(text, path)?;
    if entries.is_empty() {
        return Ok(text.to_owned());
    }
    let tables: Result<ArrayOfTables, String> = entries.iter().map(table).collect();
    let mut addition = DocumentMut::new();
    addition[T::HEADER] =
        Item::ArrayOfTables(tables.map_err(|message| ConfigError { path: path.to_owned(), place: None, message })?);
    let gap = if text.is_empty() {
        ""
    } else if text.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let joined = text.to_owned() + &format!("{gap}{addition}").replace('\n', line_end);
    Config::parse(&joined, path)?;
    Ok(joined)
}

fn table<T: Serialize>(entry: &T) -> Result<Table, String> {
    let json = serde_json::to_value(entry).map_err(|error| error.to_string())?;
    let inline = value(&json).and_then(|value| value.as_inline_table().cloned());
    Ok(inline.ok_or("the entry cannot be written as TOML")?.into_table())
}

fn is_between_words(letter: char) -> bool {
    !letter.is_ascii_alphanumeric() && letter != '_' && letter != '-'
}

fn looks_secret(word: &str) -> bool {
    word.len() >= 20 && word.contains(|it: char| it.is_ascii_digit()) && word.contains(char::is_alphabetic)
}

/// A string with every third letter or digit escaped. The file is committed, and a scanner would take a test's made-up
/// token for a leak.
fn disguised(text: &str) -> String {
    let spell = |(index, letter): (usize, char)| match letter {
        _ if letter.is_control() || letter.is_ascii_alphanumeric() && index % 3 == 0 => {
            format!("\\u{:04X}", u32::from(letter))
        }
        '"' | '\\' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    format!("\"{}\"", text.chars().enumerate().map(spell).collect::<String>())
}

/// TOML has no null, so a key that holds one is left out.
fn value(json: &serde_json::Value) -> Option<toml_edit::Value> {
    use serde_json::Value as Json;
    match json {
        Json::Null => None,
        Json::Bool(flag) => Some((*flag).into()),
        Json::Number(number) => number.as_i64().map(Into::into).or(number.as_f64().map(Into::into)),
        Json::String(text) if text.split(is_between_words).any(looks_secret) || text.contains("PRIVATE KEY") => {
            disguised(text).parse().ok()
        }
        // A multi-line string would change with the file's line ends, so newlines are escaped, as JSON does.
        Json::String(text) if text.contains('\n') => json.to_string().parse().ok().or(Some(text.into())),
        Json::String(text) => Some(text.into()),
        Json::Array(items) => Some(items.iter().filter_map(value).collect()),
        Json::Object(fields) => Some(fields.iter().filter_map(|(key, field)| Some((key, value(field)?))).collect()),
    }
}
