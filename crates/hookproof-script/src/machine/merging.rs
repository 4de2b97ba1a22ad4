//! One value from the values that a variable has on the paths into a join.

use super::Machine;
use super::paths::JoinId;
use super::store::Merge;
use super::value::{Entry, Piece, Value};
use crate::Subject;

/// With more paths than this, text and lists are not taken apart to find what they share.
const MAX_PATHS: usize = 8;

/// The size above which a choice is not copied into many arms.
const MAX_SHARED: usize = 6;

pub(super) struct Variables<'m, 'a> {
    pub machine: &'m mut Machine<'a>,
    pub join: JoinId,
    /// Whether the value is the construct's own, which is kept in full, rather than a variable's.
    pub is_result: bool,
}

impl Merge<Value> for Variables<'_, '_> {
    const NEEDS_ALL: bool = false;

    fn keeps(&self, slot: usize) -> bool {
        self.machine.is_in_use(slot)
    }

    fn combine(&mut self, column: &[Option<&Value>]) -> Option<Value> {
        let unset = Value::Unset;
        Some(self.values(column.iter().map(|value| value.unwrap_or(&unset))))
    }
}

/// The length of the shortest list, if it is not empty and every other list starts with it.
fn shared<T>(lists: &[&[T]], is_same: fn(&T, &T) -> bool) -> Option<usize> {
    let shortest = lists.iter().min_by_key(|list| list.len())?;
    lists
        .iter()
        .all(|list| shortest.iter().zip(*list).all(|(one, other)| is_same(one, other)))
        .then_some(shortest.len())
}

impl Variables<'_, '_> {
    /// What each path has only added to stays one text, list or map, with a choice for each addition. Otherwise ten
    /// conditional additions would make a thousand alternatives.
    pub fn values<'v>(&mut self, values: impl Iterator<Item = &'v Value>) -> Value {
        let values: Vec<_> = values.collect();
        if values.iter().all(|value| value.is_same(values[0])) {
            return values[0].clone();
        }
        let grown = || self.lists(&values).or_else(|| self.maps(&values)).or_else(|| self.texts(&values));
        (values.len() <= MAX_PATHS).then(grown).flatten().unwrap_or_else(|| self.either(values.into_iter().cloned()))
    }

    fn either(&mut self, values: impl Iterator<Item = Value>) -> Value {
        let settle = |(arm, value): (usize, Value)| {
            if let (Value::Either(..), Some(path)) = (&value, self.machine.arm(self.join, arm)) {
                self.machine.state.choices = path.choices.clone();
            }
            (arm, self.machine.settled(&value))
        };
        let mut arms: Vec<_> = values.enumerate().map(settle).collect();
        // A choice that many arms share is counted for each, so that a few joins would multiply it past any use.
        let is_choice = |value: &Value| matches!(value, Value::Either(..)) && value.size() > MAX_SHARED;
        if arms.iter().filter(|(_, value)| is_choice(value)).count() > 2 && !self.is_result {
            arms.iter_mut()
                .filter(|(_, value)| is_choice(value))
                .for_each(|(_, value)| *value = value.summary().into());
        }
        let either = Value::either(self.join, arms);
        self.link(&either);
        either
    }

    /// Notes which reads stand in for one another.
    fn link(&mut self, either: &Value) {
        const MAX_LINKED: usize = 16;
        if either.size() > MAX_LINKED {
            return;
        }
        let (mut fields, mut outside, mut has_payload) = (Vec::new(), Vec::new(), false);
        either.for_each_leaf(&mut |leaf| match leaf.origin() {
            Some(data) if data.is_payload() => {
                has_payload = true;
                fields.extend(data.read);
            }
            Some(data) if matches!(data.subject, Subject::Outside(_)) => outside.extend(data.read),
            _ => {}
        });
        let facts = &mut self.machine.facts;
        for &read in &fields {
            let alternatives = &mut facts.field_reads[read].alternatives;
            let new: Vec<_> = fields.iter().filter(|other| **other != read && !alternatives.contains(other)).collect();
            alternatives.extend(new.into_iter().take(MAX_LINKED.saturating_sub(alternatives.len())));
        }
        for read in outside {
            facts.outside_reads[read].has_fallback |= has_payload;
        }
    }

    fn only_on(&self, arm: usize, paths: usize, value: &Value) -> Value {
        Value::either(
            self.join,
            (0..paths).map(|path| (path, if path == arm { value.clone() } else { Value::Unset })).collect(),
        )
    }

    fn lists(&mut self, values: &[&Value]) -> Option<Value> {
        let lists = values.iter().map(|value| if let Value::List(list) = value { Some(&list.items[..]) } else { None });
        let lists = lists.collect::<Option<Vec<_>>>()?;
        let length = shared(&lists, Value::is_same)?;
        let mut items = lists[0][..length].to_vec();
        for (arm, list) in lists.iter().enumerate() {
            items.extend(list[length..].iter().map(|item| self.only_on(arm, lists.len(), item)));
        }
        Some(Value::list(items))
    }

    fn maps(&mut self, values: &[&Value]) -> Option<Value> {
        let maps = values.iter().map(|value| if let Value::Map(map) = value { Some(map) } else { None });
        let maps = maps.collect::<Option<Vec<_>>>().filter(|maps| maps.iter().all(|map| map.at == maps[0].at))?;
        let mut entries: Vec<Entry> = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for entry in maps.iter().flat_map(|map| &map.entries.items).filter(|entry| seen.insert(&entry.key)) {
            let unset = Value::Unset;
            let value = self.values(values.iter().map(|map| map.entry(&entry.key).unwrap_or(&unset)));
            entries.push(Entry { value, ..entry.clone() });
        }
        Some(Value::map(entries, maps.iter().find_map(|map| map.rest.clone()), &maps[0].at))
    }

    fn texts(&mut self, values: &[&Value]) -> Option<Value> {
        let at = values.iter().find_map(|value| match value {
            Value::Text(text) => text.items.last().map(Piece::at),
            _ => None,
        })?;
        let pieces = |value: &&Value| match value {
            Value::Text(text) => text.items.clone(),
            other => vec![Piece::Value((*other).clone(), at.clone())],
        };
        let texts: Vec<_> = values.iter().map(pieces).collect();
        let length = shared(&texts.iter().map(Vec::as_slice).collect::<Vec<_>>(), Piece::is_same)
            .filter(|length| *length > 0)?;
        let added = self.either(texts.iter().map(|text| Value::text(text[length..].to_vec())));
        Some(Value::concat([(Value::text(texts[0][..length].to_vec()), at), (added, at)]))
    }
}
