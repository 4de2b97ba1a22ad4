//! Sorting a hook's stdout into nothing, plain text, an answer, or a failed attempt at one.

use serde_json::Value;

use crate::changes::{ASYNC_NEEDS_FIRST_LINE, BROKEN_JSON_IS_AN_ERROR};
use crate::facts::shape::{below, check_fields};
use crate::{ANSWER_FIELDS, Event, Release, Violation, without_lone_surrogates};

/// A hook's stdout as Claude Code sees it.
#[derive(Debug, Clone)]
pub enum Output {
    /// Nothing but white space.
    Empty,
    /// Anything that is not taken for JSON, trimmed.
    Text(String),
    /// `{"async": true}`, which sends the hook to the background.
    Background,
    /// An object that fits the event's schema. Keys that the schema does not know are still in it, and mean nothing.
    Json(Value),
    /// JSON that is thrown away.
    Invalid(OutputError),
}

/// Why Claude Code throws a hook's JSON away.
#[derive(Debug, Clone, thiserror::Error)]
pub enum OutputError {
    /// It does not parse.
    #[error("its output looks like JSON and does not parse: {0}")]
    Syntax(String),
    /// It does not fit the schema. The list is never empty.
    #[error("its JSON fails the schema: {}", .0[0])]
    Schema(Vec<Violation>),
    /// It is valid for another event.
    #[error("its JSON names the event {0}")]
    WrongEvent(Event),
}

impl Output {
    /// Sorts the stdout of a hook of `event`.
    pub fn parse(stdout: &str, event: Event, release: &Release) -> Self {
        // To JavaScript a byte-order mark is white space, and "next line" is not.
        let text = stdout.trim_matches(|it: char| it.is_whitespace() && it != '\u{85}' || it == '\u{feff}');
        if !text.starts_with('{') {
            return if text.is_empty() { Self::Empty } else { Self::Text(text.to_owned()) };
        }
        let first_line = stdout.lines().next().filter(|line| line.contains("\"async\""));
        if first_line.and_then(|line| serde_json::from_str::<Value>(line).ok()).is_some_and(|it| it["async"] == true) {
            return Self::Background;
        }
        match serde_json::from_str::<Value>(&without_lone_surrogates(text)) {
            Ok(json) if json["async"] == true && !release.has(ASYNC_NEEDS_FIRST_LINE) => Self::Background,
            Ok(json) => Self::check(json, event, release),
            Err(error) if text.ends_with('}') && !is_log(text) && release.has(BROKEN_JSON_IS_AN_ERROR) => {
                Self::Invalid(OutputError::Syntax(error.to_string()))
            }
            Err(_) => Self::Text(text.to_owned()),
        }
    }

    /// Checks an object against the schema of `event`.
    pub fn check(json: Value, event: Event, release: &Release) -> Self {
        if json["async"] == true {
            return Self::Json(Value::Object(serde_json::Map::new()));
        }
        let mut violations = check_fields(ANSWER_FIELDS, &json, release);
        let specific = &json["hookSpecificOutput"];
        let named = specific["hookEventName"].as_str().and_then(|name| name.parse::<Event>().ok());
        match named.filter(|named| named.exists_in(release)).and_then(|named| named.spec().output) {
            Some(fields) => violations.extend(below("hookSpecificOutput", check_fields(fields, specific, release))),
            None if specific.is_object() => {
                violations.extend(below("hookSpecificOutput", wrong_name(specific, event, release)))
            }
            None => {}
        }
        match named {
            _ if !violations.is_empty() => Self::Invalid(OutputError::Schema(violations)),
            Some(named) if named != event => Self::Invalid(OutputError::WrongEvent(named)),
            _ => Self::Json(json),
        }
    }
}

fn wrong_name(specific: &Value, event: Event, release: &Release) -> Vec<Violation> {
    use crate::facts::shape::{Shape, required};
    match event.spec().output {
        Some(_) => check_fields(&[required("hookEventName", Shape::Such(event.name(), |_| false))], specific, release),
        None => Shape::Nothing.check(specific, release),
    }
}

/// Whether the text is lines of JSON none of which tries to be an answer, as a logger writes them.
fn is_log(text: &str) -> bool {
    let is_no_answer = |json: Value| ANSWER_FIELDS.iter().all(|field| json.get(field.name).is_none());
    text.lines().filter(|line| !line.trim().is_empty()).all(|line| serde_json::from_str(line).is_ok_and(is_no_answer))
}
