//! Moving hooks to where Claude Code looks for them.

use std::path::Path;

use hookproof_config::settings::SettingsFile;
use hookproof_engine::{Environment, Event, Flaw, Location, Place, ReadError, SETTINGS_LIMIT, SourceFile};
use serde_json::{Value, json};

use super::{key_of, parent_of};
use crate::spelling::{nearest, respelt};
use crate::{Edit, Fix, Safety};

/// What other agents, and models that guess, call Claude Code's events.
const OTHER_NAMES: &[(Event, &str)] = &[
    (Event::PreToolUse, "PreTool PreToolCall BeforeTool BeforeToolUse BeforeToolCall PreToolExecution OnToolUse"),
    (Event::PostToolUse, "PostTool PostToolCall AfterTool AfterToolUse AfterToolCall PostToolExecution"),
    (Event::UserPromptSubmit, "UserPrompt PromptSubmit OnPromptSubmit UserPromptSubmitted BeforeSubmitPrompt"),
    (Event::SessionStart, "OnSessionStart StartSession PreSession Start"),
    (Event::SessionEnd, "OnSessionEnd EndSession PostSession SessionStop"),
    (Event::Stop, "OnStop AgentStop"),
];

/// The event that a key which is none may mean.
pub(crate) fn nearest_event(key: &str) -> Option<Event> {
    let known = OTHER_NAMES.iter().find(|(_, names)| respelt(key, names.split(' ')).is_some()).map(|(event, _)| *event);
    known.or_else(|| nearest(key, Event::ALL.iter().map(|event| event.name()))?.parse().ok())
}

pub(super) fn mend_event(place: &Place, plainly_meant: Option<Event>) -> Option<Fix> {
    let (key, table) = (key_of(place), parent_of(place));
    let Some(event) = plainly_meant.or_else(|| nearest_event(key)) else {
        let inner = place.value().filter(|_| key == "hooks" && place.entries().next().is_some())?;
        let mut outer = table.value()?.clone();
        outer.as_object_mut()?.shift_remove(key);
        return Fix::safe("take away the inner `hooks`", [Edit::set(&table, merged(outer, inner.clone()))]);
    };
    let is_slip = plainly_meant.is_some() || nearest(key, [event.name()]).is_some();
    let safety = if is_slip { Safety::Safe } else { Safety::Unsafe };
    let twin = table.child(event.name());
    let edits = match twin.value() {
        None => vec![Edit::rename(place, event.name())],
        Some(groups) => vec![Edit::set(&twin, merged(groups.clone(), place.value()?.clone())), Edit::remove(place)],
    };
    Fix::new(safety, format!("spell it {event}"), edits)
}

/// Events at the top of a file, or under another key than `hooks`.
pub(super) fn mend_nesting(place: &Place) -> Option<Fix> {
    let (key, root) = (key_of(place), place.document.root());
    let table = root.child("hooks");
    if nearest(key, ["hooks"]).is_some() && table.value().is_none() {
        return Fix::safe(format!("rename `{key}` to `hooks`"), [Edit::rename(place, "hooks")]);
    }
    let (safety, moved, from) = match Event::meant_by(key) {
        Some(event) => (Safety::Safe, json!({event.name(): place.value()?}), place.clone()),
        // A name such as `_hooks` or `disabledHooks` is how people switch hooks off.
        None => (Safety::Unsafe, place.child("hooks").value()?.clone(), place.child("hooks")),
    };
    let title = "move them under the top-level `hooks`";
    match table.value() {
        Some(present) => {
            Fix::new(safety, title, [Edit::set(&table, merged(present.clone(), moved)), Edit::remove(&from)])
        }
        None if safety == Safety::Safe => Fix::safe(title, [Edit::rename(place, "hooks"), Edit::set(place, moved)]),
        None => {
            let mut whole = root.value()?.clone();
            whole[key].as_object_mut()?.shift_remove("hooks");
            Fix::risky(title, [Edit::set(&root, merged(whole, json!({"hooks": moved})))])
        }
    }
}

/// Joins a key that is written twice.
pub(super) fn merge_twins(flaw: &Flaw) -> Option<Fix> {
    let (place, first) = (flaw.place.as_ref()?, &flaw.location);
    let lost = place.document.lost_keys.iter().find(|lost| lost.location.span == first.span)?;
    let later = place.value().filter(|value| value.is_array() || value.is_object())?;
    let text = &first.file.text;
    let start = first.span.end + text[first.span.end..].find(':')? + 1;
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
    values.next()?.ok()?;
    let after = text[start + values.byte_offset()..].trim_start().strip_prefix(',')?.trim_start();
    let earlier = Location { span: first.span.start..text.len() - after.len(), ..first.clone() };
    // A group's two lists of handlers may belong to two matchers.
    let safety = if place.route.0.len() <= 2 { Safety::Safe } else { Safety::Unsafe };
    Fix::new(
        safety,
        "join the two",
        [Edit::replace(earlier, ""), Edit::set(place, merged(lost.value.clone(), later.clone()))],
    )
}

/// Adds a table of events to a settings file, which is made if it is missing.
pub(crate) fn move_hooks(table: &Value, path: &Path, environment: &Environment) -> Option<Edit> {
    let file = match environment.read(path, SETTINGS_LIMIT) {
        Ok(file) if !file.text.trim().is_empty() => file,
        Ok(_) | Err(ReadError::Missing) => {
            return Edit::replace(Location::start_of(path), format!("{:#}\n", json!({"hooks": table})));
        }
        Err(_) => return None,
    };
    let mut settings = SettingsFile::parse(SourceFile::decode(path, file.text.as_bytes())).ok()?;
    for (event, groups) in table.as_object()? {
        for group in groups.as_array()? {
            settings.add_group(Event::meant_by(event)?, group).ok()?;
        }
    }
    // Only what differs is replaced, so that other fixes in the file can be made in the same round.
    let (old, new) = (&file.text, &settings.source().text);
    let same = |a: &mut dyn Iterator<Item = (u8, u8)>| a.take_while(|(a, b)| a == b).count();
    let start = old.floor_char_boundary(same(&mut old.bytes().zip(new.bytes())));
    let end = old.ceil_char_boundary(old.len() - same(&mut old[start..].bytes().rev().zip(new[start..].bytes().rev())));
    let added = new[start..new.len() - (old.len() - end)].to_owned();
    Edit::replace(Location { file: file.into(), span: start..end }, added)
}

/// Objects are joined key by key, and arrays one after the other.
fn merged(first: Value, second: Value) -> Value {
    match (first, second) {
        (Value::Array(first), Value::Array(second)) => [first, second].concat().into(),
        (Value::Object(mut first), Value::Object(second)) => {
            for (key, value) in second {
                let slot = first.entry(key).or_insert(Value::Null);
                *slot = merged(slot.take(), value);
            }
            first.into()
        }
        (_, second) => second,
    }
}
