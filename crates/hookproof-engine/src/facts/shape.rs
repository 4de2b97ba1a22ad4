//! The shapes that Claude Code demands of settings, handlers and answers, and the one check against them.

use serde_json::Value;

use super::version::{Change, Release};
use crate::files::{Route, Step};

/// What a JSON value must look like.
#[derive(Debug, Clone, Copy)]
pub enum Shape {
    /// Anything.
    Any,
    /// `true` or `false`.
    Boolean,
    /// Any string.
    Text,
    /// Any number.
    Number,
    /// No value will do.
    Nothing,
    /// A value that passes a test, described by a noun phrase.
    Such(&'static str, fn(&Value) -> bool),
    /// One of these strings.
    OneOf(&'static [&'static str]),
    /// An array of values of one shape.
    List(&'static Shape),
    /// An object with any keys, and values of one shape.
    Map(&'static Shape),
    /// An object with these fields. Other keys are allowed, and ignored.
    Object(&'static [Field]),
    /// An object whose fields depend on the string under one key.
    Tagged(&'static str, &'static [(&'static str, &'static [Field])]),
    /// Either of two shapes.
    Either(&'static Shape, &'static Shape),
}

/// An array of strings.
pub(crate) const TEXTS: Shape = Shape::List(&Shape::Text);
/// An array of anything.
pub(crate) const ARRAY: Shape = Shape::List(&Shape::Any);
/// An object with any keys.
pub(crate) const RECORD: Shape = Shape::Map(&Shape::Any);

/// One key of an object.
#[derive(Debug, Clone, Copy)]
pub struct Field {
    /// The key.
    pub name: &'static str,
    /// What its value must be. `null` is no substitute for leaving the key out.
    pub shape: Shape,
    /// Whether the key must be there.
    pub required: bool,
    since: Option<Change>,
    until: Option<Change>,
}

pub(crate) const fn optional(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: false, since: None, until: None }
}

pub(crate) const fn required(name: &'static str, shape: Shape) -> Field {
    Field { required: true, ..optional(name, shape) }
}

impl Field {
    pub(crate) const fn since(self, change: Change) -> Self {
        Self { since: Some(change), ..self }
    }

    pub(crate) const fn until(self, change: Change) -> Self {
        Self { until: Some(change), ..self }
    }

    /// Whether the release looks at this field at all.
    pub fn is_checked_by(&self, release: &Release) -> bool {
        self.since.is_none_or(|change| release.has(change)) && !self.until.is_some_and(|change| release.has(change))
    }
}

/// A value that does not have its shape.
#[derive(Debug, Clone)]
pub struct Violation {
    /// The way to the value, from the one that was checked.
    pub route: Route,
    /// What should be there.
    pub expected: Shape,
    /// What is there, in a few words; `None` when the key is missing.
    pub found: Option<String>,
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let subject = if self.route.is_empty() { "the value".to_owned() } else { format!("`{}`", self.route) };
        match &self.found {
            Some(_) if matches!(self.expected, Shape::Nothing) => write!(f, "{subject} has no place on this event"),
            Some(found) => write!(f, "{subject} must be {}, not {found}", self.expected.describe()),
            None => write!(f, "{subject} is missing; it must be {}", self.expected.describe()),
        }
    }
}

impl Shape {
    /// Everything in `value` that the release would reject.
    pub fn check(&self, value: &Value, release: &Release) -> Vec<Violation> {
        let fits = match (self, value) {
            (Self::List(shape), Value::Array(items)) => {
                let check = |(index, item)| below(Step::Index(index), shape.check(item, release));
                return items.iter().enumerate().flat_map(check).collect();
            }
            (Self::Map(shape), Value::Object(entries)) => {
                return entries
                    .iter()
                    .flat_map(|(key, item)| below(key.as_str(), shape.check(item, release)))
                    .collect();
            }
            (Self::Object(fields), Value::Object(_)) => return check_fields(fields, value, release),
            (Self::Tagged(tag, variants), Value::Object(_)) => {
                return match variants.iter().find(|(name, _)| value[tag] == **name) {
                    Some((_, fields)) => check_fields(fields, value, release),
                    None => below(*tag, vec![Self::Tagged("", variants).violated_by(value.get(tag))]),
                };
            }
            (Self::Either(first, second), _) => [first, second].iter().any(|one| one.check(value, release).is_empty()),
            (Self::Such(_, test), _) => test(value),
            (Self::OneOf(words), Value::String(word)) => words.contains(&word.as_str()),
            (Self::Any, _)
            | (Self::Boolean, Value::Bool(_))
            | (Self::Text, Value::String(_))
            | (Self::Number, Value::Number(_)) => true,
            _ => false,
        };
        if fits { Vec::new() } else { vec![self.violated_by(Some(value))] }
    }

    /// The shape as a noun phrase, such as "an array".
    pub fn describe(&self) -> String {
        let choice = |words: Vec<&str>| {
            let quoted: Vec<_> = words.iter().map(|word| format!("\"{word}\"")).collect();
            if let [only] = quoted.as_slice() { only.clone() } else { format!("one of {}", quoted.join(", ")) }
        };
        match self {
            Self::Any => "present".to_owned(),
            Self::Boolean => "true or false".to_owned(),
            Self::Text => "a string".to_owned(),
            Self::Number => "a number".to_owned(),
            Self::Nothing => "left out".to_owned(),
            Self::Such(description, _) => (*description).to_owned(),
            Self::OneOf(words) => choice(words.to_vec()),
            // With no key, it stands for the tag itself.
            Self::Tagged("", variants) => choice(variants.iter().map(|(name, _)| *name).collect()),
            Self::List(_) => "an array".to_owned(),
            Self::Map(_) | Self::Object(_) | Self::Tagged(..) => "an object".to_owned(),
            Self::Either(first, second) => format!("{}, or {}", first.describe(), second.describe()),
        }
    }

    fn violated_by(self, value: Option<&Value>) -> Violation {
        Violation { route: Route::default(), expected: self, found: value.map(summarise) }
    }
}

pub(crate) fn check_fields(fields: &[Field], object: &Value, release: &Release) -> Vec<Violation> {
    let check = |field: &Field| {
        let violations = match object.get(field.name) {
            Some(value) => field.shape.check(value, release),
            None if field.required => vec![field.shape.violated_by(None)],
            None => Vec::new(),
        };
        if violations.is_empty() || !field.is_checked_by(release) { Vec::new() } else { below(field.name, violations) }
    };
    fields.iter().flat_map(check).collect()
}

pub(crate) fn below(step: impl Into<Step>, mut violations: Vec<Violation>) -> Vec<Violation> {
    if !violations.is_empty() {
        let step = step.into();
        violations.iter_mut().for_each(|violation| violation.route.0.insert(0, step.clone()));
    }
    violations
}

fn summarise(value: &Value) -> String {
    match value {
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) if text.len() > 60 => "a long string".to_owned(),
        Value::String(_) => format!("the string {value}"),
        _ => value.to_string(),
    }
}
