//! What only a shell does: commands, pipelines, redirections and expansions.

use super::Machine;
use super::launch::{Argument, Invocation};
use super::output::{Io, Sink, Target, is_stdin_device};
use super::value::{Data, Value};
use crate::ir::{Access, Binding, Command, Modifier, Node, Parameter, Redirect, RedirectKind, Shell, Word};
use crate::{
    Check, Evaluation, EvaluationKind, HazardKind, MaskKind, Span, Status, StdinReadKind, Stream, Subject, Termination,
};

impl Machine<'_> {
    pub(super) fn shell(&mut self, shell: &Shell, at: &Span) -> Value {
        match shell {
            Shell::Command(command) => self.command(command, at),
            Shell::Pipeline(stages) => self.pipeline(stages),
            Shell::Subshell(body) => self.subshell(at, |machine| machine.evaluate(body)),
            Shell::Background(body) => self.background(body, at),
            Shell::Capture(body) => self.substitution(body, at),
            Shell::Redirected(body, redirects) => {
                let io = self.redirected(redirects);
                self.with_io(io, |machine| machine.evaluate(body))
            }
            Shell::Settle(command, is_checked) => {
                let value = self.evaluate(command);
                self.settle(&value, *is_checked, at)
            }
            Shell::Parameter(parameter) => self.parameter(parameter, at),
            _ => self.shell_expression(shell, at),
        }
    }

    fn shell_expression(&mut self, shell: &Shell, at: &Span) -> Value {
        match shell {
            Shell::Words(words) => self.word_list(words),
            Shell::Match(subject, pattern, kind) => {
                let subject = self.evaluate(subject);
                let subject = Value::concat([(subject, at)]);
                let (pattern, ignore_case) = (self.evaluate(pattern), self.has_option("nocasematch"));
                if matches!(kind, crate::PatternKind::Regex(_)) {
                    let is_safe = subject.is_safe() || crate::library::captures_plain_text(&pattern.sketch());
                    self.bind("BASH_REMATCH", Data { is_safe, ..subject.summary().piece() }.into(), Binding::Nearest);
                }
                self.matches(&subject, &pattern, *kind, ignore_case, at)
            }
            Shell::Quoted(text) => {
                let escape = |character: char| [r"\*?[](){}.+^$|".contains(character).then_some('\\'), Some(character)];
                let text = self.evaluate(text);
                self.map(&text, &mut |_, text| {
                    text.rewritten(&|text| text.chars().flat_map(escape).flatten().collect())
                })
            }
            Shell::Exists(path) => {
                let path = self.evaluate(path);
                self.exists(&path, at)
            }
            Shell::InputIsPipe => {
                // The answer is no. It is followed as yes, to learn what the script means to do.
                if self.io.input.slot == Self::PAYLOAD {
                    self.note_read(StdinReadKind::PipeTest, at);
                }
                Value::Bool(true)
            }
            Shell::Increment(name) => {
                let before = self.variable(name, at);
                if self.tolerance == 0 && self.has_option("e") && before.as_number() == Some(0.0) {
                    self.note_hazard(HazardKind::EmptyResult, at);
                }
                self.bind(name, Data { is_positive: true, ..before.summary().safe() }.into(), Binding::Nearest);
                Value::Bool(true)
            }
            Shell::Export(name) => {
                self.process.exported.insert(name.clone());
                Value::Unset
            }
            _ => Value::Unset,
        }
    }

    /// Whether a file exists. The answer is left open, since files come and go between runs.
    pub fn exists(&mut self, path: &Value, at: &Span) -> Value {
        let found = self.resolve(path);
        let subject = match path.origin().filter(|data| data.is_payload()) {
            Some(data) => data.subject.clone(),
            None => Subject::File(found.as_ref().map(|(_, path)| path.clone())),
        };
        let answer = self.ask(subject, Check::Exists, at);
        self.probed.extend(found.map(|(_, path)| (path.to_string_lossy().into_owned(), Value::Unset)));
        answer
    }

    /// Whether a program is on `PATH`.
    pub fn is_installed(&mut self, name: &str, at: &Span) -> Value {
        if self.context.missing.iter().any(|missing| missing == name) {
            self.probed.insert(name.to_owned(), Value::Bool(false));
        }
        if self.probed.get(name).is_none_or(|answer| matches!(answer, Value::Unset)) {
            let answer = self.ask(Subject::Program(name.to_owned()), Check::Installed, at);
            self.probed.insert(name.to_owned(), answer);
        }
        self.probed[name].clone()
    }

    pub fn has_option(&mut self, name: &str) -> bool {
        matches!(self.lookup(&format!("%option {name}")), Some(Value::Bool(true)))
    }

    pub fn set_option(&mut self, name: &str, is_on: bool) {
        self.bind(&format!("%option {name}"), Value::Bool(is_on), Binding::Nearest);
    }

    fn settle(&mut self, value: &Value, is_checked: bool, at: &Span) -> Value {
        let status = self.map(value, &mut |machine, leaf| match leaf {
            Value::Status(_) => leaf.clone(),
            Value::Code(exit) => Value::Status(exit.clone()),
            Value::Unset => Value::status(Status::Code(0), at),
            _ => machine.status_of(leaf, &Status::Code(1), at),
        });
        self.state.status = status.clone();
        let may_fail = status.any_leaf(&|leaf| leaf.as_number() != Some(0.0));
        if is_checked
            && may_fail
            && self.tolerance == 0
            && self.is_live
            && (self.has_option("e") || self.has_error_trap())
        {
            let fail = |machine: &mut Self| {
                machine.run_error_trap(at);
                if machine.has_option("e") { machine.exit(&status, at, Termination::Errexit) } else { status.clone() }
            };
            return self.branch(&status, at, |machine| machine.settled(&status), fail);
        }
        status
    }

    pub fn subshell(&mut self, at: &Span, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let scope = self.new_scope(Some(self.scope), true);
        self.within(scope, |machine| {
            machine.with_io(machine.io.clone(), |machine| {
                machine.until_exit(scope, at, |machine| {
                    machine.drop_error_trap();
                    body(machine)
                })
            })
        })
    }

    fn background(&mut self, body: &Node, at: &Span) -> Value {
        let was_background = std::mem::replace(&mut self.is_background, true);
        // Its input is really empty. It is given a copy of the payload, to learn what it is for.
        let input = if self.has_payload_on_input() { Self::payload() } else { Value::Unset };
        let io = Io { input: self.input_of(input), ..self.io.clone() };
        let status = self.with_io(io, |machine| machine.subshell(at, |machine| machine.evaluate(body)));
        self.is_background = was_background;
        self.note_mask(&status, MaskKind::Background, at);
        Value::Bool(true)
    }

    fn substitution(&mut self, body: &Node, at: &Span) -> Value {
        let (status, text) = self.capturing(|machine| {
            machine.subshell(at, |machine| {
                if !machine.process.interpreter.is_posix {
                    machine.set_option("e", false);
                }
                machine.evaluate(body)
            })
        });
        self.note_mask(&status, MaskKind::Substitution, at);
        self.state.status = status;
        self.chomped(&text)
    }

    fn pipeline(&mut self, stages: &[Node]) -> Value {
        let (mut statuses, mut input) = (Vec::new(), self.io.input.clone());
        for (index, stage) in stages.iter().enumerate() {
            let io = Io { input: input.clone(), ..self.io.clone() };
            let run = |machine: &mut Self| {
                machine.subshell(&stage.at, |machine| {
                    let value = machine.evaluate(stage);
                    machine.settle(&value, false, &stage.at)
                })
            };
            let (status, text) = self.with_io(io, |machine| match stages.get(index + 1) {
                Some(_) => machine.capturing(run),
                None => (run(machine), Value::Unset),
            });
            if index > 0 {
                self.release(input.slot);
            }
            if let Some(last) = stages[index + 1..].last() {
                self.note_mask(&status, MaskKind::Pipe, &last.at.with(stage.at.end.min(last.at.end)..last.at.end));
                input = self.input_of(text);
            }
            statuses.push(status);
        }
        let codes = statuses.iter().map(|status| self.as_code(status)).collect();
        self.bind("PIPESTATUS", Value::list(codes), Binding::Nearest);
        if !self.has_option("pipefail") {
            return statuses.pop().unwrap_or_default();
        }
        let rightmost_failure = |earlier: Value, later: Value| {
            self.map(&later, &mut |_, later| if later.as_number() == Some(0.0) { &earlier } else { later }.clone())
        };
        statuses.into_iter().reduce(rightmost_failure).unwrap_or_default()
    }

    /// A status as a number.
    pub fn as_code(&mut self, status: &Value) -> Value {
        self.map(status, &mut |_, leaf| {
            if let Value::Status(exit) = leaf { Value::Code(exit.clone()) } else { Value::number(0.0) }
        })
    }

    fn command(&mut self, command: &Command, at: &Span) -> Value {
        let words = self.expand(&command.words);
        let environment =
            command.environment.iter().map(|(name, value)| (name.clone(), self.evaluate(value))).collect();
        let io = self.redirected(&command.redirects);
        match &words[..] {
            _ if !self.is_live => Value::Unset,
            [] => Value::Bool(true),
            [only] if only.text == "exec" => {
                self.io = io;
                Value::Bool(true)
            }
            _ => self.with_io(io, |machine| machine.run_command(Invocation::new(at, words, environment))),
        }
    }

    /// Runs a function, a builtin or a program.
    pub fn run_command(&mut self, command: Invocation) -> Value {
        let program = command.value(0);
        let (spellings, is_all) = self.spellings(&program);
        let is_own =
            |name: &String| matches!(name.as_str(), "true" | "false") || self.lookup(&format!("{name}()")).is_some();
        if spellings.len() > 1 && is_all && spellings.iter().any(is_own) {
            let program = self.spread(&program);
            return self.split(&program, &mut |machine, program| {
                let mut command = command.clone();
                command.words[0] = machine.argument(program.clone(), &command.words[0].at, &[]);
                machine.run_command(command)
            });
        }
        let mut function = None;
        self.lookup(&format!("{}()", command.text(0))).unwrap_or_default().for_each_leaf(&mut |leaf| {
            function = function.take().or(if let Value::Function(closure) = leaf {
                Some(closure.function.clone())
            } else {
                None
            });
        });
        let Some(function) = function else {
            return self.run_builtin(&command).unwrap_or_else(|| self.launch(command));
        };
        let scope = self.new_scope(Some(self.scope), false);
        self.run_function(&function, scope, |machine| {
            machine.bind(
                "@",
                Value::list(command.words[1..].iter().map(|word| word.value.clone()).collect()),
                Binding::Local,
            );
            command.environment.iter().for_each(|(name, value)| _ = machine.bind(name, value.clone(), Binding::Local));
        })
    }

    fn expand(&mut self, words: &[Word]) -> Vec<Argument> {
        let mut arguments: Vec<Argument> = Vec::new();
        for word in words {
            let (value, at) = (self.evaluate(&word.value), &word.value.at);
            if let (true, Some(program), Some(field)) =
                (word.splits, arguments.first(), value.origin().and_then(|data| data.subject.field()))
                && !value.is_safe()
                && value.origin().is_some_and(|data| matches!(data.subject, Subject::Payload { piece: false, .. }))
                && !matches!(program.text.as_str(), "echo" | "printf" | "set" | "eval")
            {
                self.facts.evaluations.push(Evaluation {
                    at: at.clone(),
                    field: field.to_owned(),
                    kind: EvaluationKind::Unquoted,
                });
            }
            for value in fields(value, word) {
                arguments.push(self.argument(value, at, &word.expansions));
            }
        }
        arguments
    }

    /// The words of a `for` or an array. Those that stand for an unknown number of items may be absent.
    fn word_list(&mut self, words: &[Word]) -> Value {
        let mut items = Vec::new();
        for word in words {
            let value = self.evaluate(&word.value);
            let found = if word.is_glob { self.glob(&value, &word.value.at) } else { None };
            match (found, &value) {
                (Some(paths), _) => items.extend(paths),
                (_, Value::List(_)) => items.extend(fields(value, word)),
                _ if words.len() == 1 && value.known_length() > 0 => return value,
                _ if word.is_glob || (word.splits && value.spelling().is_none()) => {
                    let item = self.any_item(&value);
                    items.push(self.one_of(vec![item, Value::Unset]));
                }
                _ => items.extend(fields(value, word)),
            }
        }
        Value::list(items)
    }

    /// The scripts that `folder/*.sh` names, which is how a dispatcher finds its checks.
    fn glob(&mut self, pattern: &Value, at: &Span) -> Option<Vec<Value>> {
        let pattern = self.known(pattern)?;
        let (folder, name) = pattern.rsplit_once('/')?;
        let (prefix, suffix) =
            name.split_once('*').filter(|(_, suffix)| matches!(*suffix, "" | ".sh" | ".py" | ".js"))?;
        let (_, folder) = self.resolve(&Value::literal(folder, at))?;
        let is_wanted = |name: &str| name.starts_with(prefix) && name.ends_with(suffix) && !name.starts_with('.');
        let entries =
            folder.read_dir().ok()?.flatten().take(256).filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        let are_scripts = !paths.is_empty()
            && paths.len() <= 32
            && paths.iter().all(|path| crate::interpreters::of_extension(path).is_some());
        are_scripts.then(|| paths.iter().map(|path| Value::literal(&path.to_string_lossy(), at)).collect())
    }

    fn redirected(&mut self, redirects: &[Redirect]) -> Io {
        let mut io = self.io.clone();
        for Redirect { at, descriptor, kind, target } in redirects {
            let value = self.evaluate(target);
            let path = value.sketch();
            let sink = match kind {
                RedirectKind::ReadText | RedirectKind::ReadFile if *descriptor == 0 => {
                    let text = match kind {
                        RedirectKind::ReadText => value,
                        _ if is_stdin_device(&path) => self.read_input_device(at),
                        _ if path == "/dev/null" => Value::Unset,
                        _ => self.text_of_file(&value),
                    };
                    io.input = self.input_of(text);
                    continue;
                }
                RedirectKind::WriteFile => {
                    let sink = self.open_for_writing(&path, at);
                    self.scratch_file(&value)
                        .filter(|_| *descriptor == 1)
                        .map_or(sink, |slot| Sink::to(Target::Pipe(slot)))
                }
                _ => match path.parse() {
                    Ok(1) => Sink { by: Some(at.clone()), is_inherited: false, ..io.output.clone() },
                    Ok(2) if io.error.is_inherited && io.error.by.is_some() => io.error.clone(),
                    Ok(2) => Sink { by: Some(at.clone()), is_inherited: false, ..io.error.clone() },
                    other => {
                        let opened =
                            io.others.iter().rev().find(|(own, _)| Ok(*own) == other).map(|(_, sink)| sink.clone());
                        opened.unwrap_or(Sink::to(Target::Stream(Stream::Elsewhere)))
                    }
                },
            };
            match descriptor {
                0 => {}
                1 => io.output = sink,
                2 => io.error = sink,
                _ => io.others.push((*descriptor, sink)),
            }
        }
        io
    }

    pub fn open_for_writing(&mut self, path: &str, at: &Span) -> Sink {
        if !path.starts_with("/dev/") {
            self.facts.file_changes.push(at.clone());
        }
        Sink::of_file(path, at)
    }

    pub fn variable(&mut self, name: &str, at: &Span) -> Value {
        let text = |path: &std::path::Path| Value::literal(&path.to_string_lossy(), at);
        match name {
            "?" => self.as_code(&self.state.status.clone()),
            "*" if self.has_no_arguments(at) => self.outside("1", at),
            "@" | "*" => self.lookup("@").unwrap_or_default(),
            "#" => {
                let arguments = self.variable("@", at);
                self.length(&arguments, at)
            }
            "0" => self.process.arguments.first().cloned().unwrap_or_else(|| Value::literal("sh", at)),
            "BASH_SOURCE" => Value::list(at.path().map(text).into_iter().collect()),
            "PWD" => self.directory().map_or_else(Value::unknown, |directory| text(&directory)),
            "$" | "!" | "-" | "RANDOM" | "SECONDS" | "LINENO" | "PPID" | "EPOCHSECONDS" => {
                Data::default().safe().into()
            }
            _ if name.starts_with(|first: char| first.is_ascii_digit()) => {
                let arguments = self.variable("@", at);
                let index = Value::number(name.parse::<f64>().unwrap_or(1.0) - 1.0);
                match self.member(&arguments, &index, Access::Optional, at) {
                    Value::Unset if self.has_no_arguments(at) => self.outside(name, at),
                    argument => argument,
                }
            }
            _ => self.lookup(name).unwrap_or_else(|| {
                let value = self.environment_variable(name, at);
                if !self.context.variables.contains_key(name) {
                    self.define_in(self.process.scope, name, value.clone());
                }
                value
            }),
        }
    }

    /// Whether the arguments in view are the script's own, as they are in `main "$@"`, and it was given none.
    fn has_no_arguments(&mut self, at: &Span) -> bool {
        let are_passed_on = |machine: &mut Self| {
            let is_empty = matches!(machine.lookup("@"), Some(Value::List(list)) if list.items.is_empty());
            machine.functions.len() == 1 && is_empty && at.source.text.contains("main \"$@\"")
        };
        self.process.arguments.len() <= 1 && (self.is_at_top() || are_passed_on(self))
    }

    fn parameter(&mut self, Parameter { name, index, modifier }: &Parameter, at: &Span) -> Value {
        let reads = self.facts.outside_reads.len();
        let mut value = self.variable(name, at);
        if self.facts.outside_reads.len() > reads && matches!(modifier, Modifier::None) && self.has_option("u") {
            self.note_hazard(HazardKind::Undefined(name.to_string()), at);
        }
        match index.as_ref().map(|index| self.evaluate(index)) {
            Some(index) if !matches!(index.sketch().as_str(), "@" | "*") => {
                value = self.member(&value, &index, Access::Optional, at)
            }
            Some(_) if matches!(value, Value::Map(_)) => value = self.entries(&value, |_, value| value),
            // Without an index, an array stands for its first element.
            None if let (Value::List(list), Modifier::Trim(..)) = (&value, modifier) => {
                value = list.items.first().cloned().unwrap_or_default()
            }
            _ => {}
        }
        match modifier {
            Modifier::None => value,
            Modifier::Default(default) | Modifier::Alternate(default) => {
                let is_default = matches!(modifier, Modifier::Default(_));
                if is_default && matches!(&default.kind, crate::ir::Kind::Template(pieces) if pieces.is_empty()) {
                    return value;
                }
                let is_empty = self.equals(&value, &Value::text(Vec::new()), at);
                let (own, other) = (|_: &mut Self| value.clone(), |machine: &mut Self| machine.evaluate(default));
                if is_default { self.branch(&is_empty, at, other, own) } else { self.branch(&is_empty, at, own, other) }
            }
            Modifier::Length => self.length(&value, at),
            Modifier::Keys => self.keys(&value),
            Modifier::FoldCase => self.case_folded(&value, at, str::to_lowercase),
            Modifier::Replace(written) => {
                let written = written.strip_prefix('/').unwrap_or(written);
                let (from, to) = written.split_at(written.find('/').unwrap_or(written.len()));
                self.replaced(&value, from, to.get(1..).unwrap_or_default(), at)
            }
            Modifier::Trim(operator, pattern) => {
                let pattern = self.evaluate(pattern).sketch();
                let is_name = *operator == "##" && pattern == "*/";
                let unknown = |data: Data| if is_name { data.piece().portable() } else { data.piece() };
                self.transformed(&value, at, &|text| trim(text, operator, &pattern), &unknown)
            }
            Modifier::Other => value.summary().piece().into(),
        }
    }
}

/// The arguments that a word makes. A path from a variable is kept whole: whether it has blanks differs by machine.
fn fields(value: Value, word: &Word) -> Vec<Value> {
    match (&value, value.spelling().filter(|text| word.splits && !text.starts_with('/'))) {
        (Value::List(list), _) => list.items.clone(),
        (_, Some(text)) if text.is_empty() || text.contains(char::is_whitespace) => {
            text.split_whitespace().map(|field| Value::literal(field, &word.value.at)).collect()
        }
        _ => vec![value],
    }
}

/// `${text#pattern}` and its kin, for a pattern with at most one `*`, at its outer end.
fn trim(text: &str, operator: &str, pattern: &str) -> Option<String> {
    let is_prefix = operator.starts_with('#');
    let bare = if is_prefix { pattern.strip_prefix('*') } else { pattern.strip_suffix('*') };
    let trimmed = match (operator, bare) {
        _ if bare.unwrap_or(pattern).contains(['*', '?', '[', '…']) => return text.is_empty().then(String::new),
        ("#", Some(bare)) => text.split_once(bare).map(|(_, after)| after),
        ("##", Some(bare)) => text.rsplit_once(bare).map(|(_, after)| after),
        ("%", Some(bare)) => text.rsplit_once(bare).map(|(before, _)| before),
        (_, Some(bare)) => text.split_once(bare).map(|(before, _)| before),
        _ if is_prefix => text.strip_prefix(pattern),
        _ => text.strip_suffix(pattern),
    };
    Some(trimmed.unwrap_or(text).to_owned())
}
