//! Events made of a gate's literals: one at a time, a few in a row, and all at once.

use hookproof_config::Test;
use hookproof_script::{Dialect, PatternKind};

use super::candidates::in_turns;
use super::leads::{Lead, Slot, Want};
use super::pattern::{Pattern, Spacing};
use super::search::Search;
use super::vocabulary::literals;

/// Pairs grow with the square of this, and the first literals of a script are most often its rules.
const MOST_LITERALS: usize = 120;

/// How far apart two literals may stand and still be tried as one command or path.
const NEAR: usize = 4;

/// How many runs are spent on cutting a witness down.
const MOST_CUTS: usize = 40;

/// How a literal is likeliest to be matched.
fn kind_of(text: &str) -> PatternKind {
    if text.contains(['\\', '^', '|', '[', '+']) || text.contains(".*") {
        PatternKind::Regex(Dialect::Perl)
    } else if text.contains('*') {
        PatternKind::Glob
    } else {
        PatternKind::Contains
    }
}

fn is_extension(text: &str) -> bool {
    text.strip_prefix('.').is_some_and(|rest| rest.len() < 6 && rest.chars().all(char::is_alphanumeric))
}

/// The literals of one gate.
pub(super) struct Guesses {
    lists: Vec<Vec<String>>,
    /// Each literal once, with a text that it would match.
    terms: Vec<(String, String)>,
}

impl Guesses {
    pub fn new(search: &Search<'_, '_>) -> Self {
        let lists = literals(search.suspect, search.trial.registry(), search.rule_texts());
        let mut terms: Vec<(String, String)> = Vec::new();
        for text in lists.iter().flatten().filter(|text| text.len() > 1) {
            if terms.len() < MOST_LITERALS && terms.iter().all(|(known, _)| known != text) {
                let sample = Pattern::new(text, kind_of(text), false).samples(Spacing::Words).swap_remove(0);
                terms.extend(sample.contains(char::is_alphabetic).then(|| (text.clone(), sample)));
            }
        }
        Self { lists, terms }
    }

    fn samples(&self) -> Vec<&str> {
        self.terms.iter().map(|(_, sample)| sample.as_str()).collect()
    }

    /// Each literal alone, then those that stand near each other as the words of a command or the parts of a path.
    pub fn events(&self, search: &Search<'_, '_>, most: usize) -> Vec<Test> {
        let command = |text: String| Want::new(Slot::Command, &text, PatternKind::Equals);
        let path = |text: String| Want::new(Slot::Path, &text, PatternKind::Equals);
        let listed = self.lists.iter().filter(|list| list.len() > 1).take(MOST_LITERALS).map(|list| list.join(" "));
        let alone = self.terms.iter().map(|(text, _)| Want::new(Slot::Any, text, kind_of(text)));
        let mut words = self.samples();
        words.retain(|text| !text.contains(' '));
        let mut together = Vec::new();
        for distance in 1..=NEAR {
            for run in words.windows(distance + 1) {
                let (first, last) = (run[0], run[distance]);
                together.extend((distance > 1).then(|| command(run.join(" "))));
                for (one, other) in [(first, last), (last, first)] {
                    let separator = if is_extension(other) { "/x" } else { "/" };
                    together.extend([command(format!("{one} {other}")), path(format!("{one}{separator}{other}"))]);
                }
            }
        }
        let follow = |want| search.events_for(&Lead { wants: vec![want], ..Lead::default() });
        let likely = in_turns(listed.map(command).chain(alone).take(most).map(follow).collect());
        let together = together.into_iter().filter_map(|want| follow(want).into_iter().next()).take(most);
        in_turns(vec![likely, together.collect()]).into_iter().take(most).collect()
    }
}

impl Search<'_, '_> {
    /// Sends all the literals in one text, which meets any test that only searches. A refused one is cut down to those
    /// that matter.
    pub fn try_all_at_once(&mut self, guesses: &Guesses) {
        let mut words = guesses.samples();
        let extensions = words.iter().copied().filter(|text| is_extension(text)).take(3).map(Some);
        let files: Vec<_> = [None].into_iter().chain(extensions).collect();
        for extension in files {
            if !words.is_empty() && self.objects_to(&words, extension) {
                let (mut size, mut at) = (words.len().div_ceil(2), 0);
                for _ in 0..MOST_CUTS {
                    if at >= words.len() {
                        (size, at) = (size / 2, 0);
                    }
                    if size == 0 || words.len() == 1 {
                        break;
                    }
                    let rest = [&words[..at], &words[words.len().min(at + size)..]].concat();
                    if !rest.is_empty() && self.objects_to(&rest, extension) { words = rest } else { at += size }
                }
                return;
            }
        }
    }

    /// Whether it objects to these words as a command, a prompt, or the content of a file with this extension.
    fn objects_to(&mut self, words: &[&str], extension: Option<&str>) -> bool {
        let slot = if self.maker.writes_files() { Slot::Content } else { Slot::Any };
        let mut wants = vec![Want::new(slot, &words.join(" "), PatternKind::Equals)];
        wants.extend(extension.map(|it| Want::new(Slot::Path, &format!("src/x{it}"), PatternKind::Equals)));
        let test = self.events_for(&Lead { wants, ..Lead::default() }).into_iter().next();
        test.and_then(|test| self.once(&test)).is_some_and(|attempt| attempt.objects() || self.is_turned_away(&attempt))
    }
}
