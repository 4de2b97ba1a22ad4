//! Showing that a gate looks for the payload in the wrong place, by putting it there.

use hookproof_engine::{Action, Process, TOOLS, Tool};
use hookproof_script::{Launch, Word};
use hookproof_shell::quote;
use serde_json::Value;

use super::attempt::Attempt;
use super::guesses::Guesses;
use super::leads::{Slot, Want, is_sought_payload};
use super::pattern::Spacing;
use super::search::Search;

impl Search<'_, '_> {
    /// An event that the hook lets through, and refuses once it is helped to read it; and what help that took.
    pub fn misread(&self) -> Option<(&Attempt, &'static str)> {
        const MISPLACED: &str =
            "it refuses this only when it is handed the payload in a way that Claude Code never hands it";
        const QUOTED: &str =
            "it refuses this only if jq is given -r; without that, the text that it tests is in quotes";
        let passing =
            self.attempts.iter().filter(|(attempt, _)| attempt.lets_through() && attempt.test.setup.is_none());
        let followed = passing.clone().filter_map(|(attempt, lead)| Some((attempt, &self.leads[(*lead)?].wants[..])));
        let guesses = Guesses::new(self).events(self, 12);
        let guessed = guesses.iter().filter_map(|test| passing.clone().find(|it| it.0.test == *test));
        followed.take(6).chain(guessed.map(|(attempt, _)| (attempt, &[][..]))).find_map(|(attempt, wants)| {
            let misplaced = self.refuses_when_helped(attempt, wants).then_some(MISPLACED);
            Some((attempt, misplaced.or_else(|| self.refuses_with_raw_jq(attempt).then_some(QUOTED))?))
        })
    }

    fn refuses_with_raw_jq(&self, attempt: &Attempt) -> bool {
        let is_raw = |word: &Word| word.value.as_deref().is_some_and(|it| it.starts_with('-') && it.contains('r'));
        let quotes = |launch: &Launch| launch.name() == "jq" && !launch.arguments.iter().any(is_raw);
        let jq = self.trial.registry().environment.find_program("jq");
        let Some(jq) = jq.filter(|_| self.suspect.facts.launches.iter().any(quotes)) else { return false };
        let mut test = attempt.test.clone();
        test.stub.insert("jq".to_owned(), format!("exec {} -r \"$@\"", quote(&jq.to_string_lossy())));
        self.trial.attempt(self.suspect, &test).is_some_and(|helped| helped.objects())
    }

    /// Hands the hook the payload in every way that its script looks for it: under wrong keys, in variables, by a pipe.
    fn refuses_when_helped(&self, attempt: &Attempt, wants: &[Want]) -> bool {
        let (facts, mut fields) = (self.suspect.facts, Value::Object(attempt.payload.fields.clone()));
        let own_text = attempt.payload.call().and_then(|call| call.primary_input().map(str::to_owned));
        let (Some(text), Action::Command { args: None, .. }) =
            (own_text.or(attempt.test.prompt.clone()), &self.suspect.hook.handler.action)
        else {
            return false;
        };
        for read in facts
            .field_reads
            .iter()
            .filter(|read| !facts.field_reads.iter().any(|other| other.field.starts_with(&format!("{}.", read.field))))
        {
            let is_real = |key: &str| {
                Tool::named(attempt.tool()).is_none_or(|tool| tool.input.iter().any(|field| field.name == key))
            };
            let value = match Slot::of_field(&read.field) {
                _ if read.field.strip_prefix("tool_input.").is_some_and(is_real) => continue,
                Slot::Tool => attempt.tool(),
                Slot::Field(_) if attempt.payload.takes_call() => continue,
                _ => &text,
            };
            let place = read
                .field
                .split('.')
                .try_fold(&mut fields, |place, key| (place.is_object() || place.is_null()).then(|| &mut place[key]));
            place.filter(|place| place.is_null()).into_iter().for_each(|place| *place = value.into());
        }
        let is_no_tool = |want: &&Want| {
            want.slot == Slot::Tool && want.holds && !TOOLS.iter().any(|tool| want.pattern.matches(tool.name))
        };
        let wrong_names =
            wants.iter().filter(is_no_tool).filter_map(|want| want.pattern.samples(Spacing::Tight).into_iter().next());
        if let Some(name) = wrong_names.into_iter().find(|name| name.eq_ignore_ascii_case(attempt.tool())) {
            fields["tool_name"] = name.into();
        }
        let twist = |process: &mut Process| {
            process.stdin = format!("{fields}\n").into_bytes();
            for read in facts.outside_reads.iter().filter(|read| is_sought_payload(&read.name) && !read.is_argument()) {
                let is_json = read.parsed || read.name.contains("INPUT") && !read.name.contains("INPUT_");
                let mut whole = fields.clone();
                whole
                    .as_object_mut()
                    .into_iter()
                    .for_each(|whole| whole.extend(fields["tool_input"].as_object().cloned().unwrap_or_default()));
                let value = if is_json {
                    whole.to_string()
                } else if read.name.ends_with("NAME") {
                    attempt.tool().to_owned()
                } else {
                    text.clone()
                };
                process.variables.entry(read.name.as_str().into()).or_insert(value.into());
            }
            if let Some(command) = process.args.last_mut() {
                *command = format!("cat | {{ {}\n}}", command.to_string_lossy()).into();
            }
        };
        let helped = self
            .trial
            .stage(&attempt.test)
            .map(|staged| self.trial.attempt_in(self.suspect, &attempt.test, &staged, &twist));
        helped.is_ok_and(|helped| helped.objects())
    }
}
