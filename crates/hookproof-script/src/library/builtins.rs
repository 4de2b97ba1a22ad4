//! The shell's builtins.

use std::rc::Rc;

use hookproof_shell::OptionSyntax;

use super::printf;
use crate::ir::Binding;
use crate::machine::{Invocation, JumpKind, Machine, Value};
use crate::{GapKind, Language, MaskKind, Span, Status, Termination, front};

const ERROR_TRAP: &str = "%trap ERR";
const ERROR_CATCH: &str = "%trap ERR catch";
const EXIT_TRAP: &str = "%trap EXIT";

const SUCCESS: Value = Value::Bool(true);

impl Machine<'_> {
    /// `None` if the command is not a builtin.
    pub fn run_builtin(&mut self, command: &Invocation) -> Option<Value> {
        let at = &command.at;
        let status_given =
            |machine: &mut Self| if command.words.len() > 1 { command.value(1) } else { machine.variable("?", at) };
        Some(match command.text(0) {
            "true" | ":" | "umask" | "ulimit" | "alias" | "hash"
                if command.text(0) != "hash" || command.text(1) == "-r" =>
            {
                SUCCESS
            }
            "false" => Value::Bool(false),
            "echo" => self.echo(command),
            "printf" => self.printf(command),
            "exit" => {
                let status = status_given(self);
                self.exit(&status, at, Termination::Exit)
            }
            "return" => {
                let status = status_given(self);
                let status = self.as_status(&status, at, Termination::End);
                self.jump(JumpKind::Return, status, at)
            }
            "break" => self.jump(JumpKind::Break, Value::Unset, at),
            "continue" => self.jump(JumpKind::Continue, Value::Unset, at),
            "exec" => {
                let status = self.launch(command.after(1)?);
                self.jump(JumpKind::Exit, status, at)
            }
            "command" | "builtin" if !command.text(1).starts_with('-') => {
                let inner = command.after(1)?;
                self.run_builtin(&inner).unwrap_or_else(|| self.launch(inner))
            }
            "command" | "type" | "hash" | "which" => self.look_up_program(command),
            "read" | "mapfile" | "readarray" => self.read(command),
            "set" | "shopt" => self.set(command),
            "trap" => self.trap(command),
            "eval" => {
                let words: Vec<_> = command.words[1..].iter().map(|word| word.value.clone()).collect();
                self.run_text(&Value::joined(&words, &Value::literal(" ", at), at), &command.words.last()?.at)
            }
            "source" | "." => self.source_command(command)?,
            "cd" | "pushd" => {
                let exists = self.change_directory(&command.words.last()?.value, at);
                if command.text(0) == "pushd" {
                    self.print_line(command.value(1), command);
                }
                if exists { SUCCESS } else { self.outcome_of("cd", at) }
            }
            "pwd" => {
                let directory = self.variable("PWD", at);
                self.print_line(directory, command)
            }
            "shift" => {
                let count = command.value(1).as_number().unwrap_or(1.0) as usize;
                let arguments = self.variable("@", at);
                let rest = self.map(&arguments, &mut |_, arguments| match arguments {
                    Value::List(list) => Value::list(list.items.iter().skip(count).cloned().collect()),
                    _ => arguments.clone(),
                });
                self.bind("@", rest, Binding::Nearest);
                SUCCESS
            }
            "unset" => {
                command.words[1..].iter().for_each(|word| _ = self.bind(&word.text, Value::Unset, Binding::Nearest));
                SUCCESS
            }
            "wait" => {
                self.note_waited();
                SUCCESS
            }
            "getopts" | "let" | "popd" | "disown" | "kill" | "jobs" | "compgen" => self.outcome_of(command.text(0), at),
            _ => return None,
        })
    }

    /// Notes that the hook waits for what it has started in the background.
    pub(super) fn note_waited(&mut self) {
        const RECENT: usize = 64;
        self.facts.launches.iter_mut().rev().take(RECENT).for_each(|launch| launch.background = false);
    }

    pub(super) fn print_line(&mut self, text: Value, command: &Invocation) -> Value {
        self.write_output(&text.line(&command.at), &command.at, &command.words[0].at);
        SUCCESS
    }

    fn echo(&mut self, command: &Invocation) -> Value {
        let is_flag = |text: &str| {
            text.strip_prefix('-')
                .is_some_and(|flags| !flags.is_empty() && flags.chars().all(|flag| "neE".contains(flag)))
        };
        let (flags, words) =
            command.words[1..].split_at(command.words[1..].iter().take_while(|word| is_flag(&word.text)).count());
        let has = |flag| flags.iter().any(|word| word.text.contains(flag));
        let space = Value::literal(" ", &command.at.with(command.at.start..command.at.start));
        let spaced = words.iter().flat_map(|word| [(space.clone(), &word.at), (word.value.clone(), &word.at)]);
        let mut text = Value::concat(spaced.skip(1));
        if has('e') {
            text = printf(&text, &mut std::iter::empty(), &['\\']);
        }
        let text = if has('n') { text } else { text.line(&command.at) };
        self.write_output(&text, &command.at, &command.words[0].at);
        SUCCESS
    }

    fn printf(&mut self, command: &Invocation) -> Value {
        let variable = (command.text(1) == "-v").then(|| command.text(2));
        let start = 1 + 2 * usize::from(variable.is_some());
        let start = start + usize::from(command.text(start) == "--");
        let mut values =
            command.words.iter().skip(start + 1).map(|word| (word.value.clone(), word.at.clone())).peekable();
        // The format is used again for as long as it takes values.
        let mut rounds = Vec::new();
        while rounds.is_empty()
            || (values.peek().is_some() && rounds.len() < command.words.len() && command.text(start).contains('%'))
        {
            rounds.push((printf(&command.value(start), &mut values, &['%', '\\']), &command.at));
        }
        let text = Value::concat(rounds);
        match variable {
            Some(name) => _ = self.bind(name, text, Binding::Nearest),
            None => self.write_output(&text, &command.at, &command.words[0].at),
        }
        SUCCESS
    }

    fn look_up_program(&mut self, command: &Invocation) -> Value {
        let Some(program) = command.words[1..].iter().find(|word| !word.text.starts_with('-')) else { return SUCCESS };
        if self.lookup(&format!("{}()", program.text)).is_some() {
            return SUCCESS;
        }
        let is_installed = self.is_installed(&program.text, &command.at);
        let print = |machine: &mut Self| {
            if command.text(0) == "hash" { SUCCESS } else { machine.print_line(program.value.clone(), command) }
        };
        self.branch(&is_installed, &command.at, print, |_| Value::Bool(false))
    }

    fn read(&mut self, command: &Invocation) -> Value {
        let is_read = command.text(0) == "read";
        let arguments =
            OptionSyntax::valued(if is_read { "-a -d -n -N -p -t -u" } else { "-d -n -s -u" }).read(&command.words, 1);
        let (slot, at) = (self.io.input.slot, &command.at);
        let text = self.read_input(at);
        let is_lines = slot != Self::PAYLOAD && !arguments.has("-d");
        if is_lines {
            // Any line may come next, so the input is left as it is.
            self.set_slot(slot, text.clone());
        }
        let has_line = self.truth(&text, at);
        let text = self.chomped(&text);
        let line = if is_lines { self.any_line(&text, at) } else { text };
        let names: Vec<_> =
            arguments.operands.iter().map(|index| command.text(*index)).chain(arguments.value("-a")).collect();
        let is_whole = names.len() <= 1 && is_read && !arguments.has("-a");
        for name in if names.is_empty() { vec!["REPLY"] } else { names } {
            let value = if is_whole {
                line.clone()
            } else {
                self.transformed(&line, at, &|text| text.is_empty().then(String::new), &|data| data.piece())
            };
            self.bind(name, value, Binding::Nearest);
        }
        if slot == Self::PAYLOAD && !matches!(line, Value::Unset) { SUCCESS } else { has_line }
    }

    fn set(&mut self, command: &Invocation) -> Value {
        let is_on = command.words.iter().all(|word| !word.text.starts_with('+'))
            && (command.text(0) == "set" || command.text(1) == "-s");
        for (index, word) in command.words.iter().enumerate().skip(1) {
            match word.text.as_str() {
                "--" => {
                    let values = command.words[index + 1..].iter().map(|word| word.value.clone()).collect::<Vec<_>>();
                    let is_known = values.iter().all(|value| value.spelling().is_some());
                    self.bind(
                        "@",
                        if is_known { Value::list(values) } else { Value::derived(&values).into() },
                        Binding::Nearest,
                    );
                    break;
                }
                "errexit" => self.set_option("e", is_on),
                "nounset" => self.set_option("u", is_on),
                name @ ("pipefail" | "nocasematch") => self.set_option(name, is_on),
                flags if command.text(0) == "set" && flags.starts_with(['-', '+']) => {
                    ["e", "u"]
                        .into_iter()
                        .filter(|flag| flags.contains(flag))
                        .for_each(|flag| self.set_option(flag, flags.starts_with('-')));
                }
                _ => {}
            }
        }
        SUCCESS
    }

    fn trap(&mut self, command: &Invocation) -> Value {
        let code = if matches!(command.text(1), "-" | "") { Value::Unset } else { command.value(1) };
        for signal in command.words.iter().skip(2) {
            match signal.text.as_str() {
                "EXIT" | "0" => {
                    self.process.has_exit_trap = true;
                    self.bind(EXIT_TRAP, code.clone(), Binding::Nearest);
                }
                "ERR" => {
                    let catch = self.add_guard(&command.at, &[]);
                    self.bind(ERROR_CATCH, Value::number(catch as f64), Binding::Nearest);
                    self.bind(ERROR_TRAP, code.clone(), Binding::Nearest);
                }
                _ => {}
            }
        }
        SUCCESS
    }

    pub fn has_error_trap(&mut self) -> bool {
        !self.process.guards.is_empty() && matches!(self.lookup(ERROR_TRAP), Some(Value::Text(_)))
    }

    /// A subshell does not inherit the trap.
    pub fn drop_error_trap(&mut self) {
        if self.has_error_trap() {
            self.bind(ERROR_TRAP, Value::Unset, Binding::Nearest);
        }
    }

    pub fn run_error_trap(&mut self, at: &Span) {
        let catch = self.lookup(ERROR_CATCH).and_then(|catch| catch.as_number());
        if let (Some(code @ Value::Text(_)), Some(catch)) = (self.lookup(ERROR_TRAP), catch) {
            self.drop_error_trap();
            self.enter_handler(catch as usize);
            let (status, trap) = (self.state.status.clone(), self.facts.catches[catch as usize].at.clone());
            self.note_mask(&status, MaskKind::Overridden, &trap);
            self.run_text(&code, at);
            self.bind(ERROR_TRAP, code, Binding::Nearest);
        }
    }

    /// The status stays as it is, unless the trap exits with another.
    pub fn run_exit_trap(&mut self, status: Value, at: &Span) -> Value {
        let Some(code) = self.lookup(EXIT_TRAP).filter(|_| self.process.has_exit_trap) else { return status };
        self.subshell(at, |machine| {
            machine.split(&code, &mut |machine, code| {
                if let Some(written) = code.written_at() {
                    machine.note_mask(&status, MaskKind::Overridden, &written);
                    machine.state.status = machine.settled(&status);
                    machine.set_option("e", false);
                    machine.run_text(code, &written);
                }
                Value::Unset
            });
            status
        })
    }

    /// Runs text as commands of the current shell.
    fn run_text(&mut self, code: &Value, at: &Span) -> Value {
        let code = self.spread(code);
        self.split(&code, &mut |machine, code| {
            machine.note_evaluation(code, at);
            if !matches!(code, Value::Text(_)) {
                machine.note_gap(GapKind::Dynamic, at);
                return machine.outcome_of("eval", at);
            }
            let module = machine.lower_embedded(code, at, |code| front::lower(Language::Shell, code));
            machine.evaluate(&module.body)
        })
    }

    fn source_command(&mut self, command: &Invocation) -> Option<Value> {
        let script = command.words.get(1)?;
        self.note_launch(command, Some(1));
        let Some(path) = self.find_script(script) else {
            self.note_gap(GapKind::Dynamic, &script.at);
            return Some(SUCCESS);
        };
        let status = self.source(&path, &command.at).unwrap_or(SUCCESS);
        Some(self.map(&status, &mut |_, status| match status {
            Value::Code(exit) => Value::Status(Rc::clone(exit)),
            Value::Unset => Value::status(Status::Code(0), &command.at),
            _ => status.clone(),
        }))
    }
}
