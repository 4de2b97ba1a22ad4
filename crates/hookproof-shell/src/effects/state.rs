//! What one path through a command line knows: where it is, and what its variables hold.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::{Text, unknown};
use crate::paths;

/// The variable that holds the positional parameters.
pub(super) const PARAMETERS: &str = "@";

#[derive(Clone, PartialEq, Eq, Hash)]
struct Variable {
    /// More than one for an array.
    values: Rc<[String]>,
    is_exported: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct State {
    directory: Rc<str>,
    variables: Rc<BTreeMap<String, Variable>>,
}

impl State {
    pub fn at(directory: &str) -> Self {
        Self { directory: directory.into(), variables: Rc::default() }
    }

    pub fn directory(&self) -> &str {
        &self.directory
    }

    pub fn absolute(&self, path: &str) -> String {
        paths::absolute(&self.directory, path)
    }

    pub fn moved_to(&self, folder: &str) -> Self {
        Self { directory: self.absolute(folder).into(), variables: self.variables.clone() }
    }

    /// What it costs to copy or scan.
    pub fn size(&self) -> usize {
        self.variables.len() + self.directory.len() / 256
    }

    pub fn get(&self, name: &str) -> Option<&[String]> {
        self.variables.get(name).map(|variable| &*variable.values)
    }

    pub fn set(&mut self, name: &str, values: Vec<String>) {
        let is_exported = self.variables.get(name).is_some_and(|variable| variable.is_exported);
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), Variable { values: values.into(), is_exported });
    }

    pub fn export(&mut self, name: &str) {
        if let Some(variable) = Rc::make_mut(&mut self.variables).get_mut(name) {
            variable.is_exported = true;
        }
    }

    /// Gives `name` what it has in `earlier`.
    pub fn restore(&mut self, name: &str, earlier: &Self) {
        let variables = Rc::make_mut(&mut self.variables);
        match earlier.variables.get(name) {
            Some(variable) => variables.insert(name.to_owned(), variable.clone()),
            None => variables.remove(name),
        };
    }

    /// The exported variables that hold 1.
    pub fn tokens(&self) -> Vec<String> {
        let is_token = |variable: &Variable| variable.is_exported && *variable.values == ["1"];
        self.variables.iter().filter(|(_, variable)| is_token(variable)).map(|(name, _)| name.clone()).collect()
    }
}

/// How a command ended, as far as that can be told.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Success,
    Failure,
    Either,
    /// The shell has exited.
    Exited,
}

/// The ways in which a command can end, and what it prints.
pub(super) struct Outcome {
    pub ends: Vec<(State, Status)>,
    pub output: Text,
}

impl Outcome {
    pub fn silent(state: State, status: Status) -> Self {
        Self { ends: vec![(state, status)], output: "".into() }
    }

    pub fn printing(state: State, output: Text) -> Self {
        Self { ends: vec![(state, Status::Either)], output }
    }

    pub fn unknown(state: State) -> Self {
        Self::printing(state, unknown())
    }

    /// The outcome of a child process, whose changes do not reach `parent`.
    pub fn seen_from(self, parent: State) -> Self {
        Self::printing(parent, self.output)
    }
}

/// Keeps the number of ends in step with the length of the line, where it could double at each branch.
///
/// Past a handful, an end stays only if it brings a folder or a variable's value that no earlier one has.
pub(super) fn thin_out(ends: Vec<(State, Status)>) -> Vec<(State, Status)> {
    const HANDFUL: usize = 8;
    if ends.len() < 2 {
        return ends;
    }
    let mut kept: Vec<(State, Status)> = Vec::new();
    let (mut directories, mut variables) = (HashSet::new(), HashSet::new());
    let has_survivor = ends.iter().any(|(_, status)| *status != Status::Exited);
    for (state, status) in ends.iter().filter(|(_, status)| !has_survivor || *status != Status::Exited) {
        let mut is_new = directories.insert(&state.directory);
        for variable in state.variables.iter() {
            is_new |= variables.insert(variable);
        }
        match kept.iter_mut().take(HANDFUL).find(|(other, _)| other == state) {
            Some((_, other)) if other != status => *other = Status::Either,
            Some(_) => {}
            None => kept.extend((is_new || kept.len() < HANDFUL).then(|| (state.clone(), *status))),
        }
    }
    kept
}
