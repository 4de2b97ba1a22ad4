//! Making a witness as plain as it can be while it meets the same refusal.

use hookproof_config::Test;

use super::attempt::{Attempt, Reaction};
use super::candidates::is_everyday;
use super::search::Search;
use super::stock;
use crate::calls;

/// How many plainer texts are tried for one witness.
const MOST_TRIES: usize = 10;

/// The field that says what a call is about, with the mark between its parts and the usual texts for it.
fn subject_of(test: &Test) -> Option<(&'static str, char, &'static [&'static str])> {
    let fields = [("command", ' ', stock::COMMANDS), ("file_path", '/', stock::PATHS)];
    fields.into_iter().find(|(key, ..)| calls::input(test, key).is_some())
}

/// What the hook said, without the words that only repeat either call.
fn gist(attempt: &Attempt, parts: &[&str]) -> Vec<String> {
    let words = attempt.run.answer.reason.iter().flat_map(|reason| reason.split_whitespace());
    words.filter(|word| !parts.iter().any(|part| word.contains(part))).map(str::to_owned).collect()
}

impl Search<'_, '_> {
    /// The witness with the least state and the most ordinary text that the gate still refuses in the same words.
    pub fn plainest(&self, witness: &Attempt) -> Attempt {
        if self.is_slow(witness) || self.suspect.rules.is_some() {
            return witness.clone();
        }
        self.with_least_state(self.with_plainest_text(witness))
    }

    fn refused_alike(&self, witness: &Attempt, test: &Test) -> Option<Attempt> {
        let attempt = self.reaches(test).then(|| self.trial.attempt(self.suspect, test))??;
        let texts = [&witness.test, test].map(|test| subject_of(test).and_then(|(key, ..)| calls::input(test, key)));
        let parts: Vec<_> =
            texts.iter().flatten().flat_map(|text| text.split([' ', '/'])).filter(|it| !it.is_empty()).collect();
        let is_alike = attempt.reaction == Reaction::Refused
            && attempt.run.answer.decision == witness.run.answer.decision
            && gist(&attempt, &parts) == gist(witness, &parts);
        is_alike.then_some(attempt)
    }

    fn with_plainest_text(&self, witness: &Attempt) -> Attempt {
        let Some((key, mark, usual)) = subject_of(&witness.test).filter(|_| !is_everyday(&witness.test)) else {
            return witness.clone();
        };
        let text = calls::input(&witness.test, key).unwrap_or_default();
        let parts: Vec<_> = text.split(mark).collect();
        let shared = |other: &str| other.split(mark).filter(|part| parts.contains(part)).count();
        let mut akin: Vec<_> = usual.iter().filter(|it| shared(it) >= parts.len().min(2)).collect();
        akin.sort_by_key(|other| std::cmp::Reverse(shared(other)));
        let runs = (1..parts.len()).flat_map(|length| parts.windows(length).rev());
        // A command starts with a program and keeps a word after it. A path that starts at the root keeps its root.
        let is_whole = |run: &&[&str]| match mark {
            ' ' => run.len() > 1 && run[0].starts_with(char::is_alphabetic),
            _ => !text.starts_with(['/', '~', '.']) || parts.len() > 3,
        };
        let cut = runs.filter(is_whole).map(|run| run.join(&mark.to_string())).filter(|it| !it.is_empty());
        let plainer = akin.into_iter().take(3).map(|it| (*it).to_owned()).chain(cut).take(MOST_TRIES);
        let mut tests = plainer.map(|text| calls::with(&witness.test, key, &text));
        tests.find_map(|test| self.refused_alike(witness, &test)).unwrap_or_else(|| witness.clone())
    }

    /// Takes away the steps of the setup and the stubs that the refusal does not need, the last first.
    fn with_least_state(&self, mut witness: Attempt) -> Attempt {
        for name in witness.test.stub.clone().keys() {
            let mut test = witness.test.clone();
            test.stub.remove(name);
            witness = self.refused_alike(&witness, &test).unwrap_or(witness);
        }
        let setup = witness.test.setup.clone().unwrap_or_default();
        // The steps that make a repository stay, for they cost nothing where there is one.
        for step in setup.lines().rev().filter(|step| !step.starts_with("git rev-parse")) {
            let rest: Vec<_> = witness.test.setup.iter().flat_map(|it| it.lines()).filter(|it| *it != step).collect();
            let test = Test { setup: (!rest.is_empty()).then(|| rest.join("\n")), ..witness.test.clone() };
            witness = self.refused_alike(&witness, &test).unwrap_or(witness);
        }
        witness
    }
}
