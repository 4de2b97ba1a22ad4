//! Knowing a refusal that Claude Code does not heed by what the hook says, where reading its script found none.

use hookproof_engine::{Ending, Event};
use hookproof_lint::Wording;

use super::attempt::{Attempt, Reaction};
use super::candidates::is_everyday;
use super::search::Search;
use crate::breakdown::{complaint, did_not_start, shows_error};
use crate::calls;

impl Search<'_, '_> {
    /// The plainest call that the hook turns away with a status that does not block, if it lets others pass.
    pub fn singled_out(&self) -> Option<&Attempt> {
        self.reaching(Reaction::Passed).find(|(attempt, _)| !self.is_turned_away(attempt))?;
        let others = self.reaching(Reaction::Failed).chain(self.reaching(Reaction::Passed));
        let turned_away = others.map(|(attempt, _)| attempt).filter(|attempt| self.is_turned_away(attempt));
        turned_away.min_by_key(|attempt| (!is_everyday(&attempt.test), calls::length(&attempt.test)))
    }

    /// Whether the hook, in words of its own, says that it blocks, or fails and neither warns nor reports an error.
    pub fn is_turned_away(&self, attempt: &Attempt) -> bool {
        let completion = &attempt.run.completion;
        let said = if completion.stderr.trim().is_empty() { completion.stdout.trim() } else { complaint(completion) };
        let Wording { announces_block, refuses, softens, reports_fault, advises, .. } = Wording::of(said);
        // Python prints a traceback with any exception, also one that is raised on purpose.
        let is_error = || !said.starts_with("Exception: ") && shows_error(self.suspect.facts, completion);
        let is_meant = match (attempt.reaction, &completion.ending) {
            (Reaction::Failed, Ending::Exited(_)) => refuses || !reports_fault && !advises,
            (Reaction::Passed, _) => announces_block && completion.stdout.trim().is_empty(),
            _ => false,
        };
        is_meant
            && self.suspect.hook.event == Event::PreToolUse
            && !(softens || did_not_start(completion) || is_error())
            && self.is_its_own(said)
    }

    /// Whether some words of a message are written in the hook's own files.
    fn is_its_own(&self, message: &str) -> bool {
        let command = self.suspect.hook.handler.action.summary();
        let scripts = self.suspect.facts.files.iter().map(|file| &*file.source.text);
        let texts = scripts.chain(self.rule_texts().iter().map(String::as_str)).chain([&*command]);
        let words: Vec<_> = message.split_whitespace().take(40).collect();
        let mut pairs = words.windows(2).map(|pair| pair.join(" ")).filter(|pair| pair.len() >= 8);
        pairs.any(|pair| texts.clone().any(|text| text.contains(&pair)))
    }
}
