//! One simple command: what it is, and what it starts.

use super::builtins::alias_key;
use super::state::{Outcome, PARAMETERS, State, Status};
use super::{Invocation, Mode, Text, UNKNOWN, Walker, powershell};
use crate::arguments::{listed, program_name};
use crate::launchers::{Launch, Launched, launch};
use crate::syntax::{Assignment, Expansion, SimpleCommand};

/// Launchers that run their command in the shell itself, so that a `cd` in it lasts.
const IN_SAME_SHELL: &str = "eval command builtin time noglob nocorrect";

impl Walker<'_> {
    pub(super) fn simple(&mut self, command: &SimpleCommand, state: State, input: &Text) -> Outcome {
        if let Some(outcome) = self.declaration(command, &state) {
            return self.redirected(&command.redirects, &state, input, |_, _| outcome);
        }
        let mut words = self.fields_of(&command.words, &state);
        if let Some(alias) = words.first().and_then(|first| state.get(&alias_key(first))) {
            words.splice(..1, alias.iter().cloned());
        }
        let mut inner = state.clone();
        for assignment in &command.assignments {
            self.assign(assignment, &mut inner);
            if !words.is_empty() {
                inner.export(&assignment.name);
            }
        }
        let mut outcome = self.redirected(&command.redirects, &inner, input, |walker, input| {
            if words.is_empty() {
                let runs_something = command.assignments.iter().any(|assignment| assignment.value.has_substitution());
                return Outcome::silent(inner.clone(), if runs_something { Status::Either } else { Status::Success });
            }
            let called = walker.call(&words[0], &words[1..], &inner, input);
            called.unwrap_or_else(|| walker.run(&words, &inner, input))
        });
        for assignment in command.assignments.iter().filter(|_| !words.is_empty()) {
            outcome.ends.iter_mut().for_each(|(end, _)| end.restore(&assignment.name, &state));
        }
        outcome
    }

    fn assign(&mut self, Assignment { name, appends, value }: &Assignment, state: &mut State) {
        if !self.spend(state.size()) {
            return;
        }
        let is_array = matches!(value.expansions().next(), Some(Expansion::Array(_)));
        let mut values = if is_array { self.fields(value, state) } else { vec![self.text(value, state)] };
        if *appends && let Some(mut before) = self.variable(name, state) {
            self.spend(before.iter().map(|value| 1 + value.len() / 256).sum());
            match &mut before[..] {
                [only] if !is_array => only.push_str(&values.concat()),
                _ => before.append(&mut values),
            }
            values = before;
        }
        state.set(name, values);
    }

    /// Follows a command whose words are already expanded.
    pub(super) fn run(&mut self, words: &[String], state: &State, input: &Text) -> Outcome {
        let outcome = self.deeper(|walker| {
            let program = program_name(words.first()?);
            walker.record(words, state)?;
            if let Some(outcome) = walker.builtin(&program, words, state, input) {
                return Some(outcome);
            }
            if let Some(launch) = launch(words) {
                return Some(walker.launch(&launch, words, state, input));
            }
            if let Some(line) = powershell::handed_line(&program, words) {
                return Some(walker.line(&line, state.clone(), input).seen_from(state.clone()));
            }
            Some(Outcome::printing(state.clone(), walker.program(&program, words, state, input)))
        });
        outcome.flatten().unwrap_or_else(|| Outcome::unknown(state.clone()))
    }

    /// `None` once the work allowed is used up.
    pub(super) fn record(&mut self, words: &[String], state: &State) -> Option<()> {
        let cost = state.size() + words.iter().map(|word| 1 + word.len() / 256).sum::<usize>();
        self.spend(cost)
            .then(|| self.effects.invocations.push(Invocation { words: words.to_vec(), tokens: state.tokens() }))
    }

    /// Follows a program that is not part of the shell, and returns what it prints.
    fn program(&mut self, program: &str, words: &[String], state: &State, input: &Text) -> Text {
        if words[0].contains('/')
            && let Some(text) = self.written(&words[0], state)
        {
            let shebang = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or("sh");
            let started: Vec<_> = shebang.split_whitespace().map(str::to_owned).chain(words.iter().cloned()).collect();
            return self.run(&started, state, input).output;
        }
        if let Some(output) =
            self.find(program, words, state).or_else(|| self.interpreter(program, words, state, input))
        {
            return output;
        }
        let listing = self.touch_files(program, words, state, input);
        listing.unwrap_or_else(|| self.output(program, words, state, input))
    }

    fn launch(&mut self, launch: &Launch, words: &[String], state: &State, input: &Text) -> Outcome {
        let mut inner = launch.directory.map_or_else(|| state.clone(), |folder| state.moved_to(folder));
        for (name, value) in &launch.assignments {
            inner.set(name, vec![(*value).to_owned()]);
            inner.export(name);
        }
        for flag in launch.arguments.named(if launch.program == "dotenv" { "-e -f --file" } else { "--env-file" }) {
            self.touch(Mode::Read, flag.value.unwrap_or_default(), None, state);
        }
        let was_elsewhere = self.is_elsewhere;
        self.is_elsewhere |= launch.launcher.elsewhere;
        let outcome = match &launch.launched {
            Launched::Command(start) if listed("xargs gxargs", &launch.program) => {
                self.xargs(launch, &words[*start..], &inner, input)
            }
            Launched::Command(start) => {
                let image = launch.arguments.operands.iter().rev().find(|index| *index < start);
                if let Some(image) = image.filter(|_| launch.launcher.elsewhere) {
                    match launch.arguments.value("--entrypoint") {
                        Some(program) => {
                            self.run(&[&[program.to_owned()], &words[image + 1..]].concat(), &inner, input);
                        }
                        // An image such as `hashicorp/terraform` starts the program that it is named after.
                        None => drop(self.record(&words[*image..], &inner)),
                    }
                }
                self.run(&words[*start..], &inner, input)
            }
            Launched::Script { text, .. } if launch.program == "parallel" => {
                let (template, listed) = text.split_once(" ::: ").unwrap_or((text, input));
                let template = if template.contains("{}") { template.to_owned() } else { format!("{template} {{}}") };
                for item in listed.split_whitespace().chain(listed.is_empty().then_some("")) {
                    self.line(&template.replace("{}", &crate::quote(item)), inner.clone(), input);
                    if !self.spend(1) {
                        break;
                    }
                }
                Outcome::unknown(inner)
            }
            Launched::Script { text, parameters } => {
                if let Some((zero, parameters)) = words[*parameters..].split_first() {
                    inner.set("0", vec![zero.clone()]);
                    inner.set(PARAMETERS, parameters.to_vec());
                }
                self.line(text, inner, input)
            }
            Launched::File(index) => self.script_file(&words[*index..], inner, input),
            Launched::Input => self.line(input, inner, &super::unknown()),
        };
        self.is_elsewhere = was_elsewhere;
        if listed(IN_SAME_SHELL, &launch.program) { outcome } else { outcome.seen_from(state.clone()) }
    }

    /// Runs the shell script `words[0]`. Only one that the line itself wrote is followed.
    pub(super) fn script_file(&mut self, words: &[String], mut state: State, input: &Text) -> Outcome {
        self.record(words, &state);
        self.touch(Mode::Read, &words[0], None, &state);
        let Some(text) = self.written(&words[0], &state) else { return Outcome::unknown(state) };
        state.set(PARAMETERS, words[1..].to_vec());
        self.line(&text, state, input)
    }

    fn xargs(&mut self, launch: &Launch, command: &[String], state: &State, input: &Text) -> Outcome {
        let listed = launch.arguments.value("-a --arg-file").map(|file| {
            self.touch(Mode::Read, file, None, state);
            self.content(file, state)
        });
        let listed = listed.as_ref().unwrap_or(input);
        let marker = launch.arguments.value("-I -J --replace").or(launch.arguments.has("-i --replace").then_some("{}"));
        let separators: &[char] = if marker.is_some() { &['\n', '\0'] } else { &[' ', '\t', '\n', '\0'] };
        let items = listed.split(separators).filter(|item| !item.is_empty()).take_while(|_| self.spend(1));
        let mut items: Vec<_> = items.map(str::to_owned).collect();
        if items.is_empty() {
            items.push(UNKNOWN.to_string());
        }
        let Some(marker) = marker.filter(|marker| !marker.is_empty()) else {
            // With `-n 1` each item gets a command of its own, and so becomes `$1` or the last operand in turn.
            let batch = launch.arguments.value("-n -L --max-args").and_then(|count| count.parse().ok());
            let batches = items.chunks(batch.filter(|count| *count > 0).unwrap_or(items.len()));
            return self.run_each(batches.map(|batch| [command, batch].concat()), state);
        };
        let size: usize = command.iter().map(|word| word.matches(marker).count()).sum();
        if !self.spend(size.saturating_mul(listed.len()) / 256) {
            return Outcome::unknown(state.clone());
        }
        self.run_each(items.iter().map(|item| command.iter().map(|word| word.replace(marker, item)).collect()), state)
    }

    fn run_each(&mut self, commands: impl Iterator<Item = Vec<String>>, state: &State) -> Outcome {
        let mut output = String::new();
        for command in commands {
            let printed = self.run(&command, state, &super::unknown()).output;
            if !self.spend_on(&printed) {
                break;
            }
            output.push_str(&printed);
        }
        Outcome::printing(state.clone(), output.into())
    }
}
