//! The abstract interpreter: it runs the IR on values that are partly unknown, and records the facts.
//!
//! It follows every call and child process in place, and is bounded by fuel that grows with the code that it loads.

mod calls;
mod control;
mod endings;
mod errors;
mod launch;
mod members;
mod merging;
mod modules;
mod output;
mod paths;
mod process;
mod questions;
mod scopes;
mod shell;
mod store;
mod text;
mod value;

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use calls::Arguments;
pub(crate) use control::JumpKind;
pub(crate) use errors::CLASS;
pub(crate) use launch::{Argument, Invocation};
pub(crate) use output::{Io, Sink, Target, is_stdin_device};
pub(crate) use process::normalized;
pub(crate) use value::{Data, Entry, Piece, Value};

use crate::ir::{Function, Kind, Node, Operator};
use crate::{
    Analyzer, Command, Context, Dialect, Facts, Gap, GapKind, Language, MaskKind, Pattern, PatternKind, Place,
};
use crate::{Source, Span, Stream, Termination};

/// The steps that any command may take, and those that each byte of code adds once it is reached.
const BASE_FUEL: usize = 60_000;
const FUEL_PER_BYTE: usize = 4;
/// With less fuel than this, a large function that has been followed once is not followed again.
const RESERVE: usize = BASE_FUEL / 2;
/// Evaluation is recursive, and has to fit the two megabytes of a thread's stack even without optimisation.
const MAX_DEPTH: usize = 160;

pub(crate) struct Machine<'a> {
    pub facts: Facts,
    pub context: &'a Context,
    pub analyzer: &'a Analyzer,

    pub state: paths::State,
    /// Whether the machine is on any path. After a jump it is not, until some construct resumes one.
    pub is_live: bool,
    pub jumps: Vec<control::Jump>,
    joins: Vec<paths::Join>,
    steps: Vec<paths::Step>,
    effects: Vec<endings::EffectNode>,

    scopes: Vec<scopes::Scope>,
    /// The scope that each slot belongs to.
    owners: Vec<scopes::ScopeId>,
    pub scope: scopes::ScopeId,
    pub process: process::Process,
    pub io: Io,

    /// How many shell conditions enclose the current command. `set -e` is off inside them.
    pub tolerance: usize,
    pub is_background: bool,
    /// Whether a library has been given a function, which it may call.
    pub has_handed_over: bool,
    /// The product of the known lengths of the loops that are not unrolled, and of those that are.
    pub repeats: usize,
    rounds: usize,
    /// How many loops of unknown length enclose the current statement.
    pub open_loops: usize,
    /// How many branches constants have closed.
    untaken: usize,

    /// The programs and paths that a test has asked about.
    pub probed: HashMap<String, Value>,
    /// The names that `mktemp` has given, each with the slot that holds the file's text.
    pub scratch_files: Vec<(Value, scopes::Slot)>,
    /// The unknown values that were pasted into embedded code, by the number in their placeholder.
    holes: Vec<Value>,
    /// The functions that are running.
    functions: Vec<*const Function>,
    /// Each function that has been defined, and whether it has been called.
    called: HashMap<*const Function, bool>,
    scripts: Vec<PathBuf>,
    /// Programs with no code at hand that could be the hook itself.
    strangers: Vec<(String, Span)>,
    depth: usize,
    fuel: usize,
}

impl<'a> Machine<'a> {
    /// A scope that has always ended, and owns the slots that are no longer of use.
    const ENDED: scopes::ScopeId = 0;
    /// The key of the one entry in the value of a [`Kind::Spread`].
    pub const SPREAD: &'static str = "%spread";

    pub fn run(analyzer: &'a Analyzer, context: &'a Context, command: Command) -> Facts {
        let source = |place, text: &str| Span::whole(&Arc::new(Source { place, text: text.to_owned() }));
        let (Command::Shell(text) | Command::Exec(text, _)) = command;
        let at = source(Place::Command, text);
        let mut machine = Self::new(analyzer, context, &at);
        let status = match command {
            Command::Shell(_) => machine.run_command_line(&at),
            Command::Exec(_, arguments) => {
                let arguments = arguments.iter().enumerate().map(|(index, text)| source(Place::Argument(index), text));
                machine.run_exec_form(&std::iter::once(at.clone()).chain(arguments).collect::<Vec<_>>())
            }
        };
        let status = machine.as_status(&status, &at, Termination::End);
        machine.end(&status);
        machine.note_strangers();
        // Behind a branch that constants have closed, there may be a call that was misjudged.
        let is_idle =
            machine.untaken == 0 && !machine.has_handed_over && !machine.called.values().any(|is_called| *is_called);
        machine.facts.idle_function.take_if(|_| !is_idle);
        let tests = machine.facts.tests.len();
        machine.facts.catches.iter_mut().for_each(|catch| catch.covers_tests.end = catch.covers_tests.end.min(tests));
        machine.facts
    }

    fn new(analyzer: &'a Analyzer, context: &'a Context, at: &Span) -> Self {
        let ended = scopes::Scope { has_ended: true, ..Default::default() };
        let root = scopes::Scope { is_barrier: true, ..Default::default() };
        let environment =
            context.variables.iter().map(|(name, value)| (name.as_str().into(), Value::literal(value, at)));
        let sink = |stream| Sink::to(Target::Stream(stream));
        let input = output::Input { slot: Self::PAYLOAD, displaced_by: None };
        let mut machine = Self {
            facts: Facts::default(),
            context,
            analyzer,
            state: paths::State::default(),
            is_live: true,
            jumps: Vec::new(),
            joins: Vec::new(),
            steps: Vec::new(),
            effects: Vec::new(),
            scopes: vec![ended, root],
            owners: Vec::new(),
            scope: 1,
            process: process::Process::new(Language::Shell, 1, environment.collect()),
            io: Io { input, output: sink(Stream::Stdout), error: sink(Stream::Stderr), others: Vec::new() },
            tolerance: 0,
            is_background: false,
            has_handed_over: false,
            repeats: 1,
            rounds: 1,
            open_loops: 0,
            untaken: 0,
            probed: HashMap::new(),
            scratch_files: Vec::new(),
            holes: Vec::new(),
            functions: Vec::new(),
            called: HashMap::new(),
            scripts: Vec::new(),
            strangers: Vec::new(),
            depth: 0,
            fuel: BASE_FUEL,
        };
        machine.new_slot(Self::payload());
        machine
    }

    pub fn is_javascript(&self) -> bool {
        matches!(self.process.language, Language::JavaScript | Language::TypeScript)
    }

    /// Whether no function is running.
    pub fn is_at_top(&self) -> bool {
        self.functions.is_empty()
    }

    /// Whether the current statement runs on some paths only.
    pub fn is_conditional(&self) -> bool {
        self.open_loops > 0 || self.conditions().next().is_some()
    }

    pub fn spend(&mut self, steps: usize) {
        self.fuel = self.fuel.saturating_sub(steps);
    }

    fn has_fuel(&self) -> bool {
        self.fuel > 0 && self.joins.len().max(self.owners.len()) < store::CAPACITY / 2
    }

    fn refuel(&mut self, bytes: usize) {
        self.fuel += if self.has_fuel() { bytes * FUEL_PER_BYTE } else { 0 };
    }

    pub fn note_gap(&mut self, kind: GapKind, at: &Span) {
        const MAX_GAPS: usize = 64;
        let is_known = |gap: &Gap| gap.kind == kind && (kind != GapKind::Dynamic || gap.at == *at);
        if self.facts.gaps.len() < MAX_GAPS && !self.facts.gaps.iter().any(is_known) {
            self.facts.gaps.push(Gap { at: at.clone(), kind });
        }
    }

    pub fn evaluate(&mut self, node: &Node) -> Value {
        if !self.is_live {
            return Value::Unset;
        }
        if self.depth >= MAX_DEPTH || !self.has_fuel() {
            self.note_gap(GapKind::Limit, &node.at);
            return Value::unknown();
        }
        self.depth += 1;
        self.spend(1);
        let value = self.evaluate_kind(&node.kind, &node.at);
        self.depth -= 1;
        value
    }

    fn evaluate_kind(&mut self, kind: &Kind, at: &Span) -> Value {
        match kind {
            Kind::Name(name) => self.read_name(name, at),
            Kind::Template(pieces) => self.template(pieces),
            Kind::List(items) => Value::list(self.evaluate_items(items).into_iter().map(|(value, _)| value).collect()),
            Kind::Map(entries) => self.evaluate_map(entries, at),
            Kind::Member(object, key, access) => self.evaluate_member(object, key, *access, at),
            Kind::Call(call) => self.evaluate_call(call, at),
            Kind::Class(class) => self.class(class, at),
            Kind::Not(operand) => self.negation(operand),
            Kind::And(operands) => self.logical(operands, false, at),
            Kind::Or(operands) => self.logical(operands, true, at),
            Kind::Binary(operator, left, right) => self.binary(*operator, left, right, at),
            Kind::Block(statements) => self.block(statements),
            Kind::If(arms, otherwise) => self.conditional(arms, otherwise.as_deref()),
            Kind::For(parts) => self.for_loop(parts),
            Kind::While(parts) => self.while_loop(parts),
            Kind::Switch(body) => self.landing(&JumpKind::Break, |machine| machine.evaluate(body)),
            Kind::Try(attempt) => self.attempt(attempt),
            Kind::Throw(class, message) => self.throw(class.as_ref(), message, at),
            Kind::Import(name) => {
                if let Some(file) = self.file_of(at) {
                    file.first_import.get_or_insert_with(|| at.clone());
                }
                self.import(name, at)
            }
            Kind::Pipe(stages) => self.jq_pipe(stages),
            Kind::Shell(shell) => self.shell(shell, at),
            Kind::Assign(target, sum, _)
                if self.repeats > 1
                    && let Kind::Binary(Operator::Add, left, right) = &sum.kind
                    && left.at == target.at =>
            {
                let (before, added) = (self.evaluate(left), self.evaluate(right));
                let added = self.repeatedly(added, &right.at);
                let value = self.add((before, &left.at), (added, &right.at));
                self.consume(kind, value, at)
            }
            Kind::Spread(inner)
            | Kind::Assign(_, inner, _)
            | Kind::Discard(inner)
            | Kind::ImportAll(inner)
            | Kind::Return(Some(inner)) => {
                let value = self.evaluate(inner);
                self.consume(kind, value, at)
            }
            _ => self.evaluate_simple(kind, at),
        }
    }

    /// The kinds that do one thing with the value of their one operand.
    fn consume(&mut self, kind: &Kind, value: Value, at: &Span) -> Value {
        match kind {
            Kind::Assign(target, _, binding) if self.is_live => self.assign(target, value.clone(), *binding),
            Kind::Spread(_) => return Value::record([(Self::SPREAD, value)], at),
            Kind::Return(_) => return self.jump(JumpKind::Return, value, at),
            Kind::ImportAll(_) => self.import_all(&value),
            Kind::Discard(_) => {
                self.note_mask(&value, MaskKind::Returned, at);
                self.note_dropped_answer(&value, at);
                return Value::Unset;
            }
            _ => {}
        }
        value
    }

    fn evaluate_simple(&mut self, kind: &Kind, at: &Span) -> Value {
        match kind {
            Kind::Null => Value::Null,
            Kind::Bool(value) => Value::Bool(*value),
            Kind::Number(number) => Value::Number(*number, Some(Rc::new(at.clone()))),
            Kind::Literal(text) if text.is_empty() => Value::text(Vec::new()),
            Kind::Literal(text) => self.with_holes_filled(Value::text(vec![Piece::Literal(text.clone(), at.clone())])),
            Kind::Regex(text, ignore_case) => {
                let kind = PatternKind::Regex(Dialect::JavaScript);
                Value::Regex(Rc::new(Pattern::new(text.to_string(), at.clone(), kind, *ignore_case)))
            }
            Kind::Function(function) => self.closure(function),
            Kind::Outer(name) => {
                self.share_outer(name);
                Value::Unset
            }
            Kind::Return(_) => self.jump(JumpKind::Return, Value::Unset, at),
            Kind::Break => self.jump(JumpKind::Break, Value::Unset, at),
            Kind::Continue => self.jump(JumpKind::Continue, Value::Unset, at),
            Kind::Opaque(operands) => {
                let values: Vec<_> = operands.iter().map(|operand| self.evaluate(operand)).collect();
                Value::derived(&values).into()
            }
            _ => Value::Unset,
        }
    }

    fn template(&mut self, pieces: &[Node]) -> Value {
        let values: Vec<_> = pieces.iter().map(|piece| (self.evaluate(piece), &piece.at)).collect();
        Value::concat(values)
    }
}
