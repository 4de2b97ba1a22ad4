//! Programs handed to an interpreter on the command line or its input: `python -c`, `node -e` and their kin.

mod calls;
mod evaluate;
mod functions;
mod tokens;
mod value;

use self::evaluate::{Deed, Evaluator};
use self::tokens::Language;
use super::selection::Selection;
use super::state::State;
use super::{Mode, Text, Walker, unknown};
use crate::arguments::{OptionSyntax, listed, without_version};

struct Interpreter {
    programs: &'static str,
    language: Language,
    /// Options whose value is program text.
    code: &'static str,
    valued: &'static str,
    attached: &'static str,
}

const INTERPRETERS: &[Interpreter] = &[
    Interpreter {
        programs: "python pypy py",
        language: Language::Python,
        code: "-c",
        valued: "-c -m -W -X",
        attached: "",
    },
    Interpreter {
        programs: "node nodejs bun deno tsx ts-node",
        language: Language::JavaScript,
        code: "-e --eval -p --print -pe",
        valued: "-e --eval -p --print -pe -r --require --import --input-type --env-file",
        attached: "",
    },
    Interpreter {
        programs: "perl",
        language: Language::Perlish,
        code: "-e -E",
        valued: "-e -E -I",
        attached: "-i -M -m -F",
    },
    Interpreter { programs: "ruby", language: Language::Perlish, code: "-e", valued: "-e -r -I", attached: "-i -F" },
    Interpreter { programs: "php", language: Language::Perlish, code: "-r", valued: "-r -d", attached: "" },
];

impl Walker<'_> {
    /// Follows an interpreter, and returns what it prints.
    pub(super) fn interpreter(&mut self, program: &str, words: &[String], state: &State, input: &Text) -> Option<Text> {
        let program = without_version(program);
        let interpreter = INTERPRETERS.iter().find(|interpreter| listed(interpreter.programs, program))?;
        let Interpreter { language, valued, attached, .. } = *interpreter;
        let syntax = OptionSyntax { valued, attached, single_dash_words: false, ends_after_operands: Some(1) };
        let arguments = syntax.read(words, 1);
        if let Some(module) = arguments.named("-m").next().filter(|_| language == Language::Python) {
            let command = module.value.into_iter().map(str::to_owned).chain(words[module.word + 1..].iter().cloned());
            return Some(self.run(&command.collect::<Vec<_>>(), state, input).output);
        }
        self.touch(Mode::Read, arguments.value("--env-file").unwrap_or_default(), None, state);
        if arguments.named("-r --require --import").any(|flag| flag.value == Some("dotenv/config"))
            && arguments.has(interpreter.code)
        {
            self.touch(Mode::Read, ".env", None, state);
        }
        let code: Vec<_> = arguments.named(interpreter.code).filter_map(|flag| flag.value).collect();
        let rest = &words[arguments.operands.first().copied().unwrap_or(words.len())..];
        let (code, parameters) = match rest {
            _ if !code.is_empty() => (code.join("\n").into(), rest),
            [] => (input.clone(), rest),
            [first, parameters @ ..] if first == "-" => (input.clone(), parameters),
            [first, code, parameters @ ..] if program == "deno" && first == "eval" => {
                (code.as_str().into(), parameters)
            }
            [file, parameters @ ..] => {
                self.record(rest, state);
                let code = self.written(file, state);
                if code.is_none() && !arguments.has("-i") {
                    self.touch_files("", words, state, input);
                }
                (code.unwrap_or_else(unknown), parameters)
            }
        };
        if language == Language::Perlish {
            let mode = if arguments.has("-i") { Mode::Write } else { Mode::Read };
            parameters.iter().for_each(|file| self.touch(mode, file, None, state));
        }
        self.inline(language, &code, parameters, state);
        Some(unknown())
    }

    pub(super) fn awk(&mut self, code: &str, assignments: &[&str], state: &State) {
        let given = assignments.iter().filter_map(|assignment| assignment.split_once('='));
        let prelude: String = given.map(|(name, value)| format!("{name} = {value:?}\n")).collect();
        self.inline(Language::Awk, &(prelude + code), &[], state);
    }

    fn inline(&mut self, language: Language, code: &str, parameters: &[String], state: &State) {
        if !self.spend_on(code) {
            return;
        }
        let environment = |name: &str| Some(self.variable(name, state)?.concat());
        let Evaluator { deeds, has_given_up, work, .. } = Evaluator::read(language, code, parameters, &environment);
        self.spend(if has_given_up { usize::MAX } else { work });
        let (everything, mut state) = (Selection::everything(), state.clone());
        for deed in deeds {
            match deed {
                Deed::Touch { mode, path, is_recursive } => {
                    let home = path
                        .strip_prefix("~/")
                        .and_then(|rest| Some(self.variable("HOME", &state)?.concat() + "/" + rest));
                    let path = home.unwrap_or(path);
                    // A wildcard in a path is what is left of a call to `glob`.
                    for path in if path.contains('*') { self.glob(&path, &state) } else { vec![path] } {
                        self.touch(mode, &path, is_recursive.then_some(&everything), &state);
                    }
                }
                Deed::Move(folder) => state = state.moved_to(&folder),
                Deed::Line(line) => drop(self.deeper(|walker| walker.line(&line, state.clone(), &unknown()))),
                Deed::Words(words) => drop(self.run(&words, &state, &unknown())),
            }
        }
    }
}
