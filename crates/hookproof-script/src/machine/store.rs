//! A map from small numbers to values that is copied in constant time, and merged in time that grows only with what
//! differs. Every branch copies the state and every join merges it, so anything slower would be quadratic.

use std::rc::Rc;

const BITS: usize = 4;
const WIDTH: usize = 1 << BITS;
/// The shift of the root level.
const TOP: usize = 4 * BITS;
/// How many keys there can be.
pub(super) const CAPACITY: usize = WIDTH << TOP;

#[derive(Clone)]
enum Level<T> {
    Branch([Option<Rc<Level<T>>>; WIDTH]),
    Leaf(Box<[Option<T>; WIDTH]>),
}

#[derive(Clone)]
pub(super) struct Store<T>(Option<Rc<Level<T>>>);

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self(None)
    }
}

/// How to merge stores.
pub(super) trait Merge<T> {
    /// Whether a key that any store lacks is dropped.
    const NEEDS_ALL: bool;
    /// Whether a key that only one store has keeps its value.
    const KEEPS_SOLE: bool = false;

    /// Whether the key is still of use.
    fn keeps(&self, _key: usize) -> bool {
        true
    }

    /// One value from what each store has. At least one has something.
    fn combine(&mut self, column: &[Option<&T>]) -> Option<T>;
}

impl<T: Clone> Store<T> {
    pub fn get(&self, key: usize) -> Option<&T> {
        let (mut level, mut shift) = (self.0.as_deref()?, TOP);
        loop {
            match level {
                Level::Branch(children) => level = children[(key >> shift) % WIDTH].as_deref()?,
                Level::Leaf(values) => return values[key % WIDTH].as_ref(),
            }
            shift -= BITS;
        }
    }

    pub fn set(&mut self, key: usize, value: T) {
        let (mut place, mut shift) = (&mut self.0, TOP);
        loop {
            let empty =
                || Rc::new(if shift == 0 { Level::Leaf(Box::default()) } else { Level::Branch(Default::default()) });
            match Rc::make_mut(place.get_or_insert_with(empty)) {
                Level::Branch(children) => place = &mut children[(key >> shift) % WIDTH],
                Level::Leaf(values) => return values[key % WIDTH] = Some(value),
            }
            shift -= BITS;
        }
    }

    /// Adds the number of nodes that it visits to `work`.
    pub fn merge<'a>(stores: impl Iterator<Item = &'a Self>, how: &mut impl Merge<T>, work: &mut usize) -> Self
    where
        T: 'a,
    {
        Self(merge(stores.map(|store| store.0.as_ref()).collect(), 0, how, work))
    }
}

fn merge<T: Clone, M: Merge<T>>(
    levels: Vec<Option<&Rc<Level<T>>>>,
    prefix: usize,
    how: &mut M,
    work: &mut usize,
) -> Option<Rc<Level<T>>> {
    let first = levels.iter().flatten().next()?;
    if levels.iter().all(|level| level.map_or(M::KEEPS_SOLE, |level| Rc::ptr_eq(level, first))) {
        return Some(Rc::clone(first));
    }
    if M::NEEDS_ALL && levels.iter().any(Option::is_none) {
        return None;
    }
    *work += levels.len().div_ceil(4);
    let key = |index: usize| prefix * WIDTH + index;
    Some(Rc::new(match &***first {
        Level::Branch(_) => Level::Branch(std::array::from_fn(|index| {
            let mut children = levels.iter().map(|level| child(*level, index));
            let head = children.next().flatten();
            if children.all(|other| other.map(Rc::as_ptr) == head.map(Rc::as_ptr)) {
                return head.cloned();
            }
            merge(levels.iter().map(|level| child(*level, index)).collect(), key(index), how, work)
        })),
        Level::Leaf(_) => {
            let mut column = Vec::with_capacity(levels.len());
            Level::Leaf(Box::new(std::array::from_fn(|index| {
                let values = || levels.iter().map(|level| value(*level, index));
                if !how.keeps(key(index)) || values().all(|value| value.is_none()) {
                    return None;
                }
                column.clear();
                column.extend(values());
                how.combine(&column)
            })))
        }
    }))
}

fn child<T>(level: Option<&Rc<Level<T>>>, index: usize) -> Option<&Rc<Level<T>>> {
    match &**level? {
        Level::Branch(children) => children[index].as_ref(),
        Level::Leaf(_) => None,
    }
}

fn value<T>(level: Option<&Rc<Level<T>>>, index: usize) -> Option<&T> {
    match &**level? {
        Level::Leaf(values) => values[index].as_ref(),
        Level::Branch(_) => None,
    }
}
