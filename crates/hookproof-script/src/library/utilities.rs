//! The utilities that hooks pass text through.

use std::path::Path;

use hookproof_shell::{Arguments, OptionSyntax};

use crate::machine::{Argument, Data, Invocation, Io, Machine, Target, Value, is_stdin_device};
use crate::{Check, Dialect, GapKind, Pattern, PatternKind, Status, Subject};

const SUCCESS: Value = Value::Bool(true);

impl Machine<'_> {
    /// `None` if the program is not one that is modelled.
    pub fn run_utility(&mut self, name: &str, command: &Invocation) -> Option<Value> {
        let (at, last) = (&command.at, &command.words.last()?.value);
        let safe = || Value::from(Data::of(Subject::Program(name.to_owned())).safe());
        let line = match name {
            "jq" | "gojq" | "jaq" => return Some(self.run_jq(name, command)),
            "grep" | "egrep" | "fgrep" | "ggrep" | "rg" => return Some(self.grep(name, command)),
            "cat" => return Some(self.cat(command)),
            "sed" | "gsed" | "awk" | "gawk" | "perl" | "tr" | "cut" | "head" | "tail" | "sort" | "uniq" | "wc"
            | "tee" | "xargs" | "rev" | "paste" | "fold" | "base64" | "md5" | "md5sum" | "shasum" | "sha1sum"
            | "sha256sum" | "cksum" | "bc" => return Some(self.filter(name, command)),
            "echo" | "printf" | "true" | "false" => return self.run_builtin(command),
            "sleep" => {
                self.sleep(seconds(command.text(1)), at);
                return Some(SUCCESS);
            }
            "mkdir" if self.tolerance > 0 && !command.words.iter().any(|word| word.text.starts_with("-p")) => {
                let is_taken = self.take_lock(last, at);
                return Some(self.not(&is_taken, at));
            }
            "mkdir" | "chmod" => return Some(SUCCESS),
            "touch" | "rm" | "mv" | "cp" | "ln" | "rmdir" => {
                self.facts.file_changes.push(at.clone());
                return Some(SUCCESS);
            }
            "dirname" => self.folder(last, at),
            "basename" => self.file_name(&command.value(1 + usize::from(command.text(1) == "--")), at),
            "realpath" | "readlink" => self.real_path(last, at),
            "cygpath" => self.replaced(last, "\\", "/", at),
            "printenv" => self.environment_variable(command.text(1), at),
            "git" if command.words.iter().any(|word| word.text == "--show-toplevel") => {
                Value::literal(&self.project().to_string_lossy(), at)
            }
            "date" | "mktemp" | "uuidgen" | "nproc" => safe(),
            "seq" => {
                let from = if command.words.len() > 2 { command.value(1).as_number() } else { Some(1.0) };
                let count = last
                    .as_number()
                    .zip(from)
                    .filter(|_| command.words.len() <= 3)
                    .map_or(0.0, |(to, from)| to - from + 1.0);
                Data { least: count as usize, ..Data::default().safe() }.into()
            }
            _ => return None,
        };
        Some(self.print_line(line, command))
    }

    /// Writes the output of a program that may fail, and gives its status. Where something takes the place of the
    /// output on failure, as in `$(a || b)`, the two must not run together.
    pub fn produce(&mut self, name: &str, output: &Value, command: &Invocation) -> Value {
        let status = self.outcome_of(name, &command.at);
        let write = |machine: &mut Self| {
            machine.write_output(output, &command.at, &command.words[0].at);
            Value::Unset
        };
        if self.tolerance > 0 && matches!(self.io.output.target, Target::Pipe(_)) {
            self.branch(&status, &command.at, write, |_| Value::Unset);
        } else {
            write(self);
        }
        status
    }

    /// The text of the files that a utility is given, or else of its standard input.
    pub(super) fn input_of_utility(&mut self, files: &[&Argument], command: &Invocation) -> Value {
        if files.is_empty() {
            return self.read_input(&command.at);
        }
        let read = |file: &&Argument| match file.text.as_str() {
            "-" => self.read_input(&command.at),
            path if is_stdin_device(path) => self.read_input_device(&file.at),
            _ => self.text_of_file(&file.value),
        };
        Value::concat(files.iter().map(read).map(|text| (text, &command.at)).collect::<Vec<_>>())
    }

    fn cat(&mut self, command: &Invocation) -> Value {
        let arguments = OptionSyntax::default().read(&command.words, 1);
        let text = self.input_of_utility(&operands(&arguments, command), command);
        if !arguments.operands.is_empty() && self.tolerance > 0 {
            return self.produce("cat", &text, command);
        }
        self.write_output(&text, &command.at, &command.words[0].at);
        SUCCESS
    }

    fn filter(&mut self, name: &str, command: &Invocation) -> Value {
        let valued = match name {
            "sed" | "gsed" | "perl" => "-e -f --expression",
            "awk" | "gawk" => "-F -v -f",
            "tr" | "wc" | "tee" | "uniq" | "base64" => "",
            "sort" => "-k -t",
            _ => "-n -c -d -f -a -w",
        };
        let (arguments, at) = (OptionSyntax::valued(valued).read(&command.words, 1), &command.at);
        let mut files = operands(&arguments, command);
        let has_program =
            matches!(name, "sed" | "gsed" | "awk" | "gawk" | "perl") && !arguments.has("-e -f --expression");
        let program: String = command.words[1..].iter().map(|word| word.text.as_str()).collect();
        if has_program && !files.is_empty() {
            files.remove(0);
        }
        let targets = if matches!(name, "tr" | "tee") { std::mem::take(&mut files) } else { Vec::new() };
        let input = self.input_of_utility(&files, command);
        let output = match name {
            "sed" | "gsed" if arguments.has("-i") => return SUCCESS,
            "awk" | "gawk" if program.contains("exit") && !program.contains("print") => {
                return self.ask_about(&input, Check::Other, at);
            }
            "tee" => {
                for target in targets {
                    let sink = self.open_for_writing(&target.text, &target.at);
                    self.write(&sink, &input, at, &command.words[0].at);
                }
                input
            }
            "head" | "tail"
                if self.io.output.reaches_claude()
                    && input.sketch().len() < 4096
                    && input.origin().is_none_or(|data| data.least == 0) =>
            {
                input
            }
            _ => {
                let text = self.chomped(&input);
                let is_lost = !matches!(name, "wc" | "md5" | "md5sum" | "shasum" | "sha1sum" | "sha256sum" | "cksum");
                let text =
                    self.transformed(&text, at, &|text| (text.is_empty() && is_lost).then(String::new), &|data| {
                        filtered(name, &program, data)
                    });
                self.map(&text, &mut |_, text| {
                    if text.spelling().is_some() { text.clone() } else { text.clone().line(at) }
                })
            }
        };
        self.write_output(&output, at, &command.words[0].at);
        let fails_on_purpose = ["exit 1", "exit 2", "exit(1", "exit(2"].iter().any(|exit| program.contains(exit));
        if fails_on_purpose && self.tolerance == 0 && output.origin().is_some_and(|data| data.is_payload()) {
            self.note_gap(GapKind::Foreign(name.to_owned()), at);
        }
        // A program of its own can exit as it likes.
        if program.contains("exit") { self.ask_about(&output, Check::Other, at) } else { SUCCESS }
    }

    fn grep(&mut self, name: &str, command: &Invocation) -> Value {
        const VALUED: &str =
            "-e -f -m -A -B -C -g --regexp --file --max-count --include --exclude --exclude-dir --glob";
        let (arguments, at) = (OptionSyntax::valued(VALUED).read(&command.words, 1), &command.at);
        if let Some(word) = mistaken_option(&arguments, command) {
            let input = self.read_input(at);
            let pattern = Pattern::new(word.text.clone(), word.at.clone(), PatternKind::MistakenOption, false);
            let input = self.chomped(&input);
            return self.ask_about(&input, Check::Matches(pattern), at);
        }
        let mut files = operands(&arguments, command);
        let given = |flag: &hookproof_shell::Flag| {
            let word = &command.words[flag.word];
            word.value.after(word.text.len() - flag.value.map_or(0, str::len))
        };
        let mut patterns: Vec<_> = arguments.named("-e --regexp").map(given).collect();
        for list in arguments.named("-f --file").map(given).collect::<Vec<_>>() {
            let text = self.file_contents(&list).into();
            patterns.push(self.any_line(&text, at));
        }
        if patterns.is_empty() && !files.is_empty() {
            patterns.push(files.remove(0).value.clone());
        }
        let kind = match name {
            _ if arguments.has("-F --fixed-strings") || name == "fgrep" => {
                if arguments.has("-x") {
                    PatternKind::Equals
                } else {
                    PatternKind::Contains
                }
            }
            _ if arguments.has("-P --perl-regexp") || name == "rg" => PatternKind::Regex(Dialect::Perl),
            _ if arguments.has("-E --extended-regexp") || name == "egrep" => PatternKind::Regex(Dialect::Extended),
            _ => PatternKind::Regex(Dialect::Basic),
        };
        let input = if files.is_empty() && arguments.has("-r -R") {
            Data::of(Subject::File(None)).into()
        } else {
            self.input_of_utility(&files, command)
        };
        let input = self.chomped(&input);
        let mut found =
            self.matches(&input, &Value::list(patterns.clone()), kind, arguments.has("-i --ignore-case"), at);
        if arguments.has("-v --invert-match") {
            let has_lines = self.truth(&input, at);
            let is_other = self.not(&found, at);
            found = self.choose(&has_lines, &is_other, &Value::Bool(false));
        }
        if !arguments.has("-q --quiet --silent") {
            let mut line = extracted(input.summary().piece(), &patterns.first().map(Value::sketch).unwrap_or_default());
            let is_count = arguments.has("-c --count");
            (line.is_positive, line.is_safe) = (true, is_count);
            let none = if is_count { Value::literal("0\n", at) } else { Value::text(Vec::new()) };
            let output = self.choose(&found, &Value::from(line).line(at), &none);
            self.write_output(&output, at, &command.words[0].at);
        }
        self.status_of(&found, &Status::Code(1), at)
    }

    /// The words of standard input become arguments, and any failure becomes status 123.
    pub fn run_xargs(&mut self, outer: &Invocation, mut inner: Invocation) -> Value {
        let input = self.read_input(&outer.at);
        let item = self.chomped(&input);
        let placeholder = OptionSyntax { ends_after_operands: Some(1), ..OptionSyntax::valued("-I -n -P -L -d") }
            .read(&outer.words, 1)
            .value("-I");
        match placeholder
            .and_then(|placeholder| Some((placeholder, placeholder.chars().next().filter(char::is_ascii)?)))
        {
            Some((placeholder, first)) => {
                for word in &mut inner.words {
                    let value = word.value.filled(&[first], &mut |text, _| {
                        text.starts_with(placeholder).then(|| (placeholder.len(), item.clone()))
                    });
                    *word = self.argument(value, &word.at, &word.expansions);
                }
            }
            None => inner.words.push(self.argument(item, &outer.words[0].at, &[])),
        }
        let io = Io { input: self.input_of(Value::Unset), ..self.io.clone() };
        let status = self.with_io(io, |machine| machine.launch(inner));
        self.note_mask(&status, crate::MaskKind::Ignored, &outer.at);
        self.status_of(&status, &Status::Code(123), &outer.at)
    }

    pub(super) fn folder(&mut self, path: &Value, at: &crate::Span) -> Value {
        let folder = |path: &str| match Path::new(path).parent().map(Path::to_string_lossy) {
            Some(folder) if folder.is_empty() => Some(".".to_owned()),
            folder => Some(folder.map_or_else(|| path.to_owned(), std::borrow::Cow::into_owned)),
        };
        self.transformed(path, at, &folder, &|data| data.piece())
    }

    pub(super) fn file_name(&mut self, path: &Value, at: &crate::Span) -> Value {
        self.transformed(path, at, &|path| path.rsplit('/').next().map(str::to_owned), &|data| data.piece().portable())
    }
}

pub(super) fn operands<'a>(arguments: &Arguments, command: &'a Invocation) -> Vec<&'a Argument> {
    arguments.operands.iter().map(|index| &command.words[*index]).collect()
}

fn seconds(duration: &str) -> Option<f64> {
    let unit = if duration.ends_with('m') { 60.0 } else { 1.0 };
    duration.trim_end_matches(['s', 'm']).parse::<f64>().ok().map(|number| number * unit)
}

/// A pattern that `grep` takes for an option: the last of them, if that leaves it without a pattern.
fn mistaken_option<'a>(arguments: &Arguments, command: &'a Invocation) -> Option<&'a Argument> {
    let mut flags = arguments.flags.iter().map(|flag| (flag, &command.words[flag.word]));
    let is_given_value = |(flag, word): &(&hookproof_shell::Flag, &Argument)| flag.value == Some(&word.text);
    let has_pattern = !arguments.operands.is_empty()
        || flags.clone().any(|flag| is_given_value(&flag) && matches!(&*flag.0.name, "-e" | "-f" | "--regexp"));
    let odd = flags.find(|flag| !is_given_value(flag) && flag.1.text.starts_with("---")).map(|(_, word)| word);
    odd.or(command.words.last().filter(|word| {
        !has_pattern && word.text.starts_with('-') && !word.text.starts_with("--regexp") && word.text != "--version"
    }))
}

/// What a filter makes of unknown text. `program` is its arguments, run together.
fn filtered(name: &str, program: &str, data: Data) -> Data {
    match name {
        "tr" if ["[:lower:]", "a-z"].iter().any(|class| program.contains(class)) && !program.starts_with('-') => {
            Data { is_folded: true, is_lowered: program.ends_with("[:lower:]") || program.ends_with("a-z"), ..data }
        }
        "tr" if program.starts_with('\\') && program.ends_with('/') => data.portable(),
        "tr" if program.contains('"') || program.starts_with("-c") => data.safe(),
        "sed" | "gsed" | "perl" | "awk" if program.contains(r#"\\""#) => data.safe(),
        "sed" | "gsed" if ["|\\\\|/|", "#\\\\#/#", "/\\\\/\\//"].iter().any(|edit| program.contains(edit)) => {
            data.portable()
        }
        "tr" | "xargs" => data,
        "wc" | "base64" | "md5" | "md5sum" | "shasum" | "sha1sum" | "sha256sum" | "cksum" | "bc" => data.piece().safe(),
        _ => extracted(data.piece(), program),
    }
}

/// What a pattern cuts out of the raw payload is the field whose key it names.
fn extracted(mut data: Data, pattern: &str) -> Data {
    let fields = ["tool_input.command", "tool_input.file_path", "tool_name", "prompt", "stop_hook_active"];
    let is_named = |field: &&str| field.rsplit('.').next().is_some_and(|key| pattern.contains(&format!("\"{key}\"")));
    if let (Subject::Payload { field, .. }, Some(named)) = (&mut data.subject, fields.into_iter().find(is_named))
        && field.is_empty()
    {
        *field = named.to_owned();
    }
    data
}
