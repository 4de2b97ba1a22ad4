//! Turning almost-JSON into JSON.

use std::ops::Range;
use std::sync::Arc;

use hookproof_engine::{Encoding, Flaw, Location, SourceFile};
use serde_json::Value;

use crate::{Chore, Edit, Fix, Safety};

pub(super) fn mend(flaw: &Flaw) -> Option<Fix> {
    let file = &flaw.location.file;
    // A flaw of the encoding is the one that has no text to point at.
    if file.text.is_empty() || file.encoding == Encoding::Utf16Be {
        return Fix::safe("save it as plain UTF-8", [Some(Edit::File(file.path.clone(), Chore::SaveAsUtf8))]);
    }
    let at = |span| Location { file: Arc::clone(file), span };
    if file.path.extension().is_some_and(|extension| extension == "md") {
        let blank = file.text.len() - file.text.trim_start().len();
        return match flaw.location.span.end {
            0 if blank > 0 => Fix::safe("start the file with its frontmatter", [Edit::replace(at(0..blank), "")]),
            0 => Fix::safe("save it as plain UTF-8", [Some(Edit::File(file.path.clone(), Chore::SaveAsUtf8))]),
            _ => None,
        };
    }
    let repairs = Repairs::of(file);
    // A comment is the author's own text, and nothing else keeps it.
    let (safety, title) = match repairs.drops_comments {
        true => (Safety::Unsafe, "remove the comments, and mend any commas and quotes"),
        false => (Safety::Safe, "mend the commas and quotes"),
    };
    let mut text = file.text.clone();
    repairs.edits.iter().rev().for_each(|(range, new)| text.replace_range(range.clone(), new));
    serde_json::from_str::<Value>(&text).ok()?;
    Fix::new(safety, title, repairs.edits.into_iter().map(|(range, new)| Edit::replace(at(range), new)))
}

/// The edits, in the order of the text.
#[derive(Default)]
struct Repairs {
    edits: Vec<(Range<usize>, String)>,
    drops_comments: bool,
}

/// The last thing that was neither space nor a comment.
#[derive(Clone, Copy)]
enum Last {
    Opening,
    Comma(usize),
    /// A value, which ends here.
    Value(usize),
}

impl Repairs {
    fn of(file: &SourceFile) -> Self {
        let text = file.text.as_str();
        let (mut repairs, mut at, mut last) = (Self::default(), 0, Last::Opening);
        while let Some(first) = text[at..].chars().next() {
            let (rest, mut end) = (&text[at..], at + first.len_utf8());
            let after = |mark: &str| rest.find(mark).map(|found| at + found + mark.len());
            match first {
                _ if first.is_whitespace() => {}
                '#' | '/' => {
                    end = match rest.starts_with("/*") {
                        true => after("*/").unwrap_or(text.len()),
                        false => at + rest.lines().next().unwrap_or_default().len(),
                    };
                    repairs.drop_comment(text, at..end);
                }
                ',' if matches!(last, Last::Value(_)) => last = Last::Comma(at),
                ',' => repairs.edits.push((at..end, String::new())),
                ':' => last = Last::Opening,
                '}' | ']' => {
                    if let Last::Comma(comma) = last {
                        repairs.edits.push((comma..comma + 1, String::new()));
                    }
                    last = Last::Value(end);
                }
                _ => {
                    if let Last::Value(previous) = last {
                        repairs.edits.push((previous..previous, ",".to_owned()));
                    }
                    end = if matches!(first, '{' | '[') { end } else { repairs.scalar(text, at, first) };
                    last = if matches!(first, '{' | '[') { Last::Opening } else { Last::Value(end) };
                }
            }
            at = end;
        }
        repairs.edits.sort_by_key(|(range, _)| (range.start, range.end));
        repairs
    }

    /// Takes the comment's line with it when it has the line to itself.
    fn drop_comment(&mut self, text: &str, comment: Range<usize>) {
        let done = self.edits.last().map_or(0, |(range, _)| range.end);
        let before = text[..comment.start].trim_end_matches([' ', '\t']);
        let before = before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before);
        self.edits.push((before.len().max(done)..comment.end, String::new()));
        self.drops_comments = true;
    }

    /// Reads a string or a bare word, respells it if JSON would not take it, and gives its end.
    fn scalar(&mut self, text: &str, start: usize, first: char) -> usize {
        let closing = match first {
            '"' | '\'' => first,
            '“' | '”' => '”',
            _ => {
                let is_end = |it: char| it.is_whitespace() || ",:{}[]\"/".contains(it);
                let end = text[start..].find(is_end).map_or(text.len(), |length| start + length);
                let word = &text[start..end];
                if text[end..].trim_start().starts_with(':') {
                    self.edits.push((start..end, Value::from(word).to_string()));
                } else if matches!(word, "True" | "False") {
                    self.edits.push((start..end, word.to_lowercase()));
                }
                return end;
            }
        };
        let body = start + first.len_utf8();
        let mut characters = text[body..].char_indices();
        let mut respelt = String::from('"');
        while let Some((offset, character)) = characters.next() {
            match character {
                _ if character == closing => {
                    let end = body + offset + closing.len_utf8();
                    respelt.push('"');
                    if respelt != text[start..end] {
                        self.edits.push((start..end, respelt));
                    }
                    return end;
                }
                '\\' => match characters.next().map(|(_, escaped)| escaped) {
                    Some('\'') => respelt.push('\''),
                    Some(escaped) if "\"\\/bfnrtu".contains(escaped) => respelt.extend(['\\', escaped]),
                    // A regular expression whose backslash was not doubled.
                    Some(escaped) if escaped.is_ascii_punctuation() || "sdw ".contains(escaped) => {
                        respelt.extend(['\\', '\\', escaped])
                    }
                    other => respelt.extend(['\\'].into_iter().chain(other)),
                },
                '"' => respelt.push_str("\\\""),
                _ => respelt.push(character),
            }
        }
        text.len()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn mended(text: &str) -> String {
        let mut result = text.to_owned();
        let edits = Repairs::of(&SourceFile::new("settings.json", text)).edits;
        edits.into_iter().rev().for_each(|(range, new)| result.replace_range(range, &new));
        result
    }

    #[test]
    fn the_usual_slips_are_mended_and_strings_are_left_alone() {
        assert_eq!(mended(r#"{"a": [1, 2,], "b": "x,] // y",}"#), r#"{"a": [1, 2], "b": "x,] // y"}"#);
        assert_eq!(mended("{\n  // why\n  \"a\": 1, /* b */\n}"), "{\n  \"a\": 1\n}");
        assert_eq!(mended("{\"a\": 1 // c\n \"b\": {}\n \"c\": True}"), "{\"a\": 1,\n \"b\": {},\n \"c\": true}");
        assert_eq!(mended(r#"{a: 'say "x"', “b”: "\.env"}"#), r#"{"a": "say \"x\"", "b": "\\.env"}"#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_gets_edits_that_do_not_overlap(text in r#"[{}\[\],:"'“”/*#\\ \n\ra1]{0,24}"#) {
            let edits = Repairs::of(&SourceFile::new("settings.json", text)).edits;
            prop_assert!(edits.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start), "{edits:?}");
        }
    }
}
