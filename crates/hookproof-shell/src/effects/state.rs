//! What is known at one point of a command line: the folder, and what each variable may hold.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Text, unknown};
use crate::paths;

/// The variable that holds the positional parameters.
pub(super) const PARAMETERS: &str = "@";

/// Branches that keep adding to a variable double its possible values each time, so past this many the rest are dropped.
const MOST_CHOICES: usize = 16;

/// More than one text for an array.
type Value = Rc<[String]>;

#[derive(Clone)]
struct Variable {
    /// What the branches so far may have left in it. Never empty.
    choices: Rc<[Value]>,
    is_exported: bool,
}

#[derive(Clone)]
pub(super) struct State {
    directory: Rc<str>,
    variables: Rc<BTreeMap<String, Variable>>,
    /// [`MOST_CHOICES`], or more once `read` has had that many lines to choose from.
    most_choices: usize,
}

impl State {
    pub fn at(directory: &str) -> Self {
        Self { directory: directory.into(), variables: Rc::default(), most_choices: MOST_CHOICES }
    }

    pub fn directory(&self) -> &str {
        &self.directory
    }

    pub fn absolute(&self, path: &str) -> String {
        paths::absolute(&self.directory, path)
    }

    pub fn moved_to(&self, folder: &str) -> Self {
        Self { directory: paths::normalize(&self.absolute(folder)).into(), ..self.clone() }
    }

    /// What it costs to copy or scan.
    pub fn size(&self) -> usize {
        self.variables.len() / 4 + self.most_choices / 32 + self.directory.len() / 256
    }

    pub fn get(&self, name: &str) -> Option<&[String]> {
        self.variables.get(name).map(|variable| &*variable.choices[0])
    }

    pub fn set(&mut self, name: &str, value: Vec<String>) {
        self.set_any_of(name, Rc::new([value.into()]));
    }

    /// `choices` must not be empty.
    pub fn set_any_of(&mut self, name: &str, choices: Rc<[Value]>) {
        self.most_choices = self.most_choices.max(choices.len());
        let is_exported = self.variables.get(name).is_some_and(|variable| variable.is_exported);
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), Variable { choices, is_exported });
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

    /// This state once for each way of settling the variables that `is_used` names. Where the ways are many, each value
    /// is still tried, but not with every other.
    pub fn settled(&self, is_used: impl Fn(&str) -> bool) -> impl Iterator<Item = Self> {
        let open: Vec<_> = self.variables.iter().filter(|(name, it)| it.choices.len() > 1 && is_used(name)).collect();
        let counts = || open.iter().map(|(_, variable)| variable.choices.len());
        let all = counts().try_fold(1_usize, usize::checked_mul).filter(|ways| *ways <= MOST_CHOICES);
        (0..all.or(counts().max()).unwrap_or(1)).map(move |mut way| {
            let mut state = self.clone();
            for (name, Variable { choices, .. }) in &open {
                state.set_any_of(name, Rc::new([choices[way % choices.len()].clone()]));
                way /= if all.is_some() { choices.len() } else { 1 };
            }
            state
        })
    }

    /// Adds the values that the variables have in `other`.
    fn absorb(&mut self, other: &Self) {
        if Rc::ptr_eq(&self.variables, &other.variables) {
            return;
        }
        self.most_choices = self.most_choices.max(other.most_choices);
        let variables = Rc::make_mut(&mut self.variables);
        for (name, ours) in variables.iter_mut() {
            ours.is_exported &= other.variables.get(name).is_some_and(|theirs| theirs.is_exported);
        }
        for (name, theirs) in other.variables.iter() {
            let Some(ours) = variables.get_mut(name) else {
                variables.insert(name.clone(), Variable { is_exported: false, ..theirs.clone() });
                continue;
            };
            if !Rc::ptr_eq(&ours.choices, &theirs.choices)
                && ours.choices.len() < self.most_choices
                && theirs.choices.iter().any(|it| !ours.choices.contains(it))
            {
                let new = theirs.choices.iter().filter(|value| !ours.choices.contains(value));
                ours.choices = ours.choices.iter().chain(new).take(self.most_choices).cloned().collect();
            }
        }
    }

    /// The exported variables that hold 1.
    pub fn tokens(&self) -> Vec<String> {
        let is_token =
            |variable: &Variable| variable.is_exported && variable.choices.iter().all(|value| **value == ["1"]);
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

/// Joins the ends that are in the same folder with the same status, so that their number does not double at each branch.
pub(super) fn joined(mut ends: Vec<(State, Status)>) -> Vec<(State, Status)> {
    if ends.iter().any(|(_, status)| *status != Status::Exited) {
        ends.retain(|(_, status)| *status != Status::Exited);
    }
    let mut kept: Vec<(State, Status)> = Vec::new();
    for (state, status) in ends {
        match kept.iter_mut().find(|(other, its_status)| other.directory == state.directory && *its_status == status) {
            Some((other, _)) => other.absorb(&state),
            None => kept.push((state, status)),
        }
    }
    kept
}
