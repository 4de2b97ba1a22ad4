//! Words: quotes, escapes and expansions.

use super::{Parsed, Parser, Problem, ends_word, name_length};
use crate::syntax::{Expansion, Part, Script, Word};

/// Where a word stands, which decides what ends it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Argument,
    /// After `=~`, where `(` and `|` belong to the word.
    Regex,
    /// Inside `${…}`, where only `}` ends it.
    Braces {
        quoted: bool,
    },
}

/// For each byte, whether it only carries an unquoted word on.
static IS_PLAIN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = !ends_word(byte as u8) && !matches!(byte as u8, b'\\' | b'\'' | b'"' | b'$' | b'`' | b'}');
        byte += 1;
    }
    table
};

impl Parser<'_> {
    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        Ok(Some(self.word_in(Place::Argument)?).filter(|word| !word.raw.is_empty()))
    }

    pub(super) fn regex_word(&mut self) -> Parsed<Option<Word>> {
        Ok(Some(self.word_in(Place::Regex)?).filter(|word| !word.raw.is_empty()))
    }

    pub(super) fn required_word(&mut self, description: &'static str) -> Parsed<Word> {
        self.word()?.ok_or(Problem::Missing(description))
    }

    /// The value of an assignment, which may be empty.
    pub(super) fn assigned_word(&mut self) -> Parsed<Word> {
        self.word_in(Place::Argument)
    }

    fn word_in(&mut self, place: Place) -> Parsed<Word> {
        let start = self.at;
        let in_braces = matches!(place, Place::Braces { .. });
        let quoted = place == Place::Braces { quoted: true };
        let mut word = Word { start: self.base + start, ..Word::default() };
        // The open parentheses of an extended glob or a regex.
        let mut groups = 0_usize;
        while let Some(byte) = self.peek() {
            let before = self.source.as_bytes()[..self.at].last().copied();
            match byte {
                b'\\' if self.eat_continuation() => {}
                b'\\' => {
                    self.at += 1;
                    let escaped = self.take_char();
                    word.push_text(if escaped.is_empty() { "\\" } else { escaped }, true);
                }
                b'\'' if !quoted => {
                    self.at += 1;
                    let length = self.rest().find('\'').ok_or(Problem::Missing("a closing `'`"))?;
                    word.push_text(self.take(length), true);
                    self.at += 1;
                }
                b'"' => {
                    self.at += 1;
                    self.quoted_text(&mut word, Some(b'"'))?;
                }
                b'$' | b'`' => self.expansion(&mut word, quoted)?,
                b'}' if in_braces => break,
                b'<' | b'>' if !in_braces && self.peek_at(1) == Some(b'(') => {
                    self.push_expansion(&mut word, true, |parser| Ok(Expansion::Process(parser.substitution()?)))?;
                }
                b'(' if place == Place::Argument && groups == 0 && before == Some(b'=') => {
                    self.push_expansion(&mut word, true, Self::array)?;
                }
                b'(' if place == Place::Regex || groups > 0 || (self.at > start && opens_glob_group(before)) => {
                    groups += 1;
                    word.push_text(self.take(1), quoted);
                }
                b')' if groups > 0 => {
                    groups -= 1;
                    word.push_text(self.take(1), quoted);
                }
                _ if !ends_word(byte) || in_braces || groups > 0 || (place == Place::Regex && byte == b'|') => {
                    let after = &self.rest().as_bytes()[1..];
                    let length = 1 + after.iter().position(|byte| !IS_PLAIN[usize::from(*byte)]).unwrap_or(after.len());
                    word.push_text(self.take(length), quoted);
                }
                _ => break,
            }
            if word.parts.len() > self.limits.tokens {
                return Err(Problem::TooLarge);
            }
        }
        if groups > 0 && !in_braces {
            return Err(Problem::Missing("the `)` that ends a pattern"));
        }
        self.spent.tokens += word.parts.len().saturating_sub(1);
        if self.at > start {
            word.raw = self.text_since(start)?;
        }
        Ok(word)
    }

    /// Reads text in which only `$`, backticks and backslashes are special, up to `closer` or else the end.
    pub(super) fn quoted_text(&mut self, word: &mut Word, closer: Option<u8>) -> Parsed<()> {
        let parts_before = word.parts.len();
        loop {
            let is_special = |byte: &u8| matches!(byte, b'$' | b'`' | b'\\') || Some(*byte) == closer;
            let rest = self.rest().as_bytes();
            let length = match closer {
                Some(_) => rest.iter().position(is_special),
                None => memchr::memchr3(b'$', b'`', b'\\', rest),
            };
            let text = self.take(length.unwrap_or(rest.len()));
            if !text.is_empty() {
                word.push_text(text, true);
            }
            match self.peek() {
                None if closer.is_some() => return Err(Problem::Missing("a closing `\"`")),
                Some(b'$' | b'`') => self.expansion(word, true)?,
                Some(b'\\') if self.eat_continuation() => {}
                Some(b'\\') => {
                    self.at += usize::from(self.peek_at(1).as_ref().is_some_and(is_special));
                    word.push_text(self.take(1), true);
                }
                end => {
                    self.at += usize::from(end.is_some());
                    if word.parts.len() == parts_before {
                        word.push_text("", true);
                    }
                    return Ok(());
                }
            }
        }
    }

    /// Reads whatever starts at a `$` or a backtick.
    fn expansion(&mut self, word: &mut Word, quoted: bool) -> Parsed<()> {
        if self.peek() == Some(b'`') {
            return self.push_expansion(word, quoted, |parser| parser.backticks(quoted));
        }
        match self.peek_at(1) {
            Some(b'(') => self.push_expansion(word, quoted, |parser| {
                parser.at += 1;
                if let Some(expression) = parser.arithmetic()? {
                    return Ok(Expansion::Arithmetic(expression));
                }
                parser.at -= 1;
                Ok(Expansion::Command(parser.substitution()?))
            }),
            Some(b'{') => self.push_expansion(word, quoted, |parser| parser.braced_variable(quoted)),
            Some(b'\'') if !quoted => {
                self.at += 2;
                word.push_text(&unescape(self.escaped_until(b'\'', "a closing `'`")?), true);
                Ok(())
            }
            Some(b'"') if !quoted => {
                self.at += 1;
                Ok(())
            }
            _ => match parameter_length(&self.rest()[1..]) {
                0 => {
                    word.push_text(self.take(1), quoted);
                    Ok(())
                }
                length => self.push_expansion(word, quoted, |parser| {
                    let name = parser.take(1 + length)[1..].to_owned();
                    Ok(Expansion::Variable { name, modifier: Word::default() })
                }),
            },
        }
    }

    fn push_expansion(
        &mut self,
        word: &mut Word,
        quoted: bool,
        parse: impl FnOnce(&mut Self) -> Parsed<Expansion>,
    ) -> Parsed<()> {
        let start = self.at;
        let expansion = Some(Box::new(self.deeper(parse)?));
        word.parts.push(Part { text: self.text_since(start)?, quoted, expansion });
        Ok(())
    }

    /// Reads `$( … )`, `<( … )` or `>( … )`.
    fn substitution(&mut self) -> Parsed<Script> {
        self.at += 2;
        let outer_bodies = std::mem::take(&mut self.pending);
        let was_in_substitution = std::mem::replace(&mut self.in_substitution, true);
        let body = self.list()?;
        self.in_substitution = was_in_substitution;
        let mut inner_bodies = std::mem::replace(&mut self.pending, outer_bodies);
        self.pending.append(&mut inner_bodies);
        self.expect(")", "the `)` that ends a substitution")?;
        Ok(body)
    }

    fn backticks(&mut self, quoted: bool) -> Parsed<Expansion> {
        self.at += 1;
        let start = self.at;
        let mut characters = self.escaped_until(b'`', "a closing backtick")?.chars().peekable();
        let mut body = String::new();
        while let Some(character) = characters.next() {
            let is_escapable = |next: &char| matches!(next, '$' | '`' | '\\') || (quoted && *next == '"');
            body.push(characters.next_if(|next| character == '\\' && is_escapable(next)).unwrap_or(character));
        }
        Ok(Expansion::Command(self.within(&body, start, |inner| inner.whole())?))
    }

    /// Takes the text before the first `closer` that no backslash escapes, and skips the closer.
    fn escaped_until(&mut self, closer: u8, description: &'static str) -> Parsed<&str> {
        let mut length = 0;
        loop {
            match self.peek_at(length).ok_or(Problem::Missing(description))? {
                b'\\' => length += 2,
                byte if byte == closer => return Ok(&self.take(length + 1)[..length]),
                _ => length += 1,
            }
        }
    }

    fn braced_variable(&mut self, quoted: bool) -> Parsed<Expansion> {
        self.at += 2;
        let expansion = if self.eat("|") || matches!(self.peek(), Some(b' ' | b'\t' | b'\n')) {
            // bash 5.3's `${ command; }`.
            Expansion::Command(self.list()?)
        } else {
            let digits = self.rest().bytes().take_while(u8::is_ascii_digit).count();
            let name = self.take(parameter_length(self.rest()).max(digits)).to_owned();
            Expansion::Variable { name, modifier: self.word_in(Place::Braces { quoted })? }
        };
        self.expect("}", "the `}` that ends an expansion")?;
        Ok(expansion)
    }

    fn array(&mut self) -> Parsed<Expansion> {
        self.at += 1;
        let mut elements = Vec::new();
        self.skip_lines()?;
        while let Some(element) = self.word()? {
            elements.push(element);
            self.skip_lines()?;
        }
        self.expect(")", "the `)` that ends an array")?;
        Ok(Expansion::Array(elements))
    }

    /// Reads `(( … ))`, unless the parentheses turn out to open two subshells.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let Some(inside) = self.rest().strip_prefix("((") else { return Ok(None) };
        let mut open = 1_usize;
        let end = inside.bytes().position(|byte| {
            open = open + usize::from(byte == b'(') - usize::from(byte == b')');
            open == 0
        });
        self.spend(end.unwrap_or(inside.len()))?;
        let Some(end) = end.filter(|end| inside[*end..].starts_with("))")) else { return Ok(None) };
        let start = self.at + 2;
        let mut expression = Word { raw: inside[..end].to_owned(), parts: Vec::new(), start: self.base + start };
        self.within(&inside[..end], start, |inner| inner.quoted_text(&mut expression, None))?;
        self.at += end + 4;
        Ok(Some(expression))
    }
}

fn opens_glob_group(before: Option<u8>) -> bool {
    matches!(before, Some(b'?' | b'*' | b'+' | b'@' | b'!'))
}

fn parameter_length(text: &str) -> usize {
    let is_special = text.starts_with(|first: char| first.is_ascii_digit() || "@*#?-$!".contains(first));
    if is_special { 1 } else { name_length(text) }
}

/// Decodes the backslash escapes of `$'…'`, which `printf` and `echo -e` share.
pub(crate) fn unescape(text: &str) -> String {
    let mut decoded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        decoded.push_str(plain);
        let number = |skip: usize, radix: u32, most: usize| {
            let digits = escape[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            let code = u32::from_str_radix(&escape[skip..skip + digits], radix).ok()?;
            Some((char::from_u32(code)?, skip + digits))
        };
        let known = match escape.bytes().next() {
            Some(b'n') => Some(('\n', 1)),
            Some(b't') => Some(('\t', 1)),
            Some(b'r') => Some(('\r', 1)),
            Some(b'e' | b'E') => Some(('\x1b', 1)),
            Some(byte @ (b'\\' | b'\'' | b'"' | b'?')) => Some((char::from(byte), 1)),
            Some(b'x') => number(1, 16, 2),
            Some(b'u') => number(1, 16, 4),
            Some(b'U') => number(1, 16, 8),
            Some(b'0'..=b'7') => number(0, 8, 3),
            _ => None,
        };
        let (character, length) = known.unwrap_or(('\\', 0));
        decoded.push(character);
        rest = &escape[length..];
    }
    decoded + rest
}
