//! A recursive-descent parser for bash, bounded in depth, time and memory.
//!
//! A gate's decision rests on it, which rules out the libraries: tree-sitter's grammar can misparse without an error,
//! brush takes exponential time on nested `case`s, and rable overflows the stack on deep input and reads a third level
//! of substitution as plain text.

mod commands;
mod redirects;
mod words;

use std::sync::{Arc, OnceLock};

pub(crate) use words::unescape;

use crate::syntax::{Script, Word};

/// The longest command line that is parsed.
pub const MAX_BYTES: usize = 32 << 20;
/// The deepest nesting of blocks, substitutions and expansions that is parsed.
pub const MAX_DEPTH: usize = 64;
/// The most commands, words and pieces of words that a line may hold. Quoted text of any length counts as one.
pub const MAX_TOKENS: usize = 200_000;
/// Nested text is copied or scanned once for each level round it; this bounds the total.
const MAX_WORK: usize = 8 * MAX_BYTES;

/// Why a command line could not be parsed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem} (line {line})")]
pub struct ParseError {
    /// What is wrong.
    pub problem: Problem,
    /// The byte at which it was noticed.
    pub offset: usize,
    /// The line of that byte, from 1.
    pub line: usize,
}

/// What is wrong with a command line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// The text ended, or something else came, where this was needed.
    #[error("{0} is missing")]
    Missing(&'static str),
    /// A token that cannot stand here.
    #[error("unexpected {0:?}")]
    Unexpected(String),
    /// Past [`MAX_DEPTH`].
    #[error("it is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    /// Past [`MAX_BYTES`] or [`MAX_TOKENS`].
    #[error("it is too large to analyse")]
    TooLarge,
}

type Parsed<T> = Result<T, Problem>;

/// Parses a command line as bash would. A carriage return counts as a blank, so CRLF text reads as LF text does.
pub fn parse(source: &str) -> Result<Script, ParseError> {
    parse_within(source, Limits { tokens: MAX_TOKENS, raw: usize::MAX })
}

/// As [`parse`], for a line that a tool call is waiting on. It may hold fewer words, and each `raw` is cut short, which
/// spares two copies of a word that is megabytes long.
pub(crate) fn parse_to_follow(source: &str) -> Result<Script, ParseError> {
    parse_within(source, Limits { tokens: 50_000, raw: 256 })
}

fn parse_within(source: &str, limits: Limits) -> Result<Script, ParseError> {
    let mut parser = Parser::new(source, Spent::default(), limits);
    let script = if source.len() > MAX_BYTES { Err(Problem::TooLarge) } else { parser.whole() };
    script.map_err(|problem| {
        let line = 1 + memchr::memchr_iter(b'\n', &source.as_bytes()[..parser.at]).count();
        ParseError { problem, offset: parser.at, line }
    })
}

#[derive(Clone, Copy)]
struct Limits {
    tokens: usize,
    /// How many bytes of a word or a command are kept as written.
    raw: usize,
}

/// How much of each limit is used up.
#[derive(Clone, Copy, Default)]
struct Spent {
    depth: usize,
    tokens: usize,
    work: usize,
}

/// A here-document whose body starts after the next newline.
struct PendingBody {
    delimiter: String,
    strips_tabs: bool,
    expands: bool,
    body: Arc<OnceLock<Word>>,
}

struct Parser<'a> {
    source: &'a str,
    /// Always on a character boundary.
    at: usize,
    /// The offset of `source` in the text that it was cut out of.
    base: usize,
    /// Where the last command ended, before any blanks or comment.
    command_end: usize,
    spent: Spent,
    pending: Vec<PendingBody>,
    in_substitution: bool,
    limits: Limits,
}

const fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

/// The length of the variable name that `text` starts with.
pub(crate) fn name_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, spent: Spent, limits: Limits) -> Self {
        Self { source, at: 0, base: 0, command_end: 0, spent, pending: Vec::new(), in_substitution: false, limits }
    }

    fn whole(&mut self) -> Parsed<Script> {
        let script = self.list()?;
        if self.peek().is_some() { Err(self.unexpected()) } else { Ok(script) }
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.peek_at(0)
    }

    fn peek_at(&self, ahead: usize) -> Option<u8> {
        self.source.as_bytes().get(self.at + ahead).copied()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken = &self.rest()[..length];
        self.at += length;
        taken
    }

    fn take_char(&mut self) -> &'a str {
        self.take(self.rest().chars().next().map_or(0, char::len_utf8))
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn expect(&mut self, token: &str, description: &'static str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(Problem::Missing(description)) }
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        let ends_here = |rest: &str| rest.bytes().next().is_none_or(ends_word) || rest.starts_with("\\\n");
        self.rest().strip_prefix(keyword).is_some_and(ends_here)
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str, description: &'static str) -> Parsed<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(Problem::Missing(description)) }
    }

    fn eat_continuation(&mut self) -> bool {
        self.eat("\\\n") || self.eat("\\\r\n")
    }

    /// Skips blanks and a comment, but not the newline after it.
    fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                Some(b' ' | b'\t' | b'\r') => self.at += 1,
                Some(b'#') => self.at += self.rest().find('\n').unwrap_or(self.rest().len()),
                Some(b'\\') if self.eat_continuation() => {}
                _ => return,
            }
        }
    }

    fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.here_document_bodies()?;
            self.skip_blanks();
        }
        Ok(())
    }

    fn unexpected(&self) -> Problem {
        match self.rest().split_whitespace().next() {
            Some(token) => Problem::Unexpected(token.chars().take(20).collect()),
            None => Problem::Missing("a command"),
        }
    }

    /// Counts one token that cost `bytes` to copy or scan.
    fn spend(&mut self, bytes: usize) -> Parsed<()> {
        self.spent.tokens += 1;
        self.spent.work += bytes;
        if self.spent.tokens > self.limits.tokens || self.spent.work > MAX_WORK {
            Err(Problem::TooLarge)
        } else {
            Ok(())
        }
    }

    fn text_since(&mut self, start: usize) -> Parsed<String> {
        self.spend(self.at - start)?;
        Ok(self.as_written(&self.source[start..self.at]))
    }

    fn as_written(&self, text: &str) -> String {
        text[..text.floor_char_boundary(self.limits.raw)].to_owned()
    }

    /// Every cycle of the grammar passes through here.
    fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.spent.depth == MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        self.spent.depth += 1;
        let parsed = parse(self);
        self.spent.depth -= 1;
        parsed
    }

    /// Parses text that was cut out of the source at `start`, under the same limits.
    fn within<T>(&mut self, text: &str, start: usize, parse: impl FnOnce(&mut Parser) -> Parsed<T>) -> Parsed<T> {
        self.spend(text.len())?;
        let mut inner = Parser { base: self.base + start, ..Parser::new(text, self.spent, self.limits) };
        let parsed = inner.deeper(parse);
        self.spent = inner.spent;
        parsed
    }
}
