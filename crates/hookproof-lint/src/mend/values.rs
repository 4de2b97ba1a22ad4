//! Giving a value the shape that its author meant.

use hookproof_engine::{Event, Place, Shape, Step};
use serde_json::{Map, Value, json};

use super::{key_of, parent_of};
use crate::spelling::nearest;
use crate::{Edit, Fix};

pub(super) fn mend(place: &Place, shape: Shape) -> Option<Fix> {
    let key = key_of(place);
    let in_hooks = place.route.0.first() == Some(&Step::from("hooks"));
    let Some(value) = place.value() else { return supply(place) };
    let meant = match (key, value) {
        ("hooks", Value::Array(groups)) if place.route.0.len() == 1 => table_of(groups),
        ("matcher", _) if in_hooks => matcher_of(value).map(Value::from),
        ("if", Value::Array(rules)) if rules.len() == 1 => rules.first().cloned(),
        ("onFailure", _) => failure_mode(value).map(Value::from),
        ("type", Value::String(word)) if ["shell", "bash", "script", "cmd"].contains(&word.as_str()) => {
            Some("command".into())
        }
        ("command", Value::Array(words)) if in_hooks => {
            let words: Vec<_> = words.iter().map(|word| Some(word.as_str()?.to_owned())).collect::<Option<_>>()?;
            let quoted = |word: &String| {
                if word.contains(' ') || word.contains('$') { format!("\"{word}\"") } else { word.clone() }
            };
            Some(words.iter().map(quoted).collect::<Vec<_>>().join(" ").into())
        }
        ("", Value::String(command)) if in_hooks && matches!(shape, Shape::Object(_)) => Some(group_of(command)),
        ("", Value::String(command)) if in_hooks && matches!(shape, Shape::Tagged(..)) => Some(handler_of(command)),
        _ => coerce(value, shape),
    };
    let name = if key.is_empty() { "this entry".to_owned() } else { format!("`{key}`") };
    match meant {
        Some(meant) => {
            let shown = if meant.is_array() || meant.is_object() { shape.describe() } else { meant.to_string() };
            Fix::safe(format!("make {name} {shown}"), [Edit::set(place, meant)])
        }
        None if value.is_null() || key == "timeout" && value.is_number() => {
            Fix::safe(format!("remove {name}"), [Edit::remove(place)])
        }
        None if key == "shell" || !in_hooks && !value.is_array() && !value.is_object() && !key.is_empty() => {
            Fix::risky(format!("remove {name}, so that the rest of the file loads"), [Edit::remove(place)])
        }
        None => None,
    }
}

/// A key that must be there is missing.
fn supply(place: &Place) -> Option<Fix> {
    let (key, owner) = (key_of(place), parent_of(place));
    let fields = owner.value()?.as_object()?;
    let misnamed = |names: &[&str]| {
        let is_meant = |name: &&String| names.contains(&name.as_str()) || nearest(name, [key]).is_some();
        let found = fields.keys().find(is_meant)?;
        Fix::safe(format!("rename `{found}` to `{key}`"), [Edit::rename(&owner.child(found.as_str()), key)])
    };
    match key {
        "type" => {
            let kinds = [("command", "command"), ("url", "http"), ("prompt", "prompt")];
            let (_, kind) = kinds.into_iter().find(|(field, _)| fields.contains_key(*field))?;
            Fix::safe(format!("add \"type\": \"{kind}\""), [Edit::set(place, kind)])
        }
        "command" => misnamed(&["cmd", "script", "run", "path", "exec"]),
        "hooks" if fields.contains_key("command") || fields.contains_key("type") => {
            let mut handler = fields.clone();
            let mut group = Map::from_iter(handler.shift_remove("matcher").map(|it| ("matcher".to_owned(), it)));
            group.insert("hooks".to_owned(), json!([handler]));
            Fix::safe("put the handler in a group's `hooks`", [Edit::set(&owner, group)])
        }
        "hooks" => misnamed(&["handlers", "handler", "commands"]),
        _ => None,
    }
}

fn coerce(value: &Value, shape: Shape) -> Option<Value> {
    let release = hookproof_engine::Release::default();
    let mut readings = match (value, shape) {
        (Value::String(word), Shape::OneOf(words)) => vec![nearest(word, words.iter().copied())?.into()],
        (Value::String(word), Shape::Tagged(_, kinds)) => vec![nearest(word, kinds.iter().map(|kind| kind.0))?.into()],
        (Value::String(text), _) => {
            let text = text.trim().to_lowercase();
            let seconds = text.strip_suffix('s').unwrap_or(&text).trim().parse::<u32>().ok().map(Value::from);
            text.parse().ok().into_iter().chain(seconds).collect()
        }
        (Value::Number(number), Shape::Boolean) => vec![(number.as_u64().filter(|it| *it <= 1)? == 1).into()],
        (Value::Number(_) | Value::Bool(_), Shape::Text) => vec![value.to_string().into()],
        (Value::Array(items), _) if items.len() == 1 => items.clone(),
        _ => Vec::new(),
    };
    if matches!(shape, Shape::List(_)) && (value.is_string() || value.is_object()) {
        readings.push(json!([value]));
    }
    readings
        .into_iter()
        .find(|reading| matches!(shape, Shape::Tagged("", _)) || shape.check(reading, &release).is_empty())
}

/// The names in a list, or in an object such as `{"tools": [...]}`.
fn matcher_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(names) => Some(names.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join("|")),
        Value::Object(fields) if fields.is_empty() => Some(String::new()),
        Value::Object(fields) if fields.len() == 1 => {
            let (_, names) = fields.iter().find(|(key, _)| key.starts_with("tool") || key.starts_with("name"))?;
            matcher_of(names)
        }
        _ => None,
    }
}

fn failure_mode(value: &Value) -> Option<&'static str> {
    match value.as_str()?.to_lowercase().as_str() {
        "deny" | "fail" | "closed" | "fail-closed" | "abort" | "reject" | "blocking" => Some("block"),
        "allow" | "ignore" | "open" | "fail-open" | "warn" => Some("continue"),
        word => nearest(word, ["block", "continue"]),
    }
}

/// A list of groups that each name their `event`, as a table of events.
fn table_of(groups: &[Value]) -> Option<Value> {
    let mut table = Map::new();
    for group in groups {
        let mut group = group.as_object()?.clone();
        let event = Event::meant_by(group.shift_remove("event")?.as_str()?)?;
        table.entry(event.name()).or_insert(json!([])).as_array_mut()?.push(group.into());
    }
    Some(table.into())
}

fn handler_of(command: &str) -> Value {
    json!({"type": "command", "command": command})
}

fn group_of(command: &str) -> Value {
    json!({"hooks": [handler_of(command)]})
}
