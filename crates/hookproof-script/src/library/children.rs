//! Programs that Python and Node start.

use crate::interpreters::{self, SH};
use crate::machine::{Arguments, Data, Invocation, Io, JumpKind, Machine, Sink, Target, Value};
use crate::{Stream, Subject};

impl Machine<'_> {
    /// `None` if the function does not start a program.
    pub(super) fn call_child(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let function = name
            .strip_prefix("subprocess.")
            .or(name.strip_prefix("child_process."))
            .or(name.strip_prefix("Bun."))
            .or(name.strip_prefix("os."))?;
        let is_set = |option| matches!(arguments.option(option), Some(Value::Bool(true)));
        let (is_shell, raises, is_background) = match function {
            "run" | "call" | "spawnSync" => (is_set("shell"), is_set("check"), false),
            "check_call" | "check_output" | "execFileSync" => (is_set("shell"), true, false),
            "execSync" => (true, true, false),
            "system" | "getoutput" => (true, false, false),
            "Popen" | "spawn" | "execFile" => (is_set("shell"), false, true),
            "exec" | "popen" => (true, false, true),
            _ => return None,
        };
        let at = &arguments.at;
        let (io, pipes) = self.streams_of_child(function, arguments);
        let was_background = self.is_background;
        self.is_background |= is_background;
        let status = self.with_io(io, |machine| machine.start_child(is_shell, arguments));
        self.is_background = was_background;
        let [stdout, stderr] = pipes.map(|slot| self.slot(slot));
        let code = self.map(&status, &mut |_, status| match status {
            Value::Status(exit) => Value::Code(exit.clone()),
            _ => Value::number(f64::from(matches!(status, Value::Bool(false)))),
        });
        if is_background {
            return Some(self.call_unknown(&Value::named("child"), arguments)).map(|_| Value::named("child"));
        }
        let entries = [
            ("returncode", code.clone()),
            ("status", code.clone()),
            ("exitCode", code.clone()),
            ("stdout", stdout.clone()),
            ("stderr", stderr),
        ];
        let result = Value::record(entries, at);
        if raises {
            let raise = |machine: &mut Self| {
                machine.jump(JumpKind::Throw(Some("CalledProcessError".into())), result.clone(), at)
            };
            self.branch(&code, at, raise, |_| Value::Unset);
        }
        self.note_hazard(crate::HazardKind::Operation, at);
        Some(match function {
            "call" | "system" | "check_call" => code,
            "check_output" | "getoutput" | "execSync" | "execFileSync" => stdout,
            _ => result,
        })
    }

    /// Follows `npm run NAME` if the package's script does nothing but give a file to an interpreter.
    pub fn run_package_script(&mut self, manager: &str, command: &Invocation) -> Option<Value> {
        let mut operands = command.words[1..].iter().filter(|word| !word.text.starts_with('-'));
        let (verb, name) = (operands.next()?, operands.next()?);
        if !matches!(manager, "npm" | "pnpm" | "yarn") || verb.text != "run" || !self.has_payload_on_input() {
            return None;
        }
        let folder = self.directory()?;
        let package: serde_json::Value =
            serde_json::from_str(&self.analyzer.source(&folder.join("package.json")).ok()?.text).ok()?;
        let (program, file) = package["scripts"][&name.text].as_str()?.split_once(' ')?;
        let path = Some(folder.join(file)).filter(|path| interpreters::named(program).is_some() && path.is_file())?;
        let words =
            [program, &path.to_string_lossy()].map(|word| self.argument(Value::literal(word, &name.at), &name.at, &[]));
        let wrappers = vec![command.words[0].clone()];
        Some(self.launch(Invocation { words: words.into(), wrappers, is_supplied: true, ..command.clone() }))
    }

    /// Node gives a child pipes unless it is told otherwise, and Python its own streams.
    fn streams_of_child(&mut self, function: &str, arguments: &Arguments) -> (Io, [usize; 2]) {
        let mut io = self.io.clone();
        let pipes = [(); 2].map(|()| self.new_slot(Value::text(Vec::new())));
        let setting = |index: usize, name: &str| match arguments.option("stdio") {
            Some(Value::List(list)) => list.items.get(index).cloned(),
            stdio => stdio.or(arguments.option(name)).cloned(),
        };
        let is_captured =
            matches!(function, "check_output" | "getoutput" | "popen") || arguments.option("capture_output").is_some();
        let inherits = |setting: &Option<Value>| match setting {
            Some(setting) => {
                setting.sketch() == "inherit" || ["stdin", "stdout", "stderr"].iter().any(|name| setting.is_named(name))
            }
            None => !self.is_javascript(),
        };
        for (index, name, sink) in [(1, "stdout", &mut io.output), (2, "stderr", &mut io.error)] {
            match setting(index, name) {
                Some(stream) if stream.is_named("stderr") => *sink = self.io.error.clone(),
                Some(other) if other.is_named("subprocess.DEVNULL") => {
                    *sink = Sink::to(Target::Stream(Stream::Elsewhere))
                }
                setting if is_captured || !inherits(&setting) => *sink = Sink::to(Target::Pipe(pipes[index - 1])),
                _ => {}
            }
        }
        match arguments.option("input") {
            Some(input) => io.input = self.input_of(input.clone()),
            None if inherits(&setting(0, "stdin")) => {}
            None => io.input = self.input_of(Data::of(Subject::Unknown).into()),
        }
        (io, pipes)
    }

    fn start_child(&mut self, is_shell: bool, arguments: &Arguments) -> Value {
        let (first, at) = (arguments.get(0), arguments.span(0));
        if is_shell {
            let code = self.argument(first, at, &[]);
            return self.run_code(SH, &code, Vec::new(), &[]);
        }
        self.split(&first, &mut |machine, first| {
            let values = match (first, arguments.get(1)) {
                (Value::List(list), _) => list.items.clone(),
                (_, Value::List(list)) => std::iter::once(first).chain(&list.items).cloned().collect(),
                _ => vec![first.clone()],
            };
            let words: Vec<_> = values
                .into_iter()
                .map(|value| {
                    let written = value.written_at().filter(|written| arguments.at.contains(written));
                    machine.argument(value, written.as_ref().unwrap_or(at), &[])
                })
                .collect();
            if words.is_empty() {
                machine.outcome_of("", at)
            } else {
                machine.launch(Invocation::new(&arguments.at, words, Vec::new()))
            }
        })
    }
}
