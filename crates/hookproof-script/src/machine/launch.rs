//! Starting programs: seeing through wrappers and interpreters to the script that runs.

use std::path::{Path, PathBuf};

use hookproof_shell::{Launched, OptionSyntax, program_name};

use super::Machine;
use super::output::{Input, Io};
use super::value::{Data, Value};
use crate::front;
use crate::interpreters::{self, Interpreter};
use crate::ir::Name;
use crate::{Check, Expansion, GapKind, Language, Launch, Reach, Span, Status, Subject, Word};

/// One word of a command, expanded.
#[derive(Clone)]
pub(crate) struct Argument {
    pub value: Value,
    pub at: Span,
    /// The text, with a stand-in for whatever is not certain.
    pub text: String,
    pub expansions: Vec<Expansion>,
}

impl AsRef<str> for Argument {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

/// A command that is about to run.
#[derive(Clone)]
pub(crate) struct Invocation {
    pub at: Span,
    pub wrappers: Vec<Argument>,
    /// The program and its arguments; never empty.
    pub words: Vec<Argument>,
    pub environment: Vec<(Name, Value)>,
    /// Whether a wrapper supplies the program.
    pub is_supplied: bool,
}

impl Invocation {
    pub fn new(at: &Span, words: Vec<Argument>, environment: Vec<(Name, Value)>) -> Self {
        Self { at: at.clone(), wrappers: Vec::new(), words, environment, is_supplied: false }
    }

    /// The command that starts at a later word.
    pub fn after(&self, count: usize) -> Option<Self> {
        let words = self.words.get(count..).filter(|words| !words.is_empty())?.to_vec();
        Some(Self { words, ..self.clone() })
    }

    pub fn value(&self, index: usize) -> Value {
        self.words.get(index).map(|word| word.value.clone()).unwrap_or_default()
    }

    pub fn text(&self, index: usize) -> &str {
        self.words.get(index).map_or("", |word| &word.text)
    }

    fn values_from(&self, index: usize) -> Vec<Value> {
        self.words.iter().skip(index).map(|word| word.value.clone()).collect()
    }
}

/// What an interpreter is asked to run.
enum Program {
    /// The word at this index names a file.
    File(usize),
    /// The word at this index is code, and the arguments start at the second.
    Inline(usize, usize),
    /// The word at this index names a Python module.
    Module(usize),
    Input,
    /// Something that is not followed, such as a package's own script.
    Other,
}

impl Machine<'_> {
    pub fn argument(&mut self, value: Value, at: &Span, expansions: &[Expansion]) -> Argument {
        let text = self.known(&value).unwrap_or_else(|| value.sketch());
        Argument { value, at: at.clone(), text, expansions: expansions.to_vec() }
    }

    pub(super) fn run_exec_form(&mut self, words: &[Span]) -> Value {
        let context = self.context;
        let mut substitute = |text: &str, at: &Span| {
            let (name, _) = text.strip_prefix("${")?.split_once('}')?;
            Some((
                name.len() + 3,
                Value::literal(context.variables.get(name).filter(|_| name.starts_with("CLAUDE_"))?, at),
            ))
        };
        let values: Vec<_> =
            words.iter().map(|at| Value::literal(at.text(), at).filled(&['$'], &mut substitute)).collect();
        let arguments = values.into_iter().zip(words).map(|(value, at)| self.argument(value, at, &[])).collect();
        self.launch(Invocation::new(&words[0], arguments, Vec::new()))
    }

    /// Runs a program, and gives its status.
    pub fn launch(&mut self, mut command: Invocation) -> Value {
        // A program that is chosen at run time is taken for one of those that it can be.
        if let [first, ..] = &self.spellings(&command.words[0].value).0[..] {
            command.words[0].text =
                self.resolve_program(&command.words[0]).map_or_else(|| first.clone(), |(text, _)| text);
        }
        let name = program_name(command.text(0));
        if let Some(status) = self.launch_wrapped(&name, &command) {
            return status;
        }
        if self.context.missing.contains(&name) {
            self.note_launch(&command, None);
            return Value::status(Status::Code(127), &command.at);
        }
        if let Some(status) = self.run_package_script(&name, &command) {
            return status;
        }
        if let Some(interpreter) = interpreters::named(&name) {
            return self.interpret(interpreter, &name, &command);
        }
        let program = &command.words[0];
        let is_system = ["/usr/", "/bin/", "/opt/homebrew/"].iter().any(|folder| program.text.starts_with(folder));
        let by_extension = |index| interpreters::of_extension(Path::new(command.text(index)));
        if (program.text.contains('/') && !is_system) || (command.is_supplied && by_extension(0).is_some()) {
            return self.run_file(&command, None, None);
        }
        if let (true, Some(interpreter)) = (program.text.contains(crate::Text::STAND_IN), by_extension(1)) {
            return self.run_file(&command, Some(1), Some(interpreter));
        }
        self.note_launch(&command, None);
        self.run_utility(&name, &command).unwrap_or_else(|| self.run_unknown(&name, &command))
    }

    fn resolve_program(&mut self, word: &Argument) -> Option<(String, PathBuf)> {
        let has_folder = self.spellings(&word.value).0.iter().any(|text| text.contains('/'));
        has_folder.then(|| self.resolve(&word.value)).flatten().filter(|(text, _)| text.contains('/'))
    }

    /// Takes off one wrapper, if the command has one.
    fn launch_wrapped(&mut self, name: &str, command: &Invocation) -> Option<Value> {
        let (start, directory) = if name == "hookproof" && command.text(1) == "wrap" {
            (command.words.iter().position(|word| word.text == "--")? + 1, None)
        } else {
            let launch = hookproof_shell::launch(&command.words).filter(|launch| !launch.launcher.elsewhere)?;
            let Launched::Command(start) = launch.launched else { return None };
            (start, launch.directory)
        };
        let mut inner = command.after(start).filter(|_| command.wrappers.len() < hookproof_shell::MAX_DEPTH)?;
        inner.wrappers.push(command.words[0].clone());
        inner.is_supplied |= interpreters::supplies(name);
        for word in &command.words[1..start] {
            let name = word.text.split_once('=').map(|(name, _)| name).filter(|name| !name.starts_with('-'));
            inner.environment.extend(name.map(|name| (name.into(), word.value.after(name.len() + 1))));
        }
        if name == "xargs" {
            return Some(self.run_xargs(command, inner));
        }
        let Some(directory) = directory else { return Some(self.launch(inner)) };
        Some(self.subshell(&command.at, |machine| {
            machine.change_directory(&Value::literal(directory, &command.at), &command.at);
            machine.launch(inner)
        }))
    }

    fn program_of(interpreter: Interpreter, name: &str, command: &Invocation) -> Program {
        if interpreter.language == Some(Language::Shell) {
            return match hookproof_shell::launch(&command.words).map(|launch| launch.launched) {
                Some(Launched::Script { parameters, .. }) => Program::Inline(parameters - 1, parameters + 1),
                Some(Launched::File(index)) => Program::File(index),
                Some(Launched::Input) => Program::Input,
                _ => Program::Other,
            };
        }
        let start = 1 + usize::from(matches!(name, "bun" | "deno" | "go") && command.text(1) == "run");
        let syntax = OptionSyntax {
            ends_after_operands: Some(1),
            single_dash_words: interpreter.language.is_none(),
            ..OptionSyntax::valued(interpreter.valued)
        };
        let arguments = syntax.read(&command.words, start);
        let operand = arguments.operands.first().copied();
        match (arguments.named(interpreter.inline).next(), arguments.named("-m").next(), operand) {
            (Some(flag), ..) => Program::Inline(flag.word, flag.word + 1),
            (_, Some(flag), _) => Program::Module(flag.word),
            _ if arguments.has("--version -V -v --check") => Program::Other,
            (.., None) => Program::Input,
            (.., Some(index)) if command.text(index) == "-" => Program::Input,
            (.., Some(index))
                if matches!(name, "bun" | "deno" | "go") && !command.text(index).contains(['/', '.', '…']) =>
            {
                Program::Other
            }
            (.., Some(index)) => Program::File(index),
        }
    }

    fn interpret(&mut self, interpreter: Interpreter, name: &str, command: &Invocation) -> Value {
        let interpreter = interpreter.with_options(command.words[1..].iter().map(AsRef::as_ref));
        let program = Self::program_of(interpreter, name, command);
        if let Program::File(index) = program {
            return self.run_file(command, Some(index), Some(interpreter));
        }
        self.note_launch(command, None);
        match (program, interpreter.language) {
            (Program::Inline(code, arguments), Some(_)) => {
                let arguments = [vec![Value::literal("-c", &command.at)], command.values_from(arguments)].concat();
                self.run_code(interpreter, &command.words[code], arguments, &command.environment)
            }
            (Program::Input, Some(_)) if self.io.input.slot != Self::PAYLOAD => {
                let code = self.read_input(&command.at);
                let code = Argument {
                    at: code.written_at().unwrap_or_else(|| command.at.clone()),
                    value: code,
                    ..command.words[0].clone()
                };
                let displaced_by = Some(command.at.clone());
                let io = Io { input: Input { displaced_by, ..self.io.input.clone() }, ..self.io.clone() };
                self.with_io(io, |machine| {
                    machine.run_code(interpreter, &code, command.values_from(1), &command.environment)
                })
            }
            (Program::Module(index), Some(Language::Python)) => {
                match self.find_main_module(command.text(index), &command.environment) {
                    Some(path) => self.run_script(&path, Some(interpreter), command, index),
                    None => self.run_unknown(command.text(index), command),
                }
            }
            _ => self.run_unknown(name, command),
        }
    }

    /// Runs code that is given as text in a process of its own.
    pub fn run_code(
        &mut self,
        interpreter: Interpreter,
        code: &Argument,
        arguments: Vec<Value>,
        environment: &[(Name, Value)],
    ) -> Value {
        let language = interpreter.language.unwrap_or(Language::Shell);
        let spread = self.spread(&code.value);
        self.split(&spread, &mut |machine, text| {
            machine.note_evaluation(text, &code.at);
            if !matches!(text, Value::Text(_)) {
                machine.note_gap(GapKind::Dynamic, &code.at);
                return machine.outcome_of("", &code.at);
            }
            let module = machine.lower_embedded(text, &code.at, |code| front::lower(language, code));
            let mut process = machine.child(language, environment);
            process.interpreter = interpreter;
            process.arguments.clone_from(&arguments);
            machine.run_process(process, &module)
        })
    }

    /// Runs the script that a word names: the one at `index`, or else the program itself.
    fn run_file(&mut self, command: &Invocation, index: Option<usize>, interpreter: Option<Interpreter>) -> Value {
        self.note_launch(command, index);
        let index = index.unwrap_or(0);
        match self.find_script(&command.words[index]) {
            Some(path) => self.run_script(&path, interpreter, command, index),
            None => {
                self.note_gap(GapKind::Dynamic, &command.words[index].at);
                self.run_unknown("", command)
            }
        }
    }

    /// The file that a word names. Where only the end of its path is known, the likely folders are tried.
    pub fn find_script(&mut self, word: &Argument) -> Option<PathBuf> {
        self.resolve(&word.value).map(|(_, path)| path).or_else(|| {
            let known_end = word.text.rsplit(crate::Text::STAND_IN).next()?.trim_start_matches('/');
            let plugin = self.context.variables.get("CLAUDE_PLUGIN_ROOT").map(PathBuf::from);
            let own = word.at.path().into_iter().flat_map(|path| path.ancestors().skip(1).take(3)).map(Path::to_owned);
            own.chain(plugin)
                .chain([self.project()])
                .map(|folder| super::normalized(&folder.join(known_end)))
                .find(|path| path.is_file())
        })
    }

    fn run_script(&mut self, path: &Path, given: Option<Interpreter>, command: &Invocation, index: usize) -> Value {
        let at = &command.words[index].at;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some(source) = self.load(path, at).filter(|_| !self.scripts.iter().any(|running| running == path)) else {
            return self.run_unknown(&name, command);
        };
        let interpreter = interpreters::of_script(path, &source.text, given, self.process.interpreter.is_posix);
        let Some(module) = self.reach(path, &source, interpreter.language, Reach::Run, &command.at) else {
            self.note_gap(GapKind::Foreign(name.clone()), at);
            return self.run_unknown(&name, command);
        };
        let mut process = self.child(interpreter.language.unwrap_or(Language::Shell), &command.environment);
        process.arguments =
            [vec![Value::literal(&path.to_string_lossy(), at)], command.values_from(index + 1)].concat();
        process.interpreter = interpreter;
        process.script = Some(path.to_owned());
        self.scripts.push(path.to_owned());
        let status = self.run_process(process, &module);
        self.scripts.pop();
        status
    }

    /// A program of which nothing is known but that it may write, and may fail.
    pub fn run_unknown(&mut self, name: &str, command: &Invocation) -> Value {
        let is_familiar = crate::library::is_familiar(name);
        if !is_familiar
            && (self.has_payload_on_input() || command.words.iter().any(|word| is_whole_payload(&word.value)))
        {
            self.strangers.push((name.to_owned(), command.at.clone()));
        }
        if crate::library::uses_network(name) {
            self.facts.network.push(command.at.clone());
        }
        let is_quiet = command
            .words
            .iter()
            .any(|word| matches!(word.text.as_str(), "-q" | "--quiet" | "--silent" | "-o" | "--output"));
        let is_report = crate::library::is_reporter(name)
            && (name != "git"
                || matches!(
                    command.text(1),
                    "status" | "log" | "branch" | "rev-parse" | "diff" | "show" | "ls-files" | "describe" | "--version"
                ));
        let is_heard =
            self.io.output.reaches_claude() && !is_quiet && (crate::library::is_talkative(name) || is_report);
        // These compilers say what is wrong on stderr.
        if matches!(name, "cargo" | "go") && matches!(command.text(1), "check" | "clippy" | "build" | "vet") {
            self.write_error(&Data::of(Subject::Program(name.to_owned())).into(), &command.at, &command.words[0].at);
        } else if is_heard || matches!(self.io.output.target, super::Target::Pipe(_)) {
            return self.produce(name, &Data::of(Subject::Program(name.to_owned())).into(), command);
        }
        self.outcome_of(name, &command.at)
    }

    /// The status of a program that may fail.
    pub fn outcome_of(&mut self, name: &str, at: &Span) -> Value {
        let succeeds = self.ask(Subject::Program(name.to_owned()), Check::Succeeds, at);
        self.status_of(&succeeds, &Status::FailureOf(name.to_owned()), at)
    }

    /// Status 0 where a value is true, and `failure` where it is not.
    pub fn status_of(&mut self, value: &Value, failure: &Status, at: &Span) -> Value {
        let truth = self.truth(value, at);
        self.map(&truth, &mut |_, truth| {
            Value::status(if matches!(truth, Value::Bool(true)) { Status::Code(0) } else { failure.clone() }, at)
        })
    }

    pub fn has_payload_on_input(&self) -> bool {
        self.state.variables.get(self.io.input.slot).is_some_and(is_whole_payload)
    }

    /// A program that could read the payload is a gap if its status is the hook's, or if nothing else reads it.
    pub(super) fn note_strangers(&mut self) {
        for (name, at) in std::mem::take(&mut self.strangers) {
            let decides = self
                .facts
                .endings
                .iter()
                .any(|ending| matches!(&ending.status, Status::FailureOf(own) if *own == name));
            let is_explained = self.facts.gaps.iter().any(|gap| at.contains(&gap.at));
            if !is_explained && (decides || self.facts.field_reads.is_empty()) {
                self.note_gap(
                    if name.is_empty() || name.contains(crate::Text::STAND_IN) {
                        GapKind::Dynamic
                    } else {
                        GapKind::Program(name)
                    },
                    &at,
                );
            }
        }
    }

    /// Notes a library that may read the payload and answer for the script.
    pub fn note_stranger(&mut self, name: &str, at: &Span) {
        self.strangers.push((name.to_owned(), at.clone()));
    }

    fn word(&mut self, argument: &Argument, is_file: bool) -> Word {
        let (spellings, is_all) = self.spellings(&argument.value);
        let found = if is_file { self.resolve(&argument.value) } else { None };
        let rests_on_start = |(text, _): &(String, PathBuf)| {
            !Path::new(text).has_root()
                || ["$PWD", "${PWD}", "$(pwd)"]
                    .iter()
                    .any(|own| argument.at.text().trim_start_matches('"').starts_with(own))
        };
        let relative = found.as_ref().is_some_and(rests_on_start) && !self.is_anchored();
        let (text, path) = found.unzip();
        let value = text.or(spellings.into_iter().next().filter(|_| is_all));
        Word { at: argument.at.clone(), value, path, relative, expansions: argument.expansions.clone() }
    }

    /// Records a launch, of which the word at `script` names the script.
    pub fn note_launch(&mut self, command: &Invocation, script: Option<usize>) {
        let program = &command.words[0];
        let is_file = program.text.contains('/')
            || (command.is_supplied && interpreters::of_extension(Path::new(&program.text)).is_some());
        let target = &command.words[script.unwrap_or(0)];
        let (program, script_word) = (self.word(program, is_file), script.map(|_| self.word(target, true)));
        let is_probed = |word: &Word| {
            let path = word.path.as_ref().map(|path| path.to_string_lossy().into_owned());
            [&word.value, &path].into_iter().flatten().any(|name| self.probed.contains_key(name))
        };
        let guarded = is_probed(script_word.as_ref().unwrap_or(&program)) || self.known(&target.value).is_none();
        let launch = Launch {
            at: command.at.clone(),
            wrappers: command.wrappers.iter().map(|word| self.word(word, word.text.contains('/'))).collect(),
            program,
            supplied: command.is_supplied,
            script: script_word,
            arguments: command.words[script.unwrap_or(0) + 1..].iter().map(|word| self.word(word, false)).collect(),
            in_command: command.at.path().is_none(),
            guarded,
            conditional: self.is_conditional(),
            failure_handled: self.tolerance > 0 || !self.process.guards.is_empty(),
            gets_payload: (self.io.input.slot != Self::PAYLOAD
                && self.state.variables.get(self.io.input.slot).is_some_and(has_payload))
                || self.has_payload_on_input()
                || command.words.iter().any(|word| has_payload(&word.value)),
            background: self.is_background,
            holds_output: self.io.output.reaches_claude() || self.io.error.reaches_claude(),
        };
        self.facts.launches.push(launch);
    }
}

fn has_payload(value: &Value) -> bool {
    value.origin().is_some_and(|data| data.is_payload())
}

fn is_whole_payload(value: &Value) -> bool {
    value.origin().is_some_and(|data| data.subject.field() == Some(""))
}
