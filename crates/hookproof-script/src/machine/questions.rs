//! Truth, comparison and matching. Each answer is `true`, `false`, or a choice between them that rests on a test.

use super::Machine;
use super::paths::Join;
use super::value::{Data, Piece, Value};
use crate::{Check, Pattern, PatternKind, Span, Status, StdinReadKind, Subject, Test};

/// With more pairs of alternatives than this, one operand is summarised.
const MAX_PAIRS: usize = 4096;

impl Machine<'_> {
    /// Records a test, and gives its answer.
    pub fn ask(&mut self, subject: Subject, check: Check, at: &Span) -> Value {
        self.facts.tests.push(Test { at: at.clone(), subject, check });
        self.joins.push(Join::Test(self.facts.tests.len() - 1));
        Value::either(self.joins.len() - 1, vec![(0, Value::Bool(true)), (1, Value::Bool(false))])
    }

    /// Asks about data, unless the same has been asked before.
    fn ask_of(&mut self, data: &Data, check: Check, at: &Span) -> Value {
        if let (true, Some(read)) = (data.is_payload(), data.read) {
            self.facts.field_reads[read].tested = true;
        }
        if self.process.is_input_pending && self.is_at_top() && data.is_payload() && matches!(check, Check::Matches(_))
        {
            self.note_read(StdinReadKind::TooEarly, at);
        }
        let question = match &check {
            Check::Present => String::new(),
            Check::Matches(pattern) => format!("{:?}{}{}", pattern.kind, pattern.ignore_case, pattern.text),
            _ => return self.ask(data.subject.clone(), check, at),
        };
        let mut answers = data.answers.borrow_mut();
        answers.entry(question).or_insert_with(|| self.ask(data.subject.clone(), check, at)).clone()
    }

    pub fn ask_about(&mut self, value: &Value, check: Check, at: &Span) -> Value {
        match value {
            Value::Data(data) => self.ask_of(data, check, at),
            Value::Code(exit) | Value::Status(exit) => {
                let subject = if let Status::FailureOf(name) = &exit.status {
                    Subject::Program(name.clone())
                } else {
                    Subject::Unknown
                };
                self.ask(subject, check, at)
            }
            _ => self.ask_of(&value.summary(), check, at),
        }
    }

    pub fn truth(&mut self, value: &Value, at: &Span) -> Value {
        self.map(value, &mut |machine, leaf| match leaf {
            Value::Bool(_) => leaf.clone(),
            Value::Unset | Value::Null => Value::Bool(false),
            Value::Number(number, _) => Value::Bool(*number != 0.0),
            Value::Code(exit) | Value::Status(exit) => match exit.succeeds() {
                Some(succeeds) => Value::Bool(succeeds == matches!(leaf, Value::Status(_))),
                None => machine.ask_about(leaf, Check::Other, at),
            },
            Value::Data(data) if data.is_positive => Value::Bool(true),
            Value::Data(data) => machine.ask_of(data, Check::Present, at),
            Value::Text(text) if text.items.iter().any(|piece| !matches!(piece, Piece::Value(..))) => Value::Bool(true),
            Value::Text(text) => {
                let parts = text.items.iter().filter_map(Piece::value).map(|part| machine.truth(part, at)).collect();
                machine.any(parts)
            }
            // To JavaScript even an empty list or object is true.
            Value::List(list) if !machine.is_javascript() => machine.any_set(list.items.iter()),
            Value::Map(map) if !machine.is_javascript() && map.rest.is_none() => {
                machine.any_set(map.entries.items.iter().map(|entry| &entry.value))
            }
            Value::Named(_) => machine.ask(Subject::Unknown, Check::Present, at),
            _ => Value::Bool(true),
        })
    }

    pub fn is_set(&mut self, value: &Value) -> Value {
        self.map(value, &mut |_, leaf| Value::Bool(!matches!(leaf, Value::Unset)))
    }

    pub fn any_set<'v>(&mut self, values: impl Iterator<Item = &'v Value>) -> Value {
        let answers = values.map(|value| self.is_set(value)).collect();
        self.any(answers)
    }

    /// Whether any of these answers is yes.
    pub fn any(&mut self, mut answers: Vec<Value>) -> Value {
        if answers.iter().any(|answer| matches!(answer, Value::Bool(true))) {
            return Value::Bool(true);
        }
        answers.retain(|answer| !matches!(answer, Value::Bool(false)));
        if answers.is_empty() { Value::Bool(false) } else { self.one_of(answers) }
    }

    pub fn not(&mut self, value: &Value, at: &Span) -> Value {
        let truth = self.truth(value, at);
        self.map(&truth, &mut |_, leaf| {
            if let Value::Bool(answer) = leaf { Value::Bool(!answer) } else { leaf.clone() }
        })
    }

    /// Combines each alternative of one value with each of another.
    pub fn pairs(
        &mut self,
        left: &Value,
        right: &Value,
        combine: &mut dyn FnMut(&mut Self, &Value, &Value) -> Value,
    ) -> Value {
        let fan = |value: &Value| if matches!(value, Value::Either(..)) { value.size() } else { 1 };
        let is_too_many = fan(left).min(fan(right)) > 1 && fan(left) * fan(right) > MAX_PAIRS;
        let left = if is_too_many { left.summary().into() } else { left.clone() };
        self.map(right, &mut |machine, right| machine.map(&left, &mut |machine, left| combine(machine, left, right)))
    }

    pub fn equals(&mut self, left: &Value, right: &Value, at: &Span) -> Value {
        if matches!(right, Value::Text(text) if text.items.is_empty()) {
            return self.is_empty(left, at);
        }
        let (left, right) = (self.spread(left), self.spread(right));
        self.pairs(&left, &right, &mut |machine, left, right| {
            if left.spelling().is_some() {
                machine.equals_leaf(right, left, at)
            } else {
                machine.equals_leaf(left, right, at)
            }
        })
    }

    fn is_empty(&mut self, value: &Value, at: &Span) -> Value {
        self.map(value, &mut |machine, leaf| match leaf {
            Value::Bool(_) | Value::Number(..) | Value::Code(_) | Value::Status(_) => Value::Bool(false),
            _ => machine.not(leaf, at),
        })
    }

    /// `right` is the one that is known, if either is.
    fn equals_leaf(&mut self, left: &Value, right: &Value, at: &Span) -> Value {
        let is_nothing = |value: &Value| matches!(value, Value::Unset | Value::Null);
        match (left, right) {
            _ if is_nothing(left) && is_nothing(right) => Value::Bool(true),
            (Value::Object(_), Value::Object(_)) => Value::Bool(left.is_same(right)),
            (Value::Data(_) | Value::Named(_), Value::Unset | Value::Null | Value::Bool(false)) => self.not(left, at),
            (Value::Data(_), Value::Bool(true)) => self.truth(left, at),
            (Value::Data(data), _) if data.is_positive && right.as_number().is_some_and(|number| number <= 0.0) => {
                Value::Bool(false)
            }
            (Value::Code(exit) | Value::Status(exit), _) if exit.code().is_none() => match exit.succeeds() {
                Some(_) if right.as_number() == Some(0.0) => Value::Bool(false),
                _ => self.ask_about(left, Check::Other, at),
            },
            (Value::Data(_), Value::Number(..)) => self.ask_about(left, Check::Exceeds, at),
            (Value::List(_) | Value::Map(_) | Value::Object(_) | Value::Function(_) | Value::Regex(_), _)
                if right.spelling().is_some() =>
            {
                Value::Bool(false)
            }
            _ => self.matches_leaf(left, right, PatternKind::Equals, false, at),
        }
    }

    /// Whether `left` is above `right`.
    pub fn exceeds(&mut self, left: &Value, right: &Value, at: &Span) -> Value {
        // The least that a value can be, and whether it is exactly that.
        let bound = |value: &Value| match value {
            Value::Data(data) if data.is_positive => Some((1.0, false)),
            Value::Code(exit) if exit.succeeds() == Some(false) && exit.code().is_none() => Some((1.0, false)),
            _ => value.as_number().map(|number| (number, true)),
        };
        self.pairs(left, right, &mut |machine, left, right| match (bound(left), bound(right)) {
            (Some((left, _)), Some((right, true))) if left > right => Value::Bool(true),
            (Some((left, true)), Some((right, _))) if left <= right => Value::Bool(false),
            _ => machine.ask_about(&Value::list(vec![left.clone(), right.clone()]), Check::Exceeds, at),
        })
    }

    /// Whether `item` is an item, a key or a substring of `container`.
    pub fn contains(&mut self, container: &Value, item: &Value, at: &Span) -> Value {
        self.map(container, &mut |machine, container| {
            let candidates: Vec<_> = match container {
                Value::List(list) => list.items.clone(),
                Value::Map(map) if map.rest.is_none() => {
                    let key = |entry: &super::value::Entry| {
                        let key = Value::literal(&entry.key, &entry.at);
                        machine.map(&entry.value, &mut |_, value| {
                            if matches!(value, Value::Unset) { Value::Unset } else { key.clone() }
                        })
                    };
                    map.entries.items.iter().map(key).collect()
                }
                _ if container.is_named("env") || container.is_payload_object() => {
                    let member = machine.member(container, item, crate::ir::Access::Optional, at);
                    return machine.truth(&member, at);
                }
                _ => return machine.matches(container, item, PatternKind::Contains, false, at),
            };
            let answers = candidates.iter().map(|candidate| {
                machine.map(candidate, &mut |machine, candidate| match candidate {
                    Value::Unset => Value::Bool(false),
                    _ => machine.equals(item, candidate, at),
                })
            });
            let answers = answers.collect();
            machine.any(answers)
        })
    }

    /// A pattern that is a list matches if any of its items does.
    pub fn matches(
        &mut self,
        subject: &Value,
        pattern: &Value,
        kind: PatternKind,
        ignore_case: bool,
        at: &Span,
    ) -> Value {
        let (subject, pattern) = (self.spread(subject), self.spread(pattern));
        self.pairs(&subject, &pattern, &mut |machine, subject, pattern| match pattern {
            Value::List(list) => {
                let answers =
                    list.items.iter().map(|item| machine.matches(subject, item, kind, ignore_case, at)).collect();
                machine.any(answers)
            }
            _ => machine.matches_leaf(subject, pattern, kind, ignore_case, at),
        })
    }

    fn matches_leaf(
        &mut self,
        subject: &Value,
        pattern: &Value,
        kind: PatternKind,
        ignore_case: bool,
        at: &Span,
    ) -> Value {
        let mut pattern = match (pattern, pattern.spelling()) {
            (Value::Regex(regex), _) => (**regex).clone(),
            (Value::Unset, _) if kind != PatternKind::Equals => return Value::Bool(false),
            (_, Some(text)) => {
                Pattern::new(text, pattern.written_at().unwrap_or_else(|| at.clone()), kind, ignore_case)
            }
            (_, None) if kind != PatternKind::Equals && subject.spelling().is_some_and(|text| text.is_empty()) => {
                return Value::Bool(false);
            }
            (_, None) => return self.ask_about(&Value::list(vec![subject.clone(), pattern.clone()]), Check::Other, at),
        };
        if pattern.kind == PatternKind::Glob {
            simplify_glob(&mut pattern);
        }
        pattern.lowered = !pattern.ignore_case && subject.origin().is_some_and(|data| data.is_lowered);
        pattern.ignore_case |= subject.origin().is_some_and(|data| data.is_folded);
        if let Value::Text(text) = subject
            && let [Piece::Json(Value::Data(_), encoder)] = &text.items[..]
        {
            pattern.quoted_by = Some(encoder.clone());
        }
        match decide(subject, &pattern) {
            Some(answer) => Value::Bool(answer),
            None if pattern.text.is_empty() => self.not(subject, at),
            None => self.ask_about(subject, Check::Matches(pattern), at),
        }
    }
}

impl Value {
    /// Whether it is the parsed payload, or one of the objects in it.
    pub fn is_payload_object(&self) -> bool {
        matches!(self, Self::Data(data) if !data.is_json && matches!(&data.subject,
            Subject::Payload { field, piece: false, .. } if matches!(field.as_str(), "" | "tool_input" | "tool_response")))
    }
}

/// Turns a glob whose only wildcards are a `*` at either end into the plainer test that it is.
fn simplify_glob(pattern: &mut Pattern) {
    let (rest, is_open_before) =
        pattern.text.strip_prefix('*').map_or((pattern.text.as_str(), false), |rest| (rest, true));
    let (mut text, mut is_open_after, mut characters) = (String::new(), false, rest.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.extend(characters.next()),
            '*' if characters.as_str().is_empty() => is_open_after = true,
            '*' | '?' | '[' | '(' => return,
            _ => text.push(character),
        }
    }
    pattern.kind = match (is_open_before, is_open_after) {
        (true, true) => PatternKind::Contains,
        (true, false) => PatternKind::Suffix,
        (false, true) => PatternKind::Prefix,
        (false, false) => PatternKind::Equals,
    };
    pattern.text = text;
}

/// The answer, if the known parts of the subject settle it.
fn decide(subject: &Value, pattern: &Pattern) -> Option<bool> {
    let fold = |text: &str| if pattern.ignore_case { text.to_lowercase() } else { text.to_owned() };
    let wanted = fold(&pattern.text);
    if let Some(text) = subject.spelling().map(|text| fold(&text)) {
        return match pattern.kind {
            PatternKind::Equals => Some(text == wanted),
            PatternKind::Contains => Some(text.contains(&wanted)),
            PatternKind::Prefix => Some(text.starts_with(&wanted)),
            PatternKind::Suffix => Some(text.ends_with(&wanted)),
            // A pattern that a gate refuses by does not match nothing at all.
            _ => text.trim().is_empty().then(|| wanted.starts_with('^') && wanted.ends_with("*$") || wanted == "^$"),
        };
    }
    let sketch = fold(&subject.sketch());
    let start = sketch.split(crate::Text::STAND_IN).next().unwrap_or_default();
    match pattern.kind {
        PatternKind::Contains | PatternKind::Suffix if wanted.is_empty() => Some(true),
        PatternKind::Contains if sketch.contains(&wanted) => Some(true),
        PatternKind::Prefix if start.starts_with(&wanted) => Some(true),
        PatternKind::Prefix | PatternKind::Equals if !wanted.starts_with(start) => Some(false),
        _ => None,
    }
}
