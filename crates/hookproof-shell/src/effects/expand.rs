//! Turning words into arguments: `~`, variables, substitutions, splitting, braces and globs.

use std::borrow::Cow;

use super::selection::{Filter, Selection};
use super::state::{PARAMETERS, State};
use super::{Deferred, Mode, Text, UNKNOWN, Walker, is_placeholder, unknown};
use crate::glob::{expand_braces, wildcard_matches};
use crate::syntax::{Command, Expansion, RedirectKind, Script, Word};

/// An argument in the making: its pieces, each with whether it was quoted.
type Field<'a> = Vec<(Cow<'a, str>, bool)>;

/// Whether unquoted text could be a glob or hold braces.
fn may_multiply(text: &str) -> bool {
    memchr::memchr3(b'*', b'?', b'[', text.as_bytes())
        .or_else(|| memchr::memchr2(b'{', b'(', text.as_bytes()))
        .is_some()
}

impl Walker<'_> {
    pub(super) fn fields_of(&mut self, words: &[Word], state: &State) -> Vec<String> {
        words.iter().flat_map(|word| self.fields(word, state)).collect()
    }

    /// The arguments that one word becomes.
    pub(super) fn fields(&mut self, word: &Word, state: &State) -> Vec<String> {
        let mut arguments = Vec::new();
        for field in self.split(word, state, true).into_iter().filter(|field| !field.is_empty()) {
            if field.iter().all(|(text, quoted)| *quoted || !may_multiply(text)) {
                arguments.push(field.into_iter().map(|(text, _)| text).collect());
                continue;
            }
            let pattern: String = field.iter().map(|(text, quoted)| escape(text, *quoted)).collect();
            let can_multiply = self.spend(pattern.len() * pattern.matches(',').count() / 64);
            match can_multiply.then(|| expand_braces(&pattern)).flatten() {
                Some(patterns) => patterns.iter().for_each(|pattern| arguments.extend(self.glob(pattern, state))),
                None => self.give_up(),
            }
        }
        arguments
    }

    /// A word's value where it is neither split nor globbed, as in an assignment.
    pub(super) fn text(&mut self, word: &Word, state: &State) -> String {
        let fields = self.split(word, state, false);
        let pieces = |field: &Field| field.iter().map(|(text, _)| text.as_ref()).collect::<String>();
        if let [only] = &fields[..] { pieces(only) } else { fields.iter().map(pieces).collect::<Vec<_>>().join(" ") }
    }

    fn split<'w>(&mut self, word: &'w Word, state: &State, splits: bool) -> Vec<Field<'w>> {
        let mut fields = Vec::new();
        let mut field = Field::new();
        for (index, part) in word.parts.iter().enumerate() {
            if !self.spend_on(&part.text) {
                break;
            }
            let Some(expansion) = &part.expansion else {
                let mut text = part.text.as_str();
                if index == 0 && !part.quoted && (text == "~" || text.starts_with("~/")) {
                    field.push((self.variable("HOME", state).unwrap_or_else(unknown_values).concat().into(), true));
                    text = &text[1..];
                }
                field.push((text.into(), part.quoted));
                continue;
            };
            let values = self.deeper(|walker| walker.expansion(expansion, state)).unwrap_or_default();
            for (position, value) in values.into_iter().enumerate() {
                if !self.spend_on(&value) {
                    break;
                }
                if position > 0 {
                    fields.push(std::mem::take(&mut field));
                }
                if part.quoted || !splits {
                    field.push((value.into(), true));
                    continue;
                }
                for (position, piece) in value.split([' ', '\t', '\n']).enumerate().take_while(|_| self.spend(1)) {
                    if position > 0 {
                        fields.push(std::mem::take(&mut field));
                    }
                    field.extend((!piece.is_empty()).then(|| (piece.to_owned().into(), false)));
                }
            }
        }
        fields.push(field);
        fields
    }

    fn expansion(&mut self, expansion: &Expansion, state: &State) -> Vec<String> {
        match expansion {
            Expansion::Variable { name, modifier } => {
                let modifier = self.text(modifier, state);
                let values = self.variable(name, state);
                modify(values, &modifier, name == "@").unwrap_or_else(unknown_values)
            }
            Expansion::Command(script) => vec![self.substitute(script, state).trim_end_matches('\n').to_owned()],
            Expansion::Process(script) => {
                let (output, path) = (self.substitute(script, state), format!("/dev/fd/{}", self.written.len()));
                self.written.insert(path.clone(), output);
                vec![path]
            }
            Expansion::Arithmetic(expression) => {
                self.text(expression, state);
                unknown_values()
            }
            Expansion::Array(elements) => self.fields_of(elements, state),
        }
    }

    fn substitute(&mut self, script: &Script, state: &State) -> Text {
        // `$(< file)` is short for `$(cat file)`.
        if let [pipeline] = &script.pipelines[..]
            && let [Command::Simple(command)] = &pipeline.commands[..]
            && let ([], [], [redirect]) = (&command.words[..], &command.assignments[..], &command.redirects[..])
            && redirect.kind == RedirectKind::Read
        {
            let path = self.fields(&redirect.target, state).concat();
            self.touch(Mode::Read, &path, None, state);
            return self.content(&path, state);
        }
        self.script(script, state.clone(), &unknown()).output
    }

    /// `None` if nothing is known to set it.
    pub(super) fn variable(&self, name: &str, state: &State) -> Option<Vec<String>> {
        match (name, name.parse::<usize>()) {
            ("PWD", _) => Some(vec![crate::paths::normalize(state.directory())]),
            ("*", _) => Some(vec![state.get(PARAMETERS)?.join(" ")]),
            (_, Ok(position @ 1..)) => Some(vec![state.get(PARAMETERS)?.get(position - 1)?.clone()]),
            _ => state.get(name).map(<[_]>::to_vec).or_else(|| {
                let default = (name == "TMPDIR").then(|| "/tmp".to_owned());
                Some(vec![(self.context.variable)(name).or(default)?])
            }),
        }
    }

    /// The paths that match, or else the pattern itself, as in bash.
    pub(super) fn glob(&mut self, pattern: &str, state: &State) -> Vec<String> {
        let literal = vec![unescape(pattern)];
        if self.is_elsewhere || !has_wildcard(pattern) || !self.spend_on(pattern) {
            return literal;
        }
        let mut found = vec![String::new()];
        let mut segments = pattern.split('/').peekable();
        while let Some(segment) = segments.next() {
            let slash = if segments.peek().is_some() { "/" } else { "" };
            if segment == "**" && !slash.is_empty() {
                let name = Filter::Name(segments.last().filter(|last| !last.is_empty()).unwrap_or("*").to_owned());
                let selection = Selection { picks: name, skips: Filter::Hidden, ..Selection::everything() };
                let listing = |root: &String| self.defer(Deferred::Listing(state.absolute(root), selection.clone()));
                return found.iter().map(listing).map(String::from).chain(literal).collect();
            }
            let mut next = Vec::new();
            for folder in found.iter().take_while(|_| self.work <= super::MAX_WORK).collect::<Vec<_>>() {
                let names =
                    if has_wildcard(segment) { self.matches(folder, segment, state) } else { vec![unescape(segment)] };
                next.extend(names.iter().map(|name| format!("{folder}{name}{slash}")));
            }
            self.spend(next.len());
            found = next;
        }
        if !pattern.rsplit('/').next().is_some_and(has_wildcard) {
            found.retain(|path| self.exists(path, state));
        }
        if found.is_empty() { literal } else { found }
    }

    fn matches(&mut self, folder: &str, segment: &str, state: &State) -> Vec<String> {
        let entries = self.spend(10).then(|| std::fs::read_dir(state.absolute(folder)).ok()).flatten();
        let cost = 1 + segment.len() / 64;
        let names = entries.into_iter().flatten().flatten().take_while(|_| self.spend(cost));
        let mut names: Vec<_> = names.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.retain(|name| (segment.starts_with('.') || !name.starts_with('.')) && segment_matches(segment, name));
        names.sort();
        names
    }
}

fn segment_matches(segment: &str, name: &str) -> bool {
    let any_of = |group: &str| group.split('|').any(|pattern| wildcard_matches(pattern, name));
    match segment.strip_suffix(')').and_then(|open| open.split_once('(')) {
        Some(("!", group)) => !any_of(group),
        Some(("@" | "+" | "?", group)) => any_of(group),
        Some((before, _)) if !before.ends_with('\\') => true,
        _ => wildcard_matches(segment, name),
    }
}

fn unknown_values() -> Vec<String> {
    vec![UNKNOWN.to_string()]
}

/// Applies what follows a variable's name in `${…}`. `None` if the result is unknown.
fn modify(values: Option<Vec<String>>, modifier: &str, keeps_all: bool) -> Option<Vec<String>> {
    let (subscript, modifier) =
        modifier.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("0", modifier));
    let values = match (values, subscript.parse::<usize>()) {
        (Some(values), Ok(index)) if !keeps_all => Some(values.into_iter().skip(index).take(1).collect()),
        (values, _) => values,
    };
    let is_set = values.as_ref().is_some_and(|values| values.iter().any(|value| !value.is_empty()));
    let operator = modifier.strip_prefix(':').unwrap_or(modifier);
    let operand = || Some(vec![operator[1..].to_owned()]);
    match operator.bytes().next() {
        None | Some(b'?') => values,
        Some(b'-' | b'=') => {
            if is_set {
                values
            } else {
                operand()
            }
        }
        Some(b'+') => {
            if is_set || values.is_none() {
                operand()
            } else {
                values
            }
        }
        _ => values?.iter().map(|value| edit(value, modifier)).collect(),
    }
}

/// `%`, `#` and `/`. A listing stays as it is, since the result most likely names a file beside the listed one.
fn edit(value: &str, modifier: &str) -> Option<String> {
    const LONGEST: usize = 1024;
    if value.starts_with(is_placeholder) || value.len().max(modifier.len()) > LONGEST {
        return Some(value.to_owned()).filter(|value| value.len() <= LONGEST);
    }
    let operator = modifier.chars().next().filter(|operator| "%#/".contains(*operator))?;
    let (is_doubled, pattern) =
        modifier[1..].strip_prefix(operator).map_or((false, &modifier[1..]), |rest| (true, rest));
    if operator == '/' {
        let (from, to) = pattern.split_once('/').unwrap_or((pattern, ""));
        let is_plain = !from.is_empty() && !has_wildcard(from);
        return is_plain.then(|| value.replacen(from, to, if is_doubled { usize::MAX } else { 1 }));
    }
    let cuts = (0..=value.len()).filter(|cut| value.is_char_boundary(*cut)).map(|cut| value.split_at(cut));
    let rests = cuts.map(|(head, tail)| if operator == '#' { (head, tail) } else { (tail, head) });
    let rests = rests.filter(|(removed, _)| wildcard_matches(pattern, removed)).map(|(_, rest)| rest);
    let rest = if is_doubled { rests.min_by_key(|rest| rest.len()) } else { rests.max_by_key(|rest| rest.len()) };
    Some(rest.unwrap_or(value).to_owned())
}

fn escape(text: &str, quoted: bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character == '\\' || (quoted && "*?[]{},()".contains(character)) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn unescape(pattern: &str) -> String {
    let mut characters = pattern.chars();
    std::iter::from_fn(|| characters.next().and_then(|next| if next == '\\' { characters.next() } else { Some(next) }))
        .collect()
}

fn has_wildcard(pattern: &str) -> bool {
    let mut bytes = pattern.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'*' | b'?' | b'(' => return true,
            b'[' if pattern.len() > 1 => return true,
            _ => {}
        }
    }
    false
}
