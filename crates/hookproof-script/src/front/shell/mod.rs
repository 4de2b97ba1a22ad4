//! Shell: lists, pipelines and commands.

mod conditions;
mod words;

use std::sync::Arc;

use hookproof_shell::Problem;
use hookproof_shell::syntax::{self, Compound, Joint};

use super::Code;
use crate::ir::{
    Access, Binding, Command, Function, Kind, Module, Node, Operator, Redirect, RedirectKind, Shell, Word,
};
use crate::{Language, PatternKind, Span};

/// Holds the subject of a `case`.
const SUBJECT: &str = "%subject";

/// A list that changes between `&&` and `||` more often than this is cut short, which bounds the depth of the result.
const MAX_ALTERNATIONS: usize = 16;

pub(super) fn lower(code: &Code) -> Module {
    let error = match hookproof_shell::parse(code.text) {
        Ok(script) => {
            let mut lowering = Lowering { code, bashisms: Vec::new(), too_deep: None };
            let body = lowering.script(&script, &code.whole);
            return Module { body, unparsed: None, too_deep: lowering.too_deep, bashisms: lowering.bashisms };
        }
        Err(error) => error,
    };
    let last_line = code.text.trim_end().rfind('\n').map_or(0, |at| at + 1);
    let is_past_the_end = error.offset >= code.text.trim_end().len();
    let start = if is_past_the_end { last_line } else { error.offset };
    let at = Some(code.span(start..code.text[start..].find('\n').map_or(code.text.len(), |length| start + length)));
    match error.problem {
        Problem::TooDeep | Problem::TooLarge => Module { too_deep: at, ..code.empty_module() },
        Problem::Missing(_) | Problem::Unexpected(_) => Module { unparsed: at, ..code.empty_module() },
    }
}

struct Lowering<'a> {
    code: &'a Code<'a>,
    bashisms: Vec<(Span, &'static str, bool)>,
    too_deep: Option<Span>,
}

fn covering(first: &Span, last: &Span) -> Span {
    first.with(first.start..last.end.max(first.end))
}

impl Lowering<'_> {
    fn bashism(&mut self, at: &Span, construct: &'static str, fatal: bool) {
        self.bashisms.push((at.clone(), construct, fatal));
    }

    fn script(&mut self, script: &syntax::Script, within: &Span) -> Node {
        let lists = script.pipelines.chunk_by(|_, next| next.joint != Joint::Then);
        let statements: Vec<_> = lists.map(|list| self.list(list)).collect();
        let at = statements.first().zip(statements.last()).map(|(first, last)| covering(&first.at, &last.at));
        Node::new(at.as_ref().unwrap_or(within), Kind::Block(statements))
    }

    /// Pipelines joined by `&&` and `||`, which bind alike and to the left.
    fn list(&mut self, pipelines: &[syntax::Pipeline]) -> Node {
        let mut list = self.pipeline(&pipelines[0]);
        for (count, run) in pipelines[1..].chunk_by(|one, next| one.joint == next.joint).enumerate() {
            if count == MAX_ALTERNATIONS {
                self.too_deep = Some(list.at.clone());
                break;
            }
            let mut operands = vec![list];
            operands.extend(run.iter().map(|pipeline| self.pipeline(pipeline)));
            let at = covering(&operands[0].at, &operands[run.len()].at);
            list = Node::new(&at, if run[0].joint == Joint::And { Kind::And(operands) } else { Kind::Or(operands) });
        }
        if pipelines.last().is_some_and(|last| last.background) {
            let at = list.at.clone();
            list = Node::shell(&at, Shell::Settle(Node::shell(&at, Shell::Background(list)), false));
        }
        list
    }

    fn pipeline(&mut self, pipeline: &syntax::Pipeline) -> Node {
        let stages = pipeline.commands.iter().zip(&pipeline.spans);
        let mut stages: Vec<_> = stages.map(|(command, range)| self.command(command, range.clone())).collect();
        let at = covering(&stages[0].at, &stages[stages.len() - 1].at);
        // `set -e` looks at the commands inside a block, not at the block.
        let is_block = matches!(&pipeline.commands[..], [syntax::Command::Compound(compound, _)]
            if !matches!(compound, Compound::Subshell(_) | Compound::Test(_) | Compound::Arithmetic(_)));
        let node = if stages.len() == 1 { stages.remove(0) } else { Node::shell(&at, Shell::Pipeline(stages)) };
        let node = if pipeline.negated { Node::shell(&at, Shell::Settle(node, false)).negated() } else { node };
        Node::shell(&at, Shell::Settle(node, !is_block && !pipeline.negated))
    }

    fn command(&mut self, command: &syntax::Command, range: std::ops::Range<usize>) -> Node {
        let at = self.code.span(range.clone());
        let written = self.code.text.get(range).unwrap_or_default();
        match command {
            syntax::Command::Simple(simple) => self.simple(simple, &at),
            syntax::Command::Compound(compound, redirects) => {
                let node = self.compound(compound, &at, written.starts_with("until"));
                self.redirected(node, redirects)
            }
            syntax::Command::Function(name, body) => {
                if written.strip_prefix("function").is_some_and(|rest| rest.starts_with([' ', '\t'])) {
                    self.bashism(&at.with(at.start..at.start + "function".len()), "function", true);
                }
                let body = match &**body {
                    syntax::Command::Compound(compound, redirects) => {
                        let node = self.compound(compound, &at, false);
                        self.redirected(node, redirects)
                    }
                    _ => Node::new(&at, Kind::Null),
                };
                let language = Language::Shell;
                let function = Function {
                    parameters: Vec::new(),
                    body,
                    language,
                    takes_receiver: false,
                    is_getter: false,
                    is_async: false,
                };
                let target = Node::name(&at, &format!("{name}()"));
                let define =
                    Node::assign(&at, target, Node::new(&at, Kind::Function(Arc::new(function))), Binding::Nearest);
                succeeding(&at, vec![define])
            }
        }
    }

    fn redirected(&mut self, node: Node, redirects: &[syntax::Redirect]) -> Node {
        if redirects.is_empty() {
            return node;
        }
        Node::shell(&node.at.clone(), Shell::Redirected(node, self.redirects(redirects)))
    }

    fn compound(&mut self, compound: &Compound, at: &Span, is_until: bool) -> Node {
        let kind = match compound {
            Compound::Subshell(body) => return Node::shell(at, Shell::Subshell(self.script(body, at))),
            Compound::Group(body) => self.script(body, at).kind,
            Compound::If { branches, otherwise } => {
                let arms = branches.iter().map(|(test, body)| (self.script(test, at), self.script(body, at))).collect();
                Kind::If(arms, Some(Box::new(self.script(otherwise, at))))
            }
            Compound::While { condition, body } if let Some((counter, rounds)) = conditions::counting(condition) => {
                self.bashism(at, "for (( ))", true);
                let items = Node::call(at, Node::name(at, "range"), vec![Node::new(at, Kind::Number(rounds))]);
                let looping = Kind::For(Box::new([Node::name(at, counter), items, self.script(body, at)]));
                return succeeding(at, vec![Node::new(at, looping)]);
            }
            Compound::While { condition, body } => {
                let condition = self.script(condition, at);
                Kind::While(Box::new([if is_until { condition.negated() } else { condition }, self.script(body, at)]))
            }
            Compound::For { variable, values, body } => {
                let items = match values {
                    Some(values) => Node::shell(at, Shell::Words(values.iter().map(|word| self.word(word)).collect())),
                    None => words::variable(at, "@"),
                };
                let looping = Kind::For(Box::new([Node::name(at, variable), items, self.script(body, at)]));
                return succeeding(at, vec![Node::new(at, looping)]);
            }
            Compound::Case { subject, arms } => {
                let subject = Node::assign(at, Node::name(at, SUBJECT), self.word(subject).value, Binding::Local);
                let arms = arms.iter().map(|(patterns, body)| (self.case_arm(patterns, at), self.script(body, at)));
                Kind::Block(vec![subject, Node::new(at, Kind::If(arms.collect(), None))])
            }
            Compound::Test(words) => {
                let is_fatal =
                    words.iter().any(|word| !word.raw.starts_with(['"', '\'', '$']) && word.raw.contains('('));
                self.bashism(at, "[[ ]]", is_fatal);
                Kind::Block(vec![self.condition(words, at, true)])
            }
            Compound::Arithmetic(expression) => {
                self.bashism(at, "(( ))", expression.raw.contains(';'));
                Kind::Block(vec![self.arithmetic(expression)])
            }
        };
        Node::new(at, kind)
    }

    fn case_arm(&mut self, patterns: &[syntax::Word], at: &Span) -> Node {
        let tests = patterns.iter().map(|pattern| {
            let pattern = self.pattern(pattern);
            Node::shell(&pattern.at.clone(), Shell::Match(Node::name(at, SUBJECT), pattern, PatternKind::Glob))
        });
        Node::new(at, Kind::Or(tests.collect()))
    }

    fn simple(&mut self, simple: &syntax::SimpleCommand, at: &Span) -> Node {
        let Some((program, arguments)) = simple.words.split_first() else {
            if let ([], [only]) = (&simple.assignments[..], &simple.redirects[..])
                && only.kind == syntax::RedirectKind::Read
            {
                // `$(< file)`
                let cat =
                    Word { value: Node::literal(at, "cat"), expansions: Vec::new(), splits: false, is_glob: false };
                let redirects = self.redirects(&simple.redirects);
                return Node::shell(
                    at,
                    Shell::Command(Command { environment: Vec::new(), words: vec![cat], redirects }),
                );
            }
            // An assignment's status is that of its last substitution, which sets `$?`.
            let mut statements: Vec<_> = simple.assignments.iter().map(|one| self.assignment(one, at)).collect();
            let substitutes = simple.assignments.iter().any(|one| one.value.has_substitution());
            statements.push(if substitutes { words::variable(at, "?") } else { Node::new(at, Kind::Bool(true)) });
            return self.redirected(Node::new(at, Kind::Block(statements)), &simple.redirects);
        };
        let node = match program.raw.as_str() {
            "test" => self.condition(arguments, at, false),
            "[" => self.condition(&arguments[..arguments.len().saturating_sub(1)], at, false),
            keyword @ ("local" | "declare" | "typeset" | "readonly" | "export") => {
                self.declaration(keyword, arguments, at)
            }
            name => {
                self.note_builtin_bashism(name, arguments, at);
                let assignments = simple.assignments.iter();
                let environment =
                    assignments.map(|one| (one.name.as_str().into(), self.word(&one.value).value)).collect();
                let words: Vec<Word> = simple.words.iter().map(|word| self.word(word)).collect();
                let redirects = self.redirects(&simple.redirects);
                return Node::shell(at, Shell::Command(Command { environment, words, redirects }));
            }
        };
        self.redirected(node, &simple.redirects)
    }

    fn note_builtin_bashism(&mut self, name: &str, arguments: &[syntax::Word], at: &Span) {
        match name {
            "source" => self.bashism(at, "source", false),
            "mapfile" | "readarray" => self.bashism(at, "mapfile", false),
            "shopt" => self.bashism(at, "shopt", false),
            "set" if arguments.iter().any(|word| word.raw == "pipefail") => self.bashism(at, "set -o pipefail", true),
            _ => {}
        }
    }

    fn assignment(&mut self, assignment: &syntax::Assignment, at: &Span) -> Node {
        let name = assignment.name.as_str();
        let value = self.word(&assignment.value).value;
        let before = self.code.text.get(..assignment.value.start).unwrap_or_default();
        if let Some((_, key)) = before.strip_suffix("]=").and_then(|element| element.rsplit_once('[')) {
            self.bashism(at, "arrays", false);
            let target = Node::member(at, Node::name(at, name), words::subscript(at, key), Access::Optional);
            return Node::assign(at, target, value, Binding::Nearest);
        }
        let value = if assignment.appends {
            self.bashism(at, "+=", false);
            Node::binary(at, Operator::Add, words::variable(at, name), value)
        } else {
            value
        };
        Node::assign(at, Node::name(at, name), value, Binding::Nearest)
    }

    fn declaration(&mut self, keyword: &str, arguments: &[syntax::Word], at: &Span) -> Node {
        let has_flag = |flag| arguments.iter().any(|word| word.raw.starts_with('-') && word.raw.contains(flag));
        if matches!(keyword, "declare" | "typeset") {
            self.bashism(at, "declare", false);
        }
        let is_local = matches!(keyword, "local" | "declare" | "typeset") && !has_flag('g');
        let binding = if is_local { Binding::Local } else { Binding::Nearest };
        let mut statements = Vec::new();
        for word in arguments.iter().filter(|word| !word.raw.starts_with('-')) {
            let (name, value) = match word.raw.split_once('=') {
                Some((name, _)) => (name, Some(self.word_after(word, name.len() + 1))),
                None if has_flag('A') => (word.raw.as_str(), Some(Node::new(at, Kind::Map(Vec::new())))),
                None => (word.raw.as_str(), is_local.then(|| Node::new(at, Kind::Nothing))),
            };
            statements.extend(value.map(|value| Node::assign(at, Node::name(at, name), value, binding)));
            if keyword == "export" || has_flag('x') {
                statements.push(Node::shell(at, Shell::Export(name.into())));
            }
        }
        succeeding(at, statements)
    }

    fn redirects(&mut self, redirects: &[syntax::Redirect]) -> Vec<Redirect> {
        use syntax::RedirectKind as Written;
        let mut lowered = Vec::new();
        for redirect in redirects {
            let at = self.code.span(redirect.start..redirect.target.start + redirect.target.raw.len());
            let mut target = self.word(redirect.body().unwrap_or(&redirect.target)).value;
            let (descriptor, kind) = match redirect.kind {
                Written::Read if redirect.target.raw.starts_with("<(") => (0, RedirectKind::ReadText),
                Written::Read | Written::ReadWrite => (0, RedirectKind::ReadFile),
                Written::HereDocument => (0, RedirectKind::ReadText),
                Written::HereString => {
                    self.bashism(&at, "<<<", true);
                    target = Node::new(&target.at.clone(), Kind::Template(vec![target, Node::literal(&at, "\n")]));
                    (0, RedirectKind::ReadText)
                }
                Written::DuplicateInput => (0, RedirectKind::Duplicate),
                Written::DuplicateOutput => (1, RedirectKind::Duplicate),
                Written::Write | Written::Append | Written::WriteBoth | Written::AppendBoth => {
                    (1, RedirectKind::WriteFile)
                }
            };
            lowered.push(Redirect {
                at: at.clone(),
                descriptor: redirect.descriptor.unwrap_or(descriptor),
                kind,
                target,
            });
            if matches!(redirect.kind, Written::WriteBoth | Written::AppendBoth) {
                self.bashism(&at, "&>", false);
                let target = Node::literal(&at, "1");
                lowered.push(Redirect { at, descriptor: 2, kind: RedirectKind::Duplicate, target });
            }
        }
        lowered
    }
}

/// Statements whose own values are not the command's status.
fn succeeding(at: &Span, mut statements: Vec<Node>) -> Node {
    statements.push(Node::new(at, Kind::Bool(true)));
    Node::new(at, Kind::Block(statements))
}
