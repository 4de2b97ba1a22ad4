//! Reading regexes and globs. Whatever is malformed is read as literal text.

use hookproof_script::Dialect;

use super::Node;

const DIGITS: &[(char, char)] = &[('0', '9')];
const SPACES: &[(char, char)] = &[(' ', ' '), ('\t', '\r')];
const WORD: &[(char, char)] = &[('a', 'z'), ('A', 'Z'), ('0', '9'), ('_', '_')];

/// Bounds on nesting and on counted repeats, which multiply.
const MOST_DEPTH: usize = 12;
const MOST_REPEATS: usize = 128;

struct Reader<'a> {
    rest: &'a [char],
    /// In POSIX basic syntax, the operators are the escaped characters.
    is_basic: bool,
    /// Between POSIX brackets, a backslash is itself.
    is_posix: bool,
}

pub(super) fn regex(text: &[char], dialect: Dialect) -> Node {
    Reader {
        rest: text,
        is_basic: dialect == Dialect::Basic,
        is_posix: matches!(dialect, Dialect::Basic | Dialect::Extended),
    }
    .either(0)
}

pub(super) fn glob(text: &[char]) -> Node {
    let mut reader = Reader { rest: text, is_basic: false, is_posix: true };
    let mut nodes = vec![Node::Start];
    while let Some(letter) = reader.next() {
        nodes.push(match letter {
            '*' => {
                // `**/` may stand for nothing at all.
                let _ = reader.take("*/") || reader.take("*");
                Node::anything()
            }
            '?' => Node::ANY,
            '[' if reader.rest.contains(&']') => reader.set(true),
            '{' if reader.rest.contains(&'}') => {
                let inside: Vec<_> = std::iter::from_fn(|| reader.next().filter(|it| *it != '}')).collect();
                Node::Either(
                    inside
                        .split(|it| *it == ',')
                        .map(|part| Node::Sequence(part.iter().copied().map(Node::char).collect()))
                        .collect(),
                )
            }
            '\\' => Node::char(reader.next().unwrap_or('\\')),
            _ => Node::char(letter),
        });
    }
    nodes.push(Node::End);
    Node::Sequence(nodes)
}

fn class(letter: char) -> Option<Node> {
    let ranges = match letter.to_ascii_lowercase() {
        'd' => DIGITS,
        's' => SPACES,
        'w' => WORD,
        _ => return None,
    };
    Some(Node::Set { ranges: ranges.to_vec(), negated: letter.is_ascii_uppercase() })
}

impl Reader<'_> {
    fn next(&mut self) -> Option<char> {
        self.rest.split_off_first().copied()
    }

    fn take(&mut self, text: &str) -> bool {
        let letters: Vec<_> = text.chars().collect();
        self.rest.strip_prefix(letters.as_slice()).map(|rest| self.rest = rest).is_some()
    }

    fn is_at(&self, operator: char) -> bool {
        if self.is_basic { self.rest.starts_with(&['\\', operator]) } else { self.rest.starts_with(&[operator]) }
    }

    fn operator(&mut self, operator: char) -> bool {
        let is_there = self.is_at(operator);
        self.rest = &self.rest[usize::from(is_there) * (1 + usize::from(self.is_basic))..];
        is_there
    }

    fn skip_past(&mut self, end: char) {
        while self.next().is_some_and(|it| it != end) {}
    }

    fn either(&mut self, depth: usize) -> Node {
        let mut branches = Vec::new();
        loop {
            let mut nodes = Vec::new();
            while !(self.rest.is_empty() || self.is_at('|') || depth > 0 && self.is_at(')')) {
                let atom = self.atom(depth);
                nodes.push(self.repeat(atom));
            }
            branches.push(if nodes.len() == 1 { nodes.remove(0) } else { Node::Sequence(nodes) });
            if !self.operator('|') {
                return if branches.len() == 1 { branches.remove(0) } else { Node::Either(branches) };
            }
        }
    }

    fn atom(&mut self, depth: usize) -> Node {
        if depth < MOST_DEPTH && self.operator('(') {
            return self.group(depth);
        }
        match self.next().unwrap_or_default() {
            '.' => Node::ANY,
            '^' => Node::Start,
            '$' => Node::End,
            '[' if self.rest.contains(&']') => self.set(false),
            '\\' => match self.next().unwrap_or('\\') {
                'b' => Node::Boundary,
                '<' | '>' if self.is_posix => Node::Boundary,
                'A' => Node::Start,
                'Z' | 'z' => Node::End,
                'B' | 'K' | '1'..='9' => Node::Sequence(Vec::new()),
                letter => class(letter).unwrap_or_else(|| Node::char(self.escaped(letter))),
            },
            letter => Node::char(letter),
        }
    }

    fn escaped(&mut self, letter: char) -> char {
        let digits = match letter {
            'n' => return '\n',
            't' => return '\t',
            'r' => return '\r',
            'x' => 2,
            'u' => 4,
            _ => return letter,
        };
        let code =
            self.rest.get(..digits).and_then(|digits| u32::from_str_radix(&digits.iter().collect::<String>(), 16).ok());
        code.and_then(char::from_u32).inspect(|_| self.rest = &self.rest[digits..]).unwrap_or(letter)
    }

    fn group(&mut self, depth: usize) -> Node {
        let looks = [("?=", true, false), ("?!", true, true), ("?<=", false, false), ("?<!", false, true)];
        let look = looks.into_iter().find(|(opening, ..)| self.take(opening));
        if look.is_none() && (self.take("?P<") || self.take("?<")) {
            self.skip_past('>');
        } else if look.is_none() && self.take("?") {
            self.rest = &self.rest[self.rest.iter().take_while(|it| it.is_ascii_alphabetic() || **it == '-').count()..];
            let _ = self.take(":") || self.take(">");
        }
        let node = self.either(depth + 1);
        self.operator(')');
        match look {
            Some((_, ahead, negated)) => Node::Look { node: Box::new(node), ahead, negated },
            None => node,
        }
    }

    fn repeat(&mut self, node: Node) -> Node {
        let (least, most) = if self.take("*") {
            (0, None)
        } else if self.operator('+') {
            (1, None)
        } else if self.operator('?') {
            (0, Some(1))
        } else if let Some(bounds) = self.bounds() {
            bounds
        } else {
            return node;
        };
        // Lazy and possessive repeats accept much the same texts.
        let _ = !self.is_basic && (self.take("?") || self.take("+"));
        let limit = if matches!(node, Node::Set { .. }) { MOST_REPEATS } else { 4 };
        Node::Repeat { node: Box::new(node), least: least.min(limit), most }
    }

    fn bounds(&mut self) -> Option<(usize, Option<usize>)> {
        let end = self.rest.iter().position(|it| *it == '}').filter(|_| self.is_at('{'))?;
        let inside: String = self.rest[..end].iter().filter(|it| !matches!(it, '{' | '\\')).collect();
        let (least, most) = inside.split_once(',').unwrap_or((&inside, &inside));
        let bounds = (if least.is_empty() && !most.is_empty() { 0 } else { least.parse().ok()? }, most.parse().ok());
        self.rest = &self.rest[end + 1..];
        Some(bounds)
    }

    fn set(&mut self, is_glob: bool) -> Node {
        let negated = self.take("^") || is_glob && self.take("!");
        let mut ranges = Vec::new();
        while let Some(mut letter) = self.next().filter(|it| *it != ']' || ranges.is_empty()) {
            if letter == '[' && self.take(":") {
                ranges.extend(match self.rest {
                    ['s', ..] | ['b', ..] => SPACES,
                    ['d', ..] | ['x', ..] => DIGITS,
                    ['u', ..] => &[('A', 'Z')],
                    ['l', ..] => &[('a', 'z')],
                    ['a', 'l', 'p', ..] => &WORD[..2],
                    ['p', 'u', ..] => &[('!', '/')],
                    _ => &WORD[..3],
                });
                self.skip_past(']');
                continue;
            }
            if letter == '\\' && !self.is_posix {
                let escape = self.next().unwrap_or('\\');
                if let Some(Node::Set { ranges: more, negated }) = class(escape) {
                    ranges.extend(if negated { vec![('!', '~')] } else { more });
                    continue;
                }
                letter = self.escaped(escape);
            }
            match *self.rest {
                ['-', last, ..] if last != ']' => {
                    ranges.push((letter, last));
                    self.rest = &self.rest[2..];
                }
                _ => ranges.push((letter, letter)),
            }
        }
        Node::Set { ranges, negated }
    }
}
