//! The YAML frontmatter of a skill, a command or an agent.
//!
//! Real files hold lines such as `description: Use when: x`, which Claude Code accepts and YAML does not. So only the
//! `hooks` block is given to the YAML parser, which also spares it the many files that have none.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::document::{Content, Node};
use super::{Document, Location, SourceFile, SyntaxError};

/// Frontmatter that has a `hooks` key.
pub(crate) struct Frontmatter {
    /// The value of `name`.
    pub name: Option<String>,
    /// A document with the one key `hooks`.
    pub document: Result<Arc<Document>, SyntaxError>,
    /// Whether blank lines come first, in which case Claude Code sees no frontmatter at all.
    pub starts_late: bool,
}

impl Frontmatter {
    pub fn with_hooks(file: &Arc<SourceFile>) -> Option<Self> {
        let text = &file.text;
        let mut offset = text.len() - text.trim_start().len();
        let starts_late = offset > 0;
        let mut lines = text[offset..].split_inclusive('\n');
        offset += lines.next().filter(|line| line.trim_end() == "---")?.len();

        let (mut name, mut block, mut in_block) = (None, None::<Range<usize>>, false);
        for line in lines {
            if line.trim_end() == "---" {
                return Some(Self { name, document: parse(file, block?), starts_late });
            }
            if !line.starts_with([' ', '\t', '\r', '\n', '#', '-', '}', ']']) {
                let (key, value) = line.split_once(':').unwrap_or_default();
                let unquoted = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
                in_block = unquoted(key) == "hooks";
                if in_block {
                    block = Some(offset..offset);
                } else if key == "name" {
                    name = Some(unquoted(value));
                }
            }
            offset += line.len();
            if let Some(block) = block.as_mut().filter(|_| in_block) {
                block.end = offset;
            }
        }
        None
    }
}

fn parse(file: &Arc<SourceFile>, block: Range<usize>) -> Result<Arc<Document>, SyntaxError> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    match serde_saphyr::from_str_with_options::<Spanned<Yaml>>(&file.text[block.clone()], options) {
        Ok(root) => Ok(Document::new(Arc::clone(file), lower(root, block.start))),
        Err(error) => {
            let span = error.location().map_or(block.start..block.start, |at| span_of(&at, block.start));
            let message = error.to_string().split(" at line ").next().unwrap_or_default().to_owned();
            Err(SyntaxError { location: Location { file: Arc::clone(file), span }, message })
        }
    }
}

fn span_of(location: &serde_saphyr::Location, base: usize) -> Range<usize> {
    let size = |number: Option<u64>| number.and_then(|number| usize::try_from(number).ok()).unwrap_or_default();
    let start = base + size(location.span().byte_offset());
    start..start + size(location.span().byte_len())
}

fn lower(node: Spanned<Yaml>, base: usize) -> Node {
    let content = match node.value {
        Yaml::Scalar(value) => Content::Scalar(value),
        Yaml::Sequence(items) => Content::Array(items.into_iter().map(|item| lower(item, base)).collect()),
        Yaml::Mapping(entries) => Content::Object(
            entries
                .into_iter()
                .map(|(key, item)| (key.value, span_of(&key.referenced, base), lower(item, base)))
                .collect(),
        ),
    };
    Node { span: span_of(&node.referenced, base), content }
}

/// Any YAML value, with the position of each part. A derived `Deserialize` would buffer the parts and lose those.
enum Yaml {
    Scalar(Value),
    Sequence(Vec<Spanned<Yaml>>),
    Mapping(Vec<(Spanned<String>, Spanned<Yaml>)>),
}

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor)
    }
}

struct YamlVisitor;

macro_rules! visit_scalars {
    ($($method:ident($kind:ty)),*) => {
        $(fn $method<E>(self, value: $kind) -> Result<Yaml, E> {
            Ok(Yaml::Scalar(value.into()))
        })*
    };
}

impl<'de> Visitor<'de> for YamlVisitor {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    visit_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Yaml, E> {
        Ok(Yaml::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Yaml, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Yaml::Sequence)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Yaml, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Yaml::Mapping)
    }
}
