//! jq filters. The input is the name `.`, and a function is a method of it whose name starts with `jq:`.

use super::{Code, unescape};
use crate::Span;
use crate::ir::{Access, Binding, Kind, Node};

/// Longer or deeper filters are not read, which bounds the depth of the result.
const MAX_DEPTH: usize = 100;

/// Binary operators, the loosest first. Within a level, one that starts another comes after it.
const OPERATORS: [&[&str]; 7] = [
    &["//"],
    &["|=", "+=", "="],
    &["or"],
    &["and"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// `None` if the filter uses syntax that is not modelled.
pub(crate) fn lower(code: &Code) -> Option<Node> {
    let mut parser = Parser { code, at: 0, depth: 0 };
    let filter = parser.pipe(true)?;
    parser.rest().is_empty().then_some(filter)
}

struct Parser<'a> {
    code: &'a Code<'a>,
    at: usize,
    depth: usize,
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl<'a> Parser<'a> {
    /// What is left, after blanks and comments.
    fn rest(&mut self) -> &'a str {
        loop {
            let rest = self.code.text[self.at..].trim_start();
            self.at = self.code.text.len() - rest.len();
            if !rest.starts_with('#') {
                return rest;
            }
            self.at += rest.find('\n').unwrap_or(rest.len());
        }
    }

    fn start(&mut self) -> usize {
        self.rest();
        self.at
    }

    fn eat(&mut self, token: &str) -> bool {
        let before = self.at;
        let runs_on = |after: &str| match token {
            "|" | "=" | "+" => after.starts_with('='),
            "/" => after.starts_with('/'),
            _ => token.ends_with(is_name_character) && after.starts_with(is_name_character),
        };
        let found = self.rest().strip_prefix(token).is_some_and(|after| !runs_on(after));
        self.at = if found { self.at + token.len() } else { before };
        found
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn since(&self, start: usize) -> Span {
        self.code.span(start..self.at)
    }

    fn deeper(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth < MAX_DEPTH).then_some(())
    }

    /// A name that starts right here.
    fn name(&mut self) -> Option<(&'a str, Span)> {
        let (start, rest) = (self.at, &self.code.text[self.at..]);
        let length = rest.find(|character| !is_name_character(character)).unwrap_or(rest.len());
        self.at += length;
        (length > 0).then(|| (&rest[..length], self.since(start)))
    }

    fn pipe(&mut self, with_commas: bool) -> Option<Node> {
        let (start, depth) = (self.start(), self.depth);
        self.deeper()?;
        let mut outputs = vec![self.binary(0)?];
        while with_commas && self.eat(",") {
            outputs.push(self.binary(0)?);
        }
        let at = self.since(start);
        let mut node = if outputs.len() == 1 { outputs.pop()? } else { Node::new(&at, Kind::Opaque(outputs)) };
        if self.eat("as") {
            self.expect("$")?;
            let variable = Node::name(&at, &format!("${}", self.name()?.0));
            self.expect("|")?;
            let statements = vec![Node::assign(&at, variable, node, Binding::Local), self.pipe(with_commas)?];
            node = Node::new(&at, Kind::Block(statements));
        } else if self.eat("|") {
            let next = self.pipe(with_commas)?;
            node = Node::new(&self.since(start), Kind::Pipe(Box::new([node, next])));
        }
        self.depth = depth;
        Some(node)
    }

    fn binary(&mut self, level: usize) -> Option<Node> {
        let Some(operators) = OPERATORS.get(level) else { return self.postfix() };
        let (start, depth) = (self.start(), self.depth);
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            self.deeper()?;
            let right = self.binary(level + 1)?;
            let at = self.since(start);
            left = match *operator {
                "=" | "|=" | "+=" => {
                    let value = if *operator == "=" { right } else { Node::new(&at, Kind::Opaque(vec![right])) };
                    let update = Node::assign(&at, left, value, Binding::Local);
                    let updated = Node::new(&at, Kind::Block(vec![update, Node::name(&at, ".")]));
                    Node::new(&at, Kind::Pipe(Box::new([Node::name(&at, "."), updated])))
                }
                _ => Node::operation(&at, operator, left, right),
            };
        }
        self.depth = depth;
        Some(left)
    }

    fn postfix(&mut self) -> Option<Node> {
        let (start, depth) = (self.start(), self.depth);
        self.depth += 2;
        self.deeper()?;
        let mut node = self.term()?;
        loop {
            let rest = &self.code.text[self.at..];
            let key = if rest.starts_with('?') {
                self.at += 1;
                continue;
            } else if rest.starts_with('[') || rest.starts_with(".[") {
                self.at += rest.find('[')? + 1;
                self.index()?
            } else if rest.starts_with('.') {
                self.at += 1;
                self.key()?
            } else {
                self.depth = depth;
                return Some(node);
            };
            self.deeper()?;
            node = Node::member(&self.since(start), node, key, Access::Optional);
        }
    }

    /// What follows a `[`. Anything but a plain index is an unknown key.
    fn index(&mut self) -> Option<Node> {
        let start = self.at;
        let mut parts = Vec::new();
        while !self.eat("]") {
            parts.push(if self.eat(":") { Node::new(&self.since(start), Kind::Null) } else { self.pipe(true)? });
        }
        if parts.len() == 1 { parts.pop() } else { Some(Node::new(&self.since(start), Kind::Opaque(parts))) }
    }

    fn key(&mut self) -> Option<Node> {
        if self.code.text[self.at..].starts_with('"') {
            return self.string(None);
        }
        self.name().map(|(name, at)| Node::literal(&at, name))
    }

    fn term(&mut self) -> Option<Node> {
        let (start, rest) = (self.start(), self.rest());
        let kind = match rest.chars().next()? {
            '"' => return self.string(None),
            '.' => {
                // The dot before a key is left for `postfix`.
                self.at += usize::from(!rest[1..].starts_with(|next| is_name_character(next) || next == '"'));
                Kind::Name(".".into())
            }
            '$' => {
                self.at += 1;
                Kind::Name(format!("${}", self.name()?.0).into())
            }
            '0'..='9' | '-' => {
                let length =
                    1 + rest[1..].find(|next: char| !next.is_ascii_digit() && next != '.').unwrap_or(rest.len() - 1);
                self.at += length;
                Kind::Number(rest[..length].parse().ok()?)
            }
            '(' => {
                self.at += 1;
                let inner = self.pipe(true)?;
                self.expect(")")?;
                inner.kind
            }
            '[' => {
                self.at += 1;
                match self.index()? {
                    Node { kind: Kind::Opaque(items), .. } => Kind::List(items),
                    item => Kind::List(vec![item]),
                }
            }
            '{' => self.object()?,
            _ if self.eat("if") => self.conditional()?,
            _ if self.eat("try") => {
                let body = self.postfix()?;
                if self.eat("catch") { Kind::Or(vec![body, self.postfix()?]) } else { body.kind }
            }
            _ => self.function()?,
        };
        Some(Node::new(&self.since(start), kind))
    }

    /// A format, as in `@sh "…"`, is applied to each interpolation.
    fn string(&mut self, format: Option<&str>) -> Option<Node> {
        let start = self.at;
        self.at += 1;
        let mut pieces = Vec::new();
        loop {
            let (from, rest) = (self.at, &self.code.text[self.at..]);
            let length = rest.find(['"', '\\'])?;
            self.at += length;
            pieces.push(Node::literal(&self.since(from), &rest[..length]));
            let (from, rest) = (self.at, &rest[length..]);
            if rest.starts_with('"') {
                self.at += 1;
                return Some(Node::new(&self.since(start), Kind::Template(pieces)));
            } else if rest.starts_with("\\(") {
                self.at += 2;
                let value = self.pipe(true)?;
                pieces.push(match format {
                    Some(format) => apply(format, &value.at.clone(), value, Vec::new()),
                    None => value,
                });
                self.expect(")")?;
            } else {
                let escape = rest.get(..if rest.starts_with("\\u") { 6 } else { 2 })?;
                self.at += escape.len();
                pieces.push(Node::literal(&self.since(from), &unescape(escape)));
            }
        }
    }

    fn object(&mut self) -> Option<Kind> {
        self.at += 1;
        let mut entries = Vec::new();
        while !self.eat("}") {
            let is_variable = self.eat("$");
            let key = if self.rest().starts_with('(') { self.postfix()? } else { self.key()? };
            let value = match &key.kind {
                _ if self.eat(":") => self.pipe(false)?,
                Kind::Literal(name) if is_variable => Node::name(&key.at, &format!("${name}")),
                Kind::Literal(name) => {
                    Node::member(&key.at, Node::name(&key.at, "."), Node::literal(&key.at, name), Access::Optional)
                }
                _ => return None,
            };
            entries.push((Some(key), value));
            self.eat(",");
        }
        Some(Kind::Map(entries))
    }

    fn conditional(&mut self) -> Option<Kind> {
        let mut arms = Vec::new();
        while arms.is_empty() || self.eat("elif") {
            let condition = self.pipe(true)?;
            self.expect("then")?;
            arms.push((condition, self.pipe(true)?));
        }
        let otherwise = if self.eat("else") { self.pipe(true)? } else { Node::name(&self.since(self.at), ".") };
        self.expect("end")?;
        Some(Kind::If(arms, Some(Box::new(otherwise))))
    }

    fn function(&mut self) -> Option<Kind> {
        let is_format = self.eat("@");
        let (name, at) = self.name()?;
        if is_format && self.rest().starts_with('"') {
            return Some(self.string(Some(name))?.kind);
        }
        let mut arguments = Vec::new();
        while self.eat(if arguments.is_empty() { "(" } else { ";" }) {
            arguments.push(self.pipe(true)?);
        }
        if !arguments.is_empty() {
            self.expect(")")?;
        }
        let input = Node::name(&at, ".");
        Some(match name {
            "def" | "reduce" | "foreach" | "label" => return None,
            "true" | "false" => Kind::Bool(name == "true"),
            "null" => Kind::Null,
            "empty" => Kind::Nothing,
            "env" => Kind::Name("$ENV".into()),
            "not" => input.negated().kind,
            "select" => Kind::If(vec![(arguments.pop()?, input)], None),
            _ => apply(name, &at, input, arguments).kind,
        })
    }
}

fn apply(function: &str, at: &Span, input: Node, arguments: Vec<Node>) -> Node {
    let method = Node::member(at, input, Node::literal(at, &format!("jq:{function}")), Access::Optional);
    Node::call(at, method, arguments)
}
