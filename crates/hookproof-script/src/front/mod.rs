//! The front ends, each of which lowers one language to the IR.

mod javascript;
mod jq;
mod python;
mod shell;
mod tree;

use std::ops::Range;

use crate::ir::{Kind, Module, Node};
use crate::{Language, Span};

pub(crate) use jq::lower as lower_jq;

/// Code to lower, with the places where it is written. Embedded code is written in pieces, between quotes and escapes.
pub(crate) struct Code<'a> {
    pub text: &'a str,
    /// In order: the offset in `text` at which each piece starts, and where it is written.
    pub pieces: Vec<(usize, Span)>,
    /// Stands for a range whose ends are written in different places.
    pub whole: Span,
}

impl<'a> Code<'a> {
    /// Code that is written in one piece.
    pub fn of(whole: &'a Span) -> Self {
        let text = whole.text();
        let mark = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        Self { text: &text[mark..], pieces: vec![(0, whole.with(whole.start + mark..whole.end))], whole: whole.clone() }
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        let piece = |offset: usize| self.pieces.partition_point(|(start, _)| *start <= offset).checked_sub(1);
        let (Some(first), Some(last)) = (piece(range.start), piece(range.end.saturating_sub(1).max(range.start)))
        else {
            return self.whole.clone();
        };
        let place = |index: usize, offset: usize| {
            let (start, at) = &self.pieces[index];
            let is_end = self.pieces.get(index + 1).is_some_and(|(next, _)| offset == *next);
            if is_end { at.end } else { (at.start + offset - start).min(at.end) }
        };
        let (start, end) = (place(first, range.start), place(last, range.end));
        let (first, last) = (&self.pieces[first].1, &self.pieces[last].1);
        if start <= end && std::sync::Arc::ptr_eq(&first.source, &last.source) {
            first.with(start..end)
        } else {
            self.whole.clone()
        }
    }

    /// A module that could not be read at all.
    fn empty_module(&self) -> Module {
        let body = Node::new(&self.whole, Kind::Opaque(Vec::new()));
        Module { body, unparsed: None, too_deep: None, bashisms: Vec::new() }
    }
}

pub(crate) fn lower(language: Language, code: &Code) -> Module {
    match language {
        Language::Shell => shell::lower(code),
        Language::Python => tree::lower(code, &tree_sitter_python::LANGUAGE.into(), python::lower),
        Language::JavaScript => tree::lower(code, &tree_sitter_javascript::LANGUAGE.into(), javascript::lower),
        Language::TypeScript => {
            tree::lower(code, &tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), javascript::lower)
        }
    }
}

/// The character that a backslash and `letter` stand for in every language that has such escapes.
pub(crate) fn escaped(letter: char) -> Option<&'static str> {
    Some(match letter {
        'n' => "\n",
        't' => "\t",
        'r' => "\r",
        'b' => "\x08",
        'e' => "\x1b",
        '\\' => "\\",
        '"' => "\"",
        '\'' => "'",
        '\n' | '\r' => "",
        _ => return None,
    })
}

/// Decodes one escape sequence, backslash included. What is not understood stays as it is.
fn unescape(sequence: &str) -> String {
    let body = sequence.get(1..).unwrap_or_default();
    let number = |digits: &str, radix| u32::from_str_radix(digits.trim_matches(['{', '}']), radix).ok();
    let code = match body.chars().next() {
        Some('x' | 'u' | 'U') => number(&body[1..], 16),
        Some('0'..='7') => number(body, 8),
        Some(letter) => return escaped(letter).unwrap_or(sequence).to_owned(),
        None => None,
    };
    code.map_or_else(|| sequence.to_owned(), |code| char::from_u32(code).unwrap_or('\u{fffd}').to_string())
}
