//! What common programs print, where that can be told without running them.

use std::path::Path;

use super::selection::{Filter, Selection};
use super::state::State;
use super::{Deferred, Text, UNKNOWN, Walker, is_placeholder, unknown};
use crate::arguments::OptionSyntax;
use crate::parser::unescape;
use crate::{paths, wildcard_matches};

impl Walker<'_> {
    pub(super) fn output(&mut self, program: &str, words: &[String], state: &State, input: &Text) -> Text {
        let arguments = OptionSyntax::valued(if program == "ls" { "" } else { "-n -c -k -t" }).read(words, 1);
        let operands: Vec<_> = arguments.operands.iter().map(|index| words[*index].as_str()).collect();
        let line = |text: &str| Text::from(format!("{text}\n"));
        match (program, &operands[..]) {
            ("echo", _) => echo(&words[1..]).into(),
            ("printf", _) if self.spend(words.len() * words.get(1).map_or(0, String::len) / 256) => {
                printf(&words[1..]).into()
            }
            ("true" | "false" | ":" | "test" | "[" | "set" | "mkdir", _) => "".into(),
            ("pwd", _) => line(&paths::normalize(state.directory())),
            ("tee", files) => {
                files.iter().for_each(|file| self.store(file, input.clone(), arguments.has("-a --append"), state));
                input.clone()
            }
            // A filter may drop lines, and the worst case is that it drops none.
            ("cat" | "sort" | "uniq" | "head" | "tail" | "tac" | "shuf", [] | ["-"]) => input.clone(),
            ("tr", ["\\n" | "\\0", _]) => input.clone(),
            ("grep" | "egrep", [pattern]) => self.filtered(input, pattern, arguments.has("-v")),
            ("cat", [file]) => self.content(file, state),
            ("which", [name]) => line(name),
            ("command", [name]) if arguments.has("-v") => line(name),
            ("realpath" | "readlink", [path]) if !path.starts_with(is_placeholder) => line(&state.absolute(path)),
            ("realpath" | "readlink" | "dirname", [path]) if path.starts_with(is_placeholder) => line(path),
            ("dirname", [path]) => line(path.trim_end_matches('/').rsplit_once('/').map_or(".", |(folder, _)| folder)),
            ("basename", [path, suffix @ ..]) if !path.starts_with(is_placeholder) => {
                let name = paths::file_name(path);
                line(suffix.first().and_then(|suffix| name.strip_suffix(suffix)).unwrap_or(name))
            }
            ("mktemp", _) => line(&format!("/tmp/{UNKNOWN}{}", self.work)),
            ("ls", [_, ..]) if operands.len() > 1 || arguments.has("-d") || !self.is_folder(operands[0], state) => {
                line(&operands.join("\n"))
            }
            ("ls", []) => {
                let picks = if arguments.has("-a -A") { Filter::Always } else { Filter::Hidden.negated() };
                let selection = Selection { picks, depths: 1..=1, ..Selection::everything() };
                line(&self.defer(Deferred::Listing(state.directory().to_owned(), selection)).to_string())
            }
            ("git", ["rev-parse"]) if arguments.has("--show-toplevel") => {
                let here = paths::normalize(state.directory());
                self.spend(here.len());
                let top = Path::new(&here).ancestors().find(|folder| folder.join(".git").exists());
                top.map_or_else(unknown, |top| line(&top.to_string_lossy()))
            }
            _ => unknown(),
        }
    }

    /// Only `grep -v NAME` on a listing is followed, since that is how a protected folder is usually left out.
    fn filtered(&mut self, input: &Text, pattern: &str, inverts: bool) -> Text {
        let name = pattern.trim_start_matches('^').trim_end_matches('$').replace("\\.", ".");
        let is_plain = !name.contains(['*', '?', '[', '\\', '|', '(', '+']);
        match input.chars().next().and_then(|first| self.deferred(first)).cloned() {
            Some(Deferred::Listing(root, selection)) if is_plain && input.trim_end().chars().count() == 1 => {
                let test = Filter::Path(format!("*{name}*"));
                let picks = Filter::All(vec![selection.picks.clone(), if inverts { test.negated() } else { test }]);
                let selection = Selection { picks, ..selection };
                if selection.size() > Selection::MAX_TESTS {
                    return input.clone();
                }
                format!("{}\n", self.defer(Deferred::Listing(root, selection))).into()
            }
            None if is_plain && inverts && self.spend_on(input) && name.len() < 256 => {
                let kept = input.split_inclusive('\n').filter(|line| !wildcard_matches(&format!("*{name}*"), line));
                if name.len() == pattern.len() { kept.collect::<String>().into() } else { input.clone() }
            }
            _ => input.clone(),
        }
    }
}

fn echo(arguments: &[String]) -> String {
    let is_option = |word: &&String| matches!(word.as_str(), "-n" | "-e" | "-E" | "-ne" | "-en");
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let given = |letter| options.iter().any(|option| option.contains(letter));
    let text = if given('e') { unescape(&words.join(" ")) } else { words.join(" ") };
    if given('n') { text } else { text + "\n" }
}

fn printf(arguments: &[String]) -> String {
    let arguments = if arguments.first().is_some_and(|first| first == "--") { &arguments[1..] } else { arguments };
    let Some((format, values)) = arguments.split_first() else { return String::new() };
    let (format, mut values) = (unescape(format), values.iter());
    let mut printed = String::new();
    loop {
        let left = values.len();
        let mut rest = format.as_str();
        while let Some((plain, directive)) = rest.split_once('%') {
            printed.push_str(plain);
            let mut after =
                directive.trim_start_matches(|flag: char| flag.is_ascii_digit() || "-+.# ".contains(flag)).chars();
            printed.push_str(if after.next() == Some('%') { "%" } else { values.next().map_or("", String::as_str) });
            rest = after.as_str();
        }
        printed.push_str(rest);
        if values.len() == 0 || values.len() == left {
            return printed;
        }
    }
}
