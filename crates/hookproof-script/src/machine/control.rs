//! Conditions, loops and jumps.

use super::Machine;
use super::paths::{Outcome, State};
use super::value::Value;
use crate::ir::{Binding, Kind, Name, Node, Shell};
use crate::{Language, MaskKind, Span};

/// A longer list is not gone through item by item.
const MAX_UNROLLED: usize = 160;
/// The most rounds that nested loops are unrolled to.
const MAX_ROUNDS: usize = 2000;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum JumpKind {
    Exit,
    Return,
    Break,
    Continue,
    /// With the error's class.
    Throw(Option<Name>),
}

/// A path that has left its statement, and waits for the construct that it leads to.
pub(crate) struct Jump {
    pub kind: JumpKind,
    pub state: State,
    pub value: Value,
    pub at: Span,
}

impl Machine<'_> {
    pub fn jump(&mut self, kind: JumpKind, value: Value, at: &Span) -> Value {
        if let Some(state) = self.suspend() {
            self.jumps.push(Jump { kind, state, value, at: at.clone() });
        }
        Value::Unset
    }

    /// Runs `body`, and gives the paths that reach its end or jump out of it in this way.
    pub fn until(&mut self, kind: &JumpKind, body: impl FnOnce(&mut Self) -> Value) -> Vec<Outcome> {
        let mark = self.jumps.len();
        let value = body(self);
        let landed = self.jumps.extract_if(mark.., |jump| jump.kind == *kind);
        let mut outcomes: Vec<_> = landed.map(|jump| (jump.state, jump.value)).collect();
        outcomes.extend(self.suspend().map(|state| (state, value)));
        outcomes
    }

    /// Runs `body`, and goes on with every path that reaches its end or jumps out of it in this way.
    pub fn landing(&mut self, kind: &JumpKind, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let outcomes = self.until(kind, body);
        self.join(outcomes)
    }

    pub(super) fn block(&mut self, statements: &[Node]) -> Value {
        let mut value = Value::Unset;
        for (index, statement) in statements.iter().enumerate() {
            if !self.is_live {
                break;
            }
            value = self.evaluate(statement);
            if index + 1 < statements.len() && self.process.language == Language::Shell && is_command(statement) {
                self.note_mask(&value, MaskKind::Ignored, &statement.at);
            }
        }
        value
    }

    /// Evaluates something whose failure is expected.
    fn tolerating(&mut self, node: &Node) -> Value {
        let is_shell = usize::from(self.process.language == Language::Shell);
        self.tolerance += is_shell;
        let value = self.evaluate(node);
        self.tolerance -= is_shell;
        value
    }

    fn decide(&mut self, condition: &Node) -> (Value, Option<State>, Option<State>) {
        let value = self.tolerating(condition);
        let (yes, no) = self.fork(&value, &condition.at);
        self.untaken += usize::from(yes.is_none() || no.is_none());
        (value, yes, no)
    }

    pub(super) fn conditional(&mut self, arms: &[(Node, Node)], otherwise: Option<&Node>) -> Value {
        let mut outcomes = Vec::new();
        for (condition, body) in arms {
            let (_, yes, no) = self.decide(condition);
            self.follow(yes, &mut outcomes, |machine| machine.evaluate(body));
            if !self.resume(no) {
                break;
            }
        }
        let rest = self.suspend();
        self.follow(rest, &mut outcomes, |machine| otherwise.map(|body| machine.evaluate(body)).unwrap_or_default());
        self.join(outcomes)
    }

    pub(super) fn negation(&mut self, operand: &Node) -> Value {
        let value = self.tolerating(operand);
        self.not(&value, &operand.at)
    }

    /// `and` stops at a false operand, `or` at a true one.
    pub(super) fn logical(&mut self, operands: &[Node], stops_at: bool, at: &Span) -> Value {
        // A fallback that is itself empty changes nothing that matters, and is not worth a branch.
        let operands = match operands {
            [before @ .., last] if stops_at && !before.is_empty() && is_empty_constant(last) => before,
            _ => operands,
        };
        let Some((last, before)) = operands.split_last() else { return Value::Bool(!stops_at) };
        let mut outcomes = Vec::new();
        for operand in before {
            let (value, yes, no) = self.decide(operand);
            let (stops, goes_on) = if stops_at { (yes, no) } else { (no, yes) };
            outcomes.extend(stops.map(|state| (state, value.clone())));
            if !self.resume(goes_on) {
                break;
            }
            if stops_at && is_command(operand) {
                self.note_mask(&value, MaskKind::Or, &at.with(operand.at.end.min(at.end)..at.end));
            }
        }
        let rest = self.suspend();
        self.follow(rest, &mut outcomes, |machine| machine.evaluate(last));
        self.join(outcomes)
    }

    pub(super) fn for_loop(&mut self, [target, items, body]: &[Node; 3]) -> Value {
        let items = self.evaluate(items);
        let binding = if self.process.language == Language::Shell { Binding::Nearest } else { Binding::Local };
        self.each(&items, &target.at, &mut |machine, item| {
            machine.assign(target, item.clone(), binding);
            let value = machine.evaluate(body);
            if let Kind::Block(statements) = &body.kind
                && let Some(last) = statements.last().filter(|last| is_command(last))
            {
                machine.note_mask(&value, MaskKind::Ignored, &last.at);
            }
            value
        })
    }

    /// Runs `body` for the items of a value, and gives the list of its results.
    pub fn each(&mut self, items: &Value, at: &Span, body: &mut dyn FnMut(&mut Self, &Value) -> Value) -> Value {
        let items = if items.is_named("stdin") { Value::list(vec![self.read_input(at)]) } else { self.settled(items) };
        let items = match items {
            // Of JavaScript's maps only a `Map` can be gone through, and it gives pairs.
            Value::Map(_) if self.is_javascript() => self.entries(&items, |key, value| Value::list(vec![key, value])),
            Value::Map(_) => self.keys(&items),
            _ => items,
        };
        let (rounds, repeats) = (self.rounds, self.repeats);
        let mut results = Vec::new();
        self.landing(&JumpKind::Break, |machine| {
            let mut round = |machine: &mut Self, item: &Value| {
                let is_set = machine.is_set(item);
                let run = |machine: &mut Self| {
                    let item = machine.settled(item);
                    machine.landing(&JumpKind::Continue, |machine| body(machine, &item))
                };
                machine.branch(&is_set, at, run, |_| Value::Unset)
            };
            match &items {
                Value::List(list) if list.items.len() <= MAX_UNROLLED && list.items.len() * rounds <= MAX_ROUNDS => {
                    machine.rounds *= list.items.len().max(1);
                    for item in &list.items {
                        results.push(round(machine, item));
                    }
                }
                _ => {
                    let count = items.known_length();
                    machine.repeats = repeats.saturating_mul(count.max(1));
                    let item = machine.any_item(&items);
                    let may_stop =
                        |machine: &mut Self| (machine.is_live.then(|| machine.state.clone()), machine.suspend());
                    let result = match count {
                        0 => machine.repeat(may_stop, |machine| round(machine, &item)),
                        _ => {
                            let result = round(machine, &item);
                            machine.repeatedly(result, at)
                        }
                    };
                    let is_sized = matches!(result, Value::Data(_)) && count > 1 && result.known_length() > count;
                    results.push(if is_sized { result } else { machine.one_of(vec![result, Value::Unset]) });
                }
            }
            Value::Unset
        });
        (self.rounds, self.repeats) = (rounds, repeats);
        self.flattened(results)
    }

    /// An item that a loop adds to a list. If it is text, it gets the length that all the rounds add up to.
    pub fn repeatedly(&self, item: Value, at: &Span) -> Value {
        /// Shorter text is worth more for what it says than for its length.
        const LONG: usize = 2000;
        if self.repeats > 1 && matches!(item, Value::Text(_)) && item.sketch().len().saturating_mul(self.repeats) > LONG
        {
            item.repeated(self.repeats as f64, at)
        } else {
            item
        }
    }

    /// A list of results, in which one that was spread gives its items.
    fn flattened(&mut self, results: Vec<Value>) -> Value {
        let mut items = Vec::new();
        for result in results {
            match result.entry(Self::SPREAD) {
                Some(Value::List(list)) => items.extend(list.items.iter().cloned()),
                _ => items.push(self.map(&result, &mut |machine, leaf| {
                    leaf.entry(Self::SPREAD).map_or_else(|| leaf.clone(), |spread| machine.any_item(spread))
                })),
            }
        }
        Value::list(items)
    }

    pub(super) fn while_loop(&mut self, [condition, body]: &[Node; 2]) -> Value {
        let decide = |machine: &mut Self| {
            let (_, yes, no) = machine.decide(condition);
            (yes, no)
        };
        let round = |machine: &mut Self| machine.landing(&JumpKind::Continue, |machine| machine.evaluate(body));
        self.landing(&JumpKind::Break, |machine| machine.repeat(decide, round));
        Value::Unset
    }

    /// Runs a loop whose length is unknown. One round stands for all, unless constants closed a branch in it that
    /// the next round might open.
    fn repeat(
        &mut self,
        mut decide: impl FnMut(&mut Self) -> (Option<State>, Option<State>),
        mut round: impl FnMut(&mut Self) -> Value,
    ) -> Value {
        let mut outcomes = Vec::new();
        let mut value = Value::Unset;
        self.open_loops += 1;
        for _ in 0..if self.open_loops <= 2 { 2 } else { 1 } {
            let (goes_on, stops) = decide(self);
            outcomes.extend(stops.map(|state| (state, value.clone())));
            let untaken = self.untaken;
            if self.resume(goes_on) {
                value = round(self);
            }
            if !self.is_live || untaken == self.untaken {
                break;
            }
        }
        self.open_loops -= 1;
        outcomes.extend(self.suspend().map(|state| (state, value)));
        self.join(outcomes)
    }
}

fn is_command(node: &Node) -> bool {
    match &node.kind {
        Kind::Shell(shell) => matches!(**shell, Shell::Settle(..)),
        Kind::And(operands) | Kind::Or(operands) => operands.first().is_some_and(is_command),
        _ => false,
    }
}

fn is_empty_constant(node: &Node) -> bool {
    match &node.kind {
        Kind::Template(pieces) => {
            pieces.iter().all(|piece| matches!(&piece.kind, Kind::Literal(text) if text.is_empty()))
        }
        Kind::Null | Kind::Nothing => true,
        _ => false,
    }
}
