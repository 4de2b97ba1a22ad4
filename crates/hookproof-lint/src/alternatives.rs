//! A matcher taken apart, so that each of its alternatives can be judged alone.

use std::ops::Range;

use hookproof_engine::{Availability, Hook, Matcher, MatcherKind, Release, TOOLS, Tool};

/// One name of a list, or one branch of a regular expression.
pub(crate) struct Alternative<'a> {
    pub text: &'a str,
    /// Where it stands in the matcher.
    pub range: Range<usize>,
    /// It alone, read as the whole matcher is.
    pub matcher: Matcher,
}

impl<'a> Alternative<'a> {
    pub fn all_of(hook: &'a Hook, release: &Release) -> Vec<Self> {
        let whole = hook.matcher.text().unwrap_or_default();
        let is_regex = *hook.matcher.kind() == MatcherKind::Regex;
        let one = |range: Range<usize>| {
            let piece = &whole[range.clone()];
            let text = if is_regex { piece } else { piece.trim() };
            let start = range.start + if is_regex { 0 } else { piece.len() - piece.trim_start().len() };
            // In a group, a plain name is still read as a regular expression.
            let alone = if is_regex { format!("(?:{text})") } else { text.to_owned() };
            Self { text, range: start..start + text.len(), matcher: Matcher::new(Some(&alone), hook.event, release) }
        };
        let pieces = split_outside_brackets(whole, if is_regex { &['|'] } else { &['|', ','] });
        pieces.into_iter().map(one).filter(|alternative| is_regex || !alternative.text.is_empty()).collect()
    }

    /// The built-in tools that it matches, retired ones included.
    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(|tool| self.matcher.matches(tool.name))
    }
}

pub(crate) fn is_current(tool: &Tool) -> bool {
    tool.availability != Availability::Retired
}

/// The stretches between those separators that stand in no brackets.
pub(crate) fn split_outside_brackets(text: &str, separators: &[char]) -> Vec<Range<usize>> {
    let (mut pieces, mut start, mut depth, mut is_escaped) = (Vec::new(), 0, 0_usize, false);
    for (at, character) in text.char_indices() {
        match character {
            _ if is_escaped => {}
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 && separators.contains(&character) => {
                pieces.push(start..at);
                start = at + 1;
            }
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    pieces.push(start..text.len());
    pieces
}

/// The tool that a word is, but for case, or that other agents call so.
pub(crate) fn tool_meant_by(word: &str) -> Option<&'static str> {
    const OTHER_NAMES: &[(&str, &str)] = &[
        (
            "Bash",
            "Shell Terminal Sh Exec Execute Command RunCommand BashTool ExecuteBash RunShellCommand RunTerminalCmd",
        ),
        ("Write", "WriteFile FileWrite Create CreateFile WriteTool"),
        ("Edit", "EditFile FileEdit Update StrReplace StrReplaceEditor Replace ApplyPatch EditTool"),
        ("Read", "ReadFile FileRead View ReadTool"),
        ("WebFetch", "Fetch"),
        ("Agent", "Subagent"),
    ];
    let names = || TOOLS.iter().flat_map(|tool| [tool.name].into_iter().chain(tool.aliases.iter().copied()));
    let known = |(_, others): &&(&str, &str)| crate::spelling::respelt(word, others.split(' ')).is_some();
    crate::spelling::respelt(word, names())
        .or_else(|| OTHER_NAMES.iter().find(known).map(|(tool, _)| *tool))
        .or_else(|| crate::spelling::nearest(word, names()))
}
