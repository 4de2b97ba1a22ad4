//! Abstract values. They are immutable and shared, and their constructors keep them small and shallow.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::paths::JoinId;
use super::scopes::{ScopeId, Slot};
use crate::ir::{Function, Name};
use crate::{Pattern, Span, Status, Subject, Termination};

/// A value that would be larger or deeper than this is replaced by its summary.
const MAX_SIZE: usize = 20_000;
const MAX_DEPTH: usize = 40;

#[derive(Clone, Default)]
pub(crate) enum Value {
    /// An unset variable, `undefined`, or an item that a list does not have on this path.
    #[default]
    Unset,
    Null,
    Bool(bool),
    /// With the place where it is written, if it is a literal.
    Number(f64, Option<Rc<Span>>),
    /// An exit status as a number, which is true unless it is 0.
    Code(Rc<Exit>),
    /// An exit status as the outcome of a shell command, which is true if it is 0.
    Status(Rc<Exit>),
    Text(Rc<Items<Piece>>),
    List(Rc<Items<Value>>),
    Map(Rc<Map>),
    Data(Rc<Data>),
    Regex(Rc<Pattern>),
    Function(Rc<Closure>),
    /// A module, a class or an instance, whose members are the variables of a scope.
    Object(ScopeId),
    /// Something from a library, by its dotted name.
    Named(Rc<str>),
    /// A promise's `resolve`, which fills a slot.
    Resolver(Slot),
    /// One value for each way that a join can be reached.
    Either(JoinId, Rc<Items<(usize, Value)>>),
}

#[derive(Clone)]
pub(crate) struct Exit {
    pub status: Status,
    pub literal: Option<Span>,
    pub at: Span,
    pub termination: Termination,
}

/// The parts of a value, with their weight.
pub(crate) struct Items<T> {
    pub items: Vec<T>,
    size: usize,
    depth: usize,
}

#[derive(Clone)]
pub(crate) enum Piece {
    Literal(Name, Span),
    /// A value that is pasted in.
    Value(Value, Span),
    /// A value that is encoded as JSON.
    Json(Value, Span),
}

pub(crate) struct Map {
    pub entries: Items<Entry>,
    /// A value with unknown keys that was spread into it.
    pub rest: Option<Rc<Data>>,
    pub at: Span,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub key: Name,
    pub at: Span,
    pub value: Value,
}

pub(crate) struct Closure {
    pub function: Arc<Function>,
    pub scope: ScopeId,
    pub receiver: Option<Value>,
}

/// A value that is known only at run time.
#[derive(Default)]
pub(crate) struct Data {
    pub subject: Subject,
    /// The index of the field read or outside read that it comes from.
    pub read: Option<usize>,
    /// Whether it is JSON that has yet to be parsed.
    pub is_json: bool,
    /// Whether it is what an `async` function returns, and nothing has waited for it.
    pub is_promised: bool,
    /// Whether it cannot break a JSON string.
    pub is_safe: bool,
    pub is_folded: bool,
    pub is_lowered: bool,
    /// Whether it is a count above zero.
    pub is_positive: bool,
    /// How many characters it has at least; of a range, how many items.
    pub least: usize,
    /// The tests already made of it, so that asking twice gets one answer.
    pub answers: RefCell<HashMap<String, Value>>,
}

impl Data {
    pub fn of(subject: Subject) -> Self {
        Self { subject, ..Self::default() }
    }

    /// The same data, about to be changed a little.
    pub fn copy(&self) -> Self {
        Self { subject: self.subject.clone(), answers: RefCell::default(), ..*self }
    }

    /// Something that is made from this data.
    pub fn piece(&self) -> Self {
        let mut data = Self { is_json: false, is_positive: false, least: 0, ..self.copy() };
        if let Subject::Payload { piece, .. } = &mut data.subject {
            *piece = true;
        }
        data
    }

    /// The same data, with no backslashes left between folders.
    pub fn portable(mut self) -> Self {
        if let Subject::Payload { portable, .. } = &mut self.subject {
            *portable = true;
        }
        self
    }

    pub fn safe(self) -> Self {
        Self { is_safe: true, ..self }
    }

    pub fn is_payload(&self) -> bool {
        self.subject.field().is_some()
    }

    /// How much it matters to know that a value derives from this data.
    fn interest(&self) -> u8 {
        match self.subject {
            Subject::Payload { .. } => 5,
            Subject::Outside(_) => 4,
            Subject::Program(_) => 3,
            Subject::File(_) => 2,
            Subject::Error => 1,
            Subject::Unknown => 0,
        }
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self::Data(Rc::new(data))
    }
}

impl Piece {
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Literal(..) => None,
            Self::Value(value, _) | Self::Json(value, _) => Some(value),
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Literal(one, _), Self::Literal(other, _)) => Arc::ptr_eq(one, other),
            (Self::Value(one, _), Self::Value(other, _)) | (Self::Json(one, _), Self::Json(other, _)) => {
                one.is_same(other)
            }
            _ => false,
        }
    }
}

impl<T> Items<T> {
    fn new(items: Vec<T>, value: fn(&T) -> Option<&Value>) -> Self {
        let weights = items.iter().map(|item| value(item).map_or((1, 0), Value::weight));
        let (size, depth) = weights.fold((0, 0), |(size, depth), item| (size + item.0, item.1.max(depth)));
        Self { items, size: size.max(1), depth: depth + 1 }
    }
}

impl Value {
    pub fn unknown() -> Self {
        Data::default().into()
    }

    pub fn number(number: f64) -> Self {
        Self::Number(number, None)
    }

    pub fn literal(text: &str, at: &Span) -> Self {
        Self::text(if text.is_empty() { Vec::new() } else { vec![Piece::Literal(text.into(), at.clone())] })
    }

    pub fn named(name: &str) -> Self {
        Self::Named(name.into())
    }

    pub fn status(status: Status, at: &Span) -> Self {
        Self::Status(Rc::new(Exit { status, literal: None, at: at.clone(), termination: Termination::End }))
    }

    pub fn text(mut pieces: Vec<Piece>) -> Self {
        match &mut pieces[..] {
            [Piece::Value(only, _)] => std::mem::take(only),
            _ => Self::Text(Rc::new(Items::new(pieces, Piece::value))).bounded(),
        }
    }

    /// Text that keeps the place of the expression that supplies it, even if it has only this one piece.
    pub fn placed(self, at: &Span) -> Self {
        match self {
            Self::Data(_) | Self::Either(..) => {
                Self::Text(Rc::new(Items::new(vec![Piece::Value(self, at.clone())], Piece::value)))
            }
            _ => self,
        }
    }

    pub fn json(value: Self, at: &Span) -> Self {
        Self::text(vec![Piece::Json(value, at.clone())])
    }

    pub fn list(items: Vec<Self>) -> Self {
        Self::List(Rc::new(Items::new(items, |item| Some(item)))).bounded()
    }

    pub fn map(entries: Vec<Entry>, rest: Option<Rc<Data>>, at: &Span) -> Self {
        let entries = Items::new(entries, |entry| Some(&entry.value));
        Self::Map(Rc::new(Map { entries, rest, at: at.clone() })).bounded()
    }

    /// A map whose keys are not written anywhere.
    pub fn record<const N: usize>(entries: [(&str, Self); N], at: &Span) -> Self {
        Self::map(entries.map(|(key, value)| Entry { key: key.into(), at: at.clone(), value }).into(), None, at)
    }

    pub fn either(join: JoinId, mut arms: Vec<(usize, Self)>) -> Self {
        if arms.iter().all(|(_, value)| value.is_same(&arms[0].1)) {
            return arms.pop().unwrap_or_default().1;
        }
        // Two large arms mean that the value doubles at every join, as text does that each branch rewrites.
        let is_doubling = arms.len() <= 4 && arms.iter().filter(|(_, value)| value.fan() > 24).count() > 1;
        let either = Self::Either(join, Rc::new(Items::new(arms, |(_, value)| Some(value))));
        if is_doubling { either.summary().into() } else { either.bounded() }
    }

    /// The size of a choice, and 1 for anything else.
    fn fan(&self) -> usize {
        match self {
            Self::Either(_, arms) if arms.items.len() <= 4 => arms.items.iter().map(|(_, value)| value.fan()).sum(),
            _ => 1,
        }
    }

    fn weight(&self) -> (usize, usize) {
        match self {
            Self::Text(text) => (text.size, text.depth),
            Self::List(list) => (list.size, list.depth),
            Self::Map(map) => (map.entries.size, map.entries.depth),
            Self::Either(_, arms) => (arms.size, arms.depth),
            _ => (1, 0),
        }
    }

    pub fn size(&self) -> usize {
        self.weight().0
    }

    fn bounded(self) -> Self {
        let (size, depth) = self.weight();
        if size > MAX_SIZE || depth > MAX_DEPTH { self.summary().into() } else { self }
    }

    /// Whether the two are one value, rather than equal.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unset, Self::Unset) | (Self::Null, Self::Null) => true,
            (Self::Bool(one), Self::Bool(other)) => one == other,
            (Self::Number(one, at), Self::Number(other, other_at)) => one == other && at == other_at,
            (Self::Code(one), Self::Code(other)) | (Self::Status(one), Self::Status(other)) => {
                let is_plain = |exit: &Exit| exit.status == Status::Code(0) && exit.termination == Termination::End;
                Rc::ptr_eq(one, other) || (is_plain(one) && is_plain(other))
            }
            (Self::Text(one), Self::Text(other)) => {
                Rc::ptr_eq(one, other) || (one.items.is_empty() && other.items.is_empty())
            }
            (Self::List(one), Self::List(other)) => Rc::ptr_eq(one, other),
            (Self::Map(one), Self::Map(other)) => Rc::ptr_eq(one, other),
            (Self::Data(one), Self::Data(other)) => Rc::ptr_eq(one, other),
            (Self::Regex(one), Self::Regex(other)) => Rc::ptr_eq(one, other),
            (Self::Function(one), Self::Function(other)) => Rc::ptr_eq(one, other),
            (Self::Object(one), Self::Object(other)) | (Self::Resolver(one), Self::Resolver(other)) => one == other,
            (Self::Named(one), Self::Named(other)) => one == other,
            (Self::Either(_, one), Self::Either(_, other)) => Rc::ptr_eq(one, other),
            _ => false,
        }
    }

    /// Visits each alternative, whether or not the current path allows it.
    pub fn for_each_leaf(&self, visit: &mut impl FnMut(&Self)) {
        match self {
            Self::Either(_, arms) => arms.items.iter().for_each(|(_, value)| value.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    pub fn any_leaf(&self, test: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Either(_, arms) => arms.items.iter().any(|(_, value)| value.any_leaf(test)),
            leaf => test(leaf),
        }
    }

    pub fn may_be_unset(&self) -> bool {
        self.any_leaf(&|leaf| matches!(leaf, Self::Unset))
    }

    pub fn is_named(&self, name: &str) -> bool {
        matches!(self, Self::Named(own) if &**own == name)
    }

    /// The data inside it that is most worth knowing about.
    pub fn origin(&self) -> Option<&Rc<Data>> {
        fn best<'a>(values: impl DoubleEndedIterator<Item = &'a Value>) -> Option<&'a Rc<Data>> {
            values.rev().filter_map(Value::origin).max_by_key(|data| data.interest())
        }
        match self {
            Self::Data(data) => Some(data),
            Self::Text(text) => best(text.items.iter().filter_map(Piece::value)),
            Self::List(list) => best(list.items.iter()),
            Self::Map(map) => best(map.entries.items.iter().map(|entry| &entry.value)).or(map.rest.as_ref()),
            Self::Either(_, arms) => best(arms.items.iter().map(|(_, value)| value)),
            _ => None,
        }
    }

    /// Whether it cannot break a JSON string.
    pub fn is_safe(&self) -> bool {
        match self {
            Self::Data(data) => data.is_safe,
            Self::Text(text) => text.items.iter().all(|piece| match piece {
                Piece::Literal(text, _) => !text.contains(['"', '\n']),
                Piece::Value(value, _) => value.is_safe(),
                Piece::Json(..) => true,
            }),
            Self::List(list) => list.items.iter().all(Self::is_safe),
            Self::Either(_, arms) => arms.items.iter().all(|(_, value)| value.is_safe()),
            _ => true,
        }
    }

    /// All that is kept of a value that is not followed in detail.
    pub fn summary(&self) -> Data {
        let origin = self.origin().map(|origin| origin.copy()).unwrap_or_default();
        Data { is_safe: self.is_safe(), is_positive: false, least: 0, ..origin }
    }

    /// Something unknown that is made from these values.
    pub fn derived<'a>(values: impl IntoIterator<Item = &'a Self>) -> Data {
        Self::list(values.into_iter().cloned().collect()).summary().piece()
    }

    /// The entry of a map.
    pub fn entry(&self, key: &str) -> Option<&Self> {
        let Self::Map(map) = self else { return None };
        map.entries.items.iter().rev().find(|entry| &*entry.key == key).map(|entry| &entry.value)
    }

    /// The number that it is or spells.
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number, _) => Some(*number),
            Self::Code(exit) | Self::Status(exit) => exit.code().map(f64::from),
            Self::Text(text) => match &text.items[..] {
                [Piece::Literal(text, _)] => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Exit {
    pub fn code(&self) -> Option<i32> {
        match self.status {
            Status::Code(code) => Some(code),
            Status::FailureOf(_) | Status::Unknown => None,
        }
    }

    /// Whether the status is 0, if that is known.
    pub fn succeeds(&self) -> Option<bool> {
        (self.status != Status::Unknown).then(|| self.code() == Some(0))
    }
}
