//! Shell: words and expansions.

use hookproof_shell::syntax::{self, Expansion as Written};

use super::Lowering;
use crate::ir::{Binding, Kind, Modifier, Node, Parameter, Shell, Word};
use crate::{Expansion, Span};

/// A run of literal text or an expansion, and whether it is quoted.
type Piece = (Node, bool);

pub(super) fn variable(at: &Span, name: &str) -> Node {
    Node::shell(at, Shell::Parameter(Parameter { name: name.into(), index: None, modifier: Modifier::None }))
}

/// What stands between an element's brackets.
pub(super) fn subscript(at: &Span, written: &str) -> Node {
    let text = written.trim_matches(['"', '\'']);
    match text.strip_prefix('$').filter(|_| !written.starts_with('\'')) {
        Some(name) => variable(at, name.trim_matches(['{', '}'])),
        None => Node::literal(at, text),
    }
}

/// An expansion on its own is not made text, so that `"$@"` and an array stay lists.
fn joined(at: &Span, mut pieces: Vec<Node>) -> Node {
    pieces.retain(|piece| !matches!(&piece.kind, Kind::Literal(text) if text.is_empty()));
    match &pieces[..] {
        [only] if !matches!(only.kind, Kind::Literal(_)) => Node::new(at, Kind::Block(pieces)),
        _ => Node::new(at, Kind::Template(pieces)),
    }
}

/// The pieces after the first `count` bytes of literal text.
fn after(pieces: Vec<Piece>, mut count: usize) -> Vec<Node> {
    let cut = |(piece, _): Piece| match &piece.kind {
        Kind::Literal(text) if count > 0 => {
            let skipped = count.min(text.len());
            count -= skipped;
            let at = piece.at.with((piece.at.start + skipped).min(piece.at.end)..piece.at.end);
            Node::literal(&at, text.get(skipped..).unwrap_or_default())
        }
        _ => piece,
    };
    pieces.into_iter().map(cut).collect()
}

impl Lowering<'_> {
    pub(super) fn span_of(&self, word: &syntax::Word) -> Span {
        self.code.span(word.start..word.start + word.raw.len())
    }

    pub(super) fn word(&mut self, word: &syntax::Word) -> Word {
        let at = self.span_of(word);
        let mut expansions = Vec::new();
        let pieces = self.pieces(word, &mut expansions);
        let splits = matches!(&word.parts[..], [only] if only.expansion.is_some() && !only.quoted);
        let value = match counted(&word.raw) {
            Some(count) => Node::call(&at, Node::name(&at, "range"), vec![Node::new(&at, Kind::Number(count))]),
            None => joined(&at, after(pieces, 0)),
        };
        Word { value, expansions, splits, is_glob: word.has_glob() }
    }

    /// The value in `NAME=value`.
    pub(super) fn word_after(&mut self, word: &syntax::Word, count: usize) -> Node {
        let pieces = self.pieces(word, &mut Vec::new());
        joined(&self.span_of(word), after(pieces, count))
    }

    /// A word in which what is quoted stands for itself.
    pub(super) fn pattern(&mut self, word: &syntax::Word) -> Node {
        let quote =
            |(piece, quoted): Piece| if quoted { Node::shell(&piece.at.clone(), Shell::Quoted(piece)) } else { piece };
        let pieces = self.pieces(word, &mut Vec::new()).into_iter().map(quote).collect();
        Node::new(&self.span_of(word), Kind::Template(pieces))
    }

    fn pieces(&mut self, word: &syntax::Word, expansions: &mut Vec<Expansion>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut cursor = word.start;
        for (index, part) in word.parts.iter().enumerate() {
            let Some(expansion) = &part.expansion else {
                let mut text = part.text.as_str();
                if index == 0 && !part.quoted && (text == "~" || text.starts_with("~/")) {
                    pieces.push((variable(&self.code.span(cursor..cursor + 1), "HOME"), true));
                    (text, cursor) = (&text[1..], cursor + 1);
                }
                self.literal_runs(text, &mut cursor, |run| pieces.push((run, part.quoted)));
                continue;
            };
            let start = self.seek(cursor, &part.text).unwrap_or(cursor);
            cursor = start + part.text.len();
            let at = self.code.span(start..cursor);
            if let Written::Variable { name, .. } = &**expansion {
                expansions.push(Expansion { name: name.clone(), at: at.clone(), quoted: part.quoted });
            }
            pieces.push((self.expansion(expansion, &at), part.quoted));
        }
        pieces
    }

    /// Where `text` next stands, if only what the parser removes lies before it.
    fn seek(&self, from: usize, text: &str) -> Option<usize> {
        let rest = self.code.text.as_bytes().get(from..)?;
        let removed = rest.iter().take(64).take_while(|byte| b"\"'\\$\t\r\n".contains(byte)).count();
        (0..=removed).find(|skipped| rest[*skipped..].starts_with(text.as_bytes())).map(|skipped| from + skipped)
    }

    /// Splits literal text where quotes and escapes were removed, so that each run is written just as it reads.
    fn literal_runs(&self, mut text: &str, cursor: &mut usize, mut push: impl FnMut(Node)) {
        while let Some(first) = text.chars().next() {
            let start = self.seek(*cursor, &text[..first.len_utf8()]);
            let written = start.and_then(|start| self.code.text.get(start..)).unwrap_or_default();
            let same = text.chars().zip(written.chars()).take_while(|(read, written)| read == written);
            let length = same.map(|(read, _)| read.len_utf8()).sum();
            let Some(start) = start.filter(|_| length > 0) else {
                return push(Node::literal(&self.code.span(*cursor..*cursor), text));
            };
            *cursor = start + length;
            push(Node::literal(&self.code.span(start..*cursor), &text[..length]));
            text = &text[length..];
        }
    }

    fn expansion(&mut self, expansion: &Written, at: &Span) -> Node {
        match expansion {
            Written::Variable { name, modifier } => self.parameter(name, modifier, at),
            Written::Command(body) => Node::shell(at, Shell::Capture(self.script(body, at))),
            Written::Process(body) => {
                self.bashism(at, "<( )", true);
                Node::shell(at, Shell::Capture(self.script(body, at)))
            }
            Written::Arithmetic(expression) => self.arithmetic(expression),
            Written::Array(elements) => {
                self.bashism(at, "arrays", true);
                self.array(elements, at)
            }
        }
    }

    fn array(&mut self, elements: &[syntax::Word], at: &Span) -> Node {
        let keyed = |word: &syntax::Word| {
            let key = word.raw.strip_prefix('[')?.rsplit_once("]=")?.0;
            Some((subscript(at, key), word.value().rfind("]=")? + 2))
        };
        match elements.iter().map(keyed).collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty()) {
            Some(keys) => {
                let entries =
                    keys.into_iter().zip(elements).map(|((key, end), word)| (Some(key), self.word_after(word, end)));
                Node::new(at, Kind::Map(entries.collect()))
            }
            None => Node::shell(at, Shell::Words(elements.iter().map(|word| self.word(word)).collect())),
        }
    }

    fn parameter(&mut self, name: &str, modifier: &syntax::Word, at: &Span) -> Node {
        let written = modifier.raw.as_str();
        let build = |name: &str, index, modifier| {
            Node::shell(at, Shell::Parameter(Parameter { name: name.into(), index, modifier }))
        };
        if matches!(name, "#" | "!") && !written.is_empty() {
            let (inner, is_array) = written.split_once('[').map_or((written, false), |(inner, _)| (inner, true));
            if is_array || name == "!" {
                self.bashism(at, "${ } with an array or !", true);
            }
            let modifier = if name == "#" {
                Modifier::Length
            } else if is_array {
                Modifier::Keys
            } else {
                Modifier::Other
            };
            return build(inner, None, modifier);
        }
        let (key, rest) = written
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
            .map_or((None, written), |(key, rest)| (Some(key), rest));
        let operator = [":-", ":=", ":+", ":?", "##", "%%", "-", "=", "+", "?", "#", "%"]
            .into_iter()
            .find(|operator| rest.starts_with(operator));
        if key.is_some() || (operator.is_none() && !rest.is_empty()) {
            self.bashism(at, "${ } with an array, a slice, a replacement or a change of case", true);
        }
        let mut operand = || match key.is_some_and(|key| key.contains(['$', '"'])) {
            true => Node::literal(at, ""),
            false => {
                let skipped = written.len() - rest.len() + operator.map_or(0, str::len);
                joined(at, after(self.pieces(modifier, &mut Vec::new()), skipped))
            }
        };
        let modifier = match operator {
            Some(":-" | ":=" | "-" | "=") => Modifier::Default(operand()),
            Some(":+" | "+") => Modifier::Alternate(operand()),
            Some(":?" | "?") => Modifier::None,
            Some(trim) => Modifier::Trim(trim, operand()),
            None if rest.is_empty() => Modifier::None,
            None if rest.starts_with([',', '^']) => Modifier::FoldCase,
            None => rest.strip_prefix('/').map_or(Modifier::Other, |replacement| Modifier::Replace(replacement.into())),
        };
        let value = build(name, key.map(|key| subscript(at, key)), modifier);
        if matches!(operator, Some(":=" | "=")) {
            Node::assign(at, Node::name(at, name), value, Binding::Nearest)
        } else {
            value
        }
    }
}

/// How many words `{1..9}` makes.
fn counted(written: &str) -> Option<f64> {
    let (from, to) = written.strip_prefix('{')?.strip_suffix('}')?.split_once("..")?;
    Some((to.parse::<f64>().ok()? - from.parse::<f64>().ok()?).abs() + 1.0)
}
