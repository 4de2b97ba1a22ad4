//! Names, members, assignment and operators.

use std::rc::Rc;

use super::Machine;
use super::value::{Closure, Data, Entry, Piece, Value};
use crate::ir::{Access, Binding, Kind, Node, Operator};
use crate::{FieldRead, HazardKind, Language, PatternKind, ReadMistake, Span, Subject};

/// How many of the latest conditions are searched for what a read can rely on.
const NEAREST: usize = 32;

impl Value {
    /// How many items it has, if it is a list or a range whose length is certain; else 0.
    pub fn known_length(&self) -> usize {
        match self {
            Self::List(list) if !list.items.iter().any(Self::may_be_unset) => list.items.len(),
            Self::Data(data) if data.subject == Subject::Unknown => data.least,
            _ => 0,
        }
    }

    /// A map with one entry set. Data that is given an entry becomes a map of it and all that it had.
    pub fn with_entry(&self, entry: Entry) -> Self {
        let (mut entries, rest, at) = match self {
            Self::Map(map) => (map.entries.items.clone(), map.rest.clone(), map.at.clone()),
            Self::Data(data) => (Vec::new(), Some(Rc::clone(data)), entry.at.clone()),
            _ => (Vec::new(), None, entry.at.clone()),
        };
        match entries.iter_mut().find(|old| old.key == entry.key) {
            Some(old) => *old = entry,
            None => entries.push(entry),
        }
        Self::map(entries, rest, &at)
    }

    /// A map with the entries of another added.
    pub fn with_all(&self, other: &Self, at: &Span) -> Self {
        let (mut entries, mut rest, mut place) = (Vec::<Entry>::new(), None, at);
        for part in [other, self] {
            match part {
                Self::Map(map) => {
                    let old = map.entries.items.iter().filter(|old| !entries.iter().any(|new| new.key == old.key));
                    entries = old.chain(&entries).cloned().collect();
                    (rest, place) = (rest.or(map.rest.clone()), &map.at);
                }
                Self::Unset | Self::Null | Self::Bool(_) => {}
                _ => rest = rest.or(Some(part.origin().cloned().unwrap_or_default())),
            }
        }
        Self::map(entries, rest, place)
    }
}

impl Machine<'_> {
    pub(super) fn read_name(&mut self, name: &str, at: &Span) -> Value {
        self.lookup(name).or_else(|| self.hole_named(name)).unwrap_or_else(|| self.global(name, at))
    }

    /// Evaluates the items of a list or the arguments of a call, with what is spread taken apart.
    pub(super) fn evaluate_items(&mut self, nodes: &[Node]) -> Vec<(Value, Span)> {
        let mut items = Vec::with_capacity(nodes.len());
        for node in nodes {
            let Kind::Spread(inner) = &node.kind else {
                items.push((self.evaluate(node), node.at.clone()));
                continue;
            };
            match &self.evaluate(inner) {
                Value::List(list) => items.extend(list.items.iter().map(|item| (item.clone(), node.at.clone()))),
                other => {
                    let item = self.any_item(other);
                    items.push((self.one_of(vec![item, Value::Unset]), node.at.clone()));
                }
            }
        }
        items
    }

    pub(super) fn evaluate_map(&mut self, nodes: &[(Option<Node>, Node)], at: &Span) -> Value {
        let (mut map, mut entries) = (Value::map(Vec::new(), None, at), Vec::new());
        for (key, node) in nodes {
            let key = key.as_ref().map(|key| (self.evaluate(key), &key.at));
            let value = self.evaluate(node);
            match key.map(|(key, at)| (key.spelling(), key.written_at().unwrap_or_else(|| at.clone()))) {
                Some((Some(key), at)) => entries.push(Entry { key: key.into(), at, value }),
                other => {
                    let spread = if other.is_some() { value.summary().piece().into() } else { value };
                    let before = Value::map(std::mem::take(&mut entries), None, at);
                    map =
                        self.pairs(&map, &spread, &mut |_, map, spread| map.with_all(&before, at).with_all(spread, at));
                }
            }
        }
        let last = Value::map(entries, None, at);
        self.map(&map, &mut |_, map| map.with_all(&last, at))
    }

    pub(super) fn evaluate_member(&mut self, object: &Node, key: &Node, access: Access, at: &Span) -> Value {
        let (object, key) = (self.evaluate(object), self.evaluate(key));
        self.get(&object, &key, access, at)
    }

    /// A member, or what it gives if it is a getter.
    fn get(&mut self, object: &Value, key: &Value, access: Access, at: &Span) -> Value {
        let member = self.member(object, key, access, at);
        match &member {
            Value::Function(closure) if closure.function.is_getter => self.call_with(&member, [], at),
            _ => member,
        }
    }

    pub fn member(&mut self, object: &Value, key: &Value, access: Access, at: &Span) -> Value {
        if !self.is_live {
            return Value::Unset;
        }
        self.pairs(object, key, &mut |machine, object, key| {
            let Some(name) = key.spelling() else { return machine.unknown_member(object, key, at) };
            let is_length = name == "length" || name == "size";
            match object {
                Value::Map(map) => match (object.entry(&name), &map.rest) {
                    (Some(value), _) => machine.settled(value),
                    (None, Some(rest)) => machine.member(&Value::Data(Rc::clone(rest)), key, access, at),
                    (None, None) if name == "default" => object.clone(),
                    (None, None) if is_length => machine.length(object, at),
                    (None, None) => Value::Unset,
                },
                Value::Object(scope) => match machine.lookup_member(*scope, &name) {
                    Some(Value::Function(closure)) => {
                        let (function, scope) = (closure.function.clone(), closure.scope);
                        Value::Function(Rc::new(Closure { function, scope, receiver: Some(object.clone()) }))
                    }
                    Some(value) => value,
                    None if name == "default" => object.clone(),
                    None if name == "__dict__" => machine.fields_of(object, at),
                    None => Value::unknown(),
                },
                Value::Named(library) => match library.strip_prefix(super::modules::PACKAGE) {
                    Some(folder) => machine.package_member(folder, &name, at),
                    None => machine.library_member(library, &name, at),
                },
                Value::Unset | Value::Null => Value::Unset,
                Value::Function(_) if name == "default" => object.clone(),
                _ if is_length && machine.is_javascript() => machine.length(object, at),
                Value::List(list) => machine.item(&list.items, key),
                Value::Text(text) if text.items.is_empty() && key.as_number().is_some() => Value::Unset,
                Value::Data(data) if machine.is_field_of(data, key, access) => {
                    machine.read_field(data, &name, key, access, at)
                }
                _ => machine.property(object, &name, at),
            }
        })
    }

    fn unknown_member(&mut self, object: &Value, key: &Value, at: &Span) -> Value {
        let Value::Map(map) = object else { return self.any_item(object) };
        // A table that is looked up by the payload is a test of it against each key.
        let candidates = map.entries.items.iter().map(|entry| {
            let is_key = self.equals(key, &Value::literal(&entry.key, &entry.at), at);
            self.map(&is_key, &mut |_, is_key| {
                if matches!(is_key, Value::Bool(true)) { entry.value.clone() } else { Value::Unset }
            })
        });
        let mut candidates: Vec<_> = candidates.collect();
        candidates.extend(map.rest.as_ref().map(|rest| rest.piece().into()));
        self.one_of(candidates)
    }

    fn item(&mut self, items: &[Value], index: &Value) -> Value {
        let index =
            index.as_number().map(|index| if index < 0.0 { index + items.len() as f64 } else { index } as usize);
        match index.filter(|index| {
            !items.iter().take(*index).any(|item| matches!(item, Value::Either(..)) && item.may_be_unset())
        }) {
            Some(index) => items.get(index).map(|item| self.settled(item)).unwrap_or_default(),
            None => self.one_of(items.to_vec()),
        }
    }

    /// Something that stands for each item of a value.
    pub fn any_item(&mut self, items: &Value) -> Value {
        self.map(items, &mut |machine, leaf| match leaf {
            Value::Unset | Value::Null => Value::Unset,
            Value::List(list) => {
                let set = list.items.iter().map(|item| machine.without_unset(item)).collect();
                machine.one_of(set)
            }
            Value::Map(map) if map.rest.is_none() => {
                let keys = machine.keys(leaf);
                machine.any_item(&keys)
            }
            Value::Data(data) if data.subject == Subject::Unknown && data.least > 0 => data.piece().into(),
            _ => leaf.summary().piece().into(),
        })
    }

    fn without_unset(&mut self, value: &Value) -> Value {
        let Value::Either(join, arms) = value else { return value.clone() };
        let arms = arms.items.iter().map(|(arm, value)| (*arm, self.without_unset(value)));
        Value::either(*join, arms.filter(|(_, value)| !matches!(value, Value::Unset)).collect())
    }

    pub fn keys(&mut self, map: &Value) -> Value {
        self.entries(map, |key, _| key)
    }

    /// A list with something made of each entry of a map.
    pub fn entries(&mut self, map: &Value, make: fn(Value, Value) -> Value) -> Value {
        self.map(map, &mut |machine, leaf| match leaf {
            Value::Map(map) if map.rest.is_none() => {
                let item = |entry: &Entry| {
                    machine.map(&entry.value, &mut |_, value| match value {
                        Value::Unset => Value::Unset,
                        _ => make(Value::literal(&entry.key, &entry.at), value.clone()),
                    })
                };
                Value::list(map.entries.items.iter().map(item).collect())
            }
            Value::List(list) => Value::list(
                list.items
                    .iter()
                    .zip(0..)
                    .map(|(item, index)| make(Value::number(index.into()), item.clone()))
                    .collect(),
            ),
            _ => leaf.summary().piece().into(),
        })
    }

    /// Only whether a length is zero is followed, unless it is certain.
    pub fn length(&mut self, value: &Value, at: &Span) -> Value {
        self.map(value, &mut |machine, leaf| {
            let has_any = match leaf {
                _ if leaf.known_length() > 0 => return Value::number(leaf.known_length() as f64),
                Value::List(list)
                    if list.items.len() > 1 && !list.items[..list.items.len() - 1].iter().any(Value::may_be_unset) =>
                {
                    // All but the last item are certain, as in a process's arguments.
                    let (has_last, length) =
                        (machine.is_set(&list.items[list.items.len() - 1]), list.items.len() as f64);
                    return machine.map(&has_last, &mut |_, has_last| {
                        Value::number(if matches!(has_last, Value::Bool(true)) { length } else { length - 1.0 })
                    });
                }
                Value::List(list) => machine.any_set(list.items.iter()),
                Value::Map(map) if map.rest.is_none() => {
                    machine.any_set(map.entries.items.iter().map(|entry| &entry.value))
                }
                _ => machine.truth(leaf, at),
            };
            machine.map(&has_any, &mut |_, has_any| match has_any {
                Value::Bool(true) => Data { is_positive: true, ..leaf.summary().piece().safe() }.into(),
                _ => Value::number(0.0),
            })
        })
    }

    /// Whether the current path has found the field to be there.
    fn is_made_sure_of(&self, field: &str) -> bool {
        self.conditions()
            .take(NEAREST)
            .any(|condition| condition.holds && self.facts.tests[condition.test].subject.field() == Some(field))
    }

    /// Whether this reads a field of the payload, or is meant to, rather than a property of its text.
    fn is_field_of(&self, data: &Data, key: &Value, access: Access) -> bool {
        let Subject::Payload { field, piece: false, .. } = &data.subject else { return false };
        let is_plainly_meant = || field.is_empty() && matches!(&*key.sketch(), "tool_input" | "tool_name");
        let is_readable =
            !data.is_json && !data.is_promised && (access != Access::Attribute || self.process.reads_attributes);
        key.as_number().is_none() && (is_readable || is_plainly_meant())
    }

    fn read_field(&mut self, parent: &Data, name: &str, key: &Value, access: Access, at: &Span) -> Value {
        let field = match parent.subject.field() {
            Some("") | None => name.to_owned(),
            Some(parent) => format!("{parent}.{name}"),
        };
        let (read, required) =
            (self.facts.field_reads.len(), access == Access::Required && !self.is_made_sure_of(&field));
        let mistake = match access {
            _ if parent.is_promised => Some(ReadMistake::Unawaited),
            _ if parent.is_json => Some(ReadMistake::Unparsed),
            Access::Attribute if !self.process.reads_attributes && parent.subject.field() == Some("") => {
                Some(ReadMistake::Attribute)
            }
            _ => None,
        };
        let tool = self.conditions().take(NEAREST).filter(|condition| condition.holds).find_map(|condition| {
            let test = &self.facts.tests[condition.test];
            test.pattern()
                .filter(|pattern| pattern.kind == PatternKind::Equals && test.subject.field() == Some("tool_name"))
        });
        self.facts.field_reads.push(FieldRead {
            field: field.clone(),
            at: key.written_at().unwrap_or_else(|| at.clone()),
            expression: at.clone(),
            required,
            tested: false,
            alternatives: Vec::new(),
            tool: tool.map(|pattern| pattern.text.clone()),
            mistake,
        });
        if required {
            self.note_hazard(HazardKind::Field(read), at);
        }
        if let (Some(event), "hook_event_name") = (&self.context.event, field.as_str()) {
            return Value::literal(event, at);
        }
        let is_safe = matches!(
            field.as_str(),
            "tool_name" | "session_id" | "hook_event_name" | "tool_use_id" | "source" | "agent_type"
        );
        Data { read: Some(read), is_safe, ..Data::of(Subject::Payload { field, piece: false, portable: false }) }.into()
    }

    pub fn assign(&mut self, target: &Node, value: Value, binding: Binding) {
        match &target.kind {
            Kind::Name(name) => _ = self.bind(name, value, binding),
            Kind::Defaulted(target, default) => {
                let default = self.evaluate(default);
                let value =
                    self.map(&value, &mut |_, leaf| if matches!(leaf, Value::Unset) { &default } else { leaf }.clone());
                self.assign(target, value, binding);
            }
            Kind::List(targets) => {
                for (target, index) in targets.iter().zip(0..) {
                    let item = self.map(&value, &mut |machine, leaf| match (leaf, &target.kind) {
                        (Value::List(list), Kind::Spread(_)) => {
                            Value::list(list.items.iter().skip(index).cloned().collect())
                        }
                        (Value::List(list), _) => machine.item(&list.items, &Value::number(index as f64)),
                        _ => leaf.summary().piece().into(),
                    });
                    self.assign(target, item, binding);
                }
            }
            Kind::Map(entries) => {
                for (key, target) in entries {
                    let item = key.as_ref().map(|key| {
                        let name = self.evaluate(key);
                        self.get(&value, &name, Access::Optional, &key.at)
                    });
                    self.assign(target, item.unwrap_or_else(|| value.clone()), binding);
                }
            }
            Kind::Spread(target) => self.assign(target, value, binding),
            Kind::Member(object, key, _) => self.assign_member(object, key, value, &target.at),
            _ => {}
        }
    }

    fn assign_member(&mut self, object: &Node, key: &Node, value: Value, at: &Span) {
        let (holder, name) = (self.evaluate(object), self.evaluate(key));
        match (&holder, self.known(&name)) {
            (Value::Object(scope), Some(name)) => self.define_in(*scope, &name, value),
            (Value::Named(library), Some(name)) if self.process.language != Language::Shell => {
                self.set_library_member(library, &name, value, at)
            }
            (_, key_text) => {
                let at = name.written_at().unwrap_or_else(|| key.at.clone());
                let changed = self.map(&holder, &mut |_, holder| match (holder, &key_text) {
                    (Value::List(list), _) => Value::list(list.items.iter().chain([&value]).cloned().collect()),
                    (Value::Object(_) | Value::Function(_), _) => holder.clone(),
                    (_, Some(key)) => {
                        holder.with_entry(Entry { key: key.as_str().into(), at: at.clone(), value: value.clone() })
                    }
                    (_, None) => holder.with_all(&value.summary().piece().into(), &at),
                });
                self.mutate(object, changed);
            }
        }
    }

    /// Stores a list or map that was changed in place. Other names for it do not see the change, but a caller does.
    pub fn mutate(&mut self, place: &Node, value: Value) {
        match &place.kind {
            Kind::Name(name) => {
                let scope = self.bind(name, value, Binding::Nearest);
                if !self.scopes[scope].mutated.contains(name) && !self.scopes[scope].is_barrier {
                    self.scopes[scope].mutated.push(name.clone());
                }
            }
            Kind::Member(object, key, _) => self.assign_member(object, key, value, &place.at),
            _ => {}
        }
    }

    pub(super) fn binary(&mut self, operator: Operator, left: &Node, right: &Node, at: &Span) -> Value {
        let (one, other) = (self.evaluate(left), self.evaluate(right));
        match operator {
            _ if !self.is_live => Value::Unset,
            Operator::Equals => self.equals(&one, &other, at),
            Operator::In => self.contains(&other, &one, at),
            Operator::Less => self.exceeds(&other, &one, at),
            Operator::Greater => self.exceeds(&one, &other, at),
            Operator::Add => self.add((one, &left.at), (other, &right.at)),
            Operator::Union if [&one, &other].iter().any(|side| matches!(side, Value::Map(_))) => {
                one.with_all(&other, at)
            }
            Operator::Union if matches!((&one, &other), (Value::List(_), Value::List(_))) => {
                self.add((one, at), (other, at))
            }
            Operator::Remainder if matches!(one, Value::Text(_)) => {
                let values = if let Value::List(list) = &other { list.items.clone() } else { vec![other] };
                crate::library::printf(&one, &mut values.into_iter().map(|value| (value, right.at.clone())), &['%'])
            }
            Operator::Multiply | Operator::Divide => self.scale(operator, &one, &other, at),
            Operator::Union | Operator::Remainder => {
                let flags = [&one, &other].into_iter().find(|side| side.is_named("re.IGNORECASE"));
                flags.cloned().unwrap_or_else(|| Value::derived([&one, &other]).into())
            }
        }
    }

    pub(super) fn add(&mut self, (one, one_at): (Value, &Span), (other, other_at): (Value, &Span)) -> Value {
        let is_list = |value: &Value| value.any_leaf(&|leaf| matches!(leaf, Value::List(_)));
        match (&one, &other) {
            (Value::Map(_), _) | (_, Value::Map(_)) => one.with_all(&other, one_at),
            // A sum does not depend on the alternatives of a counter, which keeps their number from doubling.
            (_, Value::Number(step, _)) if !matches!(one, Value::Text(_)) || one.as_number().is_some() => {
                Data { is_positive: *step > 0.0, ..one.summary().piece().safe() }.into()
            }
            _ if is_list(&one) || is_list(&other) => self.pairs(&one, &other, &mut |machine, one, other| {
                let mut items = |side: &Value| match side {
                    Value::List(list) => list.items.clone(),
                    Value::Unset => Vec::new(),
                    _ => vec![machine.one_of(vec![side.summary().piece().into(), Value::Unset])],
                };
                Value::list([items(one), items(other)].concat())
            }),
            _ => Value::concat([(one, one_at), (other, other_at)]),
        }
    }

    fn scale(&mut self, operator: Operator, one: &Value, other: &Value, at: &Span) -> Value {
        match (operator, one, other) {
            (Operator::Multiply, Value::Number(one, _), Value::Number(other, _)) => Value::number(one * other),
            (Operator::Divide, Value::Number(one, _), Value::Number(other, _)) => Value::number(one / other),
            (Operator::Multiply, text @ Value::Text(_), Value::Number(count, _))
            | (Operator::Multiply, Value::Number(count, _), text @ Value::Text(_)) => text.repeated(*count, at),
            (Operator::Divide, _, _) if self.process.language == Language::Python => {
                self.join_paths(&[one.clone(), other.clone()], at)
            }
            _ => Value::derived([one, other]).into(),
        }
    }

    pub(super) fn jq_pipe(&mut self, [input, filter]: &[Node; 2]) -> Value {
        let input = self.evaluate(input);
        let is_set = self.is_set(&input);
        let apply = |machine: &mut Self| {
            let scope = machine.new_scope(Some(machine.scope), false);
            let input = machine.settled(&input);
            machine.define_in(scope, ".", input);
            machine.within(scope, |machine| machine.evaluate(filter))
        };
        self.branch(&is_set, &filter.at, apply, |_| Value::Unset)
    }
}

impl Value {
    /// A text, this many times over. Beyond a rule of dashes, only the length is kept.
    pub fn repeated(&self, count: f64, at: &Span) -> Self {
        const MAX_SPELT: usize = 200;
        let length = self.sketch().chars().count().saturating_mul(count as usize);
        match self.spelling() {
            Some(text) if length <= MAX_SPELT => Self::literal(&text.repeat(count as usize), at),
            _ => Self::text(vec![Piece::Value(Data { least: length, ..self.summary() }.into(), at.clone())]),
        }
    }
}
