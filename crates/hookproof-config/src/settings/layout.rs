//! Writing new JSON in the style of what stands round it.

use hookproof_engine::Place;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

/// How the members of one object or array are laid out.
pub(super) struct Layout<'a> {
    line_end: &'static str,
    /// One level of the file's indentation.
    step: &'a str,
    /// The indentation of the line on which the container opens.
    outer: &'a str,
    /// The indentation of its members; `None` when they share a line.
    inner: Option<String>,
}

impl<'a> Layout<'a> {
    pub fn of(container: &'a Place) -> Self {
        let file = &container.document.file;
        let text = file.text.as_str();
        let at = container.location();
        let outer = indentation(&text[file.line_span(at.line())]);
        let step = text.lines().map(indentation).find(|indent| !indent.is_empty()).unwrap_or("  ");
        let body = text.get(at.span.start + 1..at.span.end.saturating_sub(1)).unwrap_or_default();
        let lead = &body[..body.len() - body.trim_start().len()];
        let inner = if lead.len() == body.len() {
            (text.trim().contains('\n') || container.route.is_empty()).then(|| format!("{outer}{step}"))
        } else {
            lead.rsplit_once('\n').map(|(_, indent)| indent.to_owned())
        };
        let is_crlf = text[file.line_span(1)].ends_with("\r\n");
        Self { line_end: if is_crlf { "\r\n" } else { "\n" }, step, outer, inner }
    }

    /// A value as a member of the container.
    pub fn render(&self, value: &Value) -> String {
        let mut bytes = Vec::new();
        let step = if self.inner.is_some() { self.step } else { "" };
        let mut serializer = Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(step.as_bytes()));
        // Writing a `Value` to memory cannot fail, and a line feed inside a string is written as an escape.
        let _ = value.serialize(&mut serializer);
        let text = String::from_utf8_lossy(&bytes);
        match self.inner {
            Some(_) => text.replace('\n', &self.before_member()),
            None => text.replace(",\n", ", ").replace('\n', ""),
        }
    }

    pub fn member(&self, key: Option<&str>, value: &Value) -> String {
        key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default() + &self.render(value)
    }

    pub fn before_member(&self) -> String {
        self.inner.as_ref().map_or_else(|| " ".to_owned(), |indent| format!("{}{indent}", self.line_end))
    }

    /// What stands between the brackets when `member` is the only one.
    pub fn enclose(&self, member: &str) -> String {
        match self.inner {
            Some(_) => format!("{}{member}{}{}", self.before_member(), self.line_end, self.outer),
            None => member.to_owned(),
        }
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
