//! Commands among the arguments of a program that is not in the table of launchers.
//!
//! New wrappers appear all the time, and most are spelt alike: `wrapper [options] command`.

use super::state::State;
use super::{Walker, unknown};
use crate::arguments::{listed, program_name};
use crate::launchers::{Launched, launch, only_launches};
use crate::pattern::has_subcommands;

/// How far into the arguments a command is looked for.
const MOST_WORDS: usize = 12;
const LONGEST_WORD: usize = 1 << 16;
/// Words after which a command is likely to follow.
const STARTERS: &str = "exec shell run --";
/// Programs whose names are also common subcommands, as in `gsutil rm`.
const ALSO_SUBCOMMANDS: &str = "rm cp mv ln ls cat find grep rsync kill install touch mkdir chmod chown diff patch";
/// Options whose value is often a command line.
const LINE_OPTIONS: &str = "-c -C --command --cmd --exec --run";
/// Programs that take whole command lines for arguments.
const LINE_TAKERS: &str = "tmux concurrently hyperfine nodemon watchexec sops adb";

impl Walker<'_> {
    pub(super) fn guess_commands(&mut self, program: &str, words: &[String], state: &State) {
        // A known launcher gets here when it starts nothing. Guessing inside a guess would take exponential time.
        if only_launches(program) || std::mem::replace(&mut self.is_guessing, true) {
            return;
        }
        // Each guess copies the words after it.
        let words = &words[..words.iter().take(4 * MOST_WORDS).take_while(|word| word.len() < LONGEST_WORD).count()];
        let sure = self.effects.invocations.len();
        let was_elsewhere = std::mem::replace(&mut self.is_elsewhere, true);
        for at in 1..words.len().min(MOST_WORDS) {
            let (before, word) = (words[at - 1].as_str(), words[at].as_str());
            let line = match word.split_once('=') {
                Some((option, line)) if listed(LINE_OPTIONS, option) => Some(line),
                _ => (listed(LINE_OPTIONS, before) || listed(LINE_TAKERS, program)).then_some(word),
            };
            if let Some(line) = line.filter(|line| line.contains(' ')) {
                self.line(line, state.clone(), &unknown());
            } else if listed(STARTERS, before) && !words[1..at].iter().any(|word| word == "test")
                || !has_subcommands(program) && !word.starts_with('-') && !listed(ALSO_SUBCOMMANDS, &program_name(word))
            {
                match launch(&words[at..]).map(|launch| launch.launched) {
                    Some(Launched::Script { text, .. }) => drop(self.line(&text, state.clone(), &unknown())),
                    _ => drop(self.record(&words[at..], state)),
                }
            }
        }
        (self.is_elsewhere, self.is_guessing) = (was_elsewhere, false);
        self.effects.guesses.extend(self.effects.invocations.drain(sure..));
    }
}
