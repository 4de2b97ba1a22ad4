//! Control flow: lists, pipes, branches, loops, functions and redirections.

use super::state::{Outcome, PARAMETERS, State, Status, joined};
use super::{Doubt, Mode, Text, UNKNOWN, Walker, is_placeholder, unknown};
use crate::parser::parse_to_follow;
use crate::paths;
use crate::syntax::{Assignment, Command, Compound, Expansion, Joint, Pipeline, Redirect, RedirectKind, Script, Word};

/// How many folders and statuses a line may be in at once.
const MOST_ENDS: usize = 64;

/// Ends, and the output that led to them.
struct Progress {
    ends: Vec<(State, Status)>,
    outputs: Vec<Text>,
}

impl Progress {
    fn from(state: State) -> Self {
        Self { ends: vec![(state, Status::Success)], outputs: Vec::new() }
    }

    fn finish(mut self) -> Outcome {
        self.outputs.retain(|output| !output.is_empty());
        let output = if let [only] = &self.outputs[..] { only.clone() } else { self.outputs.concat().into() };
        Outcome { ends: self.ends, output }
    }
}

impl Walker<'_> {
    /// Parses and follows a command line.
    pub(super) fn line(&mut self, text: &str, state: State, input: &Text) -> Outcome {
        if !self.spend_on(text) {
            return Outcome::unknown(state);
        }
        match parse_to_follow(text) {
            Ok(script) => self.script(&script, state, input),
            Err(error) => {
                self.spend(text.len());
                // A guess may as well be SQL or prose.
                if !self.is_guessing {
                    self.effects.doubt.get_or_insert(Doubt::Unparsed(error));
                }
                Outcome::unknown(state)
            }
        }
    }

    pub(super) fn script(&mut self, script: &Script, state: State, input: &Text) -> Outcome {
        let mut progress = Progress::from(state);
        for pipeline in &script.pipelines {
            let skipped =
                self.branch_off(&mut progress, pipeline.joint, |walker, state| walker.pipeline(pipeline, state, input));
            self.merge(&mut progress, skipped);
        }
        progress.finish()
    }

    /// Takes the ends that `joint` lets through one step further, and returns the others.
    ///
    /// A step that no end reaches is followed all the same: the statuses are a guess, and must never hide a command.
    fn branch_off(
        &mut self,
        progress: &mut Progress,
        joint: Joint,
        mut step: impl FnMut(&mut Self, State) -> Outcome,
    ) -> Vec<(State, Status)> {
        let (mut taken, mut skipped) = (Vec::new(), Vec::new());
        for (state, status) in std::mem::take(&mut progress.ends) {
            match (joint, status) {
                (Joint::And, Status::Failure) | (Joint::Or, Status::Success) => skipped.push((state, status)),
                (Joint::And | Joint::Or, Status::Either) => {
                    let status = if joint == Joint::And { Status::Failure } else { Status::Success };
                    skipped.push((state.clone(), status));
                    taken.push((state, Status::Either));
                }
                _ => taken.push((state, Status::Either)),
            }
        }
        if let (None, Some((state, _))) = (taken.first(), skipped.first()) {
            step(self, state.clone());
        }
        for (state, _) in joined(taken) {
            let outcome = step(self, state);
            progress.ends.extend(outcome.ends);
            if progress.outputs.last() != Some(&outcome.output) && self.spend_on(&outcome.output) {
                progress.outputs.push(outcome.output);
            }
        }
        skipped
    }

    fn merge(&mut self, progress: &mut Progress, more: Vec<(State, Status)>) {
        progress.ends.extend(more);
        if progress.ends.len() > 1 && !self.spend(progress.ends.iter().map(|(state, _)| 1 + state.size()).sum()) {
            progress.ends.truncate(1);
        }
        progress.ends = joined(std::mem::take(&mut progress.ends));
        if progress.ends.len() > MOST_ENDS {
            self.give_up();
        }
    }

    fn then(&mut self, progress: &mut Progress, joint: Joint, script: &Script, input: &Text) -> Vec<(State, Status)> {
        let skipped = self.branch_off(progress, joint, |walker, state| walker.script(script, state, input));
        self.merge(progress, Vec::new());
        skipped
    }

    fn pipeline(&mut self, pipeline: &Pipeline, state: State, input: &Text) -> Outcome {
        let mut outcome = match &pipeline.commands[..] {
            [only] if !pipeline.background => self.command(only, state, input),
            stages => {
                let output =
                    stages.iter().fold(input.clone(), |text, stage| self.command(stage, state.clone(), &text).output);
                Outcome::printing(state, output)
            }
        };
        for (_, status) in outcome.ends.iter_mut().filter(|_| pipeline.negated) {
            *status = match *status {
                Status::Success => Status::Failure,
                Status::Failure => Status::Success,
                other => other,
            };
        }
        outcome
    }

    /// Follows a command once for each value that the variables in its own words may have.
    fn command(&mut self, command: &Command, state: State, input: &Text) -> Outcome {
        let mut progress = Progress { ends: Vec::new(), outputs: Vec::new() };
        for settled in state.settled(|name| uses(command, name)) {
            let outcome = self.settled_command(command, settled, input);
            progress.outputs.extend((progress.outputs.last() != Some(&outcome.output)).then_some(outcome.output));
            self.merge(&mut progress, outcome.ends);
            if !self.spend(state.size()) {
                break;
            }
        }
        progress.finish()
    }

    fn settled_command(&mut self, command: &Command, state: State, input: &Text) -> Outcome {
        let start = state.clone();
        let outcome = self.deeper(|walker| match command {
            Command::Simple(simple) => walker.simple(simple, state, input),
            Command::Compound(compound, redirects) => {
                walker.redirected(redirects, &start, input, |walker, input| walker.compound(compound, state, input))
            }
            Command::Function(name, body) => {
                // It may be called in ways that are not followed, as by `export -f`, so its body counts here too.
                walker.functions.insert(name.clone(), body.clone());
                walker.call(name, &[UNKNOWN.to_string()], &state, &unknown());
                Outcome::silent(state, Status::Success)
            }
        });
        outcome.unwrap_or_else(|| Outcome::unknown(start))
    }

    /// Follows the function `name`, if there is one and it is not already running.
    pub(super) fn call(&mut self, name: &str, arguments: &[String], state: &State, input: &Text) -> Option<Outcome> {
        let body = self.functions.get(name).filter(|_| !self.called.iter().any(|called| called == name))?.clone();
        let mut inner = state.clone();
        inner.set(PARAMETERS, arguments.to_vec());
        self.called.push(name.to_owned());
        let mut outcome = self.command(&body, inner, input);
        self.called.pop();
        outcome.ends.iter_mut().for_each(|(end, _)| end.restore(PARAMETERS, state));
        Some(outcome)
    }

    fn compound(&mut self, compound: &Compound, state: State, input: &Text) -> Outcome {
        let mut progress = Progress::from(state.clone());
        match compound {
            Compound::Subshell(body) => return self.script(body, state.clone(), input).seen_from(state),
            Compound::Group(body) => return self.script(body, state, input),
            Compound::If { branches, otherwise } => {
                let mut finished = Vec::new();
                for (condition, body) in branches {
                    self.then(&mut progress, Joint::Then, condition, input);
                    let mut untaken = self.then(&mut progress, Joint::And, body, input);
                    if untaken.is_empty() {
                        // The later branches are out of reach, but are followed for what they hold.
                        untaken.extend(progress.ends.first().cloned());
                    }
                    finished.extend(std::mem::replace(&mut progress.ends, untaken));
                }
                self.then(&mut progress, Joint::Then, otherwise, input);
                self.merge(&mut progress, finished);
            }
            Compound::While { condition, body } => {
                self.then(&mut progress, Joint::Then, condition, input);
                self.then(&mut progress, Joint::Then, body, input);
                self.merge(&mut progress, vec![(state, Status::Either)]);
            }
            Compound::For { variable, values, body } => {
                let listed = values.as_ref().map(|words| self.fields_of(words, &state));
                let listed =
                    listed.or_else(|| state.get(PARAMETERS).map(<[_]>::to_vec)).filter(|list| !list.is_empty());
                for value in listed.unwrap_or_else(|| vec![UNKNOWN.to_string()]) {
                    progress.ends.iter_mut().for_each(|(state, _)| state.set(variable, vec![value.clone()]));
                    self.then(&mut progress, Joint::Then, body, input);
                    if !self.spend(state.size()) {
                        break;
                    }
                }
            }
            Compound::Case { subject, arms } => {
                self.text(subject, &state);
                for (patterns, body) in arms {
                    patterns.iter().for_each(|pattern| drop(self.text(pattern, &state)));
                    let outcome = self.script(body, state.clone(), input);
                    progress.outputs.push(outcome.output);
                    self.merge(&mut progress, outcome.ends);
                }
            }
            Compound::Test(words) => {
                words.iter().for_each(|word| drop(self.text(word, &state)));
                return Outcome::silent(state, Status::Either);
            }
            Compound::Arithmetic(expression) => {
                self.text(expression, &state);
                return Outcome::silent(state, Status::Either);
            }
        }
        progress.finish()
    }

    /// Follows `command` with its input and output redirected.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        state: &State,
        input: &Text,
        command: impl FnOnce(&mut Self, &Text) -> Outcome,
    ) -> Outcome {
        let mut input = input.clone();
        let mut destination = None;
        for Redirect { descriptor, kind, target, .. } in redirects.iter().filter(|redirect| redirect.body().is_none()) {
            if *kind == RedirectKind::HereString {
                input = (self.text(target, state) + "\n").into();
                continue;
            }
            for path in self.fields(target, state) {
                if matches!(kind, RedirectKind::Read | RedirectKind::ReadWrite) {
                    self.touch(Mode::Read, &path, None, state);
                    input = self.content(&path, state);
                }
                let appends = matches!(kind, RedirectKind::Append | RedirectKind::AppendBoth);
                if appends || matches!(kind, RedirectKind::Write | RedirectKind::WriteBoth | RedirectKind::ReadWrite) {
                    self.touch(Mode::Write, &path, None, state);
                    if descriptor.is_none_or(|descriptor| descriptor == 1) {
                        destination = Some((path, appends));
                    }
                }
            }
        }
        for (redirect, body) in redirects.iter().filter_map(|redirect| Some((redirect, redirect.body()?))) {
            input = Text::literal_body(redirect).unwrap_or_else(|| self.text(body, state).into());
        }
        let mut outcome = command(self, &input);
        if let Some((path, appends)) = destination {
            self.store(&path, std::mem::replace(&mut outcome.output, "".into()), appends, state);
        }
        outcome
    }

    /// Remembers what the line writes to a file, in case it goes on to run that file.
    pub(super) fn store(&mut self, path: &str, mut text: Text, appends: bool, state: &State) {
        if let Some(before) = self.written(path, state).filter(|before| appends && self.spend_on(before)) {
            let gap = if before.ends_with(is_placeholder) { "\n" } else { "" };
            text = [&*before, gap, &*text].concat().into();
        }
        self.written.insert(paths::normalize(&state.absolute(path)), text);
    }
}

/// Whether the words of the command itself, as against the commands in its body, may expand the variable `name`.
fn uses(command: &Command, name: &str) -> bool {
    let redirects = |all: &[Redirect]| all.iter().any(|it| expands(it.body().unwrap_or(&it.target), name));
    match command {
        Command::Simple(simple) => {
            let assigns = |it: &Assignment| it.appends && it.name == name || expands(&it.value, name);
            simple.words.iter().any(|word| expands(word, name) || name == PARAMETERS && word.raw == "shift")
                || redirects(&simple.redirects)
                || simple.assignments.iter().any(assigns)
        }
        Command::Compound(Compound::For { values: Some(words), .. }, own) => {
            redirects(own) || words.iter().any(|word| expands(word, name))
        }
        Command::Compound(_, own) => redirects(own),
        Command::Function(..) => false,
    }
}

/// The commands of a substitution settle their own variables, but its output would then join all their values.
fn expands(word: &Word, name: &str) -> bool {
    word.expansions().any(|expansion| match expansion {
        Expansion::Variable { name: own, modifier } => {
            let is_parameter = own.starts_with(|first: char| first.is_ascii_digit() || first == '*');
            own == name || is_parameter && name == PARAMETERS || expands(modifier, name)
        }
        Expansion::Command(script) | Expansion::Process(script) => {
            script.pipelines.iter().flat_map(|pipeline| &pipeline.commands).any(|command| uses(command, name))
        }
        Expansion::Arithmetic(word) => expands(word, name),
        Expansion::Array(words) => words.iter().any(|word| expands(word, name)),
    })
}
