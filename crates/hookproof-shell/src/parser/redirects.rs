//! Redirections, and the bodies of here-documents.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Parsed, Parser, PendingBody, name_length};
use crate::syntax::{Redirect, RedirectKind, Word};

/// Longest first.
const OPERATORS: [(&str, RedirectKind); 12] = [
    ("<<<", RedirectKind::HereString),
    ("<<-", RedirectKind::HereDocument),
    ("&>>", RedirectKind::AppendBoth),
    ("<<", RedirectKind::HereDocument),
    ("<&", RedirectKind::DuplicateInput),
    ("<>", RedirectKind::ReadWrite),
    (">>", RedirectKind::Append),
    (">&", RedirectKind::DuplicateOutput),
    (">|", RedirectKind::Write),
    ("&>", RedirectKind::WriteBoth),
    ("<", RedirectKind::Read),
    (">", RedirectKind::Write),
];

impl<'a> Parser<'a> {
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        let rest = self.rest();
        let prefix = match rest.strip_prefix('{') {
            Some(named) if named[name_length(named)..].starts_with('}') => name_length(named) + 2,
            _ => rest.bytes().take_while(u8::is_ascii_digit).count(),
        };
        let after = &rest[prefix..];
        let is_operator = after.starts_with(['<', '>']) || (prefix == 0 && after.starts_with("&>"));
        if !is_operator || after[1..].starts_with('(') {
            return Ok(None);
        }
        let Some((operator, mut kind)) = OPERATORS.into_iter().find(|(operator, _)| after.starts_with(operator)) else {
            return Ok(None);
        };
        let start = self.base + self.at;
        let descriptor = self.take(prefix).parse().ok();
        self.at += operator.len();
        self.skip_blanks();
        let target = self.required_word("the target of a redirection")?;
        let is_path = |text: String| !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        if kind == RedirectKind::DuplicateOutput && target.literal().is_some_and(is_path) {
            kind = RedirectKind::WriteBoth;
        }
        let body = (kind == RedirectKind::HereDocument).then(Arc::default);
        self.pending.extend(body.clone().map(|body| PendingBody {
            delimiter: target.value(),
            strips_tabs: operator == "<<-",
            expands: target.parts.iter().all(|part| !part.quoted),
            body,
        }));
        Ok(Some(Redirect { descriptor, kind, target, start, body }))
    }

    /// Reads the bodies that the line just ended has announced.
    pub(super) fn here_document_bodies(&mut self) -> Parsed<()> {
        for pending in std::mem::take(&mut self.pending) {
            let start = self.at;
            let mut raw = Cow::from(self.lines_until(&pending));
            if pending.strips_tabs {
                raw = raw.split_inclusive('\n').map(|line| line.trim_start_matches('\t')).collect();
            }
            let mut body = Word::default();
            if pending.expands {
                self.within(&raw, start, |inner| inner.quoted_text(&mut body, None))?;
            } else {
                self.spend(raw.len())?;
                body.push_text(&raw, true);
            }
            pending.body.get_or_init(|| Word { raw: self.as_written(&raw), start: self.base + start, ..body });
        }
        Ok(())
    }

    /// As in bash, the end of the input also ends a body.
    fn lines_until(&mut self, pending: &PendingBody) -> &'a str {
        let start = self.at;
        while self.peek().is_some() {
            let line_start = self.at;
            let rest = self.rest();
            let line = self.take(memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |end| end + 1));
            let line = if pending.strips_tabs { line.trim_start_matches('\t') } else { line };
            match line.strip_prefix(&pending.delimiter) {
                Some("" | "\n" | "\r\n") => return &self.source[start..line_start],
                Some(after) if self.in_substitution && after.starts_with(')') => {
                    self.at -= after.len();
                    return &self.source[start..line_start];
                }
                _ => {}
            }
        }
        &self.source[start..]
    }
}
