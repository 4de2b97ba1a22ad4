//! The paths that `git` is told to change or to show.

use super::super::selection::{Filter, Selection};
use super::super::state::State;
use super::super::{Mode, Text, Walker};
use super::table::Role;
use super::{operands, values};
use crate::arguments::{Arguments, OptionSyntax};
use crate::pattern::GIT_GLOBAL_OPTIONS;

const VALUED: &str = "-m --message -F --file -b -B -s --source -e -S -G -L --grep --author --output --exclude";

impl Walker<'_> {
    /// Returns the command's output if that is a list of paths.
    pub(super) fn git(&mut self, words: &[String], state: &State, input: &Text) -> Option<Text> {
        let syntax = OptionSyntax { ends_after_operands: Some(1), ..OptionSyntax::valued(GIT_GLOBAL_OPTIONS) };
        let global = syntax.read(words, 1);
        let state = &values(&global, "-C").into_iter().fold(state.clone(), |state, folder| state.moved_to(folder));
        let words = &words[*global.operands.first()?..];
        let arguments = OptionSyntax::valued(VALUED).read(words, 1);
        let paths = operands(&arguments, words);
        let is_dry = arguments.has("-n --dry-run");
        let is_summary = arguments.has("--stat --name-only --name-status --numstat --shortstat --quiet");
        for file in values(&arguments, "-F --file") {
            self.touch(Mode::Read, file, None, state);
        }
        for file in values(&arguments, "--output") {
            self.touch(Mode::Write, file, None, state);
        }
        match words[0].as_str() {
            "rm" if !is_dry && !arguments.has("--cached") => self.change(&paths, state),
            "clean" if !is_dry => self.change(&paths, state),
            "mv" if !is_dry => self.copy(Role::Move, &arguments, &paths, None, state),
            "restore" => {
                let arguments = OptionSyntax::valued("-s --source").read(words, 1);
                if !arguments.has("-S --staged") || arguments.has("-W --worktree") {
                    self.change(&operands(&arguments, words), state);
                }
            }
            "checkout" => {
                let paths = self.pathspecs(&arguments, words, state);
                self.change(&paths, state);
            }
            "stash" if paths.first() == Some(&"push") || arguments.separator.is_some() => {
                let paths = self.pathspecs(&arguments, words, state);
                self.change(&paths, state);
            }
            "clone" => self.change(paths.get(1..).unwrap_or_default(), state),
            "submodule" if paths.first() == Some(&"add") => self.change(paths.get(2..).unwrap_or_default(), state),
            "worktree" if paths.first() == Some(&"add") => self.change(paths.get(1..2).unwrap_or_default(), state),
            // Like `rg`, it passes over the hidden files that secrets are kept in unless it is pointed at them.
            "grep" => return self.search("rg", words, state),
            "apply" | "am" if !arguments.has("--check --stat --numstat --cached") || arguments.has("--apply") => {
                let mut diffs: Vec<_> =
                    paths.iter().filter(|path| **path != "-").map(|path| self.content(path, state)).collect();
                diffs.push(input.clone());
                diffs.iter().for_each(|diff| self.apply_diff(diff, state));
            }
            "log" if !arguments.has("-p -u --patch") => {}
            "show" | "diff" | "log" | "blame" | "annotate" | "cat-file" if !is_summary => {
                // `HEAD:path` shows the path as it was.
                paths
                    .iter()
                    .for_each(|path| self.touch(Mode::Read, path.rsplit(':').next().unwrap_or(path), None, state));
            }
            "ls-files" => {
                let specs = if paths.is_empty() { vec!["."] } else { paths };
                let listings = specs.into_iter().map(|spec| {
                    let (root, selection) = pathspec(spec);
                    // Hidden files are taken for untracked unless they are named, since secrets usually are.
                    let selection = if spec == "." { selection.without(Filter::Hidden) } else { selection };
                    self.listing(root, selection, state) + "\n"
                });
                return Some(listings.collect::<String>().into());
            }
            _ => {}
        }
        None
    }

    /// The operands that are paths rather than branches: those after `--`, or else those that exist.
    fn pathspecs<'a>(&mut self, arguments: &Arguments, words: &'a [String], state: &State) -> Vec<&'a str> {
        let is_path = |index: &&usize| match arguments.separator {
            Some(separator) => **index > separator,
            None => words[**index].contains('*') || self.exists(&words[**index], state),
        };
        arguments.operands.iter().filter(is_path).map(|index| words[*index].as_str()).collect()
    }

    fn change(&mut self, specs: &[&str], state: &State) {
        for (root, selection) in specs.iter().map(|spec| pathspec(spec)) {
            self.touch(Mode::Write, root, Some(&Selection { is_tidying: true, ..selection }), state);
        }
    }
}

/// git expands a pathspec's wildcards itself, and its `*` crosses folders.
fn pathspec(spec: &str) -> (&str, Selection) {
    let Some(wildcard) = spec.find(['*', '?']) else { return (spec, Selection::everything()) };
    let root = spec[..wildcard].rsplit_once('/').map_or(".", |(folder, _)| folder);
    let picks = Filter::Name(crate::paths::file_name(spec).to_owned());
    (root, Selection { picks, ..Selection::everything() })
}
