//! Follows strings through a short program, as far as the calls that take them for paths or commands.
//!
//! This is a pass over the tokens with no grammar, so that it serves every language and no syntax error stops it.

use std::collections::HashMap;
use std::iter::Peekable;

use super::functions::Calls;
use super::tokens::{Language, Token, Tokens};
use super::value::{LONGEST, MAX_NAMES, Value};
use crate::effects::{Mode, UNKNOWN};

const MOST_CALLS_DEEP: usize = 3;
/// What a term costs beyond its size. It holds one pass to some three thousand lines.
const TERM_COST: usize = 40;

/// What a program does outside itself.
pub(super) enum Deed {
    Touch {
        mode: Mode,
        path: String,
        is_recursive: bool,
    },
    /// The working directory changes.
    Move(String),
    Line(String),
    Words(Vec<String>),
}

pub(super) struct Evaluator<'a> {
    pub language: Language,
    pub deeds: Vec<Deed>,
    pub tokens: Peekable<Tokens<'a>>,
    pub variables: HashMap<&'a str, Value>,
    /// What `import a as b` has renamed.
    aliases: HashMap<&'a str, String>,
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    pub calls: Calls<'a>,
    pub earlier_calls: Calls<'a>,
    /// The value whose method is being called, as in `paths.forEach(…)`.
    pub iterated: Value,
    depth: usize,
    /// Set past the limit on nesting or on work.
    pub has_given_up: bool,
    pub work: usize,
}

impl<'a> Evaluator<'a> {
    /// Reads `program`, which is given `arguments` on its command line.
    pub fn read(
        language: Language,
        program: &'a str,
        arguments: &[String],
        environment: &'a dyn Fn(&str) -> Option<String>,
    ) -> Self {
        let arguments = Value::any_of(arguments.iter().cloned());
        let pass = |earlier_calls: Calls<'a>| {
            let mut evaluator = Self {
                language,
                deeds: Vec::new(),
                tokens: Tokens { language, rest: program }.peekable(),
                variables: ["argv", "ARGV", "$ARGV", "$argv"].map(|name| (name, arguments.clone())).into(),
                aliases: HashMap::new(),
                environment,
                calls: earlier_calls.keys().map(|name| (*name, Vec::new())).collect(),
                earlier_calls,
                iterated: Value::default(),
                depth: 0,
                has_given_up: false,
                work: 0,
            };
            while evaluator.tokens.peek().is_some() && !evaluator.has_given_up {
                evaluator.bracketed();
            }
            evaluator
        };
        let mut evaluator = pass(Calls::new());
        // Each pass carries arguments one function further.
        for _ in 0..MOST_CALLS_DEEP {
            if evaluator.has_given_up || evaluator.calls.is_empty() {
                break;
            }
            evaluator = pass(evaluator.calls);
        }
        evaluator
    }

    pub fn eat(&mut self, mark: char) -> bool {
        self.tokens.next_if_eq(&Token::Mark(mark)).is_some()
    }

    pub fn spend(&mut self, value: Value) -> Value {
        self.work += TERM_COST + value.size();
        self.has_given_up |= self.work > crate::effects::MAX_WORK;
        value
    }

    /// Reads up to a closing bracket, and returns the last value of each part between commas.
    fn bracketed(&mut self) -> Vec<Value> {
        self.depth += 1;
        self.has_given_up |= self.depth > crate::MAX_DEPTH;
        let mut parts = Vec::new();
        let (mut part, mut key): (Option<Value>, Option<Value>) = (None, None);
        let (start, mut statement, mut can_redirect) = (self.tokens.clone(), None, false);
        while let Some(token) = self.tokens.peek().copied().filter(|_| !self.has_given_up) {
            let first = *statement.get_or_insert(token);
            // Elsewhere in awk, `>` and `<` compare.
            can_redirect |= matches!(token, Token::Name("print" | "printf" | "getline"));
            match token {
                Token::Mark(mark) if !"([{".contains(mark) => {
                    self.tokens.next();
                    match mark {
                        ')' | ']' | '}' => break,
                        ',' => parts.push(entry(key.take(), part.take())),
                        ':' if self.depth > 1 && part.as_ref().is_some_and(|it| !it.items.is_empty()) => {
                            key = part.take()
                        }
                        ':' if self.language == Language::Python => self.annotation(first, part.as_ref()),
                        '\n' | ';' => (statement, can_redirect) = (None, false),
                        '.' => drop(self.member_of(Value::default())),
                        '>' | '<' if self.language == Language::Awk && can_redirect => self.redirection(mark),
                        _ => {}
                    }
                }
                Token::Name(keyword @ ("for" | "def" | "function" | "as")) => {
                    self.tokens.next();
                    match keyword {
                        "for" if self.language == Language::Python && self.depth > 1 => {
                            part = Some(self.comprehension(start.clone()));
                        }
                        "for" => self.loop_header(),
                        "as" => self.alias(part.take().unwrap_or_default()),
                        _ => self.definition(None),
                    }
                }
                _ => part = Some(self.expression()),
            }
        }
        self.depth -= 1;
        parts.extend(part.map(|last| entry(key, Some(last))));
        parts
    }

    /// Reads `Type = value` after `name:` at the start of a statement.
    fn annotation(&mut self, first: Token<'a>, before: Option<&Value>) {
        if let Token::Name(name) = first
            && before.is_some_and(|value| value.name == name)
            && !matches!(name, "else" | "try" | "finally" | "except")
        {
            let value = self.expression();
            self.variables.insert(name, value);
        }
    }

    fn alias(&mut self, imported: Value) {
        if let Some(Token::Name(name)) = self.tokens.peek() {
            self.aliases.insert(name, imported.name);
        }
    }

    fn redirection(&mut self, mark: char) {
        self.eat('>');
        let paths = self.term();
        self.touch(if mark == '>' { Mode::Write } else { Mode::Read }, &paths, false);
    }

    /// Reads the `for` of a comprehension, and then its first expression again, now that the names are bound.
    fn comprehension(&mut self, start: Peekable<Tokens<'a>>) -> Value {
        self.loop_header();
        let end = std::mem::replace(&mut self.tokens, start);
        let element = self.expression();
        self.tokens = end;
        element
    }

    /// Binds the names of `for a, b in items` and `for (const a of items)`.
    fn loop_header(&mut self) {
        let mut names = Vec::new();
        let is_header = |token: &Token| matches!(token, Token::Name(_) | Token::Mark('(' | ')' | '[' | ']' | ','));
        while let Some(token) = self.tokens.next_if(is_header) {
            match token {
                Token::Name("in" | "of") => {
                    let (all, count) = (self.expression(), names.len());
                    let bound = names.into_iter().take(MAX_NAMES).enumerate();
                    return self.variables.extend(bound.map(|(index, name)| (name, all.element(index, count))));
                }
                Token::Name("const" | "let" | "var" | "await") => {}
                Token::Name(name) => names.push(name),
                _ => {}
            }
        }
    }

    fn expression(&mut self) -> Value {
        let mut targets = Vec::new();
        let mut value = loop {
            if self.language == Language::JavaScript && self.arrow_function(targets.last().copied()) {
                return Value::default();
            }
            if self.tokens.next_if_eq(&Token::Name("function")).is_some() {
                self.definition(targets.last().copied());
                return Value::default();
            }
            let first = self.tokens.peek().copied();
            let value = self.term();
            match first {
                Some(Token::Name(name)) if value.name == name && self.eat('=') && !self.eat('=') => targets.push(name),
                _ => break value,
            }
        };
        if self.language == Language::Python && self.eat('%') {
            let values = self.term().unpacked();
            value = self.spend(value.filled(&["%s", "%d"], values.iter()));
        }
        loop {
            let concatenates = self.eat('+') || (self.language == Language::Perlish && self.eat('.'));
            if !(concatenates || self.eat('/')) || self.has_given_up {
                break;
            }
            let next = self.term();
            value = self.spend(if value.is_list {
                Value::list(&[value, next])
            } else {
                value.joined(if concatenates { "" } else { "/" }, &next)
            });
        }
        while let Some(is_condition) = self.alternative().filter(|_| !self.has_given_up) {
            let other = self.term();
            if !is_condition {
                value = self.spend(Value::any_of(value.items.into_iter().chain(other.items)));
            }
        }
        for target in targets {
            // `cp = require('child_process')` keeps the module's name.
            let stored = self.spend(value.clone());
            self.variables.insert(target, stored);
            target.clone_into(&mut value.name);
        }
        value
    }

    /// Steps over an operator that offers another value, as `or` does, and says whether a condition follows instead.
    fn alternative(&mut self) -> Option<bool> {
        match self.language {
            Language::Python => {
                let operator = self.tokens.next_if(|token| matches!(token, Token::Name("or" | "if" | "else")))?;
                Some(operator == Token::Name("if"))
            }
            Language::JavaScript => {
                ['|', '?'].into_iter().any(|mark| self.eat(mark) && self.eat(mark)).then_some(false)
            }
            _ => None,
        }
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
                parts => Value::list(parts),
            },
        };
        loop {
            value = self.spend(value);
            if self.has_given_up {
                return value;
            } else if self.eat('[') {
                let index = self.bracketed().pop().unwrap_or_default();
                value = match &index.items[..] {
                    [name] if is_environment(&value) => Value::any_of((self.environment)(name)),
                    _ => Value::any_of(value.items),
                };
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
            let outer = std::mem::replace(&mut self.iterated, owner.clone());
            let arguments = self.bracketed();
            self.iterated = outer;
            if let Some(calls) = self.calls.get_mut(name).filter(|_| owner.name.is_empty()) {
                calls.push(arguments);
                return Value::default();
            }
            let original = self.aliases.get(name).filter(|_| owner.name.is_empty()).cloned();
            return self.call(owner, original.as_deref().unwrap_or(name), &arguments);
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
            _ if is_environment(owner) => (self.environment)(name).map(Value::text),
            "__dirname" => Some(Value::text(".")),
            "parent" => Some(owner.joined("/", &Value::text(".."))).filter(|_| !owner.items.is_empty()),
            _ if owner.name.is_empty() || name == "argv" => self.variables.get(name).cloned(),
            _ => None,
        };
        known.unwrap_or_default().named(name)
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

/// A dictionary's entry as the pair that a loop over it gives, and any other part as it is.
fn entry(key: Option<Value>, value: Option<Value>) -> Value {
    let value = value.unwrap_or_default();
    match key {
        Some(key) => Value::list(&[key, value]),
        None => value,
    }
}

pub(super) fn is_environment(value: &Value) -> bool {
    matches!(value.name.as_str(), "environ" | "env" | "ENV") && value.items.is_empty()
}
