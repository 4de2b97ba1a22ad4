//! A parsed JSON or YAML file, in which a value is named by its route and turned into a position late.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Location, SourceFile};

/// One step into an object or an array.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Step {
    /// A key of an object.
    Key(String),
    /// A position in an array.
    Index(usize),
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// The way from a document's root to one of its values, shown like `hooks.Stop[0].matcher`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Route(pub Vec<Step>);

impl Route {
    /// Whether it leads to the root itself.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, step)| match step {
            Step::Key(key) if depth == 0 => f.write_str(key),
            Step::Key(key) => write!(f, ".{key}"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

/// A parsed file.
#[derive(Debug)]
pub struct Document {
    /// Its text.
    pub file: Arc<SourceFile>,
    /// What it says. The last of two equal keys wins.
    pub value: Value,
    /// The keys that a later, equal key overrides.
    pub lost_keys: Vec<LostKey>,
    spans: Spans,
}

/// A key that is overridden by an equal one further on in the same object.
#[derive(Debug, Clone)]
pub struct LostKey {
    /// The route that now leads to the later value.
    pub route: Route,
    /// The earlier key.
    pub location: Location,
    /// The earlier value.
    pub value: Value,
}

/// Why text does not parse.
#[derive(Debug, Clone)]
pub struct SyntaxError {
    /// Where the parser gave up.
    pub location: Location,
    /// What is wrong, as a clause.
    pub message: String,
}

/// The syntax tree that both parsers produce.
pub(super) struct Node {
    pub span: Range<usize>,
    pub content: Content,
}

pub(super) enum Content {
    Scalar(Value),
    Array(Vec<Node>),
    /// Each key with its span and its value, equal keys and all.
    Object(Vec<(String, Range<usize>, Node)>),
}

/// Where a value and its key stand. The children are in the order of the value's own.
#[derive(Debug, Default)]
struct Spans {
    key: Option<Range<usize>>,
    value: Range<usize>,
    children: Vec<Spans>,
}

impl Document {
    pub(super) fn new(file: Arc<SourceFile>, root: Node) -> Arc<Self> {
        let mut document = Self { file, value: Value::Null, lost_keys: Vec::new(), spans: Spans::default() };
        (document.value, document.spans) = document.split(root, &mut Route::default());
        Arc::new(document)
    }

    /// The place of the whole document.
    pub fn root(self: &Arc<Self>) -> Place {
        Place { document: Arc::clone(self), route: Route::default() }
    }

    fn split(&mut self, node: Node, route: &mut Route) -> (Value, Spans) {
        let mut children = Vec::new();
        let value = match node.content {
            Content::Scalar(value) => value,
            Content::Array(nodes) => {
                let mut items = Vec::with_capacity(nodes.len());
                for (index, node) in nodes.into_iter().enumerate() {
                    route.0.push(Step::Index(index));
                    let (item, spans) = self.split(node, route);
                    route.0.pop();
                    items.push(item);
                    children.push(spans);
                }
                Value::Array(items)
            }
            Content::Object(nodes) => Value::Object(self.split_entries(nodes, route, &mut children)),
        };
        (value, Spans { key: None, value: node.span, children })
    }

    fn split_entries(
        &mut self,
        nodes: Vec<(String, Range<usize>, Node)>,
        route: &mut Route,
        children: &mut Vec<Spans>,
    ) -> Map<String, Value> {
        let mut entries = Map::new();
        for (key, key_span, node) in nodes {
            route.0.push(Step::Key(key.clone()));
            let (value, spans) = self.split(node, route);
            let spans = Spans { key: Some(key_span), ..spans };
            match entries.get_mut(&key) {
                None => {
                    entries.insert(key, value);
                    children.push(spans);
                }
                Some(slot) => {
                    let value = std::mem::replace(slot, value);
                    let index = entries.keys().position(|other| *other == key).unwrap_or_default();
                    let span = std::mem::replace(&mut children[index], spans).key.unwrap_or_default();
                    let location = Location { file: Arc::clone(&self.file), span };
                    self.lost_keys.push(LostKey { route: route.clone(), location, value });
                }
            }
            route.0.pop();
        }
        entries
    }
}

/// A value in a document, or the spot where one would be.
#[derive(Clone)]
pub struct Place {
    /// The document.
    pub document: Arc<Document>,
    /// The way to the value.
    pub route: Route,
}

impl Place {
    /// The place one step further in, whether or not anything is there.
    pub fn child(&self, step: impl Into<Step>) -> Self {
        self.along(&Route(vec![step.into()]))
    }

    /// The place at the end of a route that starts here.
    pub fn along(&self, route: &Route) -> Self {
        Self { document: Arc::clone(&self.document), route: Route([self.route.0.as_slice(), &route.0].concat()) }
    }

    /// The value, if there is one.
    pub fn value(&self) -> Option<&Value> {
        self.route.0.iter().try_fold(&self.document.value, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.get(index),
        })
    }

    /// The places of an array's items. Anything else has none.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        (0..self.value().and_then(Value::as_array).map_or(0, Vec::len)).map(|index| self.child(index))
    }

    /// An object's keys with their places. Anything else has none.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Self)> {
        let keys = self.value().and_then(Value::as_object).into_iter().flat_map(Map::keys);
        keys.map(|key| (key.as_str(), self.child(key.as_str())))
    }

    /// Where the value stands; if there is none, where the nearest one round it stands.
    pub fn location(&self) -> Location {
        self.locate(|spans| spans.value.clone())
    }

    /// Where the value's key stands; for an item of an array, the item itself.
    pub fn key_location(&self) -> Location {
        self.locate(|spans| spans.key.clone().unwrap_or_else(|| spans.value.clone()))
    }

    fn locate(&self, choose: impl Fn(&Spans) -> Range<usize>) -> Location {
        let (mut value, mut spans) = (&self.document.value, &self.document.spans);
        for step in &self.route.0 {
            let found = match (step, value) {
                (Step::Index(index), Value::Array(items)) => items.get(*index).map(|item| (*index, item)),
                (Step::Key(key), Value::Object(entries)) => {
                    entries.keys().position(|it| it == key).zip(entries.get(key))
                }
                _ => None,
            };
            let Some((index, inner)) = found else { break };
            (value, spans) = (inner, &spans.children[index]);
        }
        Location { file: Arc::clone(&self.document.file), span: choose(spans) }
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:?}", self.route, self.location())
    }
}
