//! A program's own functions. Their parameters are bound to whatever the pass before saw them called with.

use std::collections::HashMap;

use super::evaluate::Evaluator;
use super::tokens::Token;
use super::value::{MAX_NAMES, Value};

/// For each function that a program defines, the arguments of each call.
pub(super) type Calls<'a> = HashMap<&'a str, Vec<Vec<Value>>>;

impl<'a> Evaluator<'a> {
    /// Reads `name(parameters)` after `def` or `function`. One without a name goes by the variable that it is put in.
    pub(super) fn definition(&mut self, variable: Option<&'a str>) {
        let name = match self.tokens.next_if(|token| matches!(token, Token::Name(_))) {
            Some(Token::Name(name)) => Some(name),
            _ => variable,
        };
        if self.eat('(') {
            let parameters = self.parameters();
            self.define(name, &parameters);
        }
    }

    /// Reads the head of `(a, b) => …` or `a => …`, if one comes next.
    pub(super) fn arrow_function(&mut self, name: Option<&'a str>) -> bool {
        let start = self.tokens.clone();
        self.tokens.next_if_eq(&Token::Name("async"));
        let parameters = match self.tokens.next() {
            Some(Token::Name(only)) => vec![only],
            Some(Token::Mark('(')) => self.parameters(),
            _ => Vec::new(),
        };
        let is_function = self.eat('=') && self.eat('>');
        if is_function {
            self.define(name, &parameters);
        } else {
            self.tokens = start;
        }
        is_function
    }

    /// Reads up to the `)`, and returns the first name after each comma.
    fn parameters(&mut self) -> Vec<&'a str> {
        const MOST_TOKENS: usize = 64;
        let (mut names, mut is_first) = (Vec::new(), true);
        for token in self.tokens.by_ref().take(MOST_TOKENS).take_while(|token| *token != Token::Mark(')')) {
            match token {
                Token::Name(name) if std::mem::take(&mut is_first) => names.push(name),
                Token::Mark(',') => is_first = true,
                _ => {}
            }
        }
        names.truncate(MAX_NAMES);
        names
    }

    /// A function without a name is taken for the callback of the list whose method is being called.
    fn define(&mut self, name: Option<&'a str>, parameters: &[&'a str]) {
        for (index, parameter) in parameters.iter().enumerate() {
            let value = match name {
                Some(name) => {
                    let calls = self.earlier_calls.get(name).into_iter().flatten();
                    let given = calls.filter_map(|all| all.iter().find(|it| it.name == *parameter).or(all.get(index)));
                    Value::any_of(given.flat_map(Value::as_texts))
                }
                None => self.iterated.element(index, parameters.len()),
            };
            let value = self.spend(value);
            self.variables.insert(parameter, value);
        }
        if let Some(name) = name {
            self.calls.entry(name).or_default();
        }
    }
}
