//! The tokens of a short program, in whichever of the scripting languages.

/// The languages differ here only in their comments and strings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::effects) enum Language {
    Python,
    JavaScript,
    /// Ruby, Perl and PHP, which run what stands in backticks.
    Perlish,
    Awk,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// A string's content with its escapes still in it, and whether it can hold `{name}`.
    Text {
        body: &'a str,
        interpolates: bool,
    },
    Backticks(&'a str),
    Mark(char),
}

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    pub language: Language,
    pub rest: &'a str,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        let comment = if self.language == Language::JavaScript { "//" } else { "#" };
        if self.rest.starts_with(comment) {
            self.rest = &self.rest[self.rest.find('\n')?..];
        }
        let length = self.rest.find(|next: char| !(next.is_alphanumeric() || next == '_' || next == '$'));
        let (name, after) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        let is_prefix = self.language == Language::Python
            && name.len() <= 2
            && name.chars().all(|letter| "rbfuRBFU".contains(letter));
        if (name.is_empty() || is_prefix) && after.starts_with(['\'', '"', '`']) {
            self.rest = after;
            return Some(self.string(name.contains(['f', 'F'])));
        }
        if !name.is_empty() {
            self.rest = after;
            return Some(Token::Name(name));
        }
        let mut characters = self.rest.chars();
        let mark = characters.next()?;
        self.rest = characters.as_str();
        Some(Token::Mark(mark))
    }
}

impl<'a> Tokens<'a> {
    fn string(&mut self, is_formatted: bool) -> Token<'a> {
        let is_triple =
            self.language == Language::Python && (self.rest.starts_with("'''") || self.rest.starts_with("\"\"\""));
        let (quote, text) = self.rest.split_at(if is_triple { 3 } else { 1 });
        // A quote inside a regex literal opens no string; ending at the line keeps the damage to that line.
        let spans_lines = is_triple || quote == "`";
        let bytes = text.as_bytes();
        let line_end = if spans_lines { b'\\' } else { b'\n' };
        let mut from = 0;
        let end = loop {
            let found = bytes.get(from..).and_then(|rest| memchr::memchr3(quote.as_bytes()[0], b'\\', line_end, rest));
            match found.map(|offset| from + offset) {
                Some(at) if bytes[at] == b'\\' => from = at + 2,
                Some(at) if bytes[at] != b'\n' && !text[at..].starts_with(quote) => from = at + 1,
                at => break at.unwrap_or(text.len()),
            }
        };
        let (body, after) = text.split_at(end);
        self.rest = after.strip_prefix(quote).unwrap_or(after);
        match (self.language, quote) {
            (Language::Perlish, "`") => Token::Backticks(body),
            (Language::Perlish, "\"") | (Language::JavaScript, "`") => Token::Text { body, interpolates: true },
            _ => Token::Text { body, interpolates: is_formatted },
        }
    }
}
