//! A cursor that takes a few fields from a line of JSON and leaps over the rest.
//!
//! Nearly all of a transcript is text that hookproof has no use for. A validating parser looks at every escape in it,
//! and cannot stop part-way through a record. This one searches for the closing quote, and stops when told to. It
//! follows the structure, so neither the order of keys nor look-alike keys inside a tool's input mislead it.

use std::borrow::Cow;

use hookproof_engine::without_lone_surrogates;
use serde::de::DeserializeOwned;

/// A position in JSON text. Every method gives `None` where the text is not what it should be.
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
}

/// A JSON string as it is written, quotes and all.
#[derive(Clone, Copy, Default)]
pub(super) struct Quoted<'a>(&'a [u8]);

impl<'a> Quoted<'a> {
    /// What stands between the quotes, with its escapes.
    pub fn raw(self) -> &'a [u8] {
        self.0.get(1..self.0.len().saturating_sub(1)).unwrap_or_default()
    }

    pub fn text(self) -> Cow<'a, str> {
        match memchr::memchr(b'\\', self.0) {
            None => String::from_utf8_lossy(self.raw()),
            Some(_) => Cow::Owned(parse(self.0)),
        }
    }
}

/// The value of JSON as JavaScript writes it; an empty one if it is damaged.
pub(crate) fn parse<T: DeserializeOwned + Default>(json: &[u8]) -> T {
    serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(json))).unwrap_or_default()
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        if *self.rest.first()? <= b' ' {
            self.rest = self.rest.trim_ascii_start();
        }
        self.rest.first().copied()
    }

    /// Steps over the next token if it is `byte`.
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        if is_next {
            self.rest = &self.rest[1..];
        }
        is_next
    }

    /// Inside an object: the next key, or `Some(None)` at its end.
    pub fn key(&mut self) -> Option<Option<&'a [u8]>> {
        if !self.eat(b',') && self.eat(b'}') {
            return Some(None);
        }
        (self.peek()? == b'"').then_some(())?;
        let key = Quoted(self.take(string_end(self.rest, 0)?)).raw();
        self.eat(b':').then_some(Some(key))
    }

    /// Calls `field` for each key of an object, to read or skip its value. Any other value is skipped.
    pub fn fields(&mut self, mut field: impl FnMut(&mut Self, &'a [u8]) -> Option<()>) -> Option<()> {
        if !self.eat(b'{') {
            return self.skip();
        }
        while let Some(key) = self.key()? {
            field(self, key)?;
        }
        Some(())
    }

    /// Calls `item` to read or skip each value of an array. Any other value is skipped.
    pub fn items(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        if !self.eat(b'[') {
            return self.skip();
        }
        while !self.eat(b']') {
            item(self)?;
            self.eat(b',');
        }
        Some(())
    }

    /// The next value as a string; an empty one if it is of another type.
    pub fn string(&mut self) -> Option<Quoted<'a>> {
        let value = self.value()?;
        Some(if value[0] == b'"' { Quoted(value) } else { Quoted::default() })
    }

    /// Whether the next value is `true`.
    pub fn flag(&mut self) -> Option<bool> {
        Some(self.value()? == b"true")
    }

    /// The next value as a number, if it is one.
    pub fn number(&mut self) -> Option<Option<f64>> {
        Some(str::from_utf8(self.value()?).ok().and_then(|text| text.parse().ok()))
    }

    pub fn skip(&mut self) -> Option<()> {
        self.value().map(drop)
    }

    /// The next value as it is written. It is never empty.
    pub fn value(&mut self) -> Option<&'a [u8]> {
        let end = match self.peek()? {
            b'"' => string_end(self.rest, 0)?,
            b'{' | b'[' => nest_end(self.rest)?,
            _ => self.rest.iter().position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '))?,
        };
        (end > 0).then(|| self.take(end))
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }
}

/// How many bytes are looked at in one go.
const BLOCK: usize = 32;

/// The offset just past the string that opens at `open`.
#[inline]
fn string_end(text: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        match first_quote(text.get(from..)?) {
            Some(offset) => {
                let quote = from + offset;
                let backslashes = || text[..quote].iter().rev().take_while(|byte| **byte == b'\\').count();
                if text[quote - 1] != b'\\' || backslashes() % 2 == 0 {
                    return Some(quote + 1);
                }
                from = quote + 1;
            }
            None => from += BLOCK,
        }
        while text.get(from - 2..).and_then(<[u8]>::first_chunk).is_some_and(|block| !may_end_string(block)) {
            from += BLOCK;
        }
    }
}

/// The first quote in the first block. Most strings are keys and ids, which end before `memchr` has set itself up.
#[inline]
fn first_quote(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let Some(block) = text.first_chunk::<BLOCK>() else { return text.iter().position(|byte| *byte == b'"') };
    block.as_chunks::<8>().0.iter().enumerate().find_map(|(index, word)| {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'"'));
        let zero_bytes = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        (zero_bytes != 0).then(|| index * 8 + zero_bytes.trailing_zeros() as usize / 8)
    })
}

/// Whether a block, given with the two bytes before it, has a quote that is not plainly escaped. Code is full of quotes
/// that are, and `memchr` would stop at each. This has no branch, so that it is compiled to vector instructions.
#[inline]
fn may_end_string(bytes: &[u8; BLOCK + 2]) -> bool {
    let ends = |at: usize| (bytes[at + 2] == b'"') & ((bytes[at + 1] != b'\\') | (bytes[at] == b'\\'));
    (0..BLOCK).fold(0, |any, at| any | u8::from(ends(at))) != 0
}

/// The offset just past the object or array that `text` starts with.
fn nest_end(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    loop {
        match *text.get(at)? {
            b'"' => {
                at = string_end(text, at)?;
                continue;
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Map, Value};

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let text = || r#"["\\{}\[\],:a é\n]{0,120}"#;
        let leaf = prop_oneof![Just(Value::Null), any::<i32>().prop_map(Value::from), text().prop_map(Value::from)];
        leaf.prop_recursive(4, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(|pairs| Value::Object(Map::from_iter(pairs))),
            ]
        })
    }

    fn items_of(text: &[u8]) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        Cursor::new(text).items(|cursor| {
            items.push(serde_json::from_slice(cursor.value()?).ok()?);
            Some(())
        })?;
        Some(items)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

        #[test]
        fn values_end_where_a_real_parser_ends_them(values in prop::collection::vec(any_json(), 0..4)) {
            for text in [serde_json::to_vec(&values).unwrap(), serde_json::to_vec_pretty(&values).unwrap()] {
                prop_assert_eq!(items_of(&text), Some(values.clone()));
            }
        }

        #[test]
        fn text_that_is_cut_short_is_refused(value in any_json(), cut in any::<prop::sample::Index>()) {
            let text = serde_json::to_vec(&[value]).unwrap();
            prop_assert_eq!(items_of(&text[..cut.index(text.len())]), None);
        }
    }
}
