//! Lists, pipelines, and simple and compound commands.

use std::ops::Range;
use std::sync::Arc;

use super::{Parsed, Parser, Problem, name_length};
use crate::syntax::{Assignment, Command, Compound, Joint, Pipeline, Script, SimpleCommand, Word};

const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const OPENERS: [&str; 8] = ["{", "if", "while", "until", "for", "select", "case", "[["];

impl Parser<'_> {
    /// Reads pipelines up to whatever closes the enclosing construct.
    pub(super) fn list(&mut self) -> Parsed<Script> {
        let mut pipelines = Vec::new();
        let mut joint = Joint::Then;
        loop {
            self.skip_lines()?;
            if joint == Joint::Then && self.at_list_end() {
                break;
            }
            let mut pipeline = self.pipeline(joint)?;
            joint = if self.eat("&&") {
                Joint::And
            } else if self.eat("||") {
                Joint::Or
            } else {
                Joint::Then
            };
            pipeline.background = joint == Joint::Then && self.eat("&");
            let is_parted = joint != Joint::Then || pipeline.background || self.at_list_end();
            if !is_parted && self.peek() != Some(b'\n') && !self.eat(";") {
                return Err(self.unexpected());
            }
            pipelines.push(pipeline);
        }
        Ok(Script { pipelines })
    }

    fn at_list_end(&self) -> bool {
        match self.peek() {
            None | Some(b')') => true,
            Some(b';') => matches!(self.peek_at(1), Some(b';' | b'&')),
            Some(_) => CLOSERS.iter().any(|closer| self.at_keyword(closer)),
        }
    }

    fn pipeline(&mut self, joint: Joint) -> Parsed<Pipeline> {
        let mut negated = false;
        loop {
            if self.eat_keyword("!") {
                negated = !negated;
            } else if !self.eat_prefix_of_block() {
                break;
            }
            self.skip_blanks();
        }
        let mut stages = vec![self.stage()?];
        while !self.rest().starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            stages.push(self.stage()?);
        }
        let (commands, spans) = stages.into_iter().unzip();
        Ok(Pipeline { joint, negated, background: false, commands, spans })
    }

    fn stage(&mut self) -> Parsed<(Command, Range<usize>)> {
        let start = self.base + self.at;
        let command = self.command()?;
        Ok((command, start..self.base + self.command_end))
    }

    /// Skips `time` or `coproc` before a block. Before a simple command they stay, as a launcher's name.
    fn eat_prefix_of_block(&mut self) -> bool {
        let start = self.at;
        if self.eat_keyword("time") || self.eat_keyword("coproc") {
            self.skip_blanks();
            self.eat_keyword("-p");
            self.skip_blanks();
            if self.peek() == Some(b'(') || self.at_keyword("!") || OPENERS.iter().any(|word| self.at_keyword(word)) {
                return true;
            }
        }
        self.at = start;
        false
    }

    /// Reads one command and the blanks after it.
    fn command(&mut self) -> Parsed<Command> {
        self.spend(0)?;
        self.deeper(|parser| {
            if parser.eat_keyword("function") {
                parser.skip_blanks();
                let name = parser.required_word("the function's name")?.value();
                return parser.function(name);
            }
            let Some(compound) = parser.compound()? else { return parser.simple() };
            let mut redirects = Vec::new();
            parser.command_end = parser.at;
            parser.skip_blanks();
            while let Some(redirect) = parser.redirect()? {
                redirects.push(redirect);
                parser.command_end = parser.at;
                parser.skip_blanks();
            }
            Ok(Command::Compound(compound, redirects))
        })
    }

    fn function(&mut self, name: String) -> Parsed<Command> {
        self.skip_blanks();
        if self.eat("(") {
            self.skip_blanks();
            self.expect(")", "the `)` after the function's name")?;
        }
        self.skip_lines()?;
        Ok(Command::Function(name, Arc::new(self.command()?)))
    }

    fn simple(&mut self) -> Parsed<Command> {
        if self.at_list_end() {
            return Err(self.unexpected());
        }
        let mut command = SimpleCommand::default();
        let (start, mut end) = (self.at, self.at);
        loop {
            if let Some(redirect) = self.redirect()? {
                command.redirects.push(redirect);
            } else if command.words.is_empty()
                && let Some(assignment) = self.assignment()?
            {
                command.assignments.push(assignment);
            } else if let Some(word) = self.word()? {
                command.words.push(word);
            } else {
                break;
            }
            end = self.at;
            self.skip_blanks();
        }
        if end == start {
            return Err(self.unexpected());
        }
        if self.peek() == Some(b'(') && command.words.len() == 1 && command.words[0].raw.len() == end - start {
            return self.function(command.words[0].value());
        }
        self.spend(end - start)?;
        self.command_end = end;
        command.raw = self.as_written(&self.source[start..end]);
        Ok(Command::Simple(command))
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let (name, mut after) = self.rest().split_at(name_length(self.rest()));
        let is_element = after.starts_with('[');
        if is_element {
            // A subscript that runs a command is left to be read as a word, which keeps the command in the tree.
            let end = after.find([']', ' ', '\t', '\n', ';', '&', '|', '(', '`']).unwrap_or(0);
            after = after[end..].strip_prefix(']').unwrap_or("");
        }
        let Some(operator) = ["=", "+="].into_iter().find(|operator| !name.is_empty() && after.starts_with(operator))
        else {
            return Ok(None);
        };
        self.at = self.source.len() - after.len() + operator.len();
        let value = self.assigned_word()?;
        Ok(Some(Assignment { name: name.to_owned(), appends: is_element || operator == "+=", value }))
    }

    fn compound(&mut self) -> Parsed<Option<Compound>> {
        let compound = if let Some(expression) = self.arithmetic()? {
            Compound::Arithmetic(expression)
        } else if self.eat("(") {
            let body = self.list()?;
            self.expect(")", "the `)` that ends a subshell")?;
            Compound::Subshell(body)
        } else if self.eat_keyword("{") {
            Compound::Group(self.list_until("}", "the `}` that ends a group")?)
        } else if self.eat_keyword("if") {
            self.conditional()?
        } else if self.eat_keyword("while") || self.eat_keyword("until") {
            Compound::While { condition: self.list()?, body: self.loop_body()? }
        } else if self.eat_keyword("for") || self.eat_keyword("select") {
            self.for_loop()?
        } else if self.eat_keyword("case") {
            self.case()?
        } else if self.eat_keyword("[[") {
            self.test()?
        } else {
            return Ok(None);
        };
        Ok(Some(compound))
    }

    fn list_until(&mut self, closer: &str, description: &'static str) -> Parsed<Script> {
        let body = self.list()?;
        self.expect_keyword(closer, description)?;
        Ok(body)
    }

    fn conditional(&mut self) -> Parsed<Compound> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.list_until("then", "`then`")?, self.list()?));
            if !self.eat_keyword("elif") {
                break;
            }
        }
        let otherwise = if self.eat_keyword("else") { self.list()? } else { Script::default() };
        self.expect_keyword("fi", "`fi`")?;
        Ok(Compound::If { branches, otherwise })
    }

    fn loop_body(&mut self) -> Parsed<Script> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.eat_keyword("{") {
            return self.list_until("}", "the `}` that ends a loop");
        }
        self.expect_keyword("do", "`do`")?;
        self.list_until("done", "`done`")
    }

    fn for_loop(&mut self) -> Parsed<Compound> {
        self.skip_blanks();
        if let Some(header) = self.arithmetic()? {
            let spans = std::iter::once(header.start..header.start + header.raw.len()).collect();
            let commands = vec![Command::Compound(Compound::Arithmetic(header), Vec::new())];
            let pipelines = vec![Pipeline { joint: Joint::Then, negated: false, background: false, commands, spans }];
            return Ok(Compound::While { condition: Script { pipelines }, body: self.loop_body()? });
        }
        let variable = self.required_word("the loop's variable")?.value();
        self.skip_lines()?;
        let mut values = self.eat_keyword("in").then(Vec::new);
        if let Some(values) = &mut values {
            self.skip_blanks();
            while let Some(value) = self.word()? {
                values.push(value);
                self.skip_blanks();
            }
        }
        Ok(Compound::For { variable, values, body: self.loop_body()? })
    }

    fn case(&mut self) -> Parsed<Compound> {
        self.skip_blanks();
        let subject = self.required_word("the word after `case`")?;
        self.skip_lines()?;
        self.expect_keyword("in", "`in`")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat_keyword("esac") {
                return Ok(Compound::Case { subject, arms });
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                self.skip_blanks();
                patterns.push(self.required_word("a pattern or `esac`")?);
                self.skip_blanks();
            }
            self.expect(")", "the `)` after a pattern")?;
            arms.push((patterns, self.list()?));
            if !(self.eat(";;&") || self.eat(";;") || self.eat(";&") || self.at_keyword("esac")) {
                return Err(Problem::Missing("`esac`"));
            }
        }
    }

    fn test(&mut self) -> Parsed<Compound> {
        let mut words = Vec::new();
        let mut wants_regex = false;
        loop {
            self.skip_lines()?;
            if self.eat_keyword("]]") {
                return Ok(Compound::Test(words));
            }
            if let Some(word) = if wants_regex { self.regex_word()? } else { self.word()? } {
                wants_regex = word.raw == "=~";
                words.push(word);
            } else if let Some(operator) = ["&&", "||", "(", ")", "<", ">"].into_iter().find(|text| self.eat(text)) {
                let start = self.base + self.at - operator.len();
                let mut word = Word { raw: operator.to_owned(), parts: Vec::new(), start };
                word.push_text(operator, false);
                self.spend(0)?;
                words.push(word);
            } else {
                return Err(Problem::Missing("`]]`"));
            }
        }
    }
}
