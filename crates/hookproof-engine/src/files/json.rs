//! JSON, judged as strictly as Claude Code judges it, and read as leniently as its author meant it.

use std::borrow::Cow;
use std::sync::Arc;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::document::{Content, Node};
use super::{Document, Location, SourceFile, SyntaxError, paste_damage};

impl Document {
    /// Parses JSON. A file with comments or stray commas gives both an error, since Claude Code rejects it, and a
    /// document, so that what it meant to say can still be shown. A blank file gives neither.
    pub fn parse_json(file: Arc<SourceFile>) -> (Option<Arc<Self>>, Option<SyntaxError>) {
        if file.text.trim().is_empty() {
            return (None, None);
        }
        let strict = serde_json::from_str::<IgnoredAny>(&file.text).err().map(|error| explain(&file, &error));
        let text = without_lone_surrogates(&file.text);
        match jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &ParseOptions::default()) {
            Ok(parsed) => (parsed.value.map(|root| Self::new(Arc::clone(&file), lower(root))), strict),
            Err(error) => {
                let location = Location { file: Arc::clone(&file), span: error.range().start..error.range().end };
                (None, strict.or_else(|| Some(SyntaxError { location, message: error.kind().to_string() })))
            }
        }
    }
}

/// JSON in which each `\u` escape for half of a surrogate pair stands for U+FFFD, with every offset unchanged.
///
/// JavaScript accepts such an escape, and writes one when `slice` has cut an emoji in two. Rust's parsers reject it.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    const ESCAPE: usize = r"\u0000".len();
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + ESCAPE)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut from) = (Cow::Borrowed(json), 0);
    while let Some(at) = json.get(from..).and_then(|rest| rest.find('\\')).map(|offset| from + offset) {
        from = match unit_at(at) {
            Some(0xd800..0xdc00) if matches!(unit_at(at + ESCAPE), Some(0xdc00..0xe000)) => at + 2 * ESCAPE,
            Some(0xd800..0xe000) => {
                mended.to_mut().replace_range(at..at + ESCAPE, r"\ufffd");
                at + ESCAPE
            }
            _ => at + 2,
        };
    }
    mended
}

fn explain(file: &Arc<SourceFile>, error: &serde_json::Error) -> SyntaxError {
    let text = &file.text;
    let at = text.floor_char_boundary(file.line_span(error.line()).start + error.column().saturating_sub(1));
    let (before, rest) = (text[..at].trim_end(), &text[at..]);
    let (start, message) = match rest.chars().next() {
        _ if text.contains('\0') => (at, "it holds binary data, not text".to_owned()),
        Some('/') if rest.starts_with("//") || rest.starts_with("/*") => (at, "JSON has no comments".to_owned()),
        Some('}' | ']') if before.ends_with(',') => (before.len() - 1, "JSON allows no trailing comma".to_owned()),
        Some('\'') => (at, "JSON needs double quotes".to_owned()),
        _ if let Some(damage) = paste_damage(file, at) => (at, damage),
        _ if error.is_eof() => (at, "it ends before every quote and bracket is closed".to_owned()),
        _ => (at, error.to_string().split(" at line ").next().unwrap_or_default().to_owned()),
    };
    SyntaxError {
        location: Location { file: Arc::clone(file), span: start..text.ceil_char_boundary(start + 1) },
        message,
    }
}

fn lower(value: ast::Value<'_>) -> Node {
    let span = value.start()..value.end();
    let content = match value {
        ast::Value::StringLit(text) => Content::Scalar(Value::String(text.value.into_owned())),
        ast::Value::NumberLit(number) => Content::Scalar(number.value.parse().unwrap_or(Value::from(f64::MAX))),
        ast::Value::BooleanLit(boolean) => Content::Scalar(Value::Bool(boolean.value)),
        ast::Value::NullKeyword(_) => Content::Scalar(Value::Null),
        ast::Value::Array(array) => Content::Array(array.elements.into_iter().map(lower).collect()),
        ast::Value::Object(object) => {
            let entry = |property: ast::ObjectProp<'_>| {
                let key_span = property.name.start()..property.name.end();
                (property.name.into_string(), key_span, lower(property.value))
            };
            Content::Object(object.properties.into_iter().map(entry).collect())
        }
    };
    Node { span, content }
}
