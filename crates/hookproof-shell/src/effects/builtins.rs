//! The shell's own commands that change its folder or its variables.

use super::state::{Outcome, PARAMETERS, State, Status};
use super::{Text, UNKNOWN, Walker, is_placeholder};
use crate::arguments::{OptionSyntax, listed};
use crate::launchers::split_assignment;
use crate::syntax::{Expansion, SimpleCommand};

const FOLDER_STACK: &str = "DIRSTACK";

/// The variable under which an alias's words are kept.
pub(super) fn alias_key(name: &str) -> String {
    format!("alias {name:.64}")
}

impl Walker<'_> {
    /// Follows `export` and its kin, whose arguments are assignments and so are not split.
    pub(super) fn declaration(&mut self, command: &SimpleCommand, state: &State) -> Option<Outcome> {
        let (program, arguments) = command.words.split_first()?;
        if !listed("export declare typeset local readonly", &program.raw) || !command.assignments.is_empty() {
            return None;
        }
        let mut exports = program.raw == "export";
        let mut state = state.clone();
        let mut words = vec![program.raw.clone()];
        for word in arguments {
            if !self.spend(state.size()) {
                break;
            }
            let is_array = matches!(word.expansions().next(), Some(Expansion::Array(_)));
            let mut values = if is_array { self.fields(word, &state) } else { vec![self.text(word, &state)] };
            let first = values.first().cloned().unwrap_or_default();
            exports |= first.starts_with('-') && first.contains('x');
            let (name, value) = split_assignment(&first).map_or((&*first, None), |(name, value)| (name, Some(value)));
            if let Some(value) = value {
                values[0] = value.to_owned();
                state.set(name, values);
            }
            if exports {
                state.export(name);
            }
            words.push(first);
        }
        self.record(&words, &state);
        Some(Outcome::silent(state, Status::Success))
    }

    pub(super) fn builtin(&mut self, program: &str, words: &[String], state: &State, input: &Text) -> Option<Outcome> {
        let first = words[1..].iter().find(|word| *word == "-" || !word.starts_with('-')).map(String::as_str);
        let mut state = state.clone();
        match program {
            "cd" | "chdir" | "set-location" => {
                let variable = |name| self.variable(name, &state).map_or(UNKNOWN.to_string(), |values| values.concat());
                let folder = match first {
                    None => variable("HOME"),
                    Some("-") => variable("OLDPWD"),
                    Some(folder) => folder.to_owned(),
                };
                return Some(self.change_folder(&folder, state.clone(), state));
            }
            "pushd" | "push-location" => {
                let (before, here) = (state.clone(), state.directory().to_owned());
                self.spend(state.get(FOLDER_STACK).unwrap_or_default().len());
                state.set(FOLDER_STACK, [state.get(FOLDER_STACK).unwrap_or_default(), &[here]].concat());
                return Some(self.change_folder(first.unwrap_or("."), state, before));
            }
            "popd" | "pop-location" => {
                let mut stack = state.get(FOLDER_STACK).unwrap_or_default().to_vec();
                state = state.moved_to(&stack.pop().unwrap_or_default());
                state.set(FOLDER_STACK, stack);
            }
            "exit" => return Some(Outcome::silent(state, Status::Exited)),
            "source" | "." if words.len() > 1 => return Some(self.script_file(&words[1..], state, input)),
            "trap" => drop(self.line(first?, state.clone(), input)),
            "alias" => {
                for (name, value) in words[1..].iter().filter_map(|word| word.split_once('=')) {
                    state.set(&alias_key(name), value.split_whitespace().map(str::to_owned).collect());
                }
            }
            "unset" => words[1..].iter().for_each(|name| state.set(name, vec![String::new()])),
            "set" if words.get(1).is_some_and(|word| word == "--") => state.set(PARAMETERS, words[2..].to_vec()),
            "shift" => {
                let count = first.and_then(|count| count.parse().ok()).unwrap_or(1);
                self.spend(state.get(PARAMETERS)?.len());
                state.set(PARAMETERS, state.get(PARAMETERS)?.get(count..).unwrap_or_default().to_vec());
            }
            "read" => return Some(self.read(words, &state, input)),
            "mapfile" | "readarray" if self.spend(input.len() / 16) => {
                state.set(words.last()?, input.lines().map(str::to_owned).collect());
            }
            _ => return None,
        }
        Some(Outcome::silent(state, Status::Either))
    }

    /// A `cd` to a folder that is not there yet may fail, and what follows it then runs in the old folder.
    fn change_folder(&mut self, folder: &str, state: State, on_failure: State) -> Outcome {
        let mut moved = state.moved_to(folder);
        moved.set("OLDPWD", vec![state.directory().to_owned()]);
        let mut outcome = Outcome::silent(moved, Status::Success);
        if folder.starts_with(is_placeholder) {
            let known = folder.trim_start_matches(is_placeholder).trim_start_matches('/');
            outcome.ends.push((state.moved_to(known), Status::Success));
        } else if !folder.contains(is_placeholder) && !self.is_folder(folder, &state) {
            outcome.ends.push((on_failure, Status::Failure));
        }
        outcome
    }

    /// Any line of the input may be the one that is read, so that the body of a `while read` loop sees them all.
    fn read(&mut self, words: &[String], state: &State, input: &Text) -> Outcome {
        let arguments = OptionSyntax::valued("-a -d -i -n -N -p -t -u").read(words, 1);
        let mut names: Vec<_> = arguments.operands.iter().map(|index| words[*index].as_str()).collect();
        if names.is_empty() {
            names.push(arguments.value("-a").unwrap_or("REPLY"));
        }
        let lines = input.split(['\n', '\0']).filter(|line| !line.is_empty());
        let mut lines: Vec<_> = lines.take_while(|line| self.spend(names.len() * (1 + line.len() / 256))).collect();
        lines.dedup();
        let mut state = state.clone();
        for (index, name) in names.iter().enumerate() {
            let field = |line: &str| line.trim().splitn(names.len(), [' ', '\t']).nth(index).map(str::to_owned);
            let values: Vec<_> = lines.iter().filter_map(|line| field(line)).collect();
            let values = if values.is_empty() { vec![UNKNOWN.to_string()] } else { values };
            state.set_any_of(name, values.into_iter().map(|value| [value].into()).collect());
        }
        Outcome::silent(state, Status::Either)
    }
}
