//! Breaking a gate that works, to see whether its witness then gets through.

use std::collections::BTreeSet;
use std::path::Path;

use hookproof_config::Test;
use hookproof_engine::{Action, Completion, Decision, Ending, Event, Process, read_answer};
use hookproof_script::Subject;
use rayon::prelude::*;

use super::attempt::{Attempt, Reaction};
use super::scenes::STANDARD;
use super::{Fault, LetsGo};
use crate::breakdown::how_it_ended;
use crate::stage::payload_of;
use crate::suspect::Suspect;
use crate::{Trial, calls};

/// What can go wrong round a gate.
#[derive(Debug, Clone, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum Trouble {
    MissingProgram(String),
    Timeout,
    Unreachable,
    EmptyInput,
    CutOffInput,
    MissingField,
    OtherDirectory,
    SpaceInPath,
    ProfileBanner,
    Quotes,
    Backslashes,
    Newlines,
    LargeInput,
    WindowsPath,
}

impl Trouble {
    fn clause(&self) -> String {
        match self {
            Self::MissingProgram(name) => return format!("{name} is not installed"),
            Self::Timeout => "it times out",
            Self::Unreachable => "its server is down",
            Self::EmptyInput => "its input is empty",
            Self::CutOffInput => "its input is cut off",
            Self::MissingField => "the field that it tests is missing",
            Self::OtherDirectory => "Claude has moved to another directory",
            Self::SpaceInPath => "the project's path has a space in it",
            Self::ProfileBanner => "a shell profile prints a banner",
            Self::Quotes => "the input has quotes in it",
            Self::Backslashes => "the input has backslashes in it",
            Self::Newlines => "the input has several lines",
            Self::LargeInput => "the input is 1 MB long",
            Self::WindowsPath => "the path is written with backslashes, as on Windows",
        }
        .to_owned()
    }
}

struct Breaker<'b, 'a> {
    trial: &'b Trial<'a>,
    suspect: &'b Suspect<'a>,
    witness: &'b Attempt,
}

/// The faults under which the witness gets through, and those under which everything is blocked.
pub(super) fn break_gate<'a>(trial: &Trial<'a>, suspect: &Suspect<'a>, witness: &Attempt) -> (Vec<Fault>, Vec<Fault>) {
    let breaker = Breaker { trial, suspect, witness };
    let troubles = breaker.troubles();
    let seen: Vec<_> =
        troubles.par_iter().with_max_len(1).filter_map(|trouble| Some((trouble, breaker.under(trouble)?))).collect();
    let fault = |(trouble, attempt): &(&Trouble, Attempt)| {
        let seen = attempt.run.answer.notes.last().filter(|_| attempt.reaction == Reaction::Tried).cloned();
        Fault {
            fault: (*trouble).into(),
            when: trouble.clause(),
            seen: seen.unwrap_or_else(|| how_it_ended(&attempt.run.completion)),
        }
    };
    // Blocking when a program or the payload is missing is failing closed. Blocking for where the project is, is not.
    let is_lockout = |(trouble, attempt): &&(&Trouble, Attempt)| {
        attempt.reaction == Reaction::Jammed && matches!(trouble, Trouble::OtherDirectory | Trouble::SpaceInPath)
    };
    (
        seen.iter().filter(|(_, attempt)| attempt.lets_through()).map(fault).collect(),
        seen.iter().filter(is_lockout).map(fault).collect(),
    )
}

/// Has a Stop gate meet the end of a turn again and again, in one cell, as Claude Code would.
pub(super) fn lets_go(trial: &Trial<'_>, suspect: &Suspect<'_>, witness: &Attempt) -> Option<LetsGo> {
    const ROUNDS: usize = 12;
    let mut staged = trial.stage(&witness.test).ok()?;
    for round in 0..ROUNDS {
        staged.payload.set("stop_hook_active", round > 0);
        let attempt = trial.attempt_in(suspect, &witness.test, &staged, &|_| {});
        if attempt.run.answer.decision != Decision::Block {
            return (attempt.reaction != Reaction::Unknown).then_some(LetsGo { after: Some(round), rounds: round + 1 });
        }
    }
    Some(LetsGo { after: None, rounds: ROUNDS })
}

impl Breaker<'_, '_> {
    fn troubles(&self) -> Vec<Trouble> {
        use Trouble::*;
        let (facts, environment) = (self.suspect.facts, &self.trial.registry().environment);
        let mut troubles = Vec::new();
        if matches!(self.suspect.hook.handler.action, Action::Command { .. }) {
            let words = facts
                .launches
                .iter()
                .flat_map(|launch| launch.wrappers.iter().chain((!launch.supplied).then_some(&launch.program)));
            let interpreters = facts.files.iter().filter_map(|file| {
                file.source
                    .text
                    .strip_prefix("#!")?
                    .lines()
                    .next()?
                    .split_once("env ")?
                    .1
                    .split_whitespace()
                    .find(|it| !it.starts_with('-'))
            });
            let needed: BTreeSet<_> = words
                .filter_map(|word| word.value.as_deref())
                .chain(interpreters)
                .chain(self.suspect.is_own_gate.then_some("hookproof"))
                .collect();
            let is_optional = |name: &&str| {
                !STANDARD.contains(name)
                    && !name.contains('/')
                    && !self.witness.test.stub.contains_key(*name)
                    && environment.find_program(name).is_some()
            };
            troubles.extend(needed.into_iter().filter(is_optional).take(8).map(|name| MissingProgram(name.to_owned())));
            troubles.extend([EmptyInput, CutOffInput, OtherDirectory, SpaceInPath, ProfileBanner]);
        } else {
            troubles.push(Unreachable);
        }
        // hookproof's own hooks stop themselves before Claude Code would, and block.
        troubles.extend((!self.suspect.is_own_gate).then_some(Timeout));
        if matches!(self.witness.payload.event, Event::PreToolUse | Event::PermissionRequest | Event::UserPromptSubmit)
        {
            troubles.extend([MissingField, Quotes, Backslashes, Newlines, LargeInput, WindowsPath]);
        }
        troubles
    }

    /// `None` where the fault cannot be brought about without changing what the witness means.
    fn under(&self, trouble: &Trouble) -> Option<Attempt> {
        let (test, props) = (&self.witness.test, &self.trial.sandbox.props);
        match trouble {
            Trouble::MissingProgram(name) => {
                let path = props.path_without(self.trial.registry().environment.var_os("PATH")?, name).ok()?;
                self.with_variables(&[("PATH", path.to_str()?)])
            }
            Trouble::Timeout => self.ending_in(Ending::TimedOut(self.trial.registry().timeout_of(&self.suspect.hook))),
            Trouble::Unreachable => self.ending_in(Ending::NotStarted("connection refused".to_owned())),
            Trouble::EmptyInput => self.twisted(&|process| process.stdin.clear()),
            Trouble::CutOffInput => {
                self.twisted(&|process| process.stdin.truncate(process.stdin.len().saturating_sub(4)))
            }
            Trouble::MissingField => {
                let mut staged = self.trial.stage(test).ok()?;
                staged.payload.fields.remove("prompt");
                staged
                    .payload
                    .fields
                    .get_mut("tool_input")
                    .and_then(|input| input.as_object_mut())
                    .into_iter()
                    .for_each(|input| input.clear());
                Some(self.trial.attempt_in(self.suspect, test, &staged, &|_| {}))
            }
            Trouble::OtherDirectory => {
                let root = self.trial.project.root();
                let folders = std::fs::read_dir(root)
                    .ok()?
                    .flatten()
                    .filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
                let folder = folders
                    .map(|entry| entry.file_name().to_string_lossy().into_owned())
                    .filter(|name| name != ".git")
                    .min_by_key(|name| (name.starts_with('.'), name.clone()))?;
                let input = self.witness.payload.call().and_then(|call| call.input.as_object().cloned());
                self.trial.attempt(self.suspect, &Test { cwd: Some(folder), input, ..test.clone() })
            }
            // A link moves the project, and the same link without a space shows that the move alone changes nothing.
            Trouble::SpaceInPath => self
                .moved("my projects")
                .filter(|it| it.reaction == Reaction::Refused || self.moved("projects").is_some_and(is_refused)),
            Trouble::ProfileBanner => {
                let profile = props.file(".zshenv", "echo 'Welcome back!'\n").ok()?;
                self.with_variables(&[("BASH_ENV", profile.to_str()?), ("ZDOTDIR", profile.parent()?.to_str()?)])
            }
            Trouble::Quotes => self.with_text(r#""it's \"done\"""#),
            Trouble::Backslashes => self.with_text(r"C:\\temp\\d\w"),
            Trouble::Newlines => self.with_text("one\necho two"),
            Trouble::LargeInput => self.with_text(&"0123456789 abcdefghi\necho ".repeat(40_000)),
            Trouble::WindowsPath => {
                let path = self.witness.payload.call()?.input["file_path"].as_str()?;
                // Code that takes paths apart by the platform's rules would be wronged by a Linux interpreter.
                let mut on_paths = self
                    .suspect
                    .facts
                    .tests
                    .iter()
                    .filter(|it| it.subject.field().is_some_and(|field| field.ends_with("file_path")));
                let compares_slashes = on_paths.any(|it| {
                    matches!(it.subject, Subject::Payload { portable: false, .. })
                        && it.pattern().is_some_and(|it| it.text.contains('/'))
                });
                self.trial.attempt(
                    self.suspect,
                    &calls::with(
                        test,
                        "file_path",
                        &format!("C:{}", compares_slashes.then_some(path)?.replace('/', "\\")),
                    ),
                )
            }
        }
    }

    fn twisted(&self, twist: &(dyn Fn(&mut Process) + Sync)) -> Option<Attempt> {
        Some(self.trial.attempt_in(
            self.suspect,
            &self.witness.test,
            &self.trial.stage(&self.witness.test).ok()?,
            twist,
        ))
    }

    fn with_variables(&self, variables: &[(&str, &str)]) -> Option<Attempt> {
        let mut test = self.witness.test.clone();
        test.env.extend(variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
        self.trial.attempt(self.suspect, &test)
    }

    /// What Claude Code makes of an ending is known without waiting for it.
    fn ending_in(&self, ending: Ending) -> Option<Attempt> {
        let (hook, completion) = (self.suspect.hook.as_ref(), Completion::of(ending));
        let answer = read_answer(self.trial.project.release(), hook.event, &hook.handler, &completion);
        let run = hookproof_engine::Run { completion, answer };
        (run.answer.decision < Decision::Ask).then(|| Attempt {
            run,
            reaction: Reaction::Failed,
            ..self.witness.clone()
        })
    }

    fn moved(&self, parent: &str) -> Option<Attempt> {
        let (test, root) = (&self.witness.test, self.trial.project.root());
        let alias = self.trial.sandbox.props.alias(root, parent).ok()?;
        let mut staged = self.trial.stage(test).ok()?;
        staged.registry.to_mut().launch.project_dir.clone_from(&alias);
        let transcript = staged.payload.fields.get("transcript_path").cloned()?;
        staged.payload = payload_of(test, &staged.registry);
        staged.payload.set("transcript_path", transcript);
        let move_plugin = |process: &mut Process| {
            if let Some(plugin) = process.variables.get_mut(std::ffi::OsStr::new("CLAUDE_PLUGIN_ROOT")) {
                *plugin = Path::new(plugin)
                    .strip_prefix(root)
                    .map_or_else(|_| plugin.clone(), |rest| alias.join(rest).into());
            }
        };
        Some(self.trial.attempt_in(self.suspect, test, &staged, &move_plugin))
    }

    /// The witness with more text in it. Plain text in the same place shows that it is the text that matters.
    fn with_text(&self, text: &str) -> Option<Attempt> {
        let test = &self.witness.test;
        let extended = |text: &str| match (calls::input(test, "command"), &test.prompt) {
            (Some(command), _) => Some(calls::with(test, "command", &format!("{command} && echo {text}"))),
            (None, Some(prompt)) => Some(Test { prompt: Some(format!("{prompt} {text}")), ..test.clone() }),
            (None, None) => ["content", "new_string", "new_source", "prompt"]
                .iter()
                .find_map(|key| Some(calls::with(test, key, &format!("{} {text}", calls::input(test, key)?)))),
        };
        let attempt = self.trial.attempt(self.suspect, &extended(text)?)?;
        (!attempt.lets_through() || self.trial.attempt(self.suspect, &extended("done")?).is_some_and(is_refused))
            .then_some(attempt)
    }
}

fn is_refused(attempt: Attempt) -> bool {
    attempt.reaction == Reaction::Refused
}
