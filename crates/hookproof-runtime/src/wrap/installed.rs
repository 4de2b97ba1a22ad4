//! The command that `wrap install` puts in a handler's place.
//!
//! It runs the hook under the wrapper where hookproof is installed and bare where it is not, so a teammate without
//! hookproof loses nothing. The hook's own text stands in it once, and stays easy to edit.

use std::borrow::Cow;
use std::ops::Range;

use clap::Parser;
use hookproof_shell::{Construct, Word};

use super::WrapOptions;
use crate::shell::INTERPRETERS;

const BEFORE_PROGRAM: &str = "command -v ";
const BEFORE_WRAPPER: &str = " >/dev/null && set -- ";
const BEFORE_HOOK: &str = " --; exec \"$@\" ";
const BEFORE_LINE: &str = "/bin/sh -c '";

/// The text of the wrapper's options and that of the hook, if `command` is in this form.
fn split(command: &str) -> Option<(&str, &str)> {
    let (program, rest) = command.strip_prefix(BEFORE_PROGRAM)?.split_once(BEFORE_WRAPPER)?;
    rest.strip_prefix(program)
        .filter(|_| program.contains("hookproof"))?
        .strip_prefix(" wrap ")?
        .split_once(BEFORE_HOOK)
}

/// The wrapper's options and the hook's own command, if `command` is in this form.
pub(crate) fn read(command: &str) -> Option<(WrapOptions, String)> {
    let (options, hook) = split(command)?;
    let original = match hook.strip_prefix(BEFORE_LINE).and_then(|quoted| quoted.strip_suffix('\'')) {
        Some(line) if !line.replace(r"'\''", "").contains('\'') => line.replace(r"'\''", "'"),
        _ => hook.to_owned(),
    };
    let script = hookproof_shell::parse(&format!("wrap {options} --")).ok()?;
    let words = script.simple_commands().first()?.words.iter().map(Word::value).chain([original.clone()]);
    Some((WrapOptions::try_parse_from(words).ok()?, original))
}

/// `command` with blanks in place of what `wrap install` put before the hook, so that every offset stays the same.
pub fn without_wrapper(command: &str) -> Cow<'_, str> {
    match split(command) {
        Some((_, hook)) => (" ".repeat(command.len() - hook.len()) + hook).into(),
        None => command.into(),
    }
}

/// Replacements in a command, each as a range and the text to put there.
type Changes = Vec<(Range<usize>, String)>;

/// What turns `command` into this form. They are all insertions, so that [`unwrapping`] can restore every byte.
pub(super) fn wrapping(command: &str, program: &str, options: &str) -> Changes {
    let before = format!("{BEFORE_PROGRAM}{program}{BEFORE_WRAPPER}{program} wrap {options}{BEFORE_HOOK}");
    if is_one_program(command) {
        return vec![(0..0, before)];
    }
    let quotes = command.match_indices('\'').map(|(at, _)| (at..at, r"'\'".to_owned()));
    let end = (command.len()..command.len(), "'".to_owned());
    [(0..0, before + BEFORE_LINE)].into_iter().chain(quotes).chain([end]).collect()
}

/// What turns a command in this form back into the hook's own.
pub(super) fn unwrapping(command: &str) -> Option<Changes> {
    let (_, original) = read(command)?;
    let hook = command.len() - split(command)?.1.len();
    if command[hook..] == original {
        return Some(vec![(0..hook, String::new())]);
    }
    let (start, end) = (hook + BEFORE_LINE.len(), command.len() - 1);
    let quotes = command[start..end].match_indices(r"'\''").map(|(at, _)| start + at..start + at + 3);
    Some([0..start, end..command.len()].into_iter().chain(quotes).map(|range| (range, String::new())).collect())
}

/// Whether `exec` can take the command as it stands, which saves starting a shell.
fn is_one_program(command: &str) -> bool {
    let Ok(script) = hookproof_shell::parse(command) else { return false };
    let is_plain = script.constructs().iter().all(|construct| *construct == Construct::Variable);
    // The form sets the positional parameters, which were empty.
    let uses_parameters =
        command.split('$').skip(1).any(|rest| !rest.trim_start_matches('{').starts_with(char::is_alphabetic));
    let is_program = |word: String| word.contains('/') || INTERPRETERS.contains(&word.as_str());
    matches!(script.simple_commands()[..], [only] if only.raw == command && only.words.first().map(Word::value).is_some_and(is_program))
        && is_plain
        && !uses_parameters
        && !command.starts_with(BEFORE_LINE)
}
