//! Edits by route. Each gives `None` where the file is not JSON, or has nothing there to edit.

use std::ops::Range;
use std::sync::Arc;

use hookproof_engine::{Location, Place, Route, SourceFile, Step};
use serde_json::{Value, json};

use super::layout::Layout;

/// The replacement of one stretch of a file's text.
#[derive(Debug, Clone)]
pub struct TextEdit {
    /// What is replaced. An empty stretch makes it an insertion.
    pub at: Location,
    /// What takes its place.
    pub text: String,
}

impl TextEdit {
    /// Replaces a range of `file`.
    pub fn new(file: &Arc<SourceFile>, span: Range<usize>, text: impl Into<String>) -> Self {
        Self { at: Location { file: Arc::clone(file), span }, text: text.into() }
    }

    /// The file's whole text after this edit.
    pub fn applied(&self) -> String {
        let mut text = self.at.file.text.clone();
        text.replace_range(self.at.span.clone(), &self.text);
        text
    }
}

/// Gives a place its value, making the key and the objects above it where they are missing.
/// In YAML, only a one-line scalar can be replaced.
pub fn set(place: &Place, value: &Value) -> Option<TextEdit> {
    let file = &place.document.file;
    if let Some(old) = place.value() {
        let at = place.location();
        if !is_json(place) {
            let is_scalar = !old.is_array() && !old.is_object() && !at.text().contains('\n');
            let is_block = file.text[place.key_location().span.end..at.span.start].contains('\n');
            return (is_scalar && !is_block).then(|| TextEdit { at, text: value.to_string() });
        }
        let container = parent(place).map_or_else(|| place.clone(), |(container, _)| container);
        return Some(TextEdit { at, text: Layout::of(&container).render(value) });
    }
    let (container, Step::Key(key)) = parent(place)? else { return None };
    match container.value() {
        Some(Value::Object(_)) => add_member(&container, members(&container).last(), Some(&key), value),
        Some(_) => None,
        None => set(&container, &json!({ key: value })),
    }
}

/// Adds an item at the end of an array, which is made if it is missing.
pub fn append(array: &Place, value: &Value) -> Option<TextEdit> {
    match array.value() {
        Some(Value::Array(items)) => {
            add_member(array, items.len().checked_sub(1).map(|last| extent(&array.child(last))).as_ref(), None, value)
        }
        Some(_) => None,
        None => set(array, &json!([value])),
    }
}

/// Adds an item to an array, just after this one.
pub fn insert_after(item: &Place, value: &Value) -> Option<TextEdit> {
    let (array, Step::Index(_)) = parent(item)? else { return None };
    item.value()?;
    add_member(&array, Some(&extent(item)), None, value)
}

/// Takes a key or an item away with its comma. It undoes [`set`] and [`append`] to the byte.
pub fn remove(place: &Place) -> Option<TextEdit> {
    place.value().filter(|_| is_json(place))?;
    let (container, _) = parent(place)?;
    let (all, own) = (members(&container), extent(place));
    let index = all.iter().position(|member| *member == own)?;
    // An overridden twin of some key may lie between two members, and the gap then holds more than a comma.
    let is_gap = |gap: Range<usize>| place.document.file.text[gap].trim() == ",";
    let span = match (index.checked_sub(1).map(|before| &all[before]), all.get(index + 1)) {
        (Some(before), _) if is_gap(before.end..own.start) => before.end..own.end,
        (_, Some(after)) if is_gap(own.end..after.start) => own.start..after.start,
        (None, None) if place.document.lost_keys.is_empty() => inside(&container),
        _ => return None,
    };
    Some(TextEdit::new(&place.document.file, span, ""))
}

/// Gives a key another name, unless its object has that name already.
pub fn rename(place: &Place, name: &str) -> Option<TextEdit> {
    let (container, Step::Key(_)) = parent(place)? else { return None };
    let text = if is_json(place) { Value::from(name).to_string() } else { name.to_owned() };
    (place.value().is_some() && container.child(name).value().is_none())
        .then(|| TextEdit { at: place.key_location(), text })
}

pub(super) fn is_json(place: &Place) -> bool {
    place.document.file.path.extension().is_none_or(|extension| extension != "md")
}

fn parent(place: &Place) -> Option<(Place, Step)> {
    let (last, rest) = place.route.0.split_last()?;
    Some((Place { document: Arc::clone(&place.document), route: Route(rest.to_vec()) }, last.clone()))
}

/// A member from its key to the end of its value.
fn extent(member: &Place) -> Range<usize> {
    member.key_location().span.start..member.location().span.end
}

/// The members of an object or an array, in the order of the text.
fn members(container: &Place) -> Vec<Range<usize>> {
    let places = container.items().chain(container.entries().map(|(_, place)| place));
    let mut extents: Vec<_> = places.map(|member| extent(&member)).collect();
    extents.sort_by_key(|extent| extent.start);
    extents
}

/// What stands between a container's brackets.
fn inside(container: &Place) -> Range<usize> {
    let span = container.location().span;
    span.start + 1..span.end - 1
}

fn add_member(container: &Place, after: Option<&Range<usize>>, key: Option<&str>, value: &Value) -> Option<TextEdit> {
    if !is_json(container) {
        return None;
    }
    let (file, layout) = (&container.document.file, Layout::of(container));
    let member = layout.member(key, value);
    Some(match after {
        Some(after) => TextEdit::new(file, after.end..after.end, format!(",{}{member}", layout.before_member())),
        None => TextEdit::new(file, inside(container), layout.enclose(&member)),
    })
}
