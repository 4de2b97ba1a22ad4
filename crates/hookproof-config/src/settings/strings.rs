//! From offsets in a decoded string to offsets in the file that spells it.

use std::ops::Range;

use hookproof_engine::{Location, Place, without_lone_surrogates};
use serde_json::Value;

use super::edit::{TextEdit, is_json, set};

/// Where a range of a string value is written. If that cannot be told, it is where the whole value is.
pub fn locate_in_string(place: &Place, range: Range<usize>) -> Location {
    let whole = place.location();
    let decoded = place.value().and_then(Value::as_str).unwrap_or_default();
    let raw = whole.text();
    let inner = if is_json(place) || raw.starts_with('"') {
        written_offset(raw, range.start).zip(written_offset(raw, range.end))
    } else {
        raw.find(decoded).map(|start| (start + range.start, start + range.end))
    };
    match inner.filter(|&(start, end)| raw.get(start..end).is_some()) {
        Some((start, end)) => Location { span: whole.span.start + start..whole.span.start + end, ..whole },
        None => whole,
    }
}

/// Replaces ranges of a string value, which must not overlap. In JSON the rest keeps its escapes as they are written.
pub fn replace_in_string(place: &Place, changes: &[(Range<usize>, String)]) -> Option<TextEdit> {
    let mut changes: Vec<_> = changes.iter().collect();
    changes.sort_by_key(|(range, _)| (range.start, range.end));
    let mut decoded = place.value()?.as_str()?.to_owned();
    let fits = changes.iter().all(|(range, _)| decoded.get(range.clone()).is_some());
    if !fits || changes.windows(2).any(|pair| pair[0].0.end > pair[1].0.start) {
        return None;
    }
    if !is_json(place) {
        changes.iter().rev().for_each(|(range, text)| decoded.replace_range(range.clone(), text));
        return set(place, &decoded.into());
    }
    let at = place.location();
    let mut raw = at.text().to_owned();
    for (range, text) in changes.iter().rev() {
        let quoted = Value::from(text.as_str()).to_string();
        let written = written_offset(at.text(), range.start)?..written_offset(at.text(), range.end)?;
        raw.replace_range(written, &quoted[1..quoted.len() - 1]);
    }
    Some(TextEdit { at, text: raw })
}

/// The offset in a double-quoted literal at which `wanted` bytes have been decoded.
fn written_offset(raw: &str, wanted: usize) -> Option<usize> {
    let raw = without_lone_surrogates(raw);
    let (mut written, mut decoded) = (1, 0);
    while decoded < wanted {
        let rest = raw.get(written..)?;
        let (width, length) = match rest.as_bytes() {
            [b'\\', b'u', ..] => match char::from_u32(u32::from_str_radix(rest.get(2..6)?, 16).ok()?) {
                Some(character) => (6, character.len_utf8()),
                // The first half of a surrogate pair.
                None => (12, 4),
            },
            [b'\\', ..] => (2, 1),
            _ => rest.chars().next().map(|character| (character.len_utf8(), character.len_utf8()))?,
        };
        (written, decoded) = (written + width, decoded + length);
    }
    (written < raw.len()).then_some(written)
}
