//! What is known of an expression in a short program.

use crate::effects::UNKNOWN;

pub(super) const MAX_ITEMS: usize = 256;
/// The longest text that is followed.
pub(super) const LONGEST: usize = 1 << 16;
/// The most names that one loop or function binds.
pub(super) const MAX_NAMES: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Value {
    /// The strings that it may be, or that it lists. Empty if it is not known to be text.
    pub items: Vec<String>,
    pub is_list: bool,
    /// For a short list: the strings at each of its places.
    cells: Vec<Vec<String>>,
    /// For a list of short lists, or a dictionary: the strings that each place of its rows may hold.
    columns: Vec<Vec<String>>,
    /// The name or module that it goes by, as `os` in `os.remove`, or the keyword that it is passed under.
    pub name: String,
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Self::any_of([text.into()])
    }

    pub fn any_of(items: impl IntoIterator<Item = String>) -> Self {
        Self { items: items.into_iter().take(MAX_ITEMS).collect(), ..Self::default() }
    }

    pub fn list(parts: &[Self]) -> Self {
        let width = parts.iter().map(|part| part.cells.len()).max().unwrap_or(0);
        let column = |index: usize| parts.iter().flat_map(move |part| part.cells.get(index)).flatten().cloned();
        Self {
            is_list: true,
            cells: parts.iter().take(MAX_NAMES).map(|part| part.items.clone()).collect(),
            columns: (0..width).map(|index| column(index).take(MAX_ITEMS).collect()).collect(),
            ..Self::any_of(parts.iter().flat_map(Self::items_or_unknown))
        }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// What a loop over it gives the name at `index` of `count`.
    pub fn element(&self, index: usize, count: usize) -> Self {
        let column = self.columns.get(index).filter(|_| count > 1);
        Self::any_of(column.unwrap_or(&self.items).iter().cloned())
    }

    pub fn items_or_unknown(&self) -> Vec<String> {
        if self.items.is_empty() { vec![UNKNOWN.to_string()] } else { self.items.clone() }
    }

    /// The strings that it may be. A list may also be the command line that its words make.
    pub fn as_texts(&self) -> Vec<String> {
        let line = || self.items.iter().map(|word| crate::quote(word)).collect::<Vec<_>>().join(" ");
        self.items.iter().cloned().chain(self.is_list.then(line)).collect()
    }

    /// Every way of following this with `glue` and then `other`.
    pub fn joined(&self, glue: &str, other: &Self) -> Self {
        if self.items.is_empty() && other.items.is_empty() {
            return Self::default();
        }
        self.combined(other, |head, tail| [head, glue, tail].concat())
    }

    /// This format with the first of its `marks` replaced by each of `values` in turn.
    pub fn filled<'a>(&self, marks: &[&str], values: impl Iterator<Item = &'a Self>) -> Self {
        let fill = |format: &str, value: &str| {
            let first = marks.iter().min_by_key(|mark| format.find(*mark).unwrap_or(usize::MAX));
            first.map_or_else(String::new, |mark| format.replacen(mark, value, 1))
        };
        let format = Self::any_of(self.items.iter().cloned());
        values.take(MAX_NAMES).filter(|_| !self.items.is_empty()).fold(format, |text, value| text.combined(value, fill))
    }

    /// The values of a tuple, or else this one alone.
    pub fn unpacked(self) -> Vec<Self> {
        if self.is_list { self.cells.into_iter().map(Self::any_of).collect() } else { vec![self] }
    }

    fn combined(&self, other: &Self, combine: impl Fn(&str, &str) -> String) -> Self {
        let (heads, tails) = (self.items_or_unknown(), other.items_or_unknown());
        let pairs = heads.iter().flat_map(|head| tails.iter().map(move |tail| (head, tail))).take(MAX_ITEMS);
        Self::any_of(pairs.filter(|(head, tail)| head.len() + tail.len() < LONGEST).map(|(a, b)| combine(a, b)))
    }

    /// What it costs to copy.
    pub fn size(&self) -> usize {
        let all = self.cells.iter().chain(&self.columns).flatten().chain(&self.items);
        all.map(|item| 1 + item.len() / 256).sum()
    }
}
