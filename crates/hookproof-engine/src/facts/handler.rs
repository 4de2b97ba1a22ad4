//! What may stand in a `hooks` table.

use serde_json::Value;

use super::changes::ON_FAILURE;
use super::shape::Shape::{self, Boolean, Map, Object, OneOf, Such, Tagged, Text};
use super::shape::{ARRAY, Field, RECORD, TEXTS, optional, required};

/// A matcher with its list of handlers.
pub const GROUP: Shape = Object(&[optional("matcher", Text), required("hooks", ARRAY)]);

/// One handler, by its `type`. The fields of [`COMMON_HANDLER_FIELDS`] come on top.
pub const HANDLER: Shape = Tagged(
    "type",
    &[
        ("command", COMMAND),
        ("http", HTTP),
        ("prompt", &[required("prompt", Text), optional("model", Text), optional("continueOnBlock", Boolean)]),
        ("agent", &[required("prompt", Text), optional("model", Text)]),
        ("mcp_tool", &[required("server", Text), required("tool", Text), optional("input", RECORD), FAILURE]),
    ],
);

/// The fields that a handler of any type may have.
pub const COMMON_HANDLER_FIELDS: &[Field] = &[
    optional("if", Text),
    optional("timeout", Such("a number above 0", |value| value.as_f64().is_some_and(|seconds| seconds > 0.0))),
    optional("statusMessage", Text),
    optional("once", Boolean),
];

const FAILURE: Field = optional("onFailure", OneOf(&["continue", "block"])).since(ON_FAILURE);
const WORDS: Shape = Such("a string that is not empty", |value| value.as_str().is_some_and(|text| !text.is_empty()));

const COMMAND: &[Field] = &[
    required("command", Text),
    optional("args", TEXTS),
    optional("shell", OneOf(&["bash", "powershell"])),
    optional("async", Boolean),
    optional("asyncRewake", Boolean),
    optional("rewakeMessage", WORDS),
    optional("rewakeSummary", WORDS),
    FAILURE,
];

const HTTP: &[Field] = &[
    required("url", Such("a URL", is_url)),
    optional("headers", Map(&Text)),
    optional("allowedEnvVars", TEXTS),
    FAILURE,
];

/// As lax as JavaScript's `URL`: any scheme will do, so `localhost:8080/hook` passes, and fails only when it is used.
fn is_url(value: &Value) -> bool {
    let Some((scheme, rest)) = value.as_str().and_then(|text| text.trim().split_once(':')) else { return false };
    let authority = rest.trim_start_matches('/').split(['/', '?', '#', '@']).next().unwrap_or_default();
    let port = authority.rsplit_once(':').filter(|_| !rest.contains(['@', ']'])).map_or("", |(_, port)| port);
    let has_host = !authority.is_empty()
        && !authority.contains([' ', '<', '>'])
        && (port.is_empty() || port.parse::<u16>().is_ok());
    scheme.starts_with(|it: char| it.is_ascii_alphabetic())
        && scheme.chars().all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
        && (has_host || !matches!(scheme, "http" | "https"))
}
