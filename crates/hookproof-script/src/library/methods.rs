//! The methods of text, lists, maps, paths and regular expressions, under their names in Python and JavaScript.

use std::rc::Rc;

use crate::ir::{Access, Node};
use crate::machine::{Arguments, Data, Entry, JumpKind, Machine, Value};
use crate::{Dialect, Pattern, PatternKind, Span};

impl Machine<'_> {
    /// `place` is where the receiver is kept, for a method that changes it.
    pub fn call_method(&mut self, place: Option<&Node>, receiver: &Value, name: &str, arguments: &Arguments) -> Value {
        if let Some(name) = name.strip_prefix("jq:") {
            return self.call_jq(receiver, name, arguments);
        }
        if let Some(changed) = self.changed(receiver, name, arguments) {
            place.into_iter().for_each(|place| self.mutate(place, changed.clone()));
            return if name == "setdefault" {
                self.member(&changed, &arguments.get(0), Access::Optional, &arguments.at)
            } else {
                Value::Unset
            };
        }
        let is_regex =
            receiver.any_leaf(&|leaf| matches!(leaf, Value::Regex(_))) || matches!(name, "test" | "exec" | "fullmatch");
        let as_regex = if is_regex || (name == "search" && !self.is_javascript()) {
            self.call_regex(receiver, name, arguments)
        } else {
            None
        };
        let groups = [Self::call_iterating, Self::call_asking, Self::call_transforming, Self::call_on_file];
        as_regex
            .or_else(|| groups.into_iter().find_map(|group| group(self, receiver, name, arguments)))
            .unwrap_or_else(|| self.call_unknown(receiver, arguments))
    }

    /// The receiver after a method that changes it in place.
    fn changed(&mut self, receiver: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, at) = (arguments.get(0), &arguments.at);
        let added = match (name, &first) {
            ("append" | "push" | "add" | "unshift", _) => {
                arguments.all().into_iter().map(|item| self.repeatedly(item, at)).collect()
            }
            ("insert", _) => vec![arguments.get(1)],
            ("extend" | "update", Value::List(list)) => list.items.clone(),
            ("extend", _) => {
                let (has_any, item) = (self.truth(&first, at), self.any_item(&first));
                vec![self.choose(&has_any, &item, &Value::Unset)]
            }
            ("update", _) => {
                return Some(
                    self.map(receiver, &mut |_, map| map.with_all(&first, at).with_all(&arguments.keywords, at)),
                );
            }
            ("setdefault", _) => {
                let entry =
                    Entry { key: first.spelling()?.into(), at: arguments.span(0).clone(), value: arguments.get(1) };
                let is_absent = |map: &Value| matches!(map, Value::Map(_)) && map.entry(&entry.key).is_none();
                return Some(self.map(receiver, &mut |_, map| {
                    if is_absent(map) { map.with_entry(entry.clone()) } else { map.clone() }
                }));
            }
            _ => return None,
        };
        Some(self.map(receiver, &mut |machine, list| match list {
            Value::List(list) => Value::list([&list.items[..], &added].concat()),
            _ => {
                let others = machine.one_of(vec![list.summary().piece().into(), Value::Unset]);
                Value::list([&[others][..], &added].concat())
            }
        }))
    }

    /// Whether `test` is true of any item.
    pub(super) fn some(&mut self, items: &Value, at: &Span, test: &mut dyn FnMut(&mut Self, &Value) -> Value) -> Value {
        self.landing(&JumpKind::Return, |machine| {
            machine.each(items, at, &mut |machine, item| {
                let answer = test(machine, item);
                machine.branch(
                    &answer,
                    at,
                    |machine| machine.jump(JumpKind::Return, Value::Bool(true), at),
                    |_| Value::Unset,
                )
            });
            Value::Bool(false)
        })
    }

    pub(super) fn first_item(&mut self, items: &Value, default: &Value, at: &Span) -> Value {
        self.landing(&JumpKind::Return, |machine| {
            machine.each(items, at, &mut |machine, item| machine.jump(JumpKind::Return, item.clone(), at));
            default.clone()
        })
    }

    /// A value, or where it is absent a default. An empty default is not worth a branch.
    pub(super) fn or_default(&mut self, value: &Value, default: &Value, at: &Span) -> Value {
        let is_empty = match default {
            Value::Map(map) => map.entries.items.is_empty(),
            Value::List(list) => list.items.is_empty(),
            Value::Bool(is_true) => !is_true,
            _ => matches!(default, Value::Null) || default.spelling().is_some_and(|text| text.is_empty()),
        };
        if let (Value::Data(_), false) = (value, is_empty) {
            return self.branch(value, at, |_| value.clone(), |_| default.clone());
        }
        self.map(value, &mut |_, value| if matches!(value, Value::Unset) { default } else { value }.clone())
    }

    fn call_iterating(&mut self, receiver: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        let (callback, at) = (arguments.get(0), &arguments.at);
        if !callback.any_leaf(&|leaf| matches!(leaf, Value::Function(_) | Value::Named(_))) {
            return None;
        }
        let index = || Value::from(Data::default().safe());
        let mut apply = |machine: &mut Self, item: &Value| machine.call_with(&callback, [item.clone(), index()], at);
        let mut keep = |machine: &mut Self, item: &Value| {
            let answer = machine.call_with(&callback, [item.clone(), index()], at);
            let answer = machine.truth(&answer, at);
            machine.choose(&answer, item, &Value::Unset)
        };
        Some(match name {
            "then" => {
                if matches!(&callback, Value::Function(closure) if closure.function.parameters.is_empty()) {
                    self.note_mask(receiver, crate::MaskKind::Returned, at);
                }
                self.call_with(&callback, [receiver.clone()], at)
            }
            "finally" => self.call_with(&callback, [], at),
            "reduce" if arguments.values.len() == 2 => {
                let sum = self.new_slot(arguments.get(1));
                self.each(receiver, at, &mut |machine, item| {
                    let before = machine.slot(sum);
                    let after = machine.call_with(&callback, [before, item.clone()], at);
                    machine.set_slot(sum, after);
                    Value::Unset
                });
                self.slot(sum)
            }
            "some" => self.some(receiver, at, &mut apply),
            "every" => {
                let any_fails = self.some(receiver, at, &mut |machine, item| {
                    let answer = apply(machine, item);
                    machine.not(&answer, at)
                });
                self.not(&any_fails, at)
            }
            "map" => self.each(receiver, at, &mut apply),
            "forEach" => self.each(receiver, at, &mut |machine, item| {
                let result = apply(machine, item);
                machine.note_mask(&result, crate::MaskKind::Returned, at);
                Value::Unset
            }),
            "flatMap" => {
                self.each(receiver, at, &mut |machine, item| Value::record([(Self::SPREAD, apply(machine, item))], at))
            }
            "filter" => self.each(receiver, at, &mut keep),
            "find" | "findLast" => {
                let kept = self.each(receiver, at, &mut keep);
                self.first_item(&kept, &Value::Unset, at)
            }
            "findIndex" => {
                let is_found = self.some(receiver, at, &mut apply);
                self.position(&is_found, receiver)
            }
            _ => return None,
        })
    }

    /// An index, which is -1 where nothing is found.
    fn position(&mut self, is_found: &Value, within: &Value) -> Value {
        let found =
            self.one_of(vec![Value::number(0.0), Data { is_positive: true, ..within.summary().piece().safe() }.into()]);
        self.choose(is_found, &found, &Value::number(-1.0))
    }

    pub(super) fn call_regex(&mut self, regex: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        let (subject, at) = (arguments.get(0), &arguments.at);
        let (before, after) = match name {
            "match" => ("^(?:", ")"),
            "fullmatch" => ("^(?:", ")$"),
            "search" | "test" | "exec" | "findall" | "finditer" | "matchAll" => ("", ""),
            "sub" => {
                let from = if let Value::Regex(regex) = regex { regex.text.as_str() } else { "" };
                return Some(self.replaced(&arguments.get(1), from, &subject.sketch(), at));
            }
            _ => return None,
        };
        let anchored = self.map(regex, &mut |_, regex| match regex {
            Value::Regex(regex) if !before.is_empty() => {
                // Flags have to stay at the very start.
                let flags = regex.text.find(')').filter(|end| {
                    regex.text.starts_with("(?") && regex.text[2..*end].chars().all(|flag| flag.is_ascii_lowercase())
                });
                let (flags, rest) = regex.text.split_at(flags.map_or(0, |end| end + 1));
                Value::Regex(Rc::new(Pattern { text: format!("{flags}{before}{rest}{after}"), ..(**regex).clone() }))
            }
            _ => regex.clone(),
        });
        let dialect = if self.is_javascript() { Dialect::JavaScript } else { Dialect::Python };
        let is_found = self.matches(&subject, &anchored, PatternKind::Regex(dialect), false, at);
        let is_safe = matches!(regex, Value::Regex(regex) if captures_plain_text(&regex.text)) || subject.is_safe();
        let found = Value::from(Data { is_positive: true, is_safe, ..subject.summary().piece() });
        Some(match name {
            "test" => is_found,
            "findall" | "finditer" | "matchAll" => Value::list(vec![self.choose(&is_found, &found, &Value::Unset)]),
            _ => self.choose(&is_found, &found, &Value::Null),
        })
    }

    fn call_asking(&mut self, receiver: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, at) = (arguments.get(0), &arguments.at);
        Some(match name {
            "get" | "pop" if !arguments.values.is_empty() => {
                let value = self.member(receiver, &first, Access::Optional, at);
                self.or_default(&value, &arguments.get(1), at)
            }
            "items" | "entries" => self.entries(receiver, |key, value| Value::list(vec![key, value])),
            "values" => self.entries(receiver, |_, value| value),
            "keys" => self.keys(receiver),
            "at" => self.member(receiver, &first, Access::Optional, at),
            "pop" | "shift" => self.any_item(receiver),
            "includes" | "has" | "hasOwnProperty" | "count" => self.contains(receiver, &first, at),
            "indexOf" | "find" | "lastIndexOf" => {
                let is_found = self.contains(receiver, &first, at);
                self.position(&is_found, receiver)
            }
            "startswith" | "startsWith" | "is_relative_to" => {
                self.matches(receiver, &first, PatternKind::Prefix, false, at)
            }
            "endswith" | "endsWith" => self.matches(receiver, &first, PatternKind::Suffix, false, at),
            "match" | "matchAll" | "search" if self.is_javascript() => {
                let swapped = Arguments { values: vec![(receiver.clone(), at.clone())], ..arguments.clone() };
                let found = self.call_regex(&first, if name == "matchAll" { name } else { "exec" }, &swapped)?;
                let is_found = self.truth(&found, at);
                if name == "search" { self.position(&is_found, receiver) } else { found }
            }
            "match" | "full_match" if receiver.origin().is_some_and(|data| data.is_payload()) => {
                let path = receiver.summary().portable().into();
                self.matches(
                    &path,
                    &Value::concat([(Value::literal("*", at), at), (first, at)]),
                    PatternKind::Glob,
                    false,
                    at,
                )
            }
            _ => return None,
        })
    }

    fn call_transforming(&mut self, receiver: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, at) = (arguments.get(0), &arguments.at);
        Some(match name {
            "toString" | "decode" | "encode" | "valueOf" | "copy" | "text" | "read" | "normalize" | "flat" | "sort" => {
                receiver.clone()
            }
            "json" => self.parse_json(receiver, at),
            "lower" | "toLowerCase" | "casefold" => self.case_folded(receiver, at, str::to_lowercase),
            "upper" | "toUpperCase" => self.case_folded(receiver, at, str::to_uppercase),
            "strip" | "lstrip" | "rstrip" | "trim" | "trimStart" | "trimEnd" if arguments.values.is_empty() => {
                self.trimmed(receiver, at)
            }
            "replace" | "replaceAll" if let Some(filled) = with_placeholder_filled(receiver, arguments) => filled,
            "substitute" | "safe_substitute" => receiver.filled(&['$'], &mut |text, at| {
                let name =
                    text[1..].trim_start_matches('{').split(|it: char| !it.is_alphanumeric() && it != '_').next()?;
                let value = arguments.keywords.entry(name).or(first.entry(name))?;
                Some((name.len() + if text[1..].starts_with('{') { 3 } else { 1 }, value.clone().placed(at)))
            }),
            "replace" | "replaceAll" => {
                let (from, to) = (
                    if let Value::Regex(regex) = &first { regex.text.clone() } else { first.sketch() },
                    arguments.get(1).sketch(),
                );
                let is_plain = first.spelling().is_some() && arguments.get(1).spelling().is_some() && !from.is_empty();
                self.map(receiver, &mut |machine, text| match text
                    .spelling()
                    .filter(|text| is_plain && text.len() * to.len() < 1 << 16)
                {
                    Some(known) => {
                        Value::literal(&known.replace(&from, &to), &text.written_at().unwrap_or_else(|| at.clone()))
                    }
                    None => machine.replaced(text, &from, &to, at),
                })
            }
            "split" | "splitlines" | "readlines" => self.split_text(receiver, name, arguments),
            "join" => {
                let (items, separator) = if self.is_javascript() && !matches!(first, Value::List(_)) {
                    (receiver, &first)
                } else {
                    (&first, receiver)
                };
                let is_portable = separator.sketch() == "/";
                self.map(items, &mut |_, items| match items {
                    Value::List(list) => Value::joined(&list.items, separator, at),
                    _ if is_portable => items.summary().portable().into(),
                    _ => items.summary().into(),
                })
            }
            "format" => self.format(receiver, arguments),
            "repeat" => receiver.repeated(first.as_number()?, at),
            "slice" | "concat" => match (receiver, &first) {
                (Value::List(list), Value::Number(from, _)) if arguments.values.len() == 1 && *from >= 0.0 => {
                    Value::list(list.items.iter().skip(*from as usize).cloned().collect())
                }
                (Value::List(one), Value::List(other)) => Value::list([&one.items[..], &other.items].concat()),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn split_text(&mut self, text: &Value, name: &str, arguments: &Arguments) -> Value {
        let (separator, at) = (arguments.get(0), &arguments.at);
        let is_lines = name != "split" || separator.sketch() == "\n";
        let is_portable = matches!(&separator, Value::Regex(regex) if regex.text.contains("\\\\"))
            || arguments.span(0).text().ends_with("sep");
        self.map(text, &mut |machine, text| match (text.spelling(), separator.spelling()) {
            (Some(known), Some(separator)) => {
                let parts: Vec<_> = match separator.as_str() {
                    _ if is_lines => known.lines().collect(),
                    "" => known.split_whitespace().collect(),
                    separator => known.split(separator).collect(),
                };
                Value::list(
                    parts
                        .into_iter()
                        .map(|part| Value::literal(part, &text.written_at().unwrap_or_else(|| at.clone())))
                        .collect(),
                )
            }
            _ if is_lines && !text.origin().is_some_and(|data| data.is_payload()) => {
                let line = machine.any_line(text, at);
                Value::list(vec![machine.one_of(vec![line, Value::Unset])])
            }
            _ if is_portable => text.summary().piece().portable().into(),
            _ => text.summary().piece().into(),
        })
    }

    fn format(&mut self, format: &Value, arguments: &Arguments) -> Value {
        let mut values = arguments.values.iter().map(|(value, at)| value.clone().placed(at));
        let mut directive = |text: &str, at: &Span| {
            if text.starts_with("{{") || text.starts_with("}}") {
                return Some((2, Value::literal(&text[..1], &at.with(at.start..(at.start + 1).min(at.end)))));
            }
            let (field, _) = text.strip_prefix('{')?.split_once('}')?;
            let name = field.split([':', '!']).next()?;
            let value = match name.parse() {
                Ok(index) => Some(arguments.get(index)),
                Err(_) if name.is_empty() => values.next(),
                Err(_) => arguments.keywords.entry(name).cloned(),
            };
            Some((field.len() + 2, value.unwrap_or_else(Value::unknown)))
        };
        self.map(format, &mut |_, format| format.filled(&['{', '}'], &mut directive))
    }

    fn call_on_file(&mut self, path: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        let at = &arguments.at;
        Some(match name {
            "resolve" | "absolute" => self.real_path(path, at),
            "expanduser" => self.home_expanded(path, at),
            "as_posix" => self.transformed(path, at, &|path| Some(path.to_owned()), &Data::portable),
            "joinpath" => self.join_paths(&[vec![path.clone()], arguments.all()].concat(), at),
            "with_name" => {
                let folder = self.folder(path, at);
                self.join_paths(&[folder, arguments.get(0)], at)
            }
            "exists" | "is_file" | "is_dir" => self.exists(path, at),
            "read_text" | "read_bytes" => self.read_file(path, at),
            "open" => self.open(path, &arguments.get(0), at),
            "write_text" | "write_bytes" | "touch" | "unlink" => self.write_to(path, &arguments.get(0), arguments),
            _ => return None,
        })
    }
}

/// Known text in which a known word is replaced by data.
fn with_placeholder_filled(text: &Value, arguments: &Arguments) -> Option<Value> {
    let (word, data) = (arguments.get(0).spelling()?, arguments.get(1));
    let first =
        word.chars().next().filter(|first| first.is_ascii() && text.spelling().is_some() && data.origin().is_some())?;
    Some(text.filled(&[first], &mut |rest, _| {
        rest.starts_with(&word).then(|| (word.len(), data.clone().placed(arguments.span(1))))
    }))
}

/// Whether a pattern has groups, and each takes only digits, letters and the like, which can do no harm.
pub(crate) fn captures_plain_text(pattern: &str) -> bool {
    let is_plain = |rest: &str| {
        let group = rest.split(')').next().unwrap_or_default().replace(r"\d", "").replace(r"\w", "");
        group.chars().all(|it| it.is_ascii_alphanumeric() || "[]{},+*?|_-/".contains(it))
    };
    let mut groups = pattern.split('(').skip(1).filter(|rest| !rest.starts_with("?:")).peekable();
    groups.peek().is_some() && groups.all(is_plain)
}
