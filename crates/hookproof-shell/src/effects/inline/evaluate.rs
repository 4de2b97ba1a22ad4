//! Follows strings through a short program, as far as the calls that take them for paths or commands.
//!
//! This is one pass over the tokens with no grammar, so that it serves every language and no syntax error stops it.

use std::collections::HashMap;
use std::iter::Peekable;

use super::tokens::{Language, Token, Tokens};
use crate::effects::{Mode, UNKNOWN};

const MAX_ITEMS: usize = 256;
const LONGEST: usize = 1 << 16;

/// What a program does outside itself.
pub(super) enum Deed {
    Touch { mode: Mode, path: String, is_recursive: bool },
    Line(String),
    Words(Vec<String>),
}

/// What is known of an expression.
#[derive(Clone, Default)]
pub(super) struct Value {
    /// The strings that it may be, or that it lists. Empty if it is not known to be text.
    pub items: Vec<String>,
    pub is_list: bool,
    /// The name or module that it goes by, as `os` in `os.remove`, or the keyword that it is passed under.
    pub name: String,
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Self { items: vec![text.into()], ..Self::default() }
    }

    pub fn items_or_unknown(&self) -> Vec<String> {
        if self.items.is_empty() { vec![UNKNOWN.to_string()] } else { self.items.clone() }
    }

    /// Every way of following this with `glue` and then `other`.
    pub fn joined(&self, glue: &str, other: &Self) -> Self {
        if self.items.is_empty() && other.items.is_empty() {
            return Self::default();
        }
        let (heads, tails) = (self.items_or_unknown(), other.items_or_unknown());
        let pairs = heads.iter().flat_map(|head| tails.iter().map(move |tail| [head, glue, tail]));
        let fitting = pairs.take(MAX_ITEMS).filter(|[head, _, tail]| head.len() + tail.len() < LONGEST);
        Self { items: fitting.map(|pieces| pieces.concat()).collect(), ..Self::default() }
    }

    fn size(&self) -> usize {
        self.items.iter().map(|item| 1 + item.len() / 256).sum()
    }
}

pub(super) struct Evaluator<'a> {
    pub language: Language,
    pub deeds: Vec<Deed>,
    tokens: Peekable<Tokens<'a>>,
    variables: HashMap<&'a str, Value>,
    depth: usize,
    /// Set past the limit on nesting or on work.
    pub has_given_up: bool,
    pub work: usize,
}

impl<'a> Evaluator<'a> {
    /// Reads `program`, which is given `arguments` on its command line.
    pub fn read(language: Language, program: &'a str, arguments: &[String]) -> Self {
        let arguments = Value { items: arguments.iter().take(MAX_ITEMS).cloned().collect(), ..Value::default() };
        let mut evaluator = Self {
            language,
            deeds: Vec::new(),
            tokens: Tokens { language, rest: program }.peekable(),
            variables: ["argv", "ARGV", "$ARGV", "$argv"].map(|name| (name, arguments.clone())).into(),
            depth: 0,
            has_given_up: false,
            work: 0,
        };
        while evaluator.tokens.peek().is_some() && !evaluator.has_given_up {
            evaluator.bracketed();
        }
        evaluator
    }

    fn eat(&mut self, mark: char) -> bool {
        self.tokens.next_if_eq(&Token::Mark(mark)).is_some()
    }

    fn spend(&mut self, value: Value) -> Value {
        self.work += 1 + value.size();
        self.has_given_up |= self.work > crate::effects::MAX_WORK;
        value
    }

    /// Reads up to a closing bracket, and returns the last value of each part between commas.
    fn bracketed(&mut self) -> Vec<Value> {
        self.depth += 1;
        self.has_given_up |= self.depth > crate::MAX_DEPTH;
        let mut parts = Vec::new();
        let mut part = None;
        while let Some(token) = self.tokens.peek().copied().filter(|_| !self.has_given_up) {
            match token {
                Token::Mark(mark) if !"([{".contains(mark) => {
                    self.tokens.next();
                    match mark {
                        ')' | ']' | '}' => break,
                        ',' => parts.push(part.take().unwrap_or_default()),
                        '.' => drop(self.member_of(Value::default())),
                        '>' | '<' if self.language == Language::Awk => self.redirection(mark),
                        _ => {}
                    }
                }
                Token::Name("for") => self.loop_header(),
                _ => part = Some(self.expression()),
            }
        }
        self.depth -= 1;
        parts.extend(part);
        parts
    }

    fn redirection(&mut self, mark: char) {
        if let Some(Token::Text { body, .. }) = self.tokens.peek() {
            let mode = if mark == '>' { Mode::Write } else { Mode::Read };
            self.deeds.push(Deed::Touch { mode, path: (*body).to_owned(), is_recursive: false });
        }
    }

    /// Binds the names of `for a, b in items` and `for (const a of items)`.
    fn loop_header(&mut self) {
        let mut names = Vec::new();
        let is_header = |token: &Token| matches!(token, Token::Name(_) | Token::Mark('(' | ','));
        while let Some(token) = self.tokens.next_if(is_header) {
            match token {
                Token::Name("in" | "of") => {
                    let each = Value { is_list: false, ..self.expression() };
                    return self.variables.extend(names.into_iter().take(8).map(|name| (name, each.clone())));
                }
                Token::Name(name) => names.push(name),
                _ => {}
            }
        }
    }

    fn expression(&mut self) -> Value {
        let mut targets = Vec::new();
        let mut value = loop {
            let first = self.tokens.peek().copied();
            let value = self.term();
            match first {
                Some(Token::Name(name)) if value.name == name && self.eat('=') && !self.eat('=') => targets.push(name),
                _ => break value,
            }
        };
        loop {
            let concatenates = self.eat('+') || (self.language == Language::Perlish && self.eat('.'));
            if !(concatenates || self.eat('/')) || self.has_given_up {
                break;
            }
            let next = self.term();
            value = self.spend(if value.is_list {
                list(&[value, next])
            } else {
                value.joined(if concatenates { "" } else { "/" }, &next)
            });
        }
        for target in targets {
            // `cp = require('child_process')` keeps the module's name.
            let stored = self.spend(value.clone());
            self.variables.insert(target, stored);
            target.clone_into(&mut value.name);
        }
        value
    }

    fn term(&mut self) -> Value {
        let starts_term = |token: &Token| !matches!(token, Token::Mark(mark) if !"([{".contains(*mark));
        let mut value = match self.tokens.next_if(starts_term) {
            None => return Value::default(),
            Some(Token::Text { body, interpolates }) => self.string(body, interpolates),
            Some(Token::Backticks(line)) => {
                self.deeds.push(Deed::Line(line.to_owned()));
                Value::default()
            }
            Some(Token::Name(name)) => self.member(&Value::default(), name),
            Some(Token::Mark(opener)) => match &self.bracketed()[..] {
                [only] if opener == '(' => only.clone(),
                parts => list(parts),
            },
        };
        loop {
            value = self.spend(value);
            if self.has_given_up {
                return value;
            } else if self.eat('[') {
                self.bracketed();
                value = Value { items: value.items, ..Value::default() };
            } else if !self.eat('.') {
                return value;
            } else {
                value = self.member_of(value);
            }
        }
    }

    /// Reads what follows a `.`, which in Perl and PHP may be text to append.
    fn member_of(&mut self, mut owner: Value) -> Value {
        if owner.name.is_empty() {
            owner.name.push(UNKNOWN);
        }
        match self.tokens.next_if(|token| matches!(token, Token::Name(_) | Token::Text { .. })) {
            Some(Token::Name(name)) => self.member(&owner, name),
            Some(Token::Text { body, .. }) => owner.joined("", &Value::text(body)),
            _ => owner,
        }
    }

    /// Reads `owner.name` or a bare `name`, with the call that follows it.
    fn member(&mut self, owner: &Value, name: &'a str) -> Value {
        if self.eat('(') {
            let arguments = self.bracketed();
            return self.call(owner, name, &arguments);
        }
        // Ruby and Perl need no parentheses.
        let has_operand =
            matches!(self.tokens.peek(), Some(Token::Text { .. })) || (name == "open" && owner.name.is_empty());
        if self.language == Language::Perlish && (has_operand || name == "read") && self.depth < crate::MAX_DEPTH {
            self.depth += 1;
            self.tokens.next_if_eq(&Token::Name("my"));
            let mut arguments = vec![self.expression()];
            while self.eat(',') {
                arguments.push(self.expression());
            }
            self.depth -= 1;
            return self.call(owner, name, &arguments);
        }
        let known = match name {
            "__dirname" => Some(Value::text(".")),
            "parent" => Some(owner.joined("/", &Value::text(".."))).filter(|_| !owner.items.is_empty()),
            _ if owner.name.is_empty() || name == "argv" => self.variables.get(name).cloned(),
            _ => None,
        };
        Value { name: name.to_owned(), ..known.unwrap_or_default() }
    }

    fn string(&mut self, body: &str, interpolates: bool) -> Value {
        if body.len() > LONGEST {
            return Value::default();
        }
        let mut value = Value::text("");
        let mut rest = body;
        while let Some((plain, (name, after))) =
            rest.split_once('{').and_then(|(plain, open)| Some((plain, open.split_once('}')?)))
            && interpolates
            && !self.has_given_up
        {
            let inserted = self.variables.get(name).cloned().unwrap_or_default();
            value = self.spend(value.joined(plain.trim_end_matches(['$', '#']), &inserted));
            rest = after;
        }
        value.joined("", &Value::text(crate::parser::unescape(rest)))
    }
}

fn list(parts: &[Value]) -> Value {
    let items = parts.iter().flat_map(Value::items_or_unknown).take(MAX_ITEMS).collect();
    Value { items, is_list: true, name: String::new() }
}
