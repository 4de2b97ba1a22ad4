//! Questions about a whole syntax tree: which commands and which constructs it holds.

use std::collections::BTreeSet;

use crate::syntax::{Command, Compound, Expansion, Joint, Redirect, RedirectKind, Script, SimpleCommand, Word};

/// A feature of the shell language that a command line uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Construct {
    /// Pipelines parted by `;`, `&` or a newline.
    Sequence,
    /// `&&` or `||`
    AndOr,
    /// `|` or `|&`
    Pipe,
    /// `&`
    Background,
    /// `!`
    Negation,
    /// `( … )`
    Subshell,
    /// `{ …; }`
    Group,
    /// `if`
    If,
    /// `case`
    Case,
    /// `for` or `select` over words
    For,
    /// `while`, `until` or `for (( … ))`
    While,
    /// A function's definition
    Function,
    /// `[[ … ]]`
    Test,
    /// `(( … ))` or `$(( … ))`
    Arithmetic,
    /// `$( … )` or backticks
    CommandSubstitution,
    /// `<( … )` or `>( … )`
    ProcessSubstitution,
    /// `$name` or `${…}`
    Variable,
    /// `NAME=value`
    Assignment,
    /// `NAME=( … )`
    Array,
    /// An unquoted `*`, `?` or `[…]` in a simple command
    Glob,
    /// A redirection other than a here-document or here-string
    Redirect,
    /// `<<`
    HereDocument,
    /// `<<<`
    HereString,
}

impl Script {
    /// Every simple command, wherever it is nested. Each comes before the commands in its own substitutions.
    pub fn simple_commands(&self) -> Vec<&SimpleCommand> {
        Survey::of(self).commands
    }

    /// The constructs used, at any depth.
    pub fn constructs(&self) -> BTreeSet<Construct> {
        Survey::of(self).constructs
    }
}

#[derive(Default)]
struct Survey<'a> {
    commands: Vec<&'a SimpleCommand>,
    constructs: BTreeSet<Construct>,
}

impl<'a> Survey<'a> {
    fn of(script: &'a Script) -> Self {
        let mut survey = Self::default();
        survey.script(script);
        survey
    }

    fn note(&mut self, construct: Construct) {
        self.constructs.insert(construct);
    }

    fn note_if(&mut self, present: bool, construct: Construct) {
        self.constructs.extend(present.then_some(construct));
    }

    fn script(&mut self, script: &'a Script) {
        for (index, pipeline) in script.pipelines.iter().enumerate() {
            self.note_if(index > 0 && pipeline.joint == Joint::Then, Construct::Sequence);
            self.note_if(pipeline.joint != Joint::Then, Construct::AndOr);
            self.note_if(pipeline.commands.len() > 1, Construct::Pipe);
            self.note_if(pipeline.background, Construct::Background);
            self.note_if(pipeline.negated, Construct::Negation);
            pipeline.commands.iter().for_each(|command| self.command(command));
        }
    }

    fn command(&mut self, command: &'a Command) {
        match command {
            Command::Simple(simple) => {
                self.commands.push(simple);
                self.note_if(!simple.assignments.is_empty(), Construct::Assignment);
                self.note_if(simple.words.iter().any(Word::has_glob), Construct::Glob);
                self.words(simple.assignments.iter().map(|assignment| &assignment.value).chain(&simple.words));
                self.redirects(&simple.redirects);
            }
            Command::Compound(compound, redirects) => {
                self.compound(compound);
                self.redirects(redirects);
            }
            Command::Function(_, body) => {
                self.note(Construct::Function);
                self.command(body);
            }
        }
    }

    fn compound(&mut self, compound: &'a Compound) {
        match compound {
            Compound::Subshell(body) => self.block(Construct::Subshell, body),
            Compound::Group(body) => self.block(Construct::Group, body),
            Compound::If { branches, otherwise } => {
                for (condition, body) in branches {
                    self.script(condition);
                    self.script(body);
                }
                self.block(Construct::If, otherwise);
            }
            Compound::While { condition, body } => {
                self.script(condition);
                self.block(Construct::While, body);
            }
            Compound::For { values, body, .. } => {
                self.words(values.iter().flatten());
                self.block(Construct::For, body);
            }
            Compound::Case { subject, arms } => {
                self.note(Construct::Case);
                self.words([subject]);
                for (patterns, body) in arms {
                    self.words(patterns);
                    self.script(body);
                }
            }
            Compound::Test(words) => {
                self.note(Construct::Test);
                self.words(words);
            }
            Compound::Arithmetic(expression) => {
                self.note(Construct::Arithmetic);
                self.words([expression]);
            }
        }
    }

    fn block(&mut self, construct: Construct, body: &'a Script) {
        self.note(construct);
        self.script(body);
    }

    fn redirects(&mut self, redirects: &'a [Redirect]) {
        for redirect in redirects {
            self.note(match redirect.kind {
                RedirectKind::HereDocument => Construct::HereDocument,
                RedirectKind::HereString => Construct::HereString,
                _ => Construct::Redirect,
            });
            self.words([redirect.body().unwrap_or(&redirect.target)]);
        }
    }

    fn words(&mut self, words: impl IntoIterator<Item = &'a Word>) {
        for expansion in words.into_iter().flat_map(Word::expansions) {
            self.expansion(expansion);
        }
    }

    fn expansion(&mut self, expansion: &'a Expansion) {
        match expansion {
            Expansion::Variable { modifier, .. } => {
                self.note(Construct::Variable);
                self.words([modifier]);
            }
            Expansion::Command(body) => self.block(Construct::CommandSubstitution, body),
            Expansion::Process(body) => self.block(Construct::ProcessSubstitution, body),
            Expansion::Arithmetic(expression) => {
                self.note(Construct::Arithmetic);
                self.words([expression]);
            }
            Expansion::Array(elements) => {
                self.note(Construct::Array);
                self.words(elements);
            }
        }
    }
}
