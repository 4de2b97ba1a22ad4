//! Shell: `[ ]`, `[[ ]]` and arithmetic.

use hookproof_shell::syntax::{Command, Compound, Script, Word};

use super::words::variable;
use super::{Lowering, covering};
use crate::ir::{Binding, Kind, Node, Operator, Shell};
use crate::{Dialect, PatternKind, Span};

/// Brackets and negations within one condition.
const MAX_DEPTH: usize = 8;

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The runs of words between those operators that no bracket encloses.
fn split<'a>(words: &'a [Word], operators: [&str; 2]) -> Vec<&'a [Word]> {
    let (mut open, mut position) = (0_usize, 0);
    let runs = words.split(|word| {
        position += 1;
        match word.raw.as_str() {
            "(" | "\\(" => open += 1,
            ")" | "\\)" => open = open.saturating_sub(1),
            _ => {}
        }
        open == 0 && position > 1 && operators.contains(&word.raw.as_str())
    });
    runs.collect()
}

/// The counter and the number of rounds of `for ((n = 0; n < 9; n++))`.
pub(super) fn counting(header: &Script) -> Option<(&str, f64)> {
    let Command::Compound(Compound::Arithmetic(header), _) = header.pipelines.first()?.commands.first()? else {
        return None;
    };
    let [start, bound, step] = header.raw.split(';').collect::<Vec<_>>()[..] else { return None };
    let ((counter, from), (_, to)) = (start.split_once('=')?, bound.split_once('<')?);
    let number = |text: &str| text.trim_start_matches('=').trim().parse::<f64>().ok();
    let rounds = number(to)? - number(from)? + f64::from(to.starts_with('='));
    step.contains("++").then_some((counter.trim(), rounds))
}

impl Lowering<'_> {
    /// `extended` is for `[[ ]]`, where the right side of `==` is a pattern.
    pub(super) fn condition(&mut self, words: &[Word], at: &Span, extended: bool) -> Node {
        self.nested_condition(words, at, extended, 0)
    }

    fn nested_condition(&mut self, words: &[Word], within: &Span, extended: bool, depth: usize) -> Node {
        let (Some(first), Some(last), true) = (words.first(), words.last(), depth < MAX_DEPTH) else {
            return Node::new(within, Kind::Opaque(Vec::new()));
        };
        let at = covering(&self.span_of(first), &self.span_of(last));
        let mut inner = |words| self.nested_condition(words, &at, extended, depth + 1);
        for (operators, combine) in [(["||", "-o"], Kind::Or as fn(_) -> _), (["&&", "-a"], Kind::And)] {
            let runs = split(words, operators);
            if runs.len() > 1 {
                return Node::new(&at, combine(runs.into_iter().map(inner).collect()));
            }
        }
        match words {
            [not, rest @ ..] if not.raw == "!" => inner(rest).negated(),
            [open, inside @ .., _] if matches!(open.raw.as_str(), "(" | "\\(") => inner(inside),
            [operand] => self.word(operand).value.negated().negated(),
            [operator, operand] => self.unary(&operator.raw, operand, &at),
            [left, operator, right] => self.binary(left, operator, right, &at, extended),
            _ => Node::new(&at, Kind::Opaque(words.iter().map(|word| self.word(word).value).collect())).negated(),
        }
    }

    fn unary(&mut self, operator: &str, operand: &Word, at: &Span) -> Node {
        let value = self.word(operand).value;
        match operator {
            "-z" | "-n" => {
                let is_empty = Node::binary(at, Operator::Equals, value, Node::literal(at, ""));
                if operator == "-z" { is_empty } else { is_empty.negated() }
            }
            "-e" | "-f" | "-d" | "-x" | "-r" | "-s" => Node::shell(at, Shell::Exists(value)),
            "-p" if crate::machine::is_stdin_device(&operand.value()) => Node::shell(at, Shell::InputIsPipe),
            // A hook has no terminal.
            "-t" => Node::new(at, Kind::Bool(false)),
            _ => Node::new(at, Kind::Opaque(vec![value])).negated(),
        }
    }

    fn binary(&mut self, left: &Word, operator: &Word, right: &Word, at: &Span, extended: bool) -> Node {
        let left = self.word(left).value;
        let mut matching = |left, kind| Node::shell(at, Shell::Match(left, self.pattern(right), kind));
        let spelling = match operator.raw.as_str() {
            "=~" => return matching(left, PatternKind::Regex(Dialect::Extended)),
            "=" | "==" if extended => return matching(left, PatternKind::Glob),
            "!=" if extended => return matching(left, PatternKind::Glob).negated(),
            "==" => {
                self.bashism(&self.span_of(operator), "== in [ ]", false);
                "=="
            }
            "=" | "-eq" => "==",
            "!=" | "-ne" => "!=",
            "-lt" => "<",
            "-le" => "<=",
            "-gt" | "-nt" => ">",
            "-ge" => ">=",
            _ => "",
        };
        Node::operation(at, spelling, left, self.word(right).value).negated().negated()
    }

    /// Follows one comparison, sum or update of plain operands, which is what counters need.
    pub(super) fn arithmetic(&mut self, expression: &Word) -> Node {
        let at = self.span_of(expression);
        let text = expression.raw.trim();
        let operand = |text: &str| {
            let name = text.trim().trim_start_matches('$').trim_matches(['{', '}']);
            name.parse()
                .map(|number| Node::new(&at, Kind::Number(number)))
                .ok()
                .or(is_name(name).then(|| variable(&at, name)))
        };
        if let Some(name) = text.strip_suffix("++").filter(|name| is_name(name)) {
            return Node::shell(&at, Shell::Increment(name.into()));
        }
        let updated = text.strip_prefix("++").or(text.split_once("+=").map(|(name, _)| name.trim()));
        if let Some(name) = updated.filter(|name| is_name(name)) {
            let sum = Node::binary(&at, Operator::Add, variable(&at, name), Node::new(&at, Kind::Number(1.0)));
            return Node::assign(&at, Node::name(&at, name), sum, Binding::Nearest);
        }
        let operation = ["==", "!=", "<=", ">=", "<", ">", "+", "*"].into_iter().find_map(|operator| {
            let (left, right) = text.split_once(operator)?;
            Some(Node::operation(&at, operator, operand(left)?, operand(right)?))
        });
        let plain = || operand(text).map(|value| Node::call(&at, Node::name(&at, "int"), vec![value]));
        operation.or_else(plain).unwrap_or_else(|| {
            let mut statements = vec![self.word(expression).value];
            let unknown = || Node::call(&at, Node::name(&at, "%number"), Vec::new());
            if let Some(name) = text.split(['=', '-']).next().map(str::trim).filter(|name| is_name(name))
                && (text.contains("--") || (text.contains('=') && !text.contains("==")))
            {
                statements.push(Node::assign(&at, Node::name(&at, name), unknown(), Binding::Nearest));
            }
            statements.push(unknown());
            let number = Node::new(&at, Kind::Block(statements));
            if text.contains(['<', '>']) {
                Node::binary(&at, Operator::Greater, number, Node::new(&at, Kind::Number(0.0)))
            } else {
                number
            }
        })
    }
}
