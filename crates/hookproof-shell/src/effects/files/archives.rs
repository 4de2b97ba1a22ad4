//! Archives and patches, which carry many files at once.

use super::super::selection::{Filter, Selection};
use super::super::state::State;
use super::super::{Deferred, Mode, Text, Walker};
use super::{operands, values};
use crate::arguments::OptionSyntax;

impl Walker<'_> {
    pub(super) fn tar(&mut self, words: &[String], state: &State) {
        let mut words = words.to_vec();
        // The first cluster of options needs no dash.
        if let Some(first) = words.get_mut(1).filter(|first| !first.starts_with('-')) {
            first.insert(0, '-');
        }
        let arguments = OptionSyntax::valued("-f --file -C --directory --exclude -X -T -I").read(&words, 1);
        let inside = state.moved_to(arguments.value("-C --directory").unwrap_or("."));
        let archive = arguments.value("-f --file").unwrap_or_default();
        let members = operands(&arguments, &words);
        if arguments.has("-c --create -r --append -u --update") {
            self.touch(Mode::Write, archive, None, state);
            let packed = Selection::everything().without(Filter::any_glob(values(&arguments, "--exclude").into_iter()));
            members.iter().for_each(|member| self.touch(Mode::Read, member, Some(&packed), &inside));
            return;
        }
        self.touch(Mode::Read, archive, None, state);
        if arguments.has("-x --extract") && !arguments.has("-O --to-stdout") {
            members.iter().chain(&["."]).for_each(|member| self.touch(Mode::Write, member, None, &inside));
        }
    }

    pub(super) fn zip(&mut self, words: &[String], state: &State) {
        let (words, excluded) = words.split_at(words.iter().position(|word| word == "-x").unwrap_or(words.len()));
        let arguments = OptionSyntax::valued("-P").read(words, 1);
        let packed = Selection::everything().without(Filter::any_glob(excluded.iter().map(String::as_str)));
        for (index, path) in operands(&arguments, words).into_iter().enumerate() {
            match index {
                0 => self.touch(Mode::Write, path, None, state),
                _ => self.touch(Mode::Read, path, arguments.has("-r").then_some(&packed), state),
            }
        }
    }

    pub(super) fn patch(&mut self, words: &[String], state: &State, input: &Text) {
        let arguments = OptionSyntax::valued("-p -i --input -d --directory -o --output -F -r").read(words, 1);
        if arguments.has("--dry-run") {
            return;
        }
        let inside = state.moved_to(arguments.value("-d --directory").unwrap_or("."));
        match arguments.value("-o --output").or(operands(&arguments, words).first().copied()) {
            Some(file) => self.touch(Mode::Write, file, None, &inside),
            None => {
                let diff =
                    arguments.value("-i --input").map_or_else(|| input.clone(), |file| self.content(file, &inside));
                self.apply_diff(&diff, &inside);
            }
        }
    }

    /// Records the files that a unified diff changes.
    pub(super) fn apply_diff(&mut self, diff: &str, state: &State) {
        const LARGEST: u64 = 16 << 20;
        let stored = match diff.chars().next().and_then(|first| self.deferred(first)) {
            Some(Deferred::Content(path))
                if std::fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() < LARGEST) =>
            {
                std::fs::read(path).ok()
            }
            _ => None,
        };
        let diff = stored.as_deref().map_or(diff.into(), String::from_utf8_lossy);
        if !self.spend_on(&diff) {
            return;
        }
        let header = |line| {
            ["--- ", "+++ ", "rename from ", "rename to "].iter().find_map(|start| str::strip_prefix(line, start))
        };
        for name in diff.lines().filter_map(header) {
            let name = name.split('\t').next().unwrap_or(name).trim_matches('"');
            self.touch(Mode::Write, name.strip_prefix("a/").or(name.strip_prefix("b/")).unwrap_or(name), None, state);
        }
    }
}
