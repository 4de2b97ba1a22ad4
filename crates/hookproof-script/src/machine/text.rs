//! Building and reading partly known text.

use super::Machine;
use super::value::{Data, Piece, Value};
use crate::{Span, Text};

/// Longer text loses its middle, so that adding to it again and again is not quadratic.
const MAX_PIECES: usize = 300;
/// The most alternatives that text is multiplied out to.
const MAX_SPREAD: usize = 16;
/// The longest text that is worked out in full.
const MAX_KNOWN: usize = 1 << 20;

impl Piece {
    pub fn at(&self) -> &Span {
        let (Self::Literal(_, at) | Self::Value(_, at) | Self::Json(_, at)) = self;
        at
    }

    fn least(&self) -> usize {
        match self {
            Self::Literal(text, _) => text.chars().count(),
            Self::Value(Value::Data(data), _) => data.least,
            Self::Value(..) | Self::Json(..) => 0,
        }
    }
}

impl Value {
    /// The values one after another, each with the expression that supplies it.
    pub fn concat<'s>(values: impl IntoIterator<Item = (Self, &'s Span)>) -> Self {
        let mut pieces = Vec::new();
        for (value, at) in values {
            value.push_to(&mut pieces, at);
        }
        if pieces.len() > MAX_PIECES {
            let middle: Vec<_> = pieces.drain(MAX_PIECES / 2..pieces.len() - MAX_PIECES / 4).collect();
            let (at, least) = (middle[0].at().clone(), middle.iter().map(Piece::least).fold(0, usize::saturating_add));
            let summary = Data { least, is_safe: true, ..Self::text(middle).summary() };
            pieces.insert(MAX_PIECES / 2, Piece::Value(summary.into(), at));
        }
        Self::text(pieces)
    }

    /// The items that are set, with a separator between them.
    pub fn joined(items: &[Self], separator: &Self, at: &Span) -> Self {
        let items = items.iter().filter(|item| !matches!(item, Self::Unset)).enumerate();
        // A separator beside an item that may be absent would make an empty list look like text.
        let separated =
            items.flat_map(|(index, item)| [(index > 0 && !item.may_be_unset()).then_some(separator), Some(item)]);
        Self::concat(separated.flatten().map(|value| (value.clone(), at)))
    }

    pub fn line(self, at: &Span) -> Self {
        Self::concat([(self, at), (Self::literal("\n", at), at)])
    }

    fn push_to(self, pieces: &mut Vec<Piece>, at: &Span) {
        match &self {
            Self::Unset => {}
            Self::Text(text) => pieces.extend(text.items.iter().cloned()),
            Self::List(list) => Self::joined(&list.items, &Self::literal(" ", at), at).push_to(pieces, at),
            Self::Number(_, literal) => {
                let at = literal.as_deref().unwrap_or(at).clone();
                pieces.push(Piece::Literal(self.spelling().unwrap_or_default().into(), at));
            }
            _ => pieces.push(Piece::Value(self, at.clone())),
        }
    }

    /// The text of a value that has no alternatives and no unknown part.
    pub fn spelling(&self) -> Option<String> {
        match self {
            Self::Unset => Some(String::new()),
            Self::Null => Some("null".into()),
            Self::Bool(value) => Some(value.to_string()),
            Self::Number(..) | Self::Code(_) | Self::Status(_) => self.as_number().map(|number| number.to_string()),
            Self::Text(text) => text.items.iter().try_fold(String::new(), |known, piece| {
                match piece {
                    Piece::Literal(text, _) => Some(known + text),
                    Piece::Value(value, _) => Some(known + &value.spelling()?),
                    Piece::Json(..) => None,
                }
                .filter(|known| known.len() <= MAX_KNOWN)
            }),
            _ => None,
        }
    }

    /// The text, with a stand-in for whatever is not certain.
    pub fn sketch(&self) -> String {
        let Self::Text(text) = self else { return self.spelling().unwrap_or_else(|| Text::STAND_IN.into()) };
        let sketch = |piece: &Piece| match piece {
            Piece::Literal(text, _) => text.to_string(),
            Piece::Value(value, _) => value.sketch(),
            Piece::Json(..) => Text::STAND_IN.into(),
        };
        text.items.iter().map(sketch).collect()
    }

    /// Where its text is written, if that is one stretch of one source.
    pub fn written_at(&self) -> Option<Span> {
        match self {
            Self::Number(_, at) => at.as_deref().cloned(),
            Self::Text(text) => {
                let (first, last) = (text.items.first()?.at(), text.items.last()?.at());
                let is_one_stretch = first.source.place == last.source.place && first.start <= last.start;
                Some(if is_one_stretch { first.with(first.start..last.end) } else { first.clone() })
            }
            _ => None,
        }
    }

    /// The text after a known start of this many bytes.
    pub fn after(&self, mut count: usize) -> Self {
        let Self::Text(text) = self else { return self.clone() };
        let cut = |piece: &Piece| match piece {
            Piece::Literal(text, at) if count > 0 => {
                let skipped = count.min(text.len());
                count -= skipped;
                let rest = text.get(skipped..).filter(|rest| !rest.is_empty())?;
                Some(Piece::Literal(rest.into(), at.with((at.start + skipped).min(at.end)..at.end)))
            }
            _ => Some(piece.clone()),
        };
        Self::text(text.items.iter().filter_map(cut).collect())
    }

    /// Changes each literal piece, and leaves the rest.
    pub fn rewritten(&self, rewrite: &impl Fn(&str) -> String) -> Self {
        let Self::Text(text) = self else { return self.clone() };
        let piece = |piece: &Piece| match piece {
            Piece::Literal(text, at) => Piece::Literal(rewrite(text).into(), at.clone()),
            other => other.clone(),
        };
        Self::text(text.items.iter().map(piece).collect())
    }

    /// Replaces the directives in a format. `directive` is given the text from each `opener` on, and returns how many
    /// bytes to replace and with what.
    pub fn filled(&self, openers: &[char], directive: &mut impl FnMut(&str, &Span) -> Option<(usize, Self)>) -> Self {
        let Self::Text(text) = self else { return self.clone() };
        let mut pieces = Vec::new();
        for piece in &text.items {
            let Piece::Literal(text, at) = piece else {
                pieces.push(piece.clone());
                continue;
            };
            let place = |from: usize, to: usize| at.with((at.start + from).min(at.end)..(at.start + to).min(at.end));
            let (mut start, mut searched) = (0, 0);
            while let Some(found) = text[searched..].find(openers).map(|offset| searched + offset) {
                searched = found + 1;
                let replacement = directive(&text[found..], &place(found, found + 2));
                if let Some((length, value)) = replacement.filter(|(length, _)| text.is_char_boundary(found + length)) {
                    Self::literal(&text[start..found], &place(start, found)).push_to(&mut pieces, at);
                    value.push_to(&mut pieces, &place(found, found + length));
                    (start, searched) = (found + length, found + length);
                }
            }
            Self::literal(&text[start..], &place(start, text.len())).push_to(&mut pieces, at);
        }
        Self::text(pieces)
    }
}

impl Machine<'_> {
    /// Multiplies out the choices inside a text, if they are few, so that each alternative is one plain text.
    pub fn spread(&mut self, value: &Value) -> Value {
        self.spread_within(value, MAX_SPREAD)
    }

    fn spread_within(&mut self, value: &Value, budget: usize) -> Value {
        self.map(value, &mut |machine, leaf| {
            let Value::Text(text) = leaf else { return leaf.clone() };
            let is_choice = |piece: &Piece| matches!(piece, Piece::Value(Value::Either(..), _));
            let Some(index) = text.items.iter().position(is_choice) else { return leaf.clone() };
            let (before, after) =
                (Value::text(text.items[..index].to_vec()), Value::text(text.items[index + 1..].to_vec()));
            let (at, choice) = (text.items[index].at(), text.items[index].value().cloned().unwrap_or_default());
            let choice = machine.settled(&choice);
            let mut count = 0;
            choice.for_each_leaf(&mut |_| count += 1);
            if count > budget || text.items.iter().filter(|piece| is_choice(piece)).count() > 3 {
                return leaf.clone();
            }
            machine.map(&choice, &mut |machine, middle| {
                let whole = Value::concat([before.clone(), middle.clone(), after.clone()].map(|part| (part, at)));
                machine.spread_within(&whole, budget / count)
            })
        })
    }

    /// The texts that a value is known to be able to have, and whether it can have no other.
    pub fn spellings(&mut self, value: &Value) -> (Vec<String>, bool) {
        let (mut known, mut is_all) = (Vec::new(), true);
        self.spread(value).for_each_leaf(&mut |leaf| match leaf.spelling() {
            Some(text) if known.len() < MAX_SPREAD => known.extend((!known.contains(&text)).then_some(text)),
            _ => is_all = false,
        });
        (known, is_all)
    }

    /// The text of a value, if it can have only one.
    pub fn known(&mut self, value: &Value) -> Option<String> {
        value.spelling().or_else(|| match self.spellings(value) {
            (mut known, true) if known.len() == 1 => known.pop(),
            _ => None,
        })
    }

    /// The text without the line feeds at its end, as `$(…)` gives it.
    pub fn chomped(&mut self, value: &Value) -> Value {
        self.map(value, &mut |machine, leaf| {
            let Value::Text(text) = leaf else { return leaf.clone() };
            let mut pieces = text.items.clone();
            while let Some(last) = pieces.pop() {
                match last {
                    Piece::Literal(text, _) if text.trim_end_matches('\n').is_empty() => continue,
                    Piece::Literal(text, at) if text.ends_with('\n') => {
                        let kept = text.trim_end_matches('\n');
                        let end = at.end.saturating_sub(text.len() - kept.len()).max(at.start);
                        pieces.push(Piece::Literal(kept.into(), at.with(at.start..end)));
                    }
                    Piece::Value(value, at) => pieces.push(Piece::Value(machine.chomped(&value), at)),
                    other => pieces.push(other),
                }
                break;
            }
            Value::text(pieces)
        })
    }

    /// Applies an operation on text: `known` to text that is known, and `unknown` to the summary of any other.
    pub fn transformed(
        &mut self,
        value: &Value,
        at: &Span,
        known: &dyn Fn(&str) -> Option<String>,
        unknown: &dyn Fn(Data) -> Data,
    ) -> Value {
        let value = self.spread(value);
        self.map(&value, &mut |_, leaf| match leaf.spelling().and_then(|text| known(&text).map(|new| (text, new))) {
            Some((old, new)) if old == new => leaf.clone(),
            Some((_, new)) => Value::literal(&new, &leaf.written_at().unwrap_or_else(|| at.clone())),
            None => unknown(leaf.summary()).into(),
        })
    }

    /// The text without the blanks round it. Unknown text is taken to have none.
    pub fn trimmed(&mut self, value: &Value, at: &Span) -> Value {
        let value = self.chomped(value);
        self.map(&value, &mut |_, leaf| match leaf.spelling() {
            Some(text) if text.trim() != text => Value::literal(text.trim(), at),
            _ => leaf.clone(),
        })
    }

    pub fn case_folded(&mut self, value: &Value, at: &Span, fold: fn(&str) -> String) -> Value {
        self.transformed(value, at, &|text| Some(fold(text)), &|data| Data {
            is_folded: true,
            is_lowered: fold("A") == "a",
            ..data
        })
    }

    /// What is left after a search and replace that is known only by its two sides, as they are written. One that
    /// turns backslashes into slashes, or escapes quotes, is worth knowing about.
    pub fn replaced(&mut self, value: &Value, from: &str, to: &str, at: &Span) -> Value {
        let unknown = |data: Data| match (from.contains('"'), from.contains('\\') && to.ends_with('/')) {
            (true, _) => data.safe(),
            (_, true) => data.portable(),
            _ if data.is_json => data,
            _ => data.piece(),
        };
        self.transformed(value, at, &|text| text.is_empty().then(String::new), &unknown)
    }
}
